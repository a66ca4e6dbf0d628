// The storage of a block Cholesky factor, which is formed in place in three blocks a knot.
//
//   slot       while knot j survives                           once it is eliminated, with D = G G'
//   diagonal   D, less the updates from its left               G^-1
//   left       its coupling to the survivor on its left        G^-1 S(j, j - s)
//   right      the updates of D from its right                 G^-1 S(j, j + s)
//
// Keeping the two sides' updates apart means that no two knots of a level, and no two chunks, write to one
// place. Exactly one end of a coupling is eliminated next, and the coupling is stored as that knot's rows of
// S.
#pragma once

#include <cstddef>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/reduction_order.hpp>
#include <residua/block/detail/system.hpp>
#include <residua/block/detail/words.hpp>
#include <residua/block/slot.hpp>
#include <residua/core/annotations.hpp>
#include <residua/core/solve_result.hpp>

namespace residua::block::detail {

// The memory of a factor whose blocks have `size` columns of `size` elements.
struct factor_shape {
  int size;
  int width;  // Elements that load as one word.
  int pitch;  // Between columns.

  // Columns an odd number of words apart fall into different banks of shared memory.
  static RESIDUA_HOST_DEVICE constexpr factor_shape for_registers(int size, int element_bytes) {
    int width = 16 / element_bytes;
    while (size % width != 0) width /= 2;
    return {size, width, (size / width | 1) * width};
  }
  static RESIDUA_HOST_DEVICE constexpr factor_shape compact(int size) { return {size, 1, size}; }

  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr std::size_t elements(int knots) const {
    return std::size_t{3} * size * pitch * knots;
  }
};

// Blocks are stored by columns, and padded with the identity to `Capacity`. A capacity of 0 means no padding
// and a size known only at run time. Columns are aligned for loads of `Width` elements.
template <class T, int Capacity, int Width>
struct factor_view {
  using value_type = T;
  static constexpr int capacity = Capacity;
  static constexpr int width = Width;

  T* base;
  extent system;
  int column_pitch;
  int slot_pitch;
  int knot_pitch;

  static RESIDUA_HOST_DEVICE constexpr factor_shape shape_for(extent system) {
    return Capacity > 0 ? factor_shape::for_registers(Capacity, sizeof(T))
                        : factor_shape::compact(system.state_size);
  }
  static RESIDUA_HOST_DEVICE factor_view in(T* memory, extent system) {
    const factor_shape shape = shape_for(system);
    return {memory, system, shape.pitch, shape.size * shape.pitch, 3 * shape.size * shape.pitch};
  }
  // The strips' rows serve as columns.
  static RESIDUA_HOST_DEVICE factor_view over_strips(T* S, extent system) {
    return {S, system, system.strip_width(), system.state_size, system.state_size * system.strip_width()};
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE int size() const { return Capacity > 0 ? Capacity : system.state_size; }
  [[nodiscard]] RESIDUA_HOST_DEVICE T* column(int knot, slot which, int index = 0) const {
    return base + (knot * knot_pitch + static_cast<int>(which) * slot_pitch + index * column_pitch);
  }
};

template <class T, int Capacity>
using own_factor =
    factor_view<T, Capacity,
                Capacity == 0 ? 1 : factor_shape::for_registers(larger(Capacity, 1), sizeof(T)).width>;

// -1 for a matrix that is negative definite, if it is definite at all. It is sign * S that is factored.
template <class T>
RESIDUA_HOST_DEVICE T definite_sign(const T* S, extent size) {
  return S[size.state_size] < 0 ? -1 : 1;
}

// One element of S in a run of knots that starts at an even one.
template <class T>
struct factor_run {
  static constexpr int most = 16;

  const T* at_odd;  // Where the first knot's element would be if that knot were odd.
  int to_even;
  bool has_first;
  T sign;

