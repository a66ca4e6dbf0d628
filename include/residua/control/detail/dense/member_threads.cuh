// The threads that share a member: one block of whole warps, or from sm_90 on a cluster of such blocks.
#pragma once

#include <cstdint>

#include <residua/block/detail/simt/hardware.hpp>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/control/detail/dense/block_plan.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// An address that is known to be in shared memory. Of a plain pointer, the assembler cannot see that a warp's
// lanes agree on what they read. It then guards every shuffle in the whole solve against divergence. Two
// hazards of nvcc 13.0: `__builtin_assume(__isShared(p))` empties the functions that are passed p, and
// without `opaque` the compiler never ends.
template <class T>
class shared_address {
 public:
#ifdef __CUDA_ARCH__
  RESIDUA_DEVICE explicit shared_address(void* shared) : address_(block::detail::in_shared(shared)) {}
  RESIDUA_DEVICE T& operator*() const { return *static_cast<T*>(__cvta_shared_to_generic(opaque(address_))); }

 private:
  std::uint32_t address_;
#else
  RESIDUA_DEVICE explicit shared_address(void* shared) : address_(static_cast<T*>(shared)) {}
  RESIDUA_DEVICE T& operator*() const { return *address_; }

 private:
  T* address_;
#endif
};

// It takes three registers. All else is read from the header when it is needed, which leaves the rest to the
// arithmetic.
struct member_threads {
  shared_address<block_header> start;  // Of the block's shared memory.
  int rank_in_block;
  int warp_in_block;

  [[nodiscard]] RESIDUA_DEVICE block_header& header() const { return *start; }
  [[nodiscard]] RESIDUA_DEVICE int blocks() const { return header().blocks; }
  [[nodiscard]] RESIDUA_DEVICE int lane() const {
    return opaque(rank_in_block) & (block::detail::warp_size - 1);
  }
  // The warps are numbered across the blocks first, so that a short job spreads over them.
  [[nodiscard]] RESIDUA_DEVICE int warp() const { return warp_in_block * blocks() + header().own_block; }
  [[nodiscard]] RESIDUA_DEVICE int warps() const { return header().warps * blocks(); }
  [[nodiscard]] RESIDUA_DEVICE int rank() const { return warp() * block::detail::warp_size + lane(); }
  [[nodiscard]] RESIDUA_DEVICE int size() const { return warps() * block::detail::warp_size; }

  // A cluster's barrier empties the L1 cache, and so costs nine times a block's.
  RESIDUA_DEVICE void sync() const {
    if (blocks() > 1) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
      asm volatile("barrier.cluster.arrive.release; barrier.cluster.wait.acquire;" ::: "memory");
      return;
#endif
    }
    __syncthreads();
  }

  // All the threads get the same bits, so they take the same branches afterwards.
  template <class Tally>
  [[nodiscard]] RESIDUA_DEVICE Tally sum(const Tally& own) const {
    static_assert(sizeof(Tally) <= block_plan::tally_elements * sizeof(double));
    auto* const tallies = reinterpret_cast<double*>(&header() + 1);
    auto* const of_block = reinterpret_cast<Tally*>(tallies);
    auto* const of_warps = reinterpret_cast<Tally*>(tallies + block_plan::tally_elements);
    const Tally of_warp = block::detail::lane_sum(own);
    if (lane() == 0) of_warps[warp_in_block] = of_warp;
    __syncthreads();
    if (warp_in_block == 0) {
      const Tally all = block::detail::lane_sum<block_plan::max_warps>(
          lane() < header().warps ? of_warps[lane()] : Tally{});
      if (lane() == 0) *of_block = all;
    }
    sync();
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    if (blocks() > 1) return sum_of_blocks(of_block);
#endif
    return *of_block;
  }

 private:
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  template <class Tally>
  [[nodiscard]] RESIDUA_DEVICE Tally sum_of_blocks(const Tally* of_block) const {
    const Tally own =
        lane() < blocks() ? *static_cast<Tally*>(__cluster_map_shared_rank(of_block, lane())) : Tally{};
    const Tally all = block::detail::shuffle_words(
        block::detail::lane_sum<block_plan::max_blocks>(own),
        [](std::uint32_t word) { return __shfl_sync(block::detail::all_lanes, word, 0); });
    sync();
    return all;
  }
#endif
};

template <class Tally>
RESIDUA_DEVICE_OUT_OF_LINE Tally sum_over(member_threads threads, Tally own) {
  return threads.sum(own);
}

}  // namespace residua::control::detail
