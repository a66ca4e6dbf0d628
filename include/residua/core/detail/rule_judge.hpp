// What a stop_rule means. A solver runs cycles, each a run of CG that trusts its updated residual. Between
// cycles a judge looks at the recomputed one, and either names the status or asks for another cycle.
#pragma once

#include <cmath>
#include <cstdint>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/core/solve_result.hpp>
#include <residua/core/stop_rule.hpp>

namespace residua::detail {

template <class T>
struct residual_norms {
  T residual;   // |b - A x|
  T rhs;        // |b|
  T magnitude;  // | |A| |x| + |b| |
  T solution;   // |x|, from the engines that can refine

  [[nodiscard]] RESIDUA_HOST_DEVICE bool finite() const { return is_finite(residual) && is_finite(rhs); }

  // The most that the residual can be. Where b is near underflow, its elements were rounded to multiples of
  // the least number, and the margin covers a million of them.
  [[nodiscard]] RESIDUA_HOST_DEVICE T most_residual() const {
    constexpr T near = 1 / (limits<T>::epsilon * limits<T>::epsilon);
    const T least = least_positive<T>();
    return rhs > 0 && rhs < near * least ? residual + 1024 * least : residual;
  }

  // The residual that rounding x to T can cause.
  [[nodiscard]] RESIDUA_HOST_DEVICE T rounding_error() const {
    return is_finite(magnitude) ? limits<T>::epsilon * magnitude : 0;
  }

  // How much of that is excused. The cap keeps a huge x from excusing any residual at all.
  [[nodiscard]] RESIDUA_HOST_DEVICE T rounding_floor(T slack = 1) const {
    return smaller(slack * rounding_error(), rhs / 16);
  }

  // What CG accepts of that. It has no pivot to show that a system is singular, and x then grows until
  // rounding explains the part of b that no x can match. In float, regular systems need the whole floor.
  [[nodiscard]] RESIDUA_HOST_DEVICE T iterative_floor() const {
    return sizeof(T) < sizeof(double) ? rounding_floor() : smaller(rounding_error(), T(1e-6) * rhs);
  }
};

template <class T>
RESIDUA_HOST_DEVICE solve_result<T> make_result(solve_status status, std::uint32_t iterations, T residual,
                                                T rhs) {
  return {status, iterations, residual, rhs == 0 ? residual : residual / rhs, no_knot};
}

struct iteration_count {
  std::uint32_t done;
  std::uint32_t limit;
};

enum class cycle_end : std::uint8_t {
  goal_met,
  out_of_iterations,
  vanished,      // A divisor underflowed because no updated residual is left.
  zero_divisor,  // r.z or p.Ap is zero or has underflowed, and the residual is not known to be the cause.
  non_finite,
};

// The scaled residual starts near 1, so one under this has vanished.
template <class T>
inline constexpr T vanished_norm = 4 * limits<T>::epsilon;

// After a step, a zero divisor is no fault if r.r shows that the residual is gone.
template <class T>
RESIDUA_HOST_DEVICE cycle_end unless_vanished(cycle_end end, bool took_a_step, T rr) {
  const bool nothing_left = took_a_step && rr <= vanished_norm<T> * vanished_norm<T>;
  return end == cycle_end::zero_divisor && nothing_left ? cycle_end::vanished : end;
}

template <class T>
RESIDUA_HOST_DEVICE cycle_end failure_from(T bad_divisor) {
  return std::fabs(bad_divisor) < 1 ? cycle_end::zero_divisor : cycle_end::non_finite;
}

// What a judge returns in place of a status.
inline constexpr solve_status keep_going = solve_status::unset;

// A stop_rule with its defaults worked out.
template <class T>
struct resolved_rule {
  T relative;
  T absolute;
  std::uint32_t max_iterations;
  bool accepts_floor;
  bool fixed_budget;

