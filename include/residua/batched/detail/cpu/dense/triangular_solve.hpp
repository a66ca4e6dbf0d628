// Solves with a Cholesky factor G, for one vector.
//
// The matrix holds G', but each segment of its diagonal holds the inverse of that segment of G instead. A
// solve is then a few products, where it would be a chain of divisions. The inverse of all of G would add a
// seventh to the work of block Cholesky.
//
// Vectors are whole registers. `rest` is the right-hand side, with zeros as padding, and is overwritten. Rows
// of the matrix are read in whole registers' worth.
#pragma once

#include <algorithm>

#include <residua/batched/detail/cpu/dense/matrix.hpp>
#include <residua/batched/detail/cpu/dense/matrix_vector.hpp>
#include <residua/batched/detail/cpu/dense/simd.hpp>

namespace residua::batched::detail {

inline constexpr int segment_rows = 16;

// y = G^-1 rest. Its padding is junk.
template <class V, class T>
RESIDUA_SIMD_INLINE void solve_lower(matrix_view<const T> G, int n, T* rest, T* y) {
  for (int c = 0; c < n; c += V::lanes) {
    const int segment = c / segment_rows * segment_rows;
    if (segment > 0) (V::load(rest + c) - columns_times<V>(G.from(0, c), y, segment)).store(rest + c);
    rows_times<V>(G.from(c, segment), rest + segment, c + V::lanes - segment).store(y + c);
  }
}

// x = G^-T rest, where the padding of `rest` may be junk. That of x is zero.
template <class V, class T>
RESIDUA_SIMD_INLINE void solve_upper(matrix_view<const T> G, int n, T* rest, T* x) {
  for (int c = (n - 1) / V::lanes * V::lanes; c >= 0; c -= V::lanes) {
    const int end = std::min(c / segment_rows * segment_rows + segment_rows, n);
    if (end < n) (V::load(rest + c) - rows_times<V>(G.from(c, end), x + end, n - end)).store(rest + c);
    columns_times<V>(G.from(c, c), rest + c, end - c).store(x + c);
  }
}

}  // namespace residua::batched::detail
