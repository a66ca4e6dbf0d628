// Several PWLS problems of one size, solved at the same time.
#pragma once

#include <cstddef>
#include <cuda/std/span>
#include <cuda/stream_ref>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <residua/runtime/cuda_memory.hpp>
#include <residua/runtime/detail/call_side.hpp>
#include <residua/runtime/detail/cuda_handles.hpp>
#include <residua/solvers/pwls.hpp>
#include <residua/vector/detail/borrowed_vector.hpp>

namespace residua {
namespace detail {

/// Known only for the library's own handles.
template <class Operator>
bool share_scratch([[maybe_unused]] const Operator& a, [[maybe_unused]] const Operator& b) {
  if constexpr (requires { plan_of(a); }) {
    return plan_of(a) == plan_of(b);
  } else {
    return false;
  }
}

}  // namespace detail

/// A `pwls_solver` for each of several slots. On the device each runs on a stream of its own, so that the
/// short kernels of one fill the gaps in another's. Those streams fork from the caller's and join it again,
/// so a batch is ordered and captured as one solve is. On the host the slots take turns.
///
/// Each problem stops by itself, and has the result and the bits that its solver would give alone.
template <class Method>
class pwls_batch {
  using value_type = typename Method::value_type;
  using real = real_t<value_type>;
  using input = detail::operand_ref<const value_type>;
  using output = detail::operand_ref<value_type>;

 public:
  /// What each slot has, and what it returns.
  using solver = pwls_solver<Method>;
  using pending = typename solver::pending;

  /// Compiles each method for `on_host` or `on_device`. Their operators must not share scratch: see
  /// `fourier_operator::with_own_scratch`. Throws `usage_error` for none, or if their sizes differ.
  template <class Target>
  pwls_batch(const std::vector<Method>& methods, const Target& target) {
    require_compatible(methods);
    rows_ = methods[0].A.rows();
    columns_ = methods[0].A.columns();
    solvers_.reserve(methods.size());
    for (const Method& method : methods) solvers_.emplace_back(method, target);
    if constexpr (std::is_base_of_v<on_device, Target>) {
      on_device_ = true;
      stream_ = target.stream;
      fork_.reset(cuda_memory::create_event());
      branches_.resize(methods.size() - 1);
      for (branch& own : branches_) {
        own.stream.reset(cuda_memory::create_stream());
        own.end.reset(cuda_memory::create_event());
      }
    }
  }

  /// The slots.
  [[nodiscard]] std::size_t size() const noexcept { return solvers_.size(); }
  /// A slot's solver, as for `set_penalty` or `explain`. Throws `std::out_of_range` past the last.
  [[nodiscard]] solver& at(std::size_t slot) { return solvers_.at(slot); }
  [[nodiscard]] const solver& at(std::size_t slot) const { return solvers_.at(slot); }

  /// As for `pwls_solver`.
  void use_stream(optional_stream stream) {
    for (solver& each : solvers_) each.use_stream(stream);
    stream_ = stream;
  }

  /// As `pwls_solver::solve_async`, for 1 to `size()` problems that lie one after another in y and x. Problem
  /// i goes to slot i. `options.result` is empty, or has an element for each.
  template <class Y, class X>
  std::vector<pending> solve_async(const Y& y, X&& x, const stop_rule<real>& stop = {},
                                   const solve_options<real>& options = {}) {
    if constexpr (detail::solver_operands<Y, X, value_type>) {
      const input data(y);
      const output images(x);
      if (count_problems(data, images, options) == 1) return {solvers_[0].solve_async(y, x, stop, options)};
      // A refusal leaves a vector that is being overwritten without values, so only one that has none is.
      bool is_new = false;
      if constexpr (detail::is_dual_vector<std::remove_cvref_t<X>>)
        is_new = options.start == start::from_zero && x.state() == coherence::empty;
      const detail::intent purpose = is_new ? detail::intent::overwrite : detail::intent::modify;
      if (!on_device_) return solve_each(data, images, purpose, stop, options, host);
      const detail::call_side<cuda::stream_ref> call(stream_);
      return solve_each(data, images, purpose, stop, options, detail::side_of(call));
    } else {
      detail::refuse_operands<Y, X, value_type>();
    }
  }

