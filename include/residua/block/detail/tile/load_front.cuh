// Puts a knot's strip into its front.
#pragma once

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/tile/front.cuh>
#include <residua/block/detail/tile/tile.cuh>
#include <residua/block/slot.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// One strip of sign * S. A front holds its neighbours' rows, which by symmetry are this strip's columns. So a
// warp takes eight rows of the strip, and they become a column of tiles.
template <class T>
struct signed_strip {
  const T* entries;
  int n;
  T sign;

  // `Count` tiles of a block's transpose, down a column from `top`, before the sign. They are padded with
  // zero, and so are those above row `from`.
  template <int Count>
  RESIDUA_DEVICE void load(fragment<T> (&tiles)[Count], const tile_warps& warps, slot which, square_place top,
                           int from = 0) const {
    const int row = top.row * tile_edge + warps.row();
    const int column = top.column * tile_edge + warps.column();
    RESIDUA_UNROLL
    for (int e = 0; e < 2; ++e) {
      const int rows_left = column + e < n ? n - row : 0;
      const T* first = entries + (rows_left > 0 ? (3 * (column + e) + static_cast<int>(which)) * n + row : 0);
      RESIDUA_UNROLL
      for (int k = 0; k < Count; ++k)
        tiles[k].element[e] = k * tile_edge < rows_left && k >= from - top.row ? first[k * tile_edge] : 0;
    }
  }

  template <class F>
  [[nodiscard]] RESIDUA_DEVICE fragment<F> added_to(const fragment<F>& earlier,
                                                    const fragment<T>& loaded) const {
    return {
        {earlier.element[0] + F{sign} * loaded.element[0], earlier.element[1] + F{sign} * loaded.element[1]}};
  }
};

// Calls load(top) for runs of `InFlight` tiles down each column of a square.
template <int InFlight, class Load>
RESIDUA_DEVICE void for_each_run(const tile_warps& warps, int size, Load load) {
  RESIDUA_UNROLL_BY(1)
  for (int run = warps.own; run < ceil_div(size, InFlight) * size; run += warps.count) {
    const square_place at = size <= InFlight ? square_place{0, run} : square_place::in_square(run, size);
    load(square_place{at.row * InFlight, at.column});
  }
}

// Loads the lower triangle of D, padded with the identity, and with `with_right` the right coupling. D is
// added to what is there if `has_updates`. No barrier.
template <int InFlight, class F, class T>
RESIDUA_DEVICE void load_front(const tile_warps& warps, const front<F>& knot, const signed_strip<T>& strip,
                               bool has_updates, bool with_right) {
  for_each_run<InFlight>(warps, knot.size, [&](square_place top) {
    fragment<T> of_D[InFlight];
    fragment<T> of_right[InFlight] = {};
    strip.load(of_D, warps, slot::diagonal, top, top.column);
    if (with_right) strip.load(of_right, warps, slot::right, top);
    const bool pads = top.column * tile_edge + warps.row() >= strip.n;
    RESIDUA_UNROLL
    for (int k = 0; k < InFlight; ++k) {
      const int i = top.row + k;
      if (i >= knot.size) break;
      F* const D = knot.at(i, top.column);
      if (with_right)
        warps.store(knot.at(knot.size + i, top.column), strip.template added_to<F>({}, of_right[k]));
      if (i < top.column) continue;
      fragment<F> earlier{};
      if (has_updates) earlier = warps.load(D);
      warps.store(D, strip.added_to(earlier, of_D[k]));
    }
    if (pads && top.row + InFlight >= knot.size)
      warps.store(knot.at(top.column, top.column), warps.identity<F>());
  });
}

// The left coupling, from the strip. No barrier.
template <int InFlight, class F, class T>
RESIDUA_DEVICE void load_left(const tile_warps& warps, const front<F>& knot, const signed_strip<T>& strip) {
  for_each_run<InFlight>(warps, knot.size, [&](square_place top) {
    fragment<T> of_left[InFlight];
    strip.load(of_left, warps, slot::left, top);
    RESIDUA_UNROLL
    for (int k = 0; k < InFlight; ++k) {
      if (top.row + k >= knot.size) break;
      warps.store(knot.at(2 * knot.size + top.row + k, top.column),
                  strip.template added_to<F>({}, of_left[k]));
    }
  });
}

}  // namespace residua::block::detail
