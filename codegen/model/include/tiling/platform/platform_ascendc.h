// What a launcher can ask about the chip.
#pragma once

#include "../../machine/core.h"

namespace platform_ascendc {

enum class CoreMemType { UB = 5 };

class PlatformAscendC {
public:
    uint32_t GetCoreNumAiv() const { return model::platform.cores; }
    void GetCoreMemSize(const CoreMemType&, uint64_t& size) const { size = model::platform.ubSize; }
};

class PlatformAscendCManager {
public:
    static PlatformAscendC* GetInstance()
    {
        static PlatformAscendC instance;
        return model::platform.cores > 0 ? &instance : nullptr;
    }
};

}  // namespace platform_ascendc
