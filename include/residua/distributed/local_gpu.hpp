// The GPU of a rank, and whether MPI can reach its memory.
#pragma once

#include <cuda_runtime_api.h>
#include <mpi.h>

#if __has_include(<mpi-ext.h>) && defined(OPEN_MPI)
#include <mpi-ext.h>
#endif

#include <residua/distributed/communicator.hpp>
#include <residua/runtime/cuda_memory.hpp>
#include <residua/runtime/error.hpp>

namespace residua {

/// A rank among those of its own machine.
struct local_place {
  int rank = 0;  ///< The local rank, from 0.
  int size = 0;  ///< The ranks on that machine.
};

/// Collective. Where this rank stands among those that share its memory.
[[nodiscard]] inline local_place place_on_machine(const communicator& ranks) {
  ranks.roll_call();
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(ranks.handle(), MPI_COMM_TYPE_SHARED, ranks.rank(), MPI_INFO_NULL, &machine);
  local_place place;
  MPI_Comm_rank(machine, &place.rank);
  MPI_Comm_size(machine, &place.size);
  MPI_Comm_free(&machine);
  return place;
}

/// Collective. Makes the GPU with the number of the local rank current, and returns that. Ranks beyond the
/// number of visible GPUs share them in turn. Throws `rank_error` if any rank has none.
inline int select_local_gpu(const communicator& ranks) {
  return ranks.together([&] {
    const int rank = place_on_machine(ranks).rank;
    int gpus = 0;
    check_cuda(cudaGetDeviceCount(&gpus), "looking for a CUDA device");  // It fails where there is none.
    cuda_memory::select_device(rank % gpus);
    return rank % gpus;
  });
}

/// Whether MPI says that it takes device pointers. Open MPI and MPICH 4 can be asked.
[[nodiscard]] inline bool mpi_is_cuda_aware() {
#if defined(MPIX_CUDA_AWARE_SUPPORT) || defined(MPIX_GPU_SUPPORT_CUDA)
  return MPIX_Query_cuda_support() == 1;
#else
  return false;
#endif
}

}  // namespace residua
