// sparse_solvers.hpp, for a file that also builds operators on the device.
#pragma once

#include <residua/sparse.cuh>

#include "support/precompiled/sparse_solvers.hpp"
