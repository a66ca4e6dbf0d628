// Sparse CG over the ranks of an MPI communicator: on the CPU, and under nvcc on GPUs too. Link residua::mpi.
#pragma once

#include <residua/distributed/collectives.hpp>
#include <residua/distributed/communicator.hpp>
#include <residua/distributed/distributed_cg.hpp>
#include <residua/distributed/distributed_csr.hpp>
#include <residua/distributed/distributed_symmetry.hpp>
#include <residua/distributed/local_gpu.hpp>
#include <residua/sparse.hpp>

#ifdef __CUDACC__
#include <residua/distributed/detail/cuda_queue.cuh>
#include <residua/sparse.cuh>
#endif
