// The step of riccati_step.hpp for small knots, in registers. The pivots of the inputs must wait for each
// other, so where the team has a second warp, that does the states' products meanwhile.
#pragma once

#include <residua/control/detail/dense/register_matrix.cuh>
#include <residua/control/detail/dense/small_team.cuh>
#include <residua/control/detail/layout.hpp>
#include <residua/control/detail/lqr/riccati_step.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// The operands of a step, by their first elements, so that they travel in registers.
struct small_step {
  double* knot;
  int rows;
  int inputs;
  const double* weights;
  double* P_next;
  double* P;
  double* Ft;
  double* diagonal;
  double* scratch;
};

// Warps hand each other P and Z through the scratch, as a load of what has just been stored in global memory
// waits for the L2 cache. These lie in the scratch's H, after the part that `prepend` uses.
struct handed_on {
  tile_matrix P;
  tile_matrix Z;

  RESIDUA_DEVICE explicit handed_on(const step_scratch<by_tiles>& scratch) {
    const int n = scratch.Y.rows, m = scratch.Y.columns;
    P = tile_matrix::in(scratch.H.data + 2 * n * m, n, n);
    Z = tile_matrix::in(P.end(), m, m);
  }
};

// One text for the warp that has the inputs, the one that has the states, and one that has both.
template <int N, int M, bool HasInputs, bool HasStates>
RESIDUA_DEVICE_OUT_OF_LINE void step_in_registers(tile_warps warps, int meetings_before, small_step at) {
  constexpr int n = N * tile_edge, m = M * tile_edge;
  const layout size{tile_edge, n, m, at.rows, 1, 1};
  const auto knot = stage<by_tiles>::in(at.knot, size, at.inputs);
  const auto out = stage_factor<by_tiles>::in(at.Ft - n * n, size);
  const auto scratch = step_scratch<by_tiles>::in(at.scratch, size);
  const handed_on shared(scratch);

  // H = [R M; M' Q] + E'SE + diag(weights). The compiler drops what a warp has no use for.
  const auto Bt = load<M, N>(warps, knot.Wt);
  const auto At = load<N, N>(warps, knot.Wt, m, 0);
  auto Huu = load<M, M>(warps, knot.H);
  auto Hxu = load<N, M>(warps, knot.H, m, 0);
  auto Hxx = load<N, N>(warps, knot.H, m, m);
  const register_diagonal<M> of_u(warps, at.weights, 0);
  const register_diagonal<N> of_x(warps, at.weights, m);
  RESIDUA_UNROLL_BY(1)
  for (int row = 0; at.weights != nullptr && row < at.rows; row += tile_edge) {
    const double* const S = at.weights + m + n + row;
    const auto Dt = load<M, 1>(warps, knot.Et, 0, row);
    const auto Ct = load<N, 1>(warps, knot.Et, m, row);
    if constexpr (HasInputs) Huu = plus_product(warps, Huu, times_diagonal(warps, Dt, S), Dt);
    if constexpr (HasStates) {
      Hxu = plus_product(warps, Hxu, times_diagonal(warps, Ct, S), Dt);
      Hxx = plus_product(warps, Hxx, times_diagonal(warps, Ct, S), Ct);
    }
  }
  meet(warps, meetings_before);

  // H += W'PW     Huu = G G'
  const auto P = load<N, N>(warps, tile_matrix::in(at.P_next, n, n));
  if constexpr (HasStates) {
    const auto AtP = product_of(warps, At, P);
    Hxu = plus_product(warps, Hxu, AtP, Bt);
    Hxx = mirrored(warps, plus_product(warps, plus_diagonal(warps, Hxx, of_x), AtP, At));
  }
  if constexpr (HasInputs) {
    Huu = plus_product(warps, plus_diagonal(warps, Huu, of_u), product_of(warps, Bt, P), Bt);
    store_diagonal(warps, at.diagonal, Huu);
    const inverse_factor<M> inverse = invert_factor(warps, Huu, knot.inputs);
    store(warps, scratch.Zt, inverse.Zt);
    store(warps, shared.Z, inverse.Z);
  }
  if constexpr (!HasStates) {
    meet(warps, 2);
  } else {
    const auto B = load<N, M>(warps, knot.B);
    meet(warps);

    // Y = Hxu G^-T     P = Hxx - Y Y', which is as exactly symmetric as Hxx
    const auto Y = product_of(warps, Hxu, load<M, M>(warps, scratch.Zt));
    const auto Z = load<M, M>(warps, shared.Z);
    const auto own_P = plus_product(warps, Hxx, -Y, Y);
    store(warps, shared.P, own_P);
    meet(warps);

    // K = -G^-T Y'     F = A + B K
    const auto Kt = product_of(warps, -Y, Z);
    store(warps, tile_matrix::in(at.P, n, n), own_P);
    store(warps, out.Z, Z);
    store(warps, out.Kt, Kt);
    store(warps, out.Ft, plus_product(warps, At, Kt, B));
    __syncwarp();
  }
}

template <int N, int M>
RESIDUA_DEVICE void riccati_step(const small_team<N, M>& team, const stage<by_tiles>& knot,
                                 const double* weights, const tile_matrix& P_next,
                                 const stage_factor<by_tiles>& out, double* diagonal,
                                 const step_scratch<by_tiles>& scratch) {
  const small_step at{knot.Wt.data, knot.Et.columns, knot.inputs, weights,       P_next.data,
                      out.P.data,   out.Ft.data,     diagonal,    scratch.H.data};
  if (team.warps().count == 1) {
    step_in_registers<N, M, true, true>(team.warps(), 0, at);
  } else if (team.warps().own % 2 == 0) {
    step_in_registers<N, M, true, false>(team.warps(), team.meetings_before, at);
  } else {
    step_in_registers<N, M, false, true>(team.warps(), team.meetings_before, at);
  }
}

template <int N, int M>
RESIDUA_DEVICE tile_matrix last_cost_to_go(const small_team<N, M>& /*team*/, const tile_matrix& /*stored*/,
                                           const step_scratch<by_tiles>& scratch) {
  return handed_on(scratch).P;
}

}  // namespace residua::control::detail
