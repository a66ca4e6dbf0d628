// The bodies of the direct solver's kernels. Each serves any state size up to `Capacity`, or any at all if
// that is 0.
#pragma once

#include <cstddef>

#include <residua/batched/detail/batch_view.hpp>
#include <residua/batched/detail/block_work.cuh>
#include <residua/block/detail/factored_engine.cuh>
#include <residua/core/annotations.hpp>

namespace residua::batched::detail {

// Shared memory holds the slots, the pivot rows and, on the resident path, the factor and the vectors.
// `InChains` it holds only the swept vectors, so that more systems share a multiprocessor, and the others are
// in a workspace.
template <class T, int Capacity, bool InChains = false>
struct cholesky_layout {
  // A chain holds the next knot's column too. In double that would spill from 128 registers, and a spilled
  // value has to be waited for as soon as it is fetched.
  static constexpr int threads = InChains && sizeof(T) > sizeof(float)
                                     ? 256
                                     : block::detail::most_factor_threads(Capacity, sizeof(T));
  static constexpr int scratch_elements =
      slot_elements + (block::detail::fits_lanes(Capacity)
                           ? 0
                           : ceil_div(block::detail::pivot_row_elements(Capacity, threads), 4) * 4);

  static RESIDUA_HOST_DEVICE std::size_t factor_elements(extent size) {
    using factor = block::detail::own_factor<T, Capacity, InChains>;
    return factor::shape_for(size).elements(size.knots, factor::slots);
  }
  static RESIDUA_HOST_DEVICE std::size_t vector_elements(extent size) {
    return std::size_t{block::detail::factored_vectors - (InChains ? block::detail::swept_vectors : 0)} *
           size.unknowns();
  }
  static std::size_t resident_bytes(extent size) {
    const std::size_t vectors = InChains ? block::detail::swept_vectors : block::detail::factored_vectors;
    return sizeof(T) * (scratch_elements + factor_elements(size) + vectors * size.unknowns());
  }
};

// Whether to refine with the factor that the engine finds in its memory.
template <class Engine, class Team>
RESIDUA_DEVICE block::detail::factor_use use_of_factor(const Engine& engine, Team team, bool may_be_kept) {
  if (!may_be_kept) return block::detail::factor_use::fresh;
  const bool usable = engine.failed_knot() == no_knot;
  team.sync();  // Everyone has decided before anyone overwrites it.
  return usable ? block::detail::factor_use::stale_first : block::detail::factor_use::fresh;
}

template <class T, int Capacity, bool InChains = false>
struct resident_cholesky : cholesky_layout<T, Capacity, InChains> {
  using layout = cholesky_layout<T, Capacity, InChains>;

  // Copies a factor between shared memory and its workspace.
  static RESIDUA_DEVICE void copy_factor(T* to, const T* from, extent size, block::detail::warps_team team) {
    using word = block::detail::packet<T, block::detail::own_factor<T, Capacity>::width>;
    const auto words = static_cast<int>(layout::factor_elements(size) * sizeof(T) / sizeof(word));
    RESIDUA_UNROLL_BY(4)
    for (int i = team.rank; i < words; i += team.size)
      reinterpret_cast<word*>(to)[i] = reinterpret_cast<const word*>(from)[i];
  }

  static RESIDUA_DEVICE void run(const batch_view<T>& batch, const block_work<T>& work, void* shared) {
    block_work<T>{}.record(batch, [&](const system_view<T>& system, const stop_rule<T>& stop) {
      T* slots = static_cast<T*>(shared);
      T* factor = slots + layout::scratch_elements;
      const std::size_t elements = layout::factor_elements(system.size);
      T* kept = work.factors != nullptr ? work.factors + blockIdx.x * elements : nullptr;
      const auto team = block::detail::row_of_warps();
      if (batch.uses_kept_factors) copy_factor(factor, kept, system.size, team);

      auto memory = block::detail::factored_memory<T>::of(system.size, factor, factor + elements, slots,
                                                          slots + slot_elements);
      if constexpr (InChains) {
        memory.swept = memory.vectors;
        memory.vectors = work.vectors + blockIdx.x * layout::vector_elements(system.size);
      }
      block::detail::factored_engine<T, Capacity, block::detail::warps_team, InChains> engine(team, system,
                                                                                              memory);
      const auto use = use_of_factor(engine, team, batch.uses_kept_factors);
      const solve_result<T> result = block::detail::solve_by_factor(engine, system, stop, use);
      if (kept != nullptr && engine.has_factored()) copy_factor(kept, factor, system.size, team);
      return result;
    });
  }
};

// The factor and the vectors are in workspaces, and one block or a team of them works on a system.
template <class T, int Capacity>
struct spread_cholesky : cholesky_layout<T, Capacity> {
  using layout = cholesky_layout<T, Capacity>;

  static RESIDUA_DEVICE void run(const batch_view<T>& batch, const block_work<T>& work, void* shared) {
    work.record(batch, [&](const system_view<T>& system, const stop_rule<T>& stop) {
      T* slots = static_cast<T*>(shared);
      T* factor = work.factors + work.system() * layout::factor_elements(system.size);
      T* vectors = work.vectors + work.system() * layout::vector_elements(system.size);
      block::detail::factored_engine<T, Capacity, grid_team<T>> engine(
          work.team(), system,
          block::detail::factored_memory<T>::of(system.size, factor, vectors, slots, slots + slot_elements));
      return block::detail::solve_by_factor(engine, system, stop,
                                            use_of_factor(engine, work.team(), batch.uses_kept_factors));
    });
  }
};

}  // namespace residua::batched::detail
