// How a warp, or part of one, takes a knot of up to 16 states.
#pragma once

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/cholesky/elimination.hpp>
#include <residua/block/detail/cholesky/reduction_order.hpp>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/block/detail/system.hpp>
#include <residua/block/slot.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

RESIDUA_HOST_DEVICE constexpr bool fits_lanes(int padded_n) {
  return padded_n > 0 && 2 * padded_n <= warp_size;
}

// A knot's lanes form two halves, one for each neighbour, and lane c of a half takes row or column c. Lanes
// without a part still get a valid knot, neighbour and c, so that their loads need no branch.
template <int PaddedN>
struct knot_lane {
  static constexpr int half = power_of_two_above(PaddedN);
  static constexpr int knots_per_warp = warp_size / (2 * half);

  int knot;
  int neighbour;
  int c;
  bool right;
  bool has_knot;
  bool has_column;  // Of the padded blocks.
  bool has_row;     // Of the vectors, which are not padded.
  bool has_neighbour;

  [[nodiscard]] RESIDUA_DEVICE slot side() const { return right ? slot::right : slot::left; }

  // Element i of column c of the identity.
  template <class T>
  [[nodiscard]] RESIDUA_DEVICE T unit(int i) const {
#ifdef __CUDA_ARCH__
    if constexpr (limits<T>::single) {
      float element;  // One instruction, where the compiler takes three.
      asm("set.eq.f32.f32 %0, %1, %2;"
          : "=f"(element)
          : "f"(static_cast<float>(c)), "f"(static_cast<float>(i)));
      return element;
    }
#endif
    return c == i ? 1 : 0;
  }

  // The value in lane i of this knot's left half.
  template <class T>
  static RESIDUA_DEVICE T from_lane(T value, int i) {
    return __shfl_sync(all_lanes, value, i, 2 * half);
  }

  // A neighbour that is missing is out of range.
  static RESIDUA_DEVICE knot_lane at_knot(extent size, int knot, int before, int after, bool has_knot,
                                          int lane) {
    const int c = lane & (half - 1);
    const bool right = (lane & half) != 0;
    const int neighbour = right ? after : before;
    const bool has_neighbour = static_cast<unsigned>(neighbour) < static_cast<unsigned>(size.knots);
    return {knot,     has_neighbour ? neighbour : knot, min_of(c, PaddedN - 1),          right,
            has_knot, has_knot && c < PaddedN,          has_knot && c < size.state_size, has_neighbour};
  }

  // Calls work(knot_lane) in whole warps until the level's knots are done. No barrier.
  template <class Group, class Work>
  static RESIDUA_DEVICE void for_each(Group group, extent size, level at, Work work) {
    const int count = group.in_full_warp() ? at.count() : 0;
    RESIDUA_UNROLL_BY(1)
    for (int first = group.warp() * knots_per_warp; first < count;
         first += group.full_warps() * knots_per_warp) {
      const int index = first + static_cast<int>(static_cast<unsigned>(group.lane()) / (2 * half));
      const bool has_knot = knots_per_warp == 1 || index < count;
      const int knot = at.eliminated(knots_per_warp > 1 && has_knot ? index : first);
      work(at_knot(size, knot, knot - at.stride(), knot + at.stride(), has_knot, group.lane()));
    }
  }
};

// The forward substitution: y(j) = G^-1 v(j) replaces v(j), and v(l) -= Wl' y(j), v(r) -= Wr' y(j). As in the
// factor, the updates that a knot gets from its right are summed apart, from zero.
template <class T>
struct forward_vectors {
  T* v;
  T* from_right;
};

// One lane's part of that, at one knot.
template <class T>
class forward_step {
 public:
  template <class Factor, class Lane>
  RESIDUA_DEVICE forward_step(forward_vectors<T> vectors, const Factor& factor, const Lane& lane)
      : has_own_(lane.has_row && !lane.right),
        has_target_(lane.has_row && lane.has_neighbour),
        own_(vectors.v + factor.row(lane.knot, lane.c)),
        target_((lane.right ? vectors.v : vectors.from_right) + factor.row(lane.neighbour, lane.c)),
        value_(has_own_ ? *own_ + vectors.from_right[own_ - vectors.v] : 0),
        before_(has_target_ ? *target_ : 0) {}

  // v(j), in the left half.
  [[nodiscard]] RESIDUA_DEVICE T value() const { return value_; }

  RESIDUA_DEVICE void finish(T y, T update) const {
    if (has_own_) *own_ = y;
    if (has_target_) *target_ = before_ - update;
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
