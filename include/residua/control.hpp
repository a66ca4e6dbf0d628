// LQR and the constrained control problem for a plain C++20 compiler: their arrays, and `cpu_solver`.
// <residua/control.cuh> adds the GPU.
#pragma once

#include <residua/control/options.hpp>
#include <residua/control/problem.hpp>
#include <residua/control/solver.hpp>
#include <residua/control/view.hpp>
#include <residua/core.hpp>
