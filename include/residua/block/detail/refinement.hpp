// The direct solve, written once. Its engine is one of iteration.hpp whose preconditioner is a Cholesky
// factor and whose products are all in higher precision, and which also has:
//
//   factor(), failed_knot()      factor S; the knot whose pivot failed, or no_knot
//   solve_once()                 x = S^-1 b, by the factor
//   restore_rhs()                x = b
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

enum class factor_use : std::uint8_t {
  fresh,        // Factor S, make one pass and refine.
  current,      // S has been factored: make one pass and refine.
  stale,        // An earlier matrix has been factored: refine the guess.
  stale_first,  // As `stale` for a few steps, and then, unless that has converged, as `fresh`.
};

// Ends a cycle when the watched norm, times a gain, is under a bound, or r.z has fallen to a fraction of its
// start.
//
// A factor that overstates S by some ratio understates the error by it, and makes CG take steps that long. So
// when corrections are watched, the gain is the longest step so far.
template <class T>
struct refinement_goal {
  static constexpr bool needs_norm = true;
  T squared_bound;
  T rz_fraction;
  bool learns_gain;
  bool needs_step;
  T gain = 1;
  T first_rz = 0;

  RESIDUA_HOST_DEVICE void note_step(T alpha) {
    if (learns_gain) gain = larger(gain, std::fabs(alpha));
    needs_step = false;
  }

  RESIDUA_HOST_DEVICE bool met(const residual_products<T>& products) {
    if (first_rz == 0) first_rz = std::fabs(products.rz);
    return !needs_step &&
           (products.rr * gain * gain < squared_bound || std::fabs(products.rz) < rz_fraction * first_rz);
  }
};

// Follows a rule, or without a tolerance refines until corrections stop mattering.
template <class T>
struct refinement_judge {
  rule_judge<T> by_rule;
  bool stale;
  int settled_cycles = 0;  // In a row.
  T first_solution = 0;    // |x| before the first cycle.

  [[nodiscard]] RESIDUA_HOST_DEVICE solve_status verdict(const residual_norms<T>& norms) const {
    constexpr std::uint32_t most_cycles = 8;
    if (!by_rule.rule.accepts_floor) return by_rule.verdict(norms);
    if (!norms.finite() || by_rule.last_end == cycle_end::non_finite) return solve_status::non_finite;
    if (norms.most_residual() == 0 || norms.rhs == 0 || is_as_good_as_T_can_hold(norms))
      return solve_status::converged;
    if (norms.residual == 0)
      return norms.most_residual() <= norms.rounding_floor(4) ? solve_status::converged
                                                              : solve_status::stalled;
    if (by_rule.iterations.done == by_rule.iterations.limit) return solve_status::iteration_limit;
    if (by_rule.cycles < most_cycles) return keep_going;
    return by_rule.last_end == cycle_end::zero_divisor ? solve_status::breakdown : solve_status::stalled;
  }

  // z = factor^-1 r is close to the error of x. Without a tolerance, the cycle ends when that is under
  // epsilon |x|, or has fallen by epsilon, which is all that one cycle can give. A cycle rounds its residual
  // to T, so it settles x only if that residual was already tiny.
  RESIDUA_CALLS_EITHER_SIDE
  template <class Engine>
  RESIDUA_HOST_DEVICE void refine_once(Engine& engine, const residual_norms<T>& norms) {
    constexpr T epsilon = limits<T>::epsilon;
    const bool settling = by_rule.rule.accepts_floor;
    const T scale = power_of_two_below(norms.residual);
    if (by_rule.cycles == 0) first_solution = norms.solution;
    refinement_goal<T> goal{epsilon * epsilon, epsilon * epsilon, true, stale};
    if (settling) {
      engine.watch_corrections(scale / norms.solution);
    } else {
      goal = {by_rule.squared_bound(norms, scale), 0, false, false};
    }
    by_rule.record(run_cycle(engine, goal, scale, by_rule.iterations), norms);
    const bool met = settling && by_rule.last_end == cycle_end::goal_met;
    if (met) engine.keep_last_correction();
    engine.commit(scale);
    settled_cycles = met && norms.residual <= 64 * norms.rounding_error() ? settled_cycles + 1 : 0;
  }

