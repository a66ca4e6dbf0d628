// From the solution without limits to the one with them.
#pragma once

#include <cmath>

#include <residua/control/detail/lqr/refinement.hpp>
#include <residua/control/detail/qp/active_set.hpp>
#include <residua/control/detail/qp/interior_point.hpp>
#include <residua/control/detail/qp/limited_problem.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// How the solution without limits stands to them. A tally.
struct first_look {
  double distance = 0;  // As in `measurement`.
  double farthest = 0;  // Its largest term.
  double held = 0;      // The sides that are equalities, or have a multiplier from a warm start.
  detail::fault fault;

  RESIDUA_HOST_DEVICE first_look operator+(const first_look& other) const {
    return {distance + other.distance, max_of(farthest, other.farthest), held + other.held,
            fault + other.fault};
  }
};

// A row that no input moves, such as a position at knot 1, has no compliance. If it is hard, it is infeasible
// or it can go. If it is soft, it only adds to the cost and the costate, and any compliance will do.
template <class Workspace>
RESIDUA_HOST_DEVICE first_look look_at_limits(const limited_problem<Workspace>& qp) {
  const scales<Workspace> scale(qp.ws);
  qp.ws.clear(vector_name::step);
  static_cast<void>(scale.measure_step());
  scale.find_rows();
  first_look look;
  qp.for_each_side([&](limit_row& row, side& own, double sign) {
    const double excess = row.is_equality ? std::fabs(qp.excess(row, own, sign)) : qp.excess(row, own, sign);
    if (row.compliance == 0) {
      look.fault.note(row.is_hard() && excess > qp.stop.acceptable * scale.of(row.knot, row.place),
                      solve_status::infeasible, row.knot);
      if (row.is_hard() || excess <= 0) {
        own.bound = infinity;
        return;
      }
      row.compliance = excess / (row.l1 + row.l2 * excess);
    }
    const double shift = row.settle(0, excess).shift;
    const double term = shift * shift / row.compliance;
    own.piece = row.is_equality || own.multiplier > 0 ? piece::on_bound : piece::inside;
    // The multiplier of a side that was beyond its bound has been rounded to the caller's type since.
    if (own.multiplier > row.l1 * (1 - 0x1p-22)) own.piece = piece::beyond;
    look = look + first_look{term, term, own.piece != piece::inside ? 1.0 : 0.0, {}};
  });
  return qp.ws.group.combine(look);
}

// The iterate is one substitution with the factor that has no weights. Leaves the multipliers in the forces.
template <class Workspace>
RESIDUA_HOST_DEVICE fault solve_limited(Workspace& ws, const limit_list<Workspace>& rows, goal& stop) {
  rows.find_compliances();
  limited_problem<Workspace> qp{ws, rows, stop};
  const first_look look = look_at_limits(qp);
  if (look.fault) return look.fault;
  if (!is_finite(look.distance)) return {solve_status::non_finite};
  if (look.distance == 0 && look.held == 0) return {refine(ws, stop)};

  const double level = max_of(scales<Workspace>(ws).level(), std::sqrt(look.farthest));
  qp.least_level = 1e-6 * level;
  fault outcome{solve_status::converged};
  if (look.held == 0 && TUNE(cold, 0) > 0) qp.settle();
  if ((look.held == 0 && TUNE(cold, 0) == 0) || !solve_by_active_set(qp, look.distance * TUNE(first, 0.25))) {
    const double mu = max_of(TUNE(mu, 0.1) * look.farthest, 1e-18 * level * level);
    outcome = solve_by_interior_point(qp, mu > 0 ? mu : 1);
  }
  const bool has_converged = outcome.status == solve_status::converged;
  qp.gather(vector_name::force, [&](const limit_row& /*row*/, const side& own, double sign) {
    return sign * (has_converged ? own.multiplier : own.at.lambda);
  });
  return outcome;
}

}  // namespace residua::control::detail
