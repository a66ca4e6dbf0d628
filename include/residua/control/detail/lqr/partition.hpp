// The Riccati recursion in logarithmic depth. The horizon is cut into *segments*, and a team takes each.
//
// 1. A team runs the recursion over its segment from P = 0. That leaves its *summary*: the segment acts
//    as one knot whose Q is that P, whose A is the product Phi of the closed loops, and whose inputs, at a
//    weight of I, act through a square root of the Gramian Psi.
// 2. So a Riccati step joins a summary to the next. Doubling the span each time, every segment learns the
//    P of all that follows it.
// 3. From that P, the teams run the recursion again, which gives the factor of the plain order.
//
// The first step needs R + B'PB to be definite with no help from later knots, and the second loses digits
// where P is stiff. So the result is checked: each segment must arrive at the P that the one before began
// from.
//
// Nielsen and Axehill, "An O(log N) parallel algorithm for Newton step computation in model predictive
// control", IFAC World Congress (2014).
#pragma once

#include <cmath>

#include <residua/control/detail/lqr/riccati_step.hpp>
#include <residua/control/detail/out_of_line.hpp>
#include <residua/control/detail/workspace.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

struct segment_ends {
  int first;
  int end;

  static RESIDUA_HOST_DEVICE segment_ends of(int segment, int segments, int knots) {
    return {segment * knots / segments, (segment + 1) * knots / segments};
  }
};

template <class Storage>
struct summary {
  matrix<Storage> P;
  matrix<Storage> Phi;
  matrix<Storage> Psi;
};

// What belongs to a segment, in the 10 n^2 elements and more of `layout::segment`.
template <class Storage>
class segment_memory {
  using dense = matrix<Storage>;

 public:
  template <class Workspace>
  RESIDUA_HOST_DEVICE segment_memory(const Workspace& ws, int segment)
      : data_(ws.segment_memory(segment)), join_(ws.size().of_join()) {}

  // The levels of joins take turns with two of these.
  [[nodiscard]] RESIDUA_HOST_DEVICE summary<Storage> summary_at(int level) const {
    return {square(level % 2 * 3), square(level % 2 * 3 + 1), square(level % 2 * 3 + 2)};
  }
  // The product of the closed loops of the finished factor.
  [[nodiscard]] RESIDUA_HOST_DEVICE dense transition() const { return square(6); }

