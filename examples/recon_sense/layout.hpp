// The sizes of a scan, and the axes on which BART keeps them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include <residua/algebra.hpp>
#include <residua/io.hpp>
#include <residua/penalties.hpp>

namespace recon_sense {

using sample = residua::complex<float>;

inline constexpr std::size_t coil_axis = 3;
inline constexpr std::size_t set_axis = 4;
inline constexpr std::size_t first_outer_axis = 5;  // From here on, each index is a problem of its own.
inline constexpr std::size_t slice_axis = 13;

inline bool is_frame_axis(std::size_t axis) { return axis == 10 || axis == 11; }

// Whether the images along an axis show one place, and so have the same coil maps. BART gives no other
// outer axis a meaning in space.
inline bool shares_coils(std::size_t axis) { return axis != slice_axis; }

enum class map_source : std::uint8_t { given, ones, estimated };

// Images are numbered as BART stores them, with the first outer axis fastest.
struct scan_layout {
  residua::image_shape shape;
  std::size_t coils;
  std::size_t sets;
  std::size_t samples;  // Of one coil and one image.
  bool cartesian;
  map_source maps;
  bool maps_vary;                  // From image to image.
  std::vector<std::size_t> outer;  // The k-space's extents from `first_outer_axis` on, without trailing ones.

  [[nodiscard]] std::size_t images() const {
    return std::reduce(outer.begin(), outer.end(), std::size_t{1}, std::multiplies{});
  }

  // Those of one image: its pixels, set after set.
  [[nodiscard]] std::size_t unknowns() const { return shape.pixels() * sets; }

  // Along the outer axes.
  [[nodiscard]] std::vector<std::size_t> index_of(std::size_t image) const {
    return residua::io::unravel_fortran_index(image, outer);
  }

  // Such as "image 7 (1 on axis 5, 3 on axis 10)".
  [[nodiscard]] std::string name_of(std::size_t image) const {
    return "image " + std::to_string(image) + " (" + on_axes(index_of(image)) + ")";
  }

  // A number for each outer axis, of which those of extent 1 are left out.
  [[nodiscard]] std::string on_axes(const std::vector<std::size_t>& numbers) const {
    std::string text;
    for (std::size_t i = 0; i < outer.size(); ++i) {
      if (outer[i] == 1) continue;
      if (!text.empty()) text += ", ";
      text += std::to_string(numbers[i]) + " on axis " + std::to_string(first_outer_axis + i);
    }
    return text;
  }

  [[nodiscard]] std::vector<std::size_t> output_dimensions() const {
    std::vector<std::size_t> dimensions{shape.extent(0), shape.extent(1), shape.extent(2)};
    if (sets > 1 || !outer.empty()) dimensions.insert(dimensions.end(), {1, sets});
    dimensions.insert(dimensions.end(), outer.begin(), outer.end());
    return dimensions;
  }
};

}  // namespace recon_sense
