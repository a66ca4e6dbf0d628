// The runs in a few lines of text.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <ostream>
#include <span>
#include <vector>

#include "support/text.hpp"
#include "support/timing.hpp"
#include "trajectory/controller.hpp"

namespace trajectory {

/// Solves that did not meet their tolerance, over all flights and steps.
inline std::size_t count_unconverged(const run& flown) {
  std::size_t count = 0;
  for (const flight& one : flown.flights) {
    count += std::ranges::count_if(one.samples, [](const sample& now) { return !now.solve.converged(); });
  }
  return count;
}

/// The root mean square of the tracking error in m, over the second half of every flight: after the throw.
inline double settled_error(const run& flown) {
  double squares = 0, count = 0;
  for (const flight& one : flown.flights) {
    for (const sample& now : std::span(one.samples).subspan(one.samples.size() / 2)) {
      squares += std::pow(tracking_error(now), 2);
      ++count;
    }
  }
  return std::sqrt(squares / count);
}

/// For each step, the largest count of the batch, as that decides when a GPU's solve ends.
inline std::vector<double> iterations_by_step(const run& flown) {
  std::vector<double> most(flown.solve_us.size());
  for (const flight& one : flown.flights) {
    for (std::size_t step = 0; step < most.size(); ++step) {
      most[step] = std::max<double>(most[step], one.samples[step].solve.iterations);
    }
  }
  return most;
}

/// A column for each run.
inline void print_table(std::ostream& out, const run& first, const run& second, const run& third) {
  using support::format_duration, support::median;
  const auto print = [&](const char* label, const auto& cell) {
    support::print_cells(out, label, cell(first), cell(second), cell(third));
  };
  print("", [](const run& flown) { return to_string(flown.strategy); });
  print("tracking error (cm)", [](const run& flown) { return 100 * settled_error(flown); });
  print("median solve", [](const run& flown) { return format_duration(median(flown.solve_us)); });
  print("worst solve", [](const run& flown) { return format_duration(std::ranges::max(flown.solve_us)); });
  print("median iterations", [](const run& flown) { return std::lround(median(iterations_by_step(flown))); });
  print("most iterations",
        [](const run& flown) { return std::lround(std::ranges::max(iterations_by_step(flown))); });
  print("unconverged solves", count_unconverged);
  print("path", [](const run& flown) { return flown.solver_path; });
}

}  // namespace trajectory
