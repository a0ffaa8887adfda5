// The LocalTensor vector calls.
#include "both_chips.h"

#define STEP(loaded, saved, ...) \
    Through(loaded, saved,       \
            [&]([[maybe_unused]] LocalTensor<float> to, [[maybe_unused]] LocalTensor<float> from) { __VA_ARGS__ })

FAULT(CopyNotOrderedBeforeVectorWork, "missing-sync")
{
    auto t = in.AllocTensor<float>();
    DataCopy(t, x, N);
    Exp(t, t, 8);
}
FAULT(CopyIntoScratch, "copy-position")
{
    TBuf<TPosition::VECCALC> buf;
    pipe.InitBuffer(buf, 32);
    DataCopy(buf.Get<float>(), x, 8);
}
FAULT(DependentOperationsWithoutBarrier, "missing-barrier") { STEP(N, 0, Exp(to, from, 8); Exp(to, to, 8);); }
FAULT(OverwriteOfASourceWithoutBarrier, "missing-barrier") { STEP(N, 0, Exp(to, from, 8); Duplicate(from, 0.0f, 8);); }
FAULT(GatherOf256Repeats, "field-range")
{
    STEP(N, 0, Gather(to, from, from.ReinterpretCast<uint32_t>(), 0, 256 * 64););
}
FAULT(ReservedEventId, "reserved-event") { SetFlag<HardEvent::V_S>(6); }
FAULT(SixFreeBuffersLeaveOnlyReservedIds, "reserved-event")
{
    TQue<TPosition::VECIN, 1> more;
    pipe.InitBuffer(more, 4, 32);
    for (int i = 0; i < 6; ++i) {
        auto& queue = i < 2 ? in : more;
        auto t = queue.AllocTensor<float>();
        queue.FreeTensor(t);
    }
    SetFlag<HardEvent::V_MTE2>(pipe.FetchEventID(HardEvent::V_MTE2));
}
FAULT(AnIdThatAQueueHolds, "event-pairing")
{
    Read(x);
    SetFlag<HardEvent::V_MTE2>(0);
}
FAULT(AQueueTakesAnIdThatIsSet, "event-pairing")
{
    SetFlag<HardEvent::V_MTE2>(pipe.FetchEventID(HardEvent::V_MTE2));
    Read(x);
}
FAULT(MisalignedOperand, "misaligned") { STEP(N, 0, Exp(to, from[4], 8);); }
FAULT(OperandPastItsBuffer, "ub-bounds") { STEP(N, 0, Exp(to, from, N + 1);); }
FAULT(TooManyRepeats, "field-range") { STEP(N, 0, Add(to, from, from, 64, 256, {1, 1, 1, 0, 0, 0});); }
FAULT(RepeatStrideTooLong, "field-range") { STEP(N, 0, Duplicate(to, 0.0f, 64, 1, 1, 256);); }
FAULT(MaskPastTheLanes, "field-range") { STEP(N, 0, Add(to, from, from, 65, 1, {});); }
FAULT(DestinationBlockStrideOfZero, "field-range") { STEP(N, 0, Add(to, from, from, 64, 1, {0, 1, 1, 8, 8, 8});); }
FAULT(PartialOverlap, "overlap") { STEP(N, 0, Exp(from[8], from, 64);); }
FAULT(AccumulatingInTheFirstSource, "overlap") { STEP(N, 0, Add(from, from, from[64], 64, 2, {1, 1, 1, 0, 0, 8});); }
FAULT(Bf16CastWithoutRounding, "cast-mode")
{
    STEP(N, 0, Cast(to.ReinterpretCast<bfloat16_t>(), from, RoundMode::CAST_NONE, 8););
}
FAULT(ComparesOfPartOfARepeat, "field-range")
{
    STEP(N, 0, Compares(to.ReinterpretCast<uint8_t>(), from, 0.0f, CMPMODE::EQ, 63););
}
FAULT(UnmaskedTailInAReduction, "copy-slack") { STEP(62, 1, ReduceRepeat<ReduceType::SUM>(to, from, 64, 1, 1, 1, 8);); }
FAULT(UninitialisedOffsets, "uninitialised")
{
    STEP(N, 0, Gather(to, from, to[64].ReinterpretCast<uint32_t>(), 0, 8););
}
FAULT(IndexOverWhatTheVectorPipeStillUses, "missing-sync")
{
    STEP(N, 0, Duplicate(to, 0.0f, 64); PipeBarrier<PIPE_V>(); CreateVecIndex(to, 0.0f, 64););
}
FAULT(SelectWithoutItsScratch, "ub-exhausted")
{
    TBuf<TPosition::VECCALC> buf;
    pipe.InitBuffer(buf, 184 * 1024 - 4 * 4 * N + 1);
    STEP(N, 0, Select(to, from.ReinterpretCast<uint8_t>(), from, from, SELMODE::VSEL_TENSOR_TENSOR_MODE, 64););
}

