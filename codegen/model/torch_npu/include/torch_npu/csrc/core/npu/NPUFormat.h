#pragma once

#include <ATen/core/Tensor.h>

enum aclFormat { ACL_FORMAT_NCHW = 0, ACL_FORMAT_NHWC = 1, ACL_FORMAT_ND = 2, ACL_FORMAT_NCDHW = 30 };

namespace at_npu::native {

C10_API int64_t get_npu_format(const at::Tensor& self);

}  // namespace at_npu::native
