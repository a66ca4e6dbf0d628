// What a stop_rule means. A solver runs inner solves, each a run of CG that trusts its updated residual.
// Between inner solves a convergence test looks at the recomputed one, and either names the status or plans
// another inner solve.
#pragma once

#include <cmath>
#include <cstdint>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/stop/detail/progress_watch.hpp>
#include <residua/stop/detail/scaled_tests.hpp>
#include <residua/stop/solve_result.hpp>
#include <residua/stop/stop_rule.hpp>

namespace residua::detail {

template <class T>
struct residual_norms {
  T residual;   // |b - A x|
  T rhs;        // |b|
  T magnitude;  // | |A| |x| + |b| |
  T solution;   // |x|, from the CG states that can refine

  [[nodiscard]] RESIDUA_HOST_DEVICE bool finite() const { return is_finite(residual) && is_finite(rhs); }

  // An upper bound of the residual. Near underflow, the elements of b were rounded to multiples of the
  // smallest positive number, and the margin is the 2-norm of a million such errors.
  [[nodiscard]] RESIDUA_HOST_DEVICE T max_residual() const {
    constexpr T close = 1 / (limits<T>::epsilon * limits<T>::epsilon);
    const T least = least_positive<T>();
    return rhs > 0 && rhs < close * least ? residual + 1024 * least : residual;
  }

  // The power of two that keeps the sums of scaled_tests.hpp in range.
  [[nodiscard]] RESIDUA_HOST_DEVICE T inverse_scale() const {
    return quotient(T(1), power_of_two_below(magnitude));
  }

  // The residual that rounding x to T can cause.
  [[nodiscard]] RESIDUA_HOST_DEVICE T rounding_floor() const { return row_sizes<T>::rounding_of(magnitude); }
};

template <class T>
RESIDUA_HOST_DEVICE solve_result<T> make_result(solve_status status, std::uint32_t iterations, T residual,
                                                T rhs) {
  return {status, iterations, residual, rhs == 0 ? residual : residual / rhs, no_knot};
}

// What a convergence test returns in place of a status.
inline constexpr solve_status keep_going = solve_status::unset;

RESIDUA_HOST_DEVICE solve_status status_of_failure(inner_end end) {
  if (end == inner_end::non_finite) return solve_status::non_finite;
  return end == inner_end::no_progress ? solve_status::stalled : solve_status::breakdown;
}

// A stop_rule with its defaults worked out.
template <class T>
struct resolved_rule {
  T relative;
  T absolute;
  std::uint32_t max_iterations;
  std::uint32_t checkpoint_spacing;
  bool no_tolerance;
  bool fixed_budget;

  // The residual that meets the tolerances, less a margin that keeps the norms' own rounding from deciding.
  [[nodiscard]] RESIDUA_HOST_DEVICE T target(T rhs) const {
    return (absolute + relative * rhs) * (1 - 8 * limits<T>::epsilon);
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE patience<T> cg_patience() const { return {T(0.98), checkpoint_spacing}; }
};

template <class T, class Count>
RESIDUA_HOST_DEVICE resolved_rule<T> resolve(const stop_rule<T>& stop, Count unknowns) {
  using rule = stop_rule<T>;
  const bool no_relative = stop.relative == rule::no_tolerance;
  const bool no_tolerance = no_relative && stop.absolute == 0;
  T relative = no_relative ? 0 : stop.relative;
  if (no_tolerance) relative = rule::default_relative;
  if (relative < 0 || stop.absolute < 0) relative = limits<T>::nan;  // A kernel cannot throw.
  const bool fixed_budget = relative == 0 && stop.absolute == 0;
  const std::uint32_t grown = rule::automatic_limit_for(static_cast<std::uint64_t>(unknowns));
  const std::uint32_t limit = stop.max_iterations == rule::automatic_limit ? grown : stop.max_iterations;
  // Exact CG ends within `unknowns` steps. Two spacings without progress are at least four times as many.
  const std::uint32_t spacing = fixed_budget ? patience<T>::endless : max_of(grown, limit) / 10;
  return {relative, stop.absolute, limit, spacing, no_tolerance, fixed_budget};
}

// An inner solve works on A d = r / scale. It ends when the updated r.r is under a bound, or r.z is under a
// fraction of its start. A bound of zero is never met.
template <class T>
struct inner_criterion {
  static constexpr bool needs_norm = true;
  T squared_bound;
  T rz_fraction;  // Folded into `rz_bound` by the first test.
  T rz_bound = 0;

