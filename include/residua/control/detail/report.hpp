// Writes a member's solution, and works out the result from the numbers as they are returned.
#pragma once

#include <cmath>
#include <cstdint>

#include <residua/control/detail/arrays.hpp>
#include <residua/control/detail/lqr/newton.hpp>
#include <residua/control/detail/member_limits.hpp>
#include <residua/control/detail/qp/limit_row.hpp>
#include <residua/control/detail/workspace.hpp>
#include <residua/control/problem.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

template <class T>
RESIDUA_HOST_DEVICE T narrowed(double value) {
  if (std::fabs(value) > residua::detail::limits<T>::max) value *= infinity;
  return static_cast<T>(value);
}

// Rounds the iterate and the multipliers to T, with each input inside its box. Returns whether all is finite.
template <class Workspace, class T>
RESIDUA_HOST_DEVICE bool round_iterate(const Workspace& ws, const member_limits<T>& given) {
  const layout s = ws.size();
  const knot_vector z = ws[vector_name::iterate], force = ws[vector_name::force];
  largest overflows;
  ws.group.for_each(s.knots, s.record(), [&](int k, int place) {
    double value = z.z(k)[place];
    if (place < s.m && given.any()) {
      const bounds box = given.at(k, place);
      if (value > box.upper && is_finite(box.upper)) value = box.upper;
      if (value < box.lower && is_finite(box.lower)) value = box.lower;
    }
    z.z(k)[place] = narrowed<T>(value);
    force.z(k)[place] = narrowed<T>(force.z(k)[place]);
    if (!is_finite(z.z(k)[place] + force.z(k)[place])) overflows.note(1);
  });
  return ws.group.combine(overflows).value == 0;
}

struct figures {
  double cost = 0;
  double residual = 0;
  double violation = 0;
  double largest_value = 0;  // Of those that a limit could be set on.

  RESIDUA_HOST_DEVICE figures operator+(const figures& other) const {
    return {cost + other.cost, worst_of(residual, other.residual), worst_of(violation, other.violation),
            max_of(largest_value, other.largest_value)};
  }
};

// What one limited value adds. Its error in complementarity is the shift at a compliance of 1.
RESIDUA_HOST_DEVICE figures figures_of(const bounds& limit, double value, double multiplier) {
  const double excess = worst_of(worst_of(value - limit.upper, limit.lower - value), 0);
  const limit_row row{0, 0, 0, row_kind::inequality, 1, limit.l1, limit.l2, {}};
  const double shift =
      worst_of(row.settle(max_of(multiplier, 0.0), max_of(value - limit.upper, -1e300)).shift,
               row.settle(max_of(-multiplier, 0.0), max_of(limit.lower - value, -1e300)).shift);
  if (limit.is_hard()) return {0, shift, excess, std::fabs(value)};
  return {excess * (limit.l1 + limit.l2 * excess / 2), shift, 0, std::fabs(value)};
}

template <class Workspace, class T>
RESIDUA_HOST_DEVICE figures find_figures(const Workspace& ws, const member_limits<T>& given) {
  const layout s = ws.size();
  const knot_vector z = ws[vector_name::iterate], terms = ws[vector_name::terms], Hz = ws[vector_name::spare];
  const knot_vector gradient = ws[vector_name::gradient], defect = ws[vector_name::residual];
  const knot_vector force = ws[vector_name::force];
  find_residual(ws);
  add_forces(ws, defect.data);
  figures found;
  ws.group.for_each(s.knots, s.values(), [&](int k, int i) {
    if (i < s.w())
      found = found + figures{z.z(k)[i] * (terms.z(k)[i] + Hz.z(k)[i] / 2), std::fabs(gradient.z(k)[i])};
    if (i < s.n) found.residual = worst_of(found.residual, std::fabs(defect.costate(k)[i]));
    if (given.any()) found = found + figures_of(given.at(k, i), z.z(k)[i], force.z(k)[i]);
  });
  return ws.group.combine(found);
}

// An entry of K, or zero where there is no factor.
template <class T>
RESIDUA_HOST_DEVICE T gain_of(const factor_state& state, const double& entry) {
  const T gain = state.failure || state.form.segments == 0 ? 0 : narrowed<T>(entry);
  return is_finite(gain) ? gain : 0;
}

// An iterate that is not finite gives way to zero. `given` is null where no limits count.
template <class Workspace, class T>
RESIDUA_HOST_DEVICE result<T> report(const Workspace& ws, const limits<T>* given, bool has_terminal_rows,
                                     const solution<T>& solved, std::size_t index, fault outcome,
                                     std::uint32_t iterations) {
  const dimensions d = ws.given();
  const member own{d, index};
  const member_limits<T> rows(given, has_terminal_rows, solved, own, ws.size());
  while (!round_iterate(ws, rows)) {
    if (outcome.status != solve_status::non_finite) outcome = {solve_status::non_finite};
    ws.clear(vector_name::iterate);
    ws.clear(vector_name::force);
  }
  const figures found = find_figures(ws, rows);
  // It may have passed a limit that was taken for infinite.
  if (outcome.status == solve_status::converged && found.largest_value >= unlimited)
    outcome = {solve_status::non_finite};

  const knot_vector z = ws[vector_name::iterate], force = ws[vector_name::force];
  const auto x = own.of(solved.x, {d.knots, d.n}), costate = own.of(solved.costate, {d.knots, d.n});
  const auto u = own.of(solved.u, {d.steps(), d.m}), K = own.of(solved.K, {d.steps(), d.m, d.n});
  ws.group.for_each(d.knots, max_of(d.n, d.m), [&](int k, int i) {
    if (i < d.m) u.write(k, i, z.u(k)[i]);
    if (i < d.n) x.write(k, i, z.x(k)[i]);
    if (i < d.n) costate.write(k, i, z.costate(k)[i]);
  });
  if (!(solved.u_multipliers.empty() && solved.x_multipliers.empty() && solved.g_multipliers.empty()))
    ws.group.for_each(d.knots, ws.size().values(),
                      [&](int k, int place) { rows.write_multiplier(k, place, force.z(k)[place]); });
  if (!solved.K.empty()) {
    ws.group.for_each_knot(d.steps(), [&](const auto& team, int k) {
      const factor_state state = factor_state::in(ws.group.where().storage);
      const auto Kt = ws.factor_at(k).Kt;
      team.for_each(Kt.rows, Kt.columns, [&](int j, int i) {
        if (K.has(k, i, j)) K.at(k, i, j) = gain_of<T>(state, Kt(j, i));
      });
    });
  }
  return {outcome.status,
          iterations,
          outcome.knot,
          narrowed<T>(found.cost),
          narrowed<T>(found.residual),
          narrowed<T>(found.violation)};
}

}  // namespace residua::control::detail
