// The body of the direct solver's kernel on tiles. A block takes one chain of a system, or the whole of it.
//
//   try a kept factor or the guess, if there is one
//   F = S, and x = F^-1 b       in double where that is fast, even if S is in float
//   stop if that pass is final  block/detail/tile/wide_pass.cuh
//   refine                      block/detail/cholesky/refinement.hpp
//
// Refinement is compiled out of line. It is short of registers, and in a function that is, the assembler
// makes the loads of every loop wait for each other.
#pragma once

#include <cstdint>
#include <type_traits>

#include <residua/batched/detail/batch_view.hpp>
#include <residua/batched/detail/kernels/block_work.cuh>
#include <residua/batched/detail/kernels/kept_factor.cuh>
#include <residua/batched/detail/kernels/tile_block.cuh>
#include <residua/block/detail/cholesky/factored_cg.cuh>
#include <residua/block/detail/tile/wide_pass.cuh>
#include <residua/core/annotations.hpp>

namespace residua::batched::detail {

template <class T, int PaddedN>
struct tile_cholesky : tile_layout<T, PaddedN> {
  static constexpr int threads = max_tile_threads;

  static RESIDUA_DEVICE void run(const batch_view<T>& batch, const block_work<T>& work, void* shared) {
    run_in<std::conditional_t<residua::detail::double_is_slow, T, double>>(batch, work, shared);
  }

  template <class F>
  static RESIDUA_DEVICE void run_in(const batch_view<T>& batch, const block_work<T>& work, void* shared) {
    if (work.tiles.factor_element_bytes != sizeof(F)) __trap();  // Files differ in RESIDUA_SLOW_DOUBLE.
    work.record(batch, [&](const system_view<T>& /*system*/, const stop_rule<T>& /*stop*/) {
      solve_result<T> result = unsolved();
      if (batch.uses_kept_factors()) {
        tile_block<T, F, PaddedN>(batch, work, shared).template copy_kept_factor<true>();
        __syncthreads();
      }
      if (batch.job == job::solve_with_kept_factors || batch.first.guess != nullptr)
        result = refine<F>(batch, work, shared, /*follows_pass=*/false, 0);
      if (!block::detail::uniform(result.status == block::detail::needs_fresh_factor)) return result;

      begin_pass<F>(batch, work, shared);
      if (batch.job == job::factor) return result;
      if constexpr (sizeof(F) > sizeof(T)) {
        if (pass_is_final(batch, work, shared, result)) return result;
      }
      return refine<F>(batch, work, shared, /*follows_pass=*/true, result.iterations);
    });
  }

 private:
  static RESIDUA_DEVICE solve_result<T> unsolved() {
    return {block::detail::needs_fresh_factor, 0, 0, 0, no_knot};
  }

  // Factors, unless that has been done, and takes b forward. With a wide factor it also finds x, which
  // otherwise is left to refinement. Ends on a barrier.
  template <class F>
  static RESIDUA_DEVICE void begin_pass(const batch_view<T>& batch, const block_work<T>& work, void* shared) {
    tile_block<T, F, PaddedN> own(batch, work, shared);
    const auto group = block::detail::row_of_warps();
    const system_view<T> system = own.own();
    const T sign = block::detail::definite_sign(system.S, system.size);
    const auto sweep = [&](const auto& chain) {
      if (batch.job == job::solve_factored) {
        chain.forward(group, sign, system.b);
      } else {
        chain.factor(group, system.S, sign, system.b);
      }
      if constexpr (sizeof(F) > sizeof(T)) {
        if (batch.job != job::factor) chain.backward(group.with_opaque_rank(), own.wide_vector());
      }
    };
    if (!tile_cholesky::has_small_front && !work.tiles.front.is_on_chip) {
      sweep(own.template chain<false>(system.x));
    } else if (work.blocks_per_system == 1) {
      sweep(own.lone_chain(system.x));
    } else {
      sweep(own.template chain<true>(system.x));
    }
    if (work.tiles.keeps_factor && batch.job != job::solve_factored)
      tile_block<T, F, PaddedN>(batch, work, shared).template copy_kept_factor<false>();
    if (batch.job == job::factor) own.exchange().end_round();
  }

  // If so, it gives the caller x, and completes `result`, which has the steps so far.
  static RESIDUA_DEVICE bool pass_is_final(const batch_view<T>& batch, const block_work<T>& work,
                                           void* shared, solve_result<T>& result) {
    tile_block<T, double, PaddedN> own(batch, work, shared);
    const auto group = block::detail::row_of_warps();
    const system_view<T> system = own.own();
    if (!block::detail::accepts_wide_pass<PaddedN>(group, system, own.wide_vector(), own.exchange(),
                                                   batch.rule(work.system()), own.template partials<double>(),
                                                   result))
      return false;
    T* const x = own.whole().x + own.first_row();
    RESIDUA_UNROLL_BY(4)
    for (int row = group.rank; row < own.rows(); row += group.size)
      x[row] = static_cast<T>(own.wide_vector()[row]);
    return true;
  }

  // Before the pass it tries the kept factor, or if there is none the guess, and may return `unsolved`.
  // Begins and ends with a barrier.
  template <class F>
  static RESIDUA_DEVICE_OUT_OF_LINE solve_result<T> refine(const batch_view<T>& batch,
                                                           const block_work<T>& work, void* shared,
                                                           bool follows_pass, std::uint32_t done) {
    using block::detail::factor_use;
    using own_type = tile_block<T, F, PaddedN>;
    __syncthreads();  // The count of rounds has been written.
    own_type own(batch, work, shared);
    const auto group = block::detail::row_of_warps();
    block::detail::factored_cg<T, typename own_type::joined_chain, block::detail::warps_group,
                               grid_exchange<T>&>
        cg(group, own.own(), own.chain(own.vector(1)), own.vector(2), own.template partials<T>(),
           own.exchange());
    if (follows_pass) cg.note_factored();
    const factor_use use = follows_pass ? factor_use::current : use_of_factor(cg, group, batch.job);
    solve_result<T> result = unsolved();
    if (use != factor_use::fresh || own.whole().guess != nullptr)
      result = block::detail::solve_by_factor(cg, own.whole(), batch.rule(work.system()), use, done);
    if (result.status != block::detail::needs_fresh_factor) cg.copy_solution(own.whole().x + own.first_row());
    __syncthreads();
    return result;
  }
};

}  // namespace residua::batched::detail