  // The residual that meets the tolerances, less a margin that keeps the norms' own rounding from deciding.
  [[nodiscard]] RESIDUA_HOST_DEVICE T target(T rhs) const {
    return (absolute + relative * rhs) * (1 - 8 * limits<T>::epsilon);
  }
};

template <class T, class Count>
RESIDUA_HOST_DEVICE resolved_rule<T> resolve(const stop_rule<T>& stop, Count unknowns) {
  using rule = stop_rule<T>;
  const bool no_relative = stop.relative == rule::no_tolerance;
  const bool no_tolerance = no_relative && stop.absolute == 0;
  T relative = no_relative ? 0 : stop.relative;
  if (no_tolerance) relative = rule::default_relative;
  if (relative < 0 || stop.absolute < 0) relative = limits<T>::nan;  // A kernel cannot throw.
  const auto grown = static_cast<std::uint32_t>(
      smaller<std::uint64_t>(1000 + 20 * static_cast<std::uint64_t>(unknowns), UINT32_MAX));
  return {relative, stop.absolute, stop.max_iterations == rule::automatic_limit ? grown : stop.max_iterations,
          no_tolerance, relative == 0 && stop.absolute == 0};
}

// Decides between cycles, from the recomputed residual.
template <class T>
struct rule_judge {
  resolved_rule<T> rule;
  iteration_count iterations{0, rule.max_iterations};
  cycle_end last_end = cycle_end::goal_met;
  std::uint32_t cycles = 0;
  T last_start = limits<T>::infinity;  // The residual before the last cycle.

  // A b of zero counts as converged: see `conclude`.
  [[nodiscard]] RESIDUA_HOST_DEVICE solve_status verdict(const residual_norms<T>& norms) const {
    constexpr T progress = T(0.9);  // The factor by which a restart must cut the residual.
    const T target = rule.target(norms.rhs);
    T accepted = rule.accepts_floor ? larger(target, norms.iterative_floor()) : target;
    if (rule.fixed_budget && last_end == cycle_end::vanished) accepted = vanished_norm<T> * norms.rhs;
    const bool improved = norms.residual < progress * last_start;

    if (!norms.finite() || !(target >= 0)) return solve_status::non_finite;
    if (norms.most_residual() <= accepted || norms.rhs == 0) return solve_status::converged;
    if (norms.residual == 0) return solve_status::stalled;
    if (last_end == cycle_end::non_finite) return solve_status::non_finite;
    if (last_end == cycle_end::zero_divisor && !improved) return solve_status::breakdown;
    if (iterations.done == iterations.limit) return solve_status::iteration_limit;
    return cycles > 1 && !improved && !rule.fixed_budget ? solve_status::stalled : keep_going;
  }

  // The square of the scaled, updated residual at which the next cycle ends. Below epsilon times its start,
  // it says nothing about the true one. A restart aims under the target, which the last cycle missed, but not
  // far under the floor, where no iteration helps.
  [[nodiscard]] RESIDUA_HOST_DEVICE T squared_bound(const residual_norms<T>& norms, T scale) const {
    if (rule.fixed_budget) return 0;
    const T target = rule.target(norms.rhs);
    const T aim =
        cycles > 0 ? larger(target / 2, smaller(norms.residual, norms.rounding_floor()) / 16) : target;
    const T bound = larger(aim, limits<T>::epsilon * norms.residual) / scale;
    return bound * bound;
  }

  RESIDUA_HOST_DEVICE void record(cycle_end end, const residual_norms<T>& start) {
    last_end = end;
    last_start = start.residual;
    ++cycles;
  }

  // Where b is zero and the guess does not meet the rule, x = 0 does.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool must_clear(solve_status status,
                                                    const residual_norms<T>& norms) const {
    return status == solve_status::converged && norms.rhs == 0 && norms.residual > rule.target(0);
  }

  RESIDUA_CALLS_EITHER_SIDE
  template <class Engine>
  RESIDUA_HOST_DEVICE solve_result<T> conclude(Engine& engine, solve_status status,
                                               const residual_norms<T>& norms) const {
    const bool clears = must_clear(status, norms);
    if (clears) engine.clear_solution();
    return make_result(status, iterations.done, clears ? 0 : norms.residual, norms.rhs);
  }
};

}  // namespace residua::detail
