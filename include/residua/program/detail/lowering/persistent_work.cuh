// The work of the kernel that runs a whole program. Every thread keeps the scalars in registers and runs the
// scalar steps on the same bits, so all take the same branches. Each pass ends at a barrier.
//
// A block keeps the same elements from pass to pass. So a pass that writes only scratch which no other block
// reads can end on its sum alone, without the fence that makes writes visible across the grid.
#pragma once

#include <cstddef>
#include <utility>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/core/detail/lanes.cuh>
#include <residua/program/detail/lowering/block_range.hpp>
#include <residua/program/detail/lowering/executor.hpp>
#include <residua/program/detail/lowering/stamped_sums.cuh>
#include <residua/program/detail/lowering/thread_work.cuh>
#include <residua/program/detail/lowering/tuning.hpp>

namespace residua::program::detail {

/// The shared memory for sums: a total for each warp's elements, and one for the blocks that it waits for.
RESIDUA_HOST_DEVICE constexpr std::size_t persistent_sum_bytes(std::size_t totals_bytes) {
  return 2 * (persistent_threads / warp_lanes) * totals_bytes;
}

/// Partitions a block's shared memory: the sums, the scratch if it is `on_chip`, and then the rows of each
/// operator that has room. Returns the total.
template <class Program, class Operators>
std::size_t plan_shared_memory(prepared<Program, Operators>& ready, bool on_chip, unsigned blocks,
                               std::size_t limit) {
  std::size_t used =
      persistent_sum_bytes(largest_totals(ready.text)) + (on_chip ? scratch_bytes(ready.fixed.scratch) : 0);
  for_each_type(operators_t<Program>{}, [&]<class Symbol>(Symbol /*symbol*/) {
    auto& view = get<Symbol>(ready.fixed.operators);
    if constexpr (cooperative_view<decltype(view)>) {
      const std::size_t bytes = residua::detail::ceil_div<std::size_t>(view.cache_bytes(blocks), 16) * 16;
      if (bytes > 0 && used + bytes <= limit)
        view.cache_offset = static_cast<unsigned>(std::exchange(used, used + bytes));
    }
  });
  return used;
}

/// Whether only the block that writes an element of these ever reads it. An operator may hold a pointer to
/// any of the caller's vectors.
template <class Program, class... Written>
RESIDUA_HOST_DEVICE constexpr bool are_private(type_set<Written...> /*vectors*/) {
  return ((has_role<Written, role::scratch> && !used_t<Program, access::gather>::template has<Written>) &&
          ...);
}

/// Small terms are loaded four at a time, so that the loads overlap.
template <class Totals>
RESIDUA_DEVICE Totals sum_in_order(const Totals* terms, unsigned count) {
  constexpr unsigned batch = sizeof(Totals) <= 16 ? 4 : 1;
  Totals total = terms[0];
  RESIDUA_UNROLL_BY(1)
  for (unsigned first = 1; first < count; first += batch) {
    RESIDUA_UNROLL
    for (unsigned i = first; i < first + batch; ++i) {
      const Totals term = i < count ? terms[i] : Totals{};
      total = total + term;
    }
  }
  return total;
}

/// With `OnChip` there is one block, and the scratch vectors are in its shared memory.
template <class Program, class Bindings, bool OnChip>
struct persistent_work {
  using state_type = state<Program>;
  static constexpr unsigned max_threads = persistent_threads;
  static constexpr unsigned min_blocks = 1;

  Program text;
  Bindings fixed;
  state_type initial;
  state_type* final_state;
  barrier_memory barrier_state;
  unsigned totals_bytes;

  RESIDUA_DEVICE void operator()(std::byte* shared) const {
    Bindings placed = fixed;
    if constexpr (OnChip) place_scratch(placed.scratch, shared + persistent_sum_bytes(totals_bytes));
    fill_caches(placed.operators, shared);
    state_type own = initial;
    clear_scalars(own, scalars_t<Program>{});
    const memory<Bindings, state_type> where{placed, own};
    const bool leads = whole_grid<unsigned>().rank == 0;
    pass_runner run_pass{where, residua::detail::grid_barrier(barrier_state.counter),
                         stamped_sums(barrier_state.partials, *barrier_state.sum_count, totals_bytes), shared,
                         totals_bytes};
    interpret(text, step_scope<memory<Bindings, state_type>>{where, leads}, run_pass);
    if (!leads) return;
    publish(own);
    if constexpr (!OnChip) *barrier_state.sum_count = run_pass.sums.count();
  }

 private:
  // They are clear already, but the compiler does not know it.
  template <class... Symbols>
  static RESIDUA_DEVICE void clear_scalars([[maybe_unused]] state_type& own,
                                           type_set<Symbols...> /*scalars*/) {
    ((get<Symbols>(own.values) = {}), ...);
  }

