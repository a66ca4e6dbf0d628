// PCG with restarts from the true residual, which the updated one drifts away from:
//
//   repeat
//     r = b - S x          in higher precision
//     stop if r meets the stop_rule, or no longer improves
//     solve S d = r        an inner solve of cg.hpp, until its criterion is met
//     x += d
#pragma once

#include <cmath>
#include <cstdint>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/pcg/cg.hpp>
#include <residua/block/detail/pcg/row_tests.hpp>
#include <residua/core/annotations.hpp>
#include <residua/stop/detail/convergence.hpp>
#include <residua/stop/solve_result.hpp>
#include <residua/stop/stop_rule.hpp>

namespace residua::block::detail {

using residua::detail::convergence_test;
using residua::detail::inner_criterion;
using residua::detail::inner_replay;
using residua::detail::keep_going;
using residua::detail::patience;
using residua::detail::progress_watch;
using residua::detail::resolve;
using residua::detail::resolved_rule;

// What a solve carries from inner solve to inner solve.
template <class T>
struct restart_scalars {
  convergence_test<T> convergence;
  inner_replay<T> replay{};
  residual_norms<T> norms{};  // These two are from the start of the inner solve.
  scaled_findings<T> found{};

  [[nodiscard]] RESIDUA_HOST_DEVICE T scale() const { return convergence.scale_for(norms, found); }
};

// Returns whether to apply the correction. If so, the convergence test has the inner solve's end and
// iterations. `scalars` is a restart_scalars, or derived from one.
RESIDUA_CALLS_EITHER_SIDE
template <class CgState, class Scalars, class Criterion, class T>
RESIDUA_HOST_DEVICE bool run_inner_solve(CgState& cg, Scalars& scalars, Criterion& criterion,
                                         patience<T> allowed, T suspicion) {
  convergence_test<T>& convergence = scalars.convergence;
  inner_replay<T>& replay = scalars.replay;
  inner_cg<T> inner{replay.allowance(convergence.iterations)};
  progress_watch<T> watch(allowed, suspicion, inner.iterations);
  if (scalars.found.seeks_hidden_error()) watch.prefer_start();
  const residual_products<T>& last = inner.products;
  inner_end end{};
  cg.restart(1 / scalars.scale());  // r /= scale; d = p = 0
  cg.park(scalars);
  const bool fixed_budget = convergence.rule.fixed_budget;
  for (bool ends = false; !ends;) {
    if (!inner.iterate(cg, criterion, watch)) {
      end = failure_from(inner.curvature);
      break;
    }
    ends = inner_solve_ends(criterion, watch, last.rz, last.rr, inner.iterations, end);
    if (ends && watch.doubts(end, last.rr))
      ends = watch.resolves(end, check_inner_solve<T>(cg), inner.curvature, fixed_budget, T(0.25));
  }
  cg.unpark(scalars);
  end = unless_vanished(end, inner.iterations.done > convergence.iterations.done, last.rr);
  if (!replay.keeps(end, watch, inner.iterations.done, last.rr)) {
    replay.rewind(end, watch);
    return false;
  }
  convergence.iterations.done = inner.iterations.done;
  convergence.last_end = replay.finish(end);
  return true;
}

RESIDUA_CALLS_EITHER_SIDE
template <class CgState, class T>
RESIDUA_HOST_DEVICE solve_result<T> solve_to_rule(CgState& cg, const stop_rule<T>& stop, int unknowns) {
  // The watch's threshold is generous: Pinv may have any scale, and a false alarm costs only one sum.
  constexpr T suspicion = 1024 * limits<T>::epsilon;
  restart_scalars<T> scalars{{resolve(stop, unknowns)}};
  convergence_test<T>& convergence = scalars.convergence;
  for (;;) {
    solve_status status{};
    scalars.found = {};
    // r = b - S x
    const measurement<T> measured = measure<T>(cg, [&](const residual_norms<T>& first) {
      status = convergence.check(first);
      return convergence.needs_scaled_tests(status, first);
    });
    scalars.norms = measured.norms;
    if (convergence.needs_scaled_tests(status, scalars.norms)) {
      scalars.found = test_solution(cg, measured);
      scalars.found.may_hide_error = convergence.doubts(scalars.norms, scalars.found.may_hide_error);
      if (scalars.found.seeks_hidden_error()) drop_pinned_rows(cg, scalars.found);
      status = convergence.check(scalars.found);
    }
    if (status != keep_going) return convergence.final_result(cg, status, scalars.norms);

    inner_criterion<T> criterion = convergence.criterion(scalars.norms, scalars.found);
    if (run_inner_solve(cg, scalars, criterion, convergence.rule.cg_patience(), suspicion)) {
      cg.apply_correction(scalars.scale());  // x += scale d
      convergence.record(scalars.norms, scalars.found);
    }
  }
}

}  // namespace residua::block::detail
