// Tells the user which members failed, and what to try.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iomanip>
#include <map>
#include <ostream>
#include <span>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include <residua/core.hpp>

#include "solve_control/course.hpp"
#include "solve_control/inspection.hpp"
#include "solve_control/options.hpp"
#include "solve_control/solve.hpp"
#include "support/report.hpp"

namespace solve_control {

inline std::string advice(residua::solve_status status, const problem& given, const options& chosen) {
  using enum residua::solve_status;
  switch (status) {
    case infeasible:
      return "No trajectory from x0 keeps to all the hard limits. Widen them, or make some soft with x_l1, "
             "x_l2, g_l1 or g_l2.";
    case not_convex:
      return "Some change of the inputs costs nothing, or less than nothing. Check that R is positive "
             "definite "
             "and [Q M'; M R] semidefinite, or add to their diagonals with --regularisation.";
    case iteration_limit:
      return "Raise --max-iters, or pass --tol 0 to accept what that many iterations give.";
    case stalled:
      return std::string("The error stopped falling: the problem is ill-conditioned") +
             (given.has_limits() ? ", or its limits leave little or no room. Widen or soften them, or try "
                                 : ". Try ") +
             (chosen.common.tolerance.value_or(0) > 0 ? "a looser --tol or " : "") + "--regularisation.";
    case not_symmetric:
      return "Mirrored entries of Q or R differ. Replace each pair by its mean.";
    default:
      return "Remove any NaN from the input, and any Inf that is not a limit or a weight. Where there is "
             "none, "
             "the solve overflowed: rescale the problem, or shorten the horizon of unstable dynamics.";
  }
}

// The hard limit that the returned trajectory passes by most: at the knot that failed, if one is known.
inline std::string describe_violation(const problem& given, const solution& solved, std::size_t member) {
  const std::int32_t failed_knot = solved.results[member].failed_knot;
  double worst = 0;
  std::ostringstream text;
  for (const std::string& kind : limited_values) {
    const courses all(given, solved.arrays, kind, member);
    for (std::size_t entry = 0; entry < all.count(); ++entry) {
      const std::vector<sample> course = all.of(entry);
      for (std::size_t k = 0; k < course.size(); ++k) {
        if (failed_knot != residua::no_knot && std::cmp_not_equal(k, failed_knot)) continue;
        const auto [value, lower, upper, is_soft] = course[k];
        const double excess = std::max(lower - value, value - upper);
        if (is_soft || !(excess > worst)) continue;
        worst = excess;
        text.str("");
        text << "passes " << kind << (value < lower ? "_min" : "_max") << " by " << std::setprecision(3)
             << excess << " at knot " << k << ", entry " << entry;
      }
    }
  }
  return text.str();
}

inline std::string describe_failure(const problem& given, const solution& solved, std::size_t member) {
  using enum residua::solve_status;
  if (const auto entry = find_non_finite(given, member)) return *entry;
  const residua::control::result<double>& result = solved.results[member];
  const std::string knot = "at knot " + std::to_string(result.failed_knot);
  if (result.status == not_convex && result.failed_knot != residua::no_knot)
    return "the cost is not strictly convex in the inputs " + knot;
  const std::string violation = result.status == non_finite ? "" : describe_violation(given, solved, member);
  if (result.status == infeasible && result.failed_knot != residua::no_knot) {
    return "a limit " + knot + " is among those that conflict" +
           (violation.empty() ? ""
                              : ". The output's worst violation there may be of another: it " + violation);
  }
  std::ostringstream text;
  if (result.failed_knot != residua::no_knot) {
    text << "it fails " << knot;
  } else {
    text << "residual " << std::setprecision(3) << result.residual << " at iteration " << result.iterations;
  }
  return text.str() + (violation.empty() ? "" : "; the output " + violation);
}

inline void print_failures(std::ostream& out, const problem& given, const options& chosen,
                           const solution& solved) {
  constexpr std::size_t most_listed = 10;
  std::map<residua::solve_status, std::vector<std::size_t>> failures;
  for (std::size_t member = 0; member < solved.results.size(); ++member) {
    const residua::solve_status status = solved.results[member].status;
    if (!support::succeeded(status, chosen.common.fixed_budget())) failures[status].push_back(member);
  }
  for (const auto& [status, failed] : failures) {
    out << residua::to_string(status) << " in " << failed.size() << " of " << solved.results.size() << ":\n";
    for (const std::size_t member : std::span(failed).first(std::min(failed.size(), most_listed)))
      out << "  member " << member << ": " << describe_failure(given, solved, member) << '\n';
    if (failed.size() > most_listed) out << "  and " << failed.size() - most_listed << " more\n";
    out << "  " << advice(status, given, chosen) << '\n';
  }
}

}  // namespace solve_control
