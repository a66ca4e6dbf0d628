// A penalty on the differences between neighbouring pixels.
#pragma once

#include <cmath>
#include <cstddef>
#include <string_view>

#include <residua/algebra/detail/operation.hpp>
#include <residua/core/annotations.hpp>
#include <residua/core/number.hpp>
#include <residua/image/detail/stencil.hpp>
#include <residua/image/image_shape.hpp>
#include <residua/image/potentials.hpp>
#include <residua/solvers/detail/line_terms.hpp>

namespace residua {
namespace detail {

/// One pixel's terms of the value: sum over d of psi((C_d x)[i]).
template <class Potential>
struct roughness_value {
  Potential potential;

  template <class T, unsigned Axes>
  RESIDUA_HOST_DEVICE real_t<T> operator()(const neighbourhood<T, Axes>& x) const {
    real_t<T> total = 0;
    RESIDUA_UNROLL
    for (unsigned d = 0; d < Axes; ++d)
      total += static_cast<real_t<T>>(potential.value(x.centre - x.before[d]));
    return total;
  }
};

/// One pixel of the gradient. C^H v is v[i] - v[i + o], and v = omega(C x) C x vanishes beyond either face.
template <class Potential, class Real>
struct roughness_gradient {
  Potential potential;
  Real beta;

  template <class T, unsigned Axes>
  RESIDUA_HOST_DEVICE T operator()(const neighbourhood<T, Axes>& x) const {
    T total{};
    RESIDUA_UNROLL
    for (unsigned d = 0; d < Axes; ++d)
      total += derivative(x.centre - x.before[d]) - derivative(x.after[d] - x.centre);
    return beta * total;
  }

  template <class T>
  [[nodiscard]] RESIDUA_HOST_DEVICE T derivative(T t) const {
    return static_cast<Real>(potential.weight(t)) * t;
  }
};

/// One pixel's terms of the curvature: sum over d of omega((C_d x)[i]) |(C_d p)[i]|^2.
template <class Potential>
struct roughness_curvature {
  Potential potential;

  template <class T, unsigned Axes>
  RESIDUA_HOST_DEVICE real_t<T> operator()(const neighbourhood<T, Axes>& x,
                                           const neighbourhood<T, Axes>& p) const {
    real_t<T> total = 0;
    RESIDUA_UNROLL
    for (unsigned d = 0; d < Axes; ++d) {
      total += static_cast<real_t<T>>(potential.weight(x.centre - x.before[d])) *
               squared_magnitude(p.centre - p.before[d]);
    }
    return total;
  }
};

template <class X>
struct widened {
  const X& narrow;

  RESIDUA_HOST_DEVICE auto operator[](std::size_t j) const {
    return convert<wide_t<decltype(narrow[j])>>(narrow[j]);
  }
};

/// The terms of a roughness penalty at pixel i, for images that are anything with a `[j]`.
template <class Potential>
struct roughness_terms {
  std::size_t extents[image_shape::axes];
  double beta;
  Potential potential;

  template <class X>
  [[nodiscard]] RESIDUA_HOST_DEVICE double value(std::size_t i, const X& x) const {
    // Squares in float would overflow at scales that a solver can handle.
    if constexpr (potential_for<Potential, wide_t<decltype(x[i])>>) {
      return beta * roughness_value<Potential>{potential}(around(i, widened<X>{x}));
    } else {
      return beta * roughness_value<Potential>{potential}(around(i, x));
    }
  }

  template <class X>
  [[nodiscard]] RESIDUA_HOST_DEVICE auto gradient(std::size_t i, const X& x) const {
    using real = real_t<decltype(x[i])>;
    return roughness_gradient<Potential, real>{potential, static_cast<real>(beta)}(around(i, x));
  }

  /// Summed over the pixels, these are <p, gradient(x)> and `curvature(x, p)`.
  template <class X, class P>
  [[nodiscard]] RESIDUA_HOST_DEVICE line_terms along(std::size_t i, const X& x, const P& p) const {
    const auto at = around(i, x);
    const auto step = around(i, p);
    real_t<decltype(x[i])> slope = 0;
    RESIDUA_UNROLL
    for (unsigned d = 0; d < image_shape::axes; ++d) {
      const auto t = at.centre - at.before[d];
      slope +=
          static_cast<decltype(slope)>(potential.weight(t)) * real_product(step.centre - step.before[d], t);
    }
    return {beta * slope, beta * roughness_curvature<Potential>{potential}(at, step)};
  }

