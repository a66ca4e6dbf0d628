// Preconditioned conjugate gradients, written once. An engine holds the vectors and does the algebra:
//
//   recompute_residual()      r = b - S x in higher precision; returns residual_norms
//   restart(factor)           r *= factor; d = p = 0
//   precondition<WithNorm>()  z = Pinv r; returns r.z and, if asked, r.r
//   search(beta)              p = z + beta p; w = S p; returns p.w
//   step(alpha)               d += alpha p; r -= alpha w
//   commit(factor)            x += factor d
//   clear_solution()          x = 0
//
// On the GPU every thread of the block runs this text on bit-identical scalars, so no branch diverges.
#pragma once

#include <cmath>
#include <cstdint>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/core/annotations.hpp>
#include <residua/core/solve_result.hpp>
#include <residua/core/stop_rule.hpp>

namespace residua::block::detail {

template <class T>
struct residual_norms {
  T residual;   // |b - S x|
  T rhs;        // |b|
  T magnitude;  // | |S| |x| + |b| |
  T solution;   // |x|, from the engines that can refine

  [[nodiscard]] RESIDUA_HOST_DEVICE bool finite() const { return is_finite(residual) && is_finite(rhs); }

  // The residual that rounding x to T can cause. The cap keeps a huge x from excusing a singular system.
  [[nodiscard]] RESIDUA_HOST_DEVICE T rounding_floor(T slack = 1) const {
    return is_finite(magnitude) ? smaller(slack * limits<T>::epsilon * magnitude, rhs / 16) : 0;
  }
};

template <class T>
RESIDUA_HOST_DEVICE solve_result<T> make_result(solve_status status, std::uint32_t iterations, T residual,
                                                T rhs) {
  return {status, iterations, residual, rhs == 0 ? residual : residual / rhs, no_knot};
}

template <class T>
struct residual_products {
  T rz;
  T rr;
};

struct iteration_count {
  std::uint32_t done;
  std::uint32_t limit;
};

enum class cycle_end : std::uint8_t {
  goal_met,
  out_of_iterations,
  vanished,      // A divisor underflowed because no updated residual is left.
  zero_divisor,  // r.z or p.Sp is zero or has underflowed, and the residual is not known to be the cause.
  non_finite,
};

// The scaled residual starts near 1, so one under this has vanished.
template <class T>
inline constexpr T vanished_norm = 4 * limits<T>::epsilon;

template <class T>
RESIDUA_HOST_DEVICE cycle_end failure_from(T bad_divisor) {
  return std::fabs(bad_divisor) < 1 ? cycle_end::zero_divisor : cycle_end::non_finite;
}

// One run of CG on S d = r / scale, which the caller then commits. The scale is a power of two near |r|: it
// changes no rounding, and keeps the dot products in range however b is scaled. Summing d apart from x keeps
// the small steps that x would round away.
RESIDUA_CALLS_EITHER_SIDE
template <class Engine, class Goal, class T>
RESIDUA_HOST_DEVICE cycle_end run_cycle(Engine& engine, Goal goal, T scale, iteration_count& iterations) {
  engine.restart(1 / scale);
  cycle_end end = cycle_end::goal_met;
  residual_products<T> products{};
  const std::uint32_t done_before = iterations.done;
  T inverse_rz = 0;  // Makes the first beta zero.
  for (;; ++iterations.done) {
    products = engine.template precondition<Goal::needs_norm>();
    if (goal.met(products)) break;
    if (!is_divisor(products.rz) || iterations.done == iterations.limit) {
      end = is_divisor(products.rz) ? cycle_end::out_of_iterations : failure_from(products.rz);
      break;
    }
    const T beta = products.rz * inverse_rz;
    inverse_rz = quotient(T(1), products.rz);
    const T curvature = engine.search(beta);
    const T alpha = quotient(products.rz, curvature);
    // Signs are not tested: (-S, -b) is as good a system as (S, b).
    if (!is_divisor(curvature) || !is_finite(alpha)) {
      end = failure_from(curvature);
      break;
    }
    engine.step(alpha);
  }
  const bool nothing_left =
      Goal::needs_norm && iterations.done > done_before && products.rr <= vanished_norm<T> * vanished_norm<T>;
  return end == cycle_end::zero_divisor && nothing_left ? cycle_end::vanished : end;
}

// Ends a cycle when the updated residual's norm is under a bound. A bound of zero is never met.
template <class T>
struct norm_goal {
  static constexpr bool needs_norm = true;
  T squared_bound;

