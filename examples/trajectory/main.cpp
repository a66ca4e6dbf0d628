// Optimises the flights of a batch of quadrotors, prints how each went and draws them.
#include <CLI/CLI.hpp>
#include <cstddef>
#include <iostream>
#include <string>

#include <residua/io/output_file.hpp>

#include "support/device.hpp"
#include "support/exit_status.hpp"
#include "support/progress.hpp"
#include "trajectory/planner.hpp"
#include "trajectory/plot.hpp"
#include "trajectory/scenario.hpp"
#include "trajectory/summary.hpp"

namespace {

struct arguments {
  std::string device = "auto";
  std::string output = "trajectory.svg";
  int batch = 12;
  trajectory::planner_options planner;
};

void add_options(CLI::App& app, arguments& given) {
  app.option_defaults()->always_capture_default();
  app.add_option("-o,--output", given.output, "The drawing, as SVG");
  app.add_option("--device", given.device, "Where to solve; auto takes the CPU where there is no GPU")
      ->check(CLI::IsMember({"auto", "cpu", "gpu"}));
  app.add_option("--batch", given.batch, "Number of quadrotors")->check(CLI::Range(1, 16384));
  app.add_option("--knots", given.planner.horizon.knots, "Points in time on each flight")
      ->check(CLI::Range(8, 256));
  app.add_option("--max-steps", given.planner.max_steps, "Limit on the SQP steps of a problem")
      ->check(CLI::Range(0, 1000));
}

trajectory::plan plan_with_progress(const arguments& given, residua::backend backend) {
  trajectory::planner_options options = given.planner;
  options.backend = backend;
  const support::progress shown("Optimising");
  return trajectory::make_plan(trajectory::thrown_quadrotors(given.batch), options);
}

int run(const arguments& given) {
  residua::io::output_file drawing(given.output);
  const residua::backend backend = support::choose_backend(given.device);

  const trajectory::plan result = plan_with_progress(given, backend);
  drawing.write(trajectory::draw(result));
  drawing.commit();

  std::cout << "Device: " << support::device_name(backend) << " (solver path: " << result.solver_path
            << ")\n\n";
  trajectory::print_table(std::cout, result);
  std::cout << "Drawn in " << given.output << '\n';
  return trajectory::count_converged(result) == result.flights.size() ? support::exit_solved
                                                                      : support::exit_not_solved;
}

}  // namespace

int main(int argc, char** argv) {
  return support::run_tool(argc, argv, "trajectory",
                           "Optimises the flights of thrown quadrotors with residua's batched solver.",
                           add_options, run);
}
