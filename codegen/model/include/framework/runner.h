// Answers a job that calls an operator. The job names its tensors and attributes as the OpDef does.
#pragma once

#include "../runner.h"
#include "executor.h"

namespace model {

inline std::vector<int64_t> ListOf(const Job& job, const std::string& name)
{
    std::vector<int64_t> values(job[(name + "_count").c_str()]);
    for (size_t i = 0; i < values.size(); ++i) {
        values[i] = job[(name + std::to_string(i)).c_str()];
    }
    return values;
}

inline OperatorCall CallOf(const Job& job, const ops::OpDef& def)
{
    OperatorCall call;
    for (const auto* tensors : {&def.inputs, &def.outputs}) {
        const bool isInput = tensors == &def.inputs;
        for (const ops::OpParamDef& each : *tensors) {
            OperatorTensor& tensor = (isInput ? call.inputs : call.outputs).emplace_back();
            if (isInput || !job["infers"]) {
                tensor.shape.dims = ListOf(job, each.name + "_size");
                tensor.type = ge::DataType(job[(each.name + "_type").c_str()]);
            }
            if (const auto steps = ListOf(job, each.name + "_stride"); !steps.empty()) {
                tensor.strides = {steps};
            }
            tensor.data = job.Operand(each.name.c_str(), isInput ? GlobalBuffer::INPUT : GlobalBuffer::OUTPUT);
        }
    }
    for (const ops::OpAttrDef& each : def.attributes) {
        auto& value = call.attributes.values.emplace_back(each.usual);
        if (job[(each.name + "_is_given").c_str()]) {
            std::holds_alternative<float>(value) ? value = job.Float(each.name.c_str())
                                                 : value = job[each.name.c_str()];
        }
    }
    return call;
}

inline void PrintList(const std::vector<int64_t>& values)
{
    std::printf("[");
    for (const int64_t& value : values) {
        std::printf(&value == values.data() ? "%lld" : ", %lld", (long long)value);
    }
    std::printf("]");
}

inline void BeginOperatorAnswer(uint32_t cores, bool accepted)
{
    std::string reason = accepted ? "" : errorLog;
    std::replace_if(reason.begin(), reason.end(), [](char c) { return c < ' ' || c == '"' || c == '\\'; }, ' ');
    std::printf("\n{\"cores\": %u, \"refusal\": \"%s\"", cores, reason.c_str());
}

// As graph mode does before it has any data.
inline void AnswerWithInference(const OperatorCall& call, const ops::OpDef& def)
{
    gert::InferShapeContext shapes{call};
    gert::InferDataTypeContext types{call};
    BeginOperatorAnswer(0, Accepts(def.inferShape, shapes) && Accepts(def.inferDataType, types));
    std::printf(", \"inferred\": [");
    for (size_t i = 0; i < call.outputs.size(); ++i) {
        std::printf("%s[%d, ", i ? ", " : "", types.outputs[i].type);
        PrintList(shapes.outputs[i].shape.dims);
        std::printf("]");
    }
    std::printf("]");
}

inline void Answer(const Job& job, const char* name)
{
    const ops::OpDef& def = CheckedOpDef(name);
    if (job["infers"]) {
        return AnswerWithInference(CallOf(job, def), def);
    }
    gert::TilingContext call{CallOf(job, def)};
    const bool accepted = Accepts(def.core.tiling, call);
    if (accepted && job["launches"]) {
        const size_t bytes = std::max<size_t>(call.workspaceBytes.value_or(0), SYSTEM_WORKSPACE) - SYSTEM_WORKSPACE;
        LaunchOperator(name, call, job.Sized("workspace", bytes), STREAM);
    }
    BeginOperatorAnswer(call.blocks, accepted);
    std::vector<int64_t> fields(call.tiling.size() / sizeof(int64_t));
    std::memcpy(fields.data(), call.tiling.data(), fields.size() * sizeof(int64_t));
    std::printf(", \"tiling\": ");
    PrintList(fields);
}

// A program's main may take its arguments or not.
inline int CallMain(int (*function)(), char**) { return function(); }
inline int CallMain(int (*function)(int, char**), char** words) { return function(1, words); }

}  // namespace model
