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
#include <residua/block/detail/system.hpp>
#include <residua/core/annotations.hpp>
#include <residua/core/solve_result.hpp>
#include <residua/core/stop_rule.hpp>

namespace residua::block::detail {

// z = factor^-1 r is close to the error of x. A cycle ends when that is under epsilon |x|, or has fallen by
// epsilon, which is all that one cycle can give.
template <class T>
struct settling_goal {
  static constexpr bool needs_norm = true;
  static constexpr T bound = limits<T>::epsilon * limits<T>::epsilon;
  T first_rz = 0;

  RESIDUA_HOST_DEVICE bool met(const residual_products<T>& products) {
    if (first_rz == 0) first_rz = std::fabs(products.rz);
    return products.rr < bound || std::fabs(products.rz) < bound * first_rz;
  }
};

// Refines until corrections stop mattering.
RESIDUA_CALLS_EITHER_SIDE
template <class T, class Engine>
RESIDUA_HOST_DEVICE solve_result<T> refine_until_settled(Engine& engine, std::uint32_t limit) {
  constexpr int most_cycles = 8;
  iteration_count iterations{0, limit};
  cycle_end end = cycle_end::goal_met;
  bool settled = false;

  for (int cycles = 0;; ++cycles) {
    const residual_norms<T> norms = engine.recompute_residual();
    const auto stop_as = [&](solve_status status) {
      return make_result(status, iterations.done, norms.residual, norms.rhs);
    };
    if (!norms.finite() || end == cycle_end::non_finite) return stop_as(solve_status::non_finite);
    if (norms.residual == 0 || (settled && norms.residual <= norms.rounding_floor(4)))
      return stop_as(solve_status::converged);
    if (norms.rhs == 0) {
      engine.clear_solution();
      return make_result<T>(solve_status::converged, iterations.done, 0, 0);
    }
    if (iterations.done == limit) return stop_as(solve_status::iteration_limit);
    if (cycles == most_cycles)
      return stop_as(end == cycle_end::zero_divisor ? solve_status::breakdown : solve_status::stalled);

    const T scale = power_of_two_below(norms.residual);
    engine.watch_corrections(scale / norms.solution);
    end = run_cycle(engine, settling_goal<T>{}, scale, iterations);
    if (end == cycle_end::goal_met) engine.keep_last_correction();
    engine.commit(scale);
    // A cycle rounds its residual to T. That is harmless only if the residual was already tiny.
    settled = end == cycle_end::goal_met && norms.residual <= 64 * limits<T>::epsilon * norms.magnitude;
  }
}

// Improves the engine's x, by a factor of S or of a matrix near it.
RESIDUA_CALLS_EITHER_SIDE
template <class Engine, class T>
RESIDUA_HOST_DEVICE solve_result<T> refine(Engine& engine, const stop_rule<T>& stop, int unknowns) {
  const resolved_rule<T> rule = resolve(stop, unknowns);
  if (rule.accepts_floor) return refine_until_settled<T>(engine, rule.max_iterations);
  return solve_to_rule(engine, stop, unknowns);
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

RESIDUA_CALLS_EITHER_SIDE
template <class Engine, class T>
RESIDUA_HOST_DEVICE solve_result<T> solve_by_factor(Engine& engine, const system_view<T>& system,
                                                    const stop_rule<T>& stop, factor_use use) {
  if (use == factor_use::fresh) {
    if (system.guess != nullptr) {
      const residual_norms<T> norms = engine.recompute_residual();
      const resolved_rule<T> rule = resolve(stop, system.size.unknowns());
      if (!norms.finite()) return make_result(solve_status::non_finite, 0, norms.residual, norms.rhs);
      if (norms.residual <= (rule.accepts_floor ? 0 : rule.target(norms.rhs))) {
        return make_result(solve_status::converged, 0, norms.residual, norms.rhs);
      }
    }
    engine.factor();
  }
  if (const int knot = engine.failed_knot(); knot != no_knot)
    return failed_factor_result(system, engine.recompute_residual(), knot);
  if (use != factor_use::stale) engine.solve_once();
  return refine(engine, stop, system.size.unknowns());
}

}  // namespace residua::block::detail
