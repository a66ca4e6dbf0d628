// The solver for a quadrotor's sizes. It is slow to compile, so solver.cu holds the only copy.
#pragma once

#include <residua/control.hpp>

extern template class residua::control::solver<float, 12, 4>;
