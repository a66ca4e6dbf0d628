// Coil maps for a scan that has none.
//
// Estimated maps take up the phase of the image that they come from. So all images of a slice get the same
// maps, which keeps the changes of phase between them. Echoes and the like differ in contrast, so the maps
// come from the frames of the first that is not zero.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <residua/mri.hpp>

#include "recon_sense/layout.hpp"
#include "recon_sense/scan.hpp"

namespace recon_sense {

// The first image of the same slice.
inline std::size_t first_of_slice(const scan_layout& layout, std::size_t image) {
  std::size_t stride = 1;
  for (std::size_t i = 0; i < layout.outer.size(); stride *= layout.outer[i++]) {
    if (shares_coils(first_outer_axis + i)) image -= image / stride % layout.outer[i] * stride;
  }
  return image;
}

// The images that differ from `first` only along the chosen axes, on which it has index 0.
inline std::vector<std::size_t> images_along(const scan_layout& layout, std::size_t first,
                                             bool (*is_chosen)(std::size_t axis)) {
  std::vector<std::size_t> images{first};
  std::size_t stride = 1;
  for (std::size_t i = 0; i < layout.outer.size(); stride *= layout.outer[i++]) {
    if (!is_chosen(first_outer_axis + i)) continue;
    const std::size_t so_far = images.size();
    for (std::size_t n = so_far; n < so_far * layout.outer[i]; ++n)
      images.push_back(images[n - so_far] + stride);
  }
  return images;
}

// Gathers the centre of k-space for the slice of an image, and refuses one that has none.
inline residua::coil_map_estimator<float> calibrate(scan& input, std::size_t image) {
  const scan_layout& layout = input.layout();
  residua::coil_map_estimator<float> estimator(layout.shape, layout.coils);
  if (layout.maps == map_source::ones) return estimator;
  const std::size_t first = first_of_slice(layout, image);
  const auto is_like_echoes = [](std::size_t axis) { return shares_coils(axis) && !is_frame_axis(axis); };
  for (const std::size_t echo : images_along(layout, first, is_like_echoes)) {
    if (estimator.has_signal()) break;
    for (const std::size_t frame : images_along(layout, echo, is_frame_axis)) {
      const std::vector<float> weights = input.weights(frame);
      estimator.add(span_of(input.trajectory(frame)), span_of(weights), span_of(input.kspace(frame)));
    }
  }
  try {
    if (estimator.has_signal()) static_cast<void>(estimator.radius());
  } catch (const residua::usage_error& error) {
    input.arrays().kspace.refuse((layout.maps_vary ? layout.name_of(first) + ": " : "") + error.what() +
                                 "; give maps with --sens");
  }
  return estimator;
}

}  // namespace recon_sense
