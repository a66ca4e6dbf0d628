// Conjugate gradients for a Hermitian definite operator, with no read-back between iterations.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

#include <residua/program.hpp>
#include <residua/runtime/detail/require_square.hpp>
#include <residua/solvers/columns_solver.hpp>
#include <residua/solvers/detail/cg_program.hpp>
#include <residua/solvers/detail/misuse.hpp>
#include <residua/solvers/no_preconditioner.hpp>
#include <residua/solvers/program_solver.hpp>

namespace residua {

template <class Matrix, class Preconditioner>
class cg_solver;

namespace detail {

template <class Operator>
inline constexpr bool is_cg_solver = false;
template <class Matrix, class Preconditioner>
inline constexpr bool is_cg_solver<cg_solver<Matrix, Preconditioner>> = true;

}  // namespace detail

/// The choices of `cg` that are fixed by compiling.
struct cg_options {
  /// How many relative residuals to keep. They are the updated ones, but recomputed at the start, at the end
  /// and at each restart.
  std::size_t history = 0;
};

/// What `cg` returns and `compile` takes. Its members are internal.
template <class Matrix, class Preconditioner>
struct cg_method {
  Matrix A;
  Preconditioner M;
  cg_options options;

  using source = detail::cg_program<detail::operator_value_t<Matrix>, detail::access_to<Matrix>(),
                                    detail::preconditioning_of<Preconditioner>()>;

