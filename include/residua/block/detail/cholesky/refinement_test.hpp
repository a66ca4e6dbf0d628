// When CG-based iterative refinement ends. The preconditioner is a Cholesky factorisation F, so z = F^-1 r is
// close to the error of x, as far as F is close to S.
#pragma once

#include <cmath>
#include <cstdint>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/pcg/cg.hpp>
#include <residua/block/detail/pcg/restarted_cg.hpp>
#include <residua/block/detail/pcg/row_tests.hpp>
#include <residua/core/annotations.hpp>
#include <residua/stop/solve_result.hpp>

namespace residua::block::detail {

// Ends an inner solve when the norm that the CG state reports (of r, or after `watch_corrections` of z),
// times a gain, is under a bound while r.z is small too, or when r.z has fallen to a fraction of its start.
//
// If F exceeds S by some ratio along a direction, z understates the error by that ratio, and CG's alpha is
// that large. So for z the gain is the largest alpha so far. Such an F also understates some rows' part of
// r.z, so after a large alpha r.z must fall much further.
template <class T>
struct refinement_criterion {
  static constexpr bool needs_norm = true;
  inner_criterion<T> bounds;
  T max_rz = limits<T>::infinity;
  bool learns_gain = false;
  bool needs_step = false;
  bool is_small = false;
  T gain = 1;

  RESIDUA_HOST_DEVICE void note_step(T alpha) {
    if (learns_gain) gain = max_of(gain, std::fabs(alpha));
    needs_step = false;
  }

  RESIDUA_HOST_DEVICE void note_residual(T rz, T rr) {
    bounds.note_residual(rz, rr);
    is_small = rr * gain * gain < bounds.squared_bound;
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE bool took_long_step() const { return gain > 16; }

  [[nodiscard]] RESIDUA_HOST_DEVICE bool met(T rz, T /*rr*/) const {
    const T depth = took_long_step() ? limits<T>::epsilon : 1;
    return !needs_step && (std::fabs(rz) < depth * bounds.rz_bound || (is_small && std::fabs(rz) <= max_rz));
  }
};

template <class T>
RESIDUA_HOST_DEVICE bool looks_unsolved(const residual_norms<T>& norms) {
  return norms.residual > norms.rhs / 16;
}

// Follows a rule, or without a tolerance refines until corrections stop mattering.
template <class T>
class refinement_test : public restart_scalars<T> {
 public:
  using restart_scalars<T>::convergence, restart_scalars<T>::norms, restart_scalars<T>::found;

  // A `stale` factor is that of an earlier matrix.
  RESIDUA_HOST_DEVICE refinement_test(const resolved_rule<T>& rule, iteration_count iterations, bool stale)
      : restart_scalars<T>{{rule, iterations}}, stale_(stale) {}

  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_stale() const { return stale_; }

  // Recomputes the residual into `norms`. With `refines` false, x is only a guess to keep or replace. A
  // `known` status other than `keep_going` stands.
  RESIDUA_CALLS_EITHER_SIDE
  template <class CgState>
  RESIDUA_HOST_DEVICE solve_status check(CgState& cg, solve_status known, bool refines) {
    solve_status status = known;
    bool tests_rows = false;
    const measurement<T> measured = measure<T>(cg, [&](const residual_norms<T>& first) {
      if (known != keep_going) return false;
      norms = first;
      status = convergence.rule.no_tolerance ? check_without_tolerance() : convergence.check(norms);
      tests_rows = needs_row_tests(status, refines);
      return tests_rows;
    });
    norms = measured.norms;
    found = {};
    if (!tests_rows) return status;
    curvature_ = std::fabs(measured.along_x.curvature);
    found.is_singular = measured.along_x.is_flat();
    if (found.is_singular) return solve_status::breakdown;
    if (!stale_) return status;
    found = test_scaled_residual(cg, T(0));
    return convergence.check(found);
  }

