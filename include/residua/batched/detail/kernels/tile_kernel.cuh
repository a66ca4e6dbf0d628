// The body of the direct solver's kernel on tiles. A block takes one chain of a system, or the whole of it.
//
// Shared memory holds the partials and the chain's scratch, and then as many of the other parts as fit.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <type_traits>

#include <residua/batched/detail/batch_view.hpp>
#include <residua/batched/detail/kernels/block_work.cuh>
#include <residua/batched/detail/kernels/kept_factor.cuh>
#include <residua/batched/detail/multi_block/chain_partition.hpp>
#include <residua/batched/detail/multi_block/grid_exchange.cuh>
#include <residua/batched/detail/multi_block/separator_tree.cuh>
#include <residua/block/detail/cholesky/factored_cg.cuh>
#include <residua/block/detail/tile/chain.cuh>
#include <residua/block/detail/tile/wide_pass.cuh>
#include <residua/core/annotations.hpp>

namespace residua::batched::detail {

// `PaddedN` is as for `chain`.
template <class T, int PaddedN>
struct tile_cholesky {
  static constexpr int threads = TILE_THREADS;
  static constexpr std::size_t partial_bytes =
      sizeof(double) * block::detail::partial_count(threads) + sizeof(T) * block::detail::parking_elements + grid_exchange<T>::result_bytes;
  // Up to here a front fits in any block's shared memory, and the compiler is told so.
  static constexpr bool has_small_front = PaddedN > 0 && PaddedN <= 24;

  struct plan {
    tile_memory memory;
    std::size_t shared_bytes;
  };

  // Puts on chip what fits in `shared_limit`, in the order of what that gains.
  static plan plan_memory(extent size, int chains, std::size_t factor_element_bytes, std::size_t shared_limit,
                          bool keeps_factor) {
    const auto partition = chain_partition::of(size.knots, chains);
    const auto sizes = sizes_of({size.state_size, partition.longest()}, chains > 1);
    const auto whole_vecs = [](std::size_t bytes) { return ceil_div<std::size_t>(bytes, 16) * 16; };
    const auto of_factor = [&](std::size_t elements) { return memory_part{0, elements * factor_element_bytes}; };
    constexpr std::size_t vectors = block::detail::streamed_vectors + 1;  // With x.

    tile_memory memory{partition, static_cast<int>(factor_element_bytes), of_factor(sizes.front()),
                       of_factor(sizes.factor()),
                       {0, whole_vecs(sizeof(T) * vectors * (partition.longest() + 2) * size.state_size)},
                       of_factor(sizes.y()), of_factor(sizes.fill())};
    memory.keeps_factor = keeps_factor;
    std::size_t shared_bytes = partial_bytes + sizes.scratch() * factor_element_bytes;
    for (memory_part* part : {&memory.front, &memory.y, &memory.vectors, &memory.fill, &memory.factor}) {
      const bool lasts = part == &memory.front || part == &memory.factor;
      part->is_on_chip = shared_bytes + part->bytes <= shared_limit || (part == &memory.front && has_small_front);
      std::size_t& end = part->is_on_chip ? shared_bytes : lasts ? memory.factors_pitch : memory.vectors_pitch;
      part->offset = end;
      end += part->bytes;
    }
    if (keeps_factor) {
      for (const memory_part& part : {memory.front, memory.factor})
        memory.factors_pitch += part.is_on_chip ? part.bytes : 0;
    }
    if (chains > 1) {
      const std::size_t letters = sizeof(letter) * grid_exchange<T>::letters_per_block(sizes.padded_n());
      memory.letter_bytes = chains * letters;
      memory.messages_pitch = letters + factor_element_bytes * block::detail::tile_elements * outbox::tiles_per_block(sizes.tiles);
    }
    return {memory, shared_bytes};
  }

  // Float is factored in double where that is fast.
  static RESIDUA_DEVICE void run(const batch_view<T>& batch, const block_work<T>& work, void* shared) {
    run_in<std::conditional_t<residua::detail::double_is_slow, T, double>>(batch, work, shared);
  }

