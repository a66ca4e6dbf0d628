// The control solvers that run inside the caller's kernel, one block a problem. C++17.
#pragma once

#include <cstddef>
#include <cstdint>

#include <residua/block/detail/simt/block_size.cuh>
#include <residua/control/detail/block_workspace.cuh>
#include <residua/control/detail/dense/block_plan.hpp>
#include <residua/control/detail/solve_member.hpp>
#include <residua/control/options.hpp>
#include <residua/control/problem.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// What `block::lqr` and `block::qp` share.
template <class T, int N, int M, int Rows, int Knots, int Threads, std::size_t SharedBytes, bool WithLimits>
class in_block {
  static_assert(N >= 1 && N <= max_size && M >= 1 && M <= max_size,
                "a knot has from 1 to 128 states, and inputs");
  static_assert(Rows <= max_rows, "a knot has at most 1024 general rows");
  static_assert(Knots >= 1 && Knots <= max_knots(N, M, Rows), "there are no knots, or too many");
  static_assert(Threads % 32 == 0 && Threads >= 32 && Threads <= 32 * block_plan::max_warps,
                "a control solver takes whole warps, and at most 512 threads");

  static RESIDUA_HOST_DEVICE constexpr block_plan plan() {
    constexpr dimensions given{N, M, Rows, Knots};
    return block_plan::of(given, Threads / 32, 1,
                          block_plan::segments_for_latency(given, Threads / 32, 1, SharedBytes), SharedBytes);
  }

 public:
  /// The threads in the block.
  static constexpr std::uint32_t threads = Threads;
  /// The parts of the horizon that are worked on side by side. One is the plain Riccati recursion.
  static constexpr std::uint32_t segments = plan().size.segments;
  /// The shared memory that the block needs during a call. It may hold anything.
  static constexpr std::size_t scratch_bytes = plan().shared_elements() * sizeof(double);
  /// The memory that holds the problem and its factor, usually global. There they also last from one kernel
  /// to the next. It may hold anything before the first factorisation.
  static constexpr std::size_t storage_bytes = plan().storage_elements(WithLimits) * sizeof(double);

  /// Both are 16-byte aligned, and this block's own.
  RESIDUA_DEVICE in_block(void* scratch, void* storage)
      : scratch_(static_cast<double*>(scratch)), storage_(static_cast<double*>(storage)) {}

  /// du(k)[input] / dx(k)[state] in the last factor, or zero if that failed. Any thread may ask at any time.
  [[nodiscard]] RESIDUA_DEVICE T gain(std::uint32_t k, std::uint32_t input, std::uint32_t state) const {
    constexpr layout size = plan().size;
    double* const knot = placement::of({}, size, storage_, nullptr).knots + std::size_t{k} * size.knot();
    return gain_of<T>(
        kept(), stage_factor<by_tiles>::in(knot, size).Kt(static_cast<int>(state), static_cast<int>(input)));
  }

 protected:
  [[nodiscard]] RESIDUA_DEVICE const factor_state& kept() const { return factor_state::in(storage_); }

  // For a call that the whole block makes.
  [[nodiscard]] RESIDUA_DEVICE block_workspace<N, M> begin() const {
    block::detail::require_block_size(threads);
    constexpr block_plan fixed = plan();
    return workspace_in_block<N, M>({N, M, Rows, Knots}, fixed, WithLimits, scratch_, storage_);
  }

  [[nodiscard]] RESIDUA_DEVICE result<T> solve_again(const linear_terms<T>& terms, const solution<T>& solved,
                                                     std::size_t index, const settings<T>& chosen) const {
    const auto ws = begin();
    limits<T> bounds;
    bounds.has_terminal_rows = kept().has_terminal_rows;
    problem<T> given;
    given.c = terms.c;
    given.q = terms.q;
    given.r = terms.r;
    given.x0 = terms.x0;
    return solve_member(ws, task::resolve, kept(), given, bounds, solved, chosen, index);
  }

 private:
  double* scratch_;
  double* storage_;
};

}  // namespace residua::control::detail

namespace residua::block {

/// Factors an LQR problem of n states and m inputs, and solves with the factor any number of times.
///
/// The block has exactly `threads` threads, of any shape, in a kernel declared `__launch_bounds__(threads,
/// 1)`. The whole block makes each call, which begins and ends with a barrier and gives every thread the
/// result. The views may point to global or shared memory, and `member` is the index on their batch axis. The
/// solver uses at most `SharedBytes` of scratch, and with more it can work on more segments at once.
template <class T, std::uint32_t n, std::uint32_t m, std::uint32_t knots, std::uint32_t Threads = 256,
          std::size_t SharedBytes = 40 * 1024>
class lqr : public control::detail::in_block<T, n, m, 0, knots, Threads, SharedBytes, false> {
 public:
  using control::detail::in_block<T, n, m, 0, knots, Threads, SharedBytes, false>::in_block;

  /// Reads A, B, Q, R and M, and factors. Returns `no_knot`, or the knot that failed, whose status the solves
  /// then report. `regularisation` is added to the diagonals of Q and R.
  [[nodiscard]] RESIDUA_DEVICE std::int32_t factor(const control::problem<T>& given, std::size_t member = 0,
                                                   T regularisation = 0) const {
    auto ws = this->begin();
    const control::detail::fault failure =
        control::detail::factor_member(ws, given, control::limits<T>{}, member, regularisation);
    control::detail::save_state(ws, {ws.form, failure, {}, false});
    return failure.knot;
  }

  /// Solves for those terms: one substitution, and one more to check it. The `regularisation` of the settings
  /// is not used.
  [[nodiscard]] RESIDUA_DEVICE control::result<T> solve(const control::linear_terms<T>& terms,
                                                        const control::solution<T>& solved,
                                                        std::size_t member = 0,
                                                        const control::settings<T>& chosen = {}) const {
    return this->solve_again(terms, solved, member, chosen);
  }
};

/// Solves a problem with limits, of which `rows` at each knot are general. It is launched and called like
/// `lqr`.
template <class T, std::uint32_t n, std::uint32_t m, std::uint32_t rows, std::uint32_t knots,
          std::uint32_t Threads = 256, std::size_t SharedBytes = 40 * 1024>
class qp : public control::detail::in_block<T, n, m, rows, knots, Threads, SharedBytes, true> {
 public:
  using control::detail::in_block<T, n, m, rows, knots, Threads, SharedBytes, true>::in_block;

  /// As `control::solver::solve`, for one member.
  [[nodiscard]] RESIDUA_DEVICE control::result<T> solve(const control::problem<T>& given,
                                                        const control::limits<T>& bounds,
                                                        const control::solution<T>& solved,
                                                        std::size_t member = 0,
                                                        const control::settings<T>& chosen = {}) const {
    return control::detail::solve_member(this->begin(), control::detail::task::solve, this->kept(), given,
                                         bounds, solved, chosen, member);
  }

  /// As `control::solver::resolve`, after a solve.
  [[nodiscard]] RESIDUA_DEVICE control::result<T> resolve(const control::linear_terms<T>& terms,
                                                          const control::solution<T>& solved,
                                                          std::size_t member = 0,
                                                          const control::settings<T>& chosen = {}) const {
    return this->solve_again(terms, solved, member, chosen);
  }
};

}  // namespace residua::block
