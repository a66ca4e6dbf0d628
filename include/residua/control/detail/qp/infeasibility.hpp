// The proof that no trajectory keeps to the hard limits: Farkas's lemma along the dynamics.
//
// Take any y >= 0 for the sides on states and general rows, and f = the sum of y times their normals. The
// adjoint recursion  [w(k); p(k)] = f(k) + W'p(k + 1)  turns f'z into a function of the inputs alone, so
// every trajectory z* that obeys the dynamics has
//
//   y'excess(z*) = y'excess(z) + p'defect(z) + w'(u* - u)
//
// If that is positive for every u* in the inputs' boxes, some side is always passed. Where a problem is
// infeasible, the steps of the multipliers tend to such a y.
#pragma once

#include <cmath>

#include <residua/control/detail/lqr/newton.hpp>
#include <residua/control/detail/out_of_line.hpp>
#include <residua/control/detail/qp/limited_problem.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// An input without a limit counts as bounded by this many times its scale.
inline constexpr double farthest_input = 1e6;
// Or, if that is more, by this many times the size at which it would close the gap if nothing in w cancelled.
inline constexpr double farthest_remedy = 1e4;

struct certificate {
  double excess = 0;  // y'excess(z)
  double scale = 0;   // y'(the rows' scales)

  RESIDUA_HOST_DEVICE certificate operator+(const certificate& other) const {
    return {excess + other.excess, scale + other.scale};
  }
};

// From f to [w; p], in the place of the gradient.
template <class Workspace>
RESIDUA_HOST_DEVICE void recur_adjoint(const Workspace& ws) {
  const layout s = ws.size();
  const knot_vector adjoint = ws[vector_name::gradient];
  ws.group.for_each_segment(1, [&](const auto& team, int /*only*/) {
    const int last = s.knots - 1;
    team.template recur<false>({s.knots, adjoint.x(s.knots), adjoint.x(last), adjoint.x(last), -s.record(),
                                ws.stage_at(last).At(), -s.knot(), ws.scratch(0)});
  });
  ws.group.for_each_knot(s.knots - 1, [&](const auto& team, int k) {
    team.multiply(adjoint.u(k), adjoint.u(k), 1, team.fetch(ws.stage_at(k).Bt()), adjoint.x(k + 1));
  });
}

// The least p'defect(z) + w'(u* - u), less its rounding errors. Input i of knot k counts as bounded by
// bound(k, i).
template <class Workspace, class Bound>
RESIDUA_HOST_DEVICE double least_change(const limited_problem<Workspace>& qp, Bound bound) {
  const Workspace& ws = qp.ws;
  const layout s = ws.size();
  const scales<Workspace> scale(ws);
  const knot_vector adjoint = ws[vector_name::gradient], defect = ws[vector_name::residual];

  // How far each input can go in the direction that lowers w'u.
  const knot_vector room = ws[vector_name::spare];
  ws.group.for_each(s.knots, s.m, [&](int k, int i) { room.u(k)[i] = bound(k, i); });
  qp.for_each_side([&](const limit_row& row, const side& own, double sign) {
    if (row.place >= s.m) return;
    const double w = adjoint[row.at];
    if (sign * w < 0) room[row.at] = min_of(room[row.at], -qp.excess(row, own, sign));
    if (sign * w > 0 && row.is_equality()) room[row.at] = qp.excess(row, own, sign);
  });
  double change = 0;
  ws.group.for_each(s.knots, s.w(), [&](int k, int i) {
    const double entry = adjoint.z(k)[i];
    if (entry == 0) return;
    change += i < s.m ? -std::fabs(entry) * room.u(k)[i] : entry * defect.costate(k)[i - s.m];
    change -= 1e-14 * std::fabs(entry) * max_of(scale.of(k, i), std::fabs(ws[vector_name::iterate].z(k)[i]));
  });
  return ws.group.combine(change);
}

