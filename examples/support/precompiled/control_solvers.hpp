// The control solvers for sizes that are known only at run time, from residua_control_solvers. A file that
// g++ compiles can use them on the GPU too.
#pragma once

#include <residua/control.hpp>

extern template class residua::control::solver<float>;
extern template class residua::control::solver<double>;