  // A scalar that is stored here takes registers from the start of the kernel to its end.
  RESIDUA_DEVICE void publish(const state_type& own) const {
    if constexpr (requires { typename Program::source::only_outcome; }) {
      using outcome = Program::source::only_outcome;
      final_state->cut_short = own.cut_short;
      final_state->launch = own.launch;
      get<outcome>(final_state->values) = get<outcome>(own.values);
    } else {
      *final_state = own;
    }
  }

  template <class... Symbols, class... Views>
  static RESIDUA_DEVICE void fill_caches([[maybe_unused]] record<field<Symbols, Views>...>& views,
                                         [[maybe_unused]] std::byte* shared) {
    (fill_cache(get<Symbols>(views), shared), ...);
    __syncthreads();
  }

  template <class View>
  static RESIDUA_DEVICE void fill_cache([[maybe_unused]] View& view, [[maybe_unused]] std::byte* shared) {
    if constexpr (cooperative_view<decltype(view)>) {
      if (View::may_be_cached && view.cache_offset > 0) cache_rows(view, shared + view.cache_offset);
    }
  }

  struct pass_runner {
    const memory<Bindings, state_type>& where;
    residua::detail::grid_barrier blocks;
    stamped_sums sums;
    std::byte* shared;
    unsigned totals_bytes;
    bool all_visible = true;  // No write has gone without a fence.
    unsigned last_length = 0;
    element_range<unsigned> last_range{};

    template <class Pass>
    RESIDUA_DEVICE totals_t<Pass> operator()(const Pass& stage) {
      thread_group<unsigned> group{threadIdx.x, blockDim.x};
      constexpr bool writes_privately = are_private<Program>(vectors_in<touched_t<Pass, access::write>>{});
      bool fences = !writes_privately;
      if constexpr (has_cooperative_product<Pass, Bindings>) {
        const auto& view = where[typename Pass::product_type::matrix{}];
        const thread_group<unsigned> everyone = OnChip ? group : whole_grid<unsigned>();
        // Rows that are not cached go to any block.
        const bool crosses_blocks = view.cache_offset == 0;
        const bool has_first_pass = view.first_pass_threads() > 0;
        if (has_first_pass) run_first_pass(stage, where, everyone);
        if (has_first_pass || (crosses_blocks && !all_visible)) barrier();
        if (crosses_blocks) group = everyone;
        fences = fences || crosses_blocks;
      }
      const totals_t<Pass> partial =
          run_elements(stage, where, group, own_elements(static_cast<unsigned>(stage.length)));
      if constexpr (has_sums<Pass>) {
        return sum_everywhere(partial, fences);
      } else {
        if constexpr (Pass::has_elements) barrier();
        return partial;
      }
    }

    [[nodiscard]] static RESIDUA_DEVICE bool alone() { return OnChip || gridDim.x == 1; }

    // Passes mostly have one length, which spares them the division.
    RESIDUA_DEVICE element_range<unsigned> own_elements(unsigned length) {
      if constexpr (OnChip) return {0, length};
      if (length != last_length) last_range = residua::detail::range_of_block(length, blockIdx.x, gridDim.x);
      last_length = length;
      return last_range;
    }

    // By the last warp, as the first ones wait for the partial sums meanwhile.
    RESIDUA_DEVICE void arrive_and_wait() {
      if (threadIdx.x == blockDim.x - 1) blocks.arrive_and_wait(blockIdx.x, gridDim.x);
    }

    RESIDUA_DEVICE void barrier() {
      __syncthreads();
      if (alone()) return;
      arrive_and_wait();
      all_visible = true;
      __syncthreads();
    }

    template <class Totals>
    RESIDUA_DEVICE Totals sum_everywhere(const Totals& partial, bool fences) {
      auto* const results = reinterpret_cast<Totals*>(shared + max_threads / warp_lanes * totals_bytes);
      Totals total = sum_over_block<max_threads>(partial, shared);
      const unsigned reading_warps = alone() ? 1 : residua::detail::ceil_div(gridDim.x, warp_lanes);
      if (!alone()) {
        sums.store_partial(total);
        if (fences) arrive_and_wait();
        all_visible = fences;
        if (threadIdx.x / warp_lanes < reading_warps) {
          total = threadIdx.x < gridDim.x ? sums.await<Totals>(threadIdx.x) : Totals{};
          __syncwarp();  // Or the lanes would stay apart for the shuffles, which are then several times
                         // slower.
          total = urgent_lane_sum(total);
        }
      }
      if (threadIdx.x % warp_lanes == 0 && threadIdx.x / warp_lanes < reading_warps)
        results[threadIdx.x / warp_lanes] = total;
      __syncthreads();
      return sum_in_order(results, reading_warps);
    }
  };
};

}  // namespace residua::program::detail
