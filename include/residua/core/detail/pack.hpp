// Neighbouring elements that move to and from memory as one word of up to 16 bytes.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include <residua/core/annotations.hpp>

namespace residua::detail {

template <class T, unsigned Width>
struct alignas(Width == 1 ? alignof(T) : Width * sizeof(T)) pack {
  T lanes[Width];
};

/// The most elements a pack can have when arrays of all these types are walked in step.
template <class... T>
inline constexpr unsigned widest_pack =
    (std::has_single_bit(sizeof(T)) && ...) ? std::max(1U, 16U / std::max({unsigned{sizeof(T)}...})) : 1U;

template <unsigned Width, class... T>
bool aligned_for_packs(const T*... arrays) {
  return ((reinterpret_cast<std::uintptr_t>(arrays) % alignof(pack<T, Width>) == 0) && ...);
}

// On the host the array may really hold std::complex, which only a copy of bytes may read as another type.
template <unsigned Width, class T>
RESIDUA_HOST_DEVICE pack<T, Width> load(const T* from) {
#ifdef __CUDA_ARCH__
  return *reinterpret_cast<const pack<T, Width>*>(from);
#else
  pack<T, Width> values;
  std::memcpy(static_cast<void*>(&values), static_cast<const void*>(from), sizeof(values));
  return values;
#endif
}

template <class T, unsigned Width>
RESIDUA_HOST_DEVICE void store(T* to, const pack<T, Width>& values) {
#ifdef __CUDA_ARCH__
  *reinterpret_cast<pack<T, Width>*>(to) = values;
#else
  std::memcpy(static_cast<void*>(to), static_cast<const void*>(&values), sizeof(values));
#endif
}

template <class T>
RESIDUA_HOST_DEVICE T load_one(const T* from) {
  return load<1>(from).lanes[0];
}

template <class T>
RESIDUA_HOST_DEVICE void store_one(T* to, const T& value) {
  store(to, pack<T, 1>{{value}});
}

}  // namespace residua::detail
