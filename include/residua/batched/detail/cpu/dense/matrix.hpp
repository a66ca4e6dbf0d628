// The matrices that the dense kernels work on. They are stored by rows, and a row is whole registers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include <residua/batched/detail/cpu/dense/simd.hpp>

namespace residua::batched::detail {

// The rows that a kernel updates or factors at once.
inline constexpr int panel_rows = 4;

// The columns that hold a block of n states: whole registers, and whole panels.
constexpr int padded_columns(int n, int lanes) { return round_up(n, std::max(lanes, panel_rows)); }

template <class T>
struct matrix_view {
  T* data;
  std::ptrdiff_t pitch;

  [[nodiscard]] RESIDUA_SIMD_INLINE T* at(int row, int column = 0) const {
    return data + row * pitch + column;
  }
  [[nodiscard]] RESIDUA_SIMD_INLINE matrix_view from(int row, int column) const {
    return {at(row, column), pitch};
  }
  [[nodiscard]] RESIDUA_SIMD_INLINE matrix_view<const T> as_const() const { return {data, pitch}; }
};

// Copies an n x n block, whose rows need not be whole registers, and pads it with zeros.
template <class T>
RESIDUA_COMPILED_ONCE void pack_block(matrix_view<T> to, matrix_view<const T> from, int n) {
  std::fill_n(to.data, round_up(n, panel_rows) * to.pitch, T(0));
  for (int i = 0; i < n; ++i) std::copy_n(from.at(i), n, to.at(i));
}

}  // namespace residua::batched::detail