  RESIDUA_HOST_DEVICE void copy(T* target, int target_step, int count, int strip) const {
    T entries[most];
    entries[0] = has_first ? at_odd[to_even] : 0;
    RESIDUA_UNROLL
    for (int k = 1; k < most; ++k)
      entries[k] = k < count ? (at_odd + (k % 2 == 0 ? to_even : 0))[k * strip] : 0;
    RESIDUA_UNROLL
    for (int k = 0; k < most; ++k) {
      if (k < count) target[k * target_step] = sign * entries[k];
    }
  }
};

// Puts sign * S where the first level expects it: each D, and each coupling as the rows of its even knot. A
// thread follows one element through a run of knots, so that its loads need little arithmetic and are under
// way together. `factor` may lie over S. No barrier.
template <class Team, class Factor, class T>
RESIDUA_HOST_DEVICE void load_factor(Team team, const Factor& factor, const T* S, T sign) {
  constexpr int run = factor_run<T>::most;
  const int n = factor.system.state_size;
  const int knots = factor.system.knots;
  const auto size = static_cast<unsigned>(factor.size());
  const int strip = n * 3 * n;
  RESIDUA_UNROLL_BY(1)
  for (auto item = static_cast<unsigned>(team.rank); item < ceil_div(knots, run) * 2 * size * size;
       item += team.size) {
    const auto i = static_cast<int>(item % size);
    const auto c = static_cast<int>(item / size % size);
    const bool diagonal = item / (size * size) % 2 == 1;
    const auto first = static_cast<int>(item / (2 * size * size)) * run;
    const int count = smaller(run, knots - first);
    T* target = factor.column(first, diagonal ? slot::diagonal : slot::left, c) + i;
    if (c >= n || i >= n) {
      RESIDUA_UNROLL_BY(1)
      for (int k = 0; k < count; ++k) target[k * factor.knot_pitch] = diagonal && i == c ? 1 : 0;
      continue;
    }

    // An even knot's coupling is R of the knot before. Knot 0 has none.
    const T* at_odd = S + (first * strip + (3 * c + int{diagonal}) * n + i);
    const int to_even = diagonal ? 0 : 2 * n - strip;
    const factor_run<T> source{at_odd, to_even, first > 0 || diagonal, sign};
    // With both known at compile time, an element takes three instructions rather than twenty.
    if (count == run && n == Factor::capacity) {
      source.copy(target, factor.knot_pitch, run, 3 * Factor::capacity * Factor::capacity);
    } else {
      source.copy(target, factor.knot_pitch, count, strip);
    }
  }
}

// Whether the right slot of a knot that is about to be eliminated holds any update.
RESIDUA_HOST_DEVICE bool has_right_updates(int knot, level at, int knots) {
  return at.index > 0 && knot + 1 < knots;
}

// One column of the Schur complement: target(i) -= others(i) . own, for each column i of `others`.
template <class T>
struct schur_task {
  const T* own;
  const T* others;
  T* target;
  bool exists;
  bool overwrites;  // The target counts as zero.
};

// With Wl and Wr in the left and right slots, the left neighbour's D loses Wl'Wl, the right one's loses
// Wr'Wr, and they become coupled by -Wr'Wl. `role` shares these three out.
template <class Factor>
RESIDUA_HOST_DEVICE schur_task<typename Factor::value_type> schur_task_of(const Factor& factor, level at,
                                                                          int knot, slot role, int c) {
  const int left = knot - at.stride();
  const int right = knot + at.stride();
  const bool has_left = left >= 0;
  const bool has_right = right < factor.system.knots;
  const bool right_is_next = ((right + 1) >> (at.index + 1) & 1) != 0;

  const bool own_left = role == slot::diagonal ? right_is_next : role == slot::left;
  const bool others_left = role == slot::diagonal ? !right_is_next : role == slot::left;
  const bool exists = (has_left || role == slot::right) && (has_right || role == slot::left);
  const int target_knot = role == slot::left ? left : right;
  // Role left writes a right slot, diagonal a left one, and right a diagonal one.
  const auto target_slot = static_cast<slot>((static_cast<int>(role) + 2) % 3);
  return {factor.column(knot, own_left ? slot::left : slot::right, c),
          factor.column(knot, others_left ? slot::left : slot::right),
          factor.column(exists ? target_knot : knot, target_slot, c), exists,
          role == slot::diagonal || (role == slot::left && at.index == 0)};
}

// The first knot, in the order of elimination, with a pivot that is not positive and finite, or `no_knot`. No
// test burdens the factorisation: such a pivot leaves NaN or Inf in the last element of its G^-1, and so of
// the root's.
template <class Factor>
RESIDUA_HOST_DEVICE int find_failed_knot(const Factor& factor) {
  const int knots = factor.system.knots;
  const int last = factor.size() - 1;
  const auto failed = [&](int knot) {
    const auto element = factor.column(knot, slot::diagonal, last)[last];
    return !(element > 0 && is_finite(element));
  };
  if (!failed(root_knot(knots))) return no_knot;
  for (int stride = 1; stride <= knots / 2; stride *= 2) {
    RESIDUA_UNROLL_BY(1)
    for (int knot = stride - 1; knot < knots; knot += 2 * stride) {
      if (failed(knot)) return knot;
    }
  }
  return root_knot(knots);
}

}  // namespace residua::block::detail
