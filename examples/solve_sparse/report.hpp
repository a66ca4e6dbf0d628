// Ends a run: its summary or JSON, the notes, the advice and the exit status.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <nlohmann/json.hpp>
#include <ostream>
#include <set>
#include <string>

#include "solve_sparse/diagnosis.hpp"
#include "solve_sparse/options.hpp"
#include "solve_sparse/outcome.hpp"
#include "solve_sparse/outputs.hpp"
#include "support/exit_status.hpp"
#include "support/report.hpp"

namespace solve_sparse {

// The worst of each figure over the columns.
struct totals : support::report {
  residua::load_balance<double> balance{};
  double scaled_residual = 0;

  explicit totals(const outcome& ended)
      : report{.backend = ended.backend,
               .path = residua::to_string(ended.lowering),
               .setup_us = ended.setup_us,
               .solve_us = ended.solve_us} {
    for (const column_outcome& column : ended.columns) {
      include(column.result);
      balance = {std::fmax(balance.null_share, column.balance.null_share),
                 std::fmax(balance.imbalance, column.balance.imbalance)};
      scaled_residual = std::max(scaled_residual, column.scaled_residual);
    }
  }
};

inline void print_json(std::ostream& out, const description& system, const options& chosen,
                       const outcome& ended) {
  const auto with_balance = [&](nlohmann::ordered_json object, const residua::load_balance<double>& balance) {
    if (chosen.has_null_space())
      object.update({{"null_share", balance.null_share}, {"imbalance", balance.imbalance}});
    return object;
  };
  const totals all(ended);
  nlohmann::ordered_json object = with_balance(support::as_json(all), all.balance);
  if (system.b_shape.size() > 1) {
    for (const column_outcome& column : ended.columns) {
      object["columns"].push_back(with_balance({{"status", residua::to_string(column.result.status)},
                                                {"residual", column.result.relative_residual},
                                                {"iterations", column.result.iterations}},
                                               column.balance));
    }
  }
  out << object.dump() << '\n';
}

inline void print_summary(std::ostream& out, const description& system, const options& chosen,
                          const outcome& ended) {
  using support::print_row;
  const totals all(ended);
  const std::size_t count = ended.columns.size();
  print_row(out, "matrix", "rows ", system.rows, ", entries ", system.entries, ", ",
            system.is_complex ? "complex " : "", chosen.in_float() ? "float" : "double");
  print_row(out, "b", system.b_name, count > 1 ? ", " + std::to_string(count) + " columns" : "");
  if (!chosen.guess_path.empty()) print_row(out, "guess", chosen.guess_path);
  print_row(out, "precond", chosen.preconditioner,
            chosen.block_size ? ", blocks of " + std::to_string(*chosen.block_size) : "");
  print_row(out, "lowering", all.path);
  support::print_summary(out, all);
  if (chosen.has_null_space()) {
    print_row(out, "null space", chosen.null_space, ": ", all.balance.null_share,
              " of |b| is left in it, beside the residual; imbalance ", all.balance.imbalance);
  }
  for (std::size_t j = 0; j < count && count > 1; ++j) {
    const residua::solve_result<double>& result = ended.columns[j].result;
    print_row(out, ("column " + std::to_string(j + 1)).c_str(), residua::to_string(result.status),
              ", residual ", result.relative_residual, ", iterations ", result.iterations);
  }
  print_row(out, "output", describe_output(chosen.x_path, system.b_shape, count));
  if (!chosen.history_path.empty()) print_row(out, "history", chosen.history_path);
}

inline void print_notes(std::ostream& out, const options& chosen, const outcome& ended) {
  // Multigrid needs a few dozen iterations, each of which costs about six of Jacobi's, and a set-up. Over
  // ranks it has no coarse level that joins them, and needs many more.
  constexpr std::uint32_t long_solve = 300;
  const totals all(ended);
  if (!chosen.common.tolerance) support::print_floor_note(out, all, chosen.in_float());
  support::print_scaled_note(out, all.scaled_residual);
  // Of up to eight vectors, b by itself has a share of under three times its imbalance.
  const bool A_leaks = all.balance.null_share > std::max(4 * all.balance.imbalance, 1e-5);
  if (A_leaks && all.status == residua::solve_status::converged) {
    support::print_row(
        out, "note", "b is in balance, but A is singular only to some of its digits, which leaves ",
        all.balance.null_share, " of |b| in the null space. x is no more exact than those digits allow");
  }
  if (!ended.warning.empty()) support::print_row(out, "note", ended.warning);
  const bool is_jacobi =
      chosen.uses(sparse_preconditioner::jacobi) || chosen.uses(sparse_preconditioner::block_jacobi);
  if (is_jacobi && !ended.over_ranks && all.status == residua::solve_status::converged &&
      all.iterations >= long_solve) {
    support::print_row(
        out, "note", "that took ", all.iterations,
        " iterations. If A comes from a mesh, multigrid may need a few dozen: try --precond amg");
  }
}

// Returns the exit status. Of the columns that failed in one way, the first gets the advice.
inline int report_run(std::ostream& out, const description& system, const options& chosen,
                      const outcome& ended) {
  if (chosen.explain) std::cerr << ended.explanation;
  (chosen.common.json ? print_json : print_summary)(out, system, chosen, ended);
  print_notes(chosen.common.json ? std::cerr : out, chosen, ended);

  std::set<residua::solve_status> failures;
  for (std::size_t j = 0; j < ended.columns.size(); ++j) {
    const column_outcome& column = ended.columns[j];
    const residua::solve_status status = column.result.status;
    if (support::succeeded(status, chosen.common.fixed_budget() && !column.capped)) continue;
    if (ended.columns.size() > 1) std::cerr << "column " << j + 1 << " of " << ended.columns.size() << ": ";
    if (failures.insert(status).second) {
      print_failure(std::cerr, system, chosen, column);
    } else {
      std::cerr << residua::to_string(status) << " too\n";
    }
  }
  return failures.empty() ? support::exit_solved : support::exit_not_solved;
}

}  // namespace solve_sparse
