// The PCG kernels that take one block a system.
#pragma once

#include <cstddef>

#include <residua/batched/detail/batch_view.hpp>
#include <residua/block/detail/hardware.hpp>
#include <residua/block/detail/resident_engine.cuh>
#include <residua/block/detail/streamed_engine.cuh>
#include <residua/core/annotations.hpp>

namespace residua::batched::detail {

RESIDUA_DEVICE void* dynamic_shared() {
  alignas(16) extern __shared__ unsigned char residua_batched_shared[];
  return residua_batched_shared;
}

// Records the result of solve(system, rule) for this block's system, unless that is masked out.
template <class T, class Solve>
RESIDUA_DEVICE void solve_own_system(const batch_view<T>& batch, Solve solve) {
  solve_result<T> result = batch.skipped_result();
  if (!batch.is_skipped(blockIdx.x)) result = solve(batch.system(blockIdx.x), batch.rule(blockIdx.x));
  if (threadIdx.x == 0) batch.results[blockIdx.x] = result;
}

// Serves any state size and knot count up to the plan's.
template <class T, class Plan>
__global__ void __launch_bounds__(Plan::get().threads())
    resident_kernel(const batch_view<T> batch, T* /*spilled*/) {
  solve_own_system(batch, [](const system_view<T>& system, const stop_rule<T>& stop) {
    return block::detail::solve_resident<Plan>(system, stop, dynamic_shared());
  });
}

inline constexpr int streamed_slots = 2 * block::detail::most_threads / block::detail::warp_size;

// Serves any size. The vectors follow the slots in shared memory, unless they are `spilled`.
template <class T, class Tiling>
__global__ void __launch_bounds__(block::detail::most_threads)
    streamed_kernel(const batch_view<T> batch, T* spilled) {
  solve_own_system(batch, [=](const system_view<T>& system, const stop_rule<T>& stop) {
    T* slots = static_cast<T*>(dynamic_shared());
    const std::size_t offset =
        std::size_t{blockIdx.x} * block::detail::streamed_vectors * system.size.unknowns();
    return block::detail::solve_streamed<Tiling>(
        system, stop, spilled != nullptr ? spilled + offset : slots + streamed_slots, slots);
  });
}

}  // namespace residua::batched::detail
