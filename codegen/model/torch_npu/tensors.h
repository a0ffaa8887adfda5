// The stand-in's tensors: their memory, and the few ops from which PyTorch makes all others.
#pragma once

#include <ATen/EmptyTensor.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/DeviceGuard.h>

#include "streams.h"
#include "torch_npu/csrc/core/npu/NPUFormat.h"

namespace stand_in {

// A private format is not laid out as on a chip. Its bits are inverted, so that a kernel that ignores it is wrong too.
struct Allocation {
    uint8_t* memory;
    size_t bytes;
    int64_t format = ACL_FORMAT_ND;

    void ToggleFormat() const
    {
        for (size_t index = 0; format != ACL_FORMAT_ND && index < bytes; ++index) {
            memory[index] = ~memory[index];
        }
    }
};

inline Allocation& AllocationOf(const at::Tensor& tensor)
{
    return *static_cast<Allocation*>(tensor.storage().data_ptr().get_context());
}

struct Allocator final : c10::Allocator {
    c10::DataPtr allocate(size_t bytes) override
    {
        uint8_t* memory = static_cast<uint8_t*>(TaskQueue::Get().Allocate(bytes));
        return {memory, new Allocation{memory, bytes}, Free, {NPU, currentDevice}};
    }
    void copy_data(void* to, const void* from, size_t bytes) const override
    {
        TaskQueue::Get().Add([=] { std::memcpy(to, from, bytes); });
    }
    static void Free(void* context)
    {
        const std::unique_ptr<Allocation> allocation(static_cast<Allocation*>(context));
        TaskQueue::Get().Add([memory = allocation->memory] { aclrtFree(memory); }, allocation->bytes);
    }
};

inline Allocator allocator;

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
          allocation(of.is_cpu() ? Allocation{nullptr, 0} : AllocationOf(of))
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
    const auto copy = [from = HostView(source.is_cpu() ? taken : source), to = HostView(target), taken] {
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
    if (const c10::Storage& storage = tensor.storage(); bytes > storage.nbytes()) {
        const c10::DeviceGuard guard(tensor.device());
        c10::DataPtr larger = allocator.allocate(bytes);
        allocator.copy_data(larger.get(), storage.data(), storage.nbytes());
        storage.set_data_ptr_noswap(std::move(larger));
        storage.set_nbytes(bytes);
    }
    if (sizes != tensor.sizes() || format) {
        tensor.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
        tensor.unsafeGetTensorImpl()->empty_tensor_restride(format.value_or(c10::MemoryFormat::Contiguous));
    }
    return tensor;
}

}  // namespace stand_in
