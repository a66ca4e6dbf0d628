// Matrices as lists of entries, and the measures by which a cycle is judged. They share no code with it.
#pragma once

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <complex>
#include <cstddef>
#include <random>
#include <vector>

#include <residua/sparse.hpp>

#include "sparse/model_problems.hpp"

namespace multigrid_test {

using number = std::complex<double>;
using numbers = std::vector<number>;

template <class T>
T narrowed(number value) {
  if constexpr (residua::real_number<T>) {
    return static_cast<T>(value.real());
  } else {
    return T(value.real(), value.imag());
  }
}

template <class T>
number widened(T value) {
  if constexpr (residua::real_number<T>) {
    return value;
  } else {
    return {value.real(), value.imag()};
  }
}

template <class T>
residua::dual_vector<T> dual(const numbers& values) {
  std::vector<T> narrow(values.size());
  std::ranges::transform(values, narrow.begin(), narrowed<T>);
  return residua::dual_vector<T>(narrow);
}

template <class T>
numbers plain(const residua::dual_vector<T>& values) {
  numbers wide(values.size());
  std::ranges::transform(values.to_vector(), wide.begin(), widened<T>);
  return wide;
}

/// With a mean of zero, so that it is a load for an insulated grid too.
inline numbers random_load(std::size_t size, unsigned seed = 1) {
  std::mt19937 random(seed);
  numbers values(size);
  for (std::size_t i = 0; i < size / 2; ++i) {
    const double value = static_cast<double>(random() % 1024) / 1024;
    values[i] += value;
    values[size - 1 - random() % size] -= value;
  }
  return values;
}

inline number dot(const numbers& a, const numbers& b) {
  number sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += std::conj(a[i]) * b[i];
  return sum;
}

inline double norm(const numbers& a) { return std::sqrt(dot(a, a).real()); }

struct entry {
  std::size_t row;
  std::size_t column;
  number value;
};

struct entries {
  std::size_t order = 0;
  std::vector<entry> list;

  entries() = default;
  template <class T>
  entries(const residua::csr_matrix<T>& matrix) : order(matrix.rows()) {
    const std::vector<int> offsets = matrix.offsets().to_vector();
    const std::vector<int> columns = matrix.indices().to_vector();
    const numbers values = plain(matrix.values());
    for (std::size_t i = 0, k = 0; i < order; ++i) {
      for (; k < static_cast<std::size_t>(offsets[i + 1]); ++k)
        list.push_back({i, static_cast<std::size_t>(columns[k]), values[k]});
    }
  }

  /// factor E' A E, for a diagonal E.
  [[nodiscard]] entries scaled(double factor, const numbers& E = {}) const {
    entries result = *this;
    for (entry& e : result.list) e.value *= E.empty() ? factor : factor * std::conj(E[e.row]) * E[e.column];
    return result;
  }

  /// Rows keep the order of the list, and its repeats.
  template <class T, class Index = int>
  [[nodiscard]] residua::csr_matrix<T, Index> matrix() const {
    std::vector<Index> offsets(order + 1);
    for (const entry& e : list) ++offsets[e.row + 1];
    for (std::size_t i = 0; i < order; ++i) offsets[i + 1] += offsets[i];
    std::vector<Index> next = offsets;
    std::vector<Index> columns(list.size());
    numbers values(list.size());
    for (const entry& e : list) {
      const auto place = static_cast<std::size_t>(next[e.row]++);
      columns[place] = static_cast<Index>(e.column);
      values[place] = e.value;
    }
    return {order, order, residua::dual_vector(offsets), residua::dual_vector(columns), dual<T>(values)};
  }

  [[nodiscard]] numbers times(const numbers& x) const {
    numbers y(order);
    for (const entry& e : list) y[e.row] += e.value * x[e.column];
    return y;
  }

  [[nodiscard]] double relative_residual(numbers b, const numbers& x) const {
    const double size = norm(b);
    const numbers Ax = times(x);
    for (std::size_t i = 0; i < order; ++i) b[i] -= Ax[i];
    return norm(b) / size;
  }
};

/// A matrix with its multigrid, on one side.
template <class T, class Index, class Side>
struct cycle {
  entries source;
  Side side;
  residua::csr_matrix<T, Index> matrix;
  residua::csr_operator<T, Index> A;
  residua::multigrid<T, Index> M;

