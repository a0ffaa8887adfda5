#pragma once

#include <c10/macros/Export.h>

#include <functional>
#include <string>

namespace at_npu::native {

class C10_API OpCommand {
public:
    static void RunOpApi(const std::string& op_name, std::function<int()> func, bool sync = false);
};

}  // namespace at_npu::native
