// What threads and blocks use to pass values of any small type to each other.
#pragma once

#include <cstddef>
#include <cstring>

#include <residua/core/annotations.hpp>

namespace residua::detail {

inline constexpr unsigned warp_lanes = 32;

/// All the threads that share a loop, in whole warps. `Size` holds twice the loop's length.
template <class Size>
struct thread_team {
  Size rank;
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
RESIDUA_DEVICE T sum_over_lanes(T value, unsigned lanes) {
  for (unsigned distance = lanes / 2; distance > 0; distance /= 2)
    value = value + from_other_lane(value, distance);
  return value;
}

/// The same without a loop, for a count that is known when compiling.
template <unsigned Lanes = warp_lanes, class T>
RESIDUA_DEVICE T sum_over_lanes(T value) {
  RESIDUA_UNROLL
  for (unsigned distance = Lanes / 2; distance > 0; distance /= 2)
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

/// A barrier for one thread of each block, on a counter that starts at zero. A round's arrivals add up to
/// 2^31, so the top bit flips with the last one, and the counter never needs resetting. Knowing that bit, a
/// block need not wait for the answer to its own arrival.
class block_meeting {
 public:
  RESIDUA_DEVICE explicit block_meeting(unsigned* counter) : counter_(counter), seen_(look<false>()) {}

  RESIDUA_DEVICE void meet(unsigned block, unsigned blocks) {
    constexpr unsigned top = 1U << 31;
    const unsigned share = block == 0 ? top - (blocks - 1) : 1;
#ifdef __CUDA_ARCH__
    asm volatile("red.add.release.gpu.global.u32 [%0], %1;" : : "l"(counter_), "r"(share) : "memory");
#else
    atomicAdd(counter_, share);
#endif
    while (((seen_ ^ look<true>()) & top) == 0) {
#ifndef __CUDA_ARCH__
      __nanosleep(0);
#endif
    }
    seen_ ^= top;
  }

 private:
  template <bool Acquires>
  [[nodiscard]] RESIDUA_DEVICE unsigned look() const {
#ifdef __CUDA_ARCH__
    unsigned now;
    if constexpr (Acquires) {
      asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(now) : "l"(counter_) : "memory");
    } else {
      asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(now) : "l"(counter_) : "memory");
    }
    return now;
#else
    return *counter_;
#endif
  }

  unsigned* counter_;
  unsigned seen_;
};

}  // namespace residua::detail
