// Penalised weighted least squares: the x that minimises |y - A x|_W^2 / 2 + R(x).
#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include <residua/program.hpp>
#include <residua/solvers/detail/misuse.hpp>
#include <residua/solvers/detail/pwls_operators.hpp>
#include <residua/solvers/detail/pwls_program.hpp>
#include <residua/solvers/program_solver.hpp>
#include <residua/solvers/sample_weights.hpp>

namespace residua {

/// What `pwls` returns and `compile` takes. `with_weights`, `with_normal`, `with_preconditioner` and
/// `with_history` each return a changed copy; its other members are internal.
template <class Matrix, class Penalty, class Normal = detail::absent, class Preconditioner = detail::absent>
struct pwls_method {
  using value_type = detail::operator_value_t<Matrix>;
  using penalty_type = Penalty;
  using source = detail::pwls_program<value_type, decltype(std::declval<Penalty>().terms()),
                                      detail::is_given<Normal>, detail::is_given<Preconditioner>,
                                      typename detail::strength_of<Preconditioner>::type>;

  Matrix A;
  Penalty R;
  sample_weights<real_t<value_type>> W{};
  Normal N{};
  std::optional<Preconditioner> M{};
  std::size_t history = 0;

  /// One for each row of A or, if A has `samples()` as a SENSE operator does, for each of those.
  [[nodiscard]] pwls_method with_weights(const sample_weights<real_t<value_type>>& weights) const {
    return {A, R, weights, N, M, history};
  }

  /// An operator for A^H W A that is faster than the three, such as `normal_operator`. Iterations use it, and
  /// the result is still measured with A. If it has `weights()`, those are the weights. If it is only close,
  /// give it an `accuracy()` that bounds its relative error: CG then restarts before it amplifies that error.
  template <class Given>
  [[nodiscard]] pwls_method<Matrix, Penalty, detail::checked_t<Given, value_type>, Preconditioner>
  with_normal(const Given& normal) const {
    return {A, R, W, detail::checked_operator<value_type>(normal), M, history};
  }

  /// A Hermitian positive definite operator near the inverse of the cost's Hessian. Where that is singular,
  /// it decides which minimiser is found; so a `circulant_preconditioner` is left out of such a solve.
  template <class Given>
  [[nodiscard]] auto with_preconditioner(const Given& preconditioner) const {
    return with_preconditioner(std::optional<Given>(preconditioner));
  }
  /// The same or none, in one type of solver.
  template <class Given>
  [[nodiscard]] pwls_method<Matrix, Penalty, Normal, detail::checked_t<Given, value_type>>
  with_preconditioner(const std::optional<Given>& preconditioner) const {
    if (!preconditioner) return {A, R, W, N, std::nullopt, history};
    return {A, R, W, N, detail::checked_operator<value_type>(*preconditioner), history};
  }

  /// Keeps the cost at the first `length` iterates, from iterate 0. Each costs a product with A.
  [[nodiscard]] pwls_method with_history(std::size_t length) const { return {A, R, W, N, M, length}; }

  /// Returns `use(program, arguments...)`, which are what `compile` takes for any program.
  template <class Use>
  [[nodiscard]] auto with_program(const Use& use) const {
    detail::require_suitable_penalty(R, A.columns());
    const program::named<source> text(detail::pwls_switches{R.is_quadratic(), M.has_value(), history > 0});
    const auto with = [&](const auto&... more) {
      return use(text, source::A = A, source::AH = detail::adjoint_of(A),
                 source::W = detail::weighting_of(A, W, N), source::R = R.terms(),
                 source::accuracy = detail::accuracy_of(N), more...);
    };
    const auto with_any_M = [&](const auto&... more) {
      if constexpr (source::may_leave_out_M) {
        return with(source::M = detail::optional_operator<Preconditioner>{M},
                    source::strength = M ? M->data_strength() : decltype(M->data_strength()){}, more...);
      } else if constexpr (detail::is_given<Preconditioner>) {
        return with(source::M = detail::optional_operator<Preconditioner>{M}, more...);
      } else {
        return with(more...);
      }
    };
    if constexpr (detail::is_given<Normal>) {
      return with_any_M(source::N = N);
    } else {
      return with_any_M();
    }
  }
};

/// PWLS for an operator A that has `apply_adjoint`, or an `adjoint()` that is any operator. R is a
/// `roughness_penalty` or a `tikhonov_penalty`. The weights are 1, and there is no preconditioner. The line
/// search takes one step for a quadratic penalty, where it is exact, and three otherwise.
template <class Matrix, class Penalty>
auto pwls(const Matrix& A, const Penalty& R) {
  using T = typename detail::first_value<Matrix>::type;
  return pwls_method<detail::checked_t<Matrix, T>, Penalty>{detail::checked_operator<T>(A), R};
}

/// A `pending_solve` of PWLS.
template <class T, class Source>
class pending_pwls : public pending_solve<T, program::named<Source>> {
 public:
  /// Internal: `solve_async` makes one.
  pending_pwls(pending_solve<T, program::named<Source>> solve, bool has_preconditioner)
      : pending_pwls::pending_solve(std::move(solve)), has_preconditioner_(has_preconditioner) {}

