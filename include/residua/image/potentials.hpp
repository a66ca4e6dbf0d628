// Potentials: what a roughness penalty charges for the difference t between two neighbours.
#pragma once

#include <cmath>
#include <concepts>
#include <cuda/std/cmath>
#include <sstream>
#include <string_view>
#include <type_traits>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/core/number.hpp>
#include <residua/runtime/error.hpp>

namespace residua {

/// A potential for differences of type `T`. `value(t)` is psi(|t|), and `weight(t)` is the omega that makes
/// the derivative omega t. Both must be callable on the sides in use; `value(0)` must be 0 and `weight(0)`
/// finite, because a neighbour outside the image counts as a difference of 0. A complex t arrives as
/// `residua::complex`.
template <class P, class T>
concept potential_for =
    std::is_trivially_copyable_v<P> && requires(const P potential, detail::native_t<T> t) {
      { potential.value(t) } -> std::convertible_to<real_t<T>>;
      { potential.weight(t) } -> std::convertible_to<real_t<T>>;
    };

namespace detail {

inline void require_parameter(bool valid, std::string_view requirement, double found) {
  if (valid) return;
  std::ostringstream message;
  message << requirement << ", not " << found;
  throw usage_error(message.str());
}

}  // namespace detail

/// psi = |t|^2 / 2, which smooths edges and noise alike.
struct quadratic {
  /// Lets a line search take one step.
  [[nodiscard]] static constexpr bool is_quadratic() { return true; }

  /// psi(|t|)
  template <number T>
  [[nodiscard]] RESIDUA_HOST_DEVICE real_t<T> value(T t) const {
    return squared_magnitude(t) / 2;
  }

  /// omega = 1
  template <number T>
  [[nodiscard]] RESIDUA_HOST_DEVICE real_t<T> weight(T /*t*/) const {
    return 1;
  }
};

/// psi = delta^2 (q - 1) with q = sqrt(1 + |t / delta|^2): quadratic below delta and linear above it, which
/// preserves edges. For the weight, |t / delta|^2 must not overflow.
///
/// The value overflows only where psi does, provided that |t|, delta and 1 / delta fit the image's type. From
/// |t / delta| = 1.8e19 in float the weight is 0, and so are that difference's terms of the gradient and the
/// curvature. The device uses its reciprocal square root, which is within 2 units in the last place.
class hyperbola {
 public:
  /// Throws `usage_error` unless `delta` is positive and finite.
  explicit hyperbola(double delta) : delta_(delta), inverse_delta_(1 / delta) {
    detail::require_parameter(delta > 0 && std::isnormal(delta),
                              "hyperbola: delta must be positive and finite", delta);
  }

  /// Computed as |t|^2 / (1 + q), which does not cancel for small t. Dividing before the second factor keeps
  /// |t|^2 from overflowing where the value does not.
  template <number T>
  [[nodiscard]] RESIDUA_HOST_DEVICE real_t<T> value(T t) const {
    using real = real_t<T>;
    const real q2 = q_squared(t);
    // Out here psi is delta |t| to within the rounding of a double, and q^2 may have overflowed.
    const bool linear = q2 > static_cast<real>(1e34);
    if constexpr (real_number<T>) {
      return linear ? static_cast<real>(delta_) * cuda::std::fabs(t) : t / (1 + cuda::std::sqrt(q2)) * t;
    } else {
      if (linear) return static_cast<real>(delta_) * cuda::std::hypot(t.real(), t.imag());
      const real factor = 1 / (1 + cuda::std::sqrt(q2));
      return factor * t.real() * t.real() + factor * t.imag() * t.imag();
    }
  }

  /// omega = 1 / q
  template <number T>
  [[nodiscard]] RESIDUA_HOST_DEVICE real_t<T> weight(T t) const {
    return detail::quick_inverse_root(q_squared(t));
  }

 private:
  // Scaling t before squaring it makes q independent of the units of the image.
  template <number T>
  [[nodiscard]] RESIDUA_HOST_DEVICE real_t<T> q_squared(T t) const {
    return 1 + squared_magnitude(t * static_cast<real_t<T>>(inverse_delta_));
  }

  double delta_;
  double inverse_delta_;
};

}  // namespace residua