// An input that is very dear, such as a slack, has a tiny scale, but cost has no bearing on what is feasible.
// So an entry of z counts as large enough to move the states and rows that it drives by their own sizes, as p
// and y weigh them. This leaves those sizes in the spare vector.
template <class Workspace>
RESIDUA_HOST_DEVICE void find_effective_sizes(const Workspace& ws) {
  const layout s = ws.size();
  const scales<Workspace> scale(ws);
  const knot_vector adjoint = ws[vector_name::gradient], y = ws[vector_name::force],
                    sizes = ws[vector_name::spare];
  RESIDUA_UNROLL_BY(1)
  for (int k = s.knots - 1; k >= 0; --k) {
    const auto knot = ws.stage_at(k);
    ws.group.for_each(s.w(), [&](int i) {
      double effect = 0, needed = 0;
      const auto drives = [&](double gain, double weight, double size) {
        if (gain == 0 || weight == 0) return;
        effect += std::fabs(gain * weight);
        needed = max_of(needed, std::fabs(weight) * size);
      };
      RESIDUA_UNROLL_BY(1)
      for (int j = 0; j < s.n; ++j) drives(knot.Wt(i, j), adjoint.x(k + 1)[j], sizes.x(k + 1)[j]);
      RESIDUA_UNROLL_BY(1)
      for (int j = 0; j < s.rows; ++j) drives(knot.Et(i, j), y.rows(k)[j], scale.of(k, s.w() + j));
      sizes.z(k)[i] = max_of(scale.of(k, i), effect > 0 ? needed / effect : 0);
    });
  }
}

// Moves the bounds of the sides that have a y, which is in the forces, to that share of their scales from the
// given ones. Left to the springs, an ulp of a position could fall to an input, of which it is thousands.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE void widen_bounds(const Workspace ws, limit_list rows, double share) {
  const scales<Workspace> scale(ws);
  rows.for_each(ws, [&](limit_row& row) {
    const double force = ws[vector_name::force][row.at], move = share * scale.of(row.knot, row.place);
    row.for_each_side([&](side& own, double sign) {
      const double y = sign * force;
      if ((y > 0 || (y < 0 && row.is_equality())) && move > std::fabs(own.bound - own.given_bound))
        own.bound = own.given_bound + (y > 0 ? move : -move);
    });
  });
}

// Follows `measure`, and the step of the sides. Returns `infeasible` with the knot of the largest y, or no
// fault. Limits that prove to contradict each other by too little for that are widened until they meet,
// once the iterate has settled. Before that, its scales may be any number of times too large.
template <class Workspace>
RESIDUA_HOST_DEVICE fault prove_infeasible(const limited_problem<Workspace>& qp, bool has_settled) {
  const Workspace& ws = qp.ws;
  const layout s = ws.size();
  const scales<Workspace> scale(ws);
  // In the units of the square root of the cost.
  const auto size_of_y = [&](const limit_row& row, const side& own) {
    if (!row.is_hard() || row.place < s.m || (own.step.lambda < 0 && !row.is_equality())) return 0.0;
    return std::fabs(own.step.lambda) * std::sqrt(row.compliance);
  };
  largest of_y;
  qp.for_each_side(
      [&](const limit_row& row, const side& own, double /*sign*/) { of_y.note(size_of_y(row, own)); });
  const double largest_y = ws.group.combine(of_y).value;
  if (!(largest_y > 0)) return {};

  // Unstable dynamics would amplify a y that is only noise.
  certificate proof;
  fault found;
  qp.gather(vector_name::force, [&](const limit_row& row, const side& own, double sign) {
    if (size_of_y(row, own) <= 1e-10 * largest_y) return 0.0;
    found.note(size_of_y(row, own) == largest_y, solve_status::infeasible, row.knot);
    const double y = own.step.lambda;
    const double excess = sign * ws[vector_name::iterate][row.at] - own.given_bound;
    proof = proof + certificate{y * excess, std::fabs(y) * scale.of(row.knot, row.place)};
    return sign * y;
  });
  add_forces(ws, nullptr);
  ws.with_fixed_sizes([](const auto& fixed) { recur_adjoint(fixed); });

  proof = ws.group.combine(proof);
  const auto by_scale = [&](int k, int i) { return farthest_input * scale.of(k, i); };
  const double gap = proof.excess + least_change(qp, by_scale);
  if (!(gap > 0)) return {};

  // Seldom reached, and it takes the knots in turn.
  find_effective_sizes(ws);
  const auto by_effect = [&](int k, int i) {
    return max_of(by_scale(k, i), farthest_remedy * gap / proof.scale * ws[vector_name::spare].u(k)[i]);
  };
  const double share = agreed((proof.excess + least_change(qp, by_effect)) / proof.scale);
  if (share > qp.stop.contradiction(0.1)) return ws.group.combine(found);
  if (has_settled && share > 0 && share <= qp.stop.acceptable()) widen_bounds(ws, qp.rows, share);
  return {};
}

}  // namespace residua::control::detail
