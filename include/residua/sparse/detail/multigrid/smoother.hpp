// The smoother: a Chebyshev polynomial in W A, where W is an l1-Jacobi diagonal.
//
// For any positive v, let w_i = v_i / (|A| v)_i. Then |W A| has the eigenvector v with the eigenvalue 1, so
// the spectrum of W A lies in [0, 1], whatever the matrix. The polynomial is below 1 in size on all of (0,
// 1], which makes the cycle definite. No estimate has a part in that.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cuda/std/complex>
#include <numbers>
#include <utility>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/core/detail/vec.hpp>
#include <residua/core/number.hpp>
#include <residua/sparse/detail/multigrid/pattern.hpp>

namespace residua::detail::amg {

template <number T>
RESIDUA_HOST_DEVICE real_t<T> magnitude(T x) {
  if constexpr (real_number<T>) {
    return std::fabs(x);
  } else {
    return std::hypot(x.real(), x.imag());
  }
}

/// A coarse unknown stands for a vector v on the finest level. Its diagonal entry is v'A v, and its *mass* is
/// about v'D v, with D the diagonal of A. Where their ratio is this small, the entry is rounding error.
template <class Real>
RESIDUA_HOST_DEVICE bool is_significant(Real energy, Real mass) {
  return energy / mass > 4 * limits<Real>::epsilon;
}

/// A bijection on the numbers below 2^62, which scatters neighbours.
RESIDUA_HOST_DEVICE std::uint64_t scrambled(std::uint64_t i) {
  constexpr std::uint64_t mask = ~std::uint64_t{0} >> 2;
  for (int round = 0; round < 3; ++round) {
    i = (i + 1) * 0x9e3779b97f4a7c15 & mask;
    i ^= i >> 31;
  }
  return i;
}

/// scale = |diagonal|^(-1/2), or 0 for a coarse unknown that A does not see.
template <class T, class Index>
struct find_scale {
  matrix_view<const T, Index> A;
  bool finest;  ///< The masses are then written.
  real_t<T>* masses;
  real_t<T>* scales;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    real_t<T> diagonal = 0;
    for (std::size_t k = A.begin(i); k < A.end(i); ++k) {
      if (A.column(k) == i) diagonal += cuda::std::real(load_one(A.values + k));
    }
    if (finest) masses[i] = diagonal;
    scales[i] = finest || is_significant(diagonal, masses[i]) ? 1 / std::sqrt(std::fabs(diagonal)) : 0;
  }
};

/// (|A| v)_i
template <class T, class Index>
RESIDUA_HOST_DEVICE real_t<T> absolute_row(const matrix_view<const T, Index>& A, std::size_t i,
                                           const real_t<T>* v) {
  real_t<T> sum = 0;
  for (std::size_t k = A.begin(i); k < A.end(i); ++k)
    sum += magnitude(load_one(A.values + k)) * v[A.column(k)];
  return sum;
}

/// v = |D|^-1 |A| scale. It follows any rescaling of the unknowns, and this step of the power method keeps
/// the weight of a hub in proportion to those of its neighbours.
template <class T, class Index>
struct find_balance {
  matrix_view<const T, Index> A;
  const real_t<T>* scales;
  real_t<T>* v;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    v[i] = absolute_row(A, i, scales) * scales[i] * scales[i];
  }
};

template <class T, class Index>
struct find_weight {
  matrix_view<const T, Index> A;
  const real_t<T>* v;
  const real_t<T>* masses;  ///< They have the sign of A.
  real_t<T>* weights;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    weights[i] = v[i] == 0 ? 0 : std::copysign(v[i] / absolute_row(A, i, v), masses[i]);
  }
};

/// to = keep from - step W A from, for vectors of `rows` elements that follow each other.
template <class T, class Index>
struct relax_row {
  matrix_view<const T, Index> A;
  std::size_t rows;
  std::size_t vectors;
  const real_t<T>* weights;
  real_t<T> keep;
  real_t<T> step;
  const T* from;
  T* to;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    for (std::size_t first = 0; first < vectors * rows; first += rows) {
      T sum{};
      for (std::size_t k = A.begin(i); k < A.end(i); ++k)
        sum += product(load_one(A.values + k), from[first + A.column(k)]);
      to[first + i] = keep * from[first + i] - step * weights[i] * sum;
    }
  }
};

template <class T>
struct random_element {
  const real_t<T>* weights;
  T* x;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    const auto uniform = static_cast<real_t<T>>(scrambled(i) % 4096) / 4096;
    x[i] = T((uniform - real_t<T>(0.5)) * std::sqrt(std::fabs(weights[i])));
  }
};

template <class T>
struct weighted_square {
  const real_t<T>* weights;
  const T* x;

  RESIDUA_HOST_DEVICE double operator()(std::size_t i) const {
    return weights[i] == 0 ? 0 : squared_magnitude(convert<wide_t<T>>(x[i])) / std::fabs(double{weights[i]});
  }
};

/// About the largest eigenvalue of W A, by the power method, which approaches it from below.
template <class T, class Index, class Side>
double estimate_radius(matrix_view<const T, Index> A, std::size_t rows, const real_t<T>* weights,
                       const Side& side) {
  const buffer<T> vectors(2 * rows, side);
  T* x = vectors.data();
  T* last = x + rows;
  for_each_index(side, rows, random_element<T>{weights, x});
  for (int step = 0; step < 10; ++step) {
    std::swap(x, last);
    for_each_index(side, rows, relax_row<T, Index>{A, rows, 1, weights, 0, 1, last, x});
  }
  const auto squares = [&](const T* v) {
    return reduce(reduction::sum, rows, weighted_square<T>{weights, v}, side);
  };
  const double growth = std::sqrt(squares(x) / squares(last));
  return growth > 0 ? std::min(1.05 * growth, 1.0) : 1.0;
}

/// The factors f of two steps x += f W (b - A x): the inverse roots of the Chebyshev polynomial for
/// [low, high]. That is below 1 in size up to low + high, which is kept above 1.
template <class Real>
std::array<Real, 2> chebyshev_factors(double radius) {
  const double high = std::max(radius, 0.85);
  const double low = high / 5;
  const double spread = (high - low) / std::numbers::sqrt2;
  return {static_cast<Real>(2 / (high + low + spread)), static_cast<Real>(2 / (high + low - spread))};
}

}  // namespace residua::detail::amg
