// Systems for the tool to solve, and measures of its answers that share no code with it.
#pragma once

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstddef>
#include <random>
#include <vector>

struct systems {
  std::size_t batch, knots, n;
  std::vector<double> S, b, x;

  [[nodiscard]] std::vector<std::size_t> matrix_shape() const { return {batch, knots, n, 3 * n}; }
  [[nodiscard]] std::vector<std::size_t> vector_shape() const { return {batch, knots, n}; }

  [[nodiscard]] std::size_t at(std::size_t system, std::size_t knot, std::size_t row,
                               std::size_t column) const {
    return ((system * knots + knot) * n + row) * 3 * n + column;
  }

  /// One system's part of a vector.
  [[nodiscard]] std::vector<double> member(const std::vector<double>& v, std::size_t system) const {
    REQUIRE(v.size() == batch * knots * n);
    return {&v[system * knots * n], &v[system * knots * n] + knots * n};
  }

  /// S v for one system.
  [[nodiscard]] std::vector<long double> product(const std::vector<double>& v, std::size_t system) const {
    std::vector<double> padded = member(v, system);
    padded.insert(padded.begin(), n, 0);
    padded.insert(padded.end(), n, 0);
    std::vector<long double> result(knots * n);
    for (std::size_t row = 0; row < knots * n; ++row) {
      for (std::size_t column = 0; column < 3 * n; ++column) {
        result[row] +=
            static_cast<long double>(S[at(system, row / n, row % n, column)]) * padded[row / n * n + column];
      }
    }
    return result;
  }

  /// |b - S found| / |b|, the worst of the batch.
  [[nodiscard]] double residual(const std::vector<double>& found) const {
    return worst([&](std::size_t system) { return distance(product(found, system), member(b, system)); });
  }

  /// |found - x| / |x|, of one system or the worst of the batch.
  [[nodiscard]] double error(const std::vector<double>& found, std::size_t system) const {
    return distance(member(found, system), member(x, system));
  }
  [[nodiscard]] double error(const std::vector<double>& found) const {
    return worst([&](std::size_t system) { return error(found, system); });
  }

 private:
  static double distance(const auto& found, const std::vector<double>& wanted) {
    long double difference = 0;
    long double size = 0;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      difference += std::pow(static_cast<long double>(found[i]) - wanted[i], 2);
      size += std::pow(static_cast<long double>(wanted[i]), 2);
    }
    return static_cast<double>(std::sqrt(difference / size));
  }

  [[nodiscard]] double worst(const auto& measure) const {
    double largest = 0;
    for (std::size_t system = 0; system < batch; ++system) {
      const double value = measure(system);
      REQUIRE_FALSE(std::isnan(value));
      largest = std::max(largest, value);
    }
    return largest;
  }
};

/// Diagonally dominant systems with a known x. S is exact in float, and b is S x rounded to float.
inline systems random_systems(std::size_t batch, std::size_t knots, std::size_t n) {
  std::mt19937 random(batch + 100 * knots + 10'000 * n);
  const auto draw = [&] { return static_cast<double>(random() % 2049) / 1024 - 1; };
  systems made{batch, knots,
               n,     std::vector<double>(batch * knots * n * 3 * n),
               {},    std::vector<double>(batch * knots * n)};
  std::ranges::generate(made.x, [&] { return (2 + draw()) / 3; });
  for (std::size_t system = 0; system < batch; ++system) {
    for (std::size_t knot = 0; knot < knots; ++knot) {
      for (std::size_t entry = 0; entry < n * n; ++entry) {
        const std::size_t i = entry / n;
        const std::size_t j = entry % n;
        made.S[made.at(system, knot, i, n + j)] = made.S[made.at(system, knot, j, n + i)] =
            i == j ? 4 * static_cast<double>(n) + draw() / 2 : draw();
        if (knot > 0)
          made.S[made.at(system, knot, i, j)] = made.S[made.at(system, knot - 1, j, 2 * n + i)] = draw();
      }
    }
    for (const long double value : made.product(made.x, system)) made.b.push_back(static_cast<float>(value));
  }
  return made;
}

/// One system with n = 1: tridiag(off, diagonal, off). Its x is not known.
inline systems scalar_system(double diagonal, double off, const std::vector<double>& b) {
  systems made{1, b.size(), 1, {}, b, {}};
  for (std::size_t knot = 0; knot < b.size(); ++knot) made.S.insert(made.S.end(), {off, diagonal, off});
  return made;
}