 private:
  struct branch {
    detail::owned_stream stream;
    detail::owned_event end;
  };

  static void require_compatible(const std::vector<Method>& methods) {
    if (methods.empty()) throw usage_error("pwls_batch: it needs at least one method");
    for (std::size_t i = 1; i < methods.size(); ++i) {
      const Method& a = methods[i];
      for (std::size_t j = 0; j < i; ++j) {
        const Method& b = methods[j];
        const std::string pair = "pwls_batch: methods " + std::to_string(j) + " and " + std::to_string(i);
        if (a.A.rows() != b.A.rows() || a.A.columns() != b.A.columns())
          throw usage_error(pair + " differ in size");
        if (detail::share_scratch(a.A, b.A) || detail::share_scratch(a.N, b.N) ||
            (a.M && b.M && detail::share_scratch(*a.M, *b.M)))
          throw usage_error(pair + " have copies of one operator, which share their scratch");
      }
    }
  }

  [[nodiscard]] std::size_t count_problems(const input& y, const output& x,
                                           const solve_options<real>& options) const {
    const std::size_t count = columns_ == 0 ? 0 : x.size() / columns_;
    if (count == 0 || count > size() || x.size() != count * columns_ || y.size() != count * rows_) {
      throw usage_error("pwls_batch: y has " + std::to_string(y.size()) + " elements and x " +
                        std::to_string(x.size()) + ", but it takes 1 to " + std::to_string(size()) +
                        " problems of " + std::to_string(rows_) + " and " + std::to_string(columns_));
    }
    if (!options.result.empty() && options.result.size() < count)
      throw usage_error("pwls_batch: there is no room for " + std::to_string(count) + " results");
    if (count > 1 && x.overlaps(y)) throw usage_error("pwls_batch: x overlaps y");
    return count;
  }

  /// The first slot keeps to the caller's stream.
  template <class Side>
  std::vector<pending> solve_each(const input& y, const output& x, detail::intent purpose,
                                  const stop_rule<real>& stop, const solve_options<real>& options,
                                  Side side) {
    const std::size_t count = x.size() / columns_;
    const auto data = y.open("pwls_batch: y", side);
    const auto images = x.open("pwls_batch: x", side, purpose);
    const auto solve = [&](std::size_t slot) {
      return solvers_[slot].solve_async(
          data.template as<const value_type>().subspan(slot * rows_, rows_),
          images.template as<value_type>().subspan(slot * columns_, columns_), stop,
          {options.start, options.result.empty() ? options.result : options.result.subspan(slot, 1)});
    };
    if (on_device_) cuda_memory::record(fork_.get(), stream_);
    std::vector<pending> started;
    started.reserve(count);
    for (std::size_t slot = 0; slot < count; ++slot)
      started.push_back(on_device_ && slot > 0 ? launch_on_branch(slot, solve) : solve(slot));
    return started;
  }

  template <class Solve>
  pending launch_on_branch(std::size_t slot, const Solve& solve) {
    const branch& own = branches_[slot - 1];
    // Results are fetched on the caller's stream, as only that follows the replays of a capture.
    const auto join = [&] {
      solvers_[slot].use_stream(stream_);
      cuda_memory::record(own.end.get(), own.stream.get());
      cuda_memory::wait(stream_, own.end.get());
    };
    cuda_memory::wait(own.stream.get(), fork_.get());
    try {
      solvers_[slot].use_stream(own.stream.get());
      pending started = solve(slot);
      join();
      return started;
    } catch (...) {
      join();
      throw;
    }
  }

  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  bool on_device_ = false;
  optional_stream stream_;
  detail::owned_event fork_;
  std::vector<branch> branches_;
  std::vector<solver> solvers_;
};

}  // namespace residua
