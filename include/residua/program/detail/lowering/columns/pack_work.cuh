// The work of the kernels that take each row of a matrix through several columns at once; see
// column_pack.hpp.
#pragma once

#include <cstddef>

#include <residua/core/annotations.hpp>
#include <residua/program/detail/lowering/columns/column_pack.hpp>
#include <residua/program/detail/lowering/columns/column_work.cuh>

namespace residua::program::detail {

/// The operand of a pass that `shares_rows`, in a group of columns. One that is not running reads the memory
/// of one that is, which is in the cache anyway and has values, and its product is dropped.
template <class Pass, class Bindings, class State, bool Stored>
struct operand_pack {
  using value_type = value_t<typename Pass::product_type::matrix>;
  static constexpr unsigned packed_columns = residua::detail::pack_width<value_type>;
  template <class T>
  using pack = residua::detail::column_pack<T, packed_columns>;

  const Pass& stage;
  const column_set<Bindings, State>& columns;
  unsigned first;
  unsigned running = 0;  ///< A bit for each.
  unsigned stand_in = 0;

  static RESIDUA_HOST_DEVICE unsigned groups(const column_layout& layout) {
    return residua::detail::ceil_div(layout.count, packed_columns);
  }

  RESIDUA_DEVICE operand_pack(const Pass& own_stage, const column_set<Bindings, State>& all, unsigned group)
      : stage(own_stage), columns(all), first(group * packed_columns) {
    RESIDUA_UNROLL
    for (unsigned c = 0; c < packed_columns; ++c) {
      if (first + c >= columns.layout.count || !columns.is_running(first + c)) continue;
      running |= 1U << c;
      stand_in = first + c;
    }
  }

  [[nodiscard]] RESIDUA_DEVICE const auto& matrix() const {
    return get<typename Pass::product_type::matrix>(columns.first.operators);
  }
  [[nodiscard]] RESIDUA_DEVICE bool has(unsigned c) const { return (running >> c & 1) != 0; }
  [[nodiscard]] RESIDUA_DEVICE residua::detail::stored_pack<value_type>* stored() const {
    return reinterpret_cast<residua::detail::stored_pack<value_type>*>(columns.packs) +
           first / packed_columns * matrix().scattered_length;
  }

  RESIDUA_DEVICE pack<value_type> operator[](std::size_t j) const {
    if constexpr (Stored) {
      const auto whole = stored()[j];  // In the widest loads.
      return whole;
    } else {
      pack<value_type> values;
      RESIDUA_UNROLL
      for (unsigned c = 0; c < packed_columns; ++c) {
        const Bindings fixed = columns.fixed(source(c));
        const memory<Bindings, const State> where{fixed, columns.states[source(c)]};
        const gather_scope<memory<Bindings, const State>> scope{where, j};
        values.of[c] = static_cast<value_type>(stage.product.operand.evaluate(scope));
      }
      return values;
    }
  }

  /// Both are given an address in the first column's `view.workspace`.
  template <class Sum>
  [[nodiscard]] RESIDUA_DEVICE pack<Sum> in_each_workspace(const Sum* address) const {
    pack<Sum> sums;
    RESIDUA_UNROLL
    for (unsigned c = 0; c < packed_columns; ++c) sums.of[c] = *in_workspace(address, source(c));
    return sums;
  }
  template <class Sum>
  RESIDUA_DEVICE void put_in_each_workspace(Sum* address, const pack<Sum>& sums) const {
    RESIDUA_UNROLL
    for (unsigned c = 0; c < packed_columns; ++c) {
      if (has(c)) *in_workspace(address, first + c) = sums.of[c];
    }
  }

