// A float solve of wider input solves a rounded system. This holds its claims to the system in the files.
#pragma once

#include <algorithm>
#include <cmath>
#include <iostream>
#include <limits>
#include <optional>

#include <residua/core/solve_result.hpp>

namespace support {

/// Whether rounding turns a finite value into Inf.
inline bool overflows_float(double value) {
  return std::isfinite(value) && std::isinf(static_cast<float>(value));
}

/// Whether float cannot hold the value exactly.
inline bool changes_in_float(double value) {
  return !std::isnan(value) && static_cast<float>(value) != value;
}

/// Says that the input is rounded, and halves the solve's tolerance: the other half is for the rounding.
inline void make_room_for_rounding(std::optional<double>& tolerance) {
  std::cerr << "--precision float rounds the input; the status and residual are for the unrounded system.\n";
  if (tolerance) *tolerance /= 2;
}

/// The 2-norms by which an x is judged.
struct residual_norms {
  double residual = 0;   ///< |b - A x|
  double rhs = 0;        ///< |b|
  double magnitude = 0;  ///< | |A| |x| + |b| |

  /// Counts the magnitudes of one more row.
  void include(const residual_norms& row) {
    *this = {std::hypot(residual, row.residual), std::hypot(rhs, row.rhs),
             std::hypot(magnitude, row.magnitude)};
  }
};

/// Replaces the residual with that of the unrounded system, and judges convergence again. With no tolerance
/// to meet (0), rounding the input may add what rounding x may, as `residua::stop_rule` defines it.
inline void judge_unrounded(residua::solve_result<double>& result, const residual_norms& norms,
                            double tolerance) {
  using enum residua::solve_status;
  if (result.status == non_finite) return;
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

}  // namespace support
