// One row's part in the tests of stop/detail/scaled_tests.hpp, for real or complex numbers and any operator.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/product_sums.hpp>
#include <residua/core/detail/square_sum.hpp>
#include <residua/core/number.hpp>
#include <residua/stop/detail/scaled_tests.hpp>
#include <residua/stop/stop_rule.hpp>

namespace residua::detail {

RESIDUA_HOST_DEVICE std::uint64_t hashed_bits(std::uint64_t seed) {
  const std::uint64_t hash = (seed + 1) * 0x9E3779B97F4A7C15;
  return (hash ^ hash >> 32) * 0xD6E8FEB86659FD93;
}

/// `value` or its negative, as a hash of the position has it. For a matrix that is known only by its
/// products, A (+-x) stands for |A| |x|, and (+-x)' A (+-x) for x'Dx, as in Hutchinson's estimate of a trace.
template <number T>
RESIDUA_HOST_DEVICE T with_random_sign(std::size_t position, T value) {
  return hashed_bits(position) >> 63 != 0 ? -value : value;
}

/// An enqueued operator shows the scale of each row, which stands for its diagonal, in products with this
/// many vectors of random numbers. With fewer, some row would cancel in all of them.
inline constexpr std::uint32_t probes = 3;

template <number T>
RESIDUA_HOST_DEVICE T probe_element(std::size_t position, std::uint32_t probe) {
  const auto top = static_cast<std::int32_t>(hashed_bits(position * probes + probe) >> 32);
  const auto fraction = static_cast<real_t<T>>(top) * real_t<T>(0x1p-31);
  return T(fraction + std::copysign(real_t<T>(0.5), fraction));
}

/// |value|, to within a factor of sqrt(2), as in `precise_sum::magnitude`.
template <number T>
RESIDUA_HOST_DEVICE real_t<T> size_of(T value) {
  if constexpr (complex_number<T>) {
    return max_of(std::fabs(value.real()), std::fabs(value.imag()));
  } else {
    return std::fabs(value);
  }
}

template <number T>
RESIDUA_HOST_DEVICE T larger_size(T so_far, T value) {
  return T(max_of(size_of(so_far), size_of(value)));
}

/// A(i, i) of a row operator, as that row of its product with a unit vector.
template <number T>
struct diagonal_entry {
  struct unit_vector {
    std::size_t one;
    RESIDUA_HOST_DEVICE T operator[](std::size_t j) const { return T(j == one ? 1 : 0); }
  };

  template <class Operator>
  RESIDUA_HOST_DEVICE real_t<T> operator()(const Operator& A, std::size_t i) const {
    return real_product(T(1), convert<T>(A.row(i, unit_vector{i})));
  }
};

template <number T>
RESIDUA_HOST_DEVICE T precise_difference(T b, const precise_sum<T>& Ax) {
  return Ax.subtracted_from(b);
}

template <number T>
RESIDUA_HOST_DEVICE real_t<T> magnitude_of(const precise_sum<T>& Ax) {
  return Ax.magnitude();
}

template <number T>
RESIDUA_HOST_DEVICE real_t<T> rounding_curvature_of(real_t<T> diagonal, T p) {
  return real_product(p, limits<real_t<T>>::epsilon * std::fabs(diagonal) * p);
}

/// The row of |A| |x|, estimated from that of A (+-x) with its diagonal term taken apart.
template <number T>
RESIDUA_HOST_DEVICE real_t<T> magnitude_from(real_t<T> diagonal, T signed_x, T product) {
  return std::fabs(diagonal) * size_of(signed_x) + size_of(product - diagonal * signed_x);
}

/// Without an `Exact` diagonal, none of the magnitude can be put down to it.
template <number T, bool Exact>
RESIDUA_HOST_DEVICE row_sizes<real_t<T>> sizes_of_row(T b, T x, T r, real_t<T> diagonal,
                                                      real_t<T> magnitude) {
  const real_t<T> weight = std::fabs(diagonal);
  return {size_of(r), size_of(b), weight, magnitude,
          Exact ? coupling_of(magnitude, weight * size_of(x)) : magnitude};
}

/// A residual that is not `Precise` has the rounding errors of its product too.
template <number T, bool Precise>
RESIDUA_HOST_DEVICE T unless_solved(const row_sizes<real_t<T>>& row, T r) {
  return row.is_solved(Precise ? 0 : 16 * limits<real_t<T>>::epsilon) ? T{} : r;
}

template <number T, bool Exact>
RESIDUA_HOST_DEVICE T unless_pinned(const row_sizes<real_t<T>>& row, T x) {
  return Exact && row.is_pinned() ? T{} : x;
}

template <number T>
RESIDUA_HOST_DEVICE curvature_of_x<real_t<T>> curvature_terms(real_t<T> factor, T x, T Ax,
                                                              real_t<T> diagonal) {
  const auto of_part = [&](real_t<T> x_part, real_t<T> Ax_part) {
    return curvature_of_x<real_t<T>>::of_row(x_part, Ax_part, std::fabs(diagonal), factor);
  };
  if constexpr (complex_number<T>) {
    return of_part(x.real(), Ax.real()) + of_part(x.imag(), Ax.imag());
  } else {
    return of_part(x, Ax);
  }
}

/// The sums of the scaled tests.
struct scaled_sums {
  rough_square_sum unit_free, unit_free_allowed, in_x, in_x_allowed;
  rough_square_sum root_of_work, root_of_allowed, x, x_over_root;
  curvature_of_x<double> along_x;
  error_along_b<double> along_b;
  double unsolved = 0;
  double unpinned = 0;  ///< The 1-norm of r in the rows that are not pinned.

