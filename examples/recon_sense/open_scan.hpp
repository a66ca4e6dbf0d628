// Opens the input files, and checks that their dimensions describe one scan.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <residua/mri.hpp>

#include "recon_sense/input_array.hpp"
#include "recon_sense/layout.hpp"
#include "recon_sense/options.hpp"
#include "recon_sense/scan.hpp"
#include "recon_sense/simulation.hpp"

namespace recon_sense {

inline void require_agreement(const input_array& first, const input_array& second,
                              std::initializer_list<std::size_t> axes, const std::string& rule) {
  for (const std::size_t axis : axes) {
    if (first.extent(axis) == second.extent(axis)) continue;
    throw std::runtime_error("the dimensions of " + first.description() + " and " + second.description() +
                             " differ along axis " + std::to_string(axis) + ": " + rule);
  }
}

// An axis of length 1 is repeated, as in BART.
inline void require_repeatable(const input_array& kspace, const input_array& array, std::size_t first_axis,
                               std::size_t end_axis) {
  for (std::size_t axis = first_axis; axis < end_axis; ++axis) {
    if (array.extent(axis) > 1)
      require_agreement(kspace, array, {axis}, "the second must be as long as k-space there, or of length 1");
  }
}

inline void require_shape(const input_array& array, const residua::image_shape& shape, const char* source) {
  for (std::size_t axis = 0; axis < residua::image_shape::axes; ++axis) {
    if (array.extent(axis) == shape.extent(axis)) continue;
    throw std::runtime_error("the dimensions of " + array.description() + " differ along axis " +
                             std::to_string(axis) + " from " + source + ", " + to_string(shape));
  }
}

inline void require_one_scan(const scan_arrays& given) {
  const input_array& kspace = given.kspace;
  if (given.maps) require_agreement(kspace, *given.maps, {coil_axis}, "they must have the same coils");
  if (const auto& k = given.trajectory) {
    if (k->extent(0) != residua::trajectory_components)
      k->refuse("a trajectory has dimensions (3, readout, shots), not " + k->dimensions());
    if (kspace.extent(0) != 1) {
      kspace.refuse("with --traj, k-space has dimensions (1, readout, shots, coils), not " +
                    kspace.dimensions());
    }
    require_agreement(kspace, *k, {1, 2}, "they must have the same readout and shots");
  } else if (given.maps) {
    require_agreement(kspace, *given.maps, {0, 1, 2},
                      "without --traj, k-space is Cartesian and as large as the maps");
  }
  if (given.weights) require_repeatable(kspace, *given.weights, 0, coil_axis);
  if (given.times) require_repeatable(kspace, *given.times, 0, coil_axis);
  for (const auto* array : {&given.maps, &given.trajectory, &given.weights, &given.field_map, &given.times}) {
    if (*array) require_repeatable(kspace, **array, first_outer_axis, (*array)->axes());
  }
}

inline residua::image_shape shape_of(const scan_arrays& given, std::vector<std::size_t> size) {
  const input_array& like_image = given.maps ? *given.maps : given.kspace;
  if (size.empty()) {
    // Nothing else would tell that the trajectory was forgotten.
    if (!given.maps && like_image.extent(0) == 1 && like_image.extent(1) > 1) {
      like_image.refuse(
          "its dimensions " + like_image.dimensions() +
          " are like (1, readout, shots, coils): give --traj, or if it is Cartesian, --size 1:" +
          std::to_string(like_image.extent(1)) + ":" + std::to_string(like_image.extent(2)));
    }
    return residua::image_shape(like_image.extent(0), like_image.extent(1), like_image.extent(2));
  }
  size.resize(residua::image_shape::axes, 1);
  const residua::image_shape shape(size[0], size[1], size[2]);
  if (given.maps) require_shape(*given.maps, shape, "--size");
  if (!given.trajectory)
    require_shape(given.kspace, shape, "--size, which without --traj is that of k-space");
  return shape;
}

inline scan_layout layout_of(const scan_arrays& given, const std::vector<std::size_t>& size) {
  const input_array& kspace = given.kspace;
  const map_source otherwise = kspace.extent(coil_axis) == 1 ? map_source::ones : map_source::estimated;
  scan_layout layout{.shape = shape_of(given, size),
                     .coils = kspace.extent(coil_axis),
                     .sets = given.maps ? given.maps->extent(set_axis) : 1,
                     .samples = kspace.extent(0) * kspace.extent(1) * kspace.extent(2),
                     .cartesian = !given.trajectory,
                     .maps = given.maps ? map_source::given : otherwise,
                     .maps_vary = given.maps && given.maps->axes() > first_outer_axis,
                     .outer = {}};
  for (std::size_t axis = first_outer_axis; axis < kspace.axes(); ++axis) {
    layout.outer.push_back(kspace.extent(axis));
    if (layout.maps == map_source::estimated && kspace.extent(axis) > 1 && !shares_coils(axis))
      layout.maps_vary = true;
  }
  if (given.field_map) require_shape(*given.field_map, layout.shape, "the image");
  return layout;
}

inline scan_arrays open_arrays(const input_stems& stems) {
  const auto open = [](const std::string& stem, std::size_t axes) {
    return stem.empty() ? std::nullopt : std::optional(input_array(stem, axes));
  };
  return {.kspace = input_array(stems.kspace, coil_axis + 1),
          .maps = open(stems.maps, set_axis + 1),
          .trajectory = open(stems.trajectory, coil_axis),
          .weights = open(stems.weights, coil_axis),
          .field_map = open(stems.field_map, coil_axis),
          .times = open(stems.times, coil_axis)};
}

// It reads no values yet.
inline scan open_scan(const options& chosen) {
  scan_arrays arrays = chosen.simulates() ? simulation::radial_scan() : open_arrays(chosen.inputs);
  require_one_scan(arrays);
  scan_layout layout = layout_of(arrays, chosen.size);
  return {std::move(arrays), std::move(layout)};
}

}  // namespace recon_sense