  /// Whether the solver has a preconditioner, and this solve applied it. Waits and throws like `get`.
  [[nodiscard]] bool preconditioned() {
    if constexpr (Source::may_leave_out_M) {
      return has_preconditioner_ && this->scalar(Source::undetermined) == 0;
    } else {
      return has_preconditioner_;
    }
  }

 private:
  bool has_preconditioner_;
};

/// A compiled `pwls`. Its residual is the norm of the cost's gradient, recomputed from x, and a relative one
/// is measured against that at x = 0. See `program::compiled` for its life.
template <class Method>
class pwls_solver
    : public program_solver<typename Method::value_type, program::named<typename Method::source>> {
  using source = typename Method::source;
  using value_type = typename Method::value_type;
  using real = real_t<value_type>;

 public:
  /// What `solve_async` returns.
  using pending = pending_pwls<value_type, source>;

  /// As for `cg_solver`.
  template <class Target>
  pwls_solver(const Method& method, const Target& target);

  /// Starts to solve for the data y, and returns a `pending_pwls`; as `cg_solver::solve_async`.
  template <class Y, class X>
  pending solve_async(const Y& y, X&& x, const stop_rule<real>& stop = {},
                      const solve_options<real>& options = {}) {
    if constexpr (detail::solver_operands<Y, X, value_type>) {
      return pending(this->launch(x, stop, options, source::y = y), has_preconditioner_);
    } else {
      detail::refuse_operands<Y, X, value_type>();
    }
  }

  /// As `solve_async`, and waits for the result.
  template <class Y, class X>
  [[nodiscard]] solve_result<real> solve(const Y& y, X&& x, const stop_rule<real>& stop = {},
                                         const solve_options<real>& options = {}) {
    return solve_async(y, x, stop, options).get();
  }

  /// Changes beta or delta for later solves. Throws `usage_error` if the solver was compiled with the
  /// one-step line search of a quadratic penalty, and this one is not.
  void set_penalty(const typename Method::penalty_type& penalty) {
    require_line_search_for(penalty);
    this->bind(source::R = penalty.terms());
  }

  /// As `cg_solver::rebind`, with the weights and the penalty too.
  void rebind(const Method& method) {
    require_line_search_for(method.R);
    if (method.M.has_value() != has_preconditioner_)
      throw usage_error("pwls: a preconditioner cannot be added or removed");
    this->rebind_method(method);
  }

 private:
  void require_line_search_for(const typename Method::penalty_type& penalty) const {
    detail::require_suitable_penalty(penalty, this->unknowns());
    if (quadratic_ && !penalty.is_quadratic())
      throw usage_error("pwls: the solver was compiled for a quadratic penalty");
  }

  bool quadratic_;
  bool has_preconditioner_;
};

template <class Method>
template <class Target>
pwls_solver<Method>::pwls_solver(const Method& method, const Target& target)
    : pwls_solver::program_solver(method, target, method.history),
      quadratic_(method.R.is_quadratic()),
      has_preconditioner_(method.M.has_value()) {}

/// Compiles PWLS for `on_host` or `on_device`.
template <class Matrix, class Penalty, class Normal, class Preconditioner, class Target>
auto compile(const pwls_method<Matrix, Penalty, Normal, Preconditioner>& method, const Target& target) {
  return pwls_solver<pwls_method<Matrix, Penalty, Normal, Preconditioner>>(method, target);
}

}  // namespace residua
