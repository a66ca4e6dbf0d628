// The work of the kernel that runs a whole program. Every thread keeps the scalars in registers and runs the
// scalar steps on the same bits, so all take the same branches. Each pass ends at a barrier.
#pragma once

#include <cstddef>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/lanes.cuh>
#include <residua/program/detail/choice.hpp>
#include <residua/program/detail/share.cuh>

namespace residua::program::detail {

/// The shared memory for sums: a total for each warp, and one for the result.
RESIDUA_HOST_DEVICE constexpr std::size_t persistent_sum_bytes(std::size_t totals_bytes) {
  return (warp_lanes + 1) * totals_bytes;
}

/// With `OnChip` there is one block, and the scratch vectors are in its shared memory.
template <class Program, class Frame, bool OnChip>
struct persistent_work {
  using state_type = state<Program>;
  static constexpr unsigned most_threads = OnChip ? on_chip_threads : grid_threads;

  Program text;
  Frame fixed;
  state_type initial;
  state_type* final_state;
  meeting_place meeting;
  unsigned totals_bytes;

  RESIDUA_DEVICE void operator()(std::byte* shared) const {
    Frame placed = fixed;
    if constexpr (OnChip) place_scratch(placed.scratch, shared + persistent_sum_bytes(totals_bytes));
    state_type own = initial;
    const memory<Frame, state_type> where{placed, own};
    const bool leads = whole_grid().rank == 0;
    pass_runner run_pass{where, meeting, shared, totals_bytes};
    interpret(text, step_scope<memory<Frame, state_type>>{where, leads}, run_pass);
    if (leads) *final_state = own;
  }

 private:
  struct pass_runner {
    const memory<Frame, state_type>& where;
    meeting_place meeting;
    std::byte* shared;
    unsigned totals_bytes;
    // A fast block may post its next partial sum while a slow one still reads the last, but not the one
    // after.
    bool second_row = false;

    template <class Pass>
    RESIDUA_DEVICE totals_t<Pass> operator()(const Pass& stage) {
      const thread_team team = OnChip ? thread_team{threadIdx.x, blockDim.x} : whole_grid();
      if constexpr (deals_rows<Pass, Frame>) {
        if (where[typename Pass::product_type::matrix{}].first_pass_threads() > 0) {
          prepare_share(stage, where, team);
          barrier();
        }
      }
      const totals_t<Pass> share = run_share(stage, where, team);
      if constexpr (has_sums<Pass>) {
        return sum_everywhere(share);
      } else {
        if constexpr (Pass::has_elements) barrier();
        return share;
      }
    }

    [[nodiscard]] static RESIDUA_DEVICE bool alone() { return OnChip || gridDim.x == 1; }

    RESIDUA_DEVICE void meet() const {
      if (threadIdx.x == 0)
        residua::detail::meet_blocks(meeting.counter, static_cast<int>(blockIdx.x),
                                     static_cast<int>(gridDim.x));
    }

    RESIDUA_DEVICE void barrier() const {
      __syncthreads();
      if (alone()) return;
      meet();
      __syncthreads();
    }

    template <class Totals>
    RESIDUA_DEVICE Totals sum_everywhere(const Totals& share) {
      auto* const result = reinterpret_cast<Totals*>(shared + warp_lanes * totals_bytes);
      Totals total = sum_over_block(share, shared);
      if (!alone() && threadIdx.x < warp_lanes) {
        auto* const partials =
            reinterpret_cast<Totals*>(meeting.partials + (second_row ? gridDim.x * totals_bytes : 0));
        if (threadIdx.x == 0) partials[blockIdx.x] = total;
        meet();
        __syncwarp();
        total = {};
        RESIDUA_UNROLL_BY((sizeof(Totals) <= 16 ? 5 : 1))
        for (unsigned block = threadIdx.x; block < gridDim.x; block += warp_lanes)
          total = total + partials[block];
        total = residua::detail::sum_over_lanes(total);
      }
      second_row = !second_row;
      if (threadIdx.x == 0) *result = total;
      __syncthreads();
      return *result;
    }
  };
};

}  // namespace residua::program::detail
