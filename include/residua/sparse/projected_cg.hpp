// Conjugate gradients for a Hermitian semidefinite matrix whose null space is known.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cuda/std/span>
#include <string>
#include <utility>
#include <vector>

#include <residua/solvers/cg.hpp>
#include <residua/sparse/detail/null_program.hpp>
#include <residua/sparse/null_space.hpp>

namespace residua {

/// The result of a `cg` with a null space. Its residuals leave out the part of b - A x that lies in that
/// space.
template <class Real>
// NOLINTNEXTLINE(misc-multiple-inheritance): both are plain data.
struct projected_result : solve_result<Real>, load_balance<Real> {};

/// What `cg` returns when it is given a null space, and `compile` takes. Its members are internal.
template <class Matrix, class Preconditioner, class NullSpace>
struct projected_cg_method {
  Matrix A;
  Preconditioner M;
  NullSpace N;
  cg_options options;

  using source =
      detail::projected_cg_program<detail::operator_value_t<Matrix>, detail::access_to<Matrix>(),
                                   diagonal_operator<Preconditioner> ? detail::preconditioning::diagonal
                                                                     : detail::preconditioning::enqueued,
                                   NullSpace::capacity>;

  /// As `cg_method::with_program`.
  template <class Use>
  [[nodiscard]] auto with_program(const Use& use) const {
    return with_program(use, A);
  }

  /// Each solve tests N on the rows of `tested`.
  template <class Use, class Rows>
  [[nodiscard]] auto with_program(const Use& use, const Rows& tested) const {
    detail::require_square("cg", A.rows(), A.columns());
    const auto use_with = [&](const auto&... more) {
      return use(program::named<source>(), source::A = A, source::M = M,
                 source::N = detail::semidefinite_operator<Rows, NullSpace>{tested, N},
                 source::max_imbalance = N.max_imbalance(), more...);
    };
    if constexpr (detail::has_precise_product<Matrix>) {
      return use_with(source::precise_A = A.precise());
    } else {
      return use_with();
    }
  }
};

/// CG on a semidefinite row operator A, whose null space N is projected out of b, the guess and every
/// iteration. x comes back orthogonal to it. M is any preconditioner that `cg` takes.
template <class Matrix, class Preconditioner, class T, unsigned Capacity>
auto cg(const Matrix& A, const Preconditioner& M, const null_space<T, Capacity>& N, cg_options options = {}) {
  static_assert(detail::has_rows<Matrix>, "a matrix with a null space must be a row operator, such as CSR");
  using value = typename null_space<T, Capacity>::value_type;
  return projected_cg_method<detail::checked_t<Matrix, value>, detail::checked_t<Preconditioner, value>,
                             null_space<T, Capacity>>{detail::checked_operator<value>(A),
                                                      detail::checked_operator<value>(M), N, options};
}

/// The same with no preconditioner.
template <class Matrix, class T, unsigned Capacity>
auto cg(const Matrix& A, const null_space<T, Capacity>& N, cg_options options = {}) {
  return cg(A, no_preconditioner<T>{A.rows()}, N, options);
}

/// A `pending_solve` of a `projected_cg_solver`.
template <class T, class Source>
class pending_projected : public pending_solve<T, program::named<Source>> {
  using base = pending_solve<T, program::named<Source>>;

 public:
  /// Internal: `solve_async` makes one.
  explicit pending_projected(base solve) : base(std::move(solve)) {}

  /// As `pending_solve::get`, with the balance of b.
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): it returns the same and more.
  [[nodiscard]] projected_result<real_t<T>> get() { return {base::get(), this->scalar(Source::balance)}; }
};

