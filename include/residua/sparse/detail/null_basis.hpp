// An orthonormal basis Q of a null space as kernels see it, and one row's part in the sums that use it.
#pragma once

#include <cmath>
#include <cstddef>
#include <cuda/std/complex>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/product_sums.hpp>
#include <residua/core/detail/vec.hpp>
#include <residua/core/number.hpp>
#include <residua/solvers/detail/cg_checks.hpp>
#include <residua/solvers/detail/row_tests.hpp>

// The numbers for the null vectors stay in registers only if the loops over them are unrolled. Without that,
// as under -O2, an iteration on the host takes several times as long.
#ifdef __CUDACC__
#define RESIDUA_UNROLL_NULL_VECTORS RESIDUA_UNROLL
#else
#define RESIDUA_UNROLL_NULL_VECTORS _Pragma("GCC unroll 8")
#endif

namespace residua::detail {

/// A number for each null vector.
template <class T, unsigned Capacity>
struct null_coordinates {
  T of[Capacity]{};

  RESIDUA_HOST_DEVICE null_coordinates operator+(const null_coordinates& other) const {
    null_coordinates sum;
    RESIDUA_UNROLL_NULL_VECTORS
    for (unsigned j = 0; j < Capacity; ++j) sum.of[j] = of[j] + other.of[j];
    return sum;
  }
};

template <number T, unsigned Capacity>
struct null_basis {
  using coordinates = null_coordinates<wide_t<T>, Capacity>;

  std::size_t rows = 0;
  unsigned count = 0;
  const T* vectors = nullptr;  ///< Q, a vector after another. Null for the constants.
  /// Y = D Q (Q'DQ)^-1, for the absolute diagonal D of A. As Q'Y = I, r - Y Q'r is orthogonal to Q too, but
  /// it takes from each row in proportion to its weight.
  const T* weighted = nullptr;
  real_t<T> constant = 0;
  /// Element i of vector j is trusted to within doubt[j] / sqrt(D(i)), whatever the units of the rows.
  real_t<T> doubt[Capacity]{};

  [[nodiscard]] RESIDUA_HOST_DEVICE T at(std::size_t i, unsigned j) const {
    return vectors ? vectors[j * rows + i] : T(constant);
  }

  /// Row i's term of Q'v.
  [[nodiscard]] RESIDUA_HOST_DEVICE coordinates terms(std::size_t i, T v) const {
    coordinates terms;
    RESIDUA_UNROLL_NULL_VECTORS
    for (unsigned j = 0; j < Capacity; ++j) {
      if (j < count) terms.of[j] = product(convert<wide_t<T>>(conjugate(at(i, j))), convert<wide_t<T>>(v));
    }
    return terms;
  }

  /// Element i of Q c, or of Y c.
  template <bool Weighted>
  [[nodiscard]] RESIDUA_HOST_DEVICE T combination(std::size_t i,
                                                  const null_coordinates<T, Capacity>& c) const {
    T sum{};
    RESIDUA_UNROLL_NULL_VECTORS
    for (unsigned j = 0; j < Capacity; ++j) {
      if (j < count) sum += product(Weighted ? weighted[j * rows + i] : at(i, j), c.of[j]);
    }
    return sum;
  }
};

/// The rows of A, with precise sums where it has them.
template <class Matrix>
auto precise_rows_of(const Matrix& A) {
  if constexpr (has_precise_product<Matrix>) {
    return view_of(A.precise());
  } else {
    return view_of(A);
  }
}

/// A row of A v may be this share of |A| |v| for a null vector v. That allows for A and v in float32, or
/// printed with six digits.
inline constexpr double null_tolerance = 1e-5;
/// The most that float32, or printing with seven digits, changes an entry of A.
inline constexpr double storage_error = 5e-7;

/// What one row says of whether v is a null vector.
template <class Real>
struct null_row {
  Real product;    ///< |A v|
  Real magnitude;  ///< |A| |v|
  Real diagonal;   ///< Absolute.
  Real element;    ///< |v|
  Real curvature;  ///< The term of v'A v.

  /// `doubt` is as in `null_basis`. NaN passes: a solve reports it as a status.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool refutes(Real doubt, Real leeway = 1) const {
    return product > leeway * (Real(null_tolerance) * magnitude + doubt * std::sqrt(diagonal));
  }
};

template <number T, class Rows, class Vector>
RESIDUA_HOST_DEVICE null_row<real_t<T>> null_row_of(const Rows& A, std::size_t i, const Vector& v) {
  const T element = v[i];
  const auto Av = A.row(i, v);
  const auto diagonal = A.row(i, typename diagonal_entry<T>::unit_vector{i});
  if constexpr (number<std::remove_const_t<decltype(Av)>>) {
    // Such a row is as large off the diagonal as on it, or a few times that.
    const real_t<T> weight = size_of(convert<T>(diagonal));
    return {size_of(convert<T>(Av)), 4 * weight * size_of(element), weight, size_of(element),
            real_product(element, convert<T>(Av))};
  } else {
    const T negated = Av.subtracted_from(T{});
    return {size_of(negated), Av.magnitude(), size_of(diagonal.subtracted_from(T{})), size_of(element),
            -real_product(element, negated)};
  }
}

}  // namespace residua::detail
