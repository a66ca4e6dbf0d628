// Sparse CG on the CPU. <residua/sparse.cuh> adds the GPU.
#pragma once

#include <residua/solvers/cg.hpp>
#include <residua/sparse/any_preconditioner.hpp>
#include <residua/sparse/block_jacobi.hpp>
#include <residua/sparse/csr_matrix.hpp>
#include <residua/sparse/csr_operator.hpp>
#include <residua/sparse/csr_symmetry.hpp>
#include <residua/sparse/jacobi.hpp>
#include <residua/sparse/multigrid.hpp>
#include <residua/sparse/projected_cg.hpp>
