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

// Cyclic reduction, with a knot in the lanes of a warp, or for a `PaddedN` of 0 in memory.
template <class T, int N, int Knots, int PaddedN>
struct reduction_class {
  using factorisation = cyclic_reduction<T, PaddedN>;

  static constexpr int threads = factor_threads(N + N % 2, Knots, max_factor_threads);
  static constexpr std::size_t scratch_elements = 0;
  static constexpr std::size_t factor_elements =
      own_factor<T, PaddedN>::shape_for({N, Knots}).elements(Knots);
  static constexpr std::size_t storage_elements = factor_elements + std::size_t{factored_vectors} * N * Knots;

  static RESIDUA_DEVICE factorisation on(T* /*scratch*/, T* storage) {
    return {{N, Knots}, storage, solve_memory_after(storage + factor_elements, {N, Knots})};
  }
};

// One chain of tiles of F.
template <class T, class F, int N, int Knots>
struct tile_class {
  using factorisation = chain<T, F, N>;

  static constexpr int threads = N <= 5 * tile_edge ? max_factor_threads / 2 : max_factor_threads;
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
  static constexpr bool takes_lanes = fits_lanes(even_n) && std::is_same_v<T, F>;
  static constexpr bool has_columns = Threads == 0 || Threads >= max_of(3 * even_n, warp_size);

  using type = std::conditional_t<has_warp && !takes_lanes, tile_class<T, F, N, Knots>,
                                  reduction_class<T, N, Knots, takes_lanes && has_columns ? even_n : 0>>;
};

}  // namespace residua::block::detail