 private:
  [[nodiscard]] RESIDUA_DEVICE unsigned source(unsigned c) const { return has(c) ? first + c : stand_in; }
  template <class Sum>
  RESIDUA_DEVICE Sum* in_workspace(Sum* address, unsigned column) const {
    advance_bytes(address, column * columns.layout.staging_stride);
    return address;
  }
};

/// Stores the packs of an operand whose reads are scattered.
template <class Pass, class Bindings, class State>
struct store_packs_work {
  using pack = operand_pack<Pass, Bindings, State, false>;
  static constexpr unsigned max_threads = pass_threads;
  static constexpr unsigned min_blocks = min_pass_blocks;
  static constexpr std::size_t shared_bytes = 0;

  Pass stage;
  column_set<Bindings, State> columns;

  RESIDUA_DEVICE void operator()(std::byte* /*shared*/) const {
    const interleaved_block block(pack::groups(columns.layout));
    const pack x(stage, columns, block.group);
    if (x.running == 0) return;
    for (std::size_t j = block.threads().rank; j < x.matrix().scattered_length; j += block.threads().size)
      x.stored()[j] = {x[j]};
  }
};

/// `first_pass_work`, on those packs.
template <class Pass, class Bindings, class State>
struct packs_first_pass_work {
  using pack = operand_pack<Pass, Bindings, State, true>;
  static constexpr unsigned max_threads = pass_threads;
  static constexpr unsigned min_blocks = min_pack_blocks;
  static constexpr std::size_t shared_bytes = 0;

  Pass stage;
  column_set<Bindings, State> columns;

  RESIDUA_DEVICE void operator()(std::byte* /*shared*/) const {
    const interleaved_block block(pack::groups(columns.layout));
    const pack x(stage, columns, block.group);
    if (x.running != 0) prepare_rows(x.matrix(), block.threads(), x);
  }
};

/// The elements of a pass that `shares_rows`, with several columns to a thread. Through the cache alone, a
/// matrix that is read once for each column would still bound its product.
template <class Pass, class Bindings, class State, bool Stored>
struct column_rows_work {
  using totals_type = totals_t<Pass>;
  using pack = operand_pack<Pass, Bindings, State, Stored>;
  static constexpr unsigned max_threads = pass_threads;
  static constexpr unsigned min_blocks = min_pack_blocks;
  /// Each thread's totals for each column, as the operands take its registers.
  static constexpr std::size_t shared_bytes = pack::packed_columns * pass_threads * sizeof(totals_type);

  Pass stage;
  column_set<Bindings, State> columns;

  RESIDUA_DEVICE void operator()(std::byte* shared) const {
    const interleaved_block block(pack::groups(columns.layout));
    const auto totals_of = [shared](unsigned c) {
      return reinterpret_cast<totals_type*>(shared) + c * pass_threads;
    };
    const pack x(stage, columns, block.group);
    if (x.running == 0) return;
    RESIDUA_UNROLL
    for (unsigned c = 0; c < pack::packed_columns; ++c) totals_of(c)[threadIdx.x] = {};

    for_each_row(x.matrix(), block.threads(), x, [&](std::size_t i, const auto& products) {
      RESIDUA_UNROLL
      for (unsigned c = 0; c < pack::packed_columns; ++c) {
        if (!x.has(c)) continue;
        const Bindings fixed = columns.fixed(x.first + c);
        const memory<Bindings, const State> where{fixed, columns.states[x.first + c]};
        const element_work work(stage, where, totals_of(c)[threadIdx.x]);
        work.store(i, work.compute(i, products.of[c]));
      }
    });

    if constexpr (has_sums<Pass>) {
      RESIDUA_UNROLL_BY(1)
      for (unsigned c = 0; c < pack::packed_columns; ++c) {
        if (!x.has(c)) continue;
        const totals_type own = totals_of(c)[threadIdx.x];
        __syncthreads();  // The sums of the warps take the place of the threads'.
        const totals_type total =
            sum_over_block<max_threads>(own, reinterpret_cast<std::byte*>(totals_of(c)));
        if (threadIdx.x == 0) columns.template partials<totals_type>(x.first + c)[block.index] = total;
      }
    }
  }
};

}  // namespace residua::program::detail
