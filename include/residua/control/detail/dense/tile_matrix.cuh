// The matrices of matrix.hpp on the GPU, and a warp's work on their single tiles.
#pragma once

#include <residua/block/detail/simt/warp.cuh>
#include <residua/block/detail/tile/tile.cuh>
#include <residua/control/detail/dense/matrix.hpp>
#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>

namespace residua::control::detail {

using block::detail::tile_edge;
using block::detail::tile_warps;
using fragment = block::detail::fragment<double>;

// Rows of tiles, each of which is stored by rows.
struct by_tiles {
  static constexpr int grain = tile_edge;
  static RESIDUA_HOST_DEVICE constexpr int pitch(int /*rows*/, int columns) { return columns; }
  static RESIDUA_HOST_DEVICE constexpr int index(int i, int j, int pitch) {
    return (i & -grain) * pitch + ((j & -grain) + (i & (grain - 1))) * grain + (j & (grain - 1));
  }
};

using tile_matrix = matrix<by_tiles>;

// The tile of A, or of A', whose corner is at (top, left).
template <bool Transposed = false>
RESIDUA_DEVICE fragment load_tile(const tile_warps& warp, const tile_matrix& A, int top, int left) {
  if constexpr (Transposed) {
    const double* const first =
        A.data + (warp.column() * tile_edge + warp.row()) + (left * A.pitch + top * tile_edge);
    return {{first[0], first[tile_edge]}};
  } else {
    return warp.load(A.data + (top * A.pitch + left * tile_edge));
  }
}
RESIDUA_DEVICE void store_tile(const tile_warps& warp, const tile_matrix& to, int top, int left,
                               const fragment& tile) {
  block::detail::store_anywhere(warp, to.data + (top * to.pitch + left * tile_edge), tile);
}

// The barrier of one warp, or of all the block's, that many times. Warps with different jobs come to it from
// different places, which PTX allows of `barrier.sync` but not of the `bar.sync` behind __syncthreads.
RESIDUA_DEVICE void meet(const tile_warps& warps, int times = 1) {
  RESIDUA_UNROLL_BY(1)
  for (; times > 0; --times) {
    if (warps.count == 1) {
      __syncwarp();
    } else {
#ifdef __CUDA_ARCH__
      asm volatile("barrier.sync 0;" ::: "memory");
#else
      __syncthreads();
#endif
    }
  }
}

// Eight entries of a vector are held as a tile that has them in every row.
RESIDUA_DEVICE fragment load_entries(const tile_warps& warp, const double* first) {
  return *reinterpret_cast<const fragment*>(first + warp.column());
}
RESIDUA_DEVICE void store_entries(const tile_warps& warp, double* first, const fragment& entries) {
  if (warp.row() == 0) *reinterpret_cast<fragment*>(first + warp.column()) = entries;
}

// start(i) + the sum of the terms that the four lanes of row i have, as such entries.
template <class F>
RESIDUA_DEVICE block::detail::fragment<F> plus_row_sums([[maybe_unused]] const tile_warps& warp,
                                                        block::detail::fragment<F> start, F term) {
  if constexpr (block::detail::has_tensor_cores<F> && !residua::detail::double_is_slow) {
    block::detail::fragment<F> sums[1][1] = {{start}};
    block::detail::add_half_products<F>(sums, {{{1}}}, {{{term}}}, 0);  // A quarter of the shuffles' time.
    return sums[0][0];
  } else {
    const F sum = block::detail::lane_sum<4>(term);
    RESIDUA_UNROLL
    for (int e = 0; e < 2; ++e)
      start.element[e] += __shfl_sync(block::detail::all_lanes, sum, 4 * (warp.column() + e));
    return start;
  }
}

// Two shuffles do: the lanes of odd rows send and receive their elements in the other order.
RESIDUA_DEVICE fragment transposed(const tile_warps& warp, const fragment& tile) {
  using block::detail::select;
  const int odd = warp.row() & 1;
  double received[2];
  RESIDUA_UNROLL
  for (int turn = 0; turn < 2; ++turn) {
    received[turn] =
        __shfl_sync(block::detail::all_lanes, select(odd != turn, tile.element[1], tile.element[0]),
                    4 * (warp.column() + (odd ^ turn)) + warp.row() / 2);
  }
  return {{select(odd != 0, received[1], received[0]), select(odd != 0, received[0], received[1])}};
}

// The symmetric tile with the same lower triangle.
RESIDUA_DEVICE fragment mirrored(const tile_warps& warp, fragment tile) {
  const fragment mirror = transposed(warp, tile);
  RESIDUA_UNROLL
  for (int e = 0; e < 2; ++e)
    tile.element[e] =
        block::detail::select(warp.column() + e > warp.row(), mirror.element[e], tile.element[e]);
  return tile;
}

// `entry` is that of the lane's row.
RESIDUA_DEVICE fragment plus_diagonal(const tile_warps& warp, fragment tile, double entry) {
  RESIDUA_UNROLL
  for (int e = 0; e < 2; ++e) tile.element[e] += warp.column() + e == warp.row() ? entry : 0;
  return tile;
}

RESIDUA_DEVICE fragment operator*(double factor, const fragment& tile) {
  return {{factor * tile.element[0], factor * tile.element[1]}};
}

}  // namespace residua::control::detail
