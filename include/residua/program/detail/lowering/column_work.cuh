// The work of the kernels that serve several columns at once, in the lowerings that make a graph.
//
// A column's `position` is its gate, so each goes its own way through the loops. A pass is one kernel for the
// elements and one for the ending. A thread has the same elements of a column as in pass_work.cuh, and the
// sums have the same order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <residua/core/annotations.hpp>
#include <residua/program/detail/lowering/column_pack.hpp>
#include <residua/program/detail/lowering/columns.hpp>
#include <residua/program/detail/lowering/pass_work.cuh>
#include <residua/program/detail/lowering/workspace.cuh>

namespace residua::program::detail {

/// The columns at one place of the program.
template <class Bindings, class State>
struct column_set {
  Bindings first;
  State* states;
  std::byte* first_partials;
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
  static constexpr unsigned columns_to_a_block = 1;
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

/// The elements of a pass that `shares_rows`, with several columns to a thread. Through the cache alone, a
/// matrix that is read once for each column would still bound its product.
template <class Pass, class Bindings, class State>
struct column_rows_work {
  using totals_type = totals_t<Pass>;
  using matrix = typename Pass::product_type::matrix;
  static constexpr unsigned max_threads = pass_threads;
  static constexpr unsigned min_blocks = min_pack_blocks;
  static constexpr unsigned columns_to_a_block = sizeof(value_t<matrix>) > 8 ? 4 : 8;
  /// Each thread's totals for each column, as the operands take its registers.
  static constexpr std::size_t shared_bytes = columns_to_a_block * pass_threads * sizeof(totals_type);

  Pass stage;
  column_set<Bindings, State> columns;

  RESIDUA_DEVICE void operator()(std::byte* shared) const {
    const interleaved_block block(residua::detail::ceil_div(columns.layout.count, columns_to_a_block));
    const auto totals_of = [shared](unsigned c) {
      return reinterpret_cast<totals_type*>(shared) + c * pass_threads;
    };
    pack x{*this, block.group * columns_to_a_block};
    RESIDUA_UNROLL
    for (unsigned c = 0; c < columns_to_a_block; ++c) {
      totals_of(c)[threadIdx.x] = {};
      if (x.first + c >= columns.layout.count || !columns.is_running(x.first + c)) continue;
      x.running |= 1U << c;
      x.stand_in = x.first + c;
    }
    if (x.running == 0) return;

    for_each_row(get<matrix>(columns.first.operators), block.threads(), x,
                 [&](std::size_t i, const auto& products) {
                   RESIDUA_UNROLL
                   for (unsigned c = 0; c < columns_to_a_block; ++c) {
                     if (!x.has(c)) continue;
                     const Bindings fixed = columns.fixed(x.first + c);
                     const memory<Bindings, const State> where{fixed, columns.states[x.first + c]};
                     const element_work work(stage, where, totals_of(c)[threadIdx.x]);
                     work.store(i, work.compute(i, products.of[c]));
                   }
                 });

    if constexpr (has_sums<Pass>) {
      RESIDUA_UNROLL_BY(1)
      for (unsigned c = 0; c < columns_to_a_block; ++c) {
        if (!x.has(c)) continue;
        const totals_type own = totals_of(c)[threadIdx.x];
        __syncthreads();  // The sums of the warps take the place of the threads'.
        const totals_type total =
            sum_over_block<max_threads>(own, reinterpret_cast<std::byte*>(totals_of(c)));
        if (threadIdx.x == 0) columns.template partials<totals_type>(x.first + c)[block.index] = total;
      }
    }
  }

 private:
  /// The operand in the columns of this block. One that is not running reads the memory of one that is, which
  /// is in the cache anyway and has values, and its product is dropped.
  struct pack {
    static constexpr unsigned packed_columns = columns_to_a_block;
    const column_rows_work& whole;
    unsigned first;
    unsigned running = 0;  ///< A bit for each.
    unsigned stand_in = 0;

    [[nodiscard]] RESIDUA_DEVICE bool has(unsigned c) const { return (running >> c & 1) != 0; }
    [[nodiscard]] RESIDUA_DEVICE unsigned source(unsigned c) const { return has(c) ? first + c : stand_in; }

    RESIDUA_DEVICE auto operator[](std::size_t j) const {
      residua::detail::column_pack<value_t<matrix>, packed_columns> values;
      RESIDUA_UNROLL
      for (unsigned c = 0; c < packed_columns; ++c) {
        const Bindings fixed = whole.columns.fixed(source(c));
        const memory<Bindings, const State> where{fixed, whole.columns.states[source(c)]};
        const gather_scope<memory<Bindings, const State>> scope{where, j};
        values.of[c] = static_cast<value_t<matrix>>(whole.stage.product.operand.evaluate(scope));
      }
      return values;
    }

    /// Given an address in the first column's `view.workspace`.
    template <class Sum>
    [[nodiscard]] RESIDUA_DEVICE residua::detail::column_pack<Sum, packed_columns> in_each_workspace(
        const Sum* address) const {
      residua::detail::column_pack<Sum, packed_columns> sums;
      RESIDUA_UNROLL
      for (unsigned c = 0; c < packed_columns; ++c) {
        sums.of[c] = *reinterpret_cast<const Sum*>(reinterpret_cast<const std::byte*>(address) +
                                                   source(c) * whole.columns.layout.staging_stride);
      }
      return sums;
    }
  };
};

/// Larger totals would take shared memory from the cache.
template <class Pass, class Bindings, class State>
using columns_work =
    std::conditional_t<shares_rows<Pass, Bindings> && sizeof(totals_t<Pass>) <= 16,
                       column_rows_work<Pass, Bindings, State>, column_elements_work<Pass, Bindings, State>>;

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
