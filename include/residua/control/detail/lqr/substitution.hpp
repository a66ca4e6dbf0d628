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
// segments' transitions then give the outflow of each, and the second run starts from its neighbour's.

// v(k) += F'v(k + 1), in the costate's place.
template <class Workspace>
RESIDUA_HOST_DEVICE void recur_backward(const Workspace& ws, const knot_vector& v) {
  using memory = segment_memory<typename Workspace::storage>;
  const layout size = ws.size();
  const int segments = ws.form.segments;
  const double* const zero = v.costate(size.knots);
  // Returns the last value.
  const auto run = [&](const auto& team, int s, const knot_vector& to, const double* later) {
    const auto [first, end] = segment_ends::of(s, segments, size.knots);
    team.template recur<false>({end - first, later, to.costate(end - 1), v.costate(end - 1), -size.record(),
                                ws.factor_at(end - 1).Ft, -size.knot(), ws.scratch(s)});
    return to.costate(first);
  };
  if (segments > 1) {
    ws.group.for_each_segment(segments, [&](const auto& team, int s) {
      const double* const alone = run(team, s, ws[vector_name::spare], zero);
      team.for_each(size.n, [&](int i) { memory(ws, s).outflow()[i] = alone[i]; });
    });
    ws.group.for_each_segment(1, [&](const auto& team, int /*only*/) {
      const memory last(ws, segments - 1), own(ws, segments - 2);
      team.template recur<true>({segments - 2, last.outflow(), own.outflow(), own.outflow(), -size.segment(),
                                 own.transition(), -size.segment(), ws.scratch(0)});
    });
  }
  ws.group.for_each_segment(segments, [&](const auto& team, int s) {
    run(team, s, v, s + 1 < segments ? memory(ws, s + 1).outflow() : zero);
  });
}

// x(k + 1) += F x(k)
template <class Workspace>
RESIDUA_HOST_DEVICE void recur_forward(const Workspace& ws, const knot_vector& z) {
  using memory = segment_memory<typename Workspace::storage>;
  const layout size = ws.size();
  const int segments = ws.form.segments;
  const auto run = [&](const auto& team, int s, const knot_vector& to, const double* earlier) {
    const auto [first, end] = segment_ends::of(s, segments, size.knots);
    team.template recur<true>({min_of(end, size.knots - 1) - first, earlier, to.x(first + 1), z.x(first + 1),
                               size.record(), ws.factor_at(first).Ft, size.knot(), ws.scratch(s)});
    return to.x(end);
  };
  if (segments > 1) {
    ws.group.for_each_segment(segments, [&](const auto& team, int s) {
      const double* const alone = run(team, s, ws[vector_name::spare], z.x(s == 0 ? 0 : size.knots));
      team.for_each(size.n, [&](int i) { memory(ws, s).outflow()[i] = alone[i]; });
    });
    ws.group.for_each_segment(1, [&](const auto& team, int /*only*/) {
      const memory first(ws, 0), own(ws, 1);
      team.template recur<false>({segments - 2, first.outflow(), own.outflow(), own.outflow(), size.segment(),
                                  own.transition(), size.segment(), ws.scratch(0)});
    });
  }
  ws.group.for_each_segment(segments, [&](const auto& team, int s) {
    run(team, s, z, s > 0 ? memory(ws, s - 1).outflow() : z.x(0));
  });
}

// It is compiled once for its two callers.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE void recur_forward(const Workspace any, vector_name name) {
  any.with_fixed_sizes([=](const auto& ws) { recur_forward(ws, ws[name]); });
}

// The general rows of knot k, from its z.
template <class Workspace, class Team>
RESIDUA_HOST_DEVICE void evaluate_rows(const Workspace& ws, const Team& team, const knot_vector& z, int k) {
  if (z.size.rows > 0) team.multiply(z.rows(k), nullptr, 1, transposed(ws.stage_at(k).Et), z.z(k));
}

// g is in the z of `gradient`, and e in the costate of `offsets`.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE void substitute(const Workspace any, vector_name solution, vector_name gradient,
                                            vector_name offsets) {
  any.with_fixed_sizes([&](const auto& ws) {
    ws.group.for_each_knot(ws.knots(), [&](const auto& team, int k) {
      const knot_vector z = ws[solution], g = ws[gradient], e = ws[offsets];
      const auto Kt = team.fetch(ws.factor_at(k).Kt);
      const auto P = team.fetch(symmetric(ws.factor_at(k).P));
      team.multiply(z.costate(k), g.x(k), 1, Kt, g.u(k));
      team.multiply(z.costate(k), z.costate(k), 1, P, e.costate(k));
    });
    recur_backward(ws, ws[solution]);
    ws.group.for_each_knot(ws.knots(), [&](const auto& team, int k) {
      const knot_vector z = ws[solution], g = ws[gradient], e = ws[offsets], spare = ws[vector_name::spare];
      const auto Bt = team.fetch(ws.stage_at(k).Bt());
      const auto Zt = team.fetch(transposed(ws.factor_at(k).Z));
      const auto Z = team.fetch(ws.factor_at(k).Z);
      const auto B = team.fetch(ws.stage_at(k).B);
      if (k == 0) team.for_each(z.size.n, [&](int i) { z.x(0)[i] = e.costate(0)[i]; });
      team.multiply(z.u(k), g.u(k), 1, Bt, z.costate(k + 1));
      team.multiply(spare.u(k), nullptr, 1, Zt, z.u(k));
      team.multiply(z.u(k), nullptr, -1, Z, spare.u(k));
      if (k + 1 < ws.knots()) team.multiply(z.x(k + 1), e.costate(k + 1), 1, B, z.u(k));
    });
    recur_forward(any, solution);
    ws.group.for_each_knot(ws.knots(), [&](const auto& team, int k) {
      const knot_vector z = ws[solution], e = ws[offsets], spare = ws[vector_name::spare];
      const auto K = team.fetch(transposed(ws.factor_at(k).Kt));
      const auto P = team.fetch(symmetric(ws.factor_at(k).P));
      team.for_each(z.size.n, [&](int i) { spare.x(k)[i] = z.x(k)[i] - e.costate(k)[i]; });
      team.multiply(z.u(k), z.u(k), 1, K, z.x(k));
      team.multiply(z.costate(k), z.costate(k), 1, P, spare.x(k));
      evaluate_rows(ws, team, z, k);
    });
  });
}

}  // namespace residua::control::detail
