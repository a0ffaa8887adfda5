// The stand-in's devices and streams. They all share one memory and one queue, so no stream ever waits for another.
#pragma once

#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "task_queue.h"

namespace stand_in {

constexpr c10::DeviceIndex DEVICES = 2;
constexpr c10::DeviceType NPU = c10::DeviceType::PrivateUse1;

inline thread_local c10::DeviceIndex currentDevice = 0;
inline thread_local c10::StreamId currentStreams[DEVICES] = {};

inline c10::DeviceIndex IndexOf(c10::Device device)
{
    TORCH_CHECK(device.index() < DEVICES, "the stand-in has no device ", device);
    return device.has_index() ? device.index() : currentDevice;
}

inline aclrtStream HandleOf(c10::Stream stream)
{
    return reinterpret_cast<aclrtStream>(1 + stream.id() * DEVICES + stream.device_index());
}

struct Guard final : c10::impl::DeviceGuardImplInterface {
    c10::DeviceType type() const override { return NPU; }
    c10::DeviceIndex deviceCount() const noexcept override { return DEVICES; }
    c10::Device getDevice() const override { return {NPU, currentDevice}; }
    void setDevice(c10::Device device) const override { currentDevice = IndexOf(device); }
    void uncheckedSetDevice(c10::Device device) const noexcept override { currentDevice = device.index(); }
    c10::Device exchangeDevice(c10::Device device) const override
    {
        return {NPU, std::exchange(currentDevice, IndexOf(device))};
    }

    c10::Stream getStream(c10::Device device) const override { return Named(device, currentStreams[IndexOf(device)]); }
    c10::Stream getDefaultStream(c10::Device device) const override { return Named(device, 0); }
    c10::Stream getNewStream(c10::Device device, int) const override
    {
        static std::atomic<c10::StreamId> made = 0;
        return Named(device, ++made);
    }
    c10::Stream exchangeStream(c10::Stream stream) const override
    {
        return Named(stream.device(), std::exchange(currentStreams[stream.device_index()], stream.id()));
    }

    void record(void** event, const c10::Stream&, c10::DeviceIndex, c10::EventFlag) const override
    {
        *event = &model::device;  // PyTorch takes null for an event that was never recorded
    }
    void block(void*, const c10::Stream&) const override {}
    bool queryEvent(void*) const override { return TaskQueue::Get().Drain(), true; }
    bool queryStream(const c10::Stream&) const override { return TaskQueue::Get().Drain(), true; }
    void synchronizeEvent(void*) const override { TaskQueue::Get().Drain(); }
    void synchronizeStream(const c10::Stream&) const override { TaskQueue::Get().Drain(); }
    void synchronizeDevice(c10::DeviceIndex) const override { TaskQueue::Get().Drain(); }

private:
    static c10::Stream Named(c10::Device device, c10::StreamId id)
    {
        return c10::Stream(c10::Stream::UNSAFE, {NPU, IndexOf(device)}, id);
    }
};

}  // namespace stand_in
