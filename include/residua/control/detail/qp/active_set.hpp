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

// Solves with the sides held, and refines while they stay in place. The last measurement says how it ended.
template <class Workspace>
RESIDUA_HOST_DEVICE bool solve_held(limited_problem<Workspace>& qp, measurement& last) {
  constexpr int max_steps = 8;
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
    TRACE("   held err %.1e misplaced %.1e dist %.1e\n", last.error, last.misplaced, last.distance);
    if (qp.stop.is_met(last.error, before)) return true;
    // A side that is misplaced by no more than the step's own error may yet be right.
    if (last.misplaced > max_of(1e-4 * last.error, qp.stop.aim) || !goal::is_falling(last.error, before))
      break;
    before = last.error;
  }
  return false;
}

// Starts from the sides' pieces and multipliers. A round must bring the distance under a share of the last,
// and the first under `distance`. Unless it converges, it leaves the iterate as it found it.
template <class Workspace>
RESIDUA_HOST_DEVICE_OUT_OF_LINE bool solve_by_active_set(limited_problem<Workspace>& qp, double distance) {
  qp.ws.copy(vector_name::kept, vector_name::iterate);
  while (qp.stop.has_time() && qp.factor_with([&](const limit_row& row, const side& own, double /*sign*/) {
    return stiffness_of(row, own, qp.give);
  })) {
    measurement last;
    const bool has_converged = solve_held(qp, last);
    qp.settle();
    if (has_converged) return true;
    if (!(last.distance < distance)) break;
    distance = last.distance * TUNE(gain, 0.25);
  }
  qp.ws.copy(vector_name::iterate, vector_name::kept);
  return false;
}

}  // namespace residua::control::detail
