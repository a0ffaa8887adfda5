// The stand-in declares only what a binding needs, with the signatures of torch_npu 2.13.
#pragma once

#include <c10/core/Stream.h>

using aclrtStream = void*;

namespace c10_npu {

class C10_API NPUStream {
public:
    explicit NPUStream(c10::Stream stream) : stream_(stream) {}
    ~NPUStream() {}  // as torch_npu has it, which decides how one is passed
    c10::Stream unwrap() const { return stream_; }
    aclrtStream stream(const bool need_empty) const;  // with true, it first waits until the task queue is empty

private:
    c10::Stream stream_;
};

C10_API NPUStream getCurrentNPUStream(c10::DeviceIndex device_index = -1);
C10_API bool is_core_control_enabled();  // whether any stream has been given a limit

}  // namespace c10_npu
