// What an operator's entry gets from CANN's build: its tiling keys, their kernel types, its tiling and its workspace.
#pragma once

#include <map>
#include <set>

#include "../kernel_operator.h"
#include "contexts.h"

enum KernelMetaType { KERNEL_TYPE_AIV_ONLY, KERNEL_TYPE_MIX_AIV_1_0 = 2 };

namespace model {

constexpr int64_t ANY_KEY = -1;

// CANN reads these from an entry's text, whether or not a line runs. So they are noted before main begins.
struct EntryText {
    std::set<int64_t> keys;
    std::map<int64_t, KernelMetaType> types;
};

inline EntryText& TextOf(int number)
{
    static std::map<int, EntryText> texts;
    return texts[number];
}

template <int OPERATOR, int64_t KEY, char FIRST>
struct NotedKey {
    static_assert('0' <= FIRST && FIRST <= '9', "CANN's preprocessor must find a number in TILING_KEY_IS");
    static inline const bool noted = (TextOf(OPERATOR).keys.insert(KEY), true);
};

template <int OPERATOR, int64_t KEY, KernelMetaType TYPE>
inline const bool notedType = (TextOf(OPERATOR).types[KEY] = TYPE, true);

inline const gert::TilingContext* runningCall = nullptr;
inline uint8_t* userWorkspace = nullptr;

template <typename T>
T TilingAt(const uint8_t* pointer, MODEL_AT)
{
    if (pointer != runningCall->tiling.data() || sizeof(T) != runningCall->tiling.size()) {
        Fault(at, "operator", "the entry does not read the tiling that the host function wrote");
    }
    return Read<T>(pointer);
}

}  // namespace model

namespace AscendC {

// As on the chip, it ignores its argument, which already points past the system's share.
inline GM_ADDR GetUserWorkspace(GM_ADDR, MODEL_AT)
{
    if (const size_t bytes = model::runningCall->workspaceBytes.value_or(0); bytes < model::SYSTEM_WORKSPACE) {
        model::Fault(at, "workspace", "the host function asks for %zu bytes, but the system's share alone is %u", bytes,
                     model::SYSTEM_WORKSPACE);
    }
    return model::userWorkspace;
}

}  // namespace AscendC

#define MODEL_TEXT(tokens) #tokens
#define TILING_KEY_IS(k) (model::NotedKey<MODEL_OPERATOR, k, MODEL_TEXT(k)[0]>::noted && model::runningCall->key == (k))
#define KERNEL_TASK_TYPE(k, type) static_cast<void>(&model::notedType<MODEL_OPERATOR, k, type>)
#define KERNEL_TASK_TYPE_DEFAULT(type) KERNEL_TASK_TYPE(model::ANY_KEY, type)
#define REGISTER_TILING_DEFAULT(type) using ModelTilingData = type
#define GET_TILING_DATA(name, pointer) const ModelTilingData name = model::TilingAt<ModelTilingData>(pointer)
