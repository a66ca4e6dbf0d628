// Penalised weighted least squares on the CPU and the GPU.
#pragma once

#include <residua/core/detail/for_each_index.cuh>
#include <residua/program.cuh>
#include <residua/pwls.hpp>
