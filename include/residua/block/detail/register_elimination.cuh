// The elimination of elimination.hpp with a column in each thread's registers. 3 * Capacity consecutive
// threads take a knot. Warps mix the three roles, so roles differ in their addresses and hardly in their
// code.
#pragma once

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/elimination.hpp>
#include <residua/block/detail/factor_view.hpp>
#include <residua/block/detail/warp.cuh>
#include <residua/block/detail/words.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// The shared memory of `elimination_in_registers`, in elements: two pivot rows for each knot of a pass.
RESIDUA_HOST_DEVICE constexpr int pivot_row_elements(int capacity, int threads) {
  return capacity == 0 ? 0 : threads / (3 * capacity) * 2 * capacity;
}

// The most threads that leave each the registers for a column of `capacity`, and for the rest of a solve.
RESIDUA_HOST_DEVICE constexpr int most_factor_threads(int capacity, int element_bytes) {
  const int column_registers = capacity * element_bytes / 4;
  if (column_registers <= 24) return 768;
  return column_registers <= 64 ? 512 : 256;
}

// Whole warps for as many of the first level's knots at once as `most` threads allow.
RESIDUA_HOST_DEVICE constexpr int factor_threads(int capacity, int knots, int most) {
  const int per_pass = smaller(ceil_div(knots, 2), larger(most / (3 * capacity), 1));
  return smaller(ceil_div(per_pass * 3 * capacity, warp_size) * warp_size, most);
}

template <class T>
class elimination_in_registers {
 public:
  // `pivot_rows` is aligned like the factor's columns.
  RESIDUA_DEVICE explicit elimination_in_registers(T* pivot_rows) : pivot_rows_(pivot_rows) {}

  // Eliminates the knots of a level, with a block of at least 3 * capacity threads. Ends on a barrier.
  template <class Factor>
  RESIDUA_DEVICE void operator()(block_team team, const Factor& factor, level at) const {
    constexpr int size = Factor::capacity;
    const column_task task = column_task::of(team.unhoisted().rank, size);
    const int per_pass = team.size / (3 * size);
    RESIDUA_UNROLL_BY(1)
    for (int first = 0; first < at.count(); first += per_pass) {
      const bool has_knot = task.index < smaller(per_pass, at.count() - first);
      const int knot = has_knot ? at.eliminated(first + task.index) : 0;
      const bool has_column = has_knot && has_columns(task.role, knot, at, factor.system.knots);
      T column[size] = {};
      if (has_column) gather(column, factor, at, knot, task);
      apply_pivots<Factor::width>(column, task, has_column);
      if (has_column) store_words<Factor::width>(factor.column(knot, task.role, task.c), column);
      __syncthreads();  // Wl and Wr are complete, and the pivot rows have been read.
      if (has_knot) update_neighbour(factor, schur_task_of(factor, at, knot, task.role, task.c));
    }
    __syncthreads();
  }

 private:
  template <int Size, class Factor>
  static RESIDUA_DEVICE void gather(T (&column)[Size], const Factor& factor, level at, int knot,
                                    column_task task) {
    const bool right = task.role == slot::right;
    load_words<Factor::width>(
        column, factor.column(right ? knot + at.stride() : knot, right ? slot::left : task.role, task.c));
    if (task.role != slot::diagonal || !has_right_updates(knot, at, factor.system.knots)) return;
    const T* updates = factor.column(knot, slot::right, task.c);
    RESIDUA_UNROLL
    for (int first = 0; first < Size; first += Factor::width) {
      T word[Factor::width];
      load_words<Factor::width>(word, updates + first);
      RESIDUA_UNROLL
      for (int i = 0; i < Factor::width; ++i) column[first + i] += word[i];
    }
  }

  // The columns of D publish the pivot row. Two buffers alternate, so one barrier a pivot is enough.
  template <int Width, int Size>
  RESIDUA_DEVICE void apply_pivots(T (&column)[Size], column_task task, bool has_column) const {
    T* rows = pivot_rows_ + (has_column ? task.index * 2 * Size : 0);
    const int own_pivot = task.role == slot::diagonal && has_column ? task.c : -1;
    RESIDUA_UNROLL
    for (int p = 0; p < Size; ++p) {
      T* shared_row = rows + p % 2 * Size;
      if (own_pivot >= 0) shared_row[own_pivot] = column[p];
      __syncthreads();
      if (!has_column) continue;
      const T root = pivot_root(shared_row[p]);
      const bool starts_inverse = own_pivot == p;
      const T scaled = select(starts_inverse, T(1), column[p]) * root;
      const T multiple = scaled * root;
      column[p] = select(own_pivot > p, T(0), scaled);
      RESIDUA_UNROLL
      for (int first = (p + 1) / Width * Width; first < Size; first += Width) {
        T row[Width];
        load_words<Width>(row, shared_row + first);
        RESIDUA_UNROLL
        for (int i = first; i < first + Width; ++i) {
          if (i > p) column[i] = select(starts_inverse, T(0), column[i]) - row[i - first] * multiple;
        }
      }
    }
  }

  template <class Factor>
  static RESIDUA_DEVICE void update_neighbour(const Factor& factor, const schur_task<T>& update) {
    constexpr int size = Factor::capacity;
    constexpr int width = Factor::width;
    if (!update.exists) return;
    T own[size];
    load_words<width>(own, update.own);
    RESIDUA_UNROLL_BY(1)
    for (int first = 0; first < size; first += width) {
      T results[width] = {};
      if (!update.overwrites) load_words<width>(results, update.target + first);
      T sums[width][2] = {};
      RESIDUA_UNROLL
      for (int row = 0; row < size; row += width) {
        RESIDUA_UNROLL
        for (int i = 0; i < width; ++i) {
          T other[width];
          load_words<width>(other, update.others + ((first + i) * factor.column_pitch + row));
          RESIDUA_UNROLL
          for (int k = 0; k < width; ++k) sums[i][(row + k) % 2] += other[k] * own[row + k];
        }
      }
      RESIDUA_UNROLL
      for (int i = 0; i < width; ++i) results[i] -= sums[i][0] + sums[i][1];
      store_words<width>(update.target + first, results);
    }
  }

  T* pivot_rows_;
};

}  // namespace residua::block::detail