  /// Returns `use(program, arguments...)`, which are what `compile` takes for any program.
  template <class Use>
  [[nodiscard]] auto with_program(const Use& use) const {
    detail::require_square("cg", A.rows(), A.columns());
    if constexpr (detail::has_precise_product<Matrix>) {
      return use(program::named<source>(), source::A = A, source::M = M, source::precise_A = A.precise());
    } else {
      return use(program::named<source>(), source::A = A, source::M = M);
    }
  }
};

/// CG on A with the preconditioner M. Each is a row operator or an enqueued one, Hermitian, and positive or
/// negative definite; see <residua/program/operator.hpp>.
template <class Matrix, class Preconditioner>
  requires(!std::is_same_v<Preconditioner, cg_options>)
auto cg(const Matrix& A, const Preconditioner& M, cg_options options = {}) {
  static_assert(
      !detail::is_cg_solver<Matrix>,
      "a solver can be the preconditioner of cg but not its matrix, as the residual needs exact products");
  using T = typename detail::first_value<Matrix, Preconditioner>::type;
  return cg_method<detail::checked_t<Matrix, T>, detail::checked_t<Preconditioner, T>>{
      detail::checked_operator<T>(A), detail::checked_operator<T>(M), options};
}

/// CG with no preconditioner.
template <class Matrix>
auto cg(const Matrix& A, cg_options options = {}) {
  if constexpr (detail::sized_operator<Matrix>) {
    return cg(A, no_preconditioner<typename Matrix::value_type>{A.rows()}, options);
  } else {
    return cg(detail::checked_operator<typename detail::first_value<Matrix>::type>(A), options);
  }
}

/// A compiled `cg`. It allocates when it is built and never while it runs. See `program::compiled` for its
/// life. It is also an enqueued operator, near the inverse of A, and so can precondition another solver.
///
/// It owns four vectors, and one more for a preconditioner that is a row operator and not diagonal. An
/// iteration is three kernels if the product with A is one. An enqueued preconditioner adds a fourth, and its
/// own. Copies share the workspace, the stream and the last result.
///
/// The gated lowering refuses a `max_iterations` above its capacity, and lowers the default limit to it. A
/// solve that restarts many times can run out sooner, and also ends as `iteration_limit`.
template <class Matrix, class Preconditioner = no_preconditioner<typename Matrix::value_type>>
class cg_solver : public program_solver<detail::operator_value_t<Matrix>,
                                        program::named<typename cg_method<Matrix, Preconditioner>::source>> {
  using source = typename cg_method<Matrix, Preconditioner>::source;
  using real = real_t<typename Matrix::value_type>;

 public:
  /// The type of the elements of b and x.
  using value_type = detail::operator_value_t<Matrix>;

  /// `target` is `on_host` or `on_device`. This is where the kernels are instantiated, which takes the
  /// compiler many seconds: `extern template` confines that to one file.
  template <class Target>
  cg_solver(const cg_method<Matrix, Preconditioner>& method, const Target& target);

  /// Starts to solve A x = b, and returns a `pending_solve`. b and x are dual vectors, or spans or mdspans on
  /// the solver's side, and must not overlap. On a named stream the call only enqueues, and may be captured.
  /// Throws `usage_error`, naming the operand, before any work.
  template <class B, class X>
  typename cg_solver::pending solve_async(const B& b, X&& x, const stop_rule<real>& stop = {},
                                          const solve_options<real>& options = {}) {
    if constexpr (detail::solver_operands<B, X, value_type>) {
      return this->launch(x, stop, options, source::b = b);
    } else {
      detail::refuse_operands<B, X, value_type>();
    }
  }

  /// As `solve_async`, and waits for the result.
  template <class B, class X>
  [[nodiscard]] solve_result<real> solve(const B& b, X&& x, const stop_rule<real>& stop = {},
                                         const solve_options<real>& options = {}) {
    return solve_async(b, x, stop, options).get();
  }

  /// Later solves use the operators of `method`; see `program::compiled::rebind`. The options stay. The
  /// workspace grows only for a CSR matrix with long rows, or with scattered reads of several columns.
  void rebind(const cg_method<Matrix, Preconditioner>& method) { this->rebind_method(method); }

  /// Both are the order of A.
  [[nodiscard]] std::size_t rows() const noexcept { return this->unknowns(); }
  [[nodiscard]] std::size_t columns() const noexcept { return this->unknowns(); }

  /// Solves A x = b from zero on `side`, by the default rule or that of `applied_with`. The status is
  /// dropped.
  template <class Side>
  void apply(const detail::operand_ref<const value_type>& b, const detail::operand_ref<value_type>& x,
             const Side& side) const {
    this->plan().apply_between(ends(), b, x, side);
  }

  /// A copy whose `apply` stops by this rule.
  [[nodiscard]] cg_solver applied_with(const stop_rule<real>& stop) const {
    cg_solver copy = *this;
    copy.bind_product_rule(stop);
    return copy;
  }

  /// Internal: see <residua/program/operator.hpp>.
  template <class Side>
  [[nodiscard]] std::shared_ptr<const void> open(Side side) const {
    return this->plan().open_between(ends(), side);
  }

 private:
  static program::detail::product_ends ends() {
    using vectors = program::detail::externals_t<program::named<source>>;
    return {vectors::template position<std::remove_const_t<decltype(source::b)>>(),
            vectors::template position<std::remove_const_t<decltype(source::x)>>()};
  }
};

template <class Matrix, class Preconditioner>
template <class Target>
cg_solver<Matrix, Preconditioner>::cg_solver(const cg_method<Matrix, Preconditioner>& method,
                                             const Target& target)
    : cg_solver::program_solver(method, target, method.options.history) {
  this->bind_product_rule({});
}

/// Compiles CG for `on_host` or `on_device`.
template <class Matrix, class Preconditioner, class Target>
cg_solver<Matrix, Preconditioner> compile(const cg_method<Matrix, Preconditioner>& method,
                                          const Target& target) {
  return {method, target};
}

/// The same for several right-hand sides.
template <class Matrix, class Preconditioner, class Target>
columns_solver<cg_method<Matrix, Preconditioner>> compile(const cg_method<Matrix, Preconditioner>& method,
                                                          const in_columns<Target>& target) {
  return {method, target};
}

}  // namespace residua
