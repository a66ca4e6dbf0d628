// A solver for several right-hand sides at once.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <residua/program.hpp>
#include <residua/solvers/detail/misuse.hpp>
#include <residua/solvers/program_solver.hpp>

namespace residua {

/// As `pending_solve`, for each column.
template <class T, class Program>
class pending_columns : pending_solve<T, Program> {
  using base = pending_solve<T, Program>;

 public:
  /// Internal: `solve_async` makes one.
  explicit pending_columns(base solve) : base(std::move(solve)) {}

  /// A result for each column. Waits and throws like `pending_solve::get`.
  [[nodiscard]] std::vector<solve_result<real_t<T>>> get() {
    return scalars(detail::solver_symbols<T>::result);
  }

  /// As `pending_solve::history`. Columns count from 0.
  [[nodiscard]] std::vector<double> history(std::size_t column) {
    const auto results = get();
    if (column >= results.size()) {
      throw usage_error("solver: there is no column " + std::to_string(column) + " among " +
                        std::to_string(results.size()) + ", counted from 0");
    }
    return this->history_of(column, results.size(), results[column].iterations);
  }

  /// Internal: any scalar of the program.
  using base::scalars;
};

/// What `compile(cg(A, M), in_columns(k, side))` returns: it solves A X = B for k columns, which share each
/// iteration's pass over A. Each has its own steps, tests and result, as if it were solved alone, and costs
/// nothing once it has ended. An enqueued operator is applied to one column after another.
///
/// It owns k times the workspace of a `cg_solver`, and up to k + 7 vectors more for a matrix whose reads are
/// scattered. It is like that solver in all else, but is no operator.
template <class Method>
class columns_solver : public program_solver<detail::operator_value_t<decltype(Method::A)>,
                                             program::named<typename Method::source>> {
  using source = typename Method::source;

 public:
  /// The type of the elements of B and X.
  using value_type = detail::operator_value_t<decltype(Method::A)>;
  /// What `solve_async` returns.
  using pending = pending_columns<value_type, program::named<source>>;

 private:
  using real = real_t<value_type>;

 public:
  /// As for `cg_solver`.
  template <class Target>
  columns_solver(const Method& method, const in_columns<Target>& target);

  /// As `cg_solver::solve_async`. B and X hold one column after another, and an mdspan of two dimensions must
  /// be `layout_left`, with a row for each of A. The rule and the start hold for each column, and
  /// `options.result`, unless it is empty, needs an element for each.
  template <class B, class X>
  pending solve_async(const B& b, X&& x, const stop_rule<real>& stop = {},
                      const solve_options<real>& options = {}) {
    if constexpr (detail::solver_operands<B, X, value_type>) {
      return launch_columns(b, x, stop, options);
    } else {
      detail::refuse_operands<B, X, value_type>();
    }
  }

  /// As `solve_async`, and waits for the results.
  template <class B, class X>
  [[nodiscard]] std::vector<solve_result<real>> solve(const B& b, X&& x, const stop_rule<real>& stop = {},
                                                      const solve_options<real>& options = {}) {
    return solve_async(b, x, stop, options).get();
  }

  /// As `cg_solver::rebind`.
  void rebind(const Method& method) { this->rebind_method(method); }

  /// The number of columns of B and X.
  [[nodiscard]] std::size_t right_hand_sides() const noexcept { return count_; }

 protected:
  template <class B, class X, class... Arguments>
  pending launch_columns(const B& b, X& x, const stop_rule<real>& stop, solve_options<real> options,
                         const Arguments&... given) {
    require_columns("b", b);
    require_columns("x", x);
    options.result = one_for_each_column("result", options.result);
    return pending(this->launch(x, stop, options, source::b = b, given...));
  }

  /// The part of an optional output that the columns write.
  template <class Element>
  [[nodiscard]] cuda::std::span<Element> one_for_each_column(const char* name,
                                                             cuda::std::span<Element> given) const {
    if (given.empty()) return given;
    if (given.size() >= count_) return given.first(count_);
    throw usage_error("solver: \"" + std::string(name) + "\" has " + std::to_string(given.size()) +
                      " elements where " + std::to_string(count_) + " are needed, one for each column");
  }

 private:
  /// Elsewhere an mdspan counts in the order of memory, which here would mix the columns up.
  template <class V>
  void require_columns([[maybe_unused]] const char* name, [[maybe_unused]] const V& view) const {
    if constexpr (detail::dense_mdspan<V>) {
      if constexpr (V::rank() == 2) {
        if (count_ == 1 || view.size() == 0) return;
        if (std::cmp_equal(view.extent(1), count_) && (view.extent(0) == 1 || view.stride(0) == 1)) return;
        throw usage_error("solver: \"" + std::string(name) + "\" must have " + std::to_string(count_) +
                          " columns that lie one after another, as in layout_left");
      }
    }
  }

  std::size_t count_;
};

template <class Method>
template <class Target>
columns_solver<Method>::columns_solver(const Method& method, const in_columns<Target>& target)
    : columns_solver::program_solver(method, target, method.options.history), count_(target.columns()) {
  if (this->plan().column_count() != count_) throw usage_error("solver: this target takes only one column");
}

}  // namespace residua
