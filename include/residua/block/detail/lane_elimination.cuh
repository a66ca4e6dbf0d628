// The elimination of elimination.hpp for a factor that `fits_lanes`. Shuffles replace the barrier of each
// pivot.
#pragma once

#include <residua/block/detail/elimination.hpp>
#include <residua/block/detail/factor_view.hpp>
#include <residua/block/detail/knot_lanes.cuh>
#include <residua/block/detail/register_elimination.cuh>
#include <residua/block/detail/warp.cuh>
#include <residua/block/detail/words.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// With `Carries`, it takes a right-hand side forward as it goes, at a quarter of the cost of a sweep of its
// own.
template <class T, bool Carries = false>
struct elimination_in_lanes {
  forward_vectors<T> carried{};

  // Eliminates the knots of a level, with a block of at least one full warp. Ends on a barrier.
  template <class Factor>
  RESIDUA_DEVICE void operator()(block_team team, const Factor& factor, level at) const {
    knot_lane<Factor::capacity>::for_each(team, factor.system, at,
                                          [&](const auto& lane) { eliminate(factor, at, lane); });
    __syncthreads();
    update_neighbours(team, factor, at);
  }

 private:
  // Each lane takes a column of its coupling, and one of D in the left half or of the identity in the right.
  template <class Factor, int Size>
  RESIDUA_DEVICE void eliminate(const Factor& factor, level at, const knot_lane<Size>& lane) const {
    const bool has_coupling = lane.has_column && lane.has_neighbour;
    T square[Size];
    T coupling[Size] = {};
    RESIDUA_UNROLL
    for (int i = 0; i < Size; ++i) square[i] = i == lane.c ? 1 : 0;
    if (lane.has_column && !lane.right) gather_column(square, factor, at, lane.knot, slot::diagonal, lane.c);
    if (has_coupling) gather_column(coupling, factor, at, lane.knot, lane.side(), lane.c);
    __syncwarp();  // The left half has read the slots that the right half will overwrite.

    T value = 0;
    T y = 0;
    T lost = 0;
    if constexpr (Carries) {
      const forward_step<T> step(carried, factor.system, at, lane);
      value = step.value();
      apply_pivots(square, coupling, lane, value, y, lost);
      step.finish(y, lost);
    } else {
      apply_pivots(square, coupling, lane, value, y, lost);
    }

    if (lane.has_column && lane.right)
      store_words<Factor::width>(factor.column(lane.knot, slot::diagonal, lane.c), square);
    if (has_coupling) store_words<Factor::width>(factor.column(lane.knot, lane.side(), lane.c), coupling);
  }

  // The right-hand side is a row under D, with `value` in the left half. Gives y and the neighbour's loss.
  template <int Size>
  static RESIDUA_DEVICE void apply_pivots(T (&square)[Size], T (&coupling)[Size], const knot_lane<Size>& lane,
                                          T value, T& y, T& lost) {
    RESIDUA_UNROLL
    for (int p = 0; p < Size; ++p) {
      const T in_pivot_row = square[p];
      const T root = pivot_root(lane.from_lane(in_pivot_row, p));
      square[p] *= root;
      coupling[p] *= root;
      const T square_multiple = square[p] * root;
      const T coupling_multiple = coupling[p] * root;
      RESIDUA_UNROLL
      for (int i = p + 1; i < Size; ++i) {
        const T below = lane.from_lane(in_pivot_row, i);  // By symmetry, element i of column p.
        square[i] -= below * square_multiple;
        coupling[i] -= below * coupling_multiple;
      }
      if constexpr (Carries) {
        const T y_p = lane.from_lane(value, p) * root;
        value -= square[p] * y_p;
        lost += coupling[p] * y_p;
        y = select(lane.c == p, y_p, y);
      }
    }
  }
};

}  // namespace residua::block::detail
