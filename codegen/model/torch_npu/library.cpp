// Stands in for libtorch_npu.so: it makes the CPU model a device of PyTorch's, and defines the calls that a binding
// makes.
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

// Views change no memory, so the CPU's kernels serve as they are. Any other op computes on copies.
void OnTheCpu(const c10::OperatorHandle& op, torch::jit::Stack* stack)
{
    const auto& arguments = op.schema().arguments();
    const c10::AliasInfo* alias = arguments.empty() ? nullptr : arguments[0].alias_info();
    if ((alias != nullptr && !alias->isWrite()) || op.schema().name() == "aten::set_") {
        op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
    } else {
        at::native::cpu_fallback(op, stack);
    }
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
    static_cast<Allocation*>(tensor->storage().data_ptr().get_context())->format = format;
}

extern "C" C10_EXPORT void LastLaunch(int64_t* device, int64_t* stream, int64_t* cores)
{
    const int64_t handle = reinterpret_cast<int64_t>(model::device.lastLaunch.stream) - 1;
    *device = handle % DEVICES;
    *stream = handle / DEVICES;
    *cores = model::device.lastLaunch.cores;
}