FAULT(RoundingAnIntegerThatWidens, "cast-mode")
{
    STEP(N, 0, Cast(to.ReinterpretCast<int64_t>(), from.ReinterpretCast<int32_t>(), RoundMode::CAST_RINT, 8););
}

FACT(CastsKeepTheSignOf64BitIntegers)
{
    STEP(N, 40, auto narrow = to.ReinterpretCast<int32_t>(); auto wide = to[64].ReinterpretCast<int64_t>();
         Duplicate(narrow, -3, 40); PipeBarrier<PIPE_V>(); Cast(wide, narrow, RoundMode::CAST_NONE, 40);
         PipeBarrier<PIPE_V>(); Cast(to, wide, RoundMode::CAST_RINT, 40););
    EXPECT(yData[0] == -3 && yData[39] == -3 && model::core->counts.vectorCycles == 1 + 2 + 2);
}

FACT(AccumulatingInTheSecondSource)
{
    STEP(N, 64, Duplicate(to, 0.0f, 64); PipeBarrier<PIPE_V>(); Add(to, from, to, 64, 3, {1, 1, 1, 0, 8, 0}););
    EXPECT(yData[1] == 1 + 65 + 129 && model::core->counts.vectorCycles == 1 + 3);
}

FACT(BrcbAndABlockStrideOfZeroBroadcast)
{
    STEP(N, 128, Brcb(to[128], from[8], 1, {}); PipeBarrier<PIPE_V>();
         Sub(to, from, to[128], 64, 2, {1, 1, 0, 8, 8, 1}););
    EXPECT(yData[63] == 63 - 8 && yData[127] == 127 - 9);
}

FACT(CreateVecIndexCountsUp)
{
    STEP(N, 150, CreateVecIndex(to, 3.0f, 150););
    EXPECT(yData[0] == 3 && yData[8] == 11 && yData[64] == 67 && yData[149] == 152);
}

FACT(FetchEventIdSkipsWhatQueuesHold)
{
    Read(x);
    Read(x);
    EXPECT(pipe.FetchEventID(HardEvent::V_MTE2) == 2 && pipe.FetchEventID(HardEvent::MTE2_V) == 0);
}

FACT(BlockReductionsGiveOneValueForEachBlock)
{
    STEP(N, 24, BlockReduceMax(to, from, 2, 64, 1, 1, 8); BlockReduceSum(to[16], from, 1, 64, 1, 1, 8););
    EXPECT(yData[0] == 7 && yData[15] == 127 && yData[16] == 28 && yData[17] == 28 + 64);
}

// Transposes `from`, taken as 16 rows of 16 floats, from its column `first` on.
inline void TurnSixteenRows(LocalTensor<float> to, LocalTensor<float> from, uint8_t repeats, int first = 0)
{
    uint64_t sources[16], destinations[16];
    for (int block = 0; block < 16; ++block) {
        sources[block] = from[16 * block + first].GetPhyAddr();
        destinations[block] = to[8 * block].GetPhyAddr();
    }
    TransDataTo5HD<float>(destinations, sources, {false, false, repeats, 16, 1});
}

FACT(TransDataTo5HDTurnsSixteenBlocks)
{
    STEP(N, 256, TurnSixteenRows(to, from, 2););
    EXPECT(yData[1] == 16 && yData[8] == 128 && yData[16] == 1 && yData[128] == 8 && yData[255] == 255);
}
FAULT(ASingleTransposingRepeatIsShiftedByItsStrides, "uninitialised") { STEP(N, 8, TurnSixteenRows(to, from, 1);); }
FAULT(TransposingFromInsideABlock, "misaligned") { STEP(N, 0, TurnSixteenRows(to, from, 2, 4);); }
FAULT(TransposingInPlace, "overlap") { STEP(N, 0, TurnSixteenRows(from, from, 2);); }

