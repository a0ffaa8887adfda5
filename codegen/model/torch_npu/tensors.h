// The stand-in's tensors: the few ops from which PyTorch makes all others.
#pragma once

#include <ATen/EmptyTensor.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/ops/from_blob.h>

#include "memory.h"

namespace stand_in {

inline Allocation AllocationOf(const at::Tensor& tensor) { return onDevice.Find(tensor.storage().data()); }

inline at::Tensor Empty(c10::IntArrayRef sizes, std::optional<c10::ScalarType> type, std::optional<c10::Layout>,
                        std::optional<c10::Device> device, std::optional<bool>, std::optional<c10::MemoryFormat> format)
{
    const c10::OptionalDeviceGuard guard(device);
    const c10::DispatchKeySet keys(c10::DispatchKey::PrivateUse1);
    return at::detail::empty_generic(sizes, &allocator, keys, c10::dtype_or_default(type), format);
}

inline at::Tensor EmptyStrided(c10::IntArrayRef sizes, c10::IntArrayRef strides, std::optional<c10::ScalarType> type,
                               std::optional<c10::Layout>, std::optional<c10::Device> device, std::optional<bool>)
{
    const c10::OptionalDeviceGuard guard(device);
    const c10::DispatchKeySet keys(c10::DispatchKey::PrivateUse1);
    return at::detail::empty_strided_generic(sizes, strides, &allocator, keys, c10::dtype_or_default(type));
}

// A tensor's memory as a CPU tensor that does not own it, so that a task holds no `npu` tensor.
struct HostView {
    explicit HostView(const at::Tensor& of)
        : tensor(at::from_blob(of.data_ptr(), of.sizes(), of.strides(), of.options().device(at::kCPU))),
          allocation(AllocationOf(of))
    {
        tensor._set_neg(of.is_neg());
        tensor._set_conj(of.is_conj());
    }
    at::Tensor tensor;
    Allocation allocation;
};

// A copy to the host waits for the queue. One from the host takes its values at once, and writes them in turn.
inline at::Tensor CopyFrom(const at::Tensor& source, const at::Tensor& target, bool /* nonBlocking */)
{
    const at::Tensor taken = source.is_cpu() ? source.detach().clone() : at::Tensor();
    const HostView from(source.is_cpu() ? taken : source), to(target);
    from.tensor.expand(target.sizes());  // These two raise a caller's mistake now, and not when the queue runs.
    at::assert_no_internal_overlap(target);
    const auto copy = [from, to, taken] {
        from.allocation.ToggleFormat();
        const at::Tensor values = from.tensor.clone();
        from.allocation.ToggleFormat();
        to.allocation.ToggleFormat();
        to.tensor.copy_(values);
        to.allocation.ToggleFormat();
    };
    TaskQueue::Get().Add(copy, source.is_cpu() ? taken.nbytes() : 0);
    if (target.is_cpu()) {
        TaskQueue::Get().Drain();
    }
    return target;
}

inline at::Tensor CopyFromAndResize(const at::Tensor& source, const at::Tensor& target)
{
    if (target.sizes() != source.sizes()) {
        target.resize_(source.sizes());
    }
    return CopyFrom(source, target, false);
}

inline const at::Tensor& Resize(const at::Tensor& tensor, c10::IntArrayRef sizes,
                                std::optional<c10::MemoryFormat> format)
{
    const size_t bytes = at::detail::computeStorageNbytesContiguous(sizes, tensor.itemsize(), tensor.storage_offset());
    if (bytes > tensor.storage().nbytes()) {
        ResizeStorage(tensor.storage(), bytes);
    }
    if (sizes != tensor.sizes() || format) {
        tensor.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
        tensor.unsafeGetTensorImpl()->empty_tensor_restride(format.value_or(c10::MemoryFormat::Contiguous));
    }
    return tensor;
}

inline at::Tensor& SetToNothing(at::Tensor& tensor) { return tensor.set_(tensor.new_empty({0})); }

// With this, as with torch_npu's, `module.to("npu")` keeps each Parameter, and so tied weights and optimisers.
inline bool CanShareData(const at::Tensor& tensor, const at::Tensor& from)
{
    const auto plain = [](const at::Tensor& each) {
        return each.key_set().has(c10::DispatchKey::Dense) && (each.is_cpu() || each.device().type() == NPU);
    };
    return (plain(tensor) && plain(from)) ||
           tensor.unsafeGetTensorImpl()->has_compatible_shallow_copy_type(from.key_set());
}

}  // namespace stand_in
