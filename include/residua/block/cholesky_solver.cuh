// The direct solver: block Cholesky, and CG-based iterative refinement.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <residua/block/detail/cholesky/factored_cg.cuh>
#include <residua/block/detail/simt/block_size.cuh>
#include <residua/block/detail/simt/hardware.hpp>
#include <residua/block/detail/size_class.cuh>
#include <residua/block/layout.cuh>
#include <residua/core/annotations.hpp>
#include <residua/stop/solve_result.hpp>
#include <residua/stop/stop_rule.hpp>

namespace residua::block {

/// Factors a symmetric definite system, of either sign, and solves with the factor any number of times. The
/// block has exactly `threads` threads, of any shape, in a kernel declared `__launch_bounds__(threads, 1)`.
///
/// `Threads` is 0 to let the solver choose, or the block size that the rest of the kernel needs. S is [L|D|R]
/// strips in global or shared memory, and is left intact. b and x are padded, and may be the same array. The
/// whole block makes each call, which begins and ends with a barrier and gives every thread the result.
///
/// Given no tolerance, `solve` refines until corrections stop mattering, and x is then the correctly rounded
/// solution or close to it. `max_iterations` caps the steps; 0 is one pass, which then ends as
/// `iteration_limit`. After a failed pivot, `solve` leaves zero in x, or b if they are the same array.
///
/// With `double` as its `Factor`, a solver in `float` factors on the tensor cores of a GPU that has them for
/// double, in twice the storage. One pass is then as accurate as x can be.
template <class T, std::uint32_t state_size, std::uint32_t knot_points, std::uint32_t Threads = 0,
          class Factor = T>
class cholesky_solver {
  static_assert(Threads <= detail::max_threads, "a block has at most 1024 threads");
  static_assert(std::is_same_v<Factor, T> ||
                    (std::is_same_v<Factor, double> && (Threads == 0 || Threads >= 32)),
                "a factor is in T, or given at least 32 threads in double");
  using size_class = typename detail::size_class_of<T, Factor, state_size, knot_points, Threads>::type;
  static_assert(size_class::factor_elements <= INT32_MAX, "a factor is limited to 2^31 - 1 elements");

 public:
  /// The threads in the block.
  static constexpr std::uint32_t threads = size_class::threads;

  /// The shared memory that the block needs during a call, a few KiB. It may hold anything.
  static constexpr std::size_t scratch_bytes =
      16 * detail::ceil_div<std::size_t>(
               sizeof(T) *
                   (detail::partial_count(threads) + detail::parking_elements + size_class::scratch_elements),
               16);

  /// The memory that holds the factor between calls, and the vectors during one. Shared memory is fastest; in
  /// global memory, a factor also lasts from one kernel to the next.
  static constexpr std::size_t storage_bytes =
      16 * detail::ceil_div<std::size_t>(sizeof(T) * size_class::storage_elements, 16);

  /// Both are 16-byte aligned, and this block's own.
  RESIDUA_DEVICE cholesky_solver(void* scratch, void* storage)
      : scratch_(static_cast<T*>(scratch)), storage_(static_cast<T*>(storage)) {}

  /// Returns `no_knot`, or the knot of the first pivot that failed. Solves then report that knot too.
  RESIDUA_DEVICE std::int32_t factor(const T* S) const {
    detail::require_block_size(threads);
    constexpr detail::extent size = detail::checked_extent<state_size, knot_points>();
    __syncthreads();
    factorisation().factor_only(detail::group_of<threads>(), S, detail::definite_sign(S, size));
    const int failed = factorisation().failed_knot();
    __syncthreads();
    return failed;
  }

  /// Solves S x = b, where S is the matrix that was factored: one pass, then refinement. x needs no guess.
  RESIDUA_DEVICE solve_result<T> solve(const T* S, const T* b, T* x, const stop_rule<T>& stop = {}) const {
    return run(S, b, nullptr, x, stop, detail::factor_use::current);
  }

  /// Solves S x = b by PCG from the guess in x, where the factor is that of a matrix near S, such as the last
  /// control step's. A factor far from S costs steps, not accuracy.
  RESIDUA_DEVICE solve_result<T> refine(const T* S, const T* b, T* x, const stop_rule<T>& stop = {}) const {
    return run(S, b, x + state_size, x, stop, detail::factor_use::stale);
  }

 private:
  [[nodiscard]] RESIDUA_DEVICE typename size_class::factorisation factorisation() const {
    return size_class::on(scratch_ + detail::partial_count(threads) + detail::parking_elements, storage_);
  }

  RESIDUA_DEVICE solve_result<T> run(const T* S, const T* b, const T* guess, T* x, const stop_rule<T>& stop,
                                     detail::factor_use use) const {
    detail::require_block_size(threads);
    const detail::system_view<T> system{
        detail::checked_extent<state_size, knot_points>(), S, nullptr, b + state_size, guess, x + state_size};
    const auto group = detail::group_of<threads>();
    detail::factored_cg<T, typename size_class::factorisation, std::remove_const_t<decltype(group)>> cg(
        group, system, factorisation(), storage_ + size_class::factor_elements, scratch_);
    const solve_result<T> result = detail::solve_by_factor(cg, system, stop, use);
    __syncthreads();
    return result;
  }

  T* scratch_;
  T* storage_;
};

}  // namespace residua::block