FACT(SubnormalsAreKept)
{
    STEP(N, 1, Duplicate(to, -88.0f, 65); PipeBarrier<PIPE_V>(); Exp(to, to, 65););
    EXPECT(yData[0] > 0 && yData[0] < 0x1p-126f && model::core->counts.vectorCycles == 2 + 2 * 2);
}

FACT(SelectIsCleanWhereItsOwnBitIs)
{
    STEP(3, 3, auto bits = to[64].ReinterpretCast<uint8_t>(); Compares(bits, from, 1.0f, CMPMODE::EQ, 64);
         Duplicate(to, -1.0f, 64); PipeBarrier<PIPE_V>();
         Select(to, bits, to, from, SELMODE::VSEL_TENSOR_TENSOR_MODE, 64););
    EXPECT(yData[1] == -1 && yData[2] == 2);
}

FACT(ANanIsNotEvenUnequal)
{
    STEP(N, 16, auto bits = to[64].ReinterpretCast<uint8_t>(); Duplicate(to, NAN, 8); Duplicate(to[8], 2.0f, 56);
         PipeBarrier<PIPE_V>(); Compares(bits, to, 1.0f, CMPMODE::NE, 64); PipeBarrier<PIPE_V>();
         Select(to, bits, from, -1.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64););
    EXPECT(yData[7] == -1 && yData[8] == 8);
}

FAULT(OrderOfIntegers, "field-range")
{
    STEP(N, 0, Compares(to.ReinterpretCast<uint8_t>(), from.ReinterpretCast<int32_t>(), 1, CMPMODE::LT, 64););
}

FACT(AClampedValueEqualsItselfOnlyWithinTheRange)
{
    STEP(N, 4, auto bits = to[64].ReinterpretCast<uint8_t>(); Maxs(to, from, 1.0f, 64); PipeBarrier<PIPE_V>();
         Mins(to, to, 2.0f, 64); PipeBarrier<PIPE_V>(); Compare(bits, from, to, CMPMODE::EQ, 64);
         Duplicate(to[128], -1.0f, 64); PipeBarrier<PIPE_V>();
         Select(to, bits, to, to[128], SELMODE::VSEL_TENSOR_TENSOR_MODE, 64););
    EXPECT(yData[0] == -1 && yData[1] == 1 && yData[2] == 2 && yData[3] == -1);
}

FAULT(SelectOfAScalarInAModeForTensors, "field-range")
{
    STEP(N, 0, Select(to, from.ReinterpretCast<uint8_t>(), from, 0.0f, SELMODE::VSEL_TENSOR_TENSOR_MODE, 64););
}
FAULT(BytesCastWithRounding, "cast-mode")
{
    STEP(N, 0, Cast(to.ReinterpretCast<half>(), from.ReinterpretCast<uint8_t>(), RoundMode::CAST_RINT, 128););
}
FAULT(SelectByBytesThatNoCopyWrote, "uninitialised")
{
    STEP(8, 64, auto flags = to[64].ReinterpretCast<half>(); auto bits = to[128].ReinterpretCast<uint8_t>();
         Cast(flags, from.ReinterpretCast<uint8_t>(), RoundMode::CAST_NONE, 128); Duplicate(to, 1.0f, 64);
         PipeBarrier<PIPE_V>(); Compares(bits, flags, half(0), CMPMODE::EQ, 128); PipeBarrier<PIPE_V>();
         Select(to, bits, to, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64););
}

FACT(BytesSelectBetweenATensorAndAScalar)
{
    // The floats 0 and 1 are the bytes 0 0 0 0 and 0 0 128 63.
    STEP(N, 8, auto flags = to[64].ReinterpretCast<half>(); auto bits = to[128].ReinterpretCast<uint8_t>();
         Cast(flags, from.ReinterpretCast<uint8_t>(), RoundMode::CAST_NONE, 128); PipeBarrier<PIPE_V>();
         Compares(bits, flags, half(128), CMPMODE::NE, 128); PipeBarrier<PIPE_V>();
         Select(to, bits, from, -1.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64););
    EXPECT(yData[5] == 5 && yData[6] == -1 && yData[7] == 7);
}

FACT(EverydayCalls)
{
    STEP(N, 16, Adds(from, from, -9.0f, 8); PipeBarrier<PIPE_V>(); Relu(to[8], from, 8); Abs(to, from, 8);
         PipeBarrier<PIPE_V>(); Sqrt(to, to, 8););
    EXPECT(yData[0] == 3 && yData[5] == 2 && yData[8] == 0);
}
