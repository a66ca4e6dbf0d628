// The partial Cholesky factorisation of two blocks that stand side by side. With D = G G',
//
//   [D | B]  becomes  [G' | G^-1 B]
//
// It goes down by panels. Each takes the updates of all the rows above it, and is then solved for by the
// factor of its own diagonal block. G' ends in the form that triangular_solve.hpp takes.
#pragma once

#include <algorithm>
#include <cstddef>

#include <residua/batched/detail/cpu/dense/matrix.hpp>
#include <residua/batched/detail/cpu/dense/panel_pivots.hpp>
#include <residua/batched/detail/cpu/dense/simd.hpp>
#include <residua/batched/detail/cpu/dense/triangular_solve.hpp>
#include <residua/batched/detail/cpu/dense/update.hpp>

namespace residua::batched::detail {

// The rows of scratch that it needs, of the blocks' pitch.
constexpr int cholesky_scratch_rows(int n) { return round_up(n, panel_rows) + 2; }

// Once for any number of factorisations. Each row of I is the one above, moved on by a place, so two rows of
// memory hold them all.
template <class T>
void prepare_cholesky_scratch(matrix_view<T> scratch) {
  std::fill_n(scratch.data, 2 * scratch.pitch, T(0));
  *scratch.at(1) = 1;
}

// Each block is given as a `dense_update` with at most one term, which gains another, and ends in its `to`. B
// may be null. Only the upper triangle of D counts. Returns false at a pivot that fails.
template <class Set, class T>
RESIDUA_SIMD_INLINE bool partial_cholesky(dense_update<T>& D, dense_update<T>* B, matrix_view<T> scratch) {
  using V = simd<T, Set::bytes>;
  const int n = D.columns;
  const matrix_view<T> G = D.to;
  const matrix_view<T> inverses = scratch.from(2, 0);
  product_term<T>& above_D = D.add_term(G.data, G.data);
  product_term<T> unused;
  product_term<T>& above_B = B != nullptr ? B->add_term(G.data, B->to.data) : unused;
  dense_update<T> inverse{inverses, {scratch.at(1), -1}, *scratch.at(1), 0, {}, true};
  panel_pivots<T> pivots[2];
  for (int row = 0, turn = 0; row < n + panel_rows; row += panel_rows, turn = 1 - turn) {
    const int first = row / V::lanes * V::lanes;
    if (row < n) {
      above_D.depth = row;
      run_update<Set>(D, row, first);
      if (!pivots[turn].factor(G.from(row, row), n - row)) return false;
    }
    // These are a panel behind, which gives the processor work while it waits for the divisions.
    if (const int behind = row - panel_rows; behind >= 0) {
      above_B.depth = behind;
      if (B != nullptr) run_update<Set>(*B, behind, 0, &pivots[1 - turn]);
      const int segment = behind / segment_rows * segment_rows;
      inverse.to.data = inverses.at(segment);
      inverse.columns = std::min(n - segment, segment_rows);
      inverse.terms[0] = {G.at(segment, segment), inverse.to.data, behind - segment};
      run_update<Set>(inverse, behind - segment, 0, &pivots[1 - turn]);
    }
    for (int c = first; row < n && c < n; c += V::lanes) {
      V tile[1][panel_rows];
      RESIDUA_SIMD_UNROLL
      for (int i = 0; i < panel_rows; ++i) tile[0][i] = V::load(G.at(row + i, c));
      pivots[turn].template solve<1>(tile);
      RESIDUA_SIMD_UNROLL
      for (int i = 0; i < panel_rows; ++i) tile[0][i].store(G.at(row + i, c));
    }
  }
  for (int c = 0; c < n; c += V::lanes) {
    const int segment = c / segment_rows * segment_rows;
    for (int i = c; i < std::min(segment + segment_rows, n); ++i)
      V::load(inverses.at(i, c - segment)).store(G.at(i, c));
  }
  return true;
}

}  // namespace residua::batched::detail