  RESIDUA_CALLS_EITHER_SIDE
  template <class CgState>
  RESIDUA_HOST_DEVICE void refine_once(CgState& cg) {
    refinement_criterion<T> criterion = convergence.rule.no_tolerance
                                            ? criterion_without_tolerance()
                                            : refinement_criterion<T>{convergence.criterion(norms, found)};
    if (convergence.rule.no_tolerance) cg.watch_corrections(this->scale() / norms.solution);
    // The CG state measures every direction, so the watch need suspect none.
    if (!run_inner_solve(cg, *this, criterion, allowed_plateau(), T(0))) return;

    const bool met = convergence.rule.no_tolerance && convergence.last_end == inner_end::criterion_met;
    if (met) cg.keep_last_correction();  // d += z
    cg.apply_correction(this->scale());  // x += scale d
    convergence.record(norms, found);
    const bool is_small =
        (met || convergence.last_end == inner_end::vanished) && may_converge() && criterion.is_small;
    // After long steps the correction may be as large as x, with rounding errors that a second inner solve
    // removes.
    has_converged_ = is_small && (!stale_ || !criterion.took_long_step() || was_small_);
    was_small_ = is_small;
  }

 private:
  // An inner solve rounds its residual to T, so x converges in it only if that residual was already tiny.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool may_converge() const {
    return norms.residual <= 64 * norms.rounding_floor() && !found.drops_rows();
  }

  // A fresh factor's x is tested before it is refined. If no refinement is allowed, it is tested only when
  // its residual is large.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool needs_row_tests(solve_status status, bool refines) const {
    const bool is_bad_pass = status == solve_status::iteration_limit && looks_unsolved(norms);
    if (!stale_ && refines && (status == keep_going || is_bad_pass)) return true;
    return convergence.needs_scaled_tests(status, norms) && (stale_ || convergence.inner_solves == 0);
  }

  // The residual is held to the rounding floor, as even the correctly rounded x can leave one above |b|.
  [[nodiscard]] RESIDUA_HOST_DEVICE solve_status check_without_tolerance() const {
    constexpr std::uint32_t max_inner_solves = 8;
    if (!norms.finite() || convergence.last_end == inner_end::non_finite) return solve_status::non_finite;
    const bool at_floor = norms.max_residual() <= 4 * norms.rounding_floor();
    if (norms.rhs == 0 || (at_floor && (has_converged_ || norms.residual == 0)))
      return solve_status::converged;
    if (norms.residual == 0) return solve_status::stalled;
    const bool may_improve = convergence.inner_solves < max_inner_solves;
    return convergence.status_if_unmet(may_improve, !may_improve);
  }

  // The inner solve ends when |z| is under epsilon |x|, or has fallen by epsilon, which is all that one inner
  // solve can give. Those norms have the caller's units, so the error's energy r.z must be as small beside
  // x'Sx.
  //
  // Where a stale F far exceeds S, the error's part of z is smaller than that of the rounding errors of x. It
  // shows only once CG has removed those, so an inner solve that `may_converge` runs until r.z is exhausted.
  [[nodiscard]] RESIDUA_HOST_DEVICE refinement_criterion<T> criterion_without_tolerance() const {
    const T scale = this->scale();
    constexpr T epsilon = limits<T>::epsilon;
    T max_rz = may_converge() ? 0 : limits<T>::infinity;
    if (!stale_) max_rz = curvature_ * epsilon * (norms.rounding_floor() / scale) * (16 * epsilon) / scale;
    return {{epsilon * epsilon, epsilon * epsilon}, max_of(max_rz, limits<T>::min_normal), true, stale_};
  }

  // A fresh factor that does not halve the error in twelve steps is not that of S.
  [[nodiscard]] RESIDUA_HOST_DEVICE patience<T> allowed_plateau() const {
    return stale_ || convergence.rule.fixed_budget ? convergence.rule.cg_patience()
                                                   : patience<T>{T(0.25), 6, true};
  }

  T curvature_ = 0;  // x'Sx, in the units of curvature_of_x.
  bool stale_;
  bool was_small_ = false;
  bool has_converged_ = false;
};

}  // namespace residua::block::detail
