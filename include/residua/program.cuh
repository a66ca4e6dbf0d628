// Solvers as programs, with every lowering.
#pragma once

#include <residua/program.hpp>
#include <residua/program/compile.cuh>
#include <residua/program/side_by_side.cuh>
