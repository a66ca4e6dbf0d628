// The storage of a block Cholesky factor, which is formed in place in three blocks per knot.
//
//   slot       while knot j survives                           once it is eliminated, with D = G G'
//   diagonal   D, less the updates from its left               G^-1
//   left       its coupling to the survivor on its left        G^-1 S(j, j - s)
//   right      the updates of D from its right                 G^-1 S(j, j + s)
//
// Keeping the two sides' updates apart means that no two knots of a level, and no two chunks, write to one
// place. Exactly one end of a coupling is eliminated next, and the coupling is stored as that knot's rows of
// S.
//
// In the chains of two_ended.cuh a knot has one coupling, and its left and right slots are the same.
#pragma once

#include <cstddef>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/cholesky/reduction_order.hpp>
#include <residua/block/detail/simt/vec.hpp>
#include <residua/block/detail/system.hpp>
#include <residua/block/slot.hpp>
#include <residua/core/annotations.hpp>
#include <residua/stop/solve_result.hpp>

namespace residua::block::detail {

// The memory of a factor whose blocks have `size` columns of `size` elements.
struct factor_shape {
  int size;
  int width;  // Elements that load as one vec.
  int pitch;  // Between columns.

  // Columns an odd number of vecs apart fall into different banks of shared memory.
  static RESIDUA_HOST_DEVICE constexpr factor_shape for_registers(int size, int element_bytes) {
    int width = 16 / element_bytes;
    while (size % width != 0) width /= 2;
    return {size, width, (size / width | 1) * width};
  }
  static RESIDUA_HOST_DEVICE constexpr factor_shape compact(int size) { return {size, 1, size}; }

  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr std::size_t elements(int knots, int slots = 3) const {
    return static_cast<std::size_t>(slots) * size * pitch * knots;
  }
};

// The `Places` of a factor that is whole. A block of a cluster holds only some knots, and leaves no gaps.
struct all_knots {
  static RESIDUA_HOST_DEVICE constexpr bool holds(int /*knot*/) { return true; }
  static RESIDUA_HOST_DEVICE constexpr int of(int knot) { return knot; }
};

// Blocks are stored by columns, and padded with the identity to `PaddedN`. A `PaddedN` of 0 means no padding
// and a size known only at run time. Columns are aligned for loads of `Width` elements.
template <class T, int PaddedN, int Width, bool TwoEnded = false, class Places = all_knots>
struct factor_view {
  using value_type = T;
  static constexpr int padded_n = PaddedN;
  static constexpr int width = Width;
  static constexpr bool is_two_ended = TwoEnded;
  static constexpr int slots = TwoEnded ? 2 : 3;
  static constexpr bool fused = false;  // As multiply_add.hpp means it.

  T* base;
  extent system;
  int column_pitch;
  int slot_pitch;
  int knot_pitch;
  Places places{};