  // The factorisation and the first pass stand apart from refinement, which would take their registers, and
  // which a factor in double seldom needs.
  template <class F>
  static RESIDUA_DEVICE void run_in(const batch_view<T>& batch, const block_work<T>& work, void* shared) {
    using block::detail::factor_use, block::detail::needs_fresh_factor;
    if (work.tiles.factor_element_bytes != sizeof(F)) __trap();  // Files differ in RESIDUA_SLOW_DOUBLE.
    work.record(batch, [&](const system_view<T>& /*system*/, const stop_rule<T>& /*stop*/) {
      solve_result<T> result{needs_fresh_factor, 0, 0, 0, no_knot};
      if (batch.uses_kept_factors) copy_kept<true>(work, shared);
      if (batch.uses_kept_factors || batch.first.guess != nullptr)
        result = refine<F>(batch, work, shared, factor_use::stale_first, 0);
      if (!block::detail::uniform(result.status == needs_fresh_factor)) return result;
      const std::uint32_t done = result.iterations;
      if (factor_and_pass<F>(batch, work, shared, result)) return result;
      return refine<F>(batch, work, shared, factor_use::current, done);
    });
  }

 private:
  // What a block makes of its memory.
  template <class F>
  struct own_part {
    using factorisation = block::detail::chain<T, F, PaddedN, separator_tree<T, F>>;

    RESIDUA_DEVICE own_part(const batch_view<T>& batch, const block_work<T>& work, void* shared)
        : work_(work),
          on_chip_(static_cast<std::byte*>(shared)),
          block_(block::detail::opaque(blockIdx.x)),
          system_(block_ / work.tiles.chains.count),
          whole(batch.system(system_)),
          exchange(work.tiles.chains, static_cast<int>(block_ - system_ * work.tiles.chains.count), n(), sizes().padded_n(), reinterpret_cast<letter*>(messages()), on_chip_ + partial_bytes - grid_exchange<T>::result_bytes),
          own(whole) {
      own.b += first_row();
      if (own.guess != nullptr) own.guess += first_row();
      own.x = find<T>(work.tiles.vectors, vectors()) + n();
    }

    // Vector 0 is x, and each has a halo.
    [[nodiscard]] RESIDUA_DEVICE T* vector(int index) const {
      return own.x + index * exchange.vector_pitch(whole.size);
    }
    [[nodiscard]] RESIDUA_DEVICE T* partials() const { return reinterpret_cast<T*>(on_chip_); }
    [[nodiscard]] RESIDUA_DEVICE int first_row() const { return exchange.own_knots(whole.size).first * n(); }

    // With `FrontOnChip` the compiler sees that, and its loads are faster.
    template <bool FrontOnChip>
    [[nodiscard]] RESIDUA_DEVICE factorisation chain(T* v) {
      F* const outboxes = reinterpret_cast<F*>(messages() + work_.tiles.letter_bytes);
      return {n(), exchange.own_knots(whole.size), memory<FrontOnChip>(), v, {exchange, outboxes}};
    }
    // The same for a block that has the whole system and its front on chip, in far fewer instructions.
    [[nodiscard]] RESIDUA_DEVICE block::detail::chain<T, F, PaddedN> lone_chain(T* v) const {
      return {n(), {0, whole.size.knots}, memory<true>(), v};
    }

   private:
    template <bool FrontOnChip>
    [[nodiscard]] RESIDUA_DEVICE block::detail::chain_memory<F> memory() const {
      const tile_memory& parts = work_.tiles;
      std::byte* const factors = share_of(work_.factors, block_ * parts.factors_pitch);
      F* const scratch = reinterpret_cast<F*>(on_chip_ + partial_bytes);
      return {scratch, FrontOnChip ? scratch + sizes().scratch() : find<F>(parts.front, factors),
              find<F>(parts.factor, factors), find<F>(parts.fill, vectors()), find<F>(parts.y, vectors())};
    }
    [[nodiscard]] RESIDUA_DEVICE int n() const { return whole.size.state_size; }
    [[nodiscard]] RESIDUA_DEVICE block::detail::chain_sizes sizes() const { return sizes_of(whole.size, false); }
    [[nodiscard]] RESIDUA_DEVICE std::byte* vectors() const {
      return share_of(work_.vectors, block_ * work_.tiles.vectors_pitch);
    }
    [[nodiscard]] RESIDUA_DEVICE std::byte* messages() const {
      return share_of(work_.messages, std::size_t{system_} * work_.blocks_per_system * work_.tiles.messages_pitch);
    }
    template <class Element>
    [[nodiscard]] RESIDUA_DEVICE Element* find(const memory_part& part, std::byte* workspace) const {
      return reinterpret_cast<Element*>((part.is_on_chip ? on_chip_ : workspace) + part.offset);
    }

    const block_work<T>& work_;
    std::byte* on_chip_;
    unsigned block_;  // Opaque, or all that follows from it is held in registers from one phase to the next.
    unsigned system_;

   public:
    system_view<T> whole;
    grid_exchange<T> exchange;
    system_view<T> own;  // Its vectors start at the block's first knot.
  };

