// Stands in for CANN's framework: it checks an operator's OpDef, calls its host functions, and launches its entry.
#pragma once

#include "../aclnn/aclnn_base.h"
#include "../register/op_def_registry.h"
#include "../utils/log/asc_cpu_log.h"
#include "entries.h"

struct aclOpExecutor {
    std::string name;
    gert::TilingContext call;
};

namespace model {

constexpr aclnnStatus ACLNN_FAILED = 1;  // only success has CANN's value

using TensorTypes = std::vector<ge::DataType>;  // of the inputs, and then of the outputs

struct CompiledOperator {
    int number;
    std::map<TensorTypes, std::function<void(uint8_t**)>> entries;
};
inline std::map<std::string, CompiledOperator> compiledOperators;

template <typename... Pointers>
bool AddEntry(const char* name, int number, const TensorTypes& types, void (*entry)(Pointers...))
{
    if (sizeof...(Pointers) != types.size() + 2) {
        Fault(NOWHERE, "operator", "the entry of %s must take each tensor, the workspace and the tiling", name);
    }
    compiledOperators[name].number = number;
    compiledOperators[name].entries[types] = [=](uint8_t** next) {
        std::apply(entry, std::tuple{Pointers(*next++)...});
    };
    return true;
}

inline const ops::OpDef& CheckedOpDef(const std::string& name)
{
    const auto require = [&](bool holds, const char* what) {
        if (!holds) {
            Fault(NOWHERE, "operator", "%s needs %s", name.c_str(), what);
        }
    };
    require(opDefs.count(name), "an OP_ADD");
    const ops::OpDef& def = opDefs.at(name);
    require(def.core.tiling && def.inferShape && def.inferDataType, "SetTiling, SetInferShape and SetInferDataType");
    const std::set<std::string>& socs = def.core.socs;
    require(IS_950 ? socs.count("ascend950") : socs.count("ascend910b") && socs.count("ascend910_93"),
            "an AddConfig for each family of SoCs that has this chip");
    const auto& entries = compiledOperators.at(name).entries;
    std::vector<TensorTypes> declared(entries.size());
    for (const auto* tensors : {&def.inputs, &def.outputs}) {
        for (const ops::OpParamDef& tensor : *tensors) {
            require(tensor.option == ops::REQUIRED, "all of its tensors");
            require(tensor.isMadeContiguous || tensors == &def.outputs, "AutoContiguous, or it would misread a view");
            require(tensor.types.size() == entries.size() && tensor.formats.size() == entries.size(),
                    "a type and a format for each of the spec's pairs");
            for (size_t i = 0; i < entries.size(); ++i) {
                declared[i].push_back(tensor.types[i]);
            }
        }
    }
    for (const auto& [types, entry] : entries) {
        require(std::count(declared.begin(), declared.end(), types), "the types of each of the spec's pairs");
    }
    return def;
}

template <typename Context>
bool Accepts(ge::graphStatus (*function)(Context*), Context& context)
{
    errorLog.clear();
    const bool accepts = function(&context) == ge::GRAPH_SUCCESS;
    if (!accepts && errorLog.empty()) {
        Fault(NOWHERE, "operator", "a host function fails, and logs no reason");
    }
    return accepts;
}

// `workspace` is the user's part, which follows the system's share.
inline void LaunchOperator(const std::string& name, const gert::TilingContext& call, uint8_t* workspace, void* stream)
{
    TensorTypes types;
    std::vector<uint8_t*> pointers;
    for (const auto* tensors : {&call.inputs, &call.outputs}) {
        for (const OperatorTensor& tensor : *tensors) {
            types.push_back(tensor.type);
            pointers.push_back(tensor.data);
        }
    }
    pointers.insert(pointers.end(), {workspace, const_cast<uint8_t*>(call.tiling.data())});
    static std::function<void(uint8_t**)> entry;
    const CompiledOperator& compiled = compiledOperators.at(name);
    entry = compiled.entries.at(types);

    const EntryText& text = TextOf(compiled.number);
    if (text.keys.empty() ? call.key != 0 : !text.keys.count(call.key)) {
        Fault(NOWHERE, "tiling-key", "the entry has no TILING_KEY_IS for the key %llu", (unsigned long long)call.key);
    }
    const auto type = text.types.find(text.types.count(call.key) ? call.key : ANY_KEY);
    if (type == text.types.end()) {
        Fault(NOWHERE, "operator", "the entry gives the key %llu no kernel type", (unsigned long long)call.key);
    }
    const bool mix = type->second == KERNEL_TYPE_MIX_AIV_1_0;
    if (mix && call.workspaceBytes.value_or(0) == 0) {
        Fault(NOWHERE, "workspace", "a kernel of a MIX type needs a workspace of more than 0 bytes");
    }
    CheckRange(NOWHERE, "the number of blocks", call.blocks, 1, platform.cores);

    runningCall = &call;
    userWorkspace = workspace;
    void (*const kernel)(uint8_t**) = [](uint8_t** arguments) { entry(arguments); };
    for (const Counts& counts : Launcher(kernel, mix, call.blocks, 0, stream)(pointers.data())) {
        if (counts.barriers > 0 && call.scheduleMode != 1) {
            Fault(NOWHERE, "sync-all", "without SetScheduleMode(1), SyncAll can deadlock with another stream");
        }
    }
}

// The first of an operator's two aclnn functions.
inline aclnnStatus GetWorkspaceSize(const char* name, const std::vector<const aclTensor*>& tensors,
                                    const std::vector<gert::RuntimeAttrs::Value>& attributes, uint64_t* bytes,
                                    aclOpExecutor** executor)
{
    const ops::OpDef& def = CheckedOpDef(name);
    gert::TilingContext call;
    for (const aclTensor* tensor : tensors) {
        (call.inputs.size() < def.inputs.size() ? call.inputs : call.outputs).push_back(*tensor);
    }
    call.attributes.values = attributes;
    if (!Accepts(def.core.tiling, call)) {
        std::fprintf(stderr, "%s\n", errorLog.c_str());
        return ACLNN_FAILED;
    }
    *bytes = call.workspaceBytes.value_or(0);
    *executor = new aclOpExecutor{name, call};
    return 0;
}

// The second, after which the executor is gone.
inline aclnnStatus Execute(void* workspace, uint64_t bytes, aclOpExecutor* executor, aclrtStream stream)
{
    const std::unique_ptr<aclOpExecutor> owned(executor);
    const size_t needed = executor->call.workspaceBytes.value_or(0);
    if (bytes < needed || (needed > 0 && !IsOnDevice(workspace, needed))) {
        return ACLNN_FAILED;
    }
    uint8_t* ofUser = needed > SYSTEM_WORKSPACE ? static_cast<uint8_t*>(workspace) + SYSTEM_WORKSPACE : nullptr;
    LaunchOperator(executor->name, executor->call, ofUser, stream);
    return 0;
}

}  // namespace model
