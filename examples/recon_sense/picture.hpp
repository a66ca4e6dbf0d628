// The magnitudes of a scan's images as one picture.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include <residua/algebra.hpp>
#include <residua/penalties.hpp>

#include "recon_sense/layout.hpp"
#include "support/png.hpp"

namespace recon_sense {

// One tile for each set of each image, row after row, with the same linear grey levels from 0 to the largest
// magnitude. NaN and Inf are black. Of a long scan it keeps evenly spaced images, so its memory is bounded.
//
// A tile is the middle slice across the last axis, or across an axis of extent 1 if there is one. The first
// of the other axes runs down.
class montage {
 public:
  explicit montage(const scan_layout& layout)
      : shape_(layout.shape),
        sets_(layout.sets),
        step_((layout.images() + most_images - 1) / most_images),
        tiles_((layout.images() + step_ - 1) / step_ * sets_) {
    if (shape_.extent(2) > 1 && shape_.extent(1) == 1) across_ = 1;
    if (shape_.extent(2) > 1 && shape_.extent(0) == 1) across_ = 0;
    down_ = across_ == 0 ? 1 : 0;
    right_ = across_ == 2 ? 1 : 2;
    tiles_in_row_ = row_length(layout);
    const std::size_t rows_of_tiles = (tiles_ + tiles_in_row_ - 1) / tiles_in_row_;
    magnitudes_.resize(rows_of_tiles * shape_.extent(down_) * columns());
  }

  // It shows the images whose numbers are multiples of this.
  [[nodiscard]] std::size_t step() const { return step_; }

  void draw(std::size_t image, const std::vector<residua::complex<double>>& pixels) {
    if (image % step_ != 0) return;
    const std::size_t height = shape_.extent(down_);
    const std::size_t width = shape_.extent(right_);
    for (std::size_t set = 0; set < sets_; ++set) {
      const std::size_t tile = image / step_ * sets_ + set;
      const std::size_t from = set * shape_.pixels() + shape_.extent(across_) / 2 * shape_.stride(across_);
      const std::size_t to = tile / tiles_in_row_ * height * columns() + tile % tiles_in_row_ * width;
      for (std::size_t row = 0; row < height; ++row) {
        for (std::size_t column = 0; column < width; ++column) {
          const double magnitude =
              abs(pixels[from + row * shape_.stride(down_) + column * shape_.stride(right_)]);
          magnitudes_[to + row * columns() + column] = std::isfinite(magnitude) ? magnitude : 0;
        }
      }
    }
  }

  [[nodiscard]] support::grey_picture picture() const {
    support::grey_picture drawn{magnitudes_.size() / columns(), columns(), {}};
    const double white = std::ranges::max(magnitudes_);
    for (const double magnitude : magnitudes_)
      drawn.levels.push_back(static_cast<png_byte>(white > 0 ? std::lround(magnitude / white * 255) : 0));
    return drawn;
  }

 private:
  static constexpr std::size_t most_images = 64;

  // About square. Where the tiles have several axes, a row holds whole runs along the first.
  [[nodiscard]] std::size_t row_length(const scan_layout& layout) const {
    const double side = std::sqrt(static_cast<double>(tiles_));
    std::size_t run = sets_;
    for (const std::size_t extent : layout.outer) {
      if (run == 1 && step_ == 1) run = extent;
    }
    if (run == 1 || run == tiles_) return static_cast<std::size_t>(std::ceil(side));
    return run * static_cast<std::size_t>(std::max(1.0, std::round(side / static_cast<double>(run))));
  }

  [[nodiscard]] std::size_t columns() const { return tiles_in_row_ * shape_.extent(right_); }

  residua::image_shape shape_;
  std::size_t sets_;
  std::size_t step_;
  std::size_t tiles_;
  std::size_t tiles_in_row_ = 1;
  std::size_t across_ = 2;
  std::size_t down_ = 0;
  std::size_t right_ = 1;
  std::vector<double> magnitudes_;
};

}  // namespace recon_sense
