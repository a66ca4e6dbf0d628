// The steps of riccati_step.hpp for large knots, in the plain order, on one block. A step is a chain of short
// loops, and each would wait for the L2 cache. So what the chain multiplies is *staged* in shared memory. The
// warps that it leaves idle fetch the next knot's dynamics, and find the last knot's K and F.
#pragma once

#include <residua/block/detail/simt/hardware.hpp>
#include <residua/block/detail/tile/tile.cuh>
#include <residua/control/detail/dense/member_threads.cuh>
#include <residua/control/detail/dense/row_pair.cuh>
#include <residua/control/detail/dense/tile_team.cuh>
#include <residua/control/detail/workspace.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

struct staged_knot {
  // These fill `layout::staging`. The inversion's scratch is G and the start of Y.
  tile_matrix H, Wt, P, Zt, G, Y;
  stage<by_tiles> given;
  stage_factor<by_tiles> out;

  static RESIDUA_DEVICE staged_knot of(double* shared, double* matrices, const layout& s, int inputs) {
    const auto H = tile_matrix::in(shared, s.w(), s.w());
    const auto Wt = tile_matrix::in(H.end(), s.w(), s.n);
    const auto P = tile_matrix::in(Wt.end(), s.n, s.n);
    const auto Zt = tile_matrix::in(P.end(), s.m, s.m);
    const auto G = tile_matrix::in(Zt.end(), s.m, s.m);
    const auto Y = tile_matrix::in(G.end(), s.n, s.m);
    const auto given = stage<by_tiles>::in(matrices + s.factor(), s, inputs);
    return {H, Wt, P, Zt, G, Y, given, stage_factor<by_tiles>::in(matrices, s)};
  }
};

// Both have a pitch equal to their columns. No barrier.
RESIDUA_DEVICE void copy_rows(const tile_warps& warps, const tile_matrix& to, const tile_matrix& from) {
  block::detail::copy_tiles(warps, to.data, from.data,
                            from.rows * from.columns / block::detail::tile_elements);
}

// H = [R M; M' Q] + W'PW + E'SE + diag(weights), up to the diagonal. `weights` is as in `riccati_step`.
RESIDUA_DEVICE void form_hessian(const row_pair& pair, const staged_knot& knot, const double* weights) {
  const tile_matrix &H = knot.H, &Wt = knot.Wt, &Et = knot.given.Et;
  const int i = pair.top() + pair.warp().lane;
  const double weight = weights != nullptr && i < pair.end() ? weights[i] : 0;
  for_each_panel<5>(Wt.columns, [&](int left, auto width) {
    const auto WtP = pair.product<decltype(width)::value>(Wt, knot.P, left);
    pair.add_product(H, knot.given.H, WtP, Wt, left, pair.end());
  });
  for_each_panel<2>(weights != nullptr ? Et.columns : 0, [&](int left, auto width) {
    const auto EtS =
        times_diagonal(pair.warp(), pair.load<decltype(width)::value>(Et, left), weights + H.rows + left);
    pair.add_product(H, H, EtS, Et, left, pair.end());
  });
  __syncwarp();
  if (i < pair.end()) H(i, i) += weight;
  __syncwarp();
}

// Huu = G G'. Where the first warp has formed all of it, it need not wait for the others.
RESIDUA_DEVICE void factor_inputs(const tile_team& team, const staged_knot& knot) {
  const int m = knot.G.rows;
  if (m > row_pair::height) team.sync();
  team.invert_factor(knot.out.Z, knot.Zt, knot.H.block(0, 0, m, m), knot.given.inputs, knot.G.data);
}

// Y = Hxu G^-T. From here on, a pair's rows count from the first state.
RESIDUA_DEVICE void solve_coupling(const row_pair& pair, const staged_knot& knot) {
  const int n = knot.Y.rows, m = knot.Y.columns;
  for_each_panel<4>(m, [&](int left, auto width) {
    pair.store(knot.Y, left, pair.product<decltype(width)::value>(knot.H.block(m, 0, n, m), knot.Zt, left));
  });
}

// P = Hxx - Y Y'. `diagonal` receives that of Huu.
RESIDUA_DEVICE void eliminate_inputs(const tile_team& team, const staged_knot& knot, double* diagonal) {
  constexpr int lanes = block::detail::warp_size;
  const int n = knot.Y.rows, m = knot.Y.columns;
  const tile_warps idle = team.warps().reversed();
  RESIDUA_UNROLL_BY(1)
  for (int i = idle.own * lanes + idle.lane; i < m; i += idle.count * lanes) diagonal[i] = knot.H(i, i);
  __syncwarp();
  team.multiply({knot.P, knot.H.block(m, m, n, n), -1, knot.Y, knot.Y, part::symmetric});
}

// K = -G^-T Y'     F = A + B K,  and a copy of P.
RESIDUA_DEVICE void store_factor(const row_pair& pair, const staged_knot& knot) {
  const stage_factor<by_tiles>& out = knot.out;
  for_each_panel<4>(out.Kt.columns, [&](int left, auto width) {
    const auto Kt = -pair.product<decltype(width)::value>(knot.Y, out.Z, left);
    pair.store(out.Kt, left, Kt);
    pair.add_product(out.Ft, knot.given.At(), Kt, knot.given.B, left, out.Ft.columns);
  });
  copy_rows(pair.warp(), pair.of(out.P), pair.of(knot.P));
}

// Over the knots before `end`. It does not end on a barrier. `store_factor` runs on into the next step, which
// overwrites Y and P only after a barrier.
template <class Workspace>
RESIDUA_DEVICE_OUT_OF_LINE void staged_sweep(const Workspace ws, const tile_warps all, int end) {
  // An address that is found anew costs less than one that is kept across a step.
  const shared_address<double> shared(ws.scratch(0));
  const auto knot = [&](int k) {
    return staged_knot::of(&*shared, ws.matrices_at(k), ws.size(), ws.given().m);
  };
  const auto warps = [&] { return tile_warps{opaque(all.lane), opaque(all.own), all.count}; };
  const auto fetch_before = [&](int k) {
    if (k > 0) copy_rows(warps().reversed(), knot(0).Wt, knot(k - 1).given.Wt);
    meet(warps());
  };

  copy_rows(warps(), knot(0).P, ws.cost_to_go(end));
  fetch_before(end);
  RESIDUA_UNROLL_BY(1)
  for (int k = end - 1; k >= 0; --k) {
    for_each_row_pair(warps(), ws.size().w(), [&](const row_pair& pair) {
      form_hessian(pair, knot(k), ws.form.has_weights ? ws[vector_name::weight].z(k) : nullptr);
    });
    factor_inputs(tile_team(warps()), knot(k));
    for_each_row_pair(warps(), ws.size().n, [&](const row_pair& pair) { solve_coupling(pair, knot(k)); });
    fetch_before(k);
    eliminate_inputs(tile_team(warps()), knot(k), ws[vector_name::diagonal].u(k));
    for_each_row_pair(warps().reversed(), ws.size().n,
                      [&](const row_pair& pair) { store_factor(pair, knot(k)); });
  }
}

template <class Workspace>
RESIDUA_DEVICE bool sweep_if_staged(const Workspace& ws, const tile_team& team, int end) {
  if (!ws.group.is_staged()) return false;
  staged_sweep(ws, team.warps(), end);
  return true;
}

}  // namespace residua::control::detail
