// The command line.
#pragma once

#include <CLI/CLI.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <residua/core.hpp>
#include <residua/mri.hpp>

#include "recon_sense/output_names.hpp"
#include "support/common_options.hpp"
#include "support/paths.hpp"

namespace recon_sense {

inline constexpr const char* description =
    "Reconstructs MR images from multi-coil k-space by penalised weighted least squares.";

inline constexpr std::uint32_t default_budget = 30;
inline constexpr std::uint32_t budget_with_field_map = 60;  // Off-resonance slows CG.
inline constexpr std::uint32_t default_limit = 5000;

// Stems of BART pairs. One that was not given is empty.
struct input_stems {
  std::string kspace;
  std::string maps;
  std::string trajectory;
  std::string weights;
  std::string field_map;
  std::string times;
};

struct options {
  input_stems inputs;
  std::vector<std::size_t> size;  // Nx, Ny and Nz, or the first of them. Empty if it was not given.
  std::string image_path;         // A .npy file, or else a stem.
  std::string png_path;
  std::string costs_path;
  std::optional<double> beta;
  std::optional<double> relative_beta;
  std::string penalty = "roughness";
  std::string potential = "quad";
  std::optional<double> delta;
  std::string preconditioner = "none";
  std::optional<double> field_accuracy;
  std::optional<std::size_t> batch;
  support::common_options common;

  [[nodiscard]] bool simulates() const { return inputs.kspace.empty(); }
  [[nodiscard]] bool tikhonov() const { return penalty == "tikhonov"; }
  [[nodiscard]] bool circulant() const { return preconditioner == "circulant"; }
  [[nodiscard]] bool in_float() const { return common.precision != "double"; }
  [[nodiscard]] bool runs_a_budget() const { return common.tolerance.value_or(0) == 0; }

