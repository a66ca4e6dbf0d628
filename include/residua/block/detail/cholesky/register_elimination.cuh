// The elimination of elimination.hpp with a column in each thread's registers. 3 * PaddedN consecutive
// threads take a knot. Warps mix the three roles, so roles differ in their addresses and hardly in their
// code.
#pragma once

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/cholesky/elimination.hpp>
#include <residua/block/detail/cholesky/factor_view.hpp>
#include <residua/block/detail/cholesky/multiply_add.hpp>
#include <residua/block/detail/simt/vec.hpp>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// The shared memory of `elimination_in_registers`, in elements: two pivot rows for each knot under way.
RESIDUA_HOST_DEVICE constexpr int pivot_row_elements(int padded_n, int threads) {
  return padded_n == 0 ? 0 : threads / (3 * padded_n) * 2 * padded_n;
}

// Column c of a knot's slot, and then if `has_updates` that of its right slot added.
template <class T, int Size, class Factor>
RESIDUA_DEVICE void gather_column(T (&column)[Size], const Factor& factor, int knot, slot which, int c,
                                  bool has_updates) {
  load_vecs<Factor::width>(column, factor.column(knot, which, c));
  if (!has_updates) return;
  const T* updates = factor.column(knot, slot::right, c);
  RESIDUA_UNROLL
  for (int first = 0; first < Size; first += Factor::width) {
    T piece[Factor::width];
    load_vecs<Factor::width>(piece, updates + first);
    RESIDUA_UNROLL
    for (int i = 0; i < Factor::width; ++i) column[first + i] += piece[i];
  }
}

template <class Factor, class T>
RESIDUA_DEVICE void update_column(const Factor& factor, const schur_task<T>& update) {
  constexpr int size = Factor::padded_n;
  constexpr int width = Factor::width;
  // A store stops later loads from starting early, so a short column is stored all at once.
  constexpr int at_once = size * sizeof(T) <= 64 ? size : width;
  T own[size];
  load_vecs<width>(own, update.own);
  RESIDUA_UNROLL_BY(1)
  for (int first = 0; first < size; first += at_once) {
    T results[at_once] = {};
    if (!update.overwrites) load_vecs<width>(results, update.target + first);
    RESIDUA_UNROLL
    for (int row = 0; row < size; row += width) {
      RESIDUA_UNROLL
      for (int i = 0; i < at_once; ++i) {
        T other[width];
        load_vecs<width>(other, update.others + ((first + i) * factor.column_pitch + row));
        RESIDUA_UNROLL
        for (int k = 0; k < width; ++k)
          results[i] = minus_product<Factor::fused>(results[i], other[k], own[row + k]);
      }
    }
    store_vecs<width>(update.target + first, results);
  }
}

// The Schur complement of a level, a column to a thread. Follows a barrier, and ends on one.
template <class Group, class Factor>
RESIDUA_DEVICE void update_neighbours(Group group, const Factor& factor, level at) {
  if (at.is_root(factor.system.knots)) return;
  RESIDUA_UNROLL_BY(1)
  for (int item = group.with_opaque_rank().rank; item < at.count() * 3 * Factor::padded_n;
       item += group.size) {
    const column_task task = column_task::of(item, Factor::padded_n);
    const auto update = schur_task_of(factor, at, at.eliminated(task.index), task.role, task.c);
    if (update.target != nullptr) update_column(factor, update);
  }
  __syncthreads();
}

template <class T>
class elimination_in_registers {
 public:
  // `pivot_rows` is aligned like the factor's columns.
  RESIDUA_DEVICE explicit elimination_in_registers(T* pivot_rows) : pivot_rows_(pivot_rows) {}

  // Eliminates the knots of a level, with a block of at least 3 * padded_n threads. Ends on a barrier.
  template <class Group, class Factor>
  RESIDUA_DEVICE void operator()(Group group, const Factor& factor, level at) const {
    constexpr int size = Factor::padded_n;
    const column_task task = column_task::of(group.with_opaque_rank().rank, size);
    const int knots_at_once = group.size / (3 * size);
    RESIDUA_UNROLL_BY(1)
    for (int first = 0; first < at.count(); first += knots_at_once) {
      const bool has_knot = task.index < min_of(knots_at_once, at.count() - first);
      const int knot = has_knot ? at.eliminated(first + task.index) : 0;
      const bool has_column = has_knot && has_columns(task.role, knot, at, factor.system.knots);
      T column[size] = {};
      const bool right = task.role == slot::right;
      if (has_column) {
        gather_column(column, factor, right ? knot + at.stride() : knot, right ? slot::left : task.role,
                      task.c,
                      task.role == slot::diagonal && has_right_updates(knot, at, factor.system.knots));
      }
      apply_pivots<Factor::fused, Factor::width>(column, task, has_column);
      if (has_column) store_vecs<Factor::width>(factor.column(knot, task.role, task.c), column);
      __syncthreads();  // Wl and Wr are complete, and the pivot rows have been read.
    }
    update_neighbours(group, factor, at);
  }

 private:
  // The columns of D publish the pivot row. Two buffers alternate, so one barrier per pivot is enough.
  template <bool Fused, int Width, int Size>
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
        load_vecs<Width>(row, shared_row + first);
        RESIDUA_UNROLL
        for (int i = first; i < first + Width; ++i) {
          if (i > p)
            column[i] =
                minus_product<Fused>(select(starts_inverse, T(0), column[i]), row[i - first], multiple);
        }
      }
    }
  }

  T* pivot_rows_;
};

}  // namespace residua::block::detail
