// Singular systems that are built around their solution, and measures that share nothing with the library.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <functional>
#include <numbers>
#include <vector>

#include "solvers/systems.hpp"

namespace floating {

using sparse::exact;
using exact_vector = std::vector<exact>;

template <class T>
T narrowed(exact value) {
  using real = residua::real_t<T>;
  if constexpr (residua::complex_number<T>) {
    return {static_cast<real>(value.real()), static_cast<real>(value.imag())};
  } else {
    return static_cast<real>(value.real());
  }
}

inline long double norm(const exact_vector& v) {
  long double squares = 0;
  for (const exact value : v) squares += std::norm(value);
  return std::sqrt(squares);
}

/// Cells in a line, with free ends. The first half has the conductivity `left`, and the rest 1.
template <class T>
sparse::entries<T> rod(std::size_t cells, double left = 1) {
  sparse::entries<T> A;
  const auto link_after = [&](std::size_t cell) { return cell < cells / 2 ? left : 1; };
  for (std::size_t i = 0; i < cells; ++i) {
    const double before = i == 0 ? 0 : link_after(i - 1);
    const double after = i + 1 == cells ? 0 : link_after(i);
    auto& row = A.rows.emplace_back();
    if (i > 0) row.push_back({i - 1, narrowed<T>(-before)});
    if (i + 1 < cells) row.push_back({i + 1, narrowed<T>(-after)});
    row.push_back({i, narrowed<T>(before + after)});
  }
  return A;
}

/// The same with a link from each cell of the first half to the ground, which makes it definite.
template <class T>
sparse::entries<T> leaking_rod(std::size_t cells, double link) {
  sparse::entries<T> A = rod<T>(cells);
  for (std::size_t i = 0; i < cells / 2; ++i) A.rows[i].back().value += narrowed<T>(link);
  return A;
}

/// A flow of 1 from the first cell to the last.
template <class T>
std::vector<T> end_to_end(std::size_t cells) {
  std::vector<T> b(cells);
  b.front() = 1;
  b.back() = -1;
  return b;
}

/// The constant plus `amplitude` times a rod's lowest mode that is not null.
inline std::vector<double> rod_mode(std::size_t cells, double constant, double amplitude) {
  std::vector<double> v(cells);
  for (std::size_t i = 0; i < cells; ++i)
    v[i] = constant + amplitude * std::cos(std::numbers::pi * (static_cast<double>(i) + 0.5) /
                                           static_cast<double>(cells));
  return v;
}

/// Square grids with no boundary condition, which do not touch. With the units E, A is E' L E for the
/// Laplacian L, and each grid's null vector is 1 / E there.
template <class T>
struct grids {
  std::size_t part_rows;
  exact_vector units;
  sparse::entries<T> A;
  std::vector<T> b;
  exact_vector solution;  ///< Orthogonal to the null vectors.

  struct shape {
    std::size_t side = 12;
    std::size_t parts = 1;
    double decades = 0;   ///< The units run over this many on either side of 1.
    double contrast = 1;  ///< The conductivity of the first tenth of the rows.
    bool has_phases = false;
  };

  explicit grids(shape made) : part_rows(made.side * made.side), units(made.parts * part_rows) {
    const std::size_t n = units.size();
    const std::vector<double> random = sparse::random_values<double>(3 * n, 7);
    for (std::size_t i = 0; i < n; ++i)
      units[i] =
          std::polar(std::pow(10.0L, made.decades * random[i]), made.has_phases ? 3.0L * random[n + i] : 0);

    // Constant where the conductivity is high, so that the load is of one size everywhere.
    const auto is_heavy = [&](std::size_t i) { return i < n / 10; };
    const auto potential = [&](std::size_t i) {
      return is_heavy(i) ? 1 : random[2 * n + i] + std::cos(0.02 * static_cast<double>(i));
    };
    exact_vector load(n);
    A.rows.resize(n);
    for (std::size_t i = 0; i < n; ++i) {
      long double diagonal = 0;
      const auto join = [&](std::size_t j) {
        const long double weight = 0.1L * (is_heavy(i) && is_heavy(j) ? made.contrast : 1);
        A.rows[i].push_back({j, narrowed<T>(-weight * std::conj(units[i]) * units[j])});
        diagonal += weight;
        load[i] += weight * (static_cast<long double>(potential(i)) - potential(j));
      };
      if (i % made.side > 0) join(i - 1);
      if (i % made.side < made.side - 1) join(i + 1);
      if (i % part_rows >= made.side) join(i - made.side);
      if (i % part_rows < part_rows - made.side) join(i + made.side);
      A.rows[i].push_back({i, narrowed<T>(diagonal * std::norm(units[i]))});
      b.push_back(narrowed<T>(std::conj(units[i]) * load[i]));
      solution.push_back(exact(potential(i)) / units[i]);
    }
    solution = projected(solution);
  }

  /// Vector j covers the grids from j on, so they are not orthogonal.
  [[nodiscard]] std::vector<T> null_vectors() const {
    std::vector<T> all;
    for (std::size_t first = 0; first < b.size(); first += part_rows) {
      for (std::size_t i = 0; i < b.size(); ++i)
        all.push_back(i < first ? T{} : narrowed<T>(1.0L / units[i]));
    }
    return all;
  }

  [[nodiscard]] exact_vector projected(exact_vector v) const {
    for (std::size_t first = 0; first < v.size(); first += part_rows) {
      exact along;
      long double length = 0;
      for (std::size_t i = first; i < first + part_rows; ++i) {
        along += v[i] / std::conj(units[i]);
        length += 1 / std::norm(units[i]);
      }
      for (std::size_t i = first; i < first + part_rows; ++i) v[i] -= along / length / units[i];
    }
    return v;
  }

  /// Adds `amount` to the load of each of those rows, in their units.
  void load(std::size_t first, std::size_t last, long double amount) {
    for (std::size_t i = first; i < last; ++i) b[i] += narrowed<T>(amount * std::conj(units[i]));
  }

  /// The largest error, as a share of the largest element. Neither depends on the units.
  [[nodiscard]] double error(const std::vector<T>& x) const {
    long double worst = 0, largest = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const long double off = std::abs((sparse::widened(x[i]) - solution[i]) * units[i]);
      worst = std::isnan(off) ? INFINITY : std::max(worst, off);
      largest = std::max(largest, std::abs(solution[i] * units[i]));
    }
    return static_cast<double>(worst / largest);
  }

  struct shares {
    double in_range;
    double in_null_space;
  };

  /// The two parts of v, over `scale`.
  [[nodiscard]] shares split(exact_vector v, long double scale) const {
    const exact_vector in_range = projected(v);
    std::ranges::transform(v, in_range, v.begin(), std::minus{});
    return {static_cast<double>(norm(in_range) / scale), static_cast<double>(norm(v) / scale)};
  }

  [[nodiscard]] shares residual(const std::vector<T>& x) const {
    exact_vector r = widened(b);
    for (std::size_t i = 0; i < r.size(); ++i) r[i] -= A.row_times(i, x);
    return split(r, norm(widened(b)));
  }

  [[nodiscard]] double null_share_of(const std::vector<T>& x) const {
    return split(widened(x), norm(widened(x))).in_null_space;
  }

  static exact_vector widened(const std::vector<T>& v) {
    exact_vector wide(v.size());
    std::ranges::transform(v, wide.begin(), sparse::widened<T>);
    return wide;
  }
};

}  // namespace floating
