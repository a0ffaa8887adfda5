// The chip's constants, by name. codegen/machines.py holds their values and says what each means.
#pragma once

#include <map>
#include <string>

namespace simulator {

inline std::map<std::string, double> constants;

inline double Constant(const char* name) { return constants.at(name); }

}  // namespace simulator
