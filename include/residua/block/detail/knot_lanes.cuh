// How a warp, or part of one, takes a knot of up to 16 states.
#pragma once

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/elimination.hpp>
#include <residua/block/detail/reduction_order.hpp>
#include <residua/block/detail/system.hpp>
#include <residua/block/detail/warp.cuh>
#include <residua/block/slot.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

RESIDUA_HOST_DEVICE constexpr bool fits_lanes(int capacity) {
  return capacity > 0 && 2 * capacity <= warp_size;
}

// A knot's lanes form two halves, one for each neighbour, and lane c of a half takes row or column c. Lanes
// without a part still get a valid knot and c, so that their loads need no branch.
template <int Capacity>
struct knot_lane {
  static constexpr int half = power_of_two_above(Capacity);
  static constexpr int knots_per_warp = warp_size / (2 * half);

  int knot;
  int neighbour;
  int c;
  bool right;
  bool has_column;  // Of the padded blocks.
  bool has_row;     // Of the vectors, which are not padded.
  bool has_neighbour;

  [[nodiscard]] RESIDUA_DEVICE slot side() const { return right ? slot::right : slot::left; }

  // The value in lane i of this knot's left half.
  template <class T>
  static RESIDUA_DEVICE T from_lane(T value, int i) {
    return __shfl_sync(all_lanes, value, i, 2 * half);
  }

  // Calls work(knot_lane) in whole warps until the level's knots are done. No barrier.
  template <class Work>
  static RESIDUA_DEVICE void for_each(block_team team, extent size, level at, Work work) {
    const int count = team.warp() < team.full_warps() ? at.count() : 0;
    RESIDUA_UNROLL_BY(1)
    for (int first = team.warp() * knots_per_warp; first < count;
         first += team.full_warps() * knots_per_warp) {
      const int index = first + static_cast<int>(static_cast<unsigned>(team.lane()) / (2 * half));
      const int c = team.lane() & (half - 1);
      const bool right = (team.lane() & half) != 0;
      const int knot = at.eliminated(knots_per_warp == 1 ? first : smaller(index, count - 1));
      const int neighbour = right ? knot + at.stride() : knot - at.stride();
      const bool has_column = (knots_per_warp == 1 || index < count) && c < Capacity;
      work(knot_lane{knot, neighbour, smaller(c, Capacity - 1), right, has_column,
                     has_column && c < size.state_size,
                     static_cast<unsigned>(neighbour) < static_cast<unsigned>(size.knots)});
    }
  }
};

// A right-hand side on its way forward: y(j) = G^-1 v(j) replaces v(j), and the survivors lose Wl' y(j) and
// Wr' y(j). As in the factor, what a survivor loses from its right is summed apart.
template <class T>
struct forward_vectors {
  T* v;
  T* from_right;
};

// One lane's share of that, at one knot.
template <class T>
class forward_step {
 public:
  template <class Lane>
  RESIDUA_DEVICE forward_step(forward_vectors<T> vectors, extent size, level at, const Lane& lane)
      : has_own_(lane.has_row && !lane.right), has_target_(lane.has_row && lane.has_neighbour) {
    const int own = has_own_ ? lane.knot * size.state_size + lane.c : 0;
    own_ = vectors.v + own;
    target_ = (lane.right ? vectors.v : vectors.from_right) +
              (has_target_ ? lane.neighbour * size.state_size + lane.c : 0);
    const T update = has_own_ && has_right_updates(lane.knot, at, size.knots) ? vectors.from_right[own] : 0;
    value_ = (has_own_ ? *own_ : 0) + update;
    before_ = has_target_ && (lane.right || at.index > 0) ? *target_ : 0;
  }

  // v(j), in the left half.
  [[nodiscard]] RESIDUA_DEVICE T value() const { return value_; }

  RESIDUA_DEVICE void finish(T y, T lost) const {
    if (has_own_) *own_ = y;
    if (has_target_) *target_ = before_ - lost;
  }

 private:
  bool has_own_;
  bool has_target_;
  T* own_;
  T* target_;
  T value_;
  T before_;
};

}  // namespace residua::block::detail
