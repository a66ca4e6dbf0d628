// The bodies of the PCG kernels, one for each way of holding a system.
#pragma once

#include <cstddef>

#include <residua/batched/detail/batch_view.hpp>
#include <residua/batched/detail/kernels/block_work.cuh>
#include <residua/batched/detail/multi_block/cluster_exchange.cuh>
#include <residua/batched/detail/multi_block/cluster_transport.cuh>
#include <residua/block/detail/pcg/register_cg.cuh>
#include <residua/block/detail/pcg/streaming_cg.cuh>
#include <residua/block/detail/simt/hardware.hpp>
#include <residua/block/detail/simt/prefetch.cuh>
#include <residua/core/annotations.hpp>

namespace residua::batched::detail {

template <class T>
RESIDUA_DEVICE void prefetch_matrices(const system_view<T>& system) {
  const int entries = system.size.unknowns() * system.size.strip_width();
  const auto rank = static_cast<int>(threadIdx.x), threads = static_cast<int>(blockDim.x);
  block::detail::prefetch_to_l2(system.Pinv, entries, rank, threads);
  block::detail::prefetch_to_l2(system.S, entries, rank, threads);
}

// Serves any state size and knot count up to the plan's.
template <class T, class Plan>
struct resident_pcg {
  static constexpr int threads = Plan::get().threads();

  static RESIDUA_DEVICE void run(const batch_view<T>& batch, const block_work<T>& work, void* shared) {
    block_work<T>{}.record(batch, [&](const system_view<T>& system, const stop_rule<T>& stop) {
      block::detail::register_cg<T, Plan> cg(system, shared, work.prefetches);
      // Memory would be idle while a wave iterates, so it brings the next one's matrices closer.
      const unsigned next = blockIdx.x + work.wave;
      if (work.wave > 0 && next < gridDim.x && !batch.is_skipped(next)) prefetch_matrices(batch.system(next));
      return block::detail::solve_resident(cg, system.size, stop);
    });
  }
};

// As resident_pcg in each block of a cluster. The inbox comes first in shared memory.
template <class T, class Plan>
struct cluster_pcg {
  static constexpr int threads = Plan::get().threads();

  template <class Transport>
  static RESIDUA_DEVICE void run_over(const batch_view<T>& batch, const block_work<T>& work, void* shared) {
    work.record(batch, [&](const system_view<T>& system, const stop_rule<T>& stop) {
      auto* inbox = static_cast<cluster_inbox<T>*>(shared);
      cluster_exchange<T, Transport> exchange(inbox, work.place(), work.blocks_per_system,
                                              work.knots_per_block, system.size.state_size,
                                              Plan::get().knot_vecs() * Plan::get().vec_size());
      block::detail::register_cg<T, Plan, cluster_exchange<T, Transport>> cg(system, inbox + 1,
                                                                             work.prefetches, exchange);
      const solve_result<T> result = block::detail::solve_resident(cg, system.size, stop);
      exchange.begin_closing();
      exchange.end_closing();
      return result;
    });
  }

  // Empty before sm_90, where it is never chosen.
  static RESIDUA_DEVICE void run([[maybe_unused]] const batch_view<T>& batch,
                                 [[maybe_unused]] const block_work<T>& work, [[maybe_unused]] void* shared) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    run_over<cluster_transport>(batch, work, shared);
#endif
  }
};

// Serves any size, with one block or a group of them. The vectors follow the partials in shared memory,
// unless they have a workspace.
template <class T, class Tiling, bool OnGrid>
struct streamed_pcg {
  static constexpr int threads = OnGrid ? block::detail::max_threads / 2 : block::detail::max_threads;

  static RESIDUA_DEVICE void run(const batch_view<T>& batch, const block_work<T>& work, void* shared) {
    work.record(batch, [&](const system_view<T>& system, const stop_rule<T>& stop) {
      T* partials = static_cast<T*>(shared);
      const std::size_t offset = work.system() * block::detail::streamed_vectors * system.size.unknowns();
      T* vectors = work.vectors != nullptr ? work.vectors + offset : partials + partial_elements;
      if constexpr (OnGrid) {
        return block::detail::solve_streamed<Tiling>(work.group(), system, stop, vectors, partials);
      } else {
        return block::detail::solve_streamed<Tiling>(block::detail::row_of_warps(), system, stop, vectors,
                                                     partials);
      }
    });
  }
};

}  // namespace residua::batched::detail
