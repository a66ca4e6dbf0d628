// The direct solve, written once. Its engine is one of iteration.hpp whose preconditioner is a Cholesky
// factor and whose products are all in higher precision, and which also has:
//
//   factor(), failed_knot()      factor S; the knot whose pivot failed, or no_knot
//   solve_once()                 x = S^-1 b, by the factor
//   watch_corrections(weight)    from now on, `precondition` returns |weight z|^2 in place of r.r
//   keep_last_correction()       d += z
#pragma once

#include <cmath>
#include <cstdint>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/factor_view.hpp>
#include <residua/block/detail/iteration.hpp>
#include <residua/block/detail/rule_judge.hpp>
#include <residua/block/detail/system.hpp>
#include <residua/core/annotations.hpp>
#include <residua/core/solve_result.hpp>
#include <residua/core/stop_rule.hpp>

namespace residua::block::detail {

// Ends a cycle when the watched norm is under a bound, or r.z has fallen to a fraction of its start.
template <class T>
struct refinement_goal {
  static constexpr bool needs_norm = true;
  T squared_bound;
  T rz_fraction;
  T first_rz = 0;

  RESIDUA_HOST_DEVICE bool met(const residual_products<T>& products) {
    if (first_rz == 0) first_rz = std::fabs(products.rz);
    return products.rr < squared_bound || std::fabs(products.rz) < rz_fraction * first_rz;
  }
};

// The verdict of a solve without a tolerance, which refines until corrections stop mattering.
template <class T>
RESIDUA_HOST_DEVICE solve_status settling_verdict(const rule_judge<T>& judge, const residual_norms<T>& norms,
                                                  bool settled) {
  constexpr std::uint32_t most_cycles = 8;
  if (!norms.finite() || judge.last_end == cycle_end::non_finite) return solve_status::non_finite;
  if (norms.residual == 0 || norms.rhs == 0 || (settled && norms.residual <= norms.rounding_floor(4)))
    return solve_status::converged;
  if (judge.iterations.done == judge.iterations.limit) return solve_status::iteration_limit;
  if (judge.cycles < most_cycles) return keep_going;
  return judge.last_end == cycle_end::zero_divisor ? solve_status::breakdown : solve_status::stalled;
}

// One cycle of refinement. Returns whether x has settled.
//
// z = factor^-1 r is close to the error of x. Without a tolerance, the cycle ends when that is under epsilon
// |x|, or has fallen by epsilon, which is all that one cycle can give. A cycle rounds its residual to T, so
// it settles x only if that residual was already tiny.
RESIDUA_CALLS_EITHER_SIDE
template <class Engine, class T>
RESIDUA_HOST_DEVICE bool refine_once(Engine& engine, rule_judge<T>& judge, const residual_norms<T>& norms) {
  constexpr T epsilon = limits<T>::epsilon;
  const bool settling = judge.rule.accepts_floor;
  const T scale = power_of_two_below(norms.residual);
  refinement_goal<T> goal{epsilon * epsilon, epsilon * epsilon};
  if (settling) {
    engine.watch_corrections(scale / norms.solution);
  } else {
    goal = {judge.squared_bound(norms, scale), 0};
  }
  judge.record(run_cycle(engine, goal, scale, judge.iterations), norms);
  const bool met = settling && judge.last_end == cycle_end::goal_met;
  if (met) engine.keep_last_correction();
  engine.commit(scale);
  return met && norms.residual <= 64 * epsilon * norms.magnitude;
}

// Whether a knot's D has a diagonal entry that rules out a definite S, in any precision.
template <class T>
RESIDUA_HOST_DEVICE bool lacks_definite_sign(const T* S, extent size, int knot) {
  const int n = size.state_size;
  for (int i = 0; i < n; ++i) {
    if (!(definite_sign(S, size) * S[(knot * n + i) * size.strip_width() + n + i] > 0)) return true;
  }
  return false;
}

// The result of a solve whose factor failed. x stays as it is.
template <class T>
RESIDUA_HOST_DEVICE solve_result<T> failed_factor_result(const system_view<T>& system,
                                                         const residual_norms<T>& norms, int knot) {
  const bool double_may_help = limits<T>::single && !lacks_definite_sign(system.S, system.size, knot);
  const solve_status status = double_may_help ? solve_status::needs_double : solve_status::breakdown;
  solve_result<T> result =
      make_result(norms.finite() ? status : solve_status::non_finite, 0, norms.residual, norms.rhs);
  result.failed_knot = knot;
  return result;
}

enum class factor_use : std::uint8_t {
  fresh,    // Factor S, make one pass and refine.
  current,  // S has been factored: make one pass and refine.
  stale,    // An earlier matrix has been factored: refine the guess.
};

// One loop serves every stage, so that each of the engine's long operations is compiled once.
RESIDUA_CALLS_EITHER_SIDE
template <class Engine, class T>
RESIDUA_HOST_DEVICE solve_result<T> solve_by_factor(Engine& engine, const system_view<T>& system,
                                                    const stop_rule<T>& stop, factor_use use) {
  rule_judge<T> judge{resolve(stop, system.size.unknowns())};
  bool tries_guess = use == factor_use::fresh && system.guess != nullptr;
  bool started = false;
  bool settled = false;
  int failed_knot = no_knot;
  for (;;) {
    if (!tries_guess && !started) {
      if (use == factor_use::fresh) engine.factor();
      failed_knot = engine.failed_knot();
      if (failed_knot == no_knot && use != factor_use::stale) engine.solve_once();
      started = true;
    }
    const residual_norms<T> norms = engine.recompute_residual();
    if (failed_knot != no_knot) return failed_factor_result(system, norms, failed_knot);

    const solve_status status =
        judge.rule.accepts_floor ? settling_verdict(judge, norms, settled) : judge.verdict(norms);
    const bool guess_decides = status == solve_status::converged || status == solve_status::non_finite;
    if (tries_guess ? guess_decides : status != keep_going) return judge.conclude(engine, status, norms);
    if (!tries_guess) settled = refine_once(engine, judge, norms);
    tries_guess = false;
  }
}

}  // namespace residua::block::detail