  // Factors, and takes b forward. Returns whether one pass has then solved the system. If so, `result`, which
  // has the steps so far, is complete. Otherwise it ends on a barrier.
  template <class F>
  static RESIDUA_DEVICE bool factor_and_pass(const batch_view<T>& batch, const block_work<T>& work, void* shared,
                                             solve_result<T>& result) {
    constexpr bool is_wide = sizeof(F) > sizeof(T);
    const auto group = block::detail::row_of_warps();
    T sign;
    {
      own_part<F> part(batch, work, shared);
      sign = block::detail::definite_sign(part.whole.S, part.whole.size);
      const auto sweep = [&](const auto& chain) {
        chain.factor(group, part.whole.S, sign, part.own.b);
        if constexpr (is_wide) chain.backward(group.with_opaque_rank());
      };
      if (!has_small_front && !work.tiles.front.is_on_chip) {
        sweep(part.template chain<false>(part.own.x));
      } else if (work.tiles.chains.count == 1) {
        sweep(part.lone_chain(part.own.x));
      } else {
        sweep(part.template chain<true>(part.own.x));
      }
    }
    if (work.tiles.keeps_factor) copy_kept<false>(work, shared);
    if constexpr (is_wide) {
      own_part<F> part(batch, work, shared);
      if (block::detail::accepts_wide_pass<PaddedN>(group, part.own, part.exchange, sign, batch.rule(work.system()),
                                           reinterpret_cast<double*>(part.partials()), result)) {
        const int rows = part.exchange.own_knots(part.whole.size).count * part.whole.size.state_size;
        T* const x = part.whole.x + part.first_row();
        RESIDUA_UNROLL_BY(4)
        for (int row = group.rank; row < rows; row += group.size) x[row] = part.own.x[row];
        return true;
      }
    }
    __syncthreads();
    return false;
  }

  // With `current` it follows `factor_and_pass`. Otherwise it tries the kept factor, or if there is none the
  // guess, and may return `needs_fresh_factor`. Ends on a barrier.
  template <class F>
  static RESIDUA_DEVICE_OUT_OF_LINE solve_result<T> refine(const batch_view<T>& batch, const block_work<T>& work,
                                                           void* shared, block::detail::factor_use use,
                                                           std::uint32_t done) {
    using block::detail::factor_use;
    own_part<F> part(batch, work, shared);
    const auto group = block::detail::row_of_warps();
    block::detail::factored_cg<T, typename own_part<F>::factorisation, block::detail::warps_group, grid_exchange<T>&>
        cg(group, part.own, part.template chain<has_small_front>(part.vector(1)), part.vector(2), part.partials(), part.exchange);
    if (use == factor_use::current) {
      cg.note_factored();
    } else {
      use = use_of_factor(cg, group, batch.uses_kept_factors);
    }
    solve_result<T> result{block::detail::needs_fresh_factor, 0, 0, 0, no_knot};
    if (use != factor_use::fresh || part.whole.guess != nullptr)
      result = block::detail::solve_by_factor(cg, part.whole, batch.rule(work.system()), use, done);
    if (result.status != block::detail::needs_fresh_factor) cg.copy_solution(part.whole.x + part.first_row());
    __syncthreads();
    return result;
  }

  static RESIDUA_HOST_DEVICE block::detail::chain_sizes sizes_of(extent size, bool has_left) {
    return block::detail::chain_sizes::of({PaddedN > 0 ? PaddedN : size.state_size, size.knots}, has_left);
  }

  static RESIDUA_DEVICE std::byte* share_of(void* workspace, std::size_t offset) {
    return static_cast<std::byte*>(workspace) + offset;
  }

  // What is on chip of a factor that is kept has a copy at the end of the block's share. No barrier.
  template <bool Restores>
  static RESIDUA_DEVICE void copy_kept(const block_work<T>& work, void* shared) {
    const tile_memory& memory = work.tiles;
    auto* const on_chip = static_cast<std::byte*>(shared);
    std::byte* kept = share_of(work.factors, (blockIdx.x + std::size_t{1}) * memory.factors_pitch);
    RESIDUA_UNROLL_BY(1)
    for (int which = 0; which < 2; ++which) {
      const memory_part part = which == 0 ? memory.front : memory.factor;
      if (!part.is_on_chip) continue;
      kept -= part.bytes;
      copy_by_block(Restores ? on_chip + part.offset : kept, Restores ? kept : on_chip + part.offset, part.bytes);
    }
  }
};

}  // namespace residua::batched::detail
