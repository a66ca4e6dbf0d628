// A solve of the projected system is a success only if that system is the caller's.
//
// A q is never quite zero, and its size cannot tell the rounding of A from a weak link to the ground, nor a
// null q from a smooth one. What it does to x can. The tests compare it with x'A x, in which the units of the
// rows cancel.
#pragma once

#include <cmath>
#include <cuda/std/complex>

#include <residua/sparse/detail/null_balance.hpp>

namespace residua::detail {

/// Both are times the square of `load_findings::inverse_gross`.
struct energy_sums {
  double energy = 0;     ///< x'A x
  double magnitude = 0;  ///< |x|'|A| |x|

  RESIDUA_HOST_DEVICE energy_sums operator+(const energy_sums& other) const {
    return {energy + other.energy, magnitude + other.magnitude};
  }
};

/// `size` is this row of |A| |x|.
template <class T>
RESIDUA_HOST_DEVICE energy_sums energy_terms(const load_findings& load, T x, T Ax, T size) {
  const double factor = load.inverse_gross;
  const wide_t<T> scaled_x = factor * convert<wide_t<T>>(x);
  return {real_product(scaled_x, factor * convert<wide_t<T>>(Ax)),
          size_of(scaled_x) * (factor * size_of(size))};
}

/// The share of x'A x that an A which was stored with fewer digits may put in doubt.
inline constexpr double tolerated_doubt = 1e-3;

/// Whether the load q'A x, which leaks through A q and which no part of b supplies, matters to x. If A is
/// definite, the energy of the error of x is at least |q'A x|^2 / q'A q. `left_out` is Q'(b - A x).
template <class T, unsigned Capacity>
RESIDUA_HOST_DEVICE bool leaks(const load_sums<T, Capacity>& sums, const load_findings& load,
                               const null_coordinates<wide_t<T>, Capacity>& left_out, const energy_sums& x) {
  using real = real_t<T>;
  bool found = false;
  RESIDUA_UNROLL_NULL_VECTORS
  for (unsigned j = 0; j < Capacity; ++j) {
    const double leak = sums.leak.of[j];
    const double lost = cuda::std::abs(sums.net.of[j] - left_out.of[j]);
    const bool is_rounding_of_type = leak <= 2 * limits<real>::epsilon * sums.magnitude ||
                                     lost <= stop_rule<real>::default_relative * sums.gross.of[j];
    const double allowed = leak <= storage_error * sums.magnitude ? tolerated_doubt : null_tolerance;
    if (!is_rounding_of_type &&
        lost * load.inverse_gross > std::sqrt(leak) * std::sqrt(allowed * std::fabs(x.energy)))
      found = true;
  }
  return found;
}

/// Whether a part of b is dropped along vectors that A resists almost as it does x. Eigenvectors
/// escape `leaks`.
template <class T, unsigned Capacity>
RESIDUA_HOST_DEVICE bool drops_solvable_load(const load_sums<T, Capacity>& sums, const load_findings& load,
                                             const energy_sums& x) {
  const double curvature = std::fabs(sums.curvature);
  return load.imbalance > null_tolerance && curvature > limits<real_t<T>>::epsilon * sums.magnitude &&
         curvature / sums.magnitude * x.magnitude > tolerated_doubt * std::fabs(x.energy);
}

/// A null part within a tolerance that the caller gave needs no other excuse.
template <class T, unsigned Capacity>
RESIDUA_HOST_DEVICE solve_result<real_t<T>> with_verdict(
    solve_result<real_t<T>> result, const watched_control<real_t<T>>& control,
    const load_sums<T, Capacity>& sums, const load_findings& load,
    const null_coordinates<wide_t<T>, Capacity>& left_out, const energy_sums& x) {
  const resolved_rule<real_t<T>>& rule = control.convergence.rule;
  const bool succeeded =
      result.converged() || (rule.fixed_budget && result.status == solve_status::iteration_limit);
  if (!succeeded) return result;
  const bool is_tolerated =
      load.is_accepted && !rule.no_tolerance && norm_of(left_out) <= rule.target(control.rhs);
  if (!load.is_accepted) result.status = solve_status::infeasible;
  if (sums.refuting_rows > 0 ||
      (!is_tolerated && (leaks(sums, load, left_out, x) || drops_solvable_load(sums, load, x))))
    result.status = solve_status::breakdown;
  return result;
}

}  // namespace residua::detail
