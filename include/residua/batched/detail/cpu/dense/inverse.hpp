// The inverse of a symmetric block of either sign, by the symmetric Gauss-Jordan steps of
// block/detail/pcg/preconditioner_steps.hpp.
#pragma once

#include <cmath>

#include <residua/batched/detail/cpu/dense/matrix.hpp>
#include <residua/batched/detail/cpu/dense/simd.hpp>

namespace residua::batched::detail {

// Turns a packed D into -D^-1. A zero pivot counts as 1. `spare` has room for two rows.
template <class Set, class T>
RESIDUA_SIMD_INLINE void invert_and_negate(matrix_view<T> D, int n, T* spare) {
  using V = simd<T, Set::bytes>;
  const int columns = padded_columns(n, V::lanes);
  T* const across = spare;
  T* const divided = spare + columns;
  for (int p = 0; p < n; ++p) {
    const T pivot = *D.at(p, p) == 0 ? 1 : *D.at(p, p);
    const T inverse = 1 / pivot;
    const T root = 1 / std::sqrt(std::fabs(pivot));
    for (int c = 0; c < columns; c += V::lanes) {
      const V row = V::load(D.at(p, c));
      (row * root).store(across + c);
      (row * inverse).store(divided + c);
    }
    for (int i = 0; i < n; ++i) {
      const T multiplier = across[i] * std::copysign(T(1), pivot);
      for (int c = 0; c < columns; c += V::lanes) {
        V row = V::load(D.at(i, c));
        row.subtract_product(V::load(across + c), multiplier);
        row.store(D.at(i, c));
      }
      *D.at(i, p) = divided[i];
    }
    for (int c = 0; c < columns; c += V::lanes) V::load(divided + c).store(D.at(p, c));
    *D.at(p, p) = -inverse;
  }
}

}  // namespace residua::batched::detail
