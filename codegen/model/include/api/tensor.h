// Views of UB and of global memory.
#pragma once

#include "../machine/global_memory.h"
#include "../machine/numbers.h"

namespace AscendC {

enum class TPosition { VECIN, VECOUT, VECCALC };
enum class Hardware { UB };
enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL };
enum class CacheRwMode { READ = 1, WRITE, RW };

template <typename T>
class LocalTensor {
public:
    LocalTensor() = default;

    // A tensor at an address that the kernel chose.
    LocalTensor(TPosition position, uint32_t address, uint32_t count, MODEL_AT) : position(position)
    {
        for (const auto& known : model::core->buffers) {
            if (address >= known->address && address + count * sizeof(T) <= uint64_t(known->address + known->size)) {
                buffer = known.get();
            }
        }
        if (address % model::BLOCK != 0) {
            model::Fault(at, "misaligned", "UB address %u is not a multiple of 32 bytes", address);
        }
        buffer = buffer != nullptr ? buffer : &model::core->Allocate(address, count * sizeof(T), at);
        offset = address - buffer->address;
    }

    LocalTensor(model::Buffer* buffer, int64_t offset, uint32_t generation, TPosition position)
        : buffer(buffer), offset(offset), generation(generation), position(position)
    {
    }

    LocalTensor operator[](uint32_t index) const
    {
        return {buffer, offset + int64_t(index * sizeof(T)), generation, position};
    }

    template <typename U>
    LocalTensor<U> ReinterpretCast() const
    {
        return {buffer, offset, generation, position};
    }

    uint64_t GetPhyAddr(MODEL_AT) const { return uintptr_t(Locate(1, at).Data()); }

    T GetValue(uint32_t index, MODEL_AT) const
    {
        const model::Place place = (*this)[index].TouchAsScalar(false, at);
        model::RequireClean(place.Poisons(), sizeof(T), "this scalar", at);
        return model::Read<T>(place.Data());
    }

    void SetValue(uint32_t index, T value, MODEL_AT) const
    {
        const model::Place place = (*this)[index].TouchAsScalar(true, at);
        model::Write(place.Data(), value);
        std::fill_n(place.Poisons(), sizeof(T), 0);
    }

    // The rest is the model's own.
    [[gnu::noinline]] model::Place Locate(int64_t alignment, model::Where at) const
    {
        if (buffer == nullptr) {
            model::Fault(at, "ub-bounds", "this tensor has no buffer");
        }
        if (generation != buffer->generation) {
            model::Fault(at, "use-after-free", "this tensor has gone back to its queue");
        }
        return model::core->Find(buffer->data + offset, alignment, at);
    }

    model::Buffer* buffer = nullptr;
    int64_t offset = 0;
    uint32_t generation = 0;
    TPosition position = TPosition::VECCALC;

private:
    model::Place TouchAsScalar(bool writes, model::Where at) const
    {
        const model::Place place = Locate(sizeof(T), at);
        model::core->pipes.Issue(PIPE_S);
        model::core->Touch(place, sizeof(T), PIPE_S, writes, at);
        return place;
    }
};

template <Hardware = Hardware::UB>
class LocalMemAllocator {
public:
    template <typename T>
    LocalTensor<T> Alloc(uint32_t count, MODEL_AT)
    {
        // Such a tensor belongs to no queue, so copies may go either way.
        const LocalTensor<T> tensor(TPosition::VECIN, next, count, at);
        next += tensor.buffer->size;
        return tensor;
    }

    template <typename T, uint32_t COUNT>
    LocalTensor<T> Alloc(MODEL_AT)
    {
        return Alloc<T>(COUNT, at);
    }

private:
    uint32_t next = 0;
};

template <typename T>
class GlobalTensor {
public:
    void SetGlobalBuffer(T* pointer, uint64_t = 0)
    {
        buffer = model::FindGlobal(pointer);
        offset = buffer == nullptr ? 0 : reinterpret_cast<uint8_t*>(pointer) - buffer->data;
    }

    // The hint outlasts SetGlobalBuffer, and passes to the views that operator[] makes afterwards.
    template <CacheRwMode RW_MODE = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode mode)
    {
        static_assert(RW_MODE == CacheRwMode::RW, "the vendor reserves this parameter");
        bypassesL2 = mode == CacheMode::CACHE_MODE_DISABLE;
    }

    // The scalar pipe reads through a cache of its own, which no write by a copy or by another core reaches.
    T GetValue(uint64_t index, MODEL_AT) const
    {
        if (buffer == nullptr || !buffer->TakeAsInput()) {
            model::Fault(at, "not-modelled", "GetValue is modelled only for an input, which nothing writes");
        }
        const int64_t first = offset + index * sizeof(T);
        buffer->CheckBounds(first, sizeof(T), "reads", at);
        model::core->pipes.Issue(PIPE_S);
        if constexpr (model::RECORDS) {
            model::core->recorder.AddScalarRead(model::Recorder::AddressOf(buffer, buffer->size) + first,
                                                model::core->pipes);
        }
        return model::SKIPS_DATA ? T(0) : model::Read<T>(buffer->data + first);
    }

    GlobalTensor operator[](uint64_t index) const
    {
        GlobalTensor view = *this;
        view.offset += index * sizeof(T);
        return view;
    }

    // The rest is the model's own.
    model::GlobalBuffer* buffer = nullptr;
    int64_t offset = 0;
    bool bypassesL2 = false;
};

}  // namespace AscendC
