// How an operator is declared to CANN's framework. Only required tensors in the format ND are modelled.
#pragma once

#include <list>
#include <map>
#include <set>
#include <string>

#include "../framework/contexts.h"

namespace ops {

enum Option { OPTIONAL = 1, REQUIRED = 2 };

struct OpParamDef {
    OpParamDef& ParamType(Option value) { return option = value, *this; }
    OpParamDef& DataType(std::vector<ge::DataType> values) { return types = values, *this; }
    OpParamDef& Format(std::vector<ge::Format> values) { return formats = values, *this; }
    OpParamDef& AutoContiguous() { return isMadeContiguous = true, *this; }

    std::string name;
    Option option = REQUIRED;
    std::vector<ge::DataType> types = {};
    std::vector<ge::Format> formats = {};
    bool isMadeContiguous = false;
};

struct OpAttrDef {
    OpAttrDef& AttrType(Option) { return *this; }
    OpAttrDef& Int(int64_t value) { return usual = value, *this; }
    OpAttrDef& Float(float value) { return usual = value, *this; }

    std::string name;
    gert::RuntimeAttrs::Value usual = {};
};

struct OpAICoreDef {
    OpAICoreDef& SetTiling(ge::graphStatus (*function)(gert::TilingContext*)) { return tiling = function, *this; }
    OpAICoreDef& AddConfig(const char* soc) { return socs.insert(soc), *this; }

    ge::graphStatus (*tiling)(gert::TilingContext*) = nullptr;
    std::set<std::string> socs;
};

struct OpDef {
    using InferShape = ge::graphStatus (*)(gert::InferShapeContext*);
    using InferDataType = ge::graphStatus (*)(gert::InferDataTypeContext*);

    explicit OpDef(const char*) {}
    OpParamDef& Input(const char* name) { return inputs.emplace_back(OpParamDef{name}); }
    OpParamDef& Output(const char* name) { return outputs.emplace_back(OpParamDef{name}); }
    OpAttrDef& Attr(const char* name) { return attributes.emplace_back(OpAttrDef{name}); }
    OpDef& SetInferShape(InferShape function) { return inferShape = function, *this; }
    OpDef& SetInferDataType(InferDataType function) { return inferDataType = function, *this; }
    OpAICoreDef& AICore() { return core; }

    std::list<OpParamDef> inputs, outputs;
    std::list<OpAttrDef> attributes;
    InferShape inferShape = nullptr;
    InferDataType inferDataType = nullptr;
    OpAICoreDef core;
};

}  // namespace ops

namespace model {

inline std::map<std::string, ops::OpDef> opDefs;

}  // namespace model

#define OP_ADD(type) static const bool added##type = model::opDefs.emplace(#type, type(#type)).second
