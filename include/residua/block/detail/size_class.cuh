// How `cholesky_solver` factors each class of sizes. A class gives the threads that suit it, the elements of
// T in its scratch and its storage, the Factorisation on them, and where CG has its own vectors.
#pragma once

#include <cstddef>
#include <type_traits>

#include <residua/block/detail/cholesky/cyclic_reduction.cuh>
#include <residua/block/detail/cholesky/factored_cg.cuh>
#include <residua/block/detail/system.hpp>
#include <residua/block/detail/tile/chain.cuh>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// Up to here, one block is faster by cyclic reduction than by a chain of tiles, which takes one knot at a
// time. For 32 knots in float on an H200 that is 61 us against 191 at 18 states, and 335 against 439 at 36.
inline constexpr int max_reduced_states = 36;

template <class T, int N, int Knots, int PaddedN, int Threads>
struct reduction_class {
  using factorisation = cyclic_reduction<T, PaddedN>;

  // A column of over 256 bytes needs twice the registers.
  static constexpr int threads =
      Threads != 0
          ? Threads
          : factor_threads(N + N % 2, Knots, max_factor_threads / (PaddedN * sizeof(T) <= 256 ? 1 : 2));
  static constexpr std::size_t scratch_elements =
      fits_lanes(PaddedN) ? 0 : pivot_row_elements(PaddedN, threads);
  static constexpr std::size_t factor_elements =
      own_factor<T, PaddedN>::shape_for({N, Knots}).elements(Knots);
  static constexpr std::size_t storage_elements = factor_elements + std::size_t{factored_vectors} * N * Knots;

  static RESIDUA_DEVICE factorisation on(T* scratch, T* storage) {
    return {{N, Knots}, storage, solve_memory_after(storage + factor_elements, {N, Knots}), scratch};
  }
};

// One chain of tiles of F.
template <class T, class F, int N, int Knots, int Threads>
struct tile_class {
  using factorisation = chain<T, F, N>;

  static constexpr int default_threads = N <= 5 * tile_edge ? max_factor_threads / 2 : max_factor_threads;
  static constexpr int threads = Threads != 0 ? Threads : default_threads;
  static constexpr std::size_t scratch_elements =
      chain_sizes::of({N, Knots}).scratch() * sizeof(F) / sizeof(T);
  static constexpr std::size_t factor_elements =
      (chain_sizes::of({N, Knots}).front() + chain_sizes::of({N, Knots}).factor() +
       chain_sizes::of({N, Knots}).y()) *
      sizeof(F) / sizeof(T);
  static constexpr std::size_t storage_elements = factor_elements + std::size_t{streamed_vectors} * N * Knots;

  static RESIDUA_DEVICE factorisation on(T* scratch, T* storage) {
    constexpr chain_sizes sizes = chain_sizes::of({N, Knots});
    F* const front = reinterpret_cast<F*>(storage);
    F* const factor = front + sizes.front();
    return {N,
            {0, Knots},
            {reinterpret_cast<F*>(scratch), front, factor, nullptr, factor + sizes.factor()},
            solve_memory_after(storage + factor_elements, {N, Knots})};
  }
};

// `Threads` is 0 where the class may choose.
template <class T, class F, int N, int Knots, int Threads>
struct size_class_of {
  static constexpr int even_n = N + N % 2;
  static constexpr bool has_warp = Threads == 0 || Threads >= warp_size;
  static constexpr bool has_columns = Threads == 0 || Threads >= max_of(3 * even_n, warp_size);
  static constexpr bool reduces =
      std::is_same_v<T, F> && (fits_lanes(even_n) || (has_columns && N <= max_reduced_states));

  using type = std::conditional_t<has_warp && !reduces, tile_class<T, F, N, Knots, Threads>,
                                  reduction_class<T, N, Knots, has_columns ? even_n : 0, Threads>>;
};

}  // namespace residua::block::detail
