// The chip, and the state of the core that is running.
#pragma once

#include <optional>

#include "buffer.h"

namespace model {

constexpr int64_t CHIP_UB_SIZE = IS_950 ? 253952 : 196352;
constexpr int64_t GM_LINE = IS_950 ? 128 : 512;  // the bytes of a cache line

// Bits of the CTRL register. On dav-3510, the first decides only while the second is set. Otherwise each Cast does.
constexpr int SATURATION_OFF = 48, SATURATION_BY_CTRL = 60;

struct Platform {
    int64_t ubSize = CHIP_UB_SIZE;
    int cores = IS_950 ? 64 : 48;
    int64_t l2Size = (IS_950 ? 128 : 192) << 20;
    // Where the vendor's documents disagree, take the other reading: ExpSub follows its table of edge values, 16-bit
    // results saturate until a kernel says otherwise, and a masked-off lane of a reduction is finite.
    bool otherReading = false;
    int onlyCore = -1;  // runs one core of a launch, which reaches the far end of a huge tensor cheaply
};

[[gnu::visibility("hidden")]] inline Platform platform;  // each library has its own, since two may be for two chips

struct Counts {
    int64_t bytes = 0;  // to and from global memory, in whole cache lines
    int64_t vectorCycles = 0;
    int64_t copies = 0;
    int64_t barriers = 0;
    int64_t ubBytes = 0;

    struct Allocation {
        Where at;
        int64_t bytes;
    };
    std::vector<Allocation> allocations;
};

// A place in UB.
struct Place {
    Buffer& buffer;
    int64_t offset;
    int64_t Address() const { return buffer.address + offset; }
    uint8_t* Data() const { return buffer.data + offset; }
    Poison* Poisons() const { return buffer.poison.data() + offset; }
};

struct Core {
    Buffer& Allocate(int64_t address, int64_t bytes, Where at)
    {
        const int64_t size = (bytes + BLOCK - 1) / BLOCK * BLOCK;
        if (address + size > platform.ubSize) {
            Fault(at, "ub-exhausted", "buffers take %lld bytes of a UB of %lld", (long long)(address + size),
                  (long long)platform.ubSize);
        }
        if (buffers.size() == 64) {
            Fault(at, "too-many-buffers", "a kernel has at most 64 buffers");
        }
        counts.ubBytes = address + size > counts.ubBytes ? address + size : counts.ubBytes;
        counts.allocations.push_back({at, size});
        return *buffers.emplace_back(new Buffer(address, size, at));
    }

    [[gnu::noinline]] Place Find(const void* pointer, int64_t alignment, Where at) const
    {
        for (const auto& buffer : buffers) {
            if (buffer->Claims(pointer)) {
                const int64_t offset = static_cast<const uint8_t*>(pointer) - buffer->data;
                if (offset % alignment != 0) {
                    Fault(at, "misaligned", "UB offset %lld is not a multiple of %lld bytes", (long long)offset,
                          (long long)alignment);
                }
                return {*buffer, offset};
            }
        }
        Fault(at, "ub-bounds", "this address is in no buffer of UB");
    }

    void Touch(Place place, int64_t bytes, pipe_t pipe, bool writes, Where at) const
    {
        place.buffer.Touch(place.offset, bytes, pipes, pipe, writes, at);
    }

    // The lowest id that no queue holds. It may be one that the kernel has set by hand.
    int FreeEventId(int event) const { return __builtin_ctz(~idsOfQueues[event]); }

    // Before a flag is set, by a queue or by hand.
    void CheckEventId(int event, int id, Where at) const
    {
        if (flags[event][id] || (idsOfQueues[event] >> id & 1)) {
            Fault(at, "event-pairing", "event %d is set twice with no WaitFlag between, which can hang", id);
        }
    }

    bool Saturates() const { return (control >> SATURATION_OFF & 1) == 0; }

    void CheckFinished() const
    {
        for (const auto& buffer : buffers) {
            if (buffer->state == Buffer::HELD || buffer->state == Buffer::QUEUED) {
                Fault(buffer->allocated, "never-freed", "the kernel ended without freeing the tensor allocated here");
            }
        }
        for (const auto& ofEvent : flags) {
            for (const auto& flag : ofEvent) {
                if (flag) {
                    Fault(NOWHERE, "event-pairing", "the kernel ended with a SetFlag that no WaitFlag matched");
                }
            }
        }
        // The vendor warns that an operator finds the state that the last one left. Neither InitSocState nor
        // TPipe resets this bit.
        if (Saturates() != platform.otherReading) {
            Fault(saturationSetAt, "not-restored", "the kernel ended without restoring bit 48 of CTRL, set here");
        }
    }

    int index = 0;
    int launched = 1;
    Counts counts;
    Pipes pipes;
    Recorder recorder;
    std::vector<std::unique_ptr<Buffer>> buffers;
    std::optional<Clock> flags[PIPES * PIPES][8];
    uint8_t idsOfQueues[PIPES * PIPES] = {};  // dav-2201: a bit for each id of each event that a queue holds
    uint64_t control = 1ull << SATURATION_BY_CTRL | uint64_t(!platform.otherReading) << SATURATION_OFF;  // CTRL
    Where saturationSetAt = NOWHERE;
    std::optional<uint32_t> padValue;
    void* pipe = nullptr;  // the live TPipe

    // Loads and stores inside vector functions are numbered. These are the numbers at the last barrier of each kind.
    bool inVectorFunction = false;
    uint32_t accesses = 0, storeThenLoad = 0, storeThenStore = 0, loadThenStore = 0;
    uint32_t registers = 0;
};

inline Core* core = nullptr;

// The model cannot see a loop, so a build that records marks those that a vector function runs as hardware loops:
// for (uint16_t i = model::EnterLoop(); model::NextTrip(), i < n; ++i).
[[gnu::noinline]] inline int Mark(Unit unit)
{
    if (runningCore >= 0 && core->inVectorFunction) {
        Recorder::AddInstruction({{unit}, {}});
    }
    return 0;
}
constexpr int EnterLoop() { return __builtin_is_constant_evaluated() ? 0 : Mark(Unit::LOOP); }
constexpr int NextTrip() { return __builtin_is_constant_evaluated() ? 0 : Mark(Unit::TRIP); }

}  // namespace model
