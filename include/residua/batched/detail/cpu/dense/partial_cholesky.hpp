// The partial Cholesky factorisation of blocks that stand side by side. With D = G G',
//
//   [D | B | I]  becomes  [G' | G^-1 B | G^-1]
//
// It goes down by panels. Each takes the updates of all the rows above it, and is then solved for by the factor
// of its own diagonal block.
#pragma once

#include <span>

#include <residua/batched/detail/cpu/dense/matrix.hpp>
#include <residua/batched/detail/cpu/dense/panel_pivots.hpp>
#include <residua/batched/detail/cpu/dense/simd.hpp>
#include <residua/batched/detail/cpu/dense/update.hpp>

namespace residua::batched::detail {

// Each block is given as a `dense_update` with at most one term, and ends in its `to`. All have one pitch. Only
// the upper triangle of D counts, and only that of G' is valid. A block beside D may be `is_lower` if it has no
// term. Returns false at a pivot that fails.
template <class Set, class T>
RESIDUA_SIMD_INLINE bool partial_cholesky(dense_update<T>& D, std::span<dense_update<T>> beside) {
  using V = simd<T, Set::bytes>;
  const int n = D.columns;
  const auto with_rows_above = [G = D.to.data](dense_update<T>& block, int row) -> dense_update<T>& {
    const bool has_own_term = block.terms[0].A != nullptr && block.terms[0].A != G;
    block.terms[has_own_term ? 1 : 0] = {G, block.to.data, row};
    return block;
  };
  panel_pivots<T> pivots[2];
  for (int row = 0, turn = 0; row < n + panel_rows; row += panel_rows, turn = 1 - turn) {
    const int first = row / V::lanes * V::lanes;
    if (row < n) {
      run_update<Set>(with_rows_above(D, row), row, first);
      if (!pivots[turn].factor(D.to.from(row, row), n - row)) return false;
    }
    // The other blocks are a panel behind, which gives the processor work while it waits for the divisions.
    if (row > 0) {
      for (dense_update<T>& block : beside)
        run_update<Set>(with_rows_above(block, row - panel_rows), row - panel_rows, 0, &pivots[1 - turn]);
    }
    for (int c = first; row < n && c < n; c += V::lanes) {
      V tile[1][panel_rows];
      RESIDUA_SIMD_UNROLL
      for (int i = 0; i < panel_rows; ++i) tile[0][i] = V::load(D.to.at(row + i, c));
      pivots[turn].template solve<1>(tile);
      RESIDUA_SIMD_UNROLL
      for (int i = 0; i < panel_rows; ++i) tile[0][i].store(D.to.at(row + i, c));
    }
  }
  return true;
}

}  // namespace residua::batched::detail
