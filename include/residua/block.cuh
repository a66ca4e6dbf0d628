// Block-tridiagonal solvers that run inside the caller's kernel, one CUDA block a system. C++17; links
// nothing.
#pragma once

#include <residua/block/bdmv.cuh>
#include <residua/block/bdsv.cuh>
#include <residua/block/cholesky_solver.cuh>
#include <residua/block/layout.cuh>
#include <residua/block/pcg.cuh>
#include <residua/block/pcg_solver.cuh>
#include <residua/block/preconditioner.cuh>

// A kernel written for GLASS finds its names here, given `namespace glass = residua;`.
namespace residua {

using block::bdmv;
using block::bdsv;
using block::bdsv_scratch_bytes;
using block::pcg;
using block::pcg_scratch_bytes;

}  // namespace residua
