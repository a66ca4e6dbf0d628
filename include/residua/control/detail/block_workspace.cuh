// A member's workspace on the GPU.
#pragma once

#include <residua/control/detail/dense/block_group.cuh>
#include <residua/control/detail/dense/block_plan.hpp>
#include <residua/control/detail/lqr/riccati_in_registers.cuh>
#include <residua/control/detail/lqr/staged_sweep.cuh>
#include <residua/control/detail/workspace.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// N and M are the states and the inputs, or 0 where those are known only at run time.
template <int N, int M>
using block_workspace =
    workspace<block_group<ceil_div(N, tile_edge) * tile_edge, ceil_div(M, tile_edge) * tile_edge>>;

// The whole block calls this. `shared` and `storage` have the elements that the plan says, and `own_block`
// counts within the member's.
template <int N, int M>
RESIDUA_DEVICE block_workspace<N, M> workspace_in_block(dimensions given, const block_plan& plan,
                                                        bool with_limits, double* shared, double* storage,
                                                        int own_block = 0) {
  static_assert(block_plan::grain == by_tiles::grain);
  const block::detail::warps_group in_block{};
  const member_threads threads{shared_address<block_header>(shared), in_block.rank, in_block.warp()};
  double* const scratch =
      plan.scratch_is_shared ? shared + plan.own_elements()
                             : storage + plan.size.storage(with_limits) + own_block * plan.scratch_elements();
  placement member = placement::of(given, plan.size, storage, scratch);
  if (plan.vectors_are_shared) member.passing = scratch + plan.scratch_elements();
  __syncthreads();
  if (in_block.rank == 0)
    threads.header() = {member, plan.warps, plan.blocks, own_block, plan.has_few_knots(), plan.is_staged};
  __syncthreads();
  return {decltype(block_workspace<N, M>::group)(threads)};
}

}  // namespace residua::control::detail
