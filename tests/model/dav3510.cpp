// Vector functions.
#include "both_chips.h"

using namespace Reg;
constexpr CastTrait NARROW{RegLayout::ZERO, SatMode::NO_SAT, MaskMergeMode::ZEROING, RoundMode::CAST_RINT};

using Body = void(float*, float*);
void Call(Body* body, float* to, float* from) { body(to, from); }

// Runs the statements as a vector function on `to` and `from`, with registers a and b and the full mask `all`.
#define VF(loaded, saved, ...)                                                            \
    Through(loaded, saved, [](auto result, auto input) {                                  \
        Body* body = [](float* to, float* from) {                                         \
            RegTensor<float> a, b;                                                        \
            MaskReg all = CreateMask<float>();                                            \
            __VA_ARGS__                                                                   \
        };                                                                                \
        asc_vf_call<Call>(body, (float*)result.GetPhyAddr(), (float*)input.GetPhyAddr()); \
    })

void LoadOnly(float* from)
{
    RegTensor<float> a;
    LoadAlign(a, from);
}

FAULT(CopyNotOrderedBeforeVectorWork, "missing-sync")
{
    auto t = in.AllocTensor<float>();
    DataCopy(t, x, N);
    asc_vf_call<LoadOnly>((float*)t.GetPhyAddr());
}
FAULT(CopyOverWhatAVectorReads, "missing-sync")
{
    auto t = Load();
    asc_vf_call<LoadOnly>((float*)t.GetPhyAddr());
    PipeBarrier<PIPE_MTE2>();
    DataCopy(t, x, N);
}
FAULT(RegCallOutsideAVectorFunction, "outside-vf") { LoadOnly((float*)Load().GetPhyAddr()); }
FAULT(MisalignedLoad, "misaligned") { VF(N, 0, LoadAlign(a, from + 4);); }
FAULT(StorePastItsBuffer, "ub-bounds") { VF(N, 0, LoadAlign(a, from); StoreAlign(to + N - 8, a, all);); }
FAULT(LanesPastTheBufferAreUsed, "ub-bounds") { VF(N, 9, LoadAlign(a, from + N - 8); StoreAlign(to, a, all);); }
FAULT(UnmaskedTailInAReduction, "copy-slack")
{
    VF(62, 1, LoadAlign(a, from); Reduce<ReduceType::SUM>(a, a, all); StoreAlign(to, a, all););
}
FAULT(UnwrittenRegister, "uninitialised") { VF(N, 1, StoreAlign(to, a, all);); }
FAULT(ReadBackWithoutBarrier, "missing-membar")
{
    VF(N, 1, LoadAlign(a, from); StoreAlign(to + 64, a, all); LoadAlign(b, to + 64); StoreAlign(to, b, all););
}
FAULT(ReadBackWithTheReverseBarrier, "missing-membar")
{
    VF(N, 1, LoadAlign(a, from); StoreAlign(to + 64, a, all); LocalMemBar<MemType::VEC_LOAD, MemType::VEC_STORE>();
       LoadAlign(b, to + 64); StoreAlign(to, b, all););
}
FAULT(OverwriteWithoutBarrier, "missing-membar")
{
    VF(N, 0, Duplicate(a, 1); Duplicate(b, 2); StoreAlign(to, a, all); StoreAlign(to, b, all););
}
FAULT(StoreOverALoadWithoutBarrier, "missing-membar")
{
    VF(N, 0, LoadAlign(a, from); Duplicate(b, 2); StoreAlign(from, b, all););
}
FAULT(ScatterToOnePlace, "missing-membar")
{
    VF(N, 0, RegTensor<uint32_t> index; Duplicate(index, 0); LoadAlign(a, from); Scatter(to, a, index, all););
}

FACT(ReadBackWithTheRightBarrier)
{
    VF(N, 64, LoadAlign(a, from); StoreAlign(to + 64, a, all); LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>();
       LoadAlign(b, to + 64); StoreAlign(to, b, all););
    EXPECT(yData[63] == 63);
}

FACT(UnusedTailLanesAreLegalAndBecomeZero)
{
    VF(3, 64, uint32_t count = 3; MaskReg tail = UpdateMask<float>(count); EXPECT(count == 0); LoadAlign(a, from);
       Adds(a, a, 1, tail); StoreAlign(to, a, all););
    EXPECT(yData[2] == 3 && yData[3] == 0);
}

FACT(MergingKeepsTheOtherLanes)
{
    VF(N, 64, MaskReg two = CreateMask<float, MaskPattern::VL2>(); LoadAlign(a, from); Duplicate(b, -7);
       Max<float, MaskMergeMode::MERGING>(b, a, a, two); StoreAlign(to, b, all););
    EXPECT(yData[1] == 1 && yData[2] == -7);
}

FACT(AFloatMaskEnablesEvenHalfLanes)
{
    VF(N, 0, RegTensor<half> h; Duplicate(h, 3); Add(h, h, h, all);
       EXPECT(h.Get<half>(0) == 6 && h.Get<half>(1) == 0););
}

FACT(MaxPropagatesNan)
{
    VF(N, 0, Duplicate(a, NAN); Duplicate(b, 1); Max(a, a, b, all); Max(b, b, a, all);
       EXPECT(std::isnan(b.Get<float>(0))););
}

