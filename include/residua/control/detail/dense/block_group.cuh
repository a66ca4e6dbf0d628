// The group of matrix.hpp on the GPU: one block of whole warps.
#pragma once

#include <residua/block/detail/simt/hardware.hpp>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/control/detail/dense/block_plan.hpp>
#include <residua/control/detail/dense/tile_team.cuh>
#include <residua/control/detail/workspace.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

class block_group {
 public:
  using storage = by_tiles;

  RESIDUA_DEVICE explicit block_group(double* partials) : partials_(partials) {}

  template <class Visit>
  RESIDUA_DEVICE void for_each(int count, Visit visit) const {
    RESIDUA_UNROLL_BY(1)
    for (int i = threads_.rank; i < count; i += threads_.size) visit(i);
    __syncthreads();
  }
  template <class Visit>
  RESIDUA_DEVICE void for_each(int knots, int width, Visit visit) const {
    for_each(knots * width, [&](int index) {
      const auto at = block::detail::square_place::in_square(index, width);
      visit(at.row, at.column);
    });
  }

  template <class Visit>
  RESIDUA_DEVICE void for_each_knot(int count, Visit visit) const {
    share_out(count, false, visit);
  }
  template <class Visit>
  RESIDUA_DEVICE void for_each_segment(int count, Visit visit) const {
    share_out(count, count == 1, visit);
  }

  // All the threads add the warps' sums in one order, so they take the same branches afterwards.
  template <class Tally>
  [[nodiscard]] RESIDUA_DEVICE Tally combine(const Tally& own) const {
    static_assert(sizeof(Tally) <= block_plan::tally_elements * sizeof(double));
    auto* const partials = reinterpret_cast<Tally*>(partials_);
    const Tally of_warp = block::detail::lane_sum(own);
    if (threads_.lane() == 0) partials[threads_.warp()] = of_warp;
    __syncthreads();
    Tally total = partials[0];
    RESIDUA_UNROLL_BY(1)
    for (int warp = 1; warp < threads_.warps(); ++warp) total = total + partials[warp];
    __syncthreads();
    return total;
  }

 private:
  template <class Visit>
  RESIDUA_DEVICE void share_out(int count, bool is_one_team, Visit visit) const {
    const int warp = block::detail::from_first_lane(threads_.warp());
    const tile_team own({threads_.lane(), is_one_team ? warp : 0, is_one_team ? threads_.warps() : 1});
    RESIDUA_UNROLL_BY(1)
    for (int i = is_one_team ? 0 : warp; i < count; i += threads_.warps()) visit(own, i);
    __syncthreads();
  }

  block::detail::block_group threads_;
  double* partials_;
};

// `shared` and `storage` have the elements that the plan says.
template <int N, int M>
RESIDUA_DEVICE workspace<block_group, N, M> workspace_in_block(dimensions given, const block_plan& plan,
                                                               bool with_limits, double* shared,
                                                               double* storage) {
  static_assert(block_plan::grain == by_tiles::grain);
  return {
      block_group(shared), given, plan.size.segments, storage,
      plan.scratch_is_shared ? shared + plan.partial_elements() : storage + plan.size.storage(with_limits)};
}

}  // namespace residua::control::detail
