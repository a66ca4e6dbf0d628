// The direct solve: Cholesky, and then CG-based iterative refinement.
//
//   F = S                  the factorisation, with its rounding errors in T
//   x = F^-1 b             one pass
//   repeat
//     r = b - S x          in higher precision
//     stop if refinement_test.hpp says so
//     solve S d = r        an inner solve of cg.hpp with Pinv = F^-1, and S p in higher precision too
//     x += d
//
// Classical refinement takes d = F^-1 r, which converges only if F is close to S. CG also converges with a
// poor factor. With the stale one of an earlier matrix, the first two lines are left out and x is the guess.
//
// Higham and Pranesh, "Exploiting lower precision arithmetic in solving symmetric positive definite linear
// systems and least squares problems", SIAM J. Sci. Comput. 43 (2021).
#pragma once

#include <cstdint>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/cholesky/failure_cause.hpp>
#include <residua/block/detail/cholesky/refinement_test.hpp>
#include <residua/block/detail/interfaces.hpp>
#include <residua/block/detail/pcg/cg.hpp>
#include <residua/block/detail/system.hpp>
#include <residua/core/annotations.hpp>
#include <residua/stop/solve_result.hpp>
#include <residua/stop/stop_rule.hpp>

namespace residua::block::detail {

enum class factor_use : std::uint8_t {
  fresh,        // Factor S, make one pass and refine.
  current,      // S has been factored: make one pass and refine.
  stale,        // An earlier matrix has been factored: refine the guess.
  stale_first,  // As `stale` for a few steps, and then, unless that has converged, as `fresh`.
};

inline constexpr solve_status needs_fresh_factor = solve_status::unset;

// After a factor has failed. Where x overwrote b, the caller gets b back, to try again in double.
RESIDUA_CALLS_EITHER_SIDE
template <class CgState, class T>
RESIDUA_HOST_DEVICE void discard_solution(CgState& cg, const system_view<T>& system, bool clears) {
  if (system.x == system.b) {
    cg.restore_rhs();
  } else if (clears) {
    cg.clear_solution();
  }
}

// Brings the CG state to the x that refinement starts from. Returns the knot that failed, or no_knot. Steps
// with a stale factor may have taken x anywhere, so after a failure none of their work is kept.
RESIDUA_CALLS_EITHER_SIDE
template <class CgState, class T>
RESIDUA_HOST_DEVICE int start_solve(CgState& cg, const system_view<T>& system, factor_use use,
                                    bool has_stepped) {
  if constexpr (!CgState::caller_factors) {
    if (use == factor_use::fresh) cg.factor();  // F = S
  }
  const int failed_knot = cg.failed_knot();
  if (failed_knot != no_knot) {
    discard_solution(cg, system, has_stepped);
  } else if (use == factor_use::fresh || use == factor_use::current) {
    cg.solve_once();  // x = F^-1 b
  }
  return failed_knot;
}

// The steps that a stale factor gets before S is factored. Eight cost about as much as a few factorisations.
// Half the limit is left for the fresh factor, unless the caller has asked for a fixed amount of work.
template <class T>
RESIDUA_HOST_DEVICE std::uint32_t stale_steps(const resolved_rule<T>& rule) {
  return min_of<std::uint32_t>(rule.fixed_budget ? rule.max_iterations : rule.max_iterations / 2, 8);
}

// Whether a solve failed in a way that an unsymmetric S could explain.
template <class T>
RESIDUA_HOST_DEVICE bool may_be_unsymmetric(solve_status status, const residual_norms<T>& norms, bool stale) {
  if (status == solve_status::iteration_limit) return !stale && looks_unsolved(norms);
  return status != solve_status::converged && status != solve_status::non_finite;
}

template <class T>
RESIDUA_HOST_DEVICE bool has_iterations_to_spare(const convergence_test<T>& convergence) {
  return convergence.iterations.done < convergence.rule.max_iterations || !convergence.rule.fixed_budget;
}

// A NaN before the first inner solve comes from the input. Later, a stale factor may be to blame.
template <class T>
RESIDUA_HOST_DEVICE bool may_gain_by_factoring(solve_status status, const refinement_test<T>& test) {
  const bool has_bad_input = !test.norms.finite() && test.convergence.inner_solves == 0;
  return status != solve_status::converged && !has_bad_input;
}

// Refines x until the convergence test has a status, or with `refines` false only checks it. After a failure,
// which `status` may already hold, the residual is recomputed once more for the x that is left.
RESIDUA_CALLS_EITHER_SIDE
template <class CgState, class T>
RESIDUA_HOST_DEVICE solve_status refine_until_decided(CgState& cg, const system_view<T>& system,
                                                      refinement_test<T>& test, solve_status status,
                                                      bool refines) {
  for (;;) {
    const bool has_failed = status != keep_going;
    status = test.check(cg, status, refines);  // r = b - S x
    if (has_failed || !refines) break;
    if (status == solve_status::breakdown && !test.is_stale()) {
      if (limits<T>::single) status = solve_status::needs_double;
      discard_solution(cg, system, test.found.is_singular);
      continue;
    }
    if (status != keep_going) break;
    test.refine_once(cg);  // S d = r; x += d
  }
  return test.norms.finite() ? status : solve_status::non_finite;
}

// For a condition that the whole block shares. Unless ptxas can see that a warp leaves a loop together, it
// guards each run of shuffles in the loop against divergence, and schedules nothing across the guards.
RESIDUA_HOST_DEVICE bool uniform(bool condition) {
#ifdef __CUDA_ARCH__
  condition = __any_sync(~0U, condition);
#endif
  return condition;
}

// A first trip of the loop may only check the guess, or try a stale factor. If that does not converge, a
// second trip factors S. It is a loop so that each of the CG state's long operations is compiled once. The
// convergence test is made after the factorisation, which has no registers to spare for it.
//
// Where the `caller_factors`, this returns `needs_fresh_factor` in place of the second trip. The caller then
// factors, and calls again with `current` and the steps `done`.
RESIDUA_CALLS_EITHER_SIDE
template <class CgState, class T>
RESIDUA_HOST_DEVICE solve_result<T> solve_by_factor(CgState& cg, const system_view<T>& system,
                                                    const stop_rule<T>& stop, factor_use use,
                                                    std::uint32_t done = 0) {
  static_assert(is_factored_cg_state<CgState, T>,
                "the CG state lacks a member that is_factored_cg_state lists");
  bool tries_guess = use == factor_use::fresh && system.guess != nullptr;
  for (;; use = factor_use::fresh, tries_guess = false) {
    const int failed_knot = tries_guess ? no_knot : start_solve(cg, system, use, done > 0);
    const resolved_rule<T> rule = resolve(stop, system.size.unknowns());
    const bool is_stale_first = use == factor_use::stale_first;
    const bool stale = is_stale_first || use == factor_use::stale;
    refinement_test<T> test(rule, {done, is_stale_first ? stale_steps(rule) : rule.max_iterations}, stale);
    solve_status status = failed_knot == no_knot ? keep_going : status_of_failed_pivot(system, failed_knot);
    status = refine_until_decided(cg, system, test, status, !tries_guess);
    const residual_norms<T>& norms = test.norms;
    done = test.convergence.iterations.done;
    const bool may_factor = tries_guess || (is_stale_first && has_iterations_to_spare(test.convergence));
    if (uniform(may_factor && failed_knot == no_knot && may_gain_by_factoring(status, test))) {
      if constexpr (CgState::caller_factors) return {needs_fresh_factor, done, 0, 0, no_knot};
      continue;
    }
    if (may_be_unsymmetric(status, norms, stale) && is_unsymmetric(cg, system))
      status = solve_status::not_symmetric;
    solve_result<T> result = test.convergence.final_result(cg, status, norms);
    result.failed_knot = failed_knot;
    return result;
  }
}

}  // namespace residua::block::detail
