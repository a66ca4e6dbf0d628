// What threads and blocks use to pass values of any small type to each other.
#pragma once

#include <cstddef>
#include <cstring>

#include <residua/core/annotations.hpp>

namespace residua::detail {

inline constexpr unsigned warp_lanes = 32;

/// All the threads that share a loop, in whole warps.
struct thread_team {
  unsigned rank;
  unsigned size;
};

/// The value of the lane whose number differs by `distance`, a power of two. The whole warp must call it.
template <class T>
RESIDUA_DEVICE T from_other_lane(const T& value, unsigned distance) {
  constexpr std::size_t count = (sizeof(T) + sizeof(unsigned) - 1) / sizeof(unsigned);
  unsigned words[count]{};
  memcpy(words, static_cast<const void*>(&value), sizeof(T));
  RESIDUA_UNROLL
  for (unsigned& word : words) word = __shfl_xor_sync(~0U, word, static_cast<int>(distance));
  T other;
  memcpy(static_cast<void*>(&other), words, sizeof(T));
  return other;
}

/// The sum over each aligned group of `lanes` lanes, in a fixed order. Use that of a group's first lane.
template <class T>
RESIDUA_DEVICE T sum_over_lanes(T value, unsigned lanes = warp_lanes) {
  for (unsigned distance = lanes / 2; distance > 0; distance /= 2)
    value = value + from_other_lane(value, distance);
  return value;
}

/// Adds to a counter that blocks meet at, and returns what it held. What the calling block wrote before its
/// last barrier becomes visible to the blocks that call this later.
RESIDUA_DEVICE unsigned check_in(unsigned* counter, unsigned amount) {
#ifdef __CUDA_ARCH__
  unsigned before;
  asm volatile("atom.add.acq_rel.gpu.u32 %0, [%1], %2;"
               : "=r"(before)
               : "l"(counter), "r"(amount)
               : "memory");
  return before;
#else
  return atomicAdd(counter, amount);
#endif
}

/// Returns when all blocks have arrived, one thread of each. A round's arrivals add up to 2^31, so the top
/// bit flips with the last one and the counter, once zeroed, never needs resetting.
RESIDUA_DEVICE void meet_blocks(unsigned* counter, int block, int blocks) {
  constexpr unsigned top = 1U << 31;
  const unsigned share = block == 0 ? top - (blocks - 1) : 1;
#ifdef __CUDA_ARCH__
  unsigned before;
  unsigned now;
  asm volatile("atom.add.release.gpu.u32 %0, [%1], %2;" : "=r"(before) : "l"(counter), "r"(share) : "memory");
  do {
    asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(now) : "l"(counter) : "memory");
  } while (((before ^ now) & top) == 0);
#else
  const unsigned before = atomicAdd(counter, share);
  while (((before ^ atomicAdd(counter, 0U)) & top) == 0) __nanosleep(0);
#endif
}

}  // namespace residua::detail
