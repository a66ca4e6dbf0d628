// One register of a product of a matrix and a vector.
#pragma once

#include <residua/batched/detail/cpu/dense/matrix.hpp>
#include <residua/batched/detail/cpu/dense/simd.hpp>

namespace residua::batched::detail {

// A v, for as many rows as a register has lanes. Both are padded with zeros to whole registers.
template <class V, class T>
RESIDUA_SIMD_INLINE V rows_times(matrix_view<const T> A, const T* v, int columns) {
  V sums[V::lanes];
  RESIDUA_SIMD_UNROLL
  for (int i = 0; i < V::lanes; ++i) sums[i] = V{};
  for (int c = 0; c < columns; c += V::lanes) {
    const V part = V::load(v + c);
    RESIDUA_SIMD_UNROLL
    for (int i = 0; i < V::lanes; ++i) sums[i].add_product(V::load(A.at(i, c)), part);
  }
  return sum_each<V::lanes>(sums);
}

// A'v, for one register of columns.
template <class V, class T>
RESIDUA_SIMD_INLINE V columns_times(matrix_view<const T> A, const T* v, int rows) {
  V sums[4] = {};
  int i = 0;
  for (; i + 4 <= rows; i += 4) {
    RESIDUA_SIMD_UNROLL
    for (int j = 0; j < 4; ++j) sums[j].add_product(V::load(A.at(i + j)), v[i + j]);
  }
  RESIDUA_SIMD_UNROLL
  for (int j = 0; j < 3; ++j) {
    if (i + j < rows) sums[j].add_product(V::load(A.at(i + j)), v[i + j]);
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

}  // namespace residua::batched::detail
