// Snapshots of the density, side by side in a PNG.
#pragma once

#include <png.h>

#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

#include <residua/io.hpp>

#include "pressure/flow.hpp"

namespace pressure {

// The heavy fluid is dark. The caller commits the file.
inline void draw(residua::io::output_file& file, const std::vector<field>& densities) {
  constexpr int gap = 6;
  const int width = densities.front().width, height = densities.front().height;
  std::vector<png_byte> levels;
  for (int j = height - 1; j >= 0; --j) {
    for (const field& density : densities) {
      if (&density != &densities.front()) levels.insert(levels.end(), gap, 255);
      for (int i = 0; i < width; ++i) {
        const double heavy_share = (density(i, j) - flow::light) / (flow::heavy - flow::light);
        levels.push_back(static_cast<png_byte>(std::lround(std::lerp(230, 40, heavy_share))));
      }
    }
  }

  png_image header{};
  header.version = PNG_IMAGE_VERSION;
  header.height = static_cast<png_uint_32>(height);
  header.width = static_cast<png_uint_32>(levels.size()) / header.height;
  header.format = PNG_FORMAT_GRAY;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(header);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&header, bytes.data(), &size, 0, levels.data(), 0, nullptr) == 0)
    throw std::runtime_error(header.message);
  file.write(bytes.substr(0, size));
}

}  // namespace pressure
