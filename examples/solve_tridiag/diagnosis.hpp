// Tells the user which systems failed, and what to try.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iomanip>
#include <map>
#include <ostream>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include <residua/core.hpp>

#include "solve_tridiag/inspection.hpp"
#include "solve_tridiag/problem.hpp"
#include "solve_tridiag/solve.hpp"
#include "solve_tridiag/strategy.hpp"
#include "support/report.hpp"

namespace solve_tridiag {

inline std::string advice(residua::solve_status status, const options& chosen, bool in_float, bool direct) {
  using enum residua::solve_status;
  const std::string or_double = in_float ? ", or use --precision double." : ".";
  switch (status) {
    case iteration_limit:
      if (direct) return (refine_is_the_limit(chosen) ? "Raise --refine" : "Raise --max-iters") + or_double;
      return std::string("Raise --max-iters, ") +
             (chosen.preconditioner == "none" ? "use --precond stair, " : "") +
             "go on from this x with --guess, or use --method cholesky." +
             (in_float ? " --precision double may need fewer iterations." : "");
    case stalled:
      if (chosen.common.tolerance.value_or(0) > 0)
        return std::string("The residual stopped falling. Use ") +
               (in_float ? "--precision double or " : "") + "a looser --tol.";
      return "The residual stopped falling or diverged, so S looks singular or indefinite. Check that it is "
             "positive or negative definite" +
             std::string(direct ? "" : "; try --method cholesky") + or_double;
    case breakdown:
      return "S looks singular or indefinite at this precision. Check that it is positive or negative "
             "definite" +
             or_double;
    case needs_double:
      return "S looks singular in float: it is too ill-conditioned to factor, or is not definite. Use "
             "--precision "
             "double.";
    case not_symmetric:
      return "Mirrored entries of S differ. Replace each pair by its mean.";
    default:
      return "Remove any NaN or Inf from the input. Where there is none, the solve overflowed: rescale the "
             "system" +
             or_double;
  }
}

inline std::string describe_failure(const problem& systems, const solution& solved, std::size_t system) {
  const bool used_guess = !solved.direct || !systems.shape.shares_matrix;
  if (const auto entry = find_non_finite(systems, system, used_guess)) return *entry;
  const residua::solve_result<double>& result = solved.results[system];
  if (result.failed_knot != residua::no_knot)
    return "a pivot failed at knot " + std::to_string(result.failed_knot);
  std::ostringstream text;
  text << "residual " << std::setprecision(3) << result.relative_residual << " of |b| at iteration "
       << result.iterations;
  return text.str();
}

inline void print_failures(std::ostream& out, const problem& systems, const options& chosen, bool in_float,
                           const solution& solved) {
  constexpr std::size_t most_listed = 10;
  std::map<residua::solve_status, std::vector<std::size_t>> failures;
  for (std::size_t system = 0; system < solved.results.size(); ++system) {
    const residua::solve_status status = solved.results[system].status;
    if (!support::succeeded(status, runs_a_budget(chosen))) failures[status].push_back(system);
  }
  for (const auto& [status, failed] : failures) {
    out << residua::to_string(status) << " in " << failed.size() << " of " << systems.shape.batch << ":\n";
    for (const std::size_t system : std::span(failed).first(std::min(failed.size(), most_listed))) {
      out << "  system " << system << ": " << describe_failure(systems, solved, system) << '\n';
    }
    if (failed.size() > most_listed) out << "  and " << failed.size() - most_listed << " more\n";
    out << "  " << advice(status, chosen, in_float, solved.direct) << '\n';
  }
}

}  // namespace solve_tridiag
