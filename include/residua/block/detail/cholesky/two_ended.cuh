// Block Cholesky from both ends of the system towards its middle knot: the twisted factorisation.
//
// A warp takes each of the two chains of knots. With i the neighbour of knot j that is nearer the middle:
//
//   factor, inwards      D(j) = G G'     W = G^-1 S(j, i)     D(i) -= W'W
//   forward, inwards     y(j) = G^-1 v(j)     v(i) -= W' y(j)
//   backward, outwards   v(j) = G^-T (y(j) - W v(i))
//
// The middle knot has no W, and is updated by both chains. Meurant, "A review on the inverse of symmetric
// tridiagonal and block tridiagonal matrices", SIAM J. Matrix Anal. Appl. 13 (1992).
//
// It takes knots / 2 steps where cyclic reduction takes log2(knots). But it fills nothing in, so its factor
// has two blocks per knot rather than three, and its Schur complements are a third of the work. That suits a
// large batch, whose systems hide each other's latency.
#pragma once

#include <residua/block/detail/cholesky/factor_view.hpp>
#include <residua/block/detail/cholesky/knot_lanes.cuh>
#include <residua/block/detail/cholesky/lane_elimination.cuh>
#include <residua/block/detail/cholesky/lane_substitution.cuh>
#include <residua/block/detail/cholesky/schur_tile.cuh>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// Calls work(knot_lane) for each knot, from the ends to the middle or `Outwards`. A lane's only neighbour is
// the one nearer the middle. The group has two warps or more. Ends on a barrier.
template <int PaddedN, bool Outwards, class Work>
RESIDUA_DEVICE void for_each_from_ends(warps_group group, extent size, Work work) {
  static_assert(knot_lane<PaddedN>::knots_per_warp == 1);
  const int middle = middle_knot(size.knots);
  const bool upper = group.warp() == 0;
  // Both chains update the middle knot, so the upper one's last two knots wait until the lower one has ended.
  const int waiting = max_of(middle - 1, 0);
  RESIDUA_UNROLL_BY(1)
  for (int phase = 0; phase < 2; ++phase) {
    const bool outer = (phase == 0) != Outwards;
    const int first = outer ? 0 : waiting;
    const int lower_end = outer && group.warp() == 1 ? size.knots - 1 - middle : 0;
    const int upper_end = outer ? waiting : middle + 1;
    const int end = upper ? upper_end : lower_end;
    RESIDUA_UNROLL_BY(1)
    for (int i = first; i < end; ++i) {
      const int depth = Outwards ? first + end - 1 - i : i;
      const int knot = upper ? depth : size.knots - 1 - depth;
      work(knot_lane<PaddedN>::at_knot(size, knot, upper ? -1 : knot - 1, knot < middle ? knot + 1 : -1, true,
                                       group.with_opaque_rank().lane()));
      __syncwarp();
    }
    __syncthreads();
  }
}

using residua::detail::opaque_global;

// A column of sign * S on its way into the factor: of a knot's D in the left half of the warp, and in the
// right half of its coupling towards the middle.
template <class Factor>
class arriving_column {
  using T = typename Factor::value_type;
  static constexpr int size = Factor::padded_n;

 public:
  RESIDUA_DEVICE arriving_column(const Factor& factor, const T* S, int knot, int lane) {
    const int n = factor.system.state_size;
    const int middle = middle_knot(factor.system.knots);
    const auto at = knot_lane<size>::at_knot(factor.system, knot, -1, -1, true, lane);
    const bool is_wanted = at.has_column && !(at.right && knot == middle);
    const int inner_block = knot < middle ? 2 : 0;
    const int block = at.right ? inner_block : 1;
    const T* top = opaque_global(S + (knot * n * 3 + block) * n + at.c);
    const int rows = is_wanted && at.has_row ? n : 0;
    RESIDUA_UNROLL
    for (int i = 0; i < size; ++i, top += 3 * n) entries_[i] = i < rows ? *top : 0;
    target_ = is_wanted ? factor.column(knot, at.right ? slot::left : slot::diagonal, at.c) : nullptr;
    padding_ = is_wanted && !at.right && !at.has_row ? target_ + at.c : nullptr;
  }

