// Sparse CG on the CPU and the GPU.
#pragma once

#include <residua/program.cuh>
#include <residua/runtime/detail/for_each_index.cuh>
#include <residua/sparse.hpp>
#include <residua/sparse/detail/csr_product.cuh>
#include <residua/sparse/detail/multigrid/step_runner.cuh>
