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
    const layout s = ws.size();
    const knot_vector z = ws[vector_name::iterate], terms = ws[vector_name::terms];
    const knot_vector residual = ws[vector_name::residual], Hz = ws[vector_name::spare];
    ws.group.for_each_knot(s.knots, [&](const auto& team, int k) {
      const auto knot = ws.stage_at(k);
      team.multiply(Hz.z(k), nullptr, 1, knot.H, z.z(k));
      team.multiply(residual.z(k), Hz.z(k), 1, knot.Wt, z.costate(k + 1));
      if (k > 0) team.multiply_transposed(residual.costate(k), nullptr, 1, ws.stage_at(k - 1).Wt, z.z(k - 1));
      if (s.rows > 0) team.for_any_size().multiply_transposed(z.rows(k), nullptr, 1, knot.Et, z.z(k));
      team.for_each(s.m, [&](int i) { residual.u(k)[i] += terms.u(k)[i]; });
      team.for_each(s.n, [&](int i) {
        residual.x(k)[i] += terms.x(k)[i] - z.costate(k)[i];
        residual.costate(k)[i] = (k > 0 ? residual.costate(k)[i] : 0) + terms.costate(k)[i] - z.x(k)[i];
      });
    });
  });
}

// `vector_name::gradient` = the residual's gradient, if it is to count, plus the forces along their normals.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE void add_forces(const Workspace any, bool with_residual = true) {
  any.with_fixed_sizes([=](const auto& ws) {
    const layout s = ws.size();
    const knot_vector g = ws[vector_name::gradient], force = ws[vector_name::force],
                      residual = ws[vector_name::residual];
    ws.group.for_each_knot(s.knots, [&](const auto& team, int k) {
      team.for_each(s.w(),
                    [&](int i) { g.z(k)[i] = (with_residual ? residual.z(k)[i] : 0) + force.z(k)[i]; });
      if (s.rows > 0) team.for_any_size().multiply(g.z(k), g.z(k), 1, ws.stage_at(k).Et, force.rows(k));
    });
  });
}

// For the residual and the forces as they stand.
template <class Workspace>
RESIDUA_HOST_DEVICE void find_step(const Workspace& ws) {
  add_forces(ws);
  substitute(ws, vector_name::step, vector_name::gradient, vector_name::residual);
}

template <class Workspace>
RESIDUA_HOST_DEVICE void take_step(const Workspace& ws, double length = 1) {
  const knot_vector z = ws[vector_name::iterate], step = ws[vector_name::step];
  ws.for_each_entry([&](int at) { z[at] += length * step[at]; });
}

}  // namespace residua::control::detail
