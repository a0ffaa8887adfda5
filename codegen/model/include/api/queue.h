// TPipe, TQue and TBuf: the buffers of UB, and the events that queues set and wait for.
#pragma once

#include "system.h"
#include "tensor.h"

namespace model {

class Queue {
public:
    [[gnu::noinline]] Queue(bool inbound, int depth)
        : producer(inbound ? PIPE_MTE2 : PIPE_V), consumer(inbound ? PIPE_V : PIPE_MTE3), depth(depth)
    {
    }

    [[gnu::noinline]] Buffer& Allocate(Where at)
    {
        for (size_t tried = 0; tried < buffers.size(); ++tried) {
            Buffer& buffer = *buffers[next++ % buffers.size()];
            if (buffer.state == Buffer::FREE) {
                Wait(buffer, consumer, producer);
                buffer.state = Buffer::HELD;
                buffer.allocated = at;
                buffer.Forget(at);
                return buffer;
            }
        }
        Fault(at, "queue-exhausted", "none of this queue's %zu buffers is free", buffers.size());
    }

    [[gnu::noinline]] void Push(Buffer& buffer, Where at)
    {
        CheckHeld(buffer, at);
        if (int(waiting.size()) == depth) {
            Fault(at, "queue-depth", "this queue of depth %d is full", depth);
        }
        Set(buffer, producer, consumer, at);
        buffer.state = Buffer::QUEUED;
        waiting.push_back(&buffer);
    }

    [[gnu::noinline]] Buffer& Pop(Where at)
    {
        if (waiting.empty()) {
            Fault(at, "queue-empty", "DeQue finds nothing in this queue");
        }
        Buffer& buffer = *waiting.front();
        waiting.erase(waiting.begin());
        Wait(buffer, producer, consumer);
        buffer.state = Buffer::HELD;
        return buffer;
    }

    [[gnu::noinline]] void Free(Buffer& buffer, Where at)
    {
        CheckHeld(buffer, at);
        Set(buffer, consumer, producer, at);
        buffer.state = Buffer::FREE;
        ++buffer.generation;
    }

    std::vector<Buffer*> buffers;

private:
    // On dav-2201 the buffer holds an id of the event until it is waited for. dav-3510 has a lock for each buffer.
    static void Set(Buffer& buffer, pipe_t from, pipe_t to, Where at)
    {
        buffer.flag = core->pipes.Signal(from);
        if (!IS_950) {
            buffer.eventId = core->FreeEventId(from * PIPES + to);
            core->CheckEventId(from * PIPES + to, buffer.eventId, at);
            core->idsOfQueues[from * PIPES + to] |= 1 << buffer.eventId;
        }
    }

    static void Wait(Buffer& buffer, pipe_t from, pipe_t to)
    {
        core->pipes.Wait(to, buffer.flag);
        if (buffer.eventId >= 0) {
            core->idsOfQueues[from * PIPES + to] &= ~(1 << buffer.eventId);
        }
    }

    void CheckHeld(const Buffer& buffer, Where at) const
    {
        if (std::find(buffers.begin(), buffers.end(), &buffer) == buffers.end()) {
            Fault(at, "queue-order", "this tensor is not from this queue");
        }
        buffer.CheckUsable(at);
    }

    const pipe_t producer, consumer;
    const int depth;
    size_t next = 0;
    std::vector<Buffer*> waiting;
};

}  // namespace model

namespace AscendC {

template <TPosition POSITION, int32_t DEPTH>
class TQue {
    static_assert(POSITION != TPosition::VECCALC && DEPTH > 0,
                  "only VECIN and VECOUT queues with a depth are modelled");

public:
    template <typename T>
    LocalTensor<T> AllocTensor(MODEL_AT)
    {
        return View<T>(queue.Allocate(at));
    }

    template <typename T>
    bool EnQue(const LocalTensor<T>& tensor, MODEL_AT)
    {
        queue.Push(tensor.Locate(1, at).buffer, at);
        return true;
    }

    template <typename T>
    LocalTensor<T> DeQue(MODEL_AT)
    {
        return View<T>(queue.Pop(at));
    }

    template <typename T>
    void FreeTensor(LocalTensor<T>& tensor, MODEL_AT)
    {
        queue.Free(tensor.Locate(1, at).buffer, at);
    }

private:
    friend class TPipe;

    template <typename T>
    static LocalTensor<T> View(model::Buffer& buffer)
    {
        return {&buffer, 0, buffer.generation, POSITION};
    }

    model::Queue queue{POSITION == TPosition::VECIN, DEPTH};
};

template <TPosition POSITION>
class TBuf {
public:
    template <typename T>
    LocalTensor<T> Get(MODEL_AT)
    {
        if (buffer == nullptr) {
            model::Fault(at, "ub-bounds", "InitBuffer was not called for this TBuf");
        }
        return {buffer, 0, 0, POSITION};
    }

private:
    friend class TPipe;
    model::Buffer* buffer = nullptr;
};

class TPipe {
public:
    explicit TPipe(MODEL_AT)
    {
        if (model::core->pipe != nullptr) {
            model::Fault(at, "two-pipes", "a kernel has one live TPipe at a time");
        }
        model::core->pipe = this;
        InitSocState();
    }
    TPipe(const TPipe&) = delete;
    ~TPipe() { model::core->pipe = nullptr; }

    template <TPosition POSITION, int32_t DEPTH>
    bool InitBuffer(TQue<POSITION, DEPTH>& que, uint8_t count, uint32_t bytes, MODEL_AT)
    {
        model::CheckRange(at, "the number of buffers", count, 1, 64);
        if ((queueBuffers[int(POSITION)] += count) > 8) {
            model::Fault(at, "too-many-buffers", "the queues of one position share 8 events, so at most 8 buffers");
        }
        for (int i = 0; i < count; ++i) {
            que.queue.buffers.emplace_back(Allocate(bytes, at))->state = model::Buffer::FREE;
        }
        return true;
    }

    template <TPosition POSITION>
    bool InitBuffer(TBuf<POSITION>& buf, uint32_t bytes, MODEL_AT)
    {
        buf.buffer = Allocate(bytes, at);
        return true;
    }

    // It reserves nothing, so a second call gives the same id.
    TEventID FetchEventID(HardEvent event) { return model::core->FreeEventId(int(event)); }

private:
    static model::Buffer* Allocate(uint32_t bytes, model::Where at)
    {
        model::CheckRange(at, "the size of a buffer", bytes, 1, UINT32_MAX);
        return &model::core->Allocate(model::core->counts.ubBytes, bytes, at);
    }

    int queueBuffers[2] = {};
};

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr() { return static_cast<AscendC::TPipe*>(model::core->pipe); }
