// The factorisation of a member: the Riccati recursion from the last knot to the first, and the test of its
// pivots.
#pragma once

#include <cmath>

#include <residua/control/detail/lqr/partition.hpp>
#include <residua/control/detail/lqr/riccati_step.hpp>
#include <residua/control/detail/out_of_line.hpp>
#include <residua/control/detail/workspace.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// A sweep forms the factor from the summaries of a level of joins, unless its level is one of these.
inline constexpr int summarising = -1;  // Step 1 of partition.hpp.
inline constexpr int knots_apart = -2;  // Each knot's own cost, with nothing after it.

template <class Workspace, class Team>
RESIDUA_HOST_DEVICE void sweep_segment(const Workspace& ws, const Team& team, int s, int segments, int level,
                                       int end) {
  using storage = typename Workspace::storage;
  const segment_ends own = segment_ends::of(s, segments, end);
  const bool summarises = level == summarising;
  if (segments > 1) {
    const segment_memory<storage> memory(ws, s);
    team.for_each(ws.size().n, ws.size().n, [&](int i, int j) {
      (summarises ? memory.summary_at(0).Phi : memory.transition())(i, j) = i == j ? 1 : 0;
      if (summarises) memory.summary_at(0).Psi(i, j) = 0;
    });
  }
  // On the GPU, an address that is found anew costs less than one that is kept across a step.
  const auto scratch = [&] { return step_scratch<storage>::in(ws.scratch(s), ws.size()); };
  const auto memory = [&](int segment) { return segment_memory<storage>(ws, segment); };
  const auto P_after = [&](const auto& crew, int k) {
    if (k + 1 < own.end && level != knots_apart)
      return last_cost_to_go(crew, ws.cost_to_go(k + 1), scratch());
    return !summarises && s + 1 < segments ? memory(s + 1).summary_at(level).P : ws.cost_to_go(end);
  };
  team.in_turn(own.end - own.first, [&](const auto& crew, int index) {
    const int k = own.end - 1 - index;
    stage_factor<storage> out = ws.factor_at(k);
    if (summarises && k == own.first) out.P = memory(s).summary_at(0).P;
    riccati_step(crew, ws.stage_at(k), ws.form.has_weights ? ws[vector_name::weight].z(k) : nullptr,
                 P_after(crew, k), out, ws[vector_name::diagonal].u(k), scratch());
    if (summarises) {
      const summary<storage> so_far = memory(s).summary_at(0);
      prepend(crew.for_joins(), so_far, so_far, ws.stage_at(k), ws.factor_at(k).Ft, scratch());
    } else if (segments > 1) {
      const matrix<storage> Phi = memory(s).transition();
      prepend_closed_loop(crew.for_joins(), Phi, Phi, ws.factor_at(k).Ft, scratch());
    }
  });
}

// Only some teams on the GPU can; see staged_sweep.cuh.
template <class Workspace, class Team>
RESIDUA_HOST_DEVICE bool sweep_if_staged(const Workspace& /*ws*/, const Team& /*team*/, int /*end*/) {
  return false;
}

// Over the knots before `end`.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE void sweep(const Workspace any, int segments, int level, int end) {
  any.with_fixed_sizes([=](const auto& ws) {
    ws.group.for_each_segment(segments, [&](const auto& team, int s) {
      if (segments == 1 && level == 0 && sweep_if_staged(ws, team, end)) return;
      if (level != summarising || s > 0) sweep_segment(ws, team, s, segments, level, end);
    });
  });
}

// The first pivot of a sweep from `end` that is negative, or that rounding alone could have made positive.
// All before that knot are spoilt by it. This also completes `vector_name::diagonal`.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE fault test_pivots(const Workspace ws, int end) {
  constexpr double least_share = 0x1p-48;  // Of its diagonal entry.
  const layout s = ws.size();
  const knot_vector diagonal = ws[vector_name::diagonal];
  largest worst;  // 2 (k + 1), plus 1 for an overflow.
  ws.group.for_each(end, s.w(), [&](int k, int i) {
    if (i >= s.m) {
      diagonal.z(k)[i] = std::fabs(ws.cost_to_go(k)(i - s.m, i - s.m));
      return;
    }
    const double entry = diagonal.u(k)[i], root = ws.factor_at(k).Z(i, i);
    const bool is_sound = root > 0 && root * entry * root * least_share < 1;
    if (!is_sound) worst.note(2.0 * (k + 1) + (is_finite(entry) ? 0 : 1));
  });
  const auto code = static_cast<int>(ws.group.combine(worst).value);
  if (code == 0) return {};
  return {code % 2 == 0 ? solve_status::not_convex : solve_status::non_finite, code / 2 - 1};
}

// After a pivot has failed. If each knot's cost is convex by itself, so is the whole, and the cause is
// rounding, as where A is huge. This overwrites the factor.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE bool is_convex_at_each_knot(const Workspace ws) {
  using dense = typename Workspace::dense;
  const layout s = ws.size();
  sweep(ws, 1, knots_apart, s.knots);
  largest fails{test_pivots(ws, s.knots) ? 1.0 : 0.0};
  ws.group.for_each_segment(1, [&](const auto& team, int /*only*/) {
    const auto scratch = step_scratch<typename Workspace::storage>::in(ws.scratch(0), s);
    RESIDUA_UNROLL_BY(1)
    for (int k = 0; k < s.knots; ++k) {
      // Q - M'R^-1 M is semidefinite, up to the rounding of a float.
      const auto own = ws.factor_at(k);
      team.for_each(s.n, [&](int i) { own.P(i, i) += 1e-6 * ws.stage_at(k).H(s.m + i, s.m + i) + 0x1p-900; });
      team.invert_factor(own.Ft, dense::in(scratch.H.data, s.n, s.n), own.P, s.n, scratch.T.data);
      team.for_each(s.n, [&](int i) { fails.note(is_finite(own.Ft(i, i)) ? 0 : 1); });
    }
  });
  return ws.group.combine(fails).value == 0;
}

struct factorisation {
  factor_form form;
  fault failure;
};

// Factors in the workspace's form. Where the segments fail their check, it takes the plain order, and so
// should every later factorisation of the member.
//
// The recursion runs backward. So where the workspace has a factor, and only the weights of the knots before
// `changed` differ from that one's, the plain order starts there.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE factorisation factor(Workspace ws, int changed) {
  const int segments = ws.form.segments, end = segments > 1 ? ws.knots() : changed;
  if (segments > 1) {
    sweep(ws, segments, summarising, end);
    const int level = join_segments(ws, segments);
    sweep(ws, segments, level, end);
    if (!segments_agree(ws, segments, level)) ws.form.segments = 1;
  }
  if (ws.form.segments == 1) sweep(ws, 1, 0, end);
  return {ws.form, test_pivots(ws, end)};
}

}  // namespace residua::control::detail