  template <class Real>
  [[nodiscard]] residua::stop_rule<Real> stop_rule() const {
    support::common_options asked = common;
    asked.tolerance = common.tolerance.value_or(0);
    const std::uint32_t budget = inputs.field_map.empty() ? default_budget : budget_with_field_map;
    asked.max_iterations = common.max_iterations.value_or(runs_a_budget() ? budget : default_limit);
    return support::make_stop_rule<Real>(asked);
  }
};

inline std::string check_stem(const std::string& stem) {
  if (stem == "-" || stem.starts_with("/dev/std") || stem.starts_with("/dev/fd/"))
    return "a pair of .cfl and .hdr files cannot pass through a standard stream";
  return stem.empty() ? "the stem is empty" : "";
}

inline void add_file_options(CLI::App& app, options& chosen) {
  constexpr std::uint32_t longest_axis = 1U << 20;
  const auto add_stem = [&](const char* flag, std::string& stem, const char* help) {
    return app.add_option(flag, stem, help)->type_name("STEM")->check(check_stem);
  };
  input_stems& inputs = chosen.inputs;
  CLI::Option* kspace =
      add_stem("--kspace", inputs.kspace,
               "The samples: (Nx, Ny, Nz, coils), or with --traj (1, readout, shots, coils)");
  add_stem(
      "--sens", inputs.maps,
      "The coil maps: (Nx, Ny, Nz, coils, sets) (default: ones for one coil, and otherwise estimated from "
      "the centre of k-space)")
      ->needs(kspace);
  app.add_option("--size", chosen.size, "The image's size, which --traj needs if there is no --sens")
      ->type_name("Nx:Ny:Nz")
      ->delimiter(':')
      ->expected(1, 3)
      ->transform(support::count_between(1, longest_axis))
      ->needs(kspace);
  add_stem("--traj", inputs.trajectory,
           "k in cycles per field of view: (3, readout, shots) (default: Cartesian)")
      ->needs(kspace);
  add_stem("--weights", inputs.weights,
           "One for each sample of a coil, repeated along an axis of length 1 (default: 1, or 0 for a "
           "Cartesian sample that is 0 in all coils)")
      ->needs(kspace);
  CLI::Option* field_map =
      add_stem("--fieldmap", inputs.field_map, "The off-resonance in Hz: (Nx, Ny, Nz)")->needs(kspace);
  field_map->needs(
      add_stem("--times", inputs.times, "The time of each sample in seconds, repeated as the weights are")
          ->needs(field_map));
  kspace->needs(add_stem("-o,--output", chosen.image_path, "Receives the images: (Nx, Ny, Nz, 1, sets)")
                    ->type_name("STEM|FILE.npy")
                    ->check(check_image_name));
  support::add_output(app, "--png", chosen.png_path,
                      "Receives the magnitudes as a montage; of a volume, the middle slice")
      ->check(support::named_as({".png"}));
  support::add_output(app, "--costs", chosen.costs_path, "Receives the cost at each iterate, as CSV")
      ->check(support::named_as({".csv", ".txt"}));
}

inline void add_penalty_options(CLI::App& app, options& chosen) {
  CLI::Option* beta = app.add_option("--beta", chosen.beta, "The strength of the penalty (default: 0)")
                          ->check(support::check_not_negative);
  app.add_option(
         "--relative-beta", chosen.relative_beta,
         "beta as a fraction of the data's curvature, whatever the scale of the maps and the weights; "
         "try 0.01")
      ->check(support::check_not_negative)
      ->excludes(beta);
  app.add_option("--penalty", chosen.penalty,
                 "roughness penalises the differences of neighbouring pixels, and tikhonov the pixels")
      ->check(CLI::IsMember({"roughness", "tikhonov"}))
      ->capture_default_str();
  app.add_option("--potential", chosen.potential, "hyper preserves edges, and needs a beta and --delta")
      ->check(CLI::IsMember({"quad", "hyper"}))
      ->capture_default_str();
  app.add_option("--delta", chosen.delta, "For hyper: the difference beyond which a step counts as an edge")
      ->check(support::check_positive);
}

inline void add_options(CLI::App& app, options& chosen) {
  constexpr std::uint32_t largest_batch = 1024;
  add_file_options(app, chosen);
  add_penalty_options(app, chosen);
  app.add_option("--precond", chosen.preconditioner,
                 "circulant pays where the sampling density varies widely; undersampled data need --beta")
      ->check(CLI::IsMember({"none", "circulant"}))
      ->capture_default_str();
  app.add_option(
         "--field-accuracy", chosen.field_accuracy,
         "The error that the time segments may leave in the off-resonance term (default: 1e-4, or 1e-8 "
         "in double)")
      ->check(support::check_positive)
      ->needs("--fieldmap");
  app.add_option("--batch", chosen.batch,
                 "The most images that are solved at once (default: up to 4 on a GPU, and 1 on the CPU)")
      ->transform(support::count_between(1, largest_batch));

  support::add_common_options(app, chosen.common);
  app.get_option("--precision")->description("Arithmetic; a .cfl file always holds float (default: float)");
  app.get_option("--tol")->description(
      "Gradient norm to reach, relative to that at x = 0 (default: 0, which runs a fixed budget)");
  app.get_option("--max-iters")
      ->description("The budget (default: " + std::to_string(default_budget) + ", or " +
                    std::to_string(budget_with_field_map) + " with a field map" +
                    "), or the limit for a tolerance (default: " + std::to_string(default_limit) + ")");
  app.footer(
      "A STEM names a pair of BART files, STEM.cfl and STEM.hdr. With no inputs, a phantom is simulated.\n"
      "Echoes, frames and slices lie on the axes from 5 up, along which any other input may have length 1.\n"
      "Exit status: 0 converged, or ran the fixed budget; 1 some image did not (all are still written);\n"
      "2 bad usage or input.");
}

inline void require_consistent(const options& chosen) {
  const bool hyperbola = chosen.potential == "hyper";
  const bool has_beta = chosen.beta || chosen.relative_beta;
  if (hyperbola && chosen.tikhonov())
    throw std::runtime_error("--potential hyper is for differences, so it excludes --penalty tikhonov");
  if (hyperbola && !(has_beta && chosen.delta)) {
    throw std::runtime_error(
        "--potential hyper needs --beta or --relative-beta, and --delta in the units of the image");
  }
  if (chosen.tikhonov() && !has_beta)
    throw std::runtime_error("--penalty tikhonov needs --beta or --relative-beta");
  if (!hyperbola && chosen.delta) throw std::runtime_error("--delta needs --potential hyper");
  if (chosen.field_accuracy) {
    const auto check =
        chosen.in_float() ? residua::check_field_accuracy<float> : residua::check_field_accuracy<double>;
    check(*chosen.field_accuracy, "--field-accuracy");
  }
  if (!chosen.inputs.trajectory.empty() && chosen.inputs.maps.empty() && chosen.size.empty())
    throw std::runtime_error("--traj needs the image's size: give --sens, or --size Nx:Ny:Nz");
}

}  // namespace recon_sense
