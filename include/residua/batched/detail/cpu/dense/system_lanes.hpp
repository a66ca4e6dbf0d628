// A system in each lane. The dense kernels take a register as their type of number, and then work on as many
// matrices at once as it has lanes. No value ever moves from one lane to another.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include <residua/batched/detail/cpu/dense/simd.hpp>

namespace residua::batched::detail {

// A register holds one such number.
template <class T, int Bytes>
struct simd<simd<T, Bytes>, Bytes> {
  using number = simd<T, Bytes>;
  static constexpr int lanes = 1;

  number value;

  static RESIDUA_SIMD_INLINE simd load(const number* from) { return {*from}; }
  RESIDUA_SIMD_INLINE void store(number* to) const { *to = value; }
  RESIDUA_SIMD_INLINE simd operator*(const number& factor) const { return {value * factor}; }
  RESIDUA_SIMD_INLINE void subtract_product(const simd& a, const number& b) {
    value.value -= a.value.value * b.value;
  }
  [[nodiscard]] RESIDUA_SIMD_INLINE simd first(int /*one*/) const { return *this; }
};

// Of lanes that are not negative. Compilers do not make one instruction of this loop.
template <class T, int Bytes>
void take_roots(simd<T, Bytes>& values) {
  for (int lane = 0; lane < simd<T, Bytes>::lanes; ++lane)
    values.value[lane] = std::sqrt(std::fabs(values.value[lane]));
}

#ifdef __x86_64__
#define RESIDUA_DEFINE_ROOTS(T, bytes, feature, instruction)                        \
  __attribute__((target(feature))) inline void take_roots(simd<T, bytes>& values) { \
    asm(instruction " %0, %0" : "+v"(values.value));                                \
  }
RESIDUA_DEFINE_ROOTS(float, 32, "avx", "vsqrtps")
RESIDUA_DEFINE_ROOTS(double, 32, "avx", "vsqrtpd")
RESIDUA_DEFINE_ROOTS(float, 64, "avx512f", "vsqrtps")
RESIDUA_DEFINE_ROOTS(double, 64, "avx512f", "vsqrtpd")
#undef RESIDUA_DEFINE_ROOTS
#endif

// As for a plain number in panel_pivots.hpp. No lane stops the others: a pivot that fails gets a root that is
// zero, infinite or NaN.
template <class T, int Bytes>
RESIDUA_SIMD_INLINE bool invert_pivot(const simd<T, Bytes>& pivot, simd<T, Bytes>& inverse,
                                      simd<T, Bytes>& root) {
  inverse.value = 1 / pivot.value;
  simd<T, Bytes> if_positive = (inverse + inverse.abs()) * T(0.5);
  take_roots(if_positive);
  root = if_positive;
  return true;
}

// Transposes as many registers as each has lanes, by the shuffles of `sum_each`.
template <int Count, class V>
RESIDUA_SIMD_INLINE void transpose(V* rows) {
  if constexpr (Count > 1) {
    V next[V::lanes];
    RESIDUA_SIMD_UNROLL
    for (int i = 0; i < V::lanes / 2; ++i) {
      next[i] = rows[2 * i].template half_with<Count, 0>(rows[2 * i + 1]);
      next[V::lanes / 2 + i] = rows[2 * i].template half_with<Count, 1>(rows[2 * i + 1]);
    }
    RESIDUA_SIMD_UNROLL
    for (int i = 0; i < V::lanes; ++i) rows[i] = next[i];
    transpose<Count / 2>(rows);
  }
}

// Lane l of to[i] becomes from[l][offset + i], for at least a register's worth of elements.
template <class V, class T>
RESIDUA_SIMD_INLINE void gather_lanes(V* to, const T* const* from, std::ptrdiff_t offset, int count) {
  for (int next = 0; next < count; next += V::lanes) {
    const int first = std::min(next, count - V::lanes);
    V rows[V::lanes];
    RESIDUA_SIMD_UNROLL
    for (int i = 0; i < V::lanes; ++i) rows[i] = V::load(from[i] + offset + first);
    transpose<V::lanes>(rows);
    RESIDUA_SIMD_UNROLL
    for (int i = 0; i < V::lanes; ++i) to[first + i] = rows[i];
  }
}

// The reverse.
template <class V, class T>
RESIDUA_SIMD_INLINE void scatter_lanes(T* const* to, std::ptrdiff_t offset, const V* from, int count) {
  for (int next = 0; next < count; next += V::lanes) {
    const int first = std::min(next, count - V::lanes);
    V rows[V::lanes];
    RESIDUA_SIMD_UNROLL
    for (int i = 0; i < V::lanes; ++i) rows[i] = from[first + i];
    transpose<V::lanes>(rows);
    RESIDUA_SIMD_UNROLL
    for (int i = 0; i < V::lanes; ++i) rows[i].store(to[i] + offset + first);
  }
}

}  // namespace residua::batched::detail
