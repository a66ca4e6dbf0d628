// The primal-dual active-set method: hold each side on its piece, solve that LQR problem, and move the sides
// that prove misplaced. From a good guess it ends in one or two factorisations, with exact zeros for the
// multipliers of free rows, and gains that hold the others. From a poor one it may cycle, so it gives up as
// soon as it stops gaining.
//
// Hintermueller, Ito and Kunisch, "The primal-dual active set strategy as a semismooth Newton method", SIAM
// J. Optim. 13 (2002).
#pragma once

#include <residua/control/detail/lqr/newton.hpp>
#include <residua/control/detail/qp/limited_problem.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

RESIDUA_HOST_DEVICE double stiffness_of(const limit_row& row, const side& own, double give) {
  if (own.piece == piece::inside) return 0;
  return own.piece == piece::on_bound ? 1 / (give * row.compliance) : row.l2;
}

// The multiplier of a side that is held on its piece, at that excess.
RESIDUA_HOST_DEVICE double held_multiplier(const limit_row& row, const side& own, double give,
                                           double excess) {
  if (own.piece == piece::inside) return 0;
  return (own.piece == piece::on_bound ? own.multiplier : row.l1) + stiffness_of(row, own, give) * excess;
}

enum class held_outcome : int { converged, misplaced, creeps, stalled };

// Solves with the sides held, and refines while they stay in place.
template <class Workspace>
RESIDUA_HOST_DEVICE held_outcome solve_held(limited_problem<Workspace>& qp, measurement& last) {
  constexpr int max_steps = 6;
  double before = infinity;
  RESIDUA_UNROLL_BY(1)
  for (int step = 0; step < max_steps; ++step) {
    find_residual(qp.ws);
    qp.gather(vector_name::force, [&](const limit_row& row, side& own, double sign) {
      own.multiplier = held_multiplier(row, own, qp.give, qp.excess(row, own, sign));
      return sign * own.multiplier;
    });
    find_step(qp.ws);
    qp.for_each_side([&](const limit_row& row, side& own, double sign) {
      own.multiplier += stiffness_of(row, own, qp.give) * qp.step_of(row, sign);
    });
    last = qp.measure();
    take_step(qp.ws);
    TRACE("   held err %.1e misplaced %.1e stretch %.1e slack %.1e dist %.1e give %.0e\n", last.error,
          last.misplaced, last.stretch, last.slack, last.distance, qp.give);
    if (last.error <= qp.stop.aim) return held_outcome::converged;
    // A side that is misplaced by no more than the step's own error may yet be right.
    if (last.misplaced > max_of(1e-2 * last.error, qp.stop.aim)) return held_outcome::misplaced;
    if (!goal::is_falling(last.error, before)) break;
    before = last.error;
  }
  if (qp.can_stiffen() && last.stretch > 1e-4 * last.error && last.error <= 1e-4) return held_outcome::creeps;
  return qp.is_acceptable(last) ? held_outcome::converged : held_outcome::stalled;
}

// Starts from the sides' pieces and multipliers. To go on, each round must end at half the last one's
// distance, and the first at less than `distance`. If it gives up, it returns no status, and leaves the
// iterate as it was.
template <class Workspace>
RESIDUA_HOST_DEVICE_OUT_OF_LINE fault solve_by_active_set(limited_problem<Workspace>& qp, double distance) {
  const double give = qp.give;
  qp.give = min_of(give, max_of(qp.usual_give, qp.least_give));
  const auto weight = [&](const limit_row& row, const side& own, double /*sign*/) {
    return stiffness_of(row, own, qp.give);
  };
  qp.ws.copy(vector_name::kept, vector_name::iterate);
  while (qp.stop.has_time() && qp.factor_with(weight)) {
    measurement last;
    const held_outcome outcome = solve_held(qp, last);
    qp.settle();
    if (outcome == held_outcome::converged) return {solve_status::converged};
    if (outcome == held_outcome::creeps) {
      qp.stiffen();
    } else if (outcome == held_outcome::misplaced && last.distance < distance) {
      distance = last.distance / 2;
    } else {
      break;
    }
    if (!qp.stop.has_time()) return {solve_status::iteration_limit};
  }
  qp.ws.copy(vector_name::iterate, vector_name::kept);
  qp.give = max_of(give, qp.least_give);
  return {};
}

}  // namespace residua::control::detail
