#pragma once

#include "torch_npu/csrc/core/npu/NPUStream.h"

enum aclrtDevResLimitType { ACL_RT_DEV_RES_CUBE_CORE = 0, ACL_RT_DEV_RES_VECTOR_CORE };

namespace c10_npu {

C10_API uint32_t GetDeviceResLimit(int32_t deviceId, int32_t type);
C10_API uint32_t GetStreamResLimit(NPUStream stream, int32_t type);

}  // namespace c10_npu
