// Sparse systems for tests, and a residual in long double that shares nothing with the library.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include <residua/sparse/csr_matrix.hpp>

namespace sparse {

using exact = std::complex<long double>;

template <class T>
exact widened(const T& value) {
  return {cuda::std::real(value), cuda::std::imag(value)};
}

/// A matrix as its rows' entries, in the order given.
template <class T>
struct entries {
  struct entry {
    std::size_t column;
    T value;
  };
  std::vector<std::vector<entry>> rows;

  template <class Index = std::int32_t>
  [[nodiscard]] residua::csr_matrix<T, Index> csr() const {
    std::vector<Index> offsets{0};
    std::vector<Index> indices;
    std::vector<T> values;
    for (const auto& row : rows) {
      for (const auto& [column, value] : row) {
        indices.push_back(static_cast<Index>(column));
        values.push_back(value);
      }
      offsets.push_back(static_cast<Index>(indices.size()));
    }
    return {rows.size(), rows.size(), residua::dual_vector(offsets), residua::dual_vector(indices),
            residua::dual_vector(values)};
  }

  static entries of(const residua::csr_matrix<T>& matrix) {
    const auto offsets = matrix.offsets().to_vector();
    const auto indices = matrix.indices().to_vector();
    const auto values = matrix.values().to_vector();
    entries found{std::vector<std::vector<entry>>(matrix.rows())};
    for (std::size_t i = 0, k = 0; i < matrix.rows(); ++i) {
      for (; k < static_cast<std::size_t>(offsets[i + 1]); ++k)
        found.rows[i].push_back({static_cast<std::size_t>(indices[k]), values[k]});
    }
    return found;
  }

  [[nodiscard]] exact row_times(std::size_t i, const std::vector<T>& x) const {
    exact sum;
    for (const auto& [column, value] : rows[i]) sum += widened(value) * widened(x[column]);
    return sum;
  }

  [[nodiscard]] std::vector<T> times_ones() const {
    std::vector<T> b(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (const entry& found : rows[i]) b[i] += found.value;
    }
    return b;
  }

  /// |b - A x| / |b|
  [[nodiscard]] double relative_residual(const std::vector<T>& b, const std::vector<T>& x) const {
    long double residual = 0;
    long double rhs = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      residual += std::norm(widened(b[i]) - row_times(i, x));
      rhs += std::norm(widened(b[i]));
    }
    return static_cast<double>(std::sqrt(residual / rhs));
  }
};

template <class T>
entries<T> tridiagonal(std::size_t order, T diagonal, T beside) {
  entries<T> A;
  A.rows.resize(order);
  for (std::size_t i = 0; i < order; ++i) {
    if (i > 0) A.rows[i].push_back({i - 1, beside});
    A.rows[i].push_back({i, diagonal});
    if (i + 1 < order) A.rows[i].push_back({i + 1, beside});
  }
  return A;
}

/// tridiag(-1, 4, -1) of order 4. With `b4` its solution is (1, 2, 3, 4).
inline entries<float> T4(float scale = 1) { return tridiagonal<float>(4, 4 * scale, -scale); }
inline std::vector<float> b4(float scale = 1) { return {2 * scale, 4 * scale, 6 * scale, 13 * scale}; }

template <class T>
std::vector<T> random_values(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<residua::real_t<T>> uniform(-1, 1);
  std::vector<T> values(count);
  for (T& value : values) {
    value = uniform(random);
    if constexpr (residua::complex_number<T>) value.imag(uniform(random));
  }
  return values;
}

/// The columns, one after another.
template <class T>
std::vector<T> joined(const std::vector<std::vector<T>>& columns) {
  std::vector<T> all;
  for (const std::vector<T>& column : columns) all.insert(all.end(), column.begin(), column.end());
  return all;
}

template <class T>
std::vector<T> column_of(const std::vector<T>& all, std::size_t column, std::size_t rows) {
  return {all.data() + column * rows, all.data() + (column + 1) * rows};
}

/// The same system, with its unknowns in a random order.
template <class T>
entries<T> shuffled(const entries<T>& A) {
  std::vector<std::size_t> place(A.rows.size());
  std::iota(place.begin(), place.end(), 0);
  std::ranges::shuffle(place, std::mt19937(static_cast<unsigned>(place.size())));
  entries<T> other{A.rows};
  for (std::size_t i = 0; i < place.size(); ++i) {
    other.rows[place[i]] = A.rows[i];
    for (auto& entry : other.rows[place[i]]) entry.column = place[entry.column];
  }
  return other;
}

/// Hermitian and diagonally dominant. Row 0 is full, row 1 half full, and the others are short.
template <class T>
entries<T> with_hubs(std::size_t order) {
  const std::vector<T> weights = random_values<T>(3 * order, 5);
  entries<T> A;
  A.rows.resize(order);
  const auto join = [&](std::size_t i, std::size_t j, T weight) {
    A.rows[i].push_back({j, weight});
    A.rows[j].push_back({i, residua::detail::conjugate(weight)});
  };
  for (std::size_t i = 2; i < order; ++i) {
    join(0, i, weights[3 * i]);
    if (i % 2 == 0) join(1, i, weights[3 * i + 1]);
    if (i % 7 != 0) join(i - 1, i, weights[3 * i + 2]);
  }
  for (std::size_t i = 0; i < order; ++i) {
    residua::real_t<T> dominance = 0.125;
    for (const auto& found : A.rows[i]) dominance += cuda::std::abs(found.value);
    A.rows[i].push_back({i, dominance});
  }
  return A;
}

/// The largest |a - b| / |b| of an element.
template <class T>
double worst_error(const std::vector<T>& found, const std::vector<T>& wanted) {
  double worst = found.size() == wanted.size() ? 0 : INFINITY;
  for (std::size_t i = 0; i < std::min(found.size(), wanted.size()); ++i) {
    const auto error =
        static_cast<double>(std::abs(widened(found[i]) - widened(wanted[i])) / std::abs(widened(wanted[i])));
    worst = std::isnan(error) ? INFINITY : std::max(worst, error);
  }
  return worst;
}

template <class T>
bool all_finite(const std::vector<T>& values) {
  return std::ranges::all_of(values, [](const T& value) { return std::isfinite(std::abs(widened(value))); });
}

}  // namespace sparse