  // The knot's H is the scratch's.
  [[nodiscard]] RESIDUA_HOST_DEVICE stage<Storage> as_knot() const {
    return stage<Storage>::in(square(7).data, join_, join_.n);
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE step_scratch<Storage> scratch() const {
    return step_scratch<Storage>::in(as_knot().H.data, join_);
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE stage_factor<Storage> factor() const {
    return stage_factor<Storage>::in(as_knot().H.data + join_.scratch(), join_);
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE double* diagonal() const { return factor().Z.end(); }
  // What a recurrence hands to the next segment.
  [[nodiscard]] RESIDUA_HOST_DEVICE double* outflow() const { return diagonal() + join_.n; }

 private:
  [[nodiscard]] RESIDUA_HOST_DEVICE dense square(int index) const {
    return dense::in(data_ + index * join_.n * join_.n, join_.n, join_.n);
  }

  double* data_;
  layout join_;
};

// Phi = Phi F, through the scratch that a step has left.
template <class Team, class Storage>
RESIDUA_HOST_DEVICE void prepend_closed_loop(const Team& team, const matrix<Storage>& to,
                                             const matrix<Storage>& Phi, const matrix<Storage>& Ft,
                                             const step_scratch<Storage>& scratch) {
  const auto next = matrix<Storage>::in(scratch.H.data, Phi.rows, Phi.rows);
  team.multiply({next, {}, 1, Phi, Ft});
  team.fill(to, next);
}

// Puts a knot that has just been eliminated in front of a summary, all but P. `to` may be `later`.
template <class Team, class Storage>
RESIDUA_HOST_DEVICE void prepend(const Team& team, const summary<Storage>& to, const summary<Storage>& later,
                                 const stage<Storage>& knot, const matrix<Storage>& Ft,
                                 const step_scratch<Storage>& scratch) {
  const int n = knot.B.rows, m = knot.B.columns;
  // V = Phi B G^-T     Psi += V V'
  const auto PhiB = matrix<Storage>::in(scratch.H.data, n, m);
  const auto V = matrix<Storage>::in(PhiB.end(), n, m);
  team.multiply({PhiB, {}, 1, later.Phi, knot.Bt()});
  team.multiply({V, {}, 1, PhiB, scratch.Zt});
  team.multiply({to.Psi, later.Psi, 1, V, V});
  prepend_closed_loop(team, to.Phi, later.Phi, Ft, scratch);
}

template <class Team, class Storage>
RESIDUA_HOST_DEVICE void join(const Team& team, const summary<Storage>& to, const summary<Storage>& earlier,
                              const summary<Storage>& later, const segment_memory<Storage>& own) {
  const int n = to.P.rows;
  const stage<Storage> knot = own.as_knot();
  const step_scratch<Storage> scratch = own.scratch();
  stage_factor<Storage> out = own.factor();

  // B B' = Psi. That is only semidefinite, so its diagonal grows by a few rounding errors.
  const matrix<Storage> Psi = out.P;
  team.fill(Psi, [&](int i, int j) {
    const double entry = earlier.Psi(i, j);
    return i == j ? entry + (entry * 0x1p-46 + 0x1p-900) : entry;
  });
  team.invert_factor(out.Z, scratch.Zt, Psi, n, scratch.Zt.end());
  team.multiply({knot.B, {}, 1, Psi, scratch.Zt});

  team.fill(knot.Wt, [&](int i, int j) { return i < n ? knot.B(j, i) : earlier.Phi(j, i - n); });
  team.fill(knot.H.block(0, 0, 2 * n, n), [](int i, int j) { return i == j ? 1.0 : 0.0; });
  team.fill(knot.H.block(n, n, n, n), earlier.P);
  out.P = to.P;
  riccati_step(team, knot, nullptr, later.P, out, own.diagonal(), scratch);
  prepend(team, to, later, knot, out.Ft, scratch);
}

// One level of step 2, for segment s.
template <class Workspace, class Team>
RESIDUA_CONTROL_OUT_OF_LINE void extend_summary(const Workspace ws, const Team team, int s, int level) {
  using memory = segment_memory<typename Workspace::storage>;
  const memory own(ws, s);
  const auto to = own.summary_at(level + 1), from = own.summary_at(level);
  if (const int later = s + (1 << level); later < ws.form.segments)
    return join(team, to, from, memory(ws, later).summary_at(level), own);
  team.fill(to.P, from.P);
  team.fill(to.Phi, from.Phi);
  team.fill(to.Psi, from.Psi);
}

// Step 2. Returns the level whose summaries reach to the end of the horizon. The first segment needs none.
template <class Workspace>
RESIDUA_HOST_DEVICE int join_segments(const Workspace& any, int segments) {
  int level = 0;
  RESIDUA_UNROLL_BY(1)
  for (; (1 << level) < segments - 1; ++level) {
    any.with_fixed_sizes([&](const auto& ws) {
      ws.group.for_each_segment(segments, [&](const auto& team, int s) {
        if (s > 0) extend_summary(ws, team.for_joins(), s, level);
      });
    });
  }
  return level;
}

// The check after step 3. A mismatch is an error in the Q of that knot. Beside a weight that is far above the
// curvature of the cost, one that matters would pass for rounding.
template <class Workspace>
RESIDUA_HOST_DEVICE bool segments_agree(const Workspace& ws, int segments, int level) {
  constexpr double max_mismatch = 1e-9, max_stiffening = 1e4;
  const int n = ws.size().n;
  largest disagrees;
  ws.group.for_each_segment(segments, [&](const auto& team, int s) {
    if (s == 0) return;
    const int k = segment_ends::of(s, segments, ws.knots()).first;
    const auto P = ws.cost_to_go(k);
    const auto assumed = segment_memory<typename Workspace::storage>(ws, s).summary_at(level).P;
    const double* const curvature = ws[vector_name::curvature].x(k);
    team.for_each(n, n, [&](int i, int j) {
      const double mismatch = (P(i, j) - assumed(i, j)) / max_mismatch;
      const bool is_stiff = i == j && ws.form.has_weights && P(i, i) > max_stiffening * curvature[i];
      if (is_stiff || !(mismatch * mismatch <= std::fabs(P(i, i) * P(j, j)))) disagrees.note(1);
    });
  });
  return ws.group.combine(disagrees).value == 0;
}

}  // namespace residua::control::detail
