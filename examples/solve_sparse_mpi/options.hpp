// The flags of solve_sparse, and those of them that ranks cannot heed.
#pragma once

#include <CLI/CLI.hpp>
#include <stdexcept>

#include "solve_sparse/options.hpp"

namespace solve_sparse {

// The others stay known, so that they are refused by name.
inline void add_options_for_ranks(CLI::App& app, options& chosen) {
  add_options(app, chosen);
  chosen.is_over_ranks = true;
  for (const char* flag : {"--null-space", "--max-imbalance", "--lowering"}) app.get_option(flag)->group("");
  app.get_option("--precond")
      ->description("The preconditioner of each rank's block; amg is algebraic multigrid");
  app.get_option("--explain")->description("Print how rank 0 runs on standard error");
}

inline void require_suited_to_ranks(const options& chosen) {
  if (chosen.has_null_space())
    throw std::runtime_error("--null-space does not work over ranks; use solve_sparse");
  if (chosen.lowering() != residua::lowering::automatic && chosen.lowering() != residua::lowering::host) {
    throw std::runtime_error(
        "--lowering " + chosen.lowering_name +
        " does not work over ranks, as MPI needs the host between passes; use --device gpu");
  }
}

}  // namespace solve_sparse
