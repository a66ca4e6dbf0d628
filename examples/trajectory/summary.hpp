// A plan in a few lines of text.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iomanip>
#include <ostream>
#include <sstream>
#include <vector>

#include "trajectory/planner.hpp"

namespace trajectory {

inline std::size_t count_converged(const plan& result) {
  return std::ranges::count(result.flights, plan_status::converged,
                            [](const flight& flown) { return flown.outcome.status; });
}

/// All problems of a small batch, and an even sample of a large one.
inline std::vector<std::size_t> shown_problems(const plan& result) {
  constexpr std::size_t most_shown = 16;
  std::vector<std::size_t> shown(std::min(result.flights.size(), most_shown));
  for (std::size_t i = 0; i < shown.size(); ++i) shown[i] = i * result.flights.size() / shown.size();
  return shown;
}

/// How far from its goal a flight ends, in m.
inline real final_error(const flight& flown) {
  const auto offset = [&](int axis) {
    return flown.stages.back().x[position + axis] - flown.task.goal[position + axis];
  };
  return std::hypot(offset(0), offset(1), offset(2));
}

/// A row for each shown problem, then a count over the whole batch.
inline void print_table(std::ostream& out, const plan& result) {
  const auto print_row = [&](const auto& problem, const char* status, const auto&... figures) {
    std::ostringstream row;
    row << std::scientific << std::setprecision(1) << std::setw(7) << problem << "  " << std::left
        << std::setw(12) << status << std::right;
    ((row << std::setw(12) << figures), ...);
    out << row.str() << '\n';
  };
  print_row("problem", "status", "SQP steps", "PCG iters", "residual", "defect", "gradient", "error (m)");
  for (const std::size_t problem : shown_problems(result)) {
    const outcome& reached = result.flights[problem].outcome;
    print_row(problem, to_string(reached.status), reached.steps, reached.pcg_iterations, reached.residual,
              reached.defect, reached.gradient, final_error(result.flights[problem]));
  }
  out << '\n' << count_converged(result) << " of " << result.flights.size() << " problems converged.\n";
}

}  // namespace trajectory
