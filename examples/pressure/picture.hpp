// Snapshots of the density, side by side in a PNG.
#pragma once

#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include <residua/io.hpp>

#include "pressure/flow.hpp"
#include "support/png.hpp"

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

  const auto rows = static_cast<std::size_t>(height), columns = levels.size() / rows;
  file.write(support::encode_png({rows, columns, std::move(levels)}, file.path().string()));
}

}  // namespace pressure
