// The threads that share a member: one block of whole warps, or from sm_90 on a cluster of such blocks.
#pragma once

#include <cstdint>

#include <residua/block/detail/simt/hardware.hpp>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/control/detail/dense/block_plan.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

struct member_threads {
  double* shared;  // The `own_elements` of the block's plan.
  int blocks = 1;
  int own_block = 0;
  block::detail::warps_group in_block{};

  // The warps are numbered across the blocks first, so that a short job spreads over them.
  [[nodiscard]] RESIDUA_DEVICE int warp() const { return in_block.warp() * blocks + own_block; }
  [[nodiscard]] RESIDUA_DEVICE int warps() const { return in_block.full_warps() * blocks; }
  [[nodiscard]] RESIDUA_DEVICE int rank() const {
    return opaque(warp() * block::detail::warp_size + in_block.lane());
  }
  [[nodiscard]] RESIDUA_DEVICE int size() const { return in_block.size * blocks; }

  // A cluster's barrier empties the L1 cache, and so costs nine times a block's.
  RESIDUA_DEVICE void sync() const {
    if (blocks > 1) {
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
#ifdef __CUDA_ARCH__
    // Otherwise the assembler cannot see that the lanes of a warp agree on the sum. It then guards every
    // shuffle in the whole solve against divergence, and has no use for its uniform registers.
    __builtin_assume(__isShared(shared));
#endif
    auto* const of_block = reinterpret_cast<Tally*>(shared);
    auto* const of_warps = reinterpret_cast<Tally*>(shared + block_plan::tally_elements);
    const int lane = in_block.lane();
    const Tally of_warp = block::detail::lane_sum(own);
    if (lane == 0) of_warps[in_block.warp()] = of_warp;
    __syncthreads();
    if (in_block.warp() == 0) {
      const Tally all = block::detail::lane_sum<block_plan::max_warps>(
          lane < in_block.full_warps() ? of_warps[lane] : Tally{});
      if (lane == 0) *of_block = all;
    }
    sync();
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    if (blocks > 1) return sum_of_blocks(of_block);
#endif
    return *of_block;
  }

 private:
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  template <class Tally>
  [[nodiscard]] RESIDUA_DEVICE Tally sum_of_blocks(const Tally* of_block) const {
    const int lane = in_block.lane();
    const Tally own =
        lane < blocks ? *static_cast<Tally*>(__cluster_map_shared_rank(of_block, lane)) : Tally{};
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
