// D^-1 by a block of threads: in registers where a block is small, and else by preconditioner_steps.hpp.
#pragma once

#include <cmath>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/pcg/preconditioner_steps.hpp>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// `gauss_jordan_column` on every pivot, with column j in lane j of a subwarp of `Lanes`. By symmetry, element
// p of every lane's column makes up column p.
template <int Lanes, int PaddedN, class T>
RESIDUA_DEVICE void gauss_jordan_in_lanes(T (&column)[PaddedN], int n, int lane) {
  const int j = lane % Lanes;
  RESIDUA_UNROLL
  for (int p = 0; p < PaddedN; ++p) {
    if (p >= n) break;
    const T found = __shfl_sync(all_lanes, column[p], p, Lanes);
    const T pivot = select(found == 0, T(1), found);
    const T root = inverse_root(std::fabs(pivot));
    const T signed_root = std::copysign(root, pivot);
    const T scaled = select(j == p, -root, column[p] * root);
    const T multiplier = scaled * std::copysign(T(1), pivot);
    const T kept = select(j == p, T(0), T(1));
    RESIDUA_UNROLL
    for (int i = 0; i < PaddedN; ++i) {
      if (i != p)
        column[i] = std::fma(-__shfl_sync(all_lanes, scaled, i, Lanes), multiplier, kept * column[i]);
    }
    column[p] = scaled * signed_root;
  }
}

template <int PaddedN, class T>
RESIDUA_DEVICE void invert_in_lanes(block_group group, T* Pinv, const T* S, extent size, knot_range range) {
  constexpr int lanes = power_of_two_above(PaddedN);
  constexpr int knots_per_warp = warp_size / lanes;
  const int n = size.state_size;
  const int count = group.warp() < group.full_warps() ? range.count : 0;
  RESIDUA_UNROLL_BY(1)
  for (int base = group.warp() * knots_per_warp; base < count; base += group.full_warps() * knots_per_warp) {
    const int lane = group.with_opaque_rank().lane();
    const int index = base + lane / lanes;
    const int rows = index < count && lane % lanes < n ? n : 0;
    const int top = rows == 0 ? 0 : (range.first + index) * n * size.strip_width() + n + lane % lanes;
    T column[PaddedN];
    RESIDUA_UNROLL
    for (int i = 0; i < PaddedN; ++i) column[i] = i < rows ? S[top + i * size.strip_width()] : 0;
    gauss_jordan_in_lanes<lanes>(column, n, lane);
    RESIDUA_UNROLL
    for (int i = 0; i < PaddedN; ++i) {
      if (i < rows) Pinv[top + i * size.strip_width()] = -column[i];
    }
  }
  __syncthreads();
}

// As `invert_diagonal_in_memory`, for a state size of at most `PaddedN`, or of any size where that is 0.
template <int PaddedN, class T>
RESIDUA_DEVICE void invert_diagonal(block_group group, T* Pinv, const T* S, extent size, knot_range range) {
  if constexpr (PaddedN > 0) {
    if (group.full_warps() > 0) return invert_in_lanes<PaddedN>(group, Pinv, S, size, range);
  }
  return invert_diagonal_in_memory(group, Pinv, S, size, range);
}

}  // namespace residua::block::detail