  static RESIDUA_HOST_DEVICE constexpr factor_shape shape_for(extent system) {
    return PaddedN > 0 ? factor_shape::for_registers(PaddedN, sizeof(T))
                       : factor_shape::compact(system.state_size);
  }
  static RESIDUA_HOST_DEVICE factor_view in(T* memory, extent system, Places places = {}) {
    const factor_shape shape = shape_for(system);
    return {memory, system, shape.pitch, shape.size * shape.pitch, slots * shape.size * shape.pitch, places};
  }
  // The strips' rows serve as columns.
  static RESIDUA_HOST_DEVICE factor_view over_strips(T* S, extent system) {
    return {S, system, system.strip_width(), system.state_size, system.state_size * system.strip_width()};
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE int size() const { return PaddedN > 0 ? PaddedN : system.state_size; }
  [[nodiscard]] RESIDUA_HOST_DEVICE int offset(int knot, slot which, int index = 0) const {
    return places.of(knot) * knot_pitch +
           (TwoEnded ? static_cast<int>(which) % 2 : static_cast<int>(which)) * slot_pitch +
           index * column_pitch;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE T* column(int knot, slot which, int index = 0) const {
    return base + offset(knot, which, index);
  }
  // Where a knot's element is in the vectors that substitution works on.
  [[nodiscard]] RESIDUA_HOST_DEVICE int row(int knot, int element) const {
    return places.of(knot) * system.state_size + element;
  }
};

template <class T, int PaddedN, bool TwoEnded = false, class Places = all_knots>
using own_factor =
    factor_view<T, PaddedN,
                PaddedN == 0 ? 1 : factor_shape::for_registers(max_of(PaddedN, 1), sizeof(T)).width, TwoEnded,
                Places>;

// -1 for a matrix that is negative definite, if it is definite at all. It is sign * S that is factored.
template <class T>
RESIDUA_HOST_DEVICE T definite_sign(T diagonal_entry) {
  return diagonal_entry < 0 ? -1 : 1;
}
template <class T>
RESIDUA_HOST_DEVICE T definite_sign(const T* S, extent size) {
  return definite_sign(S[size.state_size]);
}

// Whether the right slot of a knot that is about to be eliminated holds any update.
RESIDUA_HOST_DEVICE bool has_right_updates(int knot, level at, int knots) {
  return at.index > 0 && knot + 1 < knots;
}

// Where the Schur complement of a knot goes: D(l) -= Wl'Wl, D(r) -= Wr'Wr, and the new coupling of l and r is
// -first.W' second.W. The first side is that of the neighbour which is eliminated next, as the coupling is
// stored as its rows.
struct schur_sides {
  static constexpr int missing = -1;

  // Offsets in the factor.
  struct side {
    int W;
    int D;  // Or the updates of it, or `missing` where there is no such neighbour.
  };
  side first;
  side second;
  int coupling;

  template <class Factor>
  static RESIDUA_HOST_DEVICE schur_sides of(const Factor& factor, level at, int knot) {
    const int after = knot + at.stride();
    const bool has_left = knot >= at.stride();
    const bool has_right = after < factor.system.knots;
    const side left{factor.offset(knot, slot::left),
                    has_left ? factor.offset(knot - at.stride(), slot::right) : missing};
    const side right{factor.offset(knot, has_right ? slot::right : slot::left),
                     has_right ? factor.offset(after, slot::diagonal) : missing};
    const bool left_is_next = (knot >> (at.index + 1) & 1) != 0;
    return {left_is_next ? left : right, left_is_next ? right : left,
            has_left && has_right ? factor.offset(after, slot::left) : missing};
  }
};

// One column of it: target(i) -= others(i) . own, for each column i of `others`.
template <class T>
struct schur_task {
  const T* own;
  const T* others;
  T* target;        // Null where a neighbour is missing.
  bool overwrites;  // The target counts as zero.
};

// Each of the three roles takes one of the three updates.
template <class Factor>
RESIDUA_HOST_DEVICE schur_task<typename Factor::value_type> schur_task_of(const Factor& factor, level at,
                                                                          int knot, slot role, int c) {
  const schur_sides sides = schur_sides::of(factor, at, knot);
  const bool couples = role == slot::diagonal;
  const schur_sides::side of_rows = role == slot::right ? sides.second : sides.first;
  const int own = role == slot::left ? sides.first.W : sides.second.W;
  const int target = couples ? sides.coupling : of_rows.D;
  auto* const column = factor.base + c * factor.column_pitch;
  return {column + own, factor.base + of_rows.W, target != schur_sides::missing ? column + target : nullptr,
          couples};
}

// The first knot, in the order of elimination, with a pivot that is not positive and finite, or `no_knot`. No
// test burdens the factorisation: such a pivot leaves NaN or Inf in the last element of its G^-1, and so of
// the root's. Only the knots that the factor holds are searched.
template <class Factor>
RESIDUA_HOST_DEVICE int find_failed_knot(const Factor& factor) {
  const int knots = factor.system.knots;
  const int last = factor.size() - 1;
  const auto failed = [&](int knot) {
    const auto element = factor.column(knot, slot::diagonal, last)[last];
    return !(element > 0 && is_finite(element));
  };
  const int root = Factor::is_two_ended ? middle_knot(knots) : root_knot(knots);
  if (!failed(root)) return no_knot;
  if constexpr (Factor::is_two_ended) {
    RESIDUA_UNROLL_BY(1)
    for (int depth = 0; depth < root; ++depth) {
      if (failed(depth)) return depth;
      if (knots - 1 - depth > root && failed(knots - 1 - depth)) return knots - 1 - depth;
    }
  } else {
    for (int stride = 1; stride <= knots / 2; stride *= 2) {
      RESIDUA_UNROLL_BY(1)
      for (int knot = stride - 1; knot < knots; knot += 2 * stride) {
        if (factor.places.holds(knot) && failed(knot)) return knot;
      }
    }
  }
  return root;
}

}  // namespace residua::block::detail
