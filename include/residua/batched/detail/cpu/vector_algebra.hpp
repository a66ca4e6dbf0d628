// The algebra of CG's vectors. Each has room for a register past its end, whose contents do not matter.
#pragma once

#include <algorithm>

#include <residua/batched/detail/cpu/dense/instruction_set.hpp>
#include <residua/batched/detail/cpu/dense/simd.hpp>

namespace residua::batched::detail {

// to = u + alpha v, where `to` may be either.
template <class Set, class T>
RESIDUA_SIMD_INLINE void add_multiple(T* to, const T* u, T alpha, const T* v, int count) {
  using V = simd<T, Set::bytes>;
  for (int i = 0; i < count; i += V::lanes) {
    V sum = V::load(u + i);
    sum.add_product(V::load(v + i), alpha);
    sum.store(to + i);
  }
}

// to = alpha v, likewise.
template <class Set, class T>
RESIDUA_SIMD_INLINE void scale(T* to, T alpha, const T* v, int count) {
  using V = simd<T, Set::bytes>;
  for (int i = 0; i < count; i += V::lanes) (V::load(v + i) * alpha).store(to + i);
}

// to = u + |v|, likewise.
template <class Set, class T>
RESIDUA_SIMD_INLINE void add_absolute(T* to, const T* u, const T* v, int count) {
  using V = simd<T, Set::bytes>;
  for (int i = 0; i < count; i += V::lanes) (V::load(u + i) + V::load(v + i).abs()).store(to + i);
}

// In double, since a long serial sum loses more digits than the GPU's tree.
template <class Set, class T>
RESIDUA_SIMD_INLINE double dot(const T* u, const T* v, int count) {
  using V = typename Set::doubles;
  V sums[4] = {};
  int i = 0;
  for (; i + 4 * V::lanes <= count; i += 4 * V::lanes) {
    RESIDUA_SIMD_UNROLL
    for (int j = 0; j < 4; ++j) {
      sums[j].add_product(load_as_doubles<Set>(u + i + j * V::lanes),
                          load_as_doubles<Set>(v + i + j * V::lanes));
    }
  }
  for (; i < count; i += V::lanes) {
    const int left = std::min(count - i, int{V::lanes});
    sums[0].add_product(load_as_doubles<Set>(u + i).first(left), load_as_doubles<Set>(v + i).first(left));
  }
  return ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum();
}

}  // namespace residua::batched::detail