  RESIDUA_DEVICE void store(T sign) {
    RESIDUA_UNROLL
    for (T& entry : entries_) entry *= sign;
    if (target_ != nullptr) store_vecs<Factor::width>(target_, entries_);
    if (padding_ != nullptr) *padding_ = 1;
  }

 private:
  T entries_[size];
  T* target_;
  T* padding_;  // The diagonal element of a column that pads D.
};

// As `factorise`, fused with the forward substitution. A knot is fetched while the one before it is
// eliminated, so that the blocks of a batch do not all wait for memory at once.
template <class Factor, class T>
RESIDUA_DEVICE void factorise_two_ended(warps_group group, const Factor& factor, const T* S, T sign,
                                        forward_vectors<T> vectors) {
  const int knots = factor.system.knots;
  const int middle = middle_knot(knots);
  RESIDUA_UNROLL_BY(1)
  for (int i = group.warp(); i < 3; i += group.warps()) {
    const int last_or_middle = i == 1 ? knots - 1 : middle;
    const int knot = i == 0 ? 0 : last_or_middle;
    if (i == 2 || knot != middle) arriving_column<Factor>(factor, S, knot, group.lane()).store(sign);
  }
  __syncthreads();
  for_each_from_ends<Factor::padded_n, false>(group, factor.system, [&](const auto& lane) {
    const int step_from_below = lane.knot > middle ? -1 : 0;
    const int inner = lane.knot + (lane.knot < middle ? 1 : step_from_below);
    arriving_column<Factor> next(factor, S, inner, group.with_opaque_rank().lane());
    // D(j) = G G'; W = G^-1 S(j, i); y(j) = G^-1 v(j); v(i) -= W' y(j)
    elimination_in_lanes<T, true>{vectors}.eliminate(factor, lane, lane.knot, false);
    if (lane.knot == middle) return;
    if (inner != middle) next.store(sign);
    __syncwarp();
    // D(i) -= W'W
    const schur_sides::side side{factor.offset(lane.knot, slot::left), factor.offset(inner, slot::diagonal)};
    RESIDUA_UNROLL_BY(1)
    for (int number = group.lane(); number < schur_tile<Factor, 1>::count; number += warp_size)
      schur_tile<Factor, 1>(factor, {side, side, schur_sides::missing}, number).update(factor);
  });
}

// The `Factorisation` of factored_cg.cuh in this order.
template <class T, int PaddedN>
class two_ended {
  using factor_type = own_factor<T, PaddedN, true>;

 public:
  static constexpr int padded_n = PaddedN;
  static constexpr bool caller_factors = false;
  static constexpr bool fuses_forward = true;
  static constexpr bool gains_by_parking = false;

  // `solve_memory` has `solve_vectors` vectors.
  RESIDUA_DEVICE two_ended(extent size, T* factor, T* solve_memory)
      : factor_(factor_type::in(factor, size)), vectors_{solve_memory, solve_memory + size.unknowns()} {}

  [[nodiscard]] RESIDUA_DEVICE T* vector() const { return vectors_.v; }

  RESIDUA_DEVICE void begin_row(int row, T value) const {
    vectors_.v[row] = value;
    vectors_.from_right[row] = 0;
  }

  RESIDUA_DEVICE void factor(warps_group group, const T* S, T sign) const {
    factorise_two_ended(group.with_opaque_rank(), factor_, S, sign, vectors_);
  }

  [[nodiscard]] RESIDUA_DEVICE int failed_knot() const { return find_failed_knot(factor_); }

  // y(j) = G^-1 v(j); v(i) -= W' y(j)
  RESIDUA_DEVICE void forward(warps_group group) const {
    for_each_from_ends<PaddedN, false>(group, factor_.system,
                                       [&](const auto& lane) { steps().forward_at(lane); });
  }
  // v(j) = G^-T (y(j) - W v(i))
  RESIDUA_DEVICE void backward(warps_group group) const {
    for_each_from_ends<PaddedN, true>(group, factor_.system,
                                      [&](const auto& lane) { steps().backward_at(lane); });
  }

 private:
  [[nodiscard]] RESIDUA_DEVICE lane_substitution<factor_type> steps() const {
    return {factor_, vectors_.v, vectors_.from_right};
  }

  factor_type factor_;
  forward_vectors<T> vectors_;
};

}  // namespace residua::block::detail
