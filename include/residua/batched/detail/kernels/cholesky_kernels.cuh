// The bodies of the direct solver's kernels for knots that fit in a warp's lanes. Each serves any state size
// up to `PaddedN`.
#pragma once

#include <cstddef>

#include <residua/batched/detail/batch_view.hpp>
#include <residua/batched/detail/kernels/block_work.cuh>
#include <residua/batched/detail/kernels/kept_factor.cuh>
#include <residua/batched/detail/multi_block/chunk_places.hpp>
#include <residua/batched/detail/multi_block/cluster_exchange.cuh>
#include <residua/batched/detail/multi_block/cluster_reduction.cuh>
#include <residua/batched/detail/multi_block/cluster_transport.cuh>
#include <residua/block/detail/cholesky/cyclic_reduction.cuh>
#include <residua/block/detail/cholesky/factored_cg.cuh>
#include <residua/block/detail/cholesky/two_ended.cuh>
#include <residua/core/annotations.hpp>

namespace residua::batched::detail {

// Shared memory holds the partials and, on the resident path, the factor and the vectors.
// `TwoEnded` it holds only the solve vectors, so that more systems share a multiprocessor, and the others are
// in a workspace.
template <class T, int PaddedN, bool TwoEnded = false>
struct cholesky_layout {
  // A chain holds the next knot's column too. In double that would spill from 128 registers, and a spilled
  // value has to be waited for as soon as it is fetched.
  static constexpr int threads = TwoEnded && sizeof(T) > sizeof(float) ? 256
                                                                       : block::detail::max_factor_threads;

  static RESIDUA_HOST_DEVICE std::size_t factor_elements(extent size) {
    using factor = block::detail::own_factor<T, PaddedN, TwoEnded>;
    return factor::shape_for(size).elements(size.knots, factor::slots);
  }
  static RESIDUA_HOST_DEVICE std::size_t vector_elements(extent size) {
    constexpr std::size_t vectors = TwoEnded ? block::detail::cg_vectors : block::detail::factored_vectors;
    return vectors * size.unknowns();
  }
  static std::size_t resident_bytes(extent size) {
    const std::size_t vectors = TwoEnded ? block::detail::solve_vectors : block::detail::factored_vectors;
    return sizeof(T) * (partial_elements + factor_elements(size) + vectors * size.unknowns());
  }
};

// A factor in shared memory, and the block's copy of it in a workspace, if the solver keeps factors. Its
// blocks have an even size, so they are whole vecs.
template <class T>
class factor_on_chip {
 public:
  RESIDUA_DEVICE factor_on_chip(T* memory, std::size_t elements, const batch_view<T>& batch,
                                const block_work<T>& work)
      : memory_(memory),
        elements_(elements),
        kept_(work.factors != nullptr ? work.factors + work.factor_share(batch) * elements : nullptr) {}

  [[nodiscard]] RESIDUA_DEVICE T* begin() const { return memory_; }
  [[nodiscard]] RESIDUA_DEVICE T* end() const { return memory_ + elements_; }

  // No barrier.
  RESIDUA_DEVICE void restore() const { copy_by_block(memory_, kept_, elements_ * sizeof(T)); }

  // Solves with a CG state that works on this factor, and keeps a new one.
  template <class CgState>
  RESIDUA_DEVICE solve_result<T> solve(CgState& cg, const system_view<T>& system, const stop_rule<T>& stop,
                                       job asked) const {
    const auto use = use_of_factor(cg, block::detail::row_of_warps(), asked);
    const solve_result<T> result = block::detail::solve_by_factor(cg, system, stop, use);
    if (kept_ != nullptr && cg.has_factored()) copy_by_block(kept_, memory_, elements_ * sizeof(T));
    return result;
  }

 private:
  T* memory_;
  std::size_t elements_;
  T* kept_;
};

template <class T, int PaddedN, bool TwoEnded = false>
struct resident_cholesky : cholesky_layout<T, PaddedN, TwoEnded> {
  using layout = cholesky_layout<T, PaddedN, TwoEnded>;

