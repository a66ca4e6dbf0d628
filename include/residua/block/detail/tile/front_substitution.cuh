// Substitution at one eliminated knot, in two steps each way, with a barrier between them:
//
//   forward    y = G^-1 v            v(right) -= Wr y     v(left) -= Wl y
//   backward   t = y - Wr' xr - Wl' xl     x = G^-T t
//
// Vectors are padded to whole tiles. The neighbours' are one vector, the right one's and then the left one's,
// as the couplings lie in the front. Each step calls emit(row, value) from one thread, and has no barrier.
#pragma once

#include <residua/block/detail/simt/warp.cuh>
#include <residua/block/detail/tile/front.cuh>
#include <residua/block/detail/tile/tile.cuh>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// Calls add(k, fragment of tile(k)) for k in [first, end). `InFlight` loads are under way together, as
// a factor may be in global memory.
template <int InFlight, class F, class Tile, class Add>
RESIDUA_DEVICE void for_each_loaded(const tile_warps& warps, int first, int end, Tile tile, Add add) {
  RESIDUA_UNROLL_BY(1)
  for (; first < end; first += InFlight) {
    fragment<F> loaded[InFlight];
    RESIDUA_UNROLL
    for (int k = 0; k < InFlight; ++k) loaded[k] = warps.load(tile(min_of(first + k, end - 1)));
    RESIDUA_UNROLL
    for (int k = 0; k < InFlight; ++k) {
      if (k == 0 || first + k < end) add(first + k, loaded[k]);
    }
  }
}

// Row i of tiles, from column `first` on, times v. The four lanes of a fragment's row get that row's element.
template <int InFlight, class F>
RESIDUA_DEVICE F row_times(const tile_warps& warps, const front<F>& knot, int i, int first, const F* v) {
  fragment<F> sum{};
  const F* row = knot.at(i, 0);
  for_each_loaded<InFlight, F>(
      warps, first, knot.size, [&](int k) { return row + k * tile_elements; },
      [&](int k, const fragment<F>& tile) {
        const auto pair = *reinterpret_cast<const fragment<F>*>(v + (k * tile_edge + warps.column()));
        sum.element[0] += tile.element[0] * pair.element[0];
        sum.element[1] += tile.element[1] * pair.element[1];
      });
  return prompt_lane_sum<4>(sum.element[0] + sum.element[1]);
}

// The element of a column's product that a lane receives. Those of the first eight lanes differ.
RESIDUA_DEVICE int column_of_sum(const tile_warps& warps) { return warps.column() + (warps.row() & 1); }

// The transpose of rows [first, end) of a column of tiles, times v.
template <int InFlight, class F, class Tile>
RESIDUA_DEVICE F column_times(const tile_warps& warps, Tile tile_of_row, int first, int end, const F* v) {
  fragment<F> sum{};
  for_each_loaded<InFlight, F>(warps, first, end, tile_of_row, [&](int i, const fragment<F>& tile) {
    const F element = v[i * tile_edge + warps.row()];
    sum.element[0] += tile.element[0] * element;
    sum.element[1] += tile.element[1] * element;
  });
  const bool is_odd = (warps.row() & 1) != 0;
  const F pair = select(is_odd, sum.element[1], sum.element[0]) +
                 from_partner_lane(select(is_odd, sum.element[0], sum.element[1]), 4);
  return (pair + from_partner_lane(pair, 8)) + (from_partner_lane(pair, 16) + from_partner_lane(pair, 24));
}

// G^-1 v
template <int InFlight, class F, class Emit>
RESIDUA_DEVICE void times_inverse(const tile_warps& warps, const front<F>& knot, const F* v, Emit emit) {
  RESIDUA_UNROLL_BY(1)
  for (int j = warps.own; j < knot.size; j += warps.count) {
    const F sum = column_times<InFlight>(warps, [&](int i) { return knot.at(i, j); }, 0, j + 1, v);
    if (warps.lane < tile_edge) emit(j * tile_edge + column_of_sum(warps), sum);
  }
}

// start(row) - [Wr; Wl] y
template <int InFlight, class F, class Start, class Emit>
RESIDUA_DEVICE void minus_couplings(const tile_warps& warps, const front<F>& knot, const F* y, Start start,
                                    Emit emit) {
  RESIDUA_UNROLL_BY(1)
  for (int i = knot.first_coupling() + warps.own; i < knot.end_of_couplings(); i += warps.count) {
    const int row = (i - knot.size) * tile_edge + warps.row();
    const F before = warps.column() == 0 ? start(row) : F(0);
    const F sum = row_times<InFlight>(warps, knot, i, 0, y);
    if (warps.column() == 0) emit(row, before - sum);
  }
}

// y - [Wr; Wl]' [xr; xl]
template <int InFlight, class F, class Emit>
RESIDUA_DEVICE void minus_transposed_couplings(const tile_warps& warps, const front<F>& knot, const F* y,
                                               const F* neighbours, Emit emit) {
  RESIDUA_UNROLL_BY(1)
  for (int j = warps.own; j < knot.size; j += warps.count) {
    const int row = j * tile_edge + column_of_sum(warps);
    const F before = y[row];
    const F* top = knot.at(knot.size, j);
    const F sum = column_times<InFlight>(
        warps, [&](int i) { return top + i * knot.size * tile_elements; }, knot.first_coupling() - knot.size,
        knot.end_of_couplings() - knot.size, neighbours);
    if (warps.lane < tile_edge) emit(row, before - sum);
  }
}

// G^-T t
template <int InFlight, class F, class Emit>
RESIDUA_DEVICE void times_transposed_inverse(const tile_warps& warps, const front<F>& knot, const F* t,
                                             Emit emit) {
  RESIDUA_UNROLL_BY(1)
  for (int i = warps.own; i < knot.size; i += warps.count) {
    const F sum = row_times<InFlight>(warps, knot, i, i, t);
    if (warps.column() == 0) emit(i * tile_edge + warps.row(), sum);
  }
}

}  // namespace residua::block::detail