  static RESIDUA_HOST_DEVICE void note_step(T /*alpha*/) {}
  RESIDUA_HOST_DEVICE void note_residual(T rz, T /*rr*/) {
    rz_bound += rz_fraction * std::fabs(rz);
    rz_fraction = 0;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE bool met(T rz, T rr) const {
    return (rr < squared_bound) | (std::fabs(rz) < rz_bound);
  }
};

// Decides between inner solves, from the recomputed residual. Only an inner solve that is kept changes it, so
// an inner solve that is run again gets the same status and the same plan.
template <class T>
struct convergence_test {
  static constexpr T progress = T(0.9);  // The factor by which a restart must cut what it aims at.

  resolved_rule<T> rule;
  iteration_count iterations{0, rule.max_iterations};
  std::uint32_t inner_solves = 0;
  T last_start = limits<T>::infinity;         // The residual before the last inner solve.
  T min_excess = limits<T>::infinity;         // The least `scaled_findings::excess` so far.
  T solved_again_from = limits<T>::infinity;  // `magnitude` before the last inner solve that `solves_again`.
  inner_end last_end = inner_end::criterion_met;
  std::uint8_t idle_restarts = 0;  // Since `min_excess` last fell.
  // The updated residual once fell as far as asked, so b lies in the range of A. Until then, the rounding
  // floor could be excusing the part of b that no x can match.
  bool met_a_criterion = false;

  // A b of zero counts as converged: see `final_result`.
  [[nodiscard]] RESIDUA_HOST_DEVICE solve_status check(const residual_norms<T>& norms) const {
    const T target = rule.target(norms.rhs);
    T accepted = rule.no_tolerance && met_a_criterion ? max_of(target, norms.rounding_floor()) : target;
    if (rule.fixed_budget && last_end == inner_end::vanished) accepted = vanished_norm<T> * norms.rhs;
    const bool improved = norms.residual < progress * last_start;

    if (!norms.finite() || !(target >= 0)) return solve_status::non_finite;
    if (norms.max_residual() <= accepted || norms.rhs == 0) return solve_status::converged;
    if (norms.residual == 0) return solve_status::stalled;
    return status_if_unmet(improved, inner_solves > 1 && !improved && !rule.fixed_budget);
  }

  // With no tolerance, "converged" stands only if the scaled tests agree.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool needs_scaled_tests(solve_status status,
                                                            const residual_norms<T>& norms) const {
    return rule.no_tolerance && status == solve_status::converged && norms.rhs != 0;
  }

  // Whether an x that passed the tests needs one more inner solve. `may_be_tied` is the result of
  // `hidden_error::is_possible`. The other reason is that CG ended within three steps: it has then resolved
  // three eigenvalues, and none of those along which r now lies.
  //
  // That inner solve leaves an error of epsilon times the condition times its correction. So a further one
  // gains only if the correction was larger than x, and more than halved | |A| |x| + |b| |.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool doubts(const residual_norms<T>& norms, bool may_be_tied) const {
    const bool ended_abruptly = inner_solves == 1 && iterations.done <= 3 && last_start > norms.rhs / 2 &&
                                norms.residual > norms.rounding_floor();
    return (may_be_tied || ended_abruptly) && !(solved_again_from / 2 < norms.magnitude);
  }

  // Where rows have several scales, each scale may take an inner solve before the excess falls.
  [[nodiscard]] RESIDUA_HOST_DEVICE solve_status check(const scaled_findings<T>& found) const {
    constexpr int max_idle_restarts = 4;
    if (found.is_singular) return solve_status::breakdown;
    if (!found.needs_restart()) return solve_status::converged;
    // Where b is nonzero only in uncoupled rows, the rest of x is zero. What a guess left there shrinks with
    // each inner solve, but so does the residual that it is allowed, so the excess would never fall.
    const bool chases_zero = found.is_negligible && found.excess > max_of(T(1024), min_excess / 1024);
    if (chases_zero && !found.errs_along_b && last_end <= inner_end::vanished) return solve_status::converged;
    const bool may_improve = found.excess < progress * min_excess || idle_restarts < max_idle_restarts;
    return status_if_unmet(may_improve, !may_improve);
  }

