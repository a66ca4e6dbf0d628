// What "converged" must mean when no tolerance was given: x is near the solution that b was made from, and a
// singular system has none for a load out of balance. Both are measured in the units in which it was drawn.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

#include "soak/systems/pattern.hpp"
#include "soak/systems/random_matrix.hpp"
#include "soak/systems/trial.hpp"

namespace soak {

inline long double error_of(const trial& system, const values& x) {
  long double error = 0;
  long double size = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const long double difference = static_cast<long double>(x[i]) / system.units[i] - system.solution[i];
    error += difference * difference;
    size += static_cast<long double>(system.solution[i]) * system.solution[i];
  }
  return std::sqrt(error / size);
}

/// Rounding A and b has moved the solution. CG adds its tolerance, which the scaled test may exceed sixfold.
inline double allowed_error(const conditions& given) {
  return healthy_condition * (2 * given.type.epsilon + (given.direct ? 0 : 6 * given.type.default_relative));
}

/// The same where ties multiply the condition. For the solution s that b was made from, the diagonal D and
/// the least eigenvalue L,
///
///     |x - s| <= (|b - A s| + |b - A x|) / L,    |b - A x| <= sqrt(max D) |(b - A x) / sqrt(D)|.
///
/// Test 2 of docs/stopping.md holds the last norm within 6 times that of the rows' tolerance and rounding
/// floor. Rounding A, in double and then to its type, lowers L by at most epsilon times the largest absolute
/// row sum. If that leaves none, A may be singular, and there is no bound.
inline long double allowed_error_with_ties(const pattern& layout, const conditions& given,
                                           const trial& system, const values& x) {
  const long double epsilon = given.type.epsilon;
  const long double tolerance = given.direct ? 0 : given.type.default_relative;
  long double defect = 0, allowance = 0, size = 0, heaviest = 0, widest = 0;
  for (std::size_t i = 0; i < layout.order(); ++i) {
    const long double unit = system.units[i];
    const long double b = system.b[i] * unit;
    const long double diagonal = std::abs(system.A[layout.diagonal[i]] * unit * unit);
    long double left = b, magnitude = std::abs(b), width = 0;
    layout.for_each_in_row(i, [&](int j, int entry) {
      const long double drawn = system.A[entry] * unit * system.units[j];
      left -= drawn * system.solution[j];
      magnitude += std::abs(drawn * x[j] / system.units[j]);
      width += std::abs(drawn);
    });
    defect += left * left;
    allowance += std::pow(tolerance * std::abs(b) + epsilon * magnitude, 2) / diagonal;
    size += system.solution[i] * system.solution[i];
    heaviest = std::max(heaviest, diagonal);
    widest = std::max(widest, width);
  }
  const long double least = system.least_eigenvalue - epsilon * widest;
  if (least <= 0) return std::numeric_limits<long double>::infinity();
  return (std::sqrt(defect) + 6 * std::sqrt(heaviest * allowance)) / (least * std::sqrt(size));
}

/// The fraction of b that no x can match. It is 0 if rounding A has left it more curvature along its null
/// vector than half an epsilon of its diagonal's.
inline long double imbalance_of(const pattern& layout, const trial& system, const precision& type) {
  long double curvature = 0;
  long double diagonal = 0;
  long double along = 0;
  long double length = 0;
  long double load = 0;
  const auto null = [&](std::size_t i) { return static_cast<long double>(system.null[i]) * system.units[i]; };
  for (std::size_t i = 0; i < layout.order(); ++i) {
    layout.for_each_in_row(i, [&](int j, int entry) { curvature += null(i) * system.A[entry] * null(j); });
    diagonal += null(i) * system.A[layout.diagonal[i]] * null(i);
    const long double b = static_cast<long double>(system.b[i]) * system.units[i];
    along += system.null[i] * b;
    length += system.null[i] * system.null[i];
    load += b * b;
  }
  const bool is_singular = std::abs(curvature) <= type.epsilon / 2 * std::abs(diagonal);
  return is_singular && load > 0 ? std::abs(along) / std::sqrt(length * load) : 0;
}

/// What is wrong with calling this x converged, or null.
inline const char* objection_to_x(const pattern& layout, const conditions& given, const trial& system,
                                  const values& x) {
  if (!system.solution.empty()) {
    const long double allowed = system.kind == ailment::tied
                                    ? allowed_error_with_ties(layout, given, system, x)
                                    : allowed_error(given);
    if (!(error_of(system, x) <= allowed)) return "its x is wrong";
  }
  if (!system.null.empty() && !(imbalance_of(layout, system, given.type) <= 20 * given.type.default_relative))
    return "it claims to solve a singular system";
  return nullptr;
}

}  // namespace soak
