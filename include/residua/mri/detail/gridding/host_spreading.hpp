// Spreading on the host. A thread takes a whole tile, and adds each sample only to the cells that it covers.
// Every sum has the order that it has on the device.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

#include <residua/core/number.hpp>
#include <residua/mri/detail/gridding/gridding_steps.hpp>
#include <residua/mri/detail/host_tasks.hpp>

namespace residua::detail {

template <class Real, std::size_t Coils>
class tile_sums {
 public:
  tile_sums(const spreading<Real, Coils>& work, std::size_t tile)
      : work_(work), layout_(work.table.layout), corner_(layout_.cell_in(tile, 0)) {
    if (work.table.loads[tile].candidates == 0) return;
    std::size_t in_segment = 0;
    layout_.for_each_run_of_bins(tile, [&](std::size_t first_bin, std::size_t end_bin) {
      const std::size_t* const starts = work.table.bin_starts;
      for (std::size_t sample = starts[first_bin]; sample < starts[end_bin]; ++sample) {
        add_sample(sample);
        if (++in_segment < work.table.segment_length) continue;
        end_segment();
        in_segment = 0;
      }
    });
    end_segment();
  }

  void store() const {
    const int width = 1 << layout_.axes[0].tile_shift;
    const int height = 1 << layout_.axes[1].tile_shift;
    for (int row = 0; row < tile_cells / width; ++row) {
      complex<Real>* const first =
          work_.grids + gridding_layout::index_in(layout_.grid, corner_.at[0], corner_.at[1] + row % height,
                                                  corner_.at[2] + row / height);
      for (std::size_t coil = 0; coil < work_.coils; ++coil) {
        for (int i = 0; i < width; ++i) {
          const double* const total = totals_[row * width + i] + 2 * coil;
          (first + coil * layout_.grid.size())[i] = {static_cast<Real>(total[0]),
                                                     static_cast<Real>(total[1])};
        }
      }
    }
  }

 private:
  /// The real and imaginary parts of a cell's coils. As plain numbers they are summed in vectors.
  static constexpr std::size_t parts = 2 * Coils;

  /// The cells of the tile, from `begin` to `end`, that a window covers along one axis.
  struct overlap {
    int begin;
    int end;
    int first_weight;  ///< The place of the weight that cell 0 would have.
  };

  [[nodiscard]] overlap overlap_of(const grid_cell& first, int axis) const {
    const auto& along = layout_.axes[axis];
    const int extent = 1 << along.tile_shift;
    int start = first.at[axis] - corner_.at[axis];
    if (start >= extent) start -= along.cells;
    return {std::max(start, 0), std::min(start + along.width, extent), along.first_weight - start};
  }

  void add_sample(std::size_t sample) {
    const grid_cell first = work_.table.first_cells[sample];
    const overlap x = overlap_of(first, 0);
    const overlap y = overlap_of(first, 1);
    const overlap z = overlap_of(first, 2);
    const Real* const weights = work_.table.weights_of(sample);
    Real value[parts];
    std::memcpy(value, work_.sorted + sample, sizeof(value));
    for (int k = z.begin; k < z.end; ++k) {
      for (int j = y.begin; j < y.end; ++j) {
        const Real of_row = weights[z.first_weight + k] * weights[y.first_weight + j];
        auto* const row = segment_ + (((k << layout_.axes[1].tile_shift) + j) << layout_.axes[0].tile_shift);
        for (int i = x.begin; i < x.end; ++i) {
          const Real weight = weights[x.first_weight + i] * of_row;
          add_multiple<parts>(row[i], weight, value);
        }
      }
    }
  }

  void end_segment() {
    for (int cell = 0; cell < tile_cells; ++cell) {
      for (std::size_t part = 0; part < parts; ++part)
        totals_[cell][part] += std::exchange(segment_[cell][part], Real{0});
    }
  }

  const spreading<Real, Coils>& work_;
  const gridding_layout& layout_;
  grid_cell corner_;
  Real segment_[tile_cells][parts]{};
  double totals_[tile_cells][parts]{};
};

/// Fills the grids from the sorted values.
template <class Real, std::size_t Coils>
void spread_on_host(const spreading<Real, Coils>& work) {
  const gridding_layout& layout = work.table.layout;
  for_each_task(layout.tiles.size(), work.coils * (layout.grid.size() + work.table.samples), host_threads(),
                [&](std::size_t tile, std::size_t /*thread*/) { tile_sums(work, tile).store(); });
}

}  // namespace residua::detail
