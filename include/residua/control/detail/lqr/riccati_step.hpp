// One step of the Riccati recursion: a partial Cholesky factorisation that eliminates a knot's inputs.
//
// It needs only R + B'PB to be definite, so Q may be singular. Rawlings, Mayne and Diehl, "Model Predictive
// Control: Theory, Computation, and Design", 2nd ed. (2017).
#pragma once

#include <residua/control/detail/dense/matrix.hpp>
#include <residua/control/detail/layout.hpp>
#include <residua/control/detail/workspace.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// A team's scratch. Those after T and ES take the place of these two.
template <class Storage>
struct step_scratch {
  matrix<Storage> H;
  matrix<Storage> T;
  matrix<Storage> ES;
  matrix<Storage> Y;
  matrix<Storage> Zt;

  static RESIDUA_HOST_DEVICE step_scratch in(double* memory, const layout& s) {
    const auto H = matrix<Storage>::in(memory, s.w(), s.w());
    const auto T = matrix<Storage>::in(H.end(), s.w(), s.n);
    const auto Y = matrix<Storage>::in(H.end(), s.n, s.m);
    return {H, T, matrix<Storage>::in(T.end(), s.w(), s.rows), Y, matrix<Storage>::in(Y.end(), s.m, s.m)};
  }
};

// `weights` has those of z and then those of the general rows, S, or is null. `diagonal` receives that of
// R + B'PB. The scratch keeps Zt.
template <class Team, class Storage>
RESIDUA_HOST_DEVICE void riccati_step(const Team& team, const stage<Storage>& knot, const double* weights,
                                      const matrix<Storage>& P_next, const stage_factor<Storage>& out,
                                      double* diagonal, const step_scratch<Storage>& scratch) {
  const int n = knot.B.rows, m = knot.B.columns;
  const matrix<Storage>& H = scratch.H;

  // H = [R M; M' Q] + diag(weights) + W'PW + E'SE
  team.multiply({scratch.T, {}, 1, knot.Wt, P_next});
  team.multiply({H, knot.H, 1, scratch.T, knot.Wt, part::lower, weights});
  if (weights != nullptr && knot.Et.columns > 0) {
    team.fill(scratch.ES, [&](int i, int j) { return knot.Et(i, j) * weights[m + n + j]; });
    team.multiply({H, H, 1, scratch.ES, knot.Et, part::lower});
  }
  team.for_each(m, [&](int i) { diagonal[i] = H(i, i); });

  // Huu = G G'     Y = Hxu G^-T     P = Hxx - Y Y'
  team.invert_factor(out.Z, scratch.Zt, H.block(0, 0, m, m), knot.inputs, scratch.Zt.end());
  team.multiply({scratch.Y, {}, 1, H.block(m, 0, n, m), scratch.Zt});
  // Unstable dynamics would amplify any difference between P and P'.
  team.multiply({out.P, H.block(m, m, n, n), -1, scratch.Y, scratch.Y, part::symmetric});

  // K = -G^-T Y'     F = A + B K
  team.multiply({out.Kt, {}, -1, scratch.Y, out.Z});
  team.multiply({out.Ft, knot.At(), 1, out.Kt, knot.B});
}

// Where the next step best reads the P that a step has just stored.
template <class Team, class Storage>
RESIDUA_HOST_DEVICE matrix<Storage> last_cost_to_go(const Team& /*team*/, const matrix<Storage>& stored,
                                                    const step_scratch<Storage>& /*scratch*/) {
  return stored;
}

}  // namespace residua::control::detail
