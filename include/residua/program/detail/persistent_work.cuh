// The work of the kernel that runs a whole program. Every thread keeps the scalars in registers and runs the
// scalar steps on the same bits, so all take the same branches. Each pass ends at a barrier.
#pragma once

#include <cstddef>
#include <utility>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/core/detail/lanes.cuh>
#include <residua/program/detail/choice.hpp>
#include <residua/program/detail/executor.hpp>
#include <residua/program/detail/share.cuh>

namespace residua::program::detail {

/// The shared memory for sums: a total for each warp, and one for the result.
RESIDUA_HOST_DEVICE constexpr std::size_t persistent_sum_bytes(std::size_t totals_bytes) {
  return (warp_lanes + 1) * totals_bytes;
}

/// Deals out a block's shared memory: the sums, the scratch if it is `on_chip`, and then the rows of each
/// operator that has room. Returns the total.
template <class Program, class Operators>
std::size_t plan_shared_memory(prepared<Program, Operators>& ready, bool on_chip, unsigned blocks,
                               std::size_t limit) {
  std::size_t used =
      persistent_sum_bytes(largest_totals(ready.text)) + (on_chip ? scratch_bytes(ready.fixed.scratch) : 0);
  for_each_type(operators_t<Program>{}, [&]<class Symbol>(Symbol /*symbol*/) {
    auto& view = get<Symbol>(ready.fixed.operators);
    if constexpr (dealing<decltype(view)>) {
      const std::size_t bytes = residua::detail::ceil_div<std::size_t>(view.cache_bytes(blocks), 16) * 16;
      if (bytes > 0 && used + bytes <= limit)
        view.cache_offset = static_cast<unsigned>(std::exchange(used, used + bytes));
    }
  });
  return used;
}

/// With `OnChip` there is one block, and the scratch vectors are in its shared memory.
template <class Program, class Frame, bool OnChip>
struct persistent_work {
  using state_type = state<Program>;
  static constexpr unsigned most_threads = persistent_threads;
  static constexpr unsigned least_blocks = 1;

  Program text;
  Frame fixed;
  state_type initial;
  state_type* final_state;
  meeting_place meeting;
  unsigned totals_bytes;

  RESIDUA_DEVICE void operator()(std::byte* shared) const {
    Frame placed = fixed;
    if constexpr (OnChip) place_scratch(placed.scratch, shared + persistent_sum_bytes(totals_bytes));
    fill_caches(placed.operators, shared);
    state_type own = initial;
    const memory<Frame, state_type> where{placed, own};
    const bool leads = whole_grid<unsigned>().rank == 0;
    pass_runner run_pass{where, residua::detail::block_meeting(meeting.counter), meeting.partials, shared,
                         totals_bytes};
    interpret(text, step_scope<memory<Frame, state_type>>{where, leads}, run_pass);
    if (leads) *final_state = own;
  }

 private:
  template <class... Symbols, class... Views>
  static RESIDUA_DEVICE void fill_caches([[maybe_unused]] record<slot<Symbols, Views>...>& views,
                                         [[maybe_unused]] std::byte* shared) {
    (fill_cache(get<Symbols>(views), shared), ...);
    __syncthreads();
  }

  template <class View>
  static RESIDUA_DEVICE void fill_cache([[maybe_unused]] View& view, [[maybe_unused]] std::byte* shared) {
    if constexpr (dealing<decltype(view)>) {
      if (View::may_be_cached && view.cache_offset > 0) cache_rows(view, shared + view.cache_offset);
    }
  }

  struct pass_runner {
    const memory<Frame, state_type>& where;
    residua::detail::block_meeting blocks;
    std::byte* partial_sums;
    std::byte* shared;
    unsigned totals_bytes;
    // A fast block may post its next partial sum while a slow one still reads the last, but not the one
    // after.
    bool second_row = false;

    template <class Pass>
    RESIDUA_DEVICE totals_t<Pass> operator()(const Pass& stage) {
      const thread_team<unsigned> block{threadIdx.x, blockDim.x};
      thread_team<unsigned> team = OnChip ? block : whole_grid<unsigned>();
      if constexpr (deals_rows<Pass, Frame>) {
        const auto& view = where[typename Pass::product_type::matrix{}];
        if (view.first_pass_threads() > 0) {
          prepare_share(stage, where, team);
          barrier();
        }
        if (view.cache_offset > 0) team = block;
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

    RESIDUA_DEVICE void meet() {
      if (threadIdx.x == 0) blocks.meet(blockIdx.x, gridDim.x);
    }

    RESIDUA_DEVICE void barrier() {
      __syncthreads();
      if (alone()) return;
      meet();
      __syncthreads();
    }

    template <class Totals>
    RESIDUA_DEVICE Totals sum_everywhere(const Totals& share) {
      auto* const result = reinterpret_cast<Totals*>(shared + warp_lanes * totals_bytes);
      Totals total = sum_over_block<most_threads>(share, shared);
      if (!alone() && threadIdx.x < warp_lanes) {
        auto* const partials =
            reinterpret_cast<Totals*>(partial_sums + (second_row ? gridDim.x * totals_bytes : 0));
        if (threadIdx.x == 0) partials[blockIdx.x] = total;
        meet();
        __syncwarp();
        total = sum_of_posts<(sizeof(Totals) <= 16 ? 5 : 2)>(partials, gridDim.x);
      }
      second_row = !second_row;
      if (threadIdx.x == 0) *result = total;
      __syncthreads();
      return *result;
    }
  };
};

}  // namespace residua::program::detail
