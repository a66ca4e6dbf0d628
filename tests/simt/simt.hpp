// Runs unchanged __device__ source on the CPU, one fibre a thread. Include it before any device header.
//
// Between two barriers the warps run one after another, and between two shuffles so do a warp's lanes, each
// time in a new seeded order. A block runs until it waits for another. A missing barrier therefore changes
// results from seed to seed. Not modelled: weak memory ordering, fused multiply-adds and resource limits.
#pragma once

#include <vector_types.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <source_location>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace simt {

/// The kernel did something that is undefined or fatal on a GPU.
class fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Runs `kernel(shared memory)` in every thread of every block. The shared memory has exactly `shared_bytes`,
/// so that ASan sees an overrun, and starts out as NaN.
void launch(unsigned blocks, dim3 block, std::size_t shared_bytes, unsigned seed,
            const std::function<void(std::byte*)>& kernel);

std::byte* shared_memory_of(unsigned block);
void sleep();
void barrier(std::source_location site);
std::uint64_t exchange(unsigned mask, std::uint64_t bits, int source_lane);
int lane();
[[noreturn]] void trap();

template <class T>
T shuffle(unsigned mask, T value, int source_lane) {
  using word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  return std::bit_cast<T>(static_cast<word>(exchange(mask, std::bit_cast<word>(value), source_lane)));
}

}  // namespace simt

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): these are CUDA's names.
inline uint3 threadIdx;
inline uint3 blockIdx;
inline dim3 blockDim;
inline dim3 gridDim;

inline void __syncthreads(std::source_location site = std::source_location::current()) {
  simt::barrier(site);
}
inline void __syncwarp(unsigned mask = ~0U) { simt::exchange(mask, 0, simt::lane()); }
inline void __nanosleep(unsigned /*nanoseconds*/) { simt::sleep(); }
inline unsigned atomicAdd(unsigned* address, unsigned value) {
  return std::exchange(*address, *address + value);
}
inline void __trap() { simt::trap(); }

template <class T>
T __shfl_sync(unsigned mask, T value, int source_lane, int width = 32) {
  return simt::shuffle(mask, value, simt::lane() / width * width + source_lane % width);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
  return simt::shuffle(mask, value, simt::lane() ^ distance);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
