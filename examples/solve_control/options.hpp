// The command line.
#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <string>

#include <residua/control.hpp>

#include "support/common_options.hpp"
#include "support/paths.hpp"

namespace solve_control {

struct options {
  std::string folder;
  std::string output_folder;
  std::string guess_folder;  // Empty for a cold start.
  std::string plot_path;
  std::uint32_t plotted_member = 0;
  bool no_limits = false;
  double regularisation = 0;
  std::uint32_t segments = 0;
  support::common_options common;
};

inline CLI::Option* add_folder(CLI::App& app, const char* name, std::string& path, const char* help) {
  const auto check = [](const std::string& text) -> std::string {
    if (text.empty()) return "the folder's name is empty";
    return text == "-" || text.starts_with("--") ? "expected a folder's name, found " + text : "";
  };
  return app.add_option(name, path, help)->type_name("FOLDER")->check(check);
}

inline void add_options(CLI::App& app, options& chosen) {
  add_folder(app, "DIR", chosen.folder, "The problems: the .npy files listed below")->required();
  add_folder(app, "-o,--output", chosen.output_folder,
             "Receives x, u, costate, K, u_multipliers, x_multipliers and g_multipliers, each as a .npy")
      ->required();
  app.add_flag("--no-limits", chosen.no_limits, "Leave out DIR/limits");
  add_folder(app, "--guess", chosen.guess_folder,
             "Start from the multipliers of an earlier output, which may be this one's folder");
  CLI::Option* const plot = support::add_output(app, "--plot", chosen.plot_path,
                                                "Draw the trajectories against their limits, as SVG")
                                ->check(support::named_as({".svg"}));
  app.add_option("--member", chosen.plotted_member, "The member of the batch to draw, counted from 0")
      ->transform(support::count_between(0, residua::control::shape::max_batch))
      ->capture_default_str()
      ->needs(plot);
  app.add_option("--regularisation,--regularization", chosen.regularisation,
                 "Add this to the diagonals of Q and R, and solve that problem")
      ->check(support::check_not_negative)
      ->capture_default_str();
  app.add_option("--segments", chosen.segments,
                 "Parts of the horizon to work on side by side, up to 16; 0 chooses")
      ->transform(support::count_between(0, residua::control::options::max_segments))
      ->capture_default_str();

  support::add_common_options(app, chosen.common);
  app.get_option("--precision")
      ->description("Type of the solver's inputs and outputs (default: the widest file's)");
  app.get_option("--tol")->description(
      "Error allowed in each state, input and row, relative to its largest size; 0 makes --max-iters a "
      "budget "
      "(default: suits the precision)");
  app.get_option("--max-iters")
      ->description("Iteration limit (default: " +
                    std::to_string(residua::control::settings<double>{}.max_iterations) + ")");
  app.footer(
      "Minimises the sum of x'Q x / 2 + u'M x + u'R u / 2 + q'x + r'u over N steps of x <- A x + B u + c.\n"
      "Any file may have a batch axis in front. One without it serves the whole batch.\n"
      "  DIR         A (N, n, n), B (N, n, m), Q (N + 1, n, n), R (N, m, m), x0 (n);\n"
      "              zero if absent: c (N, n), M (N, m, n), q (N + 1, n), r (N, m)\n"
      "  DIR/limits  u_min, u_max (N, m); x_min, x_max (N + 1, n);\n"
      "              g_min, g_max (N, rows) on C x + D u, with C (N, rows, n), D (N, rows, m);\n"
      "              x_l1, x_l2, g_l1, g_l2: weights that make those limits soft.\n"
      "              For terminal rows, give C and every g_ file N + 1 knots.\n\n"
      "Exit status: 0 converged, or ran the budget that --tol 0 asked for;\n"
      "1 some member did not converge (the outputs are still written); 2 bad usage or input.");
}

}  // namespace solve_control
