// The Cholesky factor of a panel's diagonal block, and the triangular solve with it.
#pragma once

#include <cmath>
#include <concepts>

#include <residua/batched/detail/cpu/dense/matrix.hpp>
#include <residua/batched/detail/cpu/dense/simd.hpp>
#include <residua/core/detail/arithmetic.hpp>

namespace residua::batched::detail {

// Gives 1 / pivot and its root, and returns whether those are positive and finite.
template <std::floating_point T>
RESIDUA_SIMD_INLINE bool invert_pivot(T pivot, T& inverse, T& root) {
  inverse = 1 / pivot;
  root = std::sqrt(std::fabs(inverse));  // The compiler then knows that errno stays as it is.
  return inverse > 0 && inverse <= residua::detail::limits<T>::max;
}

// The block is L E L', with a unit L, so that no pivot waits for a square root.
template <class T>
struct panel_pivots {
  T lower[panel_rows][panel_rows];
  T scale[panel_rows];  // E^-1/2

  // Reads the upper triangle, and returns false if a pivot fails. Rows from `count` on are padding, and
  // affect no other row.
  RESIDUA_SIMD_INLINE bool factor(matrix_view<T> block, int count) {
    T upper[panel_rows][panel_rows];  // E L'
    *this = {};
    RESIDUA_SIMD_UNROLL
    for (int i = 0; i < panel_rows; ++i) {
      if (i == count) break;
      RESIDUA_SIMD_UNROLL
      for (int j = i; j < panel_rows; ++j) {
        upper[i][j] = *block.at(i, j);
        RESIDUA_SIMD_UNROLL
        for (int p = 0; p < i; ++p) upper[i][j] = upper[i][j] - lower[i][p] * upper[p][j];
      }
      T inverse;
      if (!invert_pivot(upper[i][i], inverse, scale[i])) return false;
      RESIDUA_SIMD_UNROLL
      for (int j = i + 1; j < panel_rows; ++j) lower[j][i] = upper[i][j] * inverse;
    }
    return true;
  }

  // Multiplies a tile by E^-1/2 L^-1.
  template <int Width, class V>
  RESIDUA_SIMD_INLINE void solve(V (*tile)[panel_rows]) const {
    RESIDUA_SIMD_UNROLL
    for (int p = 0; p < panel_rows; ++p) {
      RESIDUA_SIMD_UNROLL
      for (int j = 0; j < Width; ++j) {
        RESIDUA_SIMD_UNROLL
        for (int i = p + 1; i < panel_rows; ++i) tile[j][i].subtract_product(tile[j][p], lower[i][p]);
        tile[j][p] = tile[j][p] * scale[p];
      }
    }
  }
};

}  // namespace residua::batched::detail
