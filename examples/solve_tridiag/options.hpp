// The command line.
#pragma once

#include <CLI/CLI.hpp>
#include <map>
#include <string>

#include <residua/batched/problem.hpp>

#include "support/common_options.hpp"
#include "support/paths.hpp"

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
  std::string preconditioner = "stair";
  support::common_options common;
};

inline void add_options(CLI::App& app, options& chosen) {
  static constexpr const char* no_direct_solver =
      "there is no direct solver in this version; use --method pcg";
  const CLI::Validator input = support::file_or_dash("/dev/stdin");

  app.add_option("S", chosen.S_path,
                 "The matrices: a .npy of [L|D|R] strips, (batch, knots, n, 3n) or (knots, n, 3n)")
      ->required()
      ->type_name("FILE")
      ->transform(input);
  app.add_option("b", chosen.b_path, "The right-hand sides: a .npy, (batch, knots, n) or (knots, n)")
      ->required()
      ->type_name("FILE")
      ->transform(input);
  app.add_option("-o,--output", chosen.x_path, "Receives the solutions: a .npy with the shape of b")
      ->required()
      ->type_name("FILE")
      ->transform(support::file_or_dash("/dev/stdout"));
  app.add_option("--guess", chosen.guess_path, "Where to start: a .npy like b (default: zero)")
      ->type_name("FILE")
      ->transform(input);
  app.add_option("--method", "Both choices run preconditioned conjugate gradients")
      ->type_name("TEXT")
      ->check([](const std::string& method) { return method == "cholesky" ? no_direct_solver : ""; })
      ->check(CLI::IsMember({"auto", "pcg"}));
  app.add_flag_callback("--refine", [] { throw CLI::ValidationError("--refine", no_direct_solver); })
      ->group("");
  app.add_option("--precond", chosen.preconditioner, "The preconditioner")
      ->check(CLI::IsMember(preconditioners))
      ->capture_default_str();
  support::add_common_options(app, chosen.common);
  app.footer(
      "Exit status: 0 converged, or ran the fixed budget; 1 did not converge (x is still written);\n"
      "2 bad usage or input.");
}

}  // namespace solve_tridiag
