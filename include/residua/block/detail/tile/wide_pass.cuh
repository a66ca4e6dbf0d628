// Whether one pass with a factor in double has solved a system in float.
//
// It is final if, before x is rounded, it solves every row to far more digits than float has, and S is not
// flat along x. Its error is then less than that of rounding, unless float cannot tell S from a singular
// matrix. The factor reads one triangle, so an S that is symmetric only up to rounding fails the test.
// Refinement then decides.
#pragma once

#include <cmath>
#include <type_traits>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/cholesky/factored_cg.cuh>
#include <residua/block/detail/pcg/streamed_product.cuh>
#include <residua/block/detail/simt/block_sum.cuh>
#include <residua/block/detail/system.hpp>
#include <residua/core/annotations.hpp>
#include <residua/stop/detail/convergence.hpp>
#include <residua/stop/detail/scaled_tests.hpp>

namespace residua::block::detail {

// A row of S x, for x as the pass left it and for x as the caller will get it.
struct products_with_x {
  double unrounded = 0;
  double rounded = 0;
  float magnitude = 0;

  RESIDUA_DEVICE void add_product(float entry, double x) {
    const auto narrow = static_cast<float>(x);
    unrounded += entry * x;
    rounded += double{entry} * narrow;
    magnitude += std::fabs(entry) * std::fabs(narrow);
  }
  RESIDUA_DEVICE products_with_x operator+(const products_with_x& other) const {
    return {unrounded + other.unrounded, rounded + other.rounded, magnitude + other.magnitude};
  }
};

// The system's b and the pass's x start at the block's own knots, and x has a halo. `partials` has three
// rows. If it returns true, it has completed `result`, which holds the steps so far. Follows a barrier.
template <int PaddedN, class Group, class Exchange>
RESIDUA_DEVICE bool accepts_wide_pass(Group group, const system_view<float>& system, double* wide_x,
                                      Exchange& exchange, const stop_rule<float>& stop, double* partials,
                                      solve_result<float>& result) {
  using rows = std::conditional_t<fits_lanes(PaddedN), tiling<4, 8, 6, true>, tiling<6, 16, 4, true>>;
  constexpr double backward_error = 0x1p-40;
  const extent size = system.size;
  const knot_range own = exchange.own_knots(size);
  const int first_row = own.first * size.state_size;
  const float sign = definite_sign(system.S, size);
  exchange.exchange_halo(wide_x);

  // In double no product of floats leaves the range. The sums are r.r, b.b, and x'Sx - epsilon x'Dx as in
  // scaled_tests.hpp. A row that fails its test makes the last NaN.
  double sums[3] = {};
  const auto test_row = [&](int i, const products_with_x& Sx) {
    const float b = system.b[i];
    const auto x = static_cast<float>(wide_x[i]);
    const double r = b - Sx.rounded;
    const float diagonal = std::fabs(system.S[size.diagonal_entry(first_row + i)]);
    const residua::detail::row_sizes<float> row{
        std::fabs(static_cast<float>(r)), std::fabs(b), diagonal, Sx.magnitude,
        residua::detail::coupling_of(Sx.magnitude, diagonal * std::fabs(x))};
    sums[0] += r * r;
    sums[1] += double{b} * b;
    if (!row.is_pinned()) sums[2] += x * (sign * Sx.rounded - double{limits<float>::epsilon} * diagonal * x);
    const bool is_exact = std::fabs(b - Sx.unrounded) <= backward_error * (row.magnitude + row.rhs);
    if (!is_exact || !row.is_solved(0) || !is_finite(row.magnitude + row.rhs)) sums[2] = limits<double>::nan;
  };
  streamed_product<rows, products_with_x, /*InPairs=*/true>(group, system.S + first_row * size.strip_width(),
                                                            wide_x, size, own, test_row);
  RESIDUA_UNROLL
  for (int i = 0; i < 3; ++i) group_sum(group, partials, i).store_partial(sums[i]);
  group.sync();
  RESIDUA_UNROLL
  for (int i = 0; i < 3; ++i) sums[i] = group_sum(group, partials, i).sum();
  exchange.add_up(sums);

  using squares = residua::detail::square_sum<float>;
  const residual_norms<float> norms{squares{sums[0]}.root(), squares{sums[1]}.root(), 0, 0};
  const resolved_rule<float> rule = resolve(stop, size.unknowns());
  const bool is_near_underflow = norms.max_residual() != norms.residual;
  if (!(sums[2] >= 0) || !norms.finite() || is_near_underflow) return false;
  if (!rule.no_tolerance && !(norms.residual <= rule.target(norms.rhs))) return false;
  // A limit of no steps asks for one unrefined pass, which ends as `iteration_limit` on every path.
  const bool is_unrefined = rule.no_tolerance && rule.max_iterations == 0 && norms.residual > 0;
  result = make_result(is_unrefined ? solve_status::iteration_limit : solve_status::converged,
                       result.iterations, norms.residual, norms.rhs);
  return true;
}

}  // namespace residua::block::detail
