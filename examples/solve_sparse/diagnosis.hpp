// Tells the user why a solve failed, and what to try.
#pragma once

#include <algorithm>
#include <iomanip>
#include <ostream>
#include <sstream>
#include <string>

#include <residua/core.hpp>
#include <residua/program.hpp>

#include "solve_sparse/options.hpp"
#include "solve_sparse/outcome.hpp"

namespace solve_sparse {

inline std::string advice_on_balance(const residua::load_balance<double>& balance, bool ran_a_budget) {
  std::ostringstream text;
  text << std::setprecision(3) << "The net load of b along the null space is " << balance.imbalance
       << " of the gross, and " << balance.null_share
       << " of |b| is left there. Check the vectors. If they are right, no x solves it, and x is "
       << (ran_a_budget ? "as near as the budget came to " : "")
       << "the least-squares solution. Then balance b, or accept it with --max-imbalance.";
  return text.str();
}

// Then CG itself did not fail, and the null space is at fault.
inline bool solved_projected_system(const column_outcome& ended, const options& chosen) {
  const double tolerance = chosen.common.tolerance.value_or(support::default_tolerance(chosen.in_float()));
  return ended.result.relative_residual <= std::max(tolerance, 0.1 * ended.balance.null_share);
}

inline std::string advice(const column_outcome& ended, const options& chosen) {
  using enum residua::solve_status;
  if (ended.capped) {
    return "The capacity of the gated lowering capped the solve. --max-iters sets it, up to " +
           std::to_string(residua::on_device::max_capacity) + "; the other lowerings have no cap.";
  }
  const std::string or_double = chosen.in_float() ? ", or use --precision double." : ".";
  const std::string check_matrix =
      std::string("Check that A is ") + (chosen.skip_symmetry_check ? "symmetric and " : "") +
      "positive or negative " + (chosen.has_null_space() ? "semidefinite" : "definite");
  const std::string if_singular =
      chosen.has_null_space()
          ? " The null space may lack a vector: each part that floats has its own."
          : " If A is meant to be singular, as for a pressure or a free body, give --null-space.";
  const bool has_none = chosen.uses(sparse_preconditioner::none);
  const std::string try_jacobi = has_none ? "; try --precond jacobi" : "";
  const std::string stronger = has_none ? ", or use --precond jacobi or amg. " : ", or use --precond amg. ";
  // Early iterates of a sound solve may be that bad too.
  const bool diverged = ended.result.relative_residual > 1 && !chosen.common.max_iterations;
  if (diverged && (ended.result.status == iteration_limit || ended.result.status == stalled)) {
    return "The residual exceeds |b|, so A is likely singular or indefinite. " + check_matrix + or_double +
           if_singular;
  }
  switch (ended.result.status) {
    case iteration_limit:
      return "Raise --max-iters" + (chosen.uses(sparse_preconditioner::amg) ? ". " : stronger) +
             "More iterations help only if the residual is falling, which --history shows. " + check_matrix +
             or_double;
    case stalled:
      if (chosen.common.tolerance.value_or(0) > 0 && ended.result.relative_residual < 0.1) {
        return std::string(
                   "The residual stopped falling, as rounding allows no better x or A is singular. Use ") +
               (chosen.in_float() ? "--precision double or " : "") + "a looser --tol." + if_singular;
      }
      return "The residual stopped falling or diverged, so A looks singular or indefinite. " + check_matrix +
             try_jacobi + or_double + if_singular;
    case breakdown:
      if (chosen.has_null_space() && solved_projected_system(ended, chosen)) {
        return "The vectors of --null-space are too far from null for this x. Check the vectors. If A is "
               "definite, as with a weak link to the ground, drop --null-space. If it was rounded, store it "
               "with more digits.";
      }
      return "A looks singular or indefinite at this precision, and x is the best iterate. " + check_matrix +
             " and that no boundary condition is missing" + or_double + if_singular;
    case infeasible:
      return advice_on_balance(ended.balance, chosen.common.fixed_budget());
    default:
      return "The solve overflowed. " + check_matrix + try_jacobi + "; rescale the system" + or_double;
  }
}

inline void print_failure(std::ostream& out, const description& system, const options& chosen,
                          const column_outcome& ended) {
  out << residua::to_string(ended.result.status) << ": ";
  if (system.non_finite && ended.result.status == residua::solve_status::non_finite) {
    out << *system.non_finite << "\n  Remove any NaN or Inf from the input, and rescale what overflows.\n";
    return;
  }
  out << "residual " << std::setprecision(3) << ended.result.relative_residual << " of |b| at iteration "
      << ended.result.iterations << "\n  " << advice(ended, chosen) << '\n';
}

}  // namespace solve_sparse
