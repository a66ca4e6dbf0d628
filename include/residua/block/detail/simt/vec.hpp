// Loads and stores of several elements at once.
#pragma once

#include <residua/core/annotations.hpp>
#include <residua/core/detail/vec.hpp>

namespace residua::block::detail {

using residua::detail::vec;

template <int Width, class T, int Count>
RESIDUA_HOST_DEVICE void load_vecs(T (&to)[Count], const T* from) {
  static_assert(Count % Width == 0);
  RESIDUA_UNROLL
  for (int first = 0; first < Count; first += Width) {
    const vec<T, Width> piece = *reinterpret_cast<const vec<T, Width>*>(from + first);
    RESIDUA_UNROLL
    for (int i = 0; i < Width; ++i) to[first + i] = piece.element[i];
  }
}

template <int Width, class T, int Count>
RESIDUA_HOST_DEVICE void store_vecs(T* to, const T (&from)[Count]) {
  static_assert(Count % Width == 0);
  RESIDUA_UNROLL
  for (int first = 0; first < Count; first += Width) {
    vec<T, Width> piece;
    RESIDUA_UNROLL
    for (int i = 0; i < Width; ++i) piece.element[i] = from[first + i];
    *reinterpret_cast<vec<T, Width>*>(to + first) = piece;
  }
}

}  // namespace residua::block::detail
