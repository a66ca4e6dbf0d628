// Products of a matrix of any size with a vector. A warp takes a row of tiles at a time. They are compiled
// once, and take copies of their arguments, which travel in registers.
#pragma once

#include <type_traits>

#include <residua/control/detail/arrays.hpp>
#include <residua/control/detail/dense/register_matrix.cuh>
#include <residua/control/detail/dense/tile_matrix.cuh>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// Calls use(count, as a type), with the count held between `First` and `Last`.
template <int First, int Last, class Use>
RESIDUA_DEVICE void with_constant(int count, Use use) {
  if constexpr (First == Last) {
    use(std::integral_constant<int, First>{});
  } else if (count <= (First + Last) / 2) {
    with_constant<First, (First + Last) / 2>(count, use);
  } else {
    with_constant<(First + Last) / 2 + 1, Last>(count, use);
  }
}

// Eight entries of  start + sign A x,  or of A'x, from `top` on. The warps meet `meetings` times before x is
// read, and the tiles are under way meanwhile.
template <bool Transposed>
RESIDUA_DEVICE fragment multiply_row(const tile_warps& warps, const double* start, double sign,
                                     const tile_matrix& A, const double* x, int top, int meetings) {
  constexpr int in_flight = 9;
  const int depth = Transposed ? A.rows : A.columns;
  const fragment before = start != nullptr ? load_entries(warps, start + top) : fragment{};
  double sum = 0;
  RESIDUA_UNROLL_BY(1)
  for (int left = 0; left < depth; left += in_flight * tile_edge, meetings = 0) {
    with_constant<1, in_flight>((depth - left) / tile_edge, [&](auto count) {
      constexpr int tiles = decltype(count)::value;
      const auto row =
          load<1, tiles, Transposed>(warps, Transposed ? A.block(left, top, 0, 0) : A.block(top, left, 0, 0));
      meet(warps, meetings);
      sum += lane_product(row, 0, load_vector<tiles>(warps, x + left));
    });
  }
  __syncwarp();  // They may be stored in `start`.
  return plus_row_sums(warps, before, sign * sum);
}

template <bool Transposed>
RESIDUA_DEVICE_OUT_OF_LINE void multiply_by_rows(tile_warps warps, double* y, const double* start,
                                                 double sign, tile_matrix A, const double* x) {
  RESIDUA_UNROLL_BY(1)
  for (int top = warps.own * tile_edge; top < (Transposed ? A.columns : A.rows);
       top += warps.count * tile_edge)
    store_entries(warps, y + top, multiply_row<Transposed>(warps, start, sign, A, x, top, 0));
  meet(warps);
}

// The rows of all the links are dealt to the warps in order, and a barrier follows each link. So the warps
// that a link leaves over are already loading the next. Each vector is handed on through the scratch, as a
// load of what has just been stored in global memory waits for the L2 cache.
template <bool Transposed>
RESIDUA_DEVICE_OUT_OF_LINE void recur_by_rows(tile_warps warps, chain<by_tiles> own) {
  int link = 0, met = 0;
  RESIDUA_UNROLL_BY(1)
  for (int top = warps.own * tile_edge;; top += warps.count * tile_edge) {
    RESIDUA_UNROLL_BY(1)
    for (; top >= own.A.rows; top -= own.A.rows) ++link;
    if (link >= own.links) break;
    const chain<by_tiles> rest = own.from(link);
    const auto handed_on = [&](int by) { return own.scratch + (by & 1) * own.A.rows; };
    const fragment entries = multiply_row<Transposed>(
        warps, rest.start, 1, rest.A, link == 0 ? own.x : handed_on(link - 1), top, link - met);
    store_entries(warps, handed_on(link) + top, entries);
    store_entries(warps, rest.to + top, entries);
    // The next link must not wait while this warp finds its next row.
    met = top + warps.count * tile_edge < own.A.rows ? link : link + 1;
    meet(warps, met - link);
  }
  meet(warps, own.links - met);
}

}  // namespace residua::control::detail
