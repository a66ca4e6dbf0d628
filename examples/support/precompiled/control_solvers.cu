#include "support/precompiled/control_solvers.hpp"

#include <residua/control.cuh>

template class residua::control::solver<float>;
template class residua::control::solver<double>;
