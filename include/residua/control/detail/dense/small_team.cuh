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

// y = start + sign A x, or A'x, for an A of whole rows. The sizes are those of the factor that multiplies x.
// It is compiled apart, as in a function that is short of registers, the assembler makes the loads wait for
// each other.
template <int Rows, int Columns, bool Transposed>
RESIDUA_DEVICE_OUT_OF_LINE void multiply_in_registers(int lane, double* y, const double* start, double sign,
                                                      double* entries, const double* x) {
  const tile_warps warp{lane, 0, 1};
  const auto A =
      load<Rows, Columns, Transposed>(warp, {entries, 0, 0, (Transposed ? Rows : Columns) * tile_edge});
  const auto before = start != nullptr ? load_vector<Rows>(warp, start) : register_matrix<1, Rows>{};
  store_vector(warp, y, plus_times_vector(warp, before, sign, A, load_vector<Columns>(warp, x)));
  __syncwarp();
}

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
    RESIDUA_UNROLL
    for (int link = 0; link < per_turn; ++link) {
      x = plus_times_vector(warps, start[link], 1, A[link], x);
      if (link < rest.links) store_vector(warps, rest.from(link).to, x);
    }
    meet(warps);
    met = turn + 1;
  }
  meet(warps, ceil_div(own.links, per_turn) - met);
}

// The states take N tiles, and the inputs M. A matrix in a product with a vector has at most N + M tiles
// either way, and the compiler must know how many.
// Its operations hide those of any size, as the algorithms take their team's type as a template parameter.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
template <int N, int M>
class small_team : public tile_team {
 public:
  int meetings_before = 0;  // Until the team's turn has come; see `in_turn`.

  using tile_team::multiply;
  using tile_team::tile_team;

  RESIDUA_DEVICE void multiply(double* y, const double* start, double sign, const tile_matrix& A,
                               const double* x) const {
    multiply_vector<false>(y, start, sign, A, x);
  }
  RESIDUA_DEVICE void multiply_transposed(double* y, const double* start, double sign, const tile_matrix& A,
                                          const double* x) const {
    multiply_vector<true>(y, start, sign, A, x);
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
    small_team own(warps());
    int done = 0;
    RESIDUA_UNROLL_BY(1)
    for (int index = pair < pairs ? pair : count; index < count; index += pairs) {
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
  // The team is one warp.
  template <bool Transposed>
  RESIDUA_DEVICE void multiply_vector(double* y, const double* start, double sign, const tile_matrix& A,
                                      const double* x) const {
    const int rows = (Transposed ? A.columns : A.rows) / tile_edge,
              columns = (Transposed ? A.rows : A.columns) / tile_edge;
    with_constant<1, N + M>(rows, [&](auto down) {
      with_constant<1, N + M>(columns, [&](auto across) {
        multiply_in_registers<decltype(down)::value, decltype(across)::value, Transposed>(
            warps().lane, y, start, sign, A.data, x);
      });
    });
  }
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

}  // namespace residua::control::detail
