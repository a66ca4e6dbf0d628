// What a solving tool tells its user: one JSON object, or a summary.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <ostream>
#include <string>

#include <residua/core/backend.hpp>
#include <residua/core/solve_result.hpp>

#include "support/device.hpp"
#include "support/text.hpp"

namespace support {

/// Whether a solve that ended so did what was asked of it.
inline bool succeeded(residua::solve_status status, bool fixed_budget) {
  using enum residua::solve_status;
  return status == converged || (fixed_budget && status == iteration_limit);
}

/// A run of a tool. The status, residual and iterations are each the worst among its solves.
struct report {
  residua::backend backend = residua::backend::cpu;
  std::string path;
  residua::solve_status status = residua::solve_status::converged;
  double residual = 0;  ///< Relative to |b|.
  std::uint32_t iterations = 0;
  double setup_us = 0;
  double solve_us = 0;

  /// Counts one more solve. The statuses are declared from best to worst, and no residual is worse than NaN.
  template <class T>
  void include(const residua::solve_result<T>& result) {
    status = std::max(status, result.status);
    iterations = std::max(iterations, result.iterations);
    if (std::isnan(result.relative_residual) || result.relative_residual > residual) {
      residual = result.relative_residual;
    }
  }
};

/// Prints one line. JSON has no NaN or Inf, so such a residual is null.
inline void print_json(std::ostream& out, const report& run) {
  const auto to_nanosecond = [](double microseconds) { return std::round(1e3 * microseconds) / 1e3; };
  const nlohmann::ordered_json object{
      {"device", run.backend == residua::backend::gpu ? "gpu" : "cpu"},
      {"path", run.path},
      {"status", residua::to_string(run.status)},
      {"residual", run.residual},
      {"iterations", run.iterations},
      {"setup_us", to_nanosecond(run.setup_us)},
      {"solve_us", to_nanosecond(run.solve_us)},
  };
  out << object.dump() << '\n';
}

/// Prints the rows that all tools share.
inline void print_summary(std::ostream& out, const report& run) {
  print_row(out, "device", device_name(run.backend));
  print_row(out, "status", residua::to_string(run.status));
  print_row(out, "residual", run.residual, " of |b|");
  print_row(out, "iterations", run.iterations);
  print_row(out, "setup", format_duration(run.setup_us));
  print_row(out, "solve", format_duration(run.solve_us));
}

}  // namespace support
