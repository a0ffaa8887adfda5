// A strict CPU model of the Ascend C calls that softmax-codegen uses, written from the vendor's documentation.
// Build with g++ -std=c++17 -D__NPU_ARCH__=3510 (Ascend 950) or 2201 (Atlas A2/A3).
// A call that is not modelled, or that belongs to the other chip, does not compile.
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
#include "api/transpose.h"
#include "api/vector.h"
#else
#error "the model covers __NPU_ARCH__ 3510 and 2201"
#endif
