// Solves a batch of optimal-control problems from a folder of .npy files. See docs/tools.md.
#include <iostream>
#include <stdexcept>
#include <string>

#include "solve_control/diagnosis.hpp"
#include "solve_control/inspection.hpp"
#include "solve_control/options.hpp"
#include "solve_control/outputs.hpp"
#include "solve_control/problem.hpp"
#include "solve_control/solve.hpp"
#include "solve_control/summary.hpp"
#include "support/device.hpp"
#include "support/exit_status.hpp"
#include "support/report.hpp"

namespace solve_control {
namespace {

// The guess has no say: a float64 start does not make a float32 problem wider.
bool solves_in_float(const problem& given, const options& chosen) {
  return chosen.common.precision.empty() ? given.is_float32_or_narrower : chosen.common.precision == "float";
}

void require_member_to_plot(const problem& given, const options& chosen) {
  if (chosen.plot_path.empty() || chosen.plotted_member < given.size.batch()) return;
  throw std::runtime_error("cannot plot member " + std::to_string(chosen.plotted_member) + " of a batch of " +
                           std::to_string(given.size.batch()) + "; they count from 0");
}

int run(const options& chosen) {
  problem given = read_problem(chosen.folder, !chosen.no_limits);
  clear_unused_limits(given);
  require_valid(given);
  require_member_to_plot(given, chosen);
  const array_set guess =
      chosen.guess_folder.empty() ? array_set{} : read_guess(chosen.guess_folder, given.size);
  const bool in_float = solves_in_float(given, chosen);
  if (in_float && !given.is_float32_or_narrower && round_to_float(given))
    std::cerr << "--precision float rounds the input; the results are for the rounded problem.\n";
  outputs written(given, chosen);
  const residua::backend backend = support::choose_backend(chosen.common.device);

  const solution solved =
      in_float ? solve<float>(given, guess, chosen, backend) : solve<double>(given, guess, chosen, backend);
  written.write(given, chosen, solved, in_float);

  const support::report report = summarise(given, solved, backend);
  if (chosen.common.json) {
    print_json(written.report(), solved, report);
  } else {
    print_problem(written.report(), given, in_float);
    print_summary(written.report(), chosen, solved, report);
  }
  print_failures(std::cerr, given, chosen, solved);
  return support::succeeded(report.status, chosen.common.fixed_budget()) ? support::exit_solved
                                                                         : support::exit_not_solved;
}

}  // namespace
}  // namespace solve_control

int main(int argc, char** argv) {
  return support::run_tool<solve_control::options>(
      argc, argv, "solve_control",
      "Solves linear-quadratic optimal-control problems, with or without limits.", solve_control::add_options,
      solve_control::run);
}
