// Products in sums, for code whose bits may have to match those of other code.
#pragma once

#include <cmath>

#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// c + a b. nvcc may fuse the two operations in one place and not in another, unless they are `Fused`. The
// emulator never does.
template <bool Fused, class T>
RESIDUA_HOST_DEVICE T plus_product(T c, T a, T b) {
#ifdef __CUDA_ARCH__
  if constexpr (Fused) return std::fma(a, b, c);
#endif
  return c + a * b;
}

// c - a b, likewise.
template <bool Fused, class T>
RESIDUA_HOST_DEVICE T minus_product(T c, T a, T b) {
  return Fused ? plus_product<true>(c, -a, b) : c - a * b;
}

}  // namespace residua::block::detail