  [[nodiscard]] RESIDUA_HOST_DEVICE bool met(const residual_products<T>& products) const {
    return products.rr < squared_bound;
  }
};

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

template <class T>
RESIDUA_HOST_DEVICE resolved_rule<T> resolve(const stop_rule<T>& stop, int unknowns) {
  using rule = stop_rule<T>;
  const bool no_relative = stop.relative == rule::no_tolerance;
  const bool no_tolerance = no_relative && stop.absolute == 0;
  T relative = no_relative ? 0 : stop.relative;
  if (no_tolerance) relative = rule::default_relative;
  const auto grown = static_cast<std::uint32_t>(
      smaller<std::uint64_t>(1000 + 20 * static_cast<std::uint64_t>(unknowns), UINT32_MAX));
  return {relative, stop.absolute, stop.max_iterations == rule::automatic_limit ? grown : stop.max_iterations,
          no_tolerance, relative == 0 && stop.absolute == 0};
}

// The updated residual at which a cycle ends. Below epsilon times its start it says nothing about the true
// one. A restart aims under the target, which the last cycle missed, but not far under the floor, where no
// iteration helps.
template <class T>
RESIDUA_HOST_DEVICE T cycle_bound(const resolved_rule<T>& rule, const residual_norms<T>& norms, T target,
                                  bool is_restart) {
  if (rule.fixed_budget) return 0;
  const T aim =
      is_restart ? larger(target / 2, smaller(norms.residual, norms.rounding_floor()) / 16) : target;
  return larger(aim, limits<T>::epsilon * norms.residual);
}

// Runs cycles until the recomputed residual meets the rule, or stops improving.
RESIDUA_CALLS_EITHER_SIDE
template <class Engine, class T>
RESIDUA_HOST_DEVICE solve_result<T> solve_to_rule(Engine& engine, const stop_rule<T>& stop, int unknowns) {
  constexpr T progress = T(0.9);  // The factor by which a restart must cut the residual.
  const resolved_rule<T> rule = resolve(stop, unknowns);
  iteration_count iterations{0, rule.max_iterations};
  cycle_end end = cycle_end::goal_met;
  T previous = limits<T>::infinity;

  for (std::uint32_t cycles = 0;; ++cycles) {
    const residual_norms<T> norms = engine.recompute_residual();
    const T target = rule.target(norms.rhs);
    T accepted = rule.accepts_floor ? larger(target, norms.rounding_floor()) : target;
    if (rule.fixed_budget && end == cycle_end::vanished) accepted = vanished_norm<T> * norms.rhs;
    const bool improved = norms.residual < progress * previous;
    const auto stop_as = [&](solve_status status) {
      return make_result(status, iterations.done, norms.residual, norms.rhs);
    };

    if (!norms.finite() || !(target >= 0)) return stop_as(solve_status::non_finite);
    if (norms.residual <= accepted) return stop_as(solve_status::converged);
    if (norms.rhs == 0) {
      engine.clear_solution();
      return make_result<T>(solve_status::converged, iterations.done, 0, 0);
    }
    if (end == cycle_end::non_finite) return stop_as(solve_status::non_finite);
    if (end == cycle_end::zero_divisor && !improved) return stop_as(solve_status::breakdown);
    if (iterations.done == iterations.limit) return stop_as(solve_status::iteration_limit);
    if (cycles > 1 && !improved && !rule.fixed_budget) return stop_as(solve_status::stalled);

    previous = norms.residual;
    const T scale = power_of_two_below(norms.residual);
    const T bound = cycle_bound(rule, norms, target, cycles > 0) / scale;
    end = run_cycle(engine, norm_goal<T>{bound * bound}, scale, iterations);
    engine.commit(scale);
  }
}

}  // namespace residua::block::detail
