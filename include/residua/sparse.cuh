// Sparse CG on the CPU and the GPU.
#pragma once

#include <residua/core/detail/for_each_index.cuh>
#include <residua/operators/detail/csr_product.cuh>
#include <residua/program.cuh>
#include <residua/sparse.hpp>
