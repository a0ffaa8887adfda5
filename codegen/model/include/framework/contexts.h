// What CANN's framework shows an operator's host functions of one call, and what they can answer.
#pragma once

#include <cstring>
#include <optional>
#include <variant>
#include <vector>

#include "../tiling/platform/platform_ascendc.h"

namespace ge {

using graphStatus = uint32_t;
constexpr graphStatus GRAPH_SUCCESS = 0, GRAPH_FAILED = 0xFFFFFFFF;
constexpr int64_t UNKNOWN_DIM = -1, UNKNOWN_DIM_NUM = -2;
enum DataType { DT_FLOAT = 0, DT_FLOAT16 = 1, DT_INT32 = 3, DT_BF16 = 27, DT_UNDEFINED = 28 };
enum Format { FORMAT_ND = 2 };

}  // namespace ge

namespace model {

// CANN would answer with a null pointer or a value that means nothing.
template <typename List>
auto& At(List& list, size_t index)
{
    if (index >= list.size()) {
        Fault(NOWHERE, "operator", "a host function asks for dim or tensor %zu of %zu", index, list.size());
    }
    return list[index];
}

}  // namespace model

namespace gert {

struct Shape {
    size_t GetDimNum() const { return dims.size(); }
    bool IsScalar() const { return dims.empty(); }
    int64_t GetDim(size_t index) const { return model::At(dims, index); }
    void SetDim(size_t index, int64_t size) { model::At(dims, index) = size; }
    bool operator==(const Shape& other) const { return dims == other.dims; }
    bool operator!=(const Shape& other) const { return dims != other.dims; }

    int64_t GetShapeSize() const
    {
        int64_t size = 1;
        for (const int64_t dim : dims) {
            if (__builtin_mul_overflow(size, dim, &size)) {
                return INT64_MIN;
            }
        }
        return size;
    }

    std::vector<int64_t> dims;
};

struct Stride {
    size_t GetDimNum() const { return steps.size(); }
    int64_t GetStride(size_t index) const { return model::At(steps, index); }

    std::vector<int64_t> steps;
};

// In the format ND, the two shapes are the same.
struct StorageShape {
    const Shape& GetStorageShape() const { return shape; }
    const Shape& GetOriginShape() const { return shape; }

    Shape shape;
};

struct CompileTimeTensorDesc {
    ge::DataType GetDataType() const { return type; }

    ge::DataType type = ge::DT_UNDEFINED;
};

// CANN would hand over an attribute's bytes as any type that is asked for.
struct RuntimeAttrs {
    using Value = std::variant<int64_t, float>;

    template <typename T>
    const T* GetAttrPointer(size_t index) const
    {
        if (index >= values.size() || !std::holds_alternative<T>(values[index])) {
            model::Fault(model::NOWHERE, "operator", "the OpDef has no attribute %zu of the type that is read", index);
        }
        return &std::get<T>(values[index]);
    }
    const int64_t* GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
    const float* GetFloat(size_t index) const { return GetAttrPointer<float>(index); }

    std::vector<Value> values;
};

}  // namespace gert

namespace model {

struct OperatorTensor : gert::StorageShape, gert::CompileTimeTensorDesc {
    std::optional<gert::Stride> strides;  // a graph's tensor has none
    uint8_t* data = nullptr;
};

struct OperatorCall {
    const gert::RuntimeAttrs* GetAttrs() const { return &attributes; }

    std::vector<OperatorTensor> inputs, outputs;
    gert::RuntimeAttrs attributes;
};

}  // namespace model

namespace gert {

struct InferShapeContext : model::OperatorCall {
    const Shape* GetInputShape(size_t index) const { return &model::At(inputs, index).shape; }
    Shape* GetOutputShape(size_t index) { return &model::At(outputs, index).shape; }
};

struct InferDataTypeContext : model::OperatorCall {
    ge::DataType GetInputDataType(size_t index) const { return model::At(inputs, index).type; }
    ge::graphStatus SetOutputDataType(size_t index, ge::DataType type)
    {
        return model::At(outputs, index).type = type, 0;
    }
};

struct TilingContext : model::OperatorCall {
    const StorageShape* GetInputShape(size_t index) const { return &model::At(inputs, index); }
    const StorageShape* GetOutputShape(size_t index) const { return &model::At(outputs, index); }
    const CompileTimeTensorDesc* GetInputDesc(size_t index) const { return &model::At(inputs, index); }
    const CompileTimeTensorDesc* GetOutputDesc(size_t index) const { return &model::At(outputs, index); }
    fe::PlatFormInfos* GetPlatformInfo() const { return model::platform.cores > 0 ? &fe::infos : nullptr; }

    const Stride* GetOutputStride(size_t index) const
    {
        return model::At(outputs, index).strides ? &*outputs[index].strides : nullptr;
    }

    ge::graphStatus SetTilingKey(uint64_t value) { return key = value, ge::GRAPH_SUCCESS; }
    ge::graphStatus SetScheduleMode(uint32_t value) { return scheduleMode = value, ge::GRAPH_SUCCESS; }
    ge::graphStatus SetBlockDim(uint32_t value) { return blocks = value, ge::GRAPH_SUCCESS; }
    ge::graphStatus SetSimdNumBlocks(uint32_t value) { return SetBlockDim(value); }
    size_t* GetWorkspaceSizes(size_t count) { return count == 1 ? &workspaceBytes.emplace(-1) : nullptr; }

    // No constructor runs on this memory.
    template <typename T>
    T* GetTilingData()
    {
        tiling.resize(sizeof(T), 0xFF);
        return reinterpret_cast<T*>(tiling.data());
    }

    uint64_t key = 0;
    uint32_t scheduleMode = 0;
    uint32_t blocks = 0;
    std::optional<size_t> workspaceBytes;
    std::vector<uint8_t> tiling;
};

}  // namespace gert
