#include "trajectory/solver.hpp"

#include <residua/control.cuh>

template class residua::control::solver<float, 12, 4>;
