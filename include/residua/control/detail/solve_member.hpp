// The whole solve of one member, on either processor.
#pragma once

#include <cstddef>

#include <residua/control/detail/load.hpp>
#include <residua/control/detail/lqr/factor.hpp>
#include <residua/control/detail/lqr/refinement.hpp>
#include <residua/control/detail/qp/solve_limited.hpp>
#include <residua/control/detail/report.hpp>
#include <residua/control/problem.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

template <class T>
RESIDUA_HOST_DEVICE bool is_valid(const settings<T>& chosen) {
  return (chosen.tolerance == settings<T>::no_tolerance ||
          (chosen.tolerance >= 0 && is_finite(chosen.tolerance))) &&
         chosen.regularisation >= 0 && is_finite(chosen.regularisation);
}

template <class T>
RESIDUA_HOST_DEVICE result<T> skipped_result() {
  constexpr T nan = residua::detail::limits<T>::nan;
  return {solve_status::skipped, 0, no_knot, nan, nan, nan};
}

// For later calls, which may be in another kernel.
template <class Workspace>
RESIDUA_HOST_DEVICE void save_state(const Workspace& ws, const factor_state& state) {
  ws.group.for_each(1, [&](int /*only*/) { factor_state::in(ws.group.where().storage) = state; });
}

// Loads the matrices, and factors them without weights, which also shows whether the cost is convex.
template <class Workspace, class T>
RESIDUA_HOST_DEVICE fault factor_member(Workspace& ws, const problem<T>& given, const limits<T>& bounds,
                                        std::size_t index, double regularisation) {
  ws.form = {ws.size().segments, false};
  fault failure = load_matrices(ws, given, bounds, index, regularisation);
  if (failure) return failure;
  const factorisation made = factor(ws, ws.knots());
  ws.form = made.form;
  failure = made.failure;
  if (!failure) {
    scales<Workspace>(ws).find_reaches();
  } else if (failure.status == solve_status::not_convex && is_convex_at_each_knot(ws)) {
    failure.status = solve_status::breakdown;
  }
  return failure;
}

enum class task : bool {
  solve,
  resolve,  // For the linear terms alone, with the factor of the last call.
};

// Both tasks have one text, so that a kernel has one copy of what they share. `kept` is the state in the
// workspace's storage. Through the workspace, a GPU's assembler could not see that the threads agree on it.
template <class Workspace, class T>
RESIDUA_HOST_DEVICE result<T> solve_member(Workspace ws, task asked, const factor_state& kept,
                                           const problem<T>& given, const limits<T>& bounds,
                                           const solution<T>& solved, const settings<T>& chosen,
                                           std::size_t index) {
  const bool resolves = asked == task::resolve, has_limits = !resolves && has_any(bounds);
  if (chosen.skip || (resolves && kept.form.segments == 0)) return skipped_result<T>();
  if (resolves) ws.form = kept.form;
  fault outcome = resolves ? kept.failure : factor_member(ws, given, bounds, index, chosen.regularisation);
  fault failure = outcome;
  ws.clear_all(vector_name::iterate, passing_vectors);
  outcome = outcome + load_terms(ws, linear_terms<T>{given.c, given.q, given.r, given.x0}, index);
  outcome.note(!is_valid(chosen), solve_status::non_finite, no_knot);
  if (!outcome) substitute(ws, vector_name::iterate, vector_name::terms, vector_name::terms);

  goal stop = goal::of(chosen);
  if (has_limits) {
    limit_list rows;
    outcome = outcome + rows.load(ws,
                                  member_limits<T>(&bounds, bounds.has_terminal_rows, solved,
                                                   {ws.given(), index}, ws.size()),
                                  chosen.warm_start);
    if (!outcome) {
      const limited_outcome found = solve_limited(ws, rows, stop);
      outcome = found.verdict;
      ws.form = found.form;
      stop.iterations = found.iterations;
      if (!found.has_factor) failure = {solve_status::stalled};
    }
  }
  if (!resolves) {
    const bool is_settled = !has_limits || outcome.status == solve_status::converged;
    save_state(ws, {ws.form, failure, is_settled ? fault{} : outcome, bounds.has_terminal_rows});
  }
  if (!outcome) {
    const refinement found = refine(ws, stop);
    outcome = resolves && kept.unsettled ? kept.unsettled : fault{found.status};
    stop.iterations = found.iterations;
  }
  return report(ws, has_limits ? &bounds : nullptr, bounds.has_terminal_rows, solved, index, outcome,
                stop.iterations);
}

}  // namespace residua::control::detail
