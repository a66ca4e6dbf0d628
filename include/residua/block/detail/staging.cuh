// Copies from global to shared memory that pass through no register, and that the threads need not wait for.
#pragma once

#include <cstdint>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/warp.cuh>
#include <residua/block/detail/words.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

template <class T, int Width>
RESIDUA_DEVICE void start_copy(packet<T, Width>* to, const packet<T, Width>* from) {
  static_assert(sizeof *to == 16);
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile(
      "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(static_cast<unsigned>(__cvta_generic_to_shared(to))),
      "l"(__cvta_generic_to_global(from))
      : "memory");
#else
  *to = *from;
#endif
}

// The block starts to copy `count` elements of global memory to `area`, which has one packet to spare, so
// that the copy can keep their alignment. Returns where to read them after `await_staged`.
template <class T, int Width>
RESIDUA_DEVICE const T* stage(block_team team, packet<T, Width>* area, const T* from, int count) {
  using word = packet<T, Width>;
  const auto shift = static_cast<int>(reinterpret_cast<std::uintptr_t>(from) / sizeof(T) % Width);
  T* to = reinterpret_cast<T*>(area) + shift;
  const int head = smaller((Width - shift) % Width, count);
  const int tail = head + (count - head) / Width * Width;
  RESIDUA_UNROLL_BY(1)
  for (int i = head + team.rank * Width; i < tail; i += team.size * Width)
    start_copy(reinterpret_cast<word*>(to + i), reinterpret_cast<const word*>(from + i));
  if (team.rank < head) to[team.rank] = from[team.rank];
  if (tail + team.rank < count) to[tail + team.rank] = from[tail + team.rank];
  return to;
}

// Waits for the copies of the whole block.
RESIDUA_DEVICE void await_staged() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

}  // namespace residua::block::detail
