// The team for small knots, which works in its registers.
//
// A load from the L2 cache takes as long as several steps of a recurrence. So the warps of a block take the
// steps in relays: each loads what it will need, and then waits at the block's barrier until its turn has
// come.
#pragma once

#include <residua/control/detail/dense/register_matrix.cuh>
#include <residua/control/detail/dense/tile_team.cuh>
#include <residua/control/detail/dense/tile_vectors.cuh>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// The first `rows` by `columns` of these tiles. Those are constants once all is inlined, so the rest take no
// registers.
template <int Size>
struct fetched_matrix {
  register_matrix<Size, Size> held;
  int rows;
  int columns;
};

template <int N, bool Transposed>
RESIDUA_DEVICE_OUT_OF_LINE void recur_in_registers(tile_warps warps, chain<by_tiles> own) {
  constexpr int per_turn = 3;
  own.A = tile_matrix::in(own.A.data, N * tile_edge, N * tile_edge);
  int met = 0;
  RESIDUA_UNROLL_BY(1)
  for (int turn = warps.own; turn * per_turn < own.links; turn += warps.count) {
    const chain<by_tiles> rest = own.from(turn * per_turn);
    register_matrix<N, N> A[per_turn];
    register_matrix<1, N> start[per_turn];
    RESIDUA_UNROLL
    for (int link = 0; link < per_turn; ++link) {
      const chain<by_tiles> at = rest.from(min_of(link, rest.links - 1));
      A[link] = load<N, N, Transposed>(warps, at.A);
      start[link] = load_vector<N>(warps, at.start);
    }
    meet(warps, turn - met);
    auto x = load_vector<N>(warps, rest.x);
    __syncwarp();  // `to` may be `start`.
    RESIDUA_UNROLL
    for (int link = 0; link < per_turn; ++link) {
      x = plus_times_vector(warps, start[link], A[link], x);
      if (link < rest.links) store_vector(warps, rest.from(link).to, x);
    }
    meet(warps);
    met = turn + 1;
  }
  meet(warps, ceil_div(own.links, per_turn) - met);
}

// The states take N tiles, and the inputs M.
// Its operations hide those of any size, as the algorithms take their team's type as a template parameter.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
template <int N, int M>
class small_team : public tile_team {
  using fetched = fetched_matrix<N + M>;

 public:
  int meetings_before = 0;  // Until the team's turn has come; see `in_turn`.

  using tile_team::multiply;
  using tile_team::tile_team;

  // A knot's products with vectors wait for each other, but the loads of their matrices need not. The team is
  // one warp, and A is no larger than a knot's Hessian.
  [[nodiscard]] RESIDUA_DEVICE fetched fetch(const tile_matrix& A) const {
    return hold(A.rows, A.columns, [&](int i, int j) { return load_tile(warps(), A, i, j); });
  }
  [[nodiscard]] RESIDUA_DEVICE fetched fetch(const transpose<by_tiles>& A) const {
    return hold(A.of.columns, A.of.rows, [&](int i, int j) { return load_tile<true>(warps(), A.of, i, j); });
  }
  [[nodiscard]] RESIDUA_DEVICE fetched fetch(const symmetric_matrix<by_tiles>& A) const {
    return hold(A.rows, A.columns, [&](int i, int j) {
      return j <= i ? load_tile(warps(), A, i, j) : load_tile<true>(warps(), A, i, j);
    });
  }

  RESIDUA_DEVICE void multiply(double* y, const double* start, double sign, const fetched& A,
                               const double* x) const {
    const auto entries = [&](const double* from, int count) {
      return register_matrix<1, N + M>::of([&](int /*only*/, int j) {
        return j < count ? load_entries(warps(), from + j * tile_edge) : fragment{};
      });
    };
    const auto of_x = entries(x, A.columns), before = entries(start, start != nullptr ? A.rows : 0);
    __syncwarp();  // y may be `start`.
    RESIDUA_UNROLL
    for (int i = 0; i < N + M; ++i) {
      if (i >= A.rows) continue;
      const double term = sign * lane_product(A.held, i, of_x, A.columns);
      store_entries(warps(), y + i * tile_edge, plus_row_sums(warps(), before.tile[0][i], term));
    }
    __syncwarp();
  }
  template <bool Transposed>
  RESIDUA_DEVICE void recur(const chain<by_tiles>& own) const {
    recur_in_registers<N, Transposed>(warps(), own);
  }

  // Two pairs of warps take turns, so that one loads and stores while the other computes. A turn has two
  // barriers.
  template <class Visit>
  RESIDUA_DEVICE void in_turn(int count, Visit visit) const {
    const int pairs = warps().count >= 4 ? 2 : 1, pair = warps().own / 2;
    int done = 0;
    RESIDUA_UNROLL_BY(1)
    for (int index = pair < pairs ? pair : count; index < count; index += pairs) {
      small_team own({opaque(warps().lane), warps().own, warps().count});
      own.meetings_before = 2 * (index - done);
      visit(own, index);
      done = index + 1;
    }
    meet(warps(), 2 * (count - done) + 1);
  }

  // Where there are joins, a segment has one warp.
  [[nodiscard]] RESIDUA_DEVICE small_team<N, N> for_joins() const {
    return small_team<N, N>({warps().lane, 0, 1});
  }

 private:
  template <class TileAt>
  static RESIDUA_DEVICE fetched hold(int height, int width, TileAt tile_at) {
    const int rows = height / tile_edge, columns = width / tile_edge;
    const auto tile = [&](int i, int j) {
      return i < rows && j < columns ? tile_at(i * tile_edge, j * tile_edge) : fragment{};
    };
    return {register_matrix<N + M, N + M>::of(tile), rows, columns};
  }
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

}  // namespace residua::control::detail