  RESIDUA_HOST_DEVICE scaled_sums operator+(const scaled_sums& other) const {
    return {unit_free + other.unit_free,
            unit_free_allowed + other.unit_free_allowed,
            in_x + other.in_x,
            in_x_allowed + other.in_x_allowed,
            root_of_work + other.root_of_work,
            root_of_allowed + other.root_of_allowed,
            x + other.x,
            x_over_root + other.x_over_root,
            along_x + other.along_x,
            along_b + other.along_b,
            unsolved + other.unsolved,
            unpinned + other.unpinned};
  }

  template <class Real>
  [[nodiscard]] RESIDUA_HOST_DEVICE scaled_findings<Real> findings() const {
    const scaled_residual<Real> left{unit_free.root<Real>(), unit_free_allowed.root<Real>(),
                                     in_x.root<Real>(), in_x_allowed.root<Real>()};
    const curvature_of_x<Real> of_x{static_cast<Real>(along_x.curvature),
                                    static_cast<Real>(along_x.rounding)};
    const error_along_b<Real> of_b{static_cast<Real>(along_b.error), static_cast<Real>(along_b.size)};
    const hidden_error<Real> hidden{root_of_work.root<Real>(), root_of_allowed.root<Real>(), x.root<Real>(),
                                    x_over_root.root<Real>()};
    return {of_x.is_flat(),       of_b.is_gross(stop_rule<Real>::default_relative, of_x),
            hidden.is_possible(), left.is_negligible(),
            left.excess(),        static_cast<Real>(unsolved)};
  }
};

/// Only a `Precise` residual shows the error along b, or a hidden one. In any other, rounding drowns them.
template <number T, bool Precise>
RESIDUA_HOST_DEVICE scaled_sums scaled_terms(real_t<T> factor, const row_sizes<real_t<T>>& row, T x,
                                             T unpinned_x, T b, T r) {
  using real = real_t<T>;
  const auto left = scaled_residual<real>::of_row(row, stop_rule<real>::default_relative);
  const curvature_of_x<real> along_x = curvature_terms<T>(factor, unpinned_x, b - r, row.diagonal);
  const auto hidden =
      hidden_error<real>::of_row(row, Precise ? size_of(x) : 0, stop_rule<real>::default_relative);
  scaled_sums terms{rough_square_sum::of(left.unit_free),
                    rough_square_sum::of(left.unit_free_allowed),
                    rough_square_sum::of(left.in_x),
                    rough_square_sum::of(left.in_x_allowed),
                    rough_square_sum::of(hidden.root_of_work),
                    rough_square_sum::of(hidden.root_of_allowed),
                    rough_square_sum::of(hidden.x),
                    rough_square_sum::of(hidden.x_over_root),
                    {along_x.curvature, along_x.rounding},
                    {},
                    unless_solved<real, Precise>(row, row.residual),
                    Precise && !row.is_pinned() ? row.residual : 0};
  const auto add = [&](real x_part, real b_part, real r_part) {
    const auto along_b = error_along_b<real>::of_row(x_part, b_part, Precise ? r_part : 0, factor);
    terms.along_b = terms.along_b + error_along_b<double>{along_b.error, along_b.size};
  };
  add(cuda::std::real(x), cuda::std::real(b), cuda::std::real(r));
  if constexpr (complex_number<T>) add(x.imag(), b.imag(), r.imag());
  return terms;
}

}  // namespace residua::detail