/// A compiled `cg` with a null space. It is used like a `cg_solver`, and its iteration has as many kernels,
/// or one more for a preconditioner that is a row operator and not diagonal.
///
/// The stop rule holds for the part of b - A x that is orthogonal to the null space. A solve that meets it,
/// or runs a fixed budget, still ends as `infeasible` if b is out of balance; see `null_space_options`. x is
/// then the least-squares solution. It ends as `breakdown` if A has changed so that the vectors are no longer
/// null, or if they are too far from null for this x.
template <class Method>
class projected_cg_solver : public program_solver<detail::operator_value_t<decltype(Method::A)>,
                                                  program::named<typename Method::source>> {
  using source = typename Method::source;
  using real = typename source::real;

 public:
  /// The type of the elements of b and x.
  using value_type = detail::operator_value_t<decltype(Method::A)>;
  /// What `solve_async` returns.
  using pending = pending_projected<value_type, source>;

  /// As for `cg_solver`.
  template <class Target>
  projected_cg_solver(const Method& method, const Target& target);

  /// As `cg_solver::solve_async`. If `balance` is not empty, its first element receives that of b, on the
  /// solver's side.
  template <class B, class X>
  pending solve_async(const B& b, X&& x, const stop_rule<real>& stop = {},
                      const solve_options<real>& options = {},
                      cuda::std::span<load_balance<real>> balance = {}) {
    if constexpr (detail::solver_operands<B, X, value_type>) {
      return pending(this->launch(x, stop, options, source::b = b, source::balance_log = balance));
    } else {
      detail::refuse_operands<B, X, value_type>();
    }
  }

  /// As `solve_async`, and waits for the result.
  template <class B, class X>
  [[nodiscard]] projected_result<real> solve(const B& b, X&& x, const stop_rule<real>& stop = {},
                                             const solve_options<real>& options = {}) {
    return solve_async(b, x, stop, options).get();
  }

  /// As `cg_solver::rebind`.
  void rebind(const Method& method) { this->rebind_method(method); }
};

template <class Method>
template <class Target>
projected_cg_solver<Method>::projected_cg_solver(const Method& method, const Target& target)
    : projected_cg_solver::program_solver(method, target, method.options.history) {}

/// A `pending_columns` of a `projected_columns_solver`.
template <class T, class Source>
class pending_projected_columns : public pending_columns<T, program::named<Source>> {
  using base = pending_columns<T, program::named<Source>>;

 public:
  /// Internal: `solve_async` makes one.
  explicit pending_projected_columns(base solve) : base(std::move(solve)) {}

  /// As `pending_columns::get`, with the balance of each column.
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): it returns the same and more.
  [[nodiscard]] std::vector<projected_result<real_t<T>>> get() {
    const auto balances = this->scalars(Source::balance);
    std::vector<projected_result<real_t<T>>> results;
    for (const auto& result : base::get()) results.push_back({result, balances[results.size()]});
    return results;
  }
};

/// A `columns_solver` with a null space. Each column is judged as by a `projected_cg_solver`.
template <class Method>
class projected_columns_solver : public columns_solver<Method> {
  using base = columns_solver<Method>;
  using source = typename Method::source;
  using real = typename source::real;

 public:
  using base::base;
  /// What `solve_async` returns.
  using pending = pending_projected_columns<typename base::value_type, source>;

  /// As `columns_solver::solve_async`. `balances`, unless it is empty, needs an element for each column.
  template <class B, class X>
  pending solve_async(const B& b, X&& x, const stop_rule<real>& stop = {},
                      const solve_options<real>& options = {},
                      cuda::std::span<load_balance<real>> balances = {}) {
    if constexpr (detail::solver_operands<B, X, typename base::value_type>) {
      balances = this->one_for_each_column("balances", balances);
      return pending(this->launch_columns(b, x, stop, options, source::balance_log = balances));
    } else {
      detail::refuse_operands<B, X, typename base::value_type>();
    }
  }

  /// As `solve_async`, and waits for the results.
  template <class B, class X>
  [[nodiscard]] std::vector<projected_result<real>> solve(const B& b, X&& x, const stop_rule<real>& stop = {},
                                                          const solve_options<real>& options = {}) {
    return solve_async(b, x, stop, options).get();
  }
};

/// Compiles CG with a null space for `on_host` or `on_device`.
template <class Matrix, class Preconditioner, class NullSpace, class Target>
auto compile(const projected_cg_method<Matrix, Preconditioner, NullSpace>& method, const Target& target) {
  return projected_cg_solver<projected_cg_method<Matrix, Preconditioner, NullSpace>>(method, target);
}

/// The same for several right-hand sides.
template <class Matrix, class Preconditioner, class NullSpace, class Target>
auto compile(const projected_cg_method<Matrix, Preconditioner, NullSpace>& method,
             const in_columns<Target>& target) {
  return projected_columns_solver<projected_cg_method<Matrix, Preconditioner, NullSpace>>(method, target);
}

}  // namespace residua
