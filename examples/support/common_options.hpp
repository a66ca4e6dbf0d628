// The flags that every solving tool takes.
#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include <residua/core/stop_rule.hpp>

namespace support {

struct common_options {
  std::string device = "auto";
  std::string precision;  ///< "float", "double", or empty for the input's.
  std::optional<double> tolerance;
  std::optional<std::uint32_t> max_iterations;
  int repeat = 1;
  bool json = false;

  /// Whether `--tol 0` asked for a number of iterations instead of a tolerance.
  [[nodiscard]] bool fixed_budget() const { return tolerance == 0.0; }
};

inline void add_common_options(CLI::App& app, common_options& options) {
  constexpr std::int64_t most_iterations = residua::stop_rule<float>::automatic_limit - 1;
  constexpr int most_runs = 1'000'000;
  // CLI::NonNegativeNumber lets NaN through.
  const auto check_tolerance = [](const std::string& text) -> std::string {
    double value = 0;
    if (CLI::detail::lexical_cast(text, value) && std::isfinite(value) && value >= 0) return "";
    return "expected a finite number that is not negative, such as 1e-8, but got \"" + text + '"';
  };

  app.add_option("--device", options.device, "Where to solve; auto takes the CPU where there is no GPU")
      ->check(CLI::IsMember({"auto", "cpu", "gpu"}))
      ->capture_default_str();
  app.add_option("--precision", options.precision, "Arithmetic and output type (default: the input's)")
      ->check(CLI::IsMember({"float", "double"}));
  app.add_option(
         "--tol", options.tolerance,
         "Residual norm to reach, relative to |b|; 0 runs a fixed budget (default: suits the precision)")
      ->check(check_tolerance);
  app.add_option("--max-iters", options.max_iterations, "Iteration limit (default: grows with the problem)")
      ->check(CLI::Range(std::int64_t{0}, most_iterations));
  app.add_option("--repeat", options.repeat, "Report median times over this many runs")
      ->check(CLI::Range(1, most_runs))
      ->capture_default_str();
  app.add_flag("--json", options.json, "Print one JSON object instead of the summary");
}

/// The rule that the flags ask for. A tolerance is never rounded up, nor down to the 0 of a fixed budget.
template <class T>
residua::stop_rule<T> make_stop_rule(const common_options& options) {
  using limits = std::numeric_limits<T>;
  residua::stop_rule<T> rule;
  rule.max_iterations = options.max_iterations.value_or(rule.max_iterations);
  if (options.fixed_budget()) {
    rule.relative = 0;
  } else if (options.tolerance) {
    const double tolerance = std::clamp<double>(*options.tolerance, limits::min(), limits::max());
    rule.relative = static_cast<T>(tolerance);
    if (rule.relative > tolerance) rule.relative = std::nextafter(rule.relative, T{0});
  }
  return rule;
}

}  // namespace support
