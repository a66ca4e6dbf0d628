// The factorisation of cyclic_reduction.cuh (Heller, 1976), level by level, and an elimination that works in
// memory: for any size and any group. Knot j, between the survivors l = j - s and r = j + s, takes:
//
//   gather        [S(j, l) | D | S(j, r)], where D has every update from the earlier levels
//   apply_pivot   for each p: row p /= sqrt(D(p, p)), and then row i -= D(p, i) row p for each i > p.
//                 With D = G G', that leaves [Wl | G' | Wr] = G^-1 [S(j, l) | D | S(j, r)]
//   finish        D(l) -= Wl'Wl     D(r) -= Wr'Wr     S(l, r) = -Wl'Wr
//
// G' is not kept. Column p of D is spent at pivot p, just when column p of the identity would first change
// under the same steps, so G^-1 grows in its place.
#pragma once

#include <cstdint>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/cholesky/factor_view.hpp>
#include <residua/block/detail/cholesky/load_factor.hpp>
#include <residua/block/detail/cholesky/multiply_add.hpp>
#include <residua/block/detail/cholesky/reduction_order.hpp>
#include <residua/block/detail/interfaces.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// One of the 3n columns of a knot that is being eliminated.
struct column_task {
  int index;  // Among the knots under way.
  slot role;
  int c;

  static RESIDUA_HOST_DEVICE column_task of(int item, int size) {
    const unsigned block = static_cast<unsigned>(item) / size;
    return {static_cast<int>(block / 3), static_cast<slot>(block % 3), item - static_cast<int>(block) * size};
  }
};

// Whether a knot has the neighbour that a role's columns stand for.
RESIDUA_HOST_DEVICE bool has_columns(slot role, int knot, level at, int knots) {
  return role == slot::left ? knot >= at.stride() : role == slot::diagonal || knot + at.stride() < knots;
}

// The order of operations of an elimination in memory. For a `fused` factor it can give the same bits as
// lane_elimination.cuh or register_elimination.cuh, and so replace them in a block that has too few threads.
enum class rounding : std::uint8_t { own, of_lanes, of_registers };

template <rounding Rounding>
struct basic_elimination_in_memory {
  // Eliminates the knots of a level. Ends on a barrier.
  RESIDUA_CALLS_EITHER_SIDE
  template <class Group, class Factor>
  RESIDUA_HOST_DEVICE void operator()(Group group, const Factor& factor, level at) const {
    const int size = factor.size();
    const int knots_at_once = max_of(group.size / (3 * size), 1);
    for (int first = 0; first < at.count(); first += knots_at_once) {
      const int items = min_of(knots_at_once, at.count() - first) * 3 * size;
      // Step -1 gathers the columns, steps 0 to size - 1 are the pivots, and the last updates the neighbours.
      RESIDUA_UNROLL_BY(1)
      for (int step = -1; step <= size; ++step) {
        RESIDUA_UNROLL_BY(1)
        for (int item = group.rank; item < items; item += group.size) {
          const column_task task = column_task::of(item, size);
          const int knot = at.eliminated(first + task.index);
          if (step == size) {
            finish(factor, at, knot, task);  // A column of Wl'Wl, Wr'Wr or Wl'Wr.
          } else if (step < 0) {
            if (task.role == slot::diagonal) gather(factor, at, knot, task.c);
          } else if (has_columns(task.role, knot, at, factor.system.knots)) {
            apply_pivot(factor, knot, task, step);  // One pivot of G^-1 times the column.
          }
        }
        group.sync();
      }
    }
  }

 private:
  template <class Factor>
  static RESIDUA_HOST_DEVICE void gather(const Factor& factor, level at, int knot, int c) {
    auto* diagonal = factor.column(knot, slot::diagonal, c);
    auto* right = factor.column(knot, slot::right, c);
    if (has_right_updates(knot, at, factor.system.knots)) {
      for (int i = 0; i < factor.size(); ++i) diagonal[i] += right[i];  // D += its updates from the right
    }
    if (has_columns(slot::right, knot, at, factor.system.knots)) {
      const auto* coupling = factor.column(knot + at.stride(), slot::left, c);
      for (int i = 0; i < factor.size(); ++i) right[i] = coupling[i];  // S(j, j + s)
    }
  }