FACT(ExpAndDivFlushSubnormals)
{
    VF(N, 0, Duplicate(a, -88); Exp(a, a, all); EXPECT(a.Get<float>(0) == 0); Duplicate(a, 1e-30f); Duplicate(b, 1e10f);
       Div(a, a, b, all); EXPECT(a.Get<float>(0) == 0););
    EXPECT(model::core->counts.vectorCycles == 3 + 4 + 4);
}

FACT(ReduceMaxPutsTheIndexInLaneOne)
{
    VF(N, 0, LoadAlign(a, from + 64); Reduce<ReduceType::MAX>(b, a, all);
       EXPECT(b.Get<float>(0) == 127 && b.Get<uint32_t>(1) == 63););
}

FACT(ByTheFormulaExpSubOfInfinitiesIsNan)
{
    VF(N, 0, Duplicate(a, -INFINITY); ExpSub(a, a, a, all); EXPECT(std::isnan(a.Get<float>(0))););
}
FACT(ByTheTableItIsZero, .otherReading = true)
{
    VF(N, 0, Duplicate(a, -INFINITY); ExpSub(a, a, a, all); EXPECT(a.Get<float>(0) == 0););
}
FACT(ByTheTableAlsoForOppositeInfinities, .otherReading = true)
{
    VF(N, 0, Duplicate(a, INFINITY); Duplicate(b, -INFINITY); ExpSub(a, a, b, all); EXPECT(a.Get<float>(0) == 0););
}

FACT(CtrlAndNotTheTraitDecidesSaturation, .otherReading = true)
{
    VF(N, 0, RegTensor<half> h; Duplicate(a, NAN); Cast<half, float, NARROW>(h, a, all); EXPECT(h.Get<half>(0) == 0);
       SetCtrlSpr<48, 48>(1); Cast<half, float, NARROW>(h, a, all); EXPECT(std::isnan(float(h.Get<half>(0)))););
    SetCtrlSpr<48, 48>(0);
}

FACT(CompactRowsLieBackToBackAndTheEndIsPadded)
{
    auto t = in.AllocTensor<float>();
    DataCopyPad<float, PaddingMode::Compact>(t, x, {2, 12, 4, 0, 0}, {true, 0, 2, -1});
    PipeBarrier<PIPE_ALL>();
    EXPECT(t.GetValue(2) == 2 && t.GetValue(3) == 4 && t.GetValue(6) == -1);
    in.FreeTensor(t);
}

FACT(ADoubleLoadDealsElementsInTurn)
{
    VF(N, 0, LoadAlign<float, LoadDist::DIST_DINTLV_B32>(a, b, from);
       EXPECT(a.Get<float>(1) == 2 && a.Get<float>(63) == 126 && b.Get<float>(0) == 1 && b.Get<float>(32) == 65););
}

FACT(MulAddDstRoundsOnce)
{
    VF(N, 0, Duplicate(a, 1 + 0x1p-13f); Duplicate(b, -1 - 0x1p-12f); MulAddDst(b, a, a, all);
       EXPECT(b.Get<float>(0) == 0x1p-26f););
}

FAULT(BytesUnpackedFromTheMiddleOfABlock, "misaligned")
{
    VF(N, 0, RegTensor<uint8_t> bytes; LoadAlign<uint8_t, LoadDist::DIST_UNPACK4_B8>(bytes, (uint8_t*)from + 16););
}

FACT(UnpackedBytesFillWiderLanes)
{
    // The float 1 is the bytes 0 0 128 63.
    VF(N, 0, RegTensor<uint8_t> bytes; LoadAlign<uint8_t, LoadDist::DIST_UNPACK_B8>(bytes, (uint8_t*)from);
       EXPECT(bytes.Get<uint16_t>(6) == 128 && bytes.Get<uint16_t>(7) == 63);
       LoadAlign<uint8_t, LoadDist::DIST_UNPACK4_B8>(bytes, (uint8_t*)from);
       EXPECT(bytes.Get<uint32_t>(6) == 128 && bytes.Get<uint32_t>(7) == 63););
}

FACT(EverydayCalls)
{
    VF(N, 0, LoadAlign(a, from); Neg(b, a, all); EXPECT(b.Get<float>(9) == -9); ReduceMin(a, b, all);
       EXPECT(a.Get<float>(0) == -63); Relu(a, b, all); EXPECT(a.Get<float>(9) == 0); Abs(b, b, all); Sqrt(a, b, all);
       EXPECT(a.Get<float>(9) == 3); ReduceMax(a, b, all); EXPECT(a.Get<float>(0) == 63 && a.Get<int32_t>(1) == 63);
       ReduceSum(a, b, all); EXPECT(a.Get<float>(0) == 2016); Log(a, b, all); EXPECT(a.Get<float>(1) == 0););
    EXPECT(CeilDivision(65, 64) == 2 && CeilDivision(1, 0) == 0 && DivCeil(64, 64) == 1 && AlignUp(33, 32) == 64);
}

FACT(MoveKeepsTheLanesThatAreMaskedOff)
{
    VF(N, 0, MaskReg one = CreateMask<float, MaskPattern::VL1>(); MaskReg rest; Xor(rest, one, all, all);
       LoadAlign(a, from); Duplicate(b, -1.0f); Move(b, a, rest); EXPECT(b.Get<float>(0) == -1 && b.Get<float>(1) == 1);
       Move(b, a); EXPECT(b.Get<float>(0) == 0););
}