 private:
  template <class X>
  [[nodiscard]] RESIDUA_HOST_DEVICE auto around(std::size_t i, const X& x) const {
    neighbourhood<decltype(x[i]), image_shape::axes> pixel;
    pixel.centre = x[i];
    const std::size_t line = i / extents[0];
    const std::size_t layer = line / extents[1];
    const std::size_t coordinates[]{i - line * extents[0], line - layer * extents[1], layer};
    std::size_t stride = 1;
    RESIDUA_UNROLL
    for (unsigned d = 0; d < image_shape::axes; ++d) {
      pixel.before[d] = coordinates[d] > 0 ? x[i - stride] : pixel.centre;
      pixel.after[d] = coordinates[d] + 1 < extents[d] ? x[i + stride] : pixel.centre;
      stride *= extents[d];
    }
    return pixel;
  }
};

}  // namespace detail

/// R(x) = beta * sum over axes d and pixels i of psi(|(C_d x)[i]|), with C_d as in `finite_difference`.
///
/// Each call is one pass over its images, with no temporary one. The work is done by `ops`, which is any of
/// the algebras, under its rules for operands and with its two forms of a reduction.
template <class Potential = quadratic>
class roughness_penalty {
  template <class X>
  using result_t = real_t<detail::element_t<X>>;

 public:
  /// Throws `usage_error` unless `beta` is finite and not negative.
  roughness_penalty(image_shape shape, double beta, Potential potential = {})
      : shape_(shape), beta_(beta), potential_(potential) {
    detail::require_parameter(beta >= 0 && std::isfinite(beta),
                              "roughness_penalty: beta must be finite and not negative", beta);
  }

  /// What it was constructed with.
  [[nodiscard]] image_shape shape() const noexcept { return shape_; }
  [[nodiscard]] double beta() const noexcept { return beta_; }
  [[nodiscard]] const Potential& potential() const noexcept { return potential_; }

  /// Whether one step of a line search is exact. A potential says so with `is_quadratic()`.
  [[nodiscard]] bool is_quadratic() const {
    if constexpr (requires { potential_.is_quadratic(); })
      return beta_ == 0 || potential_.is_quadratic();
    else
      return beta_ == 0;
  }

  /// Internal: the penalty one pixel at a time, as `pwls` fuses it into its passes.
  [[nodiscard]] detail::roughness_terms<Potential> terms() const {
    return {{shape_.extent(0), shape_.extent(1), shape_.extent(2)}, beta_, potential_};
  }

  /// R(x)
  template <class Algebra, detail::numbers X, detail::operand_of<result_t<X>> Result>
    requires potential_for<Potential, detail::element_t<X>>
  void value(Algebra&& ops, const X& x, Result&& result) const {
    sum(ops, "roughness_penalty::value", detail::roughness_value<Potential>{potential_}, result, x);
  }
  /// The same, returned.
  template <class Algebra, detail::numbers X>
  [[nodiscard]] result_t<X> value(Algebra&& ops, const X& x) const {
    detail::returned<result_t<X>> result;
    value(ops, x, result);
    return result.value;
  }

  /// g = beta * sum over d of C_d^H (omega(C_d x) C_d x). It must not be x. It is fastest where a row is a
  /// multiple of 16 bytes.
  template <class Algebra, detail::numbers X, detail::operand_of<detail::element_t<X>> G>
    requires potential_for<Potential, detail::element_t<X>>
  void gradient(Algebra&& ops, const X& x, G&& g) const {
    constexpr std::string_view name = "roughness_penalty::gradient";
    detail::require_size(name, "an image", shape_.pixels(), x, g);
    const detail::roughness_gradient<Potential, result_t<X>> function{potential_,
                                                                      static_cast<result_t<X>>(beta_)};
    const auto action = [&](auto& executor, auto to, auto from) {
      detail::map_stencil(executor, shape_, function, to.data(), from.data());
    };
    detail::run(ops, {name, detail::output::separate}, action, g, x);
  }

  /// beta * sum over d and i of omega((C_d x)[i]) |(C_d p)[i]|^2: the second derivative along p of the
  /// parabola that touches R at x. It lies above R where omega does not grow with |t|, so a line search can
  /// trust it.
  template <class Algebra, detail::numbers X, detail::operand_of<detail::element_t<X>> P,
            detail::operand_of<result_t<X>> Result>
    requires potential_for<Potential, detail::element_t<X>>
  void curvature(Algebra&& ops, const X& x, const P& p, Result&& result) const {
    sum(ops, "roughness_penalty::curvature", detail::roughness_curvature<Potential>{potential_}, result, x,
        p);
  }
  /// The same, returned.
  template <class Algebra, detail::numbers X, detail::operand_of<detail::element_t<X>> P>
  [[nodiscard]] result_t<X> curvature(Algebra&& ops, const X& x, const P& p) const {
    detail::returned<result_t<X>> result;
    curvature(ops, x, p, result);
    return result.value;
  }

 private:
  template <class Algebra, class Function, class Result, class... Images>
  void sum(Algebra& ops, std::string_view name, Function function, Result& result,
           const Images&... images) const {
    detail::require_size(name, "an image", shape_.pixels(), images...);
    detail::require_size(name, "the result", 1, result);
    const auto action = [&](auto& executor, auto to, auto... from) {
      detail::sum_stencil(executor, shape_, function, beta_, to.data(), from.data()...);
    };
    detail::run(ops, {name, detail::output::separate}, action, result, images...);
  }

  image_shape shape_;
  double beta_;
  Potential potential_;
};

}  // namespace residua