  // A power of two near |r|: it changes no rounding, and keeps the dot products in range however b is scaled.
  static RESIDUA_HOST_DEVICE T scale_for(const residual_norms<T>& norms, const scaled_findings<T>& found) {
    return power_of_two_below(found.changes_residual() ? found.unsolved : norms.residual);
  }

  // When the next inner solve ends. Below epsilon times its start, an updated residual says nothing about the
  // true one. A restart aims under the target, which the last inner solve missed, but not far under the
  // rounding floor. After a failed scaled test the bound is on r.z alone, as r.r has the caller's units.
  [[nodiscard]] RESIDUA_HOST_DEVICE inner_criterion<T> criterion(const residual_norms<T>& norms,
                                                                 const scaled_findings<T>& found) const {
    constexpr T epsilon = limits<T>::epsilon;
    if (rule.fixed_budget) return {0, 0};
    if (found.drops_rows()) {
      const T fraction = max_of(1 / (4 * scaled_residual<T>::slack * found.excess), epsilon);
      return {0, fraction * fraction};
    }
    if (found.solves_again()) return {0, rule.relative * rule.relative};
    const T target = rule.target(norms.rhs);
    const bool restarts = rule.no_tolerance ? met_a_criterion : inner_solves > 0;
    const T aim = restarts ? max_of(target / 2, min_of(norms.residual, norms.rounding_floor()) / 16) : target;
    const T bound = max_of(aim, epsilon * norms.residual) / scale_for(norms, found);
    return {bound * bound, rule.no_tolerance ? epsilon * epsilon : 0};
  }

  // Counts the inner solve that had `last_end`. `start` and `found` are from before it.
  RESIDUA_HOST_DEVICE void record(const residual_norms<T>& start, const scaled_findings<T>& found = {}) {
    const bool succeeded = last_end == inner_end::criterion_met || last_end == inner_end::vanished;
    // An inner solve gains at most 1 / epsilon, so from a larger residual it says nothing about the target.
    const T within_reach = max_of(rule.target(start.rhs) / limits<T>::epsilon, 64 * start.rounding_floor());
    if (succeeded && start.residual <= within_reach) met_a_criterion = true;
    ++inner_solves;
    last_start = found.needs_restart() ? limits<T>::infinity : start.residual;
    if (!found.needs_restart()) return;
    if (succeeded && found.solves_again()) solved_again_from = start.magnitude;
    const bool fell = found.excess < progress * min_excess;
    idle_restarts = fell ? 0 : static_cast<std::uint8_t>(idle_restarts + 1);
    if (fell) min_excess = found.excess;
  }

  // Where b is zero and the guess does not meet the rule, x = 0 does.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool must_clear(solve_status status,
                                                    const residual_norms<T>& norms) const {
    return status == solve_status::converged && norms.rhs == 0 && norms.residual > rule.target(0);
  }

  RESIDUA_CALLS_EITHER_SIDE
  template <class CgState>
  RESIDUA_HOST_DEVICE solve_result<T> final_result(CgState& cg, solve_status status,
                                                   const residual_norms<T>& norms) const {
    const bool clears = must_clear(status, norms);
    if (clears) cg.clear_solution();
    return make_result(status, iterations.done, clears ? 0 : norms.residual, norms.rhs);
  }

  // The status of an x that does not meet the rule.
  [[nodiscard]] RESIDUA_HOST_DEVICE solve_status status_if_unmet(bool improved, bool gives_up) const {
    const bool may_recover = last_end == inner_end::zero_divisor && improved;
    if (is_failure(last_end) && !may_recover) return status_of_failure(last_end);
    if (iterations.done == iterations.limit) return solve_status::iteration_limit;
    return gives_up ? solve_status::stalled : keep_going;
  }
};

}  // namespace residua::detail
