// The elimination of elimination.hpp for a factor that `fits_lanes`. Shuffles replace the barrier of each
// pivot.
#pragma once

#include <residua/block/detail/cholesky/elimination.hpp>
#include <residua/block/detail/cholesky/factor_view.hpp>
#include <residua/block/detail/cholesky/knot_lanes.cuh>
#include <residua/block/detail/cholesky/multiply_add.hpp>
#include <residua/block/detail/cholesky/register_elimination.cuh>
#include <residua/block/detail/cholesky/schur_tile.cuh>
#include <residua/block/detail/simt/vec.hpp>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// With `FusesForward`, it also does the forward substitution, at a quarter of the cost of a separate one.
// `InTiles` suits a factor in shared memory, and threads with 128 registers.
template <class T, bool FusesForward = false, bool InTiles = false>
struct elimination_in_lanes {
  forward_vectors<T> vectors{};

  // Eliminates the knots of a level, with a block of at least one full warp. Ends on a barrier.
  template <class Group, class Factor>
  RESIDUA_DEVICE void operator()(Group group, const Factor& factor, level at) const {
    using lane_type = knot_lane<Factor::padded_n>;
    // No other knot of the level touches what a knot reads or updates, so its own lanes can go straight on.
    using own_tile = schur_tile<Factor, 2>;
    constexpr bool updates_alone = InTiles && own_tile::count <= 2 * lane_type::half;
    const bool has_neighbours = !at.is_root(factor.system.knots);
    const int busy = ceil_div(at.count(), lane_type::knots_per_warp) * warp_size;
    const bool has_help = InTiles && busy + at.count() * helpers_tile<Factor>::count <= group.size;
    const int number = group.rank & (2 * lane_type::half - 1);
    lane_type::for_each(group.with_opaque_rank(), factor.system, at, [&](const lane_type& lane) {
      eliminate(factor, lane, lane.right ? lane.neighbour : lane.knot,
                has_right_updates(lane.knot, at, factor.system.knots));
      if constexpr (updates_alone) {
        __syncwarp();
        if (!has_help && has_neighbours && lane.has_knot && number < own_tile::count)
          own_tile(factor, schur_sides::of(factor, at, lane.knot), number).update(factor);
      }
    });
    if constexpr (InTiles) {
      if (has_help && has_neighbours) help_to_update(group.with_opaque_rank().rank - busy, factor, at);
    }
    __syncthreads();
    if constexpr (!updates_alone) {
      if (!has_help) update_neighbours(group, factor, at);
    }
  }

  // Each lane takes a column of its coupling, and one of D in the left half or of the identity in the right.
  // What a lane without a part works out goes nowhere. Its coupling is in the left slot of `coupling_knot`.
  template <class Factor, int Size>
  RESIDUA_DEVICE void eliminate(const Factor& factor, const knot_lane<Size>& lane, int coupling_knot,
                                bool has_updates) const {
    const bool has_coupling = lane.has_column && lane.has_neighbour;
    T square[Size];
    T coupling[Size];
    T pivot = 1;
    RESIDUA_UNROLL
    for (int i = 0; i < Size; ++i) square[i] = lane.template unit<T>(i);
    if (!lane.right) {
      gather_column(square, factor, lane.knot, slot::diagonal, lane.c, has_updates);
      pivot = factor.column(lane.knot, slot::diagonal, lane.c)[lane.c];
      if (has_updates) pivot += factor.column(lane.knot, slot::right, lane.c)[lane.c];
    }
    load_vecs<Factor::width>(coupling, factor.column(coupling_knot, slot::left, lane.c));
    __syncwarp();  // Both halves have read the slots that they will overwrite.

    T value = 0;
    T y = 0;
    T update = 0;
    if constexpr (FusesForward) {
      const forward_step<T> step(vectors, factor, lane);
      value = step.value();
      apply_pivots<Factor::fused>(square, coupling, pivot, lane, value, y, update);
      step.finish(y, update);
    } else {
      apply_pivots<Factor::fused>(square, coupling, pivot, lane, value, y, update);
    }

    if (lane.has_column && lane.right)
      store_vecs<Factor::width>(factor.column(lane.knot, slot::diagonal, lane.c), square);
    if (has_coupling) store_vecs<Factor::width>(factor.column(lane.knot, lane.side(), lane.c), coupling);
  }

 private:
  template <class Factor>
  using helpers_tile = schur_tile<Factor, 2, 1>;

  // One warp alone issues instructions slowly. So where a level leaves enough threads idle, they find their
  // tiles during the elimination, and take over after a barrier. Those that eliminate have negative ranks.
  template <class Factor>
  static RESIDUA_DEVICE void help_to_update(int rank, const Factor& factor, level at) {
    using tile_type = helpers_tile<Factor>;
    const auto item = static_cast<unsigned>(rank);
    const bool helps = item < static_cast<unsigned>(at.count() * tile_type::count);
    tile_type tile;
    if (helps) {
      const int knot = at.eliminated(static_cast<int>(item / tile_type::count));
      tile = {factor, schur_sides::of(factor, at, knot), item % tile_type::count};
      tile.materialise();
    }
    __syncthreads();
    if (helps) tile.update(factor);
  }

  // The right-hand side is a row under D, with `value` in the left half. Gives y and the neighbour's update.
  template <bool Fused, int Size>
  static RESIDUA_DEVICE void apply_pivots(T (&square)[Size], T (&coupling)[Size], T pivot,
                                          const knot_lane<Size>& lane, T value, T& y, T& update) {
    // Each lane updates a copy of its own pivot, so that only one shuffle lies between two roots.
    pivot = finite_or_nan(pivot);
    T next_pivot = lane.from_lane(pivot, 0);
    RESIDUA_UNROLL
    for (int p = 0; p < Size; ++p) {
      const T root = quick_inverse_root(next_pivot);
      square[p] *= root;
      coupling[p] *= root;
      pivot = minus_product<Fused>(pivot, square[p], square[p]);
      if (p + 1 < Size) next_pivot = lane.from_lane(pivot, p + 1);
      RESIDUA_UNROLL
      for (int i = p + 1; i < Size; ++i) {
        const T below = lane.from_lane(square[p], i);  // By symmetry, element i of column p of G.
        square[i] = minus_product<Fused>(square[i], below, square[p]);
        coupling[i] = minus_product<Fused>(coupling[i], below, coupling[p]);
      }
      if constexpr (FusesForward) {
        const T y_p = lane.from_lane(value, p) * root;
        value -= square[p] * y_p;
        update += coupling[p] * y_p;
        y += lane.template unit<T>(p) * y_p;
      }
    }
  }
};

}  // namespace residua::block::detail
