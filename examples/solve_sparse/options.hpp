// The command line.
#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <residua/core.hpp>
#include <residua/program.hpp>

#include "support/common_options.hpp"
#include "support/device.hpp"
#include "support/paths.hpp"
#include "support/precompiled/sparse_plan.hpp"
#include "support/vector_output.hpp"

namespace solve_sparse {

using support::sparse_preconditioner;

struct options {
  std::string A_path;
  std::string b_path;          // Empty for b = A times ones.
  std::string guess_path;      // Empty for x = 0.
  std::string near_null_path;  // Empty for multigrid's own choice.
  std::string null_space;      // Empty, "constant" or a path.
  std::string x_path;
  std::string history_path;  // Empty for no plot.
  std::string preconditioner = "jacobi";
  std::optional<unsigned> block_size;
  double max_imbalance = residua::null_space_options{}.max_imbalance;
  std::string lowering_name = "auto";
  bool skip_symmetry_check = false;
  bool explain = false;
  support::common_options common;

  [[nodiscard]] bool in_float() const { return common.precision == "float"; }
  [[nodiscard]] bool uses(sparse_preconditioner kind) const {
    return support::sparse_preconditioner_named(preconditioner) == kind;
  }
  [[nodiscard]] bool has_null_space() const { return !null_space.empty(); }
  [[nodiscard]] bool constants_are_null() const { return null_space == "constant"; }
  [[nodiscard]] std::string null_path() const { return constants_are_null() ? "" : null_space; }
  [[nodiscard]] residua::null_space_options null_options() const {
    return {.max_imbalance = max_imbalance, .first_index = 1};
  }
  [[nodiscard]] residua::lowering lowering() const {
    return lowering_name == "auto" ? residua::lowering::automatic : residua::lowering_named(lowering_name);
  }
};

inline void add_options(CLI::App& app, options& chosen) {
  using support::add_input;
  using support::add_output;
  add_input(app, "A", chosen.A_path, "The matrix, in Matrix Market form")->required();
  add_input(app, "--rhs", chosen.b_path,
            "b: a .npy, Matrix Market or text file of one column or several (default: A times ones)");
  add_input(app, "--guess", chosen.guess_path, "The x to start from, with the columns of b (default: zero)");
  support::add_vector_output(app, chosen.x_path);
  app.get_option("-o")->description("Receives x, with the columns of b: a .npy, .mtx, .csv or .txt");
  add_output(app, "--history", chosen.history_path, "Receives an SVG plot of the residual history")
      ->check(support::named_as({".svg"}));
  app.add_option("--precond", chosen.preconditioner, "The preconditioner; amg is algebraic multigrid")
      ->check(CLI::IsMember(std::vector<std::string>(support::sparse_preconditioner_names.begin(),
                                                     support::sparse_preconditioner_names.end())))
      ->capture_default_str();
  app.add_option("--block-size", chosen.block_size, "The unknowns of a node, for block-jacobi and amg")
      ->transform(support::count_between(1, residua::block_jacobi<double>::max_block_size));
  add_input(app, "--near-null", chosen.near_null_path,
            "For amg: columns that A nearly annihilates, such as the rigid motions");
  CLI::Option* const null_space =
      add_input(app, "--null-space", chosen.null_space,
                "For a singular A: the constants, or columns that span its null space")
          ->type_name("constant|FILE");
  app.add_option("--max-imbalance", chosen.max_imbalance,
                 "The largest net load of b to accept, as a share of the gross; 1 accepts any b")
      ->check(support::check_not_negative)
      ->needs(null_space)
      ->capture_default_str();
  app.add_option("--lowering", chosen.lowering_name, "How the solver runs; host is the CPU, the rest the GPU")
      ->check(CLI::IsMember({"auto", "host", "graph_loop", "gated", "persistent"}))
      ->capture_default_str();
  app.add_flag("--skip-symmetry-check", chosen.skip_symmetry_check, "Solve A even if it is not symmetric");
  app.add_flag("--explain", chosen.explain,
               "Print the lowering, its reason and its kernels on standard error");
  support::add_common_options(app, chosen.common);
  app.get_option("--precision")->description("Arithmetic and output type (default: double)");
  app.footer(
      "Exit status: 0 converged, or ran the budget that --tol 0 asked for;\n"
      "1 did not converge (x is still written); 2 bad usage or input.");
}

// Refuses flags that do not go together.
inline void require_consistent(const options& chosen) {
  const auto refuse_if = [](bool clashes, const std::string& message) {
    if (clashes) throw std::runtime_error(message);
  };
  const bool uses_amg = chosen.uses(sparse_preconditioner::amg);
  const bool uses_blocks = chosen.uses(sparse_preconditioner::block_jacobi);
  refuse_if(chosen.block_size && !uses_amg && !uses_blocks,
            "--block-size needs --precond block-jacobi or amg");
  refuse_if(uses_blocks && !chosen.block_size,
            "--precond block-jacobi needs --block-size, the number of unknowns of a node");
  refuse_if(uses_amg && chosen.block_size > 8U, "--precond amg takes a --block-size from 1 to 8");
  refuse_if(!chosen.near_null_path.empty() && !uses_amg, "--near-null needs --precond amg");
  refuse_if(chosen.lowering() == residua::lowering::persistent &&
                (uses_amg || uses_blocks || chosen.has_null_space()),
            "--lowering persistent takes only --precond jacobi or none, and no --null-space");
  refuse_if(chosen.has_null_space() && chosen.b_path.empty(),
            "--null-space needs --rhs, as the default b, A times ones, may be zero but for rounding");
  const auto inputs = {chosen.A_path, chosen.b_path, chosen.guess_path, chosen.near_null_path,
                       chosen.null_space};
  refuse_if(std::ranges::count(inputs, "/dev/stdin") > 1, "only one input can come from standard input");
}

// A lowering implies a processor, which --device may not contradict.
inline residua::backend backend_of(const options& chosen) {
  if (chosen.lowering() == residua::lowering::automatic) return support::choose_backend(chosen.common.device);
  const bool on_cpu = chosen.lowering() == residua::lowering::host;
  const std::string runs =
      "--lowering " + chosen.lowering_name + " runs on " + (on_cpu ? "the CPU" : "a GPU");
  if (chosen.common.device == (on_cpu ? "gpu" : "cpu"))
    throw std::runtime_error(runs + ", but --device asks for " + chosen.common.device + "; drop one of them");
  if (on_cpu) return residua::backend::cpu;
  support::require_gpu(runs + ", but no GPU is usable (try --lowering host)");
  return residua::backend::gpu;
}

}  // namespace solve_sparse
