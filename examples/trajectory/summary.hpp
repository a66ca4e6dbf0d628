// The runs in a few lines of text.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <ostream>
#include <span>
#include <vector>

#include "support/text.hpp"
#include "trajectory/controller.hpp"

namespace trajectory {

/// Over all flights and steps.
std::size_t count_samples(const run& flown, const auto& counts) {
  std::size_t count = 0;
  for (const flight& one : flown.flights) count += std::ranges::count_if(one.samples, counts);
  return count;
}

inline std::size_t count_unconverged(const run& flown) {
  return count_samples(flown,
                       [](const sample& now) { return now.status != residua::solve_status::converged; });
}

/// The share of all solves whose first thrusts, the ones applied, have one at a limit.
inline double share_at_a_limit(const run& flown) {
  return static_cast<double>(count_samples(flown, is_at_a_limit)) /
         static_cast<double>(flown.flights.size() * flown.solve_us.size());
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

/// For each step, the mean over the batch.
inline std::vector<double> iterations_by_step(const run& flown) {
  std::vector<double> means(flown.solve_us.size());
  for (const flight& one : flown.flights) {
    for (std::size_t step = 0; step < means.size(); ++step)
      means[step] += one.samples[step].iterations / static_cast<double>(flown.flights.size());
  }
  return means;
}

inline std::uint32_t most_iterations(const run& flown) {
  std::uint32_t most = 0;
  for (const flight& one : flown.flights) {
    for (const sample& now : one.samples) most = std::max(most, now.iterations);
  }
  return most;
}

inline double mean(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

/// A column for each run.
inline void print_table(std::ostream& out, const run& first, const run& second, const run& third) {
  using support::format_duration;
  const auto print = [&](const char* label, const auto& cell) {
    support::print_cells(out, label, cell(first), cell(second), cell(third));
  };
  print("", [](const run& flown) { return to_string(flown.strategy); });
  print("tracking error (cm)", [](const run& flown) { return 100 * settled_error(flown); });
  print("at a limit (%)", [](const run& flown) { return 100 * share_at_a_limit(flown); });
  print("mean solve", [](const run& flown) { return format_duration(mean(flown.solve_us)); });
  print("worst solve", [](const run& flown) { return format_duration(std::ranges::max(flown.solve_us)); });
  print("mean iterations", [](const run& flown) { return mean(iterations_by_step(flown)); });
  print("most iterations", most_iterations);
  print("unconverged solves", count_unconverged);
}

}  // namespace trajectory
