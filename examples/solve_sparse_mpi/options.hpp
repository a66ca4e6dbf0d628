// The flags of solve_sparse, and the one that ranks cannot heed.
#pragma once

#include <CLI/CLI.hpp>
#include <stdexcept>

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
  if (chosen.lowering() != residua::lowering::automatic && chosen.lowering() != residua::lowering::host) {
    throw std::runtime_error(
        "--lowering " + chosen.lowering_name +
        " does not work over ranks, as MPI needs the host between passes; use --device gpu");
  }
}

}  // namespace solve_sparse
