// The last word on each column, after its solve.
#pragma once

#include <algorithm>
#include <cstddef>

#include "solve_sparse/options.hpp"
#include "solve_sparse/outcome.hpp"
#include "solve_sparse/solve.hpp"
#include "support/residual_norms.hpp"
#include "support/rounding.hpp"

namespace solve_sparse {

// Holds each column to the system in the files, if the solver had a rounded copy or was given a tolerance.
// `norms_of(j)` measures the residual of column j there.
void hold_to_files(outcome& solved, const options& chosen, bool was_rounded, const auto& norms_of) {
  using enum residua::solve_status;
  const double tolerance = chosen.common.tolerance.value_or(0);
  if (!was_rounded && tolerance == 0) return;
  for (std::size_t j = 0; j < solved.columns.size(); ++j) {
    column_outcome& column = solved.columns[j];
    const support::residual_norms norms = norms_of(j);
    if (was_rounded) {
      if (column.result.status == infeasible && !chosen.common.fixed_budget())
        column.result.status = converged;
      support::check_unrounded(column.result, norms, tolerance);
      if (column.result.converged() && column.balance.imbalance > std::max(chosen.max_imbalance, tolerance))
        column.result.status = infeasible;
    }
    if (column.result.converged()) column.scaled_residual = norms.far_above(tolerance);
  }
}

// The x of such a column means nothing, and may be about to replace the guess.
template <class Wide>
void keep_guess_where_non_finite(solution<Wide>& solved, const columns<Wide>& guess) {
  for (std::size_t j = 0; j < guess.count; ++j) {
    if (solved.columns[j].result.status == residua::solve_status::non_finite)
      std::ranges::copy(guess[j], solved.x.values.data() + j * guess[j].size());
  }
}

}  // namespace solve_sparse