 private:
  // Even the correctly rounded x can leave a residual near |b|. So can a singular system, but there
  // refinement drives x far beyond the first pass.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_as_good_as_T_can_hold(const residual_norms<T>& norms) const {
    if (settled_cycles > 0 && norms.most_residual() <= norms.rounding_floor(4)) return true;
    return settled_cycles > 1 && !stale && norms.solution <= 4 * first_solution &&
           norms.most_residual() <= 4 * norms.rounding_error();
  }
};

// Whether a knot's D has a diagonal entry that rules out a definite S, in any precision.
template <class T>
RESIDUA_HOST_DEVICE bool lacks_definite_sign(const T* S, extent size, int knot) {
  const int n = size.state_size;
  for (int i = 0; i < n; ++i) {
    if (!(definite_sign(S, size) * S[(knot * n + i) * size.strip_width() + n + i] > 0)) return true;
  }
  return false;
}

// The result of a solve whose factor failed, after any iterations with a stale one.
template <class T>
RESIDUA_HOST_DEVICE solve_result<T> failed_factor_result(const system_view<T>& system,
                                                         const residual_norms<T>& norms, int knot,
                                                         std::uint32_t iterations) {
  const bool double_may_help = limits<T>::single && !lacks_definite_sign(system.S, system.size, knot);
  const solve_status status = double_may_help ? solve_status::needs_double : solve_status::breakdown;
  solve_result<T> result =
      make_result(norms.finite() ? status : solve_status::non_finite, iterations, norms.residual, norms.rhs);
  result.failed_knot = knot;
  return result;
}

// Brings the engine to the x that refinement starts from. Returns the knot that failed, or no_knot. Steps
// with a stale factor may have taken x anywhere, so after a failure none of their work is kept.
RESIDUA_CALLS_EITHER_SIDE
template <class Engine, class T>
RESIDUA_HOST_DEVICE int start_solve(Engine& engine, const system_view<T>& system, factor_use use,
                                    bool has_stepped) {
  if (use == factor_use::fresh) engine.factor();
  const int failed_knot = engine.failed_knot();
  if (failed_knot != no_knot) {
    if (system.x == system.b) {
      engine.restore_rhs();  // Another try, in double, will need it.
    } else if (has_stepped) {
      engine.clear_solution();
    }
  } else if (use == factor_use::fresh || use == factor_use::current) {
    engine.solve_once();
  }
  return failed_knot;
}

// The steps that a stale factor gets before S is factored. Eight cost about as much as a few factorisations.
// Half the limit is left for the fresh factor, unless the caller has asked for a fixed amount of work.
template <class T>
RESIDUA_HOST_DEVICE std::uint32_t stale_steps(const resolved_rule<T>& rule) {
  return smaller<std::uint32_t>(rule.fixed_budget ? rule.max_iterations : rule.max_iterations / 2, 8);
}

// The outer loop starts over with a fresh factor, so that each of the engine's long operations is compiled
// once. The judge is made after the factorisation, which has no registers to spare for it.
RESIDUA_CALLS_EITHER_SIDE
template <class Engine, class T>
RESIDUA_HOST_DEVICE solve_result<T> solve_by_factor(Engine& engine, const system_view<T>& system,
                                                    const stop_rule<T>& stop, factor_use use) {
  bool tries_guess = use == factor_use::fresh && system.guess != nullptr;
  for (std::uint32_t done = 0;; use = factor_use::fresh, tries_guess = false) {
    const int failed_knot = tries_guess ? no_knot : start_solve(engine, system, use, done > 0);
    const resolved_rule<T> rule = resolve(stop, system.size.unknowns());
    const bool gives_up_early = use == factor_use::stale_first;
    refinement_judge<T> judge{{rule, {done, gives_up_early ? stale_steps(rule) : rule.max_iterations}},
                              gives_up_early || use == factor_use::stale};
    residual_norms<T> norms;
    solve_status status;
    for (;;) {
      norms = engine.recompute_residual();
      if (failed_knot != no_knot) return failed_factor_result(system, norms, failed_knot, done);
      status = judge.verdict(norms);
      if (status != keep_going || tries_guess) break;
      judge.refine_once(engine, norms);
    }
    done = judge.by_rule.iterations.done;
    const bool may_factor =
        tries_guess || (gives_up_early && (done < rule.max_iterations || !rule.fixed_budget));
    const bool has_bad_input =
        !norms.finite() && judge.by_rule.cycles == 0;  // Later, a stale factor may be to blame.
    if (!may_factor || status == solve_status::converged || has_bad_input)
      return judge.by_rule.conclude(engine, status, norms);
  }
}

}  // namespace residua::block::detail
