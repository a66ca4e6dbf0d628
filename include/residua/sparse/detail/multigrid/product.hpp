// Sparse products and adjoints. Patterns are found once, and values whenever the matrix changes.
#pragma once

#include <bit>
#include <cstddef>
#include <optional>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/vec.hpp>
#include <residua/core/number.hpp>
#include <residua/sparse/detail/multigrid/collect.hpp>

namespace residua::detail::amg {

template <class Index>
struct product_columns {
  pattern_view<Index> left;
  pattern_view<Index> right;

  [[nodiscard]] RESIDUA_HOST_DEVICE std::size_t most(std::size_t i) const {
    std::size_t count = 0;
    for (std::size_t k = left.begin(i); k < left.end(i); ++k) count += right.length(left.column(k));
    return count;
  }
  RESIDUA_HOST_DEVICE void visit(std::size_t i, index_set<Index>& emit) const {
    for (std::size_t k = left.begin(i), last = left.end(i); k < last; ++k) {
      const std::size_t j = left.column(k);
      for (std::size_t q = right.begin(j), end = right.end(j); q < end; ++q) emit(right.column(q));
    }
  }
};

template <class Index, class Side>
std::optional<pattern<Index>> product_pattern(const pattern<Index>& left, const pattern<Index>& right,
                                              collect_limits limits, const Side& side) {
  return collect<Index>(left.rows, right.columns, product_columns<Index>{left.view(), right.view()}, limits,
                        side);
}

/// A row of the result is shared among 2^lane_bits threads, each with its own run of entries. Every entry is
/// summed by one thread in the order of the left row, so its bits do not depend on the number of lanes.
template <class T, class Index>
struct multiply_row {
  matrix_view<const T, Index> left;
  matrix_view<const T, Index> right;
  matrix_view<T, Index> result;
  unsigned lane_bits;

  RESIDUA_HOST_DEVICE void operator()(std::size_t thread) const {
    const std::size_t i = thread >> lane_bits;
    const std::size_t lane = thread - (i << lane_bits);
    const std::size_t first = result.begin(i) + (result.length(i) * lane >> lane_bits);
    const std::size_t last = result.begin(i) + (result.length(i) * (lane + 1) >> lane_bits);
    if (first == last) return;
    for (std::size_t place = first; place < last; ++place) result.values[place] = T{};
    const std::size_t lowest = result.column(first);
    const std::size_t highest = result.column(last - 1);
    for (std::size_t k = left.begin(i); k < left.end(i); ++k) {
      const std::size_t j = left.column(k);
      const T factor = load_one(left.values + k);
      for (std::size_t q = lane == 0 ? right.begin(j) : right.place(j, lowest);
           q < right.end(j) && right.column(q) <= highest; ++q)
        result.values[lower_bound(result.indices, first, last, right.indices[q])] +=
            product(factor, right.values[q]);
    }
  }
};

template <class T, class Index>
struct adjoint_row {
  matrix_view<const T, Index> from;
  matrix_view<T, Index> result;
  unsigned lane_bits;

  RESIDUA_HOST_DEVICE void operator()(std::size_t thread) const {
    const std::size_t i = thread >> lane_bits;
    for (std::size_t k = result.begin(i) + thread - (i << lane_bits); k < result.end(i);
         k += std::size_t{1} << lane_bits)
      result.values[k] = conjugate(from.values[from.place(result.column(k), i)]);
  }
};

/// On the device, a thread for every entry or two of an average row.
template <class Index>
unsigned lane_bits_for(const pattern<Index>& result, backend side) {
  if (side == backend::cpu) return 0;
  return static_cast<unsigned>(std::countr_zero(std::bit_floor(result.entries() / result.rows | 1)));
}

template <class T, class Index, class Side>
void multiply(matrix_view<const T, Index> left, matrix_view<const T, Index> right,
              const pattern<Index>& result, T* values, const Side& side) {
  const unsigned bits = lane_bits_for(result, backend_of(side));
  for_each_index(side, result.rows << bits, multiply_row<T, Index>{left, right, result.with(values), bits});
}

template <class T, class Index, class Side>
void form_adjoint(matrix_view<const T, Index> from, const pattern<Index>& result, T* values,
                  const Side& side) {
  const unsigned bits = lane_bits_for(result, backend_of(side));
  for_each_index(side, result.rows << bits, adjoint_row<T, Index>{from, result.with(values), bits});
}

}  // namespace residua::detail::amg
