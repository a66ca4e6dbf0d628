// A panel of C - A'B, which is where a factorisation spends its time. It is loaded, updated, solved for and
// stored in one trip through the registers.
#pragma once

#include <algorithm>
#include <cstddef>

#include <residua/batched/detail/cpu/dense/matrix.hpp>
#include <residua/batched/detail/cpu/dense/panel_pivots.hpp>
#include <residua/batched/detail/cpu/dense/simd.hpp>

namespace residua::batched::detail {

// A'B, where both have `depth` rows.
template <class T>
struct product_term {
  const T* A = nullptr;
  const T* B = nullptr;
  int depth = 0;
};

// to = scale * C - the terms. All but C have the pitch of `to`.
template <class T>
struct dense_update {
  matrix_view<T> to;
  matrix_view<const T> C;  // It is read in whole panels and registers, and may be `to`.
  T scale;
  int columns;  // Those of C beyond count as zero.
  product_term<T> terms[2];
  bool is_lower = false;  // Whether `to` and B are lower triangular. Tiles above the diagonal are left out.

  product_term<T>& add_term(const T* A, const T* B, int depth = 0) {
    product_term<T>& term = terms[terms[0].A == nullptr ? 0 : 1];
    term = {A, B, depth};
    return term;
  }
};

// One panel by `Width` registers, from that row and column.
template <class V, int Width, class T>
RESIDUA_SIMD_INLINE void update_tile(const dense_update<T>& update, const panel_pivots<T>* pivots, int row,
                                     int column) {
  const std::ptrdiff_t pitch = update.to.pitch;
  const int first = update.is_lower ? column : 0;
  V tile[Width][panel_rows];
  RESIDUA_SIMD_UNROLL
  for (int i = 0; i < panel_rows; ++i) {
    const T* const from = update.C.at(row + i, column);
    prefetch<Width * sizeof(V)>(from + panel_rows * update.C.pitch);
    RESIDUA_SIMD_UNROLL
    for (int j = 0; j < Width; ++j) tile[j][i] = V::load(from + j * V::lanes) * update.scale;
    tile[Width - 1][i] =
        tile[Width - 1][i].first(std::min(update.columns - column - (Width - 1) * V::lanes, int{V::lanes}));
  }
  for (const product_term<T>* term = update.terms; term != update.terms + 2 && term->A != nullptr; ++term) {
    for (std::ptrdiff_t p = first * pitch; p < term->depth * pitch; p += pitch) {
      V across[Width];
      RESIDUA_SIMD_UNROLL
      for (int j = 0; j < Width; ++j) across[j] = V::load(term->B + column + p + j * V::lanes);
      RESIDUA_SIMD_UNROLL
      for (int i = 0; i < panel_rows; ++i) {
        const T& down = (term->A + row)[p + i];
        RESIDUA_SIMD_UNROLL
        for (int j = 0; j < Width; ++j) tile[j][i].subtract_product(across[j], down);
      }
    }
  }
  if (pivots != nullptr) pivots->template solve<Width>(tile);
  T* const to = update.to.at(row, column);
  RESIDUA_SIMD_UNROLL
  for (int i = 0; i < panel_rows; ++i) {
    RESIDUA_SIMD_UNROLL
    for (int j = 0; j < Width; ++j) tile[j][i].store(to + i * pitch + j * V::lanes);
  }
}

// The panel at `row`, from the register at `column` on. With `pivots`, it is solved for by them.
template <class Set, class T>
RESIDUA_SIMD_INLINE void update_panel(const dense_update<T>* update, const panel_pivots<T>* pivots, int row,
                                      int column) {
  using V = simd<T, Set::bytes>;
  const int end = update->is_lower ? std::min(row + panel_rows, update->columns) : update->columns;
  while (column < end) {
    const int registers = (update->columns - column + V::lanes - 1) / V::lanes;
    // A tile of one register has too few sums under way, so four go as two and two.
    if (registers == 1) {
      update_tile<V, 1>(*update, pivots, row, column);
      column += V::lanes;
    } else if (registers == 2 || registers == 4) {
      update_tile<V, 2>(*update, pivots, row, column);
      column += 2 * V::lanes;
    } else {
      update_tile<V, 3>(*update, pivots, row, column);
      column += 3 * V::lanes;
    }
  }
}

// A kernel calls this one, which is compiled once for each set.
template <class Set, class T>
RESIDUA_SIMD_INLINE void run_update(const dense_update<T>& update, int row, int column = 0,
                                    const panel_pivots<T>* pivots = nullptr) {
  Set::template run<update_panel<Set, T>>(&update, pivots, row, column);
}

}  // namespace residua::batched::detail
