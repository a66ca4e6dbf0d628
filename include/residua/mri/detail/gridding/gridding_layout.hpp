// How an oversampled grid is divided: into bins that samples are sorted by, and tiles that gather them.
#pragma once

#include <algorithm>
#include <cstddef>

#include <residua/core/annotations.hpp>
#include <residua/mri/detail/box.hpp>
#include <residua/mri/detail/fft/fft_batch.hpp>

namespace residua::detail {

/// One warp takes a tile. All its lanes walk the same samples, so they neither diverge nor scatter loads.
inline constexpr int tile_cells = 32;

struct alignas(16) grid_cell {
  int at[box_axes];
};

/// A sample's window covers `width` cells from its first cell on, wrapping at the edge. The sample belongs to
/// the bin of that first cell.
struct gridding_layout {
  struct axis_layout {
    int cells = 1;
    int width = 1;
    int bin_shift = 0;     ///< log2 of a bin's extent.
    int tile_shift = 0;    ///< log2 of a tile's extent.
    int first_weight = 0;  ///< Where this axis starts among a sample's weights.
  };

  axis_layout axes[box_axes];
  int weights_per_sample = 0;
  box grid{};
  box bins{};
  box tiles{};

  gridding_layout(const box& image, int width) {
    for (int axis = 0, cells_in_tile = 1; cells_in_tile < tile_cells; axis = (axis + 1) % box_axes) {
      if (!image.spans(axis)) continue;
      ++axes[axis].tile_shift;
      cells_in_tile *= 2;
    }
    for (int axis = 0; axis < box_axes; ++axis) {
      axis_layout& along = axes[axis];
      if (image.spans(axis)) {
        // With room for a tile and a window, no tile meets a bin from both directions.
        const std::size_t tile = std::size_t{1} << along.tile_shift;
        const std::size_t least = std::max(2 * image.extent[axis], tile + static_cast<std::size_t>(width));
        along.cells = static_cast<int>(fast_fft_length(least, std::max<std::size_t>(tile, 8)));
        along.width = width;
        along.bin_shift = 1;
      }
      along.first_weight = weights_per_sample;
      weights_per_sample += along.width;
      grid.extent[axis] = static_cast<std::size_t>(along.cells);
      bins.extent[axis] = grid.extent[axis] >> along.bin_shift;
      tiles.extent[axis] = grid.extent[axis] >> along.tile_shift;
    }
    grid = box::of(grid.shape());
  }

  /// The most tiles that look at any one sample.
  [[nodiscard]] std::size_t tiles_per_sample() const {
    std::size_t count = 1;
    for (const axis_layout& along : axes)
      count *=
          static_cast<std::size_t>((((1 << along.tile_shift) + along.width - 2) >> along.tile_shift) + 1);
    return count;
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE static std::size_t index_in(const box& extents, int x, int y, int z) {
    return extents.index(
        {{static_cast<std::size_t>(x), static_cast<std::size_t>(y), static_cast<std::size_t>(z)}});
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE std::size_t bin_of(const grid_cell& cell) const {
    return index_in(bins, cell.at[0] >> axes[0].bin_shift, cell.at[1] >> axes[1].bin_shift,
                    cell.at[2] >> axes[2].bin_shift);
  }

  /// Cell `lane` of a tile; lane 0 is its corner.
  [[nodiscard]] RESIDUA_HOST_DEVICE grid_cell cell_in(std::size_t tile, int lane) const {
    const box_point place = tiles.point(tile);
    grid_cell cell{};
    for (int axis = 0; axis < box_axes; ++axis) {
      const int shift = axes[axis].tile_shift;
      cell.at[axis] = (static_cast<int>(place.at[axis]) << shift) + (lane & ((1 << shift) - 1));
      lane >>= shift;
    }
    return cell;
  }

  /// Calls `visit(first_bin, end_bin)`, in a fixed order, for each run of bins whose windows may reach a
  /// tile.
  RESIDUA_CALLS_EITHER_SIDE
  template <class Visit>
  RESIDUA_HOST_DEVICE void for_each_run_of_bins(std::size_t tile, Visit visit) const {
    const grid_cell corner = cell_in(tile, 0);
    int low[box_axes];  // Negative where the run wraps.
    int high[box_axes];
    int count[box_axes];
    for (int axis = 0; axis < box_axes; ++axis) {
      const axis_layout& along = axes[axis];
      low[axis] = (corner.at[axis] - along.width + 1) >> along.bin_shift;
      high[axis] = (corner.at[axis] + (1 << along.tile_shift)) >> along.bin_shift;
      count[axis] = along.cells >> along.bin_shift;
    }
    for (int z = low[2]; z < high[2]; ++z) {
      for (int y = low[1]; y < high[1]; ++y) {
        const std::size_t row = index_in(bins, 0, y < 0 ? y + count[1] : y, z < 0 ? z + count[2] : z);
        for (int x = low[0]; x < high[0]; x = x < 0 ? 0 : high[0]) {
          visit(row + static_cast<std::size_t>(x < 0 ? x + count[0] : x),
                row + static_cast<std::size_t>(x < 0 ? count[0] : high[0]));
        }
      }
    }
  }
};

}  // namespace residua::detail
