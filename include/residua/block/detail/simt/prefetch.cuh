// Brings memory into the L2 cache without waiting for it. A batch that outgrows that cache would otherwise
// wait for DRAM at every knot, with too few warps to hide it.
#pragma once

#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// The calling thread is number `rank` of the `threads` that share the work. Shared memory is passed over.
template <class T>
RESIDUA_DEVICE void prefetch_to_l2([[maybe_unused]] const T* first, [[maybe_unused]] int count,
                                   [[maybe_unused]] int rank, [[maybe_unused]] int threads) {
#ifdef __CUDA_ARCH__
  constexpr int line = 128 / sizeof(T);
  RESIDUA_UNROLL_BY(1)
  for (int i = rank * line; i < count; i += threads * line)
    asm volatile("prefetch.L2 [%0];" ::"l"(first + i));
#endif
}

}  // namespace residua::block::detail
