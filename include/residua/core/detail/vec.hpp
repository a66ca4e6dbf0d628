// Neighbouring elements that move to and from memory as one word of up to 16 bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <type_traits>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>

namespace residua::detail {

template <class T, int Width>
struct alignas(Width == 1 ? alignof(T) : Width * sizeof(T)) vec {
  T element[Width];
};

/// The most elements a vec can have when arrays of all these types are walked in step.
template <class... T>
constexpr unsigned widest_vec() {
  unsigned width = 16;
  for (const std::size_t size : {sizeof(T)...})
    width = min_of(width, 16 % size == 0 ? static_cast<unsigned>(16 / size) : 1U);
  return width;
}

template <int Width, class... T>
bool aligned_for_vecs(const T*... arrays) {
  return ((reinterpret_cast<std::uintptr_t>(arrays) % alignof(vec<T, Width>) == 0) && ...);
}

// On the host the array may really hold std::complex, which only a copy of bytes may read as another type.
template <int Width, class T>
RESIDUA_HOST_DEVICE vec<T, Width> load(const T* from) {
#ifdef __CUDA_ARCH__
  return *reinterpret_cast<const vec<T, Width>*>(from);
#else
  vec<T, Width> values;
  std::memcpy(static_cast<void*>(&values), static_cast<const void*>(from), sizeof(values));
  return values;
#endif
}

template <class T, int Width>
RESIDUA_HOST_DEVICE void store(T* to, const vec<T, Width>& values) {
#ifdef __CUDA_ARCH__
  *reinterpret_cast<vec<T, Width>*>(to) = values;
#else
  std::memcpy(static_cast<void*>(to), static_cast<const void*>(&values), sizeof(values));
#endif
}

template <class T>
RESIDUA_HOST_DEVICE T load_one(const T* from) {
  return load<1>(from).element[0];
}

template <class T, class = void>
inline constexpr bool has_imaginary_part = false;
template <class T>
inline constexpr bool has_imaginary_part<T, std::void_t<decltype(T{}.imag())>> = true;

template <class T>
RESIDUA_HOST_DEVICE void store_one(T* to, const T& value) {
#ifndef __CUDA_ARCH__
  // A CPU stalls on a copy of the whole, whose parts it has just written one by one.
  if constexpr (has_imaginary_part<T>) {
    auto* const parts = reinterpret_cast<typename T::value_type*>(to);
    parts[0] = value.real();
    parts[1] = value.imag();
    return;
  }
#endif
  store(to, vec<T, 1>{{value}});
}

}  // namespace residua::detail
