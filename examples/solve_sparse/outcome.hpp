// What a run reports, as plain data. Numbers are widened to double, which is exact, so that what prints them
// need not be a template.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <residua/core.hpp>
#include <residua/sparse.hpp>

namespace solve_sparse {

// The system.
struct description {
  std::size_t rows = 0;
  std::size_t entries = 0;
  bool is_complex = false;
  std::string b_name;
  std::vector<std::size_t> b_shape;
  std::optional<std::string> non_finite{};  // Names the first NaN or Inf of the input.
};

// How the solve of one column went.
struct column_outcome {
  residua::solve_result<double> result{};
  residua::load_balance<double> balance{};
  std::vector<double> history{};
  bool capped = false;         // The gated lowering ran out of steps before the iteration limit.
  double scaled_residual = 0;  // From `residual_norms::far_above`.

  template <class Real>
  static column_outcome of(const residua::projected_result<Real>& found) {
    return {.result = {found.status, found.iterations, found.residual, found.relative_residual,
                       found.failed_knot},
            .balance = {found.null_share, found.imbalance}};
  }
};

struct outcome {
  std::vector<column_outcome> columns;
  residua::backend backend = residua::backend::cpu;
  residua::lowering lowering = residua::lowering::automatic;
  std::string explanation{};
  std::string warning{};  // Of multigrid.
  double setup_us = 0;
  double solve_us = 0;
  bool over_ranks = false;  // More than one.

  // The column with the worst status, and among those the most iterations.
  [[nodiscard]] std::size_t hardest() const {
    const auto rank = [](const column_outcome& ended) {
      return std::pair(ended.result.status, ended.result.iterations);
    };
    return static_cast<std::size_t>(std::ranges::max_element(columns, {}, rank) - columns.begin());
  }
};

}  // namespace solve_sparse
