// The calls that a program makes around an operator's aclnn functions. Only contiguous tensors are modelled.
#pragma once

#include "../acl/acl.h"
#include "../framework/contexts.h"

using aclnnStatus = int32_t;
using aclFloat16 = uint16_t;
using aclTensor = model::OperatorTensor;
enum aclDataType { ACL_FLOAT = 0, ACL_FLOAT16 = 1, ACL_BF16 = 27 };
enum aclFormat { ACL_FORMAT_ND = 2 };

inline aclnnStatus aclnnInit(const char*) { return 0; }
inline aclnnStatus aclnnFinalize() { return 0; }

inline aclFloat16 aclFloatToFloat16(float value)
{
    const half rounded(value);
    return model::Read<aclFloat16>(&rounded);
}

inline float aclFloat16ToFloat(aclFloat16 bits) { return float(model::Read<half>(&bits)); }

inline aclTensor* aclCreateTensor(const int64_t* sizes, uint64_t rank, aclDataType type, const int64_t* strides,
                                  int64_t offset, aclFormat, const int64_t*, uint64_t, void* data)
{
    if (strides != nullptr || offset != 0) {
        model::Fault(model::NOWHERE, "not-modelled", "aclCreateTensor is given strides or an offset");
    }
    return new aclTensor{{{{sizes, sizes + rank}}}, {ge::DataType(type)}, {}, static_cast<uint8_t*>(data)};
}

inline aclnnStatus aclDestroyTensor(const aclTensor* tensor) { return delete tensor, 0; }
