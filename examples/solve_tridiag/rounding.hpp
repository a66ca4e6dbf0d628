// A float solve of wider input solves a rounded system. This holds its claims to the system in the files.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <sstream>
#include <stdexcept>
#include <vector>

#include <residua/core/solve_result.hpp>

#include "solve_tridiag/problem.hpp"
#include "solve_tridiag/solve.hpp"

namespace solve_tridiag {

inline void require_float_range(const input& file) {
  const auto overflows = [](double value) {
    return std::isfinite(value) && std::isinf(static_cast<float>(value));
  };
  const auto found = std::ranges::find_if(file.values, overflows);
  if (found == file.values.end()) return;
  std::ostringstream message;
  message << file.name_element(static_cast<std::size_t>(found - file.values.begin())) << " is " << *found
          << ", which does not fit in float; use --precision double";
  throw std::runtime_error(message.str());
}

inline bool changes_in_float(const input& file) {
  return std::ranges::any_of(
      file.values, [](double value) { return !std::isnan(value) && static_cast<float>(value) != value; });
}

struct residual_norms {
  double residual = 0;   // |b - S x|
  double rhs = 0;        // |b|
  double magnitude = 0;  // | |S| |x| + |b| |
};

inline residual_norms measure_residual(const problem& systems, const std::vector<double>& x,
                                       std::size_t system) {
  const std::size_t n = systems.shape.state_size;
  const std::size_t first = system * systems.shape.unknowns();
  const std::size_t last = first + systems.shape.unknowns();
  residual_norms norms;
  for (std::size_t i = first; i < last; ++i) {
    const std::size_t knot_start = i / n * n;
    const double b = systems.b.values[i];
    double residual = b;
    double magnitude = std::abs(b);
    for (std::size_t j = std::max(knot_start, first + n) - n; j < std::min(knot_start + 2 * n, last); ++j) {
      const double term = systems.S.values[systems.row_offset(i) + n + j - knot_start] * x[j];
      residual -= term;
      magnitude += std::abs(term);
    }
    norms = {std::hypot(norms.residual, residual), std::hypot(norms.rhs, b),
             std::hypot(norms.magnitude, magnitude)};
  }
  return norms;
}

// Replaces each residual with that of the unrounded system, and judges convergence again. With no tolerance
// to meet (0), rounding the input may add what rounding x may, as `residua::stop_rule` defines it.
inline void judge_against_files(const problem& systems, double tolerance, solution& solved) {
  using enum residua::solve_status;
  for (std::size_t system = 0; system < systems.shape.batch; ++system) {
    residua::solve_result<double>& result = solved.results[system];
    if (result.status == non_finite) continue;
    const residual_norms norms = measure_residual(systems, solved.x, system);
    if (tolerance > 0) {
      const bool met = norms.residual <= tolerance * norms.rhs;
      if (met || result.converged()) result.status = met ? converged : stalled;
    } else {
      const double floor = std::min(std::numeric_limits<float>::epsilon() * norms.magnitude, norms.rhs / 16);
      if (result.converged() && norms.residual > result.residual + floor) result.status = stalled;
    }
    result.residual = norms.residual;
    result.relative_residual = norms.rhs == 0 ? norms.residual : norms.residual / norms.rhs;
  }
}

}  // namespace solve_tridiag