  cycle(entries given, Side on, residua::multigrid_options options = {}, const numbers& near_null = {},
        residua::csr_options product = {})
      : source(std::move(given)),
        side(on),
        matrix(source.matrix<T, Index>()),
        A(matrix, side, product),
        M(A, side, options, dual<T>(near_null)) {}

  numbers operator()(const numbers& b) const {
    const auto where = residua::detail::side_of(side);
    const auto input = dual<T>(b);
    auto output = dual<T>(numbers(b.size(), NAN));
    M.apply(input.read(where).span(), output.modify(where).span(), where);
    return plain(output);
  }

  /// The steps that textbook CG takes until the true residual meets the tolerance, or 1000.
  [[nodiscard]] int iterations(const numbers& b, double tolerance = 1e-8) const {
    numbers x(b.size());
    numbers p(b.size());
    numbers r = b;
    double last = 1;
    for (int step = 1; step < 1000; ++step) {
      const numbers z = (*this)(r);
      const double rz = dot(r, z).real();
      for (std::size_t i = 0; i < b.size(); ++i) p[i] = z[i] + rz / last * p[i];
      const numbers w = source.times(p);
      const double alpha = rz / dot(p, w).real();
      for (std::size_t i = 0; i < b.size(); ++i) {
        x[i] += alpha * p[i];
        r[i] -= alpha * w[i];
      }
      if (norm(r) < tolerance * norm(b) && source.relative_residual(b, x) < tolerance) return step;
      last = rz;
    }
    return 1000;
  }
  [[nodiscard]] int iterations() const { return iterations(random_load(source.order)); }

  /// Forms the cycle as a dense matrix, scaled to a unit diagonal, and tries its Cholesky factorisation.
  void check_hermitian_and_definite(double sign, double tolerance) const {
    const std::size_t n = source.order;
    std::vector<numbers> columns;
    for (std::size_t j = 0; j < n; ++j) {
      numbers unit(n);
      unit[j] = sign;
      columns.push_back((*this)(unit));
    }
    std::size_t unlike_pairs = 0;
    for (std::size_t j = 0; j < n; ++j) {
      for (std::size_t i = 0; i <= j; ++i) {
        const double size = std::sqrt(columns[i][i].real() * columns[j][j].real());
        unlike_pairs += std::abs(columns[j][i] - std::conj(columns[i][j])) <= tolerance * size ? 0 : 1;
      }
    }
    CHECK(unlike_pairs == 0);
    std::size_t pivots = 0;
    for (; pivots < n && columns[pivots][pivots].real() > 0; ++pivots) {
      const number* const pivot = columns[pivots].data();
      for (std::size_t j = pivots + 1; j < n; ++j) {
        const number factor = std::conj(pivot[j]) / pivot[pivots].real();
        for (std::size_t i = j; i < n; ++i) columns[j][i] -= factor * pivot[i];
      }
    }
    CHECK(pivots == n);
  }
};

inline numbers modes_of_elasticity(std::size_t side) {
  const std::vector<double> modes = bench::rigid_body_modes(side);
  return {modes.begin(), modes.end()};
}

/// Magnitudes from 10^-decades to 10^decades, and phases up to `angle`.
inline numbers random_scales(std::size_t size, double decades, double angle = 0) {
  numbers scales = random_load(size, 2);
  for (number& scale : scales)
    scale = std::polar(std::pow(10, decades * std::sin(9 * scale.real())), angle * scale.real());
  return scales;
}

/// A grid in which one node is also linked to every third.
inline entries grid_with_hub(std::size_t side) {
  entries A = bench::poisson(side, 2);
  for (std::size_t i = 3; i < A.order; i += 3)
    A.list.insert(A.list.end(), {{0, i, -0.5}, {i, 0, -0.5}, {i, i, 0.5}, {0, 0, 0.5}});
  return A;
}

}  // namespace multigrid_test
