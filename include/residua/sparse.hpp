// Sparse CG on the CPU. <residua/sparse.cuh> adds the GPU.
#pragma once

#include <residua/core/csr_matrix.hpp>
#include <residua/operators/block_jacobi.hpp>
#include <residua/operators/csr_operator.hpp>
#include <residua/operators/csr_symmetry.hpp>
#include <residua/operators/jacobi.hpp>
#include <residua/solvers/cg.hpp>