  // Every column reads row p of D from the pivot on, so those elements are left as they are until `finish`.
  template <class Factor>
  static RESIDUA_HOST_DEVICE void apply_pivot(const Factor& factor, int knot, column_task task, int p) {
    using T = typename Factor::value_type;
    const T* row = factor.column(knot, slot::diagonal) + p;
    T* column = factor.column(knot, task.role, task.c);
    const bool in_pivot_row = task.role == slot::diagonal && task.c >= p;
    const bool starts_inverse = in_pivot_row && task.c == p;
    const T root = pivot_root(row[p * factor.column_pitch]);   // 1 / G(p, p)
    const T scaled = (starts_inverse ? 1 : column[p]) * root;  // row p /= G(p, p)
    const T multiple = scaled * root;
    if (!in_pivot_row) column[p] = scaled;
    const int end = in_pivot_row && !starts_inverse ? task.c + 1 : factor.size();
    for (int i = p + 1; i < end; ++i) {  // row i -= G(i, p) row p
      const T before = starts_inverse ? 0 : column[i];
      const T below = row[i * factor.column_pitch];
      column[i] = Rounding == rounding::of_lanes ? minus_product<Factor::fused>(before, below * root, scaled)
                                                 : minus_product<Factor::fused>(before, below, multiple);
    }
  }

  template <class Factor>
  static RESIDUA_HOST_DEVICE void finish(const Factor& factor, level at, int knot, column_task task) {
    using T = typename Factor::value_type;
    if (task.role == slot::diagonal) {
      T* inverse = factor.column(knot, slot::diagonal, task.c);
      for (int i = 0; i < task.c; ++i) inverse[i] = 0;
      inverse[task.c] = pivot_root(inverse[task.c]);  // G^-1(c, c) = 1 / G(c, c)
    }
    const schur_task<T> update = schur_task_of(factor, at, knot, task.role, task.c);
    if (update.target == nullptr) return;
    // target -= others' own
    for (int i = 0; i < factor.size(); ++i) {
      const auto other = [&](int row) { return update.others[i * factor.column_pitch + row]; };
      if constexpr (Rounding == rounding::own) {
        T sum = 0;
        for (int row = 0; row < factor.size(); ++row)
          sum = plus_product<Factor::fused>(sum, other(row), update.own[row]);
        update.target[i] = (update.overwrites ? 0 : update.target[i]) - sum;
      } else {
        T result = update.overwrites ? 0 : update.target[i];
        for (int row = 0; row < factor.size(); ++row)
          result = minus_product<Factor::fused>(result, other(row), update.own[row]);
        update.target[i] = result;
      }
    }
  }
};

using elimination_in_memory = basic_elimination_in_memory<rounding::own>;

template <class Block, class Factor, class Elimination>
struct level_of_factor {
  Block block;
  const Factor& factor;
  const Elimination& eliminate;

  RESIDUA_CALLS_EITHER_SIDE
  RESIDUA_HOST_DEVICE void operator()(level at) const { eliminate(block, factor, at); }
};

// Factors sign * S. Everything that it reads must be visible to the group, and it ends on the group's
// barrier.
RESIDUA_CALLS_EITHER_SIDE
template <class Group, class Factor, class T, class Elimination>
RESIDUA_HOST_DEVICE void factorise(Group group, const Factor& factor, const T* S, T sign,
                                   Elimination eliminate) {
  static_assert(is_group<Group>, "the group lacks a member that is_group lists");
  load_factor(group, factor, S, sign, 0, factor.system.knots);
  group.sync();
  for_each_level(group, factor.system.knots,
                 level_of_factor<decltype(group.own_block()), Factor, Elimination>{group.own_block(), factor,
                                                                                   eliminate});
  if constexpr (!Group::is_one_block) group.sync();
}

}  // namespace residua::block::detail
