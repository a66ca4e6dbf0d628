// The Cholesky factor of one tile, inverted, in the registers of a warp.
#pragma once

#include <cmath>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/block/detail/tile/tile.cuh>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// As `pivot_root`, without the branches of the device's own root in double. A subnormal pivot fails there.
template <class F>
RESIDUA_DEVICE F tile_pivot_root(F pivot) {
#ifdef __CUDA_ARCH__
  if constexpr (!limits<F>::single) {
    double root;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(root) : "d"(pivot));
    const double error = std::fma(-pivot * root, root, 1.0);  // Under 2^-19, and Halley's step cubes it.
    return std::fma(std::fma(0.375, error, 0.5), error * root, root);
  }
#endif
  return pivot_root(pivot);
}

// C -= a b', for columns that the lanes at place `holder` of each row hold. The other lanes hold zero.
template <class F>
RESIDUA_DEVICE void subtract_outer_product([[maybe_unused]] const tile_warps& warps, fragment<F>& C, F a, F b,
                                           [[maybe_unused]] int holder) {
  if constexpr (has_tensor_cores<F>) {
    add_on_tensor_cores(C, -a, b);
  } else {
    const F of_row = __shfl_sync(all_lanes, a, 4 * warps.row() + holder);
    RESIDUA_UNROLL
    for (int e = 0; e < 2; ++e)
      C.element[e] -= of_row * __shfl_sync(all_lanes, b, 4 * (warps.column() + e) + holder);
  }
}

// G^-T, where the lower triangle of A is that of G G'. Right-looking Cholesky on [A; I], for each pivot p:
//
//   g = A(:, p) / sqrt(A(p, p))     A -= g g'
//   z = I(:, p) / sqrt(A(p, p))     I -= z g'     z is column p of G^-T
//
// Past its first `pivots` rows and columns, A is the identity. A pivot that fails leaves NaN or Inf in all
// later ones' elements of the diagonal, and in its own.
template <class F>
RESIDUA_DEVICE fragment<F> transposed_inverse_factor(const tile_warps& warps, fragment<F> A, int pivots) {
  const auto entry = [&](int row, int column) {
    return __shfl_sync(all_lanes, A.element[column % 2], 4 * row + column / 2);
  };
  fragment<F> I = warps.identity<F>();
  fragment<F> result = warps.column() < pivots ? fragment<F>{} : I;
  F pivot = entry(0, 0);
  RESIDUA_UNROLL
  for (int p = 0; p < tile_edge; ++p) {
    if (p > 0 && p % 2 == 0 && p >= pivots) break;
    const F root = tile_pivot_root(pivot);
    const F held_root = select(warps.column() == p / 2 * 2, root, F(0));
    const F z = I.element[p % 2] * held_root;
    result.element[p % 2] += z;
    if (p + 1 == tile_edge) break;
    // Every lane works out the next pivot itself, so that only two steps lie between one root and the next.
    const F below = entry(p + 1, p) * root;
    pivot = entry(p + 1, p + 1) - below * below;
    const F g = A.element[p % 2] * held_root;
    subtract_outer_product(warps, A, g, g, p / 2);
    subtract_outer_product(warps, I, z, g, p / 2);
  }
  return result;
}

}  // namespace residua::block::detail
