// What the solvers that are programs have in common: how a solve starts, and how its result is fetched.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <residua/core/detail/exact_host_math.hpp>
#include <residua/program.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/validate_rule.hpp>
#include <residua/solvers/solve_options.hpp>
#include <residua/stop/detail/convergence.hpp>
#include <residua/stop/solve_result.hpp>
#include <residua/stop/stop_rule.hpp>

namespace residua {
namespace detail {

/// The symbols that every solver's program has.
template <class T>
struct solver_symbols {
  using real = real_t<T>;
  static constexpr program::inout<"x", T> x{};
  static constexpr program::parameter<"rule", resolved_rule<real>> rule{};
  static constexpr program::parameter<"from zero", bool> from_zero{};
  static constexpr program::scalar<"outcome", solve_result<real>> result{};
  static constexpr program::log_vector<"result", solve_result<real>> result_log{};
  static constexpr program::log_vector<"history", double> history{};
};

struct times_diagonal {
  template <class Diagonal, class T>
  RESIDUA_HOST_DEVICE T operator()(const Diagonal& M, std::size_t i, const T& value) const {
    return M.times(i, value);
  }
};

template <class Method, class Target>
auto compile_method(const Method& method, const Target& target) {
  if constexpr (!std::is_base_of_v<on_device, Target>) require_exact_host_math<Method>();
  return method.with_program(
      [&](const auto& text, const auto&... arguments) { return compile(text, target, arguments...); });
}

}  // namespace detail

/// A solve that may still be running. The next solve of the same solver overwrites what is on the device, so
/// call `get` before that, or give each solve a `solve_options::result`.
template <class T, class Program>
class pending_solve {
 public:
  /// Internal: `solve_async` makes one.
  pending_solve(program::outcome<Program> outcome, detail::buffer<double> history)
      : outcome_(std::move(outcome)), history_(std::move(history)) {}

  /// Waits for the solver's stream. Throws `usage_error` during a capture, or if the result was overwritten.
  [[nodiscard]] solve_result<real_t<T>> get() { return outcome_.get(detail::solver_symbols<T>::result); }

  /// The history that the solver was asked to keep: a value for the start and one for each iteration, as far
  /// as there was room. Waits and throws like `get`.
  [[nodiscard]] std::vector<double> history() { return history_of(0, 1, get().iterations); }

 protected:
  [[nodiscard]] std::vector<double> history_of(std::size_t column, std::size_t columns,
                                               std::size_t iterations) {
    const std::size_t room = history_.size() / columns;
    const auto kept = history_.span().subspan(column * room, std::min(room, iterations + 1));
    if (!outcome_.is_latest()) throw usage_error("a later solve has overwritten the history of this one");
    const auto stream = outcome_.stream();
    return stream ? detail::downloaded(kept, *stream) : detail::downloaded(kept, host);
  }

  template <class Symbol>
  [[nodiscard]] auto scalar(Symbol symbol) {
    return outcome_.get(symbol);
  }
  template <class Symbol>
  [[nodiscard]] auto scalars(Symbol symbol) {
    return outcome_.get_columns(symbol);
  }

 private:
  program::outcome<Program> outcome_;
  detail::buffer<double> history_;
};

/// The base of `cg_solver`, `columns_solver` and `pwls_solver`. Its protected members are internal.
template <class T, class Program>
class program_solver {
 public:
  /// What `solve_async` returns.
  using pending = pending_solve<T, Program>;

  /// These six are as in `program::compiled`. The workspace includes the history.
  [[nodiscard]] std::string explain() const { return compiled_.explain(); }
  [[nodiscard]] lowering chosen_lowering() const { return compiled_.chosen_lowering(); }
  [[nodiscard]] std::uint32_t capacity() const { return compiled_.capacity(); }
  [[nodiscard]] std::vector<cudaGraph_t> graphs() const { return compiled_.graphs(); }
  [[nodiscard]] std::size_t workspace_bytes() const { return compiled_.workspace_bytes() + history_.bytes(); }
  void use_stream(optional_stream stream) { compiled_.use_stream(stream); }

 protected:
  using real = real_t<T>;
  using symbols = detail::solver_symbols<T>;

  template <class Method, class Target>
  program_solver(const Method& method, const Target& target, std::size_t history_length)
      : compiled_(detail::compile_method(method, target)), unknowns_(method.A.columns()) {
    // A product that would wrap stays too long to be allocated.
    history_length = std::min(history_length, SIZE_MAX / compiled_.column_count()) * compiled_.column_count();
    if constexpr (requires { detail::in_full(target); }) {
      history_ = {history_length, target};
    } else {
      history_ = {history_length, host};  // As for `side_by_side`, whose operands are the host's.
    }
    compiled_.bind(symbols::history = history_.span());
  }

  template <class X, class... Arguments>
  pending_solve<T, Program> launch(X& x, const stop_rule<real>& stop, const solve_options<real>& options,
                                   const Arguments&... given) {
    const detail::resolved_rule<real> rule = resolve(stop);
    const auto run = [&](auto&& memory) -> pending_solve<T, Program> {
      return {compiled_.launch(symbols::x = memory, symbols::rule = rule,
                               symbols::from_zero = options.start == start::from_zero,
                               symbols::result_log = options.result, given...),
              history_};
    };
    if constexpr (detail::is_dual_vector<X>) {
      // A refusal unwinds through the guard, which leaves x without values again.
      if (options.start == start::from_zero && x.state() == coherence::empty) {
        const auto stream = compiled_.stream();
        return stream ? run(x.overwrite(*stream).span()) : run(x.overwrite(host).span());
      }
    }
    return run(x);
  }

  [[nodiscard]] std::size_t unknowns() const noexcept { return unknowns_; }

  template <class Argument>
  void bind(const Argument& given) {
    compiled_.bind(given);
  }

  template <class Method>
  void rebind_method(const Method& method) {
    static_cast<void>(method.with_program(
        [&](const auto& /*text*/, const auto&... given) { return (compiled_.rebind(given...), true); }));
  }

  [[nodiscard]] const program::compiled<Program>& plan() const noexcept { return compiled_; }

  /// For the solves that are products of an operator. Any other brings its own rule and start.
  void bind_product_rule(const stop_rule<real>& stop) {
    compiled_.bind(symbols::rule = resolve(stop), symbols::from_zero = true);
  }

 private:
  [[nodiscard]] detail::resolved_rule<real> resolve(const stop_rule<real>& stop) const {
    detail::validate_rule(stop, "solver");
    detail::resolved_rule<real> rule = detail::resolve(stop, unknowns_);
    if (stop.max_iterations != stop_rule<real>::automatic_limit && stop.max_iterations > capacity()) {
      throw usage_error("solver: the gated lowering was compiled with a capacity of " +
                        std::to_string(capacity()) + " iterations, so it cannot run " +
                        std::to_string(stop.max_iterations));
    }
    rule.max_iterations = std::min(rule.max_iterations, capacity());
    return rule;
  }

  program::compiled<Program> compiled_;
  std::size_t unknowns_;
  detail::buffer<double> history_;
};

}  // namespace residua
