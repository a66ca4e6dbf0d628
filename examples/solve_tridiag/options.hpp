// The command line.
#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <residua/batched.hpp>

#include "support/common_options.hpp"
#include "support/paths.hpp"
#include "support/vector_output.hpp"

namespace solve_tridiag {

inline const std::map<std::string, residua::batched::preconditioner> preconditioners{
    {"stair", residua::batched::preconditioner::stair},
    {"jacobi", residua::batched::preconditioner::jacobi},
    {"none", residua::batched::preconditioner::none},
};

struct options {
  std::string S_path;
  std::string b_path;
  std::string guess_path;  // Empty for a start from zero.
  std::string x_path;
  std::string method = "auto";
  std::optional<std::string> preconditioner;
  std::optional<std::uint32_t> refine;
  support::common_options common;
};

inline void add_options(CLI::App& app, options& chosen) {
  support::add_input(app, "S", chosen.S_path,
                     "The matrices: a .npy of [L|D|R] strips, (batch, knots, n, 3n) or (knots, n, 3n)")
      ->required();
  support::add_input(app, "b", chosen.b_path,
                     "The right-hand sides: a .npy of (batch, knots, n), or a Matrix Market or text column. "
                     "One matrix serves a whole batch")
      ->required();
  support::add_vector_output(app, chosen.x_path);
  support::add_input(app, "--guess", chosen.guess_path, "Where to start: a file like b (default: zero)");
  app.add_option("--method", chosen.method,
                 "The algorithm; auto is cholesky, or pcg with --precond or --tol 0")
      ->check(CLI::IsMember({"auto", "pcg", "cholesky"}))
      ->capture_default_str();
  app.add_option("--refine", chosen.refine,
                 "For cholesky: the most steps of refinement; 0 is one pass (default: until x settles)")
      ->transform(support::count_between(0, residua::stop_rule<float>::automatic_limit - 1));
  app.add_option("--precond", chosen.preconditioner, "For pcg: the preconditioner (default: stair)")
      ->check(CLI::IsMember(preconditioners));
  support::add_common_options(app, chosen.common);
  app.footer(
      "Exit status: 0 converged, or ran the budget that --tol 0 or --refine asked for;\n"
      "1 did not converge (x is still written); 2 bad usage or input.");
}

}  // namespace solve_tridiag
