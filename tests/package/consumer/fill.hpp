#pragma once

#include <residua/dual_vector.hpp>

/// Defined in a file that nvcc compiles.
void fill(residua::dual_vector<int>& values, int value);
