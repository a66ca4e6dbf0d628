// The optimality conditions at the iterate, and the Newton step that would meet them.
#pragma once

#include <residua/control/detail/lqr/substitution.hpp>
#include <residua/control/detail/out_of_line.hpp>
#include <residua/control/detail/workspace.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// Fills `vector_name::residual`, and the iterate's general rows. Leaves H z in the spare vector.
//
//   gradient   [r; q] + H z + W'costate(k + 1) - [0; costate(k)]
//   defect     c + W z(k - 1) - x(k), or x0 - x(0)
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE void find_residual(const Workspace any) {
  any.with_fixed_sizes([](const auto& ws) {
    ws.group.for_each_knot(ws.knots(), [&](const auto& team, int k) {
      const layout s = ws.size();
      const knot_vector z = ws[vector_name::iterate], terms = ws[vector_name::terms];
      const knot_vector residual = ws[vector_name::residual], Hz = ws[vector_name::spare];
      const auto H = team.fetch(symmetric(ws.stage_at(k).H));
      const auto Wt = team.fetch(ws.stage_at(k).Wt);
      team.multiply(Hz.z(k), nullptr, 1, H, z.z(k));
      const auto W = team.fetch(transposed(ws.stage_at(k).Wt));
      team.multiply(residual.z(k), Hz.z(k), 1, Wt, z.costate(k + 1));
      const bool has_next = k + 1 < s.knots;
      if (has_next) team.multiply(residual.costate(k + 1), nullptr, 1, W, z.z(k));
      team.for_each(s.m, [&](int i) { residual.u(k)[i] += terms.u(k)[i]; });
      team.for_each(s.n, [&](int i) {
        residual.x(k)[i] += terms.x(k)[i] - z.costate(k)[i];
        double* const defect = residual.costate(k + 1);
        if (has_next) defect[i] = defect[i] + terms.costate(k + 1)[i] - z.x(k + 1)[i];
        if (k == 0) residual.costate(0)[i] = terms.costate(0)[i] - z.x(0)[i];
      });
      evaluate_rows(ws, team, z, k);
    });
  });
}

// `vector_name::gradient` = the vector at `from`, or zero if that is null, plus the forces along their
// normals.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE void add_forces(const Workspace any, double* const from) {
  any.with_fixed_sizes([=](const auto& ws) {
    const layout s = ws.size();
    const knot_vector g = ws[vector_name::gradient], force = ws[vector_name::force], start{from, s};
    ws.group.for_each_knot(s.knots, [&](const auto& team, int k) {
      team.for_each(s.w(), [&](int i) { g.z(k)[i] = (from != nullptr ? start.z(k)[i] : 0) + force.z(k)[i]; });
      if (s.rows > 0) team.multiply(g.z(k), g.z(k), 1, ws.stage_at(k).Et, force.rows(k));
    });
  });
}

// For the residual and the forces as they stand.
template <class Workspace>
RESIDUA_HOST_DEVICE void find_step(const Workspace& ws) {
  add_forces(ws, ws[vector_name::residual].data);
  substitute(ws, vector_name::step, vector_name::gradient, vector_name::residual);
}

template <class Workspace>
RESIDUA_HOST_DEVICE void take_step(const Workspace& ws, double length = 1) {
  const knot_vector z = ws[vector_name::iterate], step = ws[vector_name::step];
  ws.for_each_entry([&](int at) { z[at] += length * step[at]; });
}

}  // namespace residua::control::detail
