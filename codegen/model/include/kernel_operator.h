// A strict CPU model of the Ascend C calls that softmax-codegen uses, written from the vendor's documentation.
// Build with g++ -std=c++17 -D__NPU_ARCH__=3510 (Ascend 950) or 2201 (Atlas A2/A3).
// A call that is not modelled, or that belongs to the other chip, does not compile. These are the modelled calls. Some
// take fewer types or have fewer forms than on the chip, and their definitions in api/ say which.
//
// Both chips
//   Cores:     GetBlockIdx GetBlockNum InitSocState GetCtrlSpr SetCtrlSpr get_ctrl set_ctrl GetTPipePtr
//   Order:     SyncAll SetFlag WaitFlag PipeBarrier
//   Scalars:   CeilDivision DivCeil AlignUp printf
//   Copies:    DataCopy DataCopyPad SetPadValue
// Both chips, as members of a class
//   TPipe:              InitBuffer FetchEventID
//   TQue:               AllocTensor EnQue DeQue FreeTensor
//   TBuf:               Get
//   LocalMemAllocator:  Alloc
//   LocalTensor:        operator[] ReinterpretCast GetPhyAddr GetValue SetValue
//   GlobalTensor:       operator[] SetGlobalBuffer SetL2CacheHint GetValue
// Ascend 950
//   Vectors:   asc_vf_call GetVecLen
// Ascend 950, in namespace Reg, within a function that asc_vf_call starts
//   Memory:    LoadAlign Load StoreAlign Gather Scatter LocalMemBar
//   Masks:     CreateMask UpdateMask Not And Or Xor Compare Compares Select
//   Values:    Duplicate Arange Move Cast Add Sub Mul Div Max Min Adds Muls Maxs Mins MulAddDst
//              Abs Neg Relu Sqrt Exp ExpSub Ln Log Reduce ReduceSum ReduceMax ReduceMin
// Atlas A2/A3, on a LocalTensor
//   Layout:    Duplicate CreateVecIndex Brcb Gather TransDataTo5HD
//   Masks:     Compare Compares CompareScalar Select
//   Values:    Cast Add Sub Mul Div Max Min Adds Muls Maxs Mins Abs Relu Sqrt Exp Ln
//              ReduceRepeat WholeReduceSum WholeReduceMax BlockReduceSum BlockReduceMax
//
// The calls of a host program are in acl/acl.h and tiling/platform/platform_ascendc.h. Those of a custom
// operator are in framework/, register/ and aclnn/.
#pragma once

#define __global__
#define __aicore__
#define __gm__
#define __ubuf__
#define __simd_vf__
#define __simd_callee__
#define __vector__
#define __mix__(cubeCores, vectorCores) __attribute__((used))  // a mark that MODEL_LAUNCH can read back
#define __schedmode__(mode)
#define GM_ADDR uint8_t*

#include "api/copy.h"
#include "api/queue.h"
#include "api/system.h"
#include "machine/launch.h"

#if __NPU_ARCH__ == 3510
#include "api/reg_math.h"
#include "api/reg_memory.h"
#elif __NPU_ARCH__ == 2201
#include "api/vector_layout.h"
#include "api/vector_masks.h"
#include "api/vector_math.h"
#include "api/vector_reduce.h"
#include "api/vector_transpose.h"
#else
#error "the model covers __NPU_ARCH__ 3510 and 2201"
#endif
