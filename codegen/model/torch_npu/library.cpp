// Stands in for libtorch_npu.so: it makes the CPU model a device of PyTorch's, and defines the calls that a binding
// makes.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <torch/library.h>

#include <map>

#include "tensors.h"
#include "torch_npu/csrc/core/npu/NPUFunctions.h"
#include "torch_npu/csrc/framework/OpCommand.h"

using namespace stand_in;

namespace {

constexpr uint32_t NO_LIMIT = 65535;  // the stand-in does not know the chip
uint32_t deviceLimits[DEVICES] = {NO_LIMIT, NO_LIMIT};
std::map<aclrtStream, uint32_t> streamLimits;

// It is the CPU's generator in all but name.
struct Generator final : at::CPUGeneratorImpl {
    explicit Generator(c10::DeviceIndex index) { device_ = {NPU, IndexOf({NPU, index})}; }
};

struct Hooks final : at::PrivateUse1HooksInterface {
    bool isBuilt() const override { return true; }
    bool isAvailable() const override { return true; }
    bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
    at::Device getDeviceFromPtr(void*) const override { return {NPU, currentDevice}; }
    at::Generator getNewGenerator(c10::DeviceIndex on) const override { return at::make_generator<Generator>(on); }
    c10::Allocator* getPinnedMemoryAllocator() const override { return &pinnedAllocator; }
    bool isPinnedPtr(const void* memory) const override { return pinned.Find(memory).bytes > 0; }
    void resizePrivateUse1Bytes(const c10::Storage& of, size_t bytes) const override { ResizeStorage(of, bytes); }
};

// The CPU's kernels refuse a generator of another device, so they draw from a copy, whose state then goes back.
void OnCopies(const c10::OperatorHandle& op, torch::jit::Stack* stack)
{
    const auto isGenerator = [](const c10::IValue& argument) { return argument.isGenerator(); };
    const auto found = std::find_if(stack->end() - op.schema().arguments().size(), stack->end(), isGenerator);
    if (found == stack->end()) {
        return at::native::cpu_fallback(op, stack);
    }
    at::Generator given = found->toGenerator(), copy = at::detail::createCPUGenerator();
    copy.set_state(given.get_state());
    *found = copy;
    at::native::cpu_fallback(op, stack);
    given.set_state(copy.get_state());
}

// Views change no memory, so the CPU's kernels serve as they are. Any other op computes on copies.
void OnTheCpu(const c10::OperatorHandle& op, torch::jit::Stack* stack)
{
    const auto& arguments = op.schema().arguments();
    const c10::AliasInfo* alias = arguments.empty() ? nullptr : arguments[0].alias_info();
    if (op.schema().name() == "aten::set_") {
        TaskQueue::Get().Drain();  // the CPU's kernel copies a storage that is too small
    } else if (alias == nullptr || alias->isWrite()) {
        return OnCopies(op, stack);
    }
    op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
}

}  // namespace

aclrtStream c10_npu::NPUStream::stream(const bool need_empty) const
{
    if (need_empty) {
        TaskQueue::Get().Drain();
    }
    return HandleOf(stream_);
}

c10_npu::NPUStream c10_npu::getCurrentNPUStream(c10::DeviceIndex device_index)
{
    return NPUStream(Guard().getStream({NPU, device_index}));
}

bool c10_npu::is_core_control_enabled() { return !streamLimits.empty(); }

uint32_t c10_npu::GetDeviceResLimit(int32_t deviceId, int32_t) { return deviceLimits[deviceId]; }

uint32_t c10_npu::GetStreamResLimit(NPUStream stream, int32_t)
{
    const auto found = streamLimits.find(stream.stream(false));
    return found == streamLimits.end() ? NO_LIMIT : found->second;
}

int64_t at_npu::native::get_npu_format(const at::Tensor& self) { return AllocationOf(self).format; }

// As in torch_npu, the task belongs to the stream that is current now, and its errors come when the queue runs.
void at_npu::native::OpCommand::RunOpApi(const std::string& op_name, std::function<int()> func, bool sync)
{
    const c10_npu::NPUStream stream = c10_npu::getCurrentNPUStream();
    const int64_t cores = std::min(deviceLimits[currentDevice], c10_npu::GetStreamResLimit(stream, 0));
    TaskQueue::Get().Add([=] {
        model::device.lastLaunch = {stream.stream(false), 0};
        model::lastError = model::ACL_BAD_ARGUMENT;  // of some earlier op, which must not make this one fail
        const int error = func();
        TORCH_CHECK(error == 0, op_name, " failed, error code is ", error);
        TORCH_CHECK(model::device.lastLaunch.stream == stream.stream(false), op_name, " ran on another stream");
        TORCH_CHECK(model::device.lastLaunch.cores <= cores, op_name, " took more cores than the limit of ", cores);
    });
    if (sync) {
        TaskQueue::Get().Drain();
    }
}

C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard);
REGISTER_ALLOCATOR(NPU, &allocator)

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library)
{
    at::RegisterPrivateUse1HooksInterface(new Hooks);
    library.impl("empty.memory_format", Empty);
    library.impl("empty_strided", EmptyStrided);
    library.impl("resize_", Resize);
    library.impl("_copy_from", CopyFrom);
    library.impl("_copy_from_and_resize", CopyFromAndResize);
    library.impl("set_", SetToNothing);
    library.impl("record_stream", [](at::Tensor&, c10::Stream) {});  // memory is freed in the queue's order anyway
    library.impl("_has_compatible_shallow_copy_type", CanShareData);
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library)
{
    library.impl("_has_compatible_shallow_copy_type", CanShareData);
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) { library.fallback(torch::CppFunction::makeFromBoxedFunction<OnTheCpu>()); }

TORCH_LIBRARY_IMPL(_, AutocastPrivateUse1, library) { library.fallback(torch::CppFunction::makeFallthrough()); }

// What the Python half calls. A tensor is given as the address of its TensorImpl.
extern "C" C10_EXPORT void LimitDevice(int device, uint32_t cores) { deviceLimits[device] = cores; }

extern "C" C10_EXPORT void LimitStream(int device, int stream, uint32_t cores)
{
    streamLimits[HandleOf(c10::Stream(c10::Stream::UNSAFE, {NPU, c10::DeviceIndex(device)}, stream))] = cores;
}

extern "C" C10_EXPORT void SetFormat(c10::TensorImpl* tensor, int format)
{
    onDevice.SetFormat(tensor->storage().data(), format);
}

extern "C" C10_EXPORT size_t BytesInUse(bool atPeak) { return atPeak ? onDevice.peakBytes : onDevice.bytes; }

extern "C" C10_EXPORT void ResetPeak() { onDevice.peakBytes = onDevice.bytes.load(); }

extern "C" C10_EXPORT void LastLaunch(int64_t* device, int64_t* stream, int64_t* cores)
{
    const int64_t handle = reinterpret_cast<int64_t>(model::device.lastLaunch.stream) - 1;
    *device = handle % DEVICES;
    *stream = handle / DEVICES;
    *cores = model::device.lastLaunch.cores;
}
