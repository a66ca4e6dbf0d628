// How far the fixes and the smoothed track lie from the truth.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <ostream>
#include <span>

#include "kalman/model.hpp"
#include "kalman/simulation.hpp"
#include "support/text.hpp"

namespace kalman {

struct error_tally {
  std::size_t count = 0;
  double squares = 0;
  double worst = 0;

  void add(double error) {
    ++count;
    squares += error * error;
    worst = std::max(worst, error);
  }
  [[nodiscard]] double root_mean_square() const { return std::sqrt(squares / static_cast<double>(count)); }
};

/// Distances from the true place, in m.
struct errors {
  error_tally fixes;
  error_tally smoothed_at_fixes;
  error_tally smoothed_in_outages;
};

inline errors measure_errors(const drive& driven, std::span<const state> smoothed) {
  errors found;
  for (std::size_t k = 0; k < smoothed.size(); ++k) {
    const fix& measured = driven.fixes[k];
    if (measured) found.fixes.add(distance(*measured, driven.truth[k]));
    (measured ? found.smoothed_at_fixes : found.smoothed_in_outages)
        .add(distance(place_of(smoothed[k]), driven.truth[k]));
  }
  return found;
}

inline void print_table(std::ostream& out, const errors& found) {
  const auto print = [&](const char* label, const error_tally& tally) {
    if (tally.count > 0) support::print_cells(out, label, tally.count, tally.root_mean_square(), tally.worst);
  };
  support::print_cells(out, "error", "steps", "RMS (m)", "worst (m)");
  print("fixes", found.fixes);
  print("smoothed, at fixes", found.smoothed_at_fixes);
  print("smoothed, in outages", found.smoothed_in_outages);
}

}  // namespace kalman