  static RESIDUA_DEVICE void run(const batch_view<T>& batch, const block_work<T>& work, void* shared) {
    block_work<T>{}.record(batch, [&](const system_view<T>& system, const stop_rule<T>& stop) {
      using block::detail::factored_cg, block::detail::warps_group;
      const extent size = system.size;
      T* partials = static_cast<T*>(shared);
      const factor_on_chip<T> factor(partials + partial_elements, layout::factor_elements(size), batch, work);
      const warps_group group = block::detail::row_of_warps();
      if (batch.uses_kept_factors()) factor.restore();
      if constexpr (TwoEnded) {
        factored_cg<T, block::detail::two_ended<T, PaddedN>, warps_group> cg(
            group, system, {size, factor.begin(), factor.end()},
            work.vectors + blockIdx.x * layout::vector_elements(size), partials);
        return factor.solve(cg, system, stop, batch.job);
      } else {
        T* solve_memory = block::detail::solve_memory_after(factor.end(), size);
        factored_cg<T, block::detail::cyclic_reduction<T, PaddedN>, warps_group> cg(
            group, system, {size, factor.begin(), solve_memory}, factor.end(), partials);
        return factor.solve(cg, system, stop, batch.job);
      }
    });
  }
};

// Each block of a cluster has a chunk. Its shared memory holds the inbox, the partials, its knots of the
// factor and of the solve vectors, and its chunk of x and of the other vectors, each with a halo on either
// side.
template <class T, int PaddedN>
struct cluster_cholesky {
  static constexpr int threads = 256;

  static RESIDUA_HOST_DEVICE std::size_t factor_elements(extent size, chunk_places places) {
    return block::detail::own_factor<T, PaddedN>::shape_for(size).elements(places.count(size.knots));
  }
  static RESIDUA_HOST_DEVICE int solve_elements(extent size, chunk_places places) {
    return block::detail::solve_vectors * places.count(size.knots) * size.state_size;
  }
  static std::size_t shared_bytes(extent size, chunk_places places) {
    const std::size_t others =
        std::size_t{block::detail::cg_vectors + 1} * (places.length() + 2) * size.state_size;
    return sizeof(cluster_inbox<T>) + sizeof(T) * (partial_elements + factor_elements(size, places) +
                                                   solve_elements(size, places) + others);
  }

  template <class Transport>
  static RESIDUA_DEVICE void run_over(const batch_view<T>& batch, const block_work<T>& work, void* shared) {
    work.record(batch, [&](const system_view<T>& system, const stop_rule<T>& stop) {
      using exchange_type = cluster_exchange<T, Transport>;
      const extent size = system.size;
      const chunk_places places{work.chunk_levels, work.place()};
      auto* inbox = static_cast<cluster_inbox<T>*>(shared);
      exchange_type exchange(inbox, places.chunk, work.blocks_per_system, places.length(), size.state_size,
                             size.state_size);
      exchange.begin_opening();

      T* partials = reinterpret_cast<T*>(inbox + 1);
      const factor_on_chip<T> factor(partials + partial_elements, factor_elements(size, places), batch, work);
      if (batch.uses_kept_factors()) factor.restore();
      const int first_row = exchange.own_knots(size).first * size.state_size;
      system_view<T> own = system;
      own.b += first_row;
      if (own.guess != nullptr) own.guess += first_row;
      own.x = factor.end() + solve_elements(size, places) + size.state_size;
      block::detail::factored_cg<T, cluster_reduction<T, PaddedN, exchange_type>, block::detail::warps_group,
                                 exchange_type&>
          cg(block::detail::row_of_warps(), own, {size, places, factor.begin(), factor.end(), exchange},
             own.x + exchange.vector_pitch(size), partials, exchange);
      exchange.end_opening();

      const solve_result<T> result = factor.solve(cg, system, stop, batch.job);
      exchange.begin_closing();
      cg.copy_solution(system.x + first_row);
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

// The factor and the vectors are in workspaces, and one block or a group of them works on a system.
template <class T, int PaddedN>
struct spread_cholesky : cholesky_layout<T, PaddedN> {
  using layout = cholesky_layout<T, PaddedN>;

  static RESIDUA_DEVICE void run(const batch_view<T>& batch, const block_work<T>& work, void* shared) {
    work.record(batch, [&](const system_view<T>& system, const stop_rule<T>& stop) {
      T* partials = static_cast<T*>(shared);
      T* factor = work.factors + batch.matrix_of(work.system()) * layout::factor_elements(system.size);
      T* vectors = work.vectors + work.system() * layout::vector_elements(system.size);
      T* solve_memory = block::detail::solve_memory_after(vectors, system.size);
      block::detail::factored_cg<T, block::detail::cyclic_reduction<T, PaddedN>, grid_group<T>> cg(
          work.group(), system, {system.size, factor, solve_memory}, vectors, partials);
      return block::detail::solve_by_factor(cg, system, stop, use_of_factor(cg, work.group(), batch.job));
    });
  }
};

}  // namespace residua::batched::detail
