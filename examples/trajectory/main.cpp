// Flies a batch of quadrotors under model-predictive control, once with each way of starting its solves.
// Prints how they compare, and draws the flights. See docs/examples.md.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <iostream>
#include <string>

#include <residua/io.hpp>

#include "support/common_options.hpp"
#include "support/device.hpp"
#include "support/exit_status.hpp"
#include "support/paths.hpp"
#include "support/progress.hpp"
#include "support/text.hpp"
#include "trajectory/controller.hpp"
#include "trajectory/plot.hpp"
#include "trajectory/scenario.hpp"
#include "trajectory/summary.hpp"

namespace {

struct arguments {
  std::string device = "auto";
  std::string output = "trajectory.svg";
  int batch = 12;
  trajectory::controller_options controller;
};

void add_options(CLI::App& app, arguments& given) {
  using support::count_between;
  app.add_option("-o,--output", given.output, "The drawing, as SVG")
      ->transform(support::file_or_dash("/dev/stdout"))
      ->check(support::named_as({".svg"}))
      ->capture_default_str();
  support::add_device_option(app, given.device);
  app.add_option("--batch", given.batch, "Number of quadrotors")
      ->transform(count_between(1, 4096))
      ->capture_default_str();
  app.add_option("--knots", given.controller.knots, "Length of the horizon, in steps")
      ->transform(count_between(16, 1024))
      ->capture_default_str();
  app.add_option("--steps", given.controller.steps, "Length of the flight, in steps of 0.04 s")
      ->transform(count_between(1, 10'000))
      ->capture_default_str();
  app.add_option("--max-iters", given.controller.max_iterations, "Iteration limit of each solve")
      ->transform(count_between(0, 1'000'000))
      ->capture_default_str();
}

trajectory::run fly_with(trajectory::strategy strategy, const arguments& given, residua::backend backend) {
  trajectory::controller_options options = given.controller;
  options.backend = backend;
  options.strategy = strategy;
  const support::progress shown(std::string("Flying: ") + to_string(strategy));
  return trajectory::fly(trajectory::thrown_quadrotors(given.batch), options);
}

int run(const arguments& given) {
  using enum trajectory::strategy;
  std::ostream& out = support::report_stream(given.output, false);
  residua::io::output_file drawing(given.output);
  const residua::backend backend = support::choose_backend(given.device);

  const std::array runs{fly_with(cold, given, backend), fly_with(warm, given, backend),
                        fly_with(shifted, given, backend)};
  drawing.write(trajectory::draw(runs));
  drawing.commit();

  support::print_row(out, "device", support::device_name(backend));
  support::print_row(out, "problems", "batch ", given.batch, ", knots ", given.controller.knots,
                     ", 12 states, 4 inputs, at each of ", given.controller.steps, " steps");
  support::print_row(out, "solver", runs[0].explanation);
  support::print_row(out, "drawing", given.output, '\n');
  trajectory::print_table(out, runs[0], runs[1], runs[2]);
  const bool converged =
      std::ranges::all_of(runs, [](const auto& flown) { return count_unconverged(flown) == 0; });
  return converged ? support::exit_solved : support::exit_not_solved;
}

}  // namespace

int main(int argc, char** argv) {
  return support::run_tool(
      argc, argv, "trajectory",
      "Flies thrown quadrotors under model-predictive control, with residua's control solver.", add_options,
      run);
}
