// Solves a batch of symmetric block-tridiagonal systems S x = b from .npy files. See docs/tools.md.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstddef>
#include <iostream>
#include <ostream>
#include <string>
#include <vector>

#include "solve_tridiag/diagnosis.hpp"
#include "solve_tridiag/inspection.hpp"
#include "solve_tridiag/options.hpp"
#include "solve_tridiag/problem.hpp"
#include "solve_tridiag/residual.hpp"
#include "solve_tridiag/rounding.hpp"
#include "solve_tridiag/solve.hpp"
#include "solve_tridiag/strategy.hpp"
#include "support/device.hpp"
#include "support/exit_status.hpp"
#include "support/output_set.hpp"
#include "support/paths.hpp"
#include "support/report.hpp"
#include "support/rounding.hpp"
#include "support/vector_output.hpp"

namespace solve_tridiag {
namespace {

// The guess has no say: a float64 start does not make a float32 problem wider.
bool solves_in_float(const problem& systems, const options& chosen) {
  if (!chosen.common.precision.empty()) return chosen.common.precision == "float";
  return systems.S.is_float32_or_narrower() && systems.b.is_float32_or_narrower();
}

template <class T>
solution solve_as(const problem& systems, const options& chosen, residua::backend backend) {
  const residua::batched::options choices{.backend = backend,
                                          .method = method_of(chosen),
                                          .preconditioner = preconditioners.at(preconditioner_of(chosen))};
  return solve(systems, choices, stop_rule_of<T>(chosen), chosen.common.repeat);
}

solution solve_in_float(const problem& systems, const options& chosen, residua::backend backend) {
  for (const input* file : {&systems.S, &systems.b, &systems.guess}) require_float_range(*file);
  if (!changes_in_float(systems.S) && !changes_in_float(systems.b))
    return solve_as<float>(systems, chosen, backend);

  options stricter = chosen;
  support::make_room_for_rounding(stricter.common.tolerance);
  solution solved = solve_as<float>(systems, stricter, backend);
  check_against_files(systems, chosen.common.tolerance.value_or(0), solved);
  return solved;
}

// For an x that replaces its own guess: a failure that leaves no usable iterate must not cost the start.
void keep_guesses_of_broken_systems(const problem& systems, solution& solved) {
  using enum residua::solve_status;
  const std::size_t unknowns = systems.shape.unknowns();
  std::size_t kept = 0;
  for (std::size_t system = 0; system < systems.shape.batch; ++system) {
    const residua::solve_status status = solved.results[system].status;
    if (status != breakdown && status != non_finite && status != needs_double && status != not_symmetric)
      continue;
    std::copy_n(&systems.guess.values[system * unknowns], unknowns, &solved.x[system * unknowns]);
    ++kept;
  }
  if (kept > 0)
    std::cerr
        << systems.guess.path
        << " keeps the guess of each system with breakdown, non_finite, needs_double or not_symmetric.\n";
}

double worst_scaled_residual(const problem& systems, const solution& solved, double tolerance) {
  double worst = 0;
  for (std::size_t system = 0; system < systems.shape.batch; ++system) {
    if (solved.results[system].converged())
      worst = std::max(worst, measure_residual(systems, solved.x, system).far_above(tolerance));
  }
  return worst;
}

support::report summarise(const solution& solved, residua::backend backend) {
  support::report report{
      .backend = backend, .path = solved.path, .setup_us = solved.setup_us, .solve_us = solved.solve_us};
  for (const residua::solve_result<double>& result : solved.results) report.include(result);
  return report;
}

void print_summary(std::ostream& out, const problem& systems, const options& chosen, bool in_float,
                   const solution& solved, const support::report& report) {
  using support::print_row;
  const auto [n, knots, batch, shares_matrix] = systems.shape;
  print_row(out, "systems", "batch ", batch, ", knots ", knots, ", n ", n, in_float ? ", float" : ", double",
            shares_matrix ? ", one matrix" : "");
  print_row(out, "method", solved.explanation);
  if (!solved.direct) print_row(out, "precond", preconditioner_of(chosen));
  support::print_summary(out, report);
  print_row(out, "output", support::describe_vectors(chosen.x_path, systems.b.shape));
}

int run(const options& chosen) {
  require_consistent(chosen);
  support::output_set outputs({chosen.S_path, chosen.b_path}, chosen.common.json);
  residua::io::output_file& x_file = *outputs.add("-o", chosen.x_path);
  const residua::backend backend = support::choose_backend(chosen.common.device);

  const problem systems = read_problem(chosen.S_path, chosen.b_path, chosen.guess_path);
  require_symmetric(systems);
  const bool in_float = solves_in_float(systems, chosen);
  solution solved =
      in_float ? solve_in_float(systems, chosen, backend) : solve_as<double>(systems, chosen, backend);

  if (support::same_file(chosen.guess_path, chosen.x_path)) keep_guesses_of_broken_systems(systems, solved);
  if (in_float) {
    support::write_vectors(x_file, systems.b.shape, std::vector<float>(solved.x.begin(), solved.x.end()));
  } else {
    support::write_vectors(x_file, systems.b.shape, solved.x);
  }
  outputs.commit();

  const support::report report = summarise(solved, backend);
  if (chosen.common.json) {
    support::print_json(outputs.report(), report);
  } else {
    print_summary(outputs.report(), systems, chosen, in_float, solved, report);
  }
  std::ostream& notes = chosen.common.json ? std::cerr : outputs.report();
  if (chosen.common.tolerance) {
    support::print_scaled_note(notes, worst_scaled_residual(systems, solved, *chosen.common.tolerance));
  } else {
    support::print_floor_note(notes, report, in_float);
  }
  print_failures(std::cerr, systems, chosen, in_float, solved);
  return support::succeeded(report.status, runs_a_budget(chosen)) ? support::exit_solved
                                                                  : support::exit_not_solved;
}

}  // namespace
}  // namespace solve_tridiag

int main(int argc, char** argv) {
  return support::run_tool<solve_tridiag::options>(
      argc, argv, "solve_tridiag", "Solves symmetric definite block-tridiagonal systems S x = b.",
      solve_tridiag::add_options, solve_tridiag::run);
}
