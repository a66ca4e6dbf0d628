// Block Cholesky in the order of cyclic reduction, for a group that sees the whole factor.
//
// The level of stride s = 1, 2, 4, ... eliminates every other knot that is left. Such a knot j is coupled
// only to l = j - s and r = j + s, which survive, so a level's knots are independent. With D(j) = S(j, j):
//
//   factor, s rising      D(j) = G G'     Wl = G^-1 S(j, l)     Wr = G^-1 S(j, r)
//                         D(l) -= Wl'Wl   D(r) -= Wr'Wr         S(l, r) = -Wl'Wr
//   forward, s rising     y(j) = G^-1 v(j)     v(l) -= Wl' y(j)     v(r) -= Wr' y(j)
//   backward, s falling   v(j) = G^-T (y(j) - Wl v(l) - Wr v(r))
//
// That turns v into S^-1 v, in floor(log2(knots)) + 1 levels each way. The order is in reduction_order.hpp,
// the storage in factor_view.hpp, and the plainest text of the steps in elimination.hpp and substitution.hpp.
//
// Heller, "Some aspects of the cyclic reduction algorithm for block tridiagonal linear systems", SIAM J.
// Numer. Anal. 13 (1976).
#pragma once

#include <type_traits>

#include <residua/block/detail/cholesky/elimination.hpp>
#include <residua/block/detail/cholesky/factor_view.hpp>
#include <residua/block/detail/cholesky/knot_lanes.cuh>
#include <residua/block/detail/cholesky/lane_elimination.cuh>
#include <residua/block/detail/cholesky/lane_substitution.cuh>
#include <residua/block/detail/cholesky/register_elimination.cuh>
#include <residua/block/detail/cholesky/substitution.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// The most threads that leave each 128 registers.
inline constexpr int max_factor_threads = 512;

// Whole warps with a thread for each column of the first level, but at most `max_count`.
RESIDUA_HOST_DEVICE constexpr int factor_threads(int padded_n, int knots, int max_count) {
  const int columns = min_of(ceil_div(knots, 2), max_count) * 3 * padded_n;
  return min_of(ceil_div(columns, warp_size) * warp_size, max_count);
}

// A knot is eliminated in the lanes of a warp, fused with the forward substitution; else with a column in
// each thread's registers; or for a `PaddedN` of 0 in memory, which takes any size and any block.
template <class T, int PaddedN>
class cyclic_reduction {
  using factor_type = own_factor<T, PaddedN>;
  using substitution_type =
      std::conditional_t<fits_lanes(PaddedN), lane_substitution<factor_type>, substitution<factor_type>>;

 public:
  static constexpr int padded_n = PaddedN;
  static constexpr bool caller_factors = false;
  static constexpr bool fuses_forward = fits_lanes(PaddedN);
  static constexpr bool gains_by_parking = true;

  // `solve_memory` has `solve_vectors` vectors. Only columns in registers need `pivot_rows`, in shared
  // memory.
  RESIDUA_DEVICE cyclic_reduction(extent size, T* factor, T* solve_memory, T* pivot_rows = nullptr)
      : factor_(factor_type::in(factor, size)), v_(solve_memory), pivot_rows_(pivot_rows) {}

  [[nodiscard]] RESIDUA_DEVICE T* vector() const { return v_; }

  RESIDUA_DEVICE void begin_row(int row, T value) const {
    v_[row] = value;
    if constexpr (fuses_forward) spare()[row] = 0;
  }

  // G^-1, Wl and Wr of every knot of sign * S.
  template <class Group>
  RESIDUA_DEVICE void factor_only(Group group, const T* S, T sign) const {
    if constexpr (fits_lanes(PaddedN)) {
      factorise(group, factor_, S, sign, elimination_in_lanes<T, false, Group::is_one_block>{});
    } else if constexpr (PaddedN > 0) {
      factorise(group, factor_, S, sign, elimination_in_registers<T>(pivot_rows_));
    } else {
      factorise(group, factor_, S, sign, elimination_in_memory{});
    }
  }
  template <class Group>
  RESIDUA_DEVICE void factor(Group group, const T* S, T sign) const {
    if constexpr (fuses_forward) {
      factorise(group.with_opaque_rank(), factor_, S, sign,
                elimination_in_lanes<T, true, Group::is_one_block>{{v_, spare()}});
    } else {
      factor_only(group, S, sign);
    }
  }

  [[nodiscard]] RESIDUA_DEVICE int failed_knot() const { return find_failed_knot(factor_); }

  // y(j) = G^-1 v(j); v(l) -= Wl' y(j); v(r) -= Wr' y(j)
  template <class Group>
  RESIDUA_DEVICE void forward(Group group) const {
    substitution_type(factor_, v_, spare()).forward(group);
  }
  // v(j) = G^-T (y(j) - Wl v(l) - Wr v(r))
  template <class Group>
  RESIDUA_DEVICE void backward(Group group) const {
    substitution_type(factor_, v_, spare()).backward(group);
  }

 private:
  [[nodiscard]] RESIDUA_DEVICE T* spare() const { return v_ + factor_.system.unknowns(); }

  factor_type factor_;
  T* v_;
  T* pivot_rows_;
};

}  // namespace residua::block::detail
