// Memory, copies, queues and synchronisation.
#include "harness.h"

FAULT(UbExhausted, "ub-exhausted")
{
    TBuf<TPosition::VECCALC> buf;
    pipe.InitBuffer(buf, model::CHIP_UB_SIZE - 4 * 4 * N + 1);
}
FAULT(CopyPastItsBuffer, "ub-bounds") { DataCopy(in.AllocTensor<float>()[8], x, N); }
FAULT(ReadPastX, "gm-bounds") { Read(x[N - 7]); }
FAULT(WritePastY, "gm-bounds") { Write(y[N - 7]); }
FAULT(WriteToX, "gm-bounds") { Write(x); }
FAULT(OutputLeftUnwritten, "unwritten-output", .mustFillY = true) { Write(y); }
FAULT(OutputWrittenByTwoCores, "written-twice", .cores = 2) { Write(y[GetBlockIdx() * 7]); }
FAULT(MisalignedCopy, "misaligned") { DataCopy(in.AllocTensor<float>()[4], x, 8); }
FAULT(TooManyRows, "field-range") { DataCopyPad(in.AllocTensor<float>(), x, {4096, 4, 0, 0, 0}, {}); }
FAULT(LengthInElements, "field-range") { DataCopyPad(in.AllocTensor<float>(), x, {1, 7, 0, 0, 0}, {}); }
FAULT(PaddingPastABlock, "field-range") { DataCopyPad(in.AllocTensor<float>(), x, {1, 4, 0, 0, 0}, {true, 0, 9, 0}); }
FAULT(PartOfABlock, "field-range") { DataCopy(in.AllocTensor<float>(), x, 7); }
FAULT(CopyOutOfScratch, "copy-position")
{
    TBuf<TPosition::VECCALC> buf;
    pipe.InitBuffer(buf, 32);
    DataCopy(y, buf.Get<float>(), 8);
}
FAULT(UninitialisedResult, "uninitialised") { Save(out.AllocTensor<float>(), 8, y); }
FAULT(SlackInAResult, "copy-slack")
{
    auto t = Load(3);
    PipeBarrier<PIPE_ALL>();
    DataCopy(y, t, 8);
}
FAULT(UnwrittenWorkspace, "uninitialised")
{
    auto t = in.AllocTensor<float>();
    DataCopy(t, workspace, 8);
    PipeBarrier<PIPE_ALL>();
    t.GetValue(0);
}

FAULT(QueueExhausted, "queue-exhausted")
{
    Load();
    Load();
    Load();
}
FAULT(QueueTooDeep, "queue-depth")
{
    in.EnQue(in.AllocTensor<float>());
    in.EnQue(in.AllocTensor<float>());
}
FAULT(QueueEmpty, "queue-empty") { in.DeQue<float>(); }
FAULT(UseAfterFree, "use-after-free")
{
    auto t = Load();
    in.FreeTensor(t);
    Load();
    Load();
    t.GetPhyAddr();
}
FAULT(UseWhileQueued, "queue-order")
{
    auto t = in.AllocTensor<float>();
    in.EnQue(t);
    DataCopy(t, x, 8);
}
FAULT(FreeToAnotherQueue, "queue-order")
{
    auto t = Load();
    out.FreeTensor(t);
}
FAULT(NineQueueBuffers, "too-many-buffers")
{
    TQue<TPosition::VECIN, 1> more;
    pipe.InitBuffer(more, 7, 32);
}
FAULT(SixtyFiveBuffers, "too-many-buffers")
{
    TBuf<TPosition::VECCALC> bufs[61];
    for (auto& buf : bufs) {
        pipe.InitBuffer(buf, 32);
    }
}
FAULT(NeverFreed, "never-freed") { Load(); }
FAULT(SecondPipe, "two-pipes") { TPipe another; }

FAULT(StoreStraightFromVecin, "missing-sync") { DataCopy(y, Load(), 8); }
FAULT(ScalarReadOfACopy, "missing-sync") { Load().GetValue(0); }
FAULT(ScalarWriteThenCopy, "missing-sync")
{
    auto t = out.AllocTensor<float>();
    t.SetValue(0, 1);
    Save(t, 1, y);
}
FAULT(TwoCopiesToOnePlace, "missing-barrier")
{
    auto t = in.AllocTensor<float>();
    DataCopy(t, x, 8);
    DataCopy(t, x, 8);
}
FAULT(ReadBackFromGlobalMemory, "missing-sync")
{
    Write(workspace);
    Read(workspace);
}
FAULT(FlagSetTwice, "event-pairing")
{
    SetFlag<HardEvent::V_S>(0);
    SetFlag<HardEvent::V_S>(0);
}
FAULT(TwoFetchesGiveOneId, "event-pairing")
{
    SetFlag<HardEvent::V_S>(pipe.FetchEventID(HardEvent::V_S));
    SetFlag<HardEvent::V_S>(pipe.FetchEventID(HardEvent::V_S));
}
FAULT(FlagNeverWaitedFor, "event-pairing") { SetFlag<HardEvent::V_S>(0); }
FAULT(WaitWithoutFlag, "hang") { WaitFlag<HardEvent::V_S>(0); }

