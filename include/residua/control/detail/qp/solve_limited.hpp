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
  double binding = 0;   // The sides that are passed, are equalities, or have a multiplier from a warm start.
  double finest = 0;    // The largest compliance / bound^2, of the bounds that are not zero.

  RESIDUA_HOST_DEVICE first_look operator+(const first_look& other) const {
    return {distance + other.distance, max_of(farthest, other.farthest), binding + other.binding,
            max_of(finest, other.finest)};
  }
};

// A row that no input moves, such as a position at knot 1, has no compliance, and its sides are left out. The
// exception is a soft one that is passed. That adds only to the cost and the costate, so any compliance will
// do.
RESIDUA_HOST_DEVICE void leave_out_fixed_row(limit_row& row, double value) {
  row.for_each_side([&](side& own, double sign) {
    const double excess = sign * value - own.bound;
    if (row.is_hard() || excess <= 0) {
      own.bound = infinity;
    } else {
      row.compliance = excess / (row.l1 + row.l2 * excess);
    }
  });
}

// Whether such a row that is hard is passed by more than that share of its scale, as last found.
template <class Workspace>
RESIDUA_HOST_DEVICE fault test_fixed_rows(const limited_problem<Workspace>& qp, double share) {
  const scales<Workspace> scale(qp.ws);
  fault found;
  qp.rows.for_each([&](const limit_row& row) {
    if (row.compliance > 0 || !row.is_hard()) return;
    const double value = qp.ws[vector_name::iterate][row.at], above = value - row.sides[0].given_bound;
    const double excess = max_of(above, row.is_equality() ? -above : -value - row.sides[1].given_bound);
    found.note(excess > share * scale.of(row.knot, row.place), solve_status::infeasible, row.knot);
  });
  return qp.ws.group.combine(found);
}

template <class Workspace>
RESIDUA_HOST_DEVICE first_look look_at_limits(const limited_problem<Workspace>& qp) {
  const scales<Workspace> scale(qp.ws);
  qp.ws.clear(vector_name::step);
  static_cast<void>(measure_step(qp.ws, qp.stop.offset_share));
  scale.find_rows();
  first_look look;
  qp.rows.for_each([&](limit_row& row) {
    if (row.compliance == 0) leave_out_fixed_row(row, qp.ws[vector_name::iterate][row.at]);
    row.for_each_side([&](side& own, double sign) {
      const double shift = row.settle(0, qp.excess(row, own, sign)).shift;
      const double term = shift * shift / row.compliance;
      own.piece = row.is_equality() || own.multiplier > 0 ? piece::on_bound : piece::inside;
      // The multiplier of a side that was beyond its bound has been rounded to the caller's type since.
      if (own.multiplier > row.l1 * (1 - 0x1p-22)) own.piece = piece::beyond;
      look = look + first_look{term, term, shift > 0 || own.piece != piece::inside ? 1.0 : 0.0,
                               own.bound != 0 ? row.compliance / own.bound / own.bound : 0};
    });
  });
  return qp.ws.group.combine(look);
}

// The active-set method and the interior-point method take turns, until one of them has a verdict.
template <class Workspace>
RESIDUA_HOST_DEVICE fault meet_limits(limited_problem<Workspace>& qp, const first_look& look, bool is_warm) {
  const double level = max_of(scales<Workspace>(qp.ws).level(), std::sqrt(look.farthest));
  // The solution without limits may be any number of times larger than they are.
  qp.least_level = min_of(1e-6 * level, 1 / std::sqrt(look.finest));
  if (!is_warm) qp.settle();
  const double mu = agreed(max_of(look.farthest / 25, 1e-18 * level * level));
  interior_point barrier(mu > 0 ? mu : 1);
  double distance = 4 * look.distance;
  fault outcome;
  for (bool is_first = true; !outcome; is_first = false) {
    outcome = solve_by_active_set(qp, distance);
    if (!outcome && is_first && !qp.stop.has_time()) {
      qp.ws.clear(vector_name::force);
      return {solve_status::iteration_limit};
    }
    if (!outcome) outcome = barrier.go_on(qp, distance);
  }
  qp.gather(vector_name::force,
            [](const limit_row& /*row*/, const side& own, double sign) { return sign * own.multiplier; });
  return outcome;
}

// The iterate is one substitution with the factor that has no weights. Leaves the multipliers in the forces.
template <class Workspace>
RESIDUA_HOST_DEVICE fault solve_limited(Workspace& ws, const limit_list<Workspace>& rows, goal& stop,
                                        bool is_warm) {
  rows.find_compliances();
  limited_problem<Workspace> qp{ws, rows, stop};
  first_look look = look_at_limits(qp);
  if (const fault passed = test_fixed_rows(qp, stop.contradiction())) return passed;
  if (!is_finite(look.distance)) return {solve_status::non_finite};

  fault outcome;
  if (look.binding == 0) {
    outcome = {refine(ws, stop)};
    if (outcome.status != solve_status::converged) return outcome;
    // More than one step means that the first was beyond the tolerance, and so may have passed a limit.
    if (stop.iterations > 1) look = look_at_limits(qp);
  }
  if (look.binding > 0) outcome = meet_limits(qp, look, is_warm);
  if (outcome.status != solve_status::converged) return outcome;

  // The scales may have been far larger without the limits.
  const fault passed = test_fixed_rows(qp, stop.acceptable);
  if (!passed) return outcome;
  return test_fixed_rows(qp, stop.contradiction()) ? passed : fault{solve_status::stalled, passed.knot};
}

}  // namespace residua::control::detail
