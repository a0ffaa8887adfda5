// Global memory: bounds, who wrote what, and races between cores.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <list>

#include "core.h"

namespace model {

// Zeros that cost nothing until they are written.
template <typename T>
T* MapZeros(int64_t count)
{
    void* memory = mmap(nullptr, count * sizeof(T) + 1, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) {
        std::perror("the model is out of memory");
        std::_Exit(1);
    }
    return static_cast<T*>(memory);
}

// Counts launches and SyncAll calls. Accesses by two cores are ordered only if their epochs differ.
inline uint32_t epoch = 1;

class GlobalBuffer {
public:
    enum Role { INPUT, OUTPUT, IN_PLACE, WORKSPACE };

    GlobalBuffer(const char* name, void* data, int64_t size, Role role)
        : name(name),
          data(static_cast<uint8_t*>(data)),
          size(size),
          role(role),
          writers(role == INPUT ? nullptr : MapZeros<Stamp>(size / UNIT + 1))
    {
    }
    GlobalBuffer(const GlobalBuffer&) = delete;
    ~GlobalBuffer()
    {
        for (Stamp* stamps : {writers, readers}) {
            if (stamps != nullptr) {
                munmap(stamps, (size / UNIT + 1) * sizeof(Stamp) + 1);
            }
        }
    }

    void Load(int64_t offset, int64_t bytes, uint8_t* to, Poison* poison, Where at)
    {
        CheckBounds(offset, bytes, "reads", at);
        std::copy_n(data + offset, bytes, to);
        std::fill_n(poison, bytes, 0);
        if (role == INPUT) {
            return;
        }
        readers = readers != nullptr ? readers : MapZeros<Stamp>(size / UNIT + 1);
        for (int64_t byte = 0; byte < bytes; ++byte) {
            const int64_t unit = (offset + byte) / UNIT;
            if (writers[unit] == 0 && role != IN_PLACE) {
                poison[byte] = poisons.From("uninitialised", "global memory that nothing wrote", at);
            }
            CheckAfterWrite(unit, PIPE_MTE2, at);
            readers[unit] = Concurrent(readers[unit]) ? Mine() | SEVERAL : Mine();
        }
    }

    void Store(int64_t offset, int64_t bytes, const uint8_t* from, Where at)
    {
        CheckBounds(offset, bytes, "writes", at);
        if (role == INPUT || isTakenAsInput) {
            Fault(at, "gm-bounds", "writes to %s, which is an input", name);
        }
        const Stamp mine = Mine();
        for (int64_t unit = offset / UNIT; unit * UNIT < offset + bytes; ++unit) {
            if (const Stamp writer = writers[unit]) {
                if (Concurrent(writer) || (role == OUTPUT && CoreOf(writer) != core->index)) {
                    Fault(at, "written-twice", "core %d also writes byte %lld of %s", CoreOf(writer),
                          (long long)(unit * UNIT), name);
                }
                CheckAfterWrite(unit, PIPE_MTE3, at);
            }
            if (readers != nullptr && Concurrent(readers[unit])) {
                Fault(at, "race", "another core reads byte %lld of %s, with no SyncAll between",
                      (long long)(unit * UNIT), name);
            }
            writers[unit] = mine;
        }
        std::copy_n(from, bytes, data + offset);
        isWritten = true;
    }

    // Memory from aclrtMalloc has no role. It is an input if it was written before this launch, and is not during it.
    bool TakeAsInput()
    {
        isTakenAsInput = role == INPUT || (role == IN_PLACE && !isWritten);
        return isTakenAsInput;
    }

    void CheckBounds(int64_t offset, int64_t bytes, const char* verb, Where at) const
    {
        if (offset < 0 || offset + bytes > size) {
            Fault(at, "gm-bounds", "%s bytes %lld to %lld of %s, which has %lld", verb, (long long)offset,
                  (long long)(offset + bytes), name, (long long)size);
        }
    }

    void CheckFilled() const
    {
        if (role != OUTPUT) {
            return;
        }
        const Stamp* end = writers + (size + UNIT - 1) / UNIT;
        if (const Stamp* gap = std::find<const Stamp*>(writers, end, 0); gap != end) {
            Fault(NOWHERE, "unwritten-output", "no core wrote byte %lld of %s", (long long)((gap - writers) * UNIT),
                  name);
        }
    }

    const char* const name;
    uint8_t* const data;
    const int64_t size;
    const Role role;
    int64_t bytesRead = 0;
    uint32_t lastStore = 0;  // the running core's last copy into this buffer

private:
    using Stamp = uint32_t;  // an epoch and a core
    static constexpr int64_t UNIT = 2;
    static constexpr int CORE_BITS = 12;
    static constexpr Stamp SEVERAL = (1 << CORE_BITS) - 1;

    static Stamp Mine() { return epoch << CORE_BITS | core->index; }
    static int CoreOf(Stamp stamp) { return stamp & SEVERAL; }
    static bool Concurrent(Stamp stamp) { return stamp >> CORE_BITS == epoch && stamp != Mine(); }

    void CheckAfterWrite(int64_t unit, pipe_t pipe, Where at) const
    {
        if (Concurrent(writers[unit])) {
            Fault(at, "race", "core %d writes byte %lld of %s, with no SyncAll between", CoreOf(writers[unit]),
                  (long long)(unit * UNIT), name);
        }
        if (writers[unit] == Mine() && !core->pipes.Follows(pipe, PIPE_MTE3, lastStore)) {
            Fault(at, "missing-sync", "an earlier copy to byte %lld of %s may still be on its way",
                  (long long)(unit * UNIT), name);
        }
    }

    bool isWritten = false;
    bool isTakenAsInput = false;
    Stamp* const writers;
    Stamp* readers = nullptr;  // most outputs are never read
};

inline std::list<GlobalBuffer> globalBuffers;

inline GlobalBuffer* FindGlobal(const void* pointer)
{
    for (GlobalBuffer& buffer : globalBuffers) {
        if (uintptr_t(pointer) - uintptr_t(buffer.data) < uint64_t(buffer.size)) {
            return &buffer;
        }
    }
    return nullptr;
}

}  // namespace model