FAULT(SaturationLeftOff, "not-restored", .otherReading = true) { SetCtrlSpr<48, 48>(1); }
FAULT(SaturationLeftOn, "not-restored") { SetCtrlSpr<48, 48>(0); }
FACT(SaturationRestored, .otherReading = true)
{
    const int64_t previous = GetCtrlSpr<48, 48>();
    SetCtrlSpr<48, 48>(1);
    InitSocState();  // which leaves this bit as it is
    EXPECT((previous == 0 && GetCtrlSpr<48, 48>() == 1));
    SetCtrlSpr<48, 48>(previous);
}
FAULT(SaturationLeftOffByTheBuiltIn, "not-restored", .otherReading = true) { set_ctrl(get_ctrl() | 1ull << 48); }
FAULT(AnotherBitOfCtrlChanged, "not-modelled") { set_ctrl(1ull << 48); }

FAULT(SyncAllInAVectorKernel, "sync-all", .cores = 2) { SyncAll(); }
FAULT(IdleCoreSkipsSyncAll, "hang", .cores = 3, .mix = true)
{
    if (GetBlockIdx() < 2) {
        SyncAll();
    }
}
FAULT(MoreCoresThanTheChip, "hang", .cores = 65, .mix = true) { SyncAll(); }
FAULT(ReadAfterAnotherCoresWrite, "race", .cores = 2) { GetBlockIdx() == 0 ? Write(workspace) : Read(workspace); }
FAULT(SlotReusedWhileItIsRead, "race", .cores = 2, .mix = true)
{
    Write(workspace[GetBlockIdx() * 8]);
    SyncAll();
    GetBlockIdx() == 0 ? Read(workspace[8]) : Write(workspace[8]);
}

FACT(SyncAllOrdersTheCores, .cores = 2, .mix = true)
{
    Write(workspace[GetBlockIdx() * 8]);
    SyncAll();
    Read(workspace[8 - GetBlockIdx() * 8]);
    EXPECT(model::core->counts.barriers == 1);
}

FACT(GapsAreBytesInGlobalMemoryAndBlocksInUb)
{
    auto t = in.AllocTensor<float>();
    DataCopyPad(t, x[1], {2, 12, 20, 1, 0}, {true, 1, 1, -1});
    PipeBarrier<PIPE_ALL>();
    EXPECT(t.GetValue(0) == -1 && t.GetValue(1) == 1 && t.GetValue(7) == -1 && t.GetValue(17) == 9);
    in.FreeTensor(t);
}

FACT(SetPadValuePadsWhenIsPadIsFalse)
{
    auto t = in.AllocTensor<float>();
    SetPadValue(5.0f);
    DataCopyPad(t, x, {1, 12, 0, 0, 0}, {false, 0, 2, -1});
    PipeBarrier<PIPE_ALL>();
    EXPECT(t.GetValue(4) == 5 && ::GetTPipePtr() == &pipe);
    in.FreeTensor(t);
}

FACT(APaddedCopyReplacesThePadValue)
{
    auto t = in.AllocTensor<float>();
    SetPadValue(5.0f);
    DataCopyPad(t[8], x, {1, 12, 0, 0, 0}, {true, 0, 2, -1});
    DataCopyPad(t, x, {1, 12, 0, 0, 0}, {false, 0, 2, 0});
    PipeBarrier<PIPE_ALL>();
    EXPECT(t.GetValue(4) == -1);
    in.FreeTensor(t);
}

FACT(BytesAreCountedInWholeCacheLinesForEachRun)
{
    auto apart = in.AllocTensor<float>(), together = in.AllocTensor<float>();
    DataCopyPad(apart, x[127], {2, 8, 1016, 0, 0}, {});  // each row straddles two cache lines
    EXPECT(model::core->counts.bytes == 4 * model::GM_LINE);
    DataCopyPad(together, x, {16, 8, 0, 0, 0}, {});  // no gap, so one run
    EXPECT(model::core->counts.bytes == 5 * model::GM_LINE);
    in.FreeTensor(apart);
    in.FreeTensor(together);
}

FACT(NarrowingRoundsToNearestEven)
{
    EXPECT(half(2049.0f) == 2048 && half(2051.0f) == 2052 && half(65519.0f) == 65504 &&
           std::isinf(float(half(65520.0f))));
    EXPECT(half(0x1p-25f) == 0 && half(0x1.8p-24f) == 0x1p-23f && half(0x1.ffep-15f) == 0x1p-14f);
    EXPECT(bfloat16_t(257.0f) == 256 && bfloat16_t(259.0f) == 260 && bfloat16_t(0x1p-133f) == 0x1p-133f);
    EXPECT(half(-2049.0f, RoundMode::CAST_FLOOR) == -2050 && half(2049.0f, RoundMode::CAST_ROUND) == 2050);
}

FAULT(ScalarReadPastTheEnd, "gm-bounds") { x.GetValue(N); }
FACT(ScalarReadOfAnInput) { EXPECT(x[3].GetValue(2) == 5); }

// As memory from aclrtMalloc is, once the host has written it.
inline GlobalTensor<float> Uploaded()
{
    static float data[8] = {7};
    model::globalBuffers.emplace_back("uploaded", data, sizeof data, model::GlobalBuffer::IN_PLACE);
    GlobalTensor<float> tensor;
    tensor.SetGlobalBuffer(data);
    return tensor;
}
FACT(ScalarReadOfWhatTheHostWrote) { EXPECT(Uploaded().GetValue(0) == 7); }
FAULT(ScalarReadAfterAWrite, "not-modelled")
{
    const auto tensor = Uploaded();
    Write(tensor);
    tensor.GetValue(0);
}
FAULT(WriteAfterAScalarRead, "gm-bounds")
{
    const auto tensor = Uploaded();
    tensor.GetValue(0);
    Write(tensor);
}
