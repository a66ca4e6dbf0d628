// What rounding to float does to the systems, and their residuals without it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "solve_tridiag/problem.hpp"
#include "solve_tridiag/solve.hpp"
#include "support/rounding.hpp"

namespace solve_tridiag {

inline void require_float_range(const input& file) {
  const auto found = std::ranges::find_if(file.values, support::overflows_float);
  if (found == file.values.end()) return;
  std::ostringstream message;
  message << file.name_element(static_cast<std::size_t>(found - file.values.begin())) << " is " << *found
          << ", which does not fit in float; use --precision double";
  throw std::runtime_error(message.str());
}

inline bool changes_in_float(const input& file) {
  return std::ranges::any_of(file.values, support::changes_in_float);
}

inline support::residual_norms measure_residual(const problem& systems, const std::vector<double>& x,
                                                std::size_t system) {
  const std::size_t n = systems.shape.state_size;
  const std::size_t first = system * systems.shape.unknowns();
  const std::size_t last = first + systems.shape.unknowns();
  support::residual_norms norms;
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
    norms.include({residual, b, magnitude});
  }
  return norms;
}

inline void judge_against_files(const problem& systems, double tolerance, solution& solved) {
  for (std::size_t system = 0; system < systems.shape.batch; ++system)
    support::judge_unrounded(solved.results[system], measure_residual(systems, solved.x, system), tolerance);
}

}  // namespace solve_tridiag
