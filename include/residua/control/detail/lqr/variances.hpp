// The variance of each value when every input is disturbed by G^-T times noise of unit variance. For the
// factor without weights, that is how far a unit of force moves the value. A few such disturbances give it to
// within a small factor, which is enough.
#pragma once

#include <cstdint>

#include <residua/control/detail/lqr/substitution.hpp>
#include <residua/control/detail/out_of_line.hpp>
#include <residua/control/detail/workspace.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// Between 1/2 and 3/2 in size, with either sign, by a multiplicative hash. No symmetry of a robot cancels it.
RESIDUA_HOST_DEVICE double fixed_noise(int index) {
  auto bits = static_cast<std::uint32_t>(index + 1);
  for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 15)) * 0x9e3779b1U;
  return ((bits >> 31) == 0 ? 1 : -1) * (0.5 + 0x1p-31 * (bits & 0x7fffffffU));
}

// Into `vector_name::kept`. Overwrites the step.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE void find_variances(const Workspace any) {
  any.with_fixed_sizes([&](const auto& ws) {
    constexpr int probes = 4;
    RESIDUA_UNROLL_BY(1)
    for (int p = 0; p < probes; ++p) {
      ws.group.for_each_knot(ws.knots(), [&](const auto& team, int k) {
        const layout s = ws.size();
        const dimensions given = ws.given();
        const knot_vector z = ws[vector_name::step], noise = ws[vector_name::spare];
        const auto Z = team.fetch(ws.factor_at(k).Z);
        const auto B = team.fetch(ws.stage_at(k).B);
        if (k == 0) team.for_each(s.n, [&](int i) { z.x(0)[i] = 0; });
        team.for_each(s.m, [&](int i) {
          noise.u(k)[i] = k < given.steps() && i < given.m ? fixed_noise((k * given.m + i) * probes + p) : 0;
        });
        team.multiply(z.u(k), nullptr, 1, Z, noise.u(k));
        if (k + 1 < s.knots) team.multiply(z.x(k + 1), nullptr, 1, B, z.u(k));
      });
      recur_forward(any, vector_name::step);
      ws.group.for_each_knot(ws.knots(), [&](const auto& team, int k) {
        const knot_vector z = ws[vector_name::step], variance = ws[vector_name::kept];
        team.multiply(z.u(k), z.u(k), 1, team.fetch(transposed(ws.factor_at(k).Kt)), z.x(k));
        evaluate_rows(ws, team, z, k);
        team.for_each(z.size.values(), [&](int i) {
          variance.z(k)[i] = (p > 0 ? variance.z(k)[i] : 0) + z.z(k)[i] * z.z(k)[i] / probes;
        });
      });
    }
  });
}

// Whether the variance of a state after knot 0, or of a general row, is no more than the rounding errors of
// terms that cancel, and those that it inherits from marked states. No input can then move the value.
template <class Workspace>
RESIDUA_HOST_DEVICE bool is_rounding_error(const Workspace& ws, int k, int place) {
  const layout s = ws.size();
  const knot_vector variance = ws[vector_name::kept];
  const bool is_state = place < s.w();
  const int from = is_state ? k - 1 : k, column = place - (is_state ? s.m : s.w());
  const auto gains = is_state ? ws.stage_at(from).Wt : ws.stage_at(from).Et;
  bool is_driven = false;
  RESIDUA_UNROLL_BY(4)
  for (int i = 0; i < (is_state ? s.m : 0); ++i) is_driven |= gains(i, column) != 0;
  if (is_driven) return false;

  double errors = 0;
  RESIDUA_UNROLL_BY(4)
  for (int i = 0; i < s.w(); ++i) {
    const double gain = gains(i, column), term = gain * variance.z(from)[i] * gain;
    // The square of a sum of w terms is at most w times the sum of their squares.
    errors += term < 0 ? -2 * s.w() * term : 1e-26 * term;
  }
  return variance.z(k)[place] > 0 && variance.z(k)[place] <= errors;
}

// Follows `find_variances`, and marks such states by negating their variances.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE void mark_rounding_errors(const Workspace ws) {
  const layout s = ws.size();
  largest has_any;
  ws.group.for_each(s.knots, s.n, [&](int k, int i) {
    if (k > 0 && is_rounding_error(ws, k, s.m + i)) has_any.note(1);
  });
  if (ws.group.combine(has_any).value == 0) return;

  // Seldom reached, and it takes the knots in turn.
  RESIDUA_UNROLL_BY(1)
  for (int k = 1; k < s.knots; ++k) {
    ws.group.for_each(s.n, [&](int i) {
      if (is_rounding_error(ws, k, s.m + i)) ws[vector_name::kept].x(k)[i] *= -1;
    });
  }
}

}  // namespace residua::control::detail
