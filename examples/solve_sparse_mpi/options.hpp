// The flags of solve_sparse, and those that ranks cannot heed.
#pragma once

#include <CLI/CLI.hpp>
#include <stdexcept>
#include <string>

#include "solve_sparse/options.hpp"

namespace solve_sparse {

// --lowering is hidden but stays known, so that it is refused by name.
inline void add_options_for_ranks(CLI::App& app, options& chosen) {
  add_options(app, chosen);
  app.get_option("--lowering")->group("");
  app.get_option("--precond")
      ->description("The preconditioner of each rank's block; amg is algebraic multigrid");
  app.get_option("--explain")->description("Print how rank 0 runs on standard error");
}

inline void require_suited_to_ranks(const options& chosen) {
  for (const std::string& path : {chosen.x_path, chosen.history_path}) {
    if (!support::same_file(path, "/dev/stdout") || support::same_file(path, "/dev/null")) continue;
    throw std::runtime_error(
        "an output cannot go to standard output over ranks, as mpirun forwards that and could lose it "
        "unnoticed; name a file");
  }
  if (chosen.lowering() != residua::lowering::automatic && chosen.lowering() != residua::lowering::host) {
    throw std::runtime_error(
        "--lowering " + chosen.lowering_name +
        " does not work over ranks, as MPI needs the host between passes; use --device gpu");
  }
}

}  // namespace solve_sparse
