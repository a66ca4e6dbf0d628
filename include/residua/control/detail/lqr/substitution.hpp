// Solves an LQR problem with a factor, for a gradient g and offsets e, where x(k + 1) = A x + B u + e(k + 1):
//
//   backward   v(k) = gx + K'gu + P e + F'v(k + 1)
//   forward    d = -(R + B'PB)^-1 (gu + B'v(k + 1))      x(k + 1) = e(k + 1) + B d + F x(k)
//   and then   u = d + K x      costate = v + P (x - e)
//
// Only the last term of each recurrence waits for another knot. All the rest is done for every knot at once.
#pragma once

#include <residua/control/detail/lqr/partition.hpp>
#include <residua/control/detail/out_of_line.hpp>
#include <residua/control/detail/workspace.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// With several segments, each recurrence runs twice. A run from zero gives what a segment adds by itself. The
// segments' transitions then give the value at each of their ends, and the second run fills in the rest.

// v(k) += F'v(k + 1), in the costate's place.
template <class Workspace>
RESIDUA_HOST_DEVICE void recur_backward(const Workspace& ws, const knot_vector& v) {
  const int segments = ws.state.segments;
  const auto knots_of = [&](int s) { return segment_ends::of(s, segments, ws.knots()); };
  // Segment s writes to `to`, from before its end down to `first`.
  const auto run = [&](const auto& team, const knot_vector& to, const double* later, int end, int first) {
    RESIDUA_UNROLL_BY(1)
    for (int k = end - 1; k >= first; later = to.costate(k--))
      team.multiply(to.costate(k), v.costate(k), 1, ws.factor_at(k).Ft, later);
  };
  if (segments > 1) {
    const knot_vector alone = ws[vector_name::spare];
    ws.group.for_each_segment(segments, [&](const auto& team, int s) {
      if (s > 0) run(team, alone, v.costate(ws.knots()), knots_of(s).end, knots_of(s).first);
    });
    ws.group.for_each_knot(1, [&](const auto& team, int /*only*/) {
      RESIDUA_UNROLL_BY(1)
      for (int s = segments - 1; s > 0; --s) {
        const auto [first, end] = knots_of(s);
        team.multiply_transposed(v.costate(first), alone.costate(first), 1,
                                 segment_memory<typename Workspace::storage>(ws, s).transition(),
                                 v.costate(end));
      }
    });
  }
  ws.group.for_each_segment(segments, [&](const auto& team, int s) {
    const auto [first, end] = knots_of(s);
    run(team, v, v.costate(end), end, s == 0 ? 0 : first + 1);
  });
}

// x(k + 1) += F x(k)
template <class Workspace>
RESIDUA_HOST_DEVICE void recur_forward(const Workspace& ws, const knot_vector& z) {
  const int segments = ws.state.segments;
  const auto knots_of = [&](int s) { return segment_ends::of(s, segments, ws.knots()); };
  const auto run = [&](const auto& team, const knot_vector& to, const double* earlier, int first, int last) {
    RESIDUA_UNROLL_BY(1)
    for (int k = first; k < last; earlier = to.x(++k))
      team.multiply_transposed(to.x(k + 1), z.x(k + 1), 1, ws.factor_at(k).Ft, earlier);
  };
  if (segments > 1) {
    const knot_vector alone = ws[vector_name::spare];
    ws.group.for_each_segment(segments, [&](const auto& team, int s) {
      if (s + 1 < segments) run(team, alone, z.x(ws.knots()), knots_of(s).first, knots_of(s).end);
    });
    ws.group.for_each_knot(1, [&](const auto& team, int /*only*/) {
      RESIDUA_UNROLL_BY(1)
      for (int s = 0; s + 1 < segments; ++s) {
        const auto [first, end] = knots_of(s);
        team.multiply(z.x(end), alone.x(end), 1,
                      segment_memory<typename Workspace::storage>(ws, s).transition(), z.x(first));
      }
    });
  }
  ws.group.for_each_segment(segments, [&](const auto& team, int s) {
    const auto [first, end] = knots_of(s);
    run(team, z, z.x(first), first, end - 1);
  });
}

// From the d in the place of u, the rest of z and the general rows. `offsets` may be null.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE void roll_out(const Workspace& ws, vector_name name, const double* offsets) {
  const layout s = ws.size();
  const knot_vector z = ws[name];
  const auto offset = [&](int k) { return offsets != nullptr ? offsets + k * s.record() : nullptr; };
  ws.group.for_each_knot(s.knots, [&](const auto& team, int k) {
    if (k > 0) return team.multiply(z.x(k), offset(k), 1, ws.stage_at(k - 1).B, z.u(k - 1));
    team.for_each(s.n, [&](int i) { z.x(0)[i] = offsets != nullptr ? offsets[i] : 0; });
  });
  recur_forward(ws, z);
  ws.group.for_each_knot(s.knots, [&](const auto& team, int k) {
    team.multiply_transposed(z.u(k), z.u(k), 1, ws.factor_at(k).Kt, z.x(k));
    if (s.rows > 0) team.multiply_transposed(z.rows(k), nullptr, 1, ws.stage_at(k).Et, z.z(k));
  });
}

// g is in the z of `gradient`, and e in the costate of `offsets`.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE void substitute(const Workspace& ws, vector_name solution, vector_name gradient,
                                            vector_name offsets) {
  const layout s = ws.size();
  const knot_vector z = ws[solution], g = ws[gradient], e = ws[offsets], spare = ws[vector_name::spare];

  ws.group.for_each_knot(s.knots, [&](const auto& team, int k) {
    team.multiply(z.costate(k), g.x(k), 1, ws.factor_at(k).Kt, g.u(k));
    team.multiply(z.costate(k), z.costate(k), 1, ws.factor_at(k).P, e.costate(k));
  });
  recur_backward(ws, z);
  ws.group.for_each_knot(s.knots, [&](const auto& team, int k) {
    team.multiply(z.u(k), g.u(k), 1, ws.stage_at(k).Wt.block(0, 0, s.m, s.n), z.costate(k + 1));
    team.multiply_transposed(spare.u(k), nullptr, 1, ws.factor_at(k).Z, z.u(k));
    team.multiply(z.u(k), nullptr, -1, ws.factor_at(k).Z, spare.u(k));
  });
  roll_out(ws, solution, e.costate(0));
  ws.group.for_each_knot(s.knots, [&](const auto& team, int k) {
    team.for_each(s.n, [&](int i) { spare.x(k)[i] = z.x(k)[i] - e.costate(k)[i]; });
    team.multiply(z.costate(k), z.costate(k), 1, ws.factor_at(k).P, spare.x(k));
  });
}

}  // namespace residua::control::detail
