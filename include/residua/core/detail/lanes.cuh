// What threads and blocks use to pass values of any small type to each other.
#pragma once

#include <cstdint>
#include <cstring>

#include <residua/core/annotations.hpp>

namespace residua::detail {

inline constexpr unsigned warp_lanes = 32;
inline constexpr unsigned all_lanes = 0xffffffffU;

/// All the threads that share a loop, in whole warps. `Size` holds twice the loop's length.
template <class Size>
struct thread_group {
  Size rank;
  unsigned size;
};

/// A value as the 32-bit registers that hold it.
template <class Value>
struct register_words {
  static constexpr int count = (sizeof(Value) + sizeof(std::uint32_t) - 1) / sizeof(std::uint32_t);
  std::uint32_t word[count]{};

  RESIDUA_DEVICE explicit register_words(const Value& value) {
    memcpy(word, static_cast<const void*>(&value), sizeof value);
  }

  [[nodiscard]] RESIDUA_DEVICE Value value() const {
    Value whole;
    memcpy(static_cast<void*>(&whole), word, sizeof whole);
    return whole;
  }
};

template <class Value, class Shuffle>
RESIDUA_DEVICE Value shuffle_words(const Value& value, Shuffle shuffle) {
  register_words<Value> words(value);
  RESIDUA_UNROLL
  for (std::uint32_t& word : words.word) word = shuffle(word);
  return words.value();
}

/// The value of the lane whose number is this one's XOR `distance`. The whole warp must call it.
template <class Value>
RESIDUA_DEVICE Value from_partner_lane(const Value& value, int distance) {
  return shuffle_words(value, [=](std::uint32_t word) { return __shfl_xor_sync(all_lanes, word, distance); });
}

/// The sum over each aligned group of `Lanes` lanes of a full warp, in a fixed order. All of them get the
/// same bits if the addition commutes.
template <int Lanes = warp_lanes, class Value>
RESIDUA_DEVICE Value lane_sum(Value value) {
  RESIDUA_UNROLL
  for (int distance = Lanes / 2; distance > 0; distance /= 2)
    value = value + from_partner_lane(value, distance);
  return value;
}

/// The same in a loop, for a count that is not known when compiling.
template <class Value>
RESIDUA_DEVICE Value lane_sum(Value value, unsigned lanes) {
  for (unsigned distance = lanes / 2; distance > 0; distance /= 2)
    value = value + from_partner_lane(value, static_cast<int>(distance));
  return value;
}

/// The same bits as `lane_sum`, with less latency and more shuffles: those of two steps overlap.
template <int Lanes = warp_lanes, class Value>
RESIDUA_DEVICE Value prompt_lane_sum(const Value& value) {
  if constexpr (Lanes < 4) {
    return lane_sum<Lanes>(value);
  } else {
    constexpr int quarter = Lanes / 4;
    const Value terms[4] = {value, from_partner_lane(value, 2 * quarter), from_partner_lane(value, quarter),
                            from_partner_lane(value, 3 * quarter)};
    return prompt_lane_sum<quarter>((terms[0] + terms[1]) + (terms[2] + terms[3]));
  }
}

/// A barrier for one thread of each block, on a counter that starts at zero. A round's arrivals add up to
/// 2^31, so the top bit flips with the last one, and the counter never needs resetting. Knowing that bit, a
/// block need not wait for the answer to its own arrival, as it would with `cuda::atomic_ref`.
class grid_barrier {
 public:
  RESIDUA_DEVICE explicit grid_barrier(unsigned* counter) : counter_(counter), seen_(load<false>()) {}

  RESIDUA_DEVICE void arrive_and_wait(unsigned block, unsigned blocks) {
    constexpr unsigned top = 1U << 31;
    const unsigned share = block == 0 ? top - (blocks - 1) : 1;
#ifdef __CUDA_ARCH__
    asm volatile("red.add.release.gpu.global.u32 [%0], %1;" : : "l"(counter_), "r"(share) : "memory");
#else
    atomicAdd(counter_, share);
#endif
    while (((seen_ ^ load<true>()) & top) == 0) {
#ifndef __CUDA_ARCH__
      __nanosleep(0);
#endif
    }
    seen_ ^= top;
  }

 private:
  template <bool Acquires>
  [[nodiscard]] RESIDUA_DEVICE unsigned load() const {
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
