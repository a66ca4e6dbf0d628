// Block Cholesky in the plain order, of sign * S. For each knot k,
//
//   G(k) G(k)' = D(k) - W(k-1)' W(k-1)
//   W(k) = G(k)^-1 R(k)
//
// Substitution is then
//
//   y(k) = G(k)^-1 (v(k) - W(k-1)' y(k-1))      forward
//   x(k) = G(k)^-T (y(k) - W(k) x(k+1))         backward
#pragma once

#include <algorithm>
#include <cstddef>

#include <residua/batched/detail/cpu/dense/matrix.hpp>
#include <residua/batched/detail/cpu/dense/matrix_vector.hpp>
#include <residua/batched/detail/cpu/dense/partial_cholesky.hpp>
#include <residua/batched/detail/cpu/dense/simd.hpp>
#include <residua/batched/detail/cpu/dense/triangular_solve.hpp>
#include <residua/batched/detail/cpu/dense/update.hpp>
#include <residua/block/detail/system.hpp>
#include <residua/stop/solve_result.hpp>

namespace residua::batched::detail {

// All the G, and then all the W. A block has n rows: the rest of its last panel is written over the next
// block, whose turn is still to come.
template <class T>
struct factor_layout {
  int n;
  int knots;
  int columns;
  int pitch;  // A multiple of a large power of two would put a column into few sets of the cache.

  constexpr factor_layout(block::detail::extent size, int lanes)
      : n(size.state_size),
        knots(size.knots),
        columns(padded_columns(n, lanes)),
        pitch(columns * sizeof(T) % 256 == 0 ? columns + max_simd_bytes / int{sizeof(T)} : columns) {}

  template <class Element>
  [[nodiscard]] RESIDUA_SIMD_INLINE matrix_view<Element> diagonal(Element* factor, int knot) const {
    return {factor + std::ptrdiff_t{knot} * n * pitch, pitch};
  }
  template <class Element>
  [[nodiscard]] RESIDUA_SIMD_INLINE matrix_view<Element> coupling(Element* factor, int knot) const {
    return diagonal(factor, knots + knot).from(columns - n, 0);
  }

  // The last knot has no W, but `rows_times` too reads on past a block's rows, into lanes that nothing uses.
  [[nodiscard]] constexpr std::size_t elements() const {
    const std::ptrdiff_t diagonal_rows = (std::ptrdiff_t{knots} - 1) * n + columns;
    return static_cast<std::size_t>((knots > 1 ? 2 : 1) * diagonal_rows * pitch);
  }

  [[nodiscard]] constexpr int copy_rows() const { return (knots > 1 ? 2 : 1) * round_up(n, panel_rows); }

  // To factor: copies of D and R, and the scratch of `partial_cholesky`. To substitute: y, and one more knot.
  [[nodiscard]] constexpr std::size_t scratch_elements() const {
    return static_cast<std::size_t>(std::max(std::ptrdiff_t{copy_rows() + cholesky_scratch_rows(n)} * pitch,
                                             (std::ptrdiff_t{knots} + 1) * columns));
  }
};

// Returns the first knot with a pivot that fails, or no_knot.
template <class Set, class T>
RESIDUA_SIMD_INLINE int factor_strips(const T* S, block::detail::extent size, T sign, T* factor, T* scratch) {
  const factor_layout<T> layout(size, simd<T, Set::bytes>::lanes);
  const int n = layout.n;
  const int rows = round_up(n, panel_rows);
  const matrix_view<const T> strips{S, size.strip_width()};
  const matrix_view<T> copies{scratch, layout.pitch};
  const matrix_view<T> for_cholesky = copies.from(layout.copy_rows(), 0);
  prepare_cholesky_scratch(for_cholesky);
  // Near the end of S, whole panels and registers would reach past it.
  const auto readable = [&](matrix_view<const T> block, matrix_view<T> copy) {
    if ((rows - 1) * block.pitch + layout.columns <= strips.at(size.unknowns()) - block.data) return block;
    pack_block(copy, block, n);
    return copy.as_const();
  };
  for (int knot = 0; knot < size.knots; ++knot) {
    const bool is_last = knot == size.knots - 1;
    dense_update<T> D{layout.diagonal(factor, knot), readable(strips.from(knot * n, n), copies), sign, n, {}};
    dense_update<T> R{layout.coupling(factor, knot), strips.from(knot * n, 2 * n), sign, n, {}};
    if (!is_last) R.C = readable(R.C, copies.from(rows, 0));
    if (knot > 0) {
      const T* const W = layout.coupling(factor, knot - 1).data;
      D.add_term(W, W, n);
    }
    if (!partial_cholesky<Set>(D, is_last ? nullptr : &R, for_cholesky)) return knot;
  }
  return no_knot;
}

// x = S^-1 v, as the factor has it. Both vectors have room for a register past their end, and may be one.
template <class Set, class T>
RESIDUA_SIMD_INLINE void substitute(const T* factor, block::detail::extent size, T sign, const T* v, T* x,
                                    T* scratch) {
  using V = simd<T, Set::bytes>;
  const factor_layout<T> layout(size, V::lanes);
  const int n = layout.n;
  const matrix_view<T> y{scratch + layout.columns, layout.columns};
  T* const rest = scratch;
  for (int knot = 0; knot < size.knots; ++knot) {
    for (int c = 0; c < n; c += V::lanes) {
      V part = V::load(v + knot * n + c).first(std::min(n - c, int{V::lanes})) * sign;
      if (knot > 0)
        part = part - columns_times<V>(layout.coupling(factor, knot - 1).from(0, c), y.at(knot - 1), n);
      part.store(rest + c);
    }
    solve_lower<V>(layout.diagonal(factor, knot), n, rest, y.at(knot));
  }
  for (int knot = size.knots - 1; knot >= 0; --knot) {
    for (int c = 0; c < n; c += V::lanes) {
      V part = V::load(y.at(knot, c));
      if (knot < size.knots - 1)
        part = part - rows_times<V>(layout.coupling(factor, knot).from(c, 0), y.at(knot + 1), n);
      part.store(rest + c);
    }
    solve_upper<V>(layout.diagonal(factor, knot), n, rest, y.at(knot));
  }
  for (int knot = 0; knot < size.knots; ++knot) {  // Each knot overwrites the padding of the one before.
    for (int c = 0; c < n; c += V::lanes) V::load(y.at(knot, c)).store(x + knot * n + c);
  }
}

}  // namespace residua::batched::detail
