// What a block of any solver kernel knows of its part of the batch.
#pragma once

#include <cstddef>

#include <residua/batched/detail/batch_view.hpp>
#include <residua/batched/detail/kernels/tile_memory.hpp>
#include <residua/batched/detail/multi_block/grid_group.cuh>
#include <residua/block/detail/cholesky/reduction_order.hpp>
#include <residua/block/detail/pcg/streaming_cg.cuh>
#include <residua/block/detail/simt/hardware.hpp>
#include <residua/core/annotations.hpp>

namespace residua::batched::detail {

// The partial sums of `streaming_cg` and `factored_cg`, for a block of any size, and the room to park in.
inline constexpr int partial_elements =
    block::detail::partial_count(block::detail::max_threads) + block::detail::parking_elements;

// Consecutive blocks share a system. A workspace has a part for each system, and is null if the path needs
// none.
template <class T>
struct block_work {
  int blocks_per_system = 1;
  int knots_per_block = 0;                       // In a cluster.
  int chunk_levels = block::detail::all_levels;  // In Cholesky, a chunk has 2^chunk_levels knots.
  bool prefetches = false;  // Shared memory has room for a resident plan's `prefetch_bytes`.
  unsigned wave = 0;        // The blocks that run at once, if known.
  T* vectors = nullptr;
  T* factors = nullptr;
  T* block_totals = nullptr;
  unsigned* barriers = nullptr;
  T* messages = nullptr;
  tile_memory tiles{};

  [[nodiscard]] RESIDUA_DEVICE std::size_t system() const {
    return blocks_per_system == 1 ? blockIdx.x : blockIdx.x / blocks_per_system;
  }
  [[nodiscard]] RESIDUA_DEVICE int place() const {
    return static_cast<int>(blockIdx.x - system() * blocks_per_system);
  }

  // Where each block has a share of `factors`, this one's.
  [[nodiscard]] RESIDUA_DEVICE std::size_t factor_share(const batch_view<T>& batch) const {
    return batch.matrix_step != 0 ? blockIdx.x : static_cast<unsigned>(place());
  }

  [[nodiscard]] RESIDUA_DEVICE grid_group<T> group() const {
    const std::size_t index = blocks_per_system == 1 ? 0 : system();
    return {place(), blocks_per_system, chunk_levels, barriers + index * barrier_spacing,
            block_totals + index * block::detail::partial_rows * blocks_per_system};
  }

  // Records the result of solve(system, rule) for this block's system, unless that is masked out.
  template <class Solve>
  RESIDUA_DEVICE void record(const batch_view<T>& batch, Solve solve) const {
    solve_result<T> result = batch.skipped_result();
    if (!batch.is_skipped(system())) result = solve(batch.system(system()), batch.rule(system()));
    if (threadIdx.x == 0 && place() == 0) batch.store_result(system(), result);
  }
};

// A kernel's body is a class with `threads`, its launch bound, and run(batch, work, dynamic shared memory).
#ifdef __CUDACC__
template <class T, class Body>
__global__ void __launch_bounds__(Body::threads)
    solver_kernel(const __grid_constant__ batch_view<T> batch, const __grid_constant__ block_work<T> work) {
  alignas(16) extern __shared__ unsigned char residua_batched_shared[];
  Body::run(batch, work, residua_batched_shared);
}
#endif

}  // namespace residua::batched::detail
