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
RESIDUA_HOST_DEVICE void save_state(const Workspace& ws) {
  ws.group.for_each(1, [&](int /*only*/) { ws.saved_state() = ws.state; });
}

// Loads the matrices, and factors them without weights, which also shows whether the cost is convex.
template <class Workspace, class T>
RESIDUA_HOST_DEVICE fault factor_member(Workspace& ws, const problem<T>& given, const limits<T>& bounds,
                                        std::size_t index, double regularisation) {
  ws.state = {load_matrices(ws, given, bounds, index, regularisation),
              {},
              ws.size().segments,
              false,
              bounds.has_terminal_rows};
  if (!ws.state.failure && factor(ws)) {
    scales<Workspace>(ws).find_reaches();
  } else if (ws.state.failure.status == solve_status::not_convex && is_convex_at_each_knot(ws)) {
    ws.state.failure.status = solve_status::breakdown;
  }
  return ws.state.failure;
}

enum class task : bool {
  solve,
  resolve,  // For the linear terms alone, with the factor of the last call, whose saved state the workspace
            // has.
};

// Both tasks have one text, so that a kernel has one copy of what they share.
template <class Workspace, class T>
RESIDUA_HOST_DEVICE result<T> solve_member(Workspace& ws, task asked, const problem<T>& given,
                                           const limits<T>& bounds, const solution<T>& solved,
                                           const settings<T>& chosen, std::size_t index) {
  const bool resolves = asked == task::resolve, has_limits = !resolves && has_any(bounds);
  if (chosen.skip || (resolves && ws.state.segments == 0)) return skipped_result<T>();
  goal stop = goal::of(chosen);
  fault outcome =
      resolves ? ws.state.failure : factor_member(ws, given, bounds, index, chosen.regularisation);
  ws.clear_all(vector_name::iterate, passing_vectors);
  outcome = outcome + load_terms(ws, linear_terms<T>{given.c, given.q, given.r, given.x0}, index);
  outcome.note(!is_valid(chosen), solve_status::non_finite, no_knot);
  if (!outcome) substitute(ws, vector_name::iterate, vector_name::terms, vector_name::terms);

  if (has_limits) {
    limit_list<Workspace> rows(ws);
    outcome = outcome + rows.load(member_limits<T>(&bounds, bounds.has_terminal_rows, solved,
                                                   {ws.given(), index}, ws.size()),
                                  chosen.warm_start);
    if (!outcome) outcome = solve_limited(ws, rows, stop, chosen.warm_start);
    if (outcome.status != solve_status::converged) ws.state.unsettled = outcome;
  }
  if (!outcome) {
    outcome = {refine(ws, stop)};
    if (ws.state.unsettled) outcome = ws.state.unsettled;
  }
  if (!resolves) save_state(ws);
  return report(ws, has_limits ? &bounds : nullptr, solved, index, outcome, stop.iterations);
}

}  // namespace residua::control::detail
