// What a launcher or an operator's host function can ask about the chip.
#pragma once

#include "../../machine/core.h"
#include "../../machine/device.h"

enum class NpuArch : uint32_t;  // some releases declare no more of it here

namespace fe {
inline class PlatFormInfos {
} infos;
}  // namespace fe

namespace model {
constexpr uint32_t SYSTEM_WORKSPACE = 16 << 20;  // on both chips
}

namespace platform_ascendc {

enum class CoreMemType { L2 = 4, UB = 5 };

class PlatformAscendC {
public:
    explicit PlatformAscendC(fe::PlatFormInfos*) {}
    uint32_t GetLibApiWorkSpaceSize() const { return model::SYSTEM_WORKSPACE; }
    uint32_t GetCoreNumAiv() const { return model::platform.cores; }
    NpuArch GetCurNpuArch() const { return NpuArch(model::ArchOfDevice(__NPU_ARCH__)); }
    void GetCoreMemSize(const CoreMemType& type, uint64_t& size) const
    {
        size = type == CoreMemType::L2 ? model::platform.l2Size : model::platform.ubSize;
    }
};

class PlatformAscendCManager {
public:
    static PlatformAscendC* GetInstance()
    {
        static PlatformAscendC instance(&fe::infos);
        return model::platform.cores > 0 ? &instance : nullptr;
    }
};

}  // namespace platform_ascendc
