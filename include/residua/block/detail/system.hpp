// One block-tridiagonal system, as the solvers see it.
#pragma once

#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// The sizes of a system. Everything is inlined, so sizes that the caller knows at compile time fold away.
struct extent {
  int state_size;
  int knots;

  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int unknowns() const { return knots * state_size; }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int strip_width() const { return 3 * state_size; }

  // Where S(row, row) is in the strips.
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int diagonal_entry(int row) const {
    return row * strip_width() + state_size +
           static_cast<int>(static_cast<unsigned>(row) % static_cast<unsigned>(state_size));
  }

  // A knot's rows use the columns [first_column, end_column) of their strip: never the first L or the last R.
  // Column c multiplies element (knot - 1) * state_size + c of an unpadded vector, so no pad is ever read.
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int first_column(int knot) const {
    return knot == 0 ? state_size : 0;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int end_column(int knot) const {
    return knot == knots - 1 ? 2 * state_size : 3 * state_size;
  }
};

struct knot_range {
  int first;
  int count;
};

// The caller's memory. Vectors point at their first knot, past any pad. x may be b, and may be the guess.
template <class T>
struct system_view {
  extent size;
  const T* S;
  const T* Pinv;
  const T* b;
  const T* guess;  // Null for zero.
  T* x;
};

// One row of A v, summed by one thread.
template <class Sum, class T, class V>
RESIDUA_HOST_DEVICE Sum row_product(const T* A, const V* v, extent size, int row) {
  const int knot = row / size.state_size;
  const int strip_row = row * size.strip_width();
  const int window = (knot - 1) * size.state_size;
  Sum sum;
  RESIDUA_UNROLL_BY(1)
  for (int column = size.first_column(knot); column < size.end_column(knot); ++column) {
    sum.add_product(A[strip_row + column], v[window + column]);
  }
  return sum;
}

}  // namespace residua::block::detail
