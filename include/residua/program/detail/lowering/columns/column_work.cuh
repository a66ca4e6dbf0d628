// The work of the kernels that serve several columns at once, in the lowerings that make a graph.
//
// A column's `position` is its gate, so each goes its own way through the loops. A pass is one kernel for the
// elements and one for the ending. A thread has the same elements of a column as in pass_work.cuh, and the
// sums have the same order.
#pragma once

#include <cstddef>
#include <cstdint>

#include <residua/core/annotations.hpp>
#include <residua/program/detail/lowering/columns/columns.hpp>
#include <residua/program/detail/lowering/pass_work.cuh>
#include <residua/program/detail/lowering/workspace.cuh>

namespace residua::program::detail {

/// The columns at one place of the program.
template <class Bindings, class State>
struct column_set {
  Bindings first;
  State* states;
  std::byte* first_partials;
  std::byte* packs;
  column_layout layout;
  std::uint32_t position;

  [[nodiscard]] RESIDUA_DEVICE bool is_running(unsigned column) const {
    return states[column].position == position;
  }
  [[nodiscard]] RESIDUA_DEVICE Bindings fixed(unsigned column) const {
    return layout.of_column(first, column);
  }
  template <class Totals>
  [[nodiscard]] RESIDUA_DEVICE Totals* partials(unsigned column) const {
    return reinterpret_cast<Totals*>(first_partials + column * layout.partials_stride);
  }
};

/// A block of a grid that holds `groups` grids, whose blocks alternate. Those with the same elements then
/// start together, and all but the first find the operators' data in the cache.
struct interleaved_block {
  unsigned group;
  unsigned index;
  unsigned count;

  RESIDUA_DEVICE explicit interleaved_block(unsigned groups)
      : group(blockIdx.x % groups), index(blockIdx.x / groups), count(gridDim.x / groups) {}

  [[nodiscard]] RESIDUA_DEVICE thread_group<std::size_t> threads() const {
    return {index * blockDim.x + threadIdx.x, count * blockDim.x};
  }
};

/// The elements of a pass, with blocks of their own for each column.
template <class Pass, class Bindings, class State>
struct column_elements_work {
  static constexpr unsigned max_threads = pass_threads;
  static constexpr unsigned min_blocks = min_pass_blocks;
  static constexpr std::size_t shared_bytes = pass_threads / warp_lanes * sizeof(totals_t<Pass>);

  Pass stage;
  column_set<Bindings, State> columns;

  RESIDUA_DEVICE void operator()([[maybe_unused]] std::byte* shared) const {
    const interleaved_block block(columns.layout.count);
    const State snapshot = columns.states[block.group];
    if (snapshot.position != columns.position) return;
    const Bindings fixed = columns.fixed(block.group);
    [[maybe_unused]] totals_t<Pass> totals = run_elements(
        stage, memory<Bindings, const State>{fixed, snapshot}, block.threads(), {0, stage.length});
    if constexpr (has_sums<Pass>) {
      totals = sum_over_block<max_threads>(totals, shared);
      if (threadIdx.x == 0) columns.template partials<totals_t<Pass>>(block.group)[block.index] = totals;
    }
  }
};

/// The sums, the scalar step and the branch of a pass, with a block for each column. In the kernel of the
/// elements, the block that finishes last might have to do them for all the columns in turn.
template <class Pass, class Bindings, class State, class Branch>
struct column_endings_work {
  static constexpr unsigned max_threads = pass_threads;
  static constexpr unsigned min_blocks = 1;
  static constexpr std::size_t shared_bytes = pass_threads / warp_lanes * sizeof(totals_t<Pass>);

  Pass stage;
  column_set<Bindings, State> columns;
  unsigned partial_count;
  Branch next;

  RESIDUA_DEVICE void operator()([[maybe_unused]] std::byte* shared) const {
    const unsigned column = blockIdx.x;
    // The branch changes the gate. Whoever reads that does so before the barrier of the sum.
    if ((!has_sums<Pass> && threadIdx.x != 0) || !columns.is_running(column)) return;
    totals_t<Pass> totals{};
    if constexpr (has_sums<Pass>)
      add_partials(totals, columns.template partials<totals_t<Pass>>(column), partial_count, shared);
    if (threadIdx.x != 0) return;
    const memory<Bindings, State> where{columns.first, columns.states[column]};
    const step_scope<memory<Bindings, State>> scope{where, true};
    finish_pass(stage, scope, totals);
    next.take(scope);
  }
};

/// Sets the flag of a WHILE node to whether any of `count` columns is at `position`.
template <class State>
struct vote_work {
  static constexpr unsigned max_threads = pass_threads;
  static constexpr unsigned min_blocks = 1;
  static constexpr std::size_t shared_bytes = 0;

  const State* states;
  unsigned count;
  std::uint32_t position;
  loop_flag flag;

  [[nodiscard]] RESIDUA_DEVICE bool is_wanted() const {
    unsigned there = 0;
    for (unsigned column = 0; column < count; ++column) there += states[column].position == position ? 1 : 0;
    return there > 0;
  }

  RESIDUA_DEVICE void operator()(std::byte* /*shared*/) const {
#ifdef __CUDA_ARCH__
    if (threadIdx.x == 0) cudaGraphSetConditional(flag.handle, is_wanted() ? 1 : 0);
#endif
  }
};

}  // namespace residua::program::detail
