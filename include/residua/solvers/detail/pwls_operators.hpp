// The parts of a PWLS problem, as the operators that its program binds.
#pragma once

#include <cstddef>
#include <cuda/std/span>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include <residua/program/operator.hpp>
#include <residua/solvers/sample_weights.hpp>

namespace residua::detail {

/// Stands for an operator that was not given.
struct absent {};

template <class Operator>
inline constexpr bool is_given = !std::is_same_v<Operator, absent>;

/// Refuses a penalty that is for an image of another size.
template <class Penalty>
void require_suitable_penalty([[maybe_unused]] const Penalty& penalty,
                              [[maybe_unused]] std::size_t unknowns) {
  if constexpr (requires { penalty.shape(); }) {
    std::size_t images = 1;
    if constexpr (requires { penalty.images(); }) images = penalty.images();
    if (images * penalty.shape().pixels() == unknowns) return;
    throw usage_error(
        "pwls: the penalty is for " + (images == 1 ? "an image" : std::to_string(images) + " images") +
        " of " + to_string(penalty.shape()) + ", but \"A\" has " + std::to_string(unknowns) + " columns");
  }
}

template <class Operator>
struct enqueued_adjoint {
  using value_type = operator_value_t<Operator>;
  Operator A;

  [[nodiscard]] std::size_t rows() const { return A.columns(); }
  [[nodiscard]] std::size_t columns() const { return A.rows(); }
  template <class... SideAndGate>
  auto apply(cuda::std::span<const value_type> y, cuda::std::span<value_type> x, SideAndGate... where) const
      -> decltype(A.apply_adjoint(y, x, where...)) {
    return A.apply_adjoint(y, x, where...);
  }
};

template <class Operator>
auto adjoint_of(const Operator& A) {
  if constexpr (requires { A.adjoint(); }) {
    return A.adjoint();
  } else {
    return enqueued_adjoint<Operator>{A};
  }
}

template <class T>
struct weighting {
  using value_type = T;
  sample_weights<real_t<T>> given;
  weight_rows<real_t<T>> in_use;
  std::size_t samples;

  [[nodiscard]] std::size_t rows() const { return samples; }
  [[nodiscard]] std::size_t columns() const { return samples; }
  [[nodiscard]] weight_rows<real_t<T>> view() const { return in_use; }
  template <class Side>
  [[nodiscard]] auto open(Side side) const {
    return given.open(side);
  }
};

/// The weights of the normal operator if it has any, so that the two cannot disagree, and else those given.
template <class Matrix, class Real, class Normal>
weighting<operator_value_t<Matrix>> weighting_of(const Matrix& A, const sample_weights<Real>& W,
                                                 [[maybe_unused]] const Normal& N) {
  weight_rows<Real> in_use = W.view();
  if constexpr (requires { N.weights(); }) {
    if (W.size() > 0)
      throw usage_error("pwls: the normal operator has the weights, so leave out with_weights");
    in_use = {N.weights().data(), N.weights().size()};
  }
  std::size_t samples = A.rows();
  if constexpr (requires { A.samples(); }) samples = A.samples();
  if (in_use.weights != nullptr && in_use.period != samples && in_use.period != A.rows()) {
    throw usage_error("pwls: there are " + std::to_string(in_use.period) + " weights, but \"A\" has " +
                      std::to_string(samples) + " samples");
  }
  return {W, in_use, A.rows()};
}

/// As `normal_trust` takes it.
template <class Normal>
double accuracy_of([[maybe_unused]] const Normal& N) {
  if constexpr (requires { N.accuracy(); }) {
    return N.accuracy();
  } else {
    return 0;
  }
}

/// A preconditioner can change the x that a singular problem converges to. One that knows when has a
/// `data_strength()`: a span of one element on its side, with `determines_image(penalty terms, |g(0)|)`.
template <class Preconditioner>
struct strength_of {
  using type = absent;
};
template <class Preconditioner>
  requires requires(const Preconditioner& M) { M.data_strength(); }
struct strength_of<Preconditioner> {
  using type = typename decltype(std::declval<const Preconditioner&>().data_strength())::value_type;
};

/// A preconditioner that may be missing, in which case no included pass uses it.
template <class Operator>
struct optional_operator {
  using value_type = operator_value_t<Operator>;
  std::optional<Operator> M;

  [[nodiscard]] std::size_t rows() const { return M ? M->rows() : 0; }
  [[nodiscard]] std::size_t columns() const { return M ? M->columns() : 0; }
  [[nodiscard]] std::string explain() const {
    if constexpr (requires { M->explain(); })
      return M ? M->explain() : "";
    else
      return "";
  }
  [[nodiscard]] auto view() const
    requires row_operator<Operator>
  {
    return M ? view_of(*M) : view_t<Operator>{};
  }
  template <class Side>
    requires requires(const Operator& given, Side side) { given.open(side); }
  [[nodiscard]] auto open(Side side) const {
    return M ? std::optional(M->open(side)) : std::nullopt;
  }
  template <class... SideAndGate>
  auto apply(cuda::std::span<const value_type> x, cuda::std::span<value_type> y, SideAndGate... where) const
      -> decltype(M->apply(x, y, where...)) {
    if (M) M->apply(x, y, where...);
  }
};

}  // namespace residua::detail
