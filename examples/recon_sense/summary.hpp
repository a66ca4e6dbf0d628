// What a run tells its user: a summary or a JSON object, and warnings.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iomanip>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <ostream>
#include <sstream>
#include <string>
#include <vector>

#include <residua/io.hpp>

#include "recon_sense/layout.hpp"
#include "recon_sense/options.hpp"
#include "recon_sense/output_names.hpp"
#include "recon_sense/outputs.hpp"
#include "recon_sense/reconstruction.hpp"
#include "support/report.hpp"
#include "support/text.hpp"

namespace recon_sense {

struct run_summary {
  options chosen;
  scan_layout layout;
  support::report whole;               // The worst status, and the sums of the times.
  std::vector<image_report> images{};  // By their numbers.
  std::optional<double> error{};       // Against the phantom.
  std::size_t picture_step = 1;

  template <class Test>
  [[nodiscard]] std::size_t count(const Test& test) const {
    return static_cast<std::size_t>(std::ranges::count_if(images, test));
  }

  // Such as "3 of 8 images".
  [[nodiscard]] std::string share(std::size_t some) const {
    return std::to_string(some) + " of " + std::to_string(images.size()) + " images";
  }

  // Such as "0.5", or "0.5 to 0.7" where the images differ.
  template <class Number>
  [[nodiscard]] std::string range_of(Number image_report::* figure) const {
    const auto [least, most] = std::ranges::minmax(images, {}, figure);
    const auto text = [&](const image_report& image) {
      return (std::ostringstream{} << std::setprecision(3) << image.*figure).str();
    };
    return text(least) == text(most) ? text(least) : text(least) + " to " + text(most);
  }
};

inline nlohmann::ordered_json as_json(const run_summary& run) {
  const options& chosen = run.chosen;
  const auto add_choices = [&](nlohmann::ordered_json& object, const image_report& image) {
    if (chosen.circulant()) object["preconditioned"] = image.preconditioned;
    if (chosen.relative_beta) object["beta"] = image.beta;
    if (image.segments > 0) object["segments"] = image.segments;
  };
  image_report overall = run.images.front();
  for (const image_report& image : run.images) {
    overall.preconditioned = overall.preconditioned && image.preconditioned;
    overall.beta = std::max(overall.beta, image.beta);
    overall.segments = std::max(overall.segments, image.segments);
  }

  nlohmann::ordered_json object = support::as_json(run.whole);
  add_choices(object, overall);
  if (run.error) object["nrmse"] = *run.error;
  if (run.layout.maps != map_source::given)
    object["maps"] = run.layout.maps == map_source::ones ? "ones" : "estimated";
  if (run.images.size() == 1) return object;
  for (const image_report& image : run.images) {
    nlohmann::ordered_json own{{"status", residua::to_string(image.result.status)},
                               {"residual", image.result.relative_residual},
                               {"iterations", image.result.iterations}};
    add_choices(own, image);
    object["images"].push_back(own);
  }
  return object;
}

inline void print_problem(std::ostream& out, const run_summary& run) {
  using support::print_row;
  const options& chosen = run.chosen;
  const scan_layout& layout = run.layout;
  print_row(out, "image", to_string(layout.shape), chosen.in_float() ? ", float" : ", double",
            chosen.simulates() ? ", of a simulated phantom" : "");
  if (layout.images() > 1) print_row(out, "images", layout.images(), ": ", layout.on_axes(layout.outer));
  print_row(out, "k-space", layout.cartesian ? "Cartesian" : "non-Cartesian", ", coils ", layout.coils,
            ", samples ", layout.samples);
  if (layout.sets > 1) print_row(out, "maps", layout.sets, " sets, each with an image along axis ", set_axis);
  if (layout.maps == map_source::ones) print_row(out, "maps", "ones, as there is one coil");
  if (layout.maps == map_source::estimated) {
    print_row(out, "maps", "estimated from the centre of k-space; ESPIRiT (bart ecalib) gives better ones");
    for (std::size_t axis = first_outer_axis; axis < first_outer_axis + layout.outer.size(); ++axis) {
      if (shares_coils(axis) && layout.outer[axis - first_outer_axis] > 1)
        print_row(out, "maps", "the same all along axis ", axis, "; slices belong on axis ", slice_axis);
    }
  }
  if (!chosen.inputs.field_map.empty())
    print_row(out, "field map", "time segments ", run.range_of(&image_report::segments));
  print_row(out, "penalty", chosen.tikhonov() ? chosen.penalty : chosen.potential, ", beta ",
            run.range_of(&image_report::beta));
  if (chosen.delta) print_row(out, "delta", *chosen.delta);

  const std::size_t without = run.count([](const image_report& image) { return !image.preconditioned; });
  if (!chosen.circulant() || without == 0) {
    print_row(out, "precond", chosen.preconditioner);
  } else {
    print_row(out, "precond", "circulant, not applied",
              without < layout.images() ? " to " + run.share(without) : "",
              layout.sets > 1 ? ": it takes one set of maps"
                              : ": with so weak a penalty it would change the image");
  }
}

inline void print_summary(std::ostream& out, const run_summary& run) {
  using support::print_row;
  const options& chosen = run.chosen;
  print_problem(out, run);
  print_row(out, "lowering", run.whole.path);
  support::print_summary(out, run.whole);
  if (run.images.size() > 1) {
    std::map<residua::solve_status, std::size_t> tally;
    for (const image_report& image : run.images) ++tally[image.result.status];
    for (const auto& [status, count] : tally)
      print_row(out, "ended", run.share(count), " as ", residua::to_string(status));
  }
  if (chosen.runs_a_budget() && run.whole.status == residua::solve_status::iteration_limit)
    print_row(out, "note", "ran a fixed budget; --tol asks for convergence");
  if (run.error) print_row(out, "nrmse", *run.error, " against the phantom");
  if (keeps_image(chosen) && names_npy(chosen.image_path)) {
    print_row(out, "output", chosen.image_path);
  } else if (keeps_image(chosen)) {
    const residua::io::cfl_paths pair(chosen.image_path);
    print_row(out, "output", pair.data.string(), " and ", pair.header.string());
  }
  for (const std::string& path : {chosen.png_path, chosen.costs_path}) {
    if (!path.empty()) print_row(out, "output", path);
  }
  if (run.picture_step > 1) print_row(out, "note", "the picture shows one image in ", run.picture_step);
}

// A penalty's share of the gradient is about beta over the data's curvature. Under a millionth it is near
// float's rounding, and in double it takes many iterations or a tolerance that is smaller still.
inline void warn_of_weak_beta(std::ostream& out, const run_summary& run) {
  const options& chosen = run.chosen;
  double least_share = 1e-6;
  if (!chosen.in_float() && !chosen.runs_a_budget())
    least_share = std::min(least_share, chosen.common.tolerance.value_or(0));
  const std::size_t weak = run.count([&](const image_report& image) {
    return image.beta > 0 && image.beta < least_share * image.data_curvature;
  });
  if (weak == 0) return;
  out << "A beta of " << run.range_of(&image_report::beta)
      << " is under a millionth of the data's curvature of " << run.range_of(&image_report::data_curvature)
      << (weak < run.images.size() ? " in " + run.share(weak) : "")
      << ", and so has little effect. Try --relative-beta 0.01.\n";
}

inline void warn_of_zero_images(std::ostream& out, const run_summary& run) {
  const std::size_t zero = run.count([](const image_report& image) {
    return image.result.converged() && image.result.residual == 0 && image.result.iterations == 0;
  });
  if (zero == 0) return;
  out << (run.images.size() == 1 ? "The image is" : run.share(zero) + " are")
      << " zero: the k-space, the weights or the maps are zero wherever the others are not.\n";
}

inline std::string remedy_for(residua::solve_status status, const options& chosen) {
  const std::string wider = chosen.in_float() ? ", or --precision double" : "";
  switch (status) {
    case residua::solve_status::iteration_limit:
      return "a larger --max-iters or --beta, or a looser --tol";
    case residua::solve_status::stalled:
      return (chosen.runs_a_budget() ? "a larger --beta or fewer iterations" : "a looser --tol") + wider;
    case residua::solve_status::non_finite:
      return "rescaling the inputs and --beta" + wider;
    default:
      return "a larger --beta or fewer iterations" + wider;
  }
}

inline void warn_of_failures(std::ostream& out, const run_summary& run) {
  constexpr std::size_t most_named = 10;
  std::size_t failed = 0;
  for (const image_report& image : run.images) {
    const residua::solve_status status = image.result.status;
    if (support::succeeded(status, run.chosen.runs_a_budget()) || ++failed > most_named) continue;
    out << "Not converged: " << (run.images.size() > 1 ? run.layout.name_of(image.image) + ": " : "")
        << residua::to_string(status) << " at iterate " << image.result.iterations << ". Try "
        << remedy_for(status, run.chosen) << ".\n";
  }
  if (failed > most_named)
    out << "In all, " << run.share(failed) << " failed. --json has each one's status.\n";
}

}  // namespace recon_sense
