// Forms the strips of a preconditioner, as block/detail/pcg/preconditioner_steps.hpp defines them.
#pragma once

#include <algorithm>
#include <cstddef>

#include <residua/batched/detail/cpu/dense/inverse.hpp>
#include <residua/batched/detail/cpu/dense/matrix.hpp>
#include <residua/batched/detail/cpu/dense/simd.hpp>
#include <residua/batched/detail/cpu/dense/update.hpp>
#include <residua/batched/problem.hpp>
#include <residua/block/detail/system.hpp>

namespace residua::batched::detail {

// Two rows, and for the stair three blocks.
constexpr std::size_t preconditioner_scratch_elements(block::detail::extent size, int lanes) {
  const int rows = 2 + (size.knots > 1 ? 3 : 1) * round_up(size.state_size, panel_rows);
  return static_cast<std::size_t>(rows) * static_cast<std::size_t>(padded_columns(size.state_size, lanes));
}

// to = -from, for an n x n block, where `to` has the steps given for a row and for a column.
template <class T>
RESIDUA_COMPILED_ONCE void unpack_negated(T* to, std::ptrdiff_t row_step, std::ptrdiff_t column_step,
                                          matrix_view<T> from, int n) {
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) to[i * row_step + j * column_step] = -*from.at(i, j);
  }
}

template <class Set, class T>
RESIDUA_SIMD_INLINE void form_preconditioner(preconditioner kind, T* Pinv, const T* S,
                                             block::detail::extent size, T* scratch) {
  const int n = size.state_size;
  const int rows = round_up(n, panel_rows);
  const int columns = padded_columns(n, simd<T, Set::bytes>::lanes);
  const matrix_view<const T> strips{S, size.strip_width()};
  const matrix_view<T> formed{Pinv, size.strip_width()};
  std::fill(Pinv, formed.at(size.unknowns()), T(0));
  if (kind == preconditioner::none) {
    for (int row = 0; row < size.unknowns(); ++row) Pinv[size.diagonal_entry(row)] = 1;
    return;
  }
  // to = 0 - A'B. The 0 is one row, repeated.
  const auto negated_product = [&](matrix_view<T> to, matrix_view<T> A, matrix_view<T> B) {
    std::fill_n(scratch, columns, T(0));
    const dense_update<T> update{to, {scratch, 0}, 1, n, {{A.data, B.data, n}}};
    for (int row = 0; row < n; row += panel_rows) run_update<Set>(update, row);
  };
  const matrix_view<T> blocks{scratch + 2 * columns, columns};
  for (int knot = 0; knot < size.knots; ++knot) {
    const bool couples = kind == preconditioner::stair && knot > 0;
    const matrix_view<T> own = blocks.from(knot % 2 * rows, 0);
    const matrix_view<T> before = blocks.from((knot + 1) % 2 * rows, 0);  // -D(k-1)^-1
    if (couples) {
      pack_block(own, strips.from((knot - 1) * n, 2 * n), n);
      negated_product(blocks.from(2 * rows, 0), own, before);  // R(k-1)' D(k-1)^-1
    }
    pack_block(own, strips.from(knot * n, n), n);
    invert_and_negate<Set>(own, n, scratch);
    unpack_negated(formed.at(knot * n, n), formed.pitch, 1, own, n);
    if (!couples) continue;
    negated_product(before, blocks.from(2 * rows, 0), own);  // D(k-1)^-1 R(k-1) D(k)^-1
    // Pinv's L(k) is the exact transpose of its R(k-1).
    unpack_negated(formed.at((knot - 1) * n, 2 * n), formed.pitch, 1, before, n);
    unpack_negated(formed.at(knot * n), 1, formed.pitch, before, n);
  }
}

}  // namespace residua::batched::detail
