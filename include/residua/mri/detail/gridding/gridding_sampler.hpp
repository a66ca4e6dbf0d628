// Samples anywhere in k-space, tied to an oversampled grid by a window.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <string>
#include <vector>

#include <residua/mri/detail/gridding/gridding_steps.hpp>
#include <residua/mri/detail/gridding/host_spreading.hpp>
#include <residua/mri/detail/gridding/key_sorter.hpp>
#include <residua/mri/detail/gridding/sample_table.hpp>
#include <residua/mri/detail/requirements.hpp>
#include <residua/mri/detail/sampler.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>

namespace residua::detail {

template <class Real, class Side>
class gridding_sampler final : public kspace_sampler<Real, Side> {
 public:
  gridding_sampler(const box& image, std::size_t samples, double accuracy, const call_side<Side>& side)
      : image_(image),
        samples_(samples),
        accuracy_(accuracy),
        width_(window_width<Real>(accuracy, image.rank())),
        layout_(image, width_),
        index_bits_(checked_index_bits()),
        factors_(uploaded(deapodisation_factors(), side)),
        sorter_(samples, index_bits_, index_bits_ + bits_of(layout_.bins.size() - 1), side) {
    bytes_ = factors_.bytes() + sorter_.bytes();
    const auto allocate = [&]<class T>(buffer<T>& array, std::size_t size) {
      array = buffer<T>(size, side);
      bytes_ += array.bytes();
    };
    allocate(trajectory_, samples * trajectory_components);
    allocate(unsorted_keys_, samples);
    allocate(keys_, samples);
    allocate(first_cells_, samples);
    allocate(weights_, samples * static_cast<std::size_t>(layout_.weights_per_sample));
    allocate(bin_starts_, layout_.bins.size() + 1);
    allocate(loads_, layout_.tiles.size());
    allocate(extra_segments_, samples / samples_per_partial());
    allocate(partials_used_, 1);
  }

  /// Enqueues all the work that depends on the trajectory.
  void set_trajectory(cuda::std::span<const Real> trajectory, Side side) {
    ++revision_;
    enqueue_copy(trajectory_.data(), trajectory.data(), trajectory.size(), side);
    for_each_index(side, samples_,
                   make_sample_keys<Real>{table(), image_, trajectory_.data(), unsorted_keys_.data()});
    sorter_.sort(unsorted_keys_.data(), keys_.data(), side);
    for_each_index(side, weights_.size(), tabulate_windows<Real>{table(), image_, trajectory_.data()});
    for_each_index(side, bin_starts_.size(), find_bin_starts<Real>{table()});
    for_each_index(side, loads_.size(), partition_tiles<Real>{table()});
  }

  [[nodiscard]] image_embedding<Real> embedding() const override {
    return {image_, layout_.grid, centre_of(image_), factors_.data()};
  }
  [[nodiscard]] std::size_t samples() const override { return samples_; }
  [[nodiscard]] const Real* trajectory() const override { return trajectory_.data(); }
  [[nodiscard]] double accuracy() const override { return accuracy_; }
  [[nodiscard]] std::uint64_t revision() const override { return revision_; }
  /// The sorted values, and on the device the partial sums after them.
  [[nodiscard]] std::size_t scratch_length(std::size_t coils) const override {
    const std::size_t partials = std::same_as<Side, host_t> ? 0 : extra_segments_.size() * tile_cells;
    return (samples_ + partials) * (coils == 1 ? 1 : coils_together);
  }
  [[nodiscard]] std::size_t bytes() const override { return bytes_; }
  [[nodiscard]] std::string explain() const override {
    return joined(
        "NUFFT of ", to_string(image_), " to ", samples_, " samples\n  grid: ", to_string(layout_.grid),
        ", the first fast FFT size that oversamples twice\n  window: ", width_,
        " cells, the narrowest that guarantees an accuracy of ", accuracy_, "\n  spreading: tiles of ",
        tile_cells, " cells gather sorted samples, in shares of up to ", table().segment_length, "\n");
  }

  void sample(const complex<Real>* grids, std::size_t coils, complex<Real>* y, Side side,
              gate entry) const override {
    for_each_index(side, coils * samples_, interpolate_samples<Real>{table(), grids, y}, entry);
  }

  void spread(const complex<Real>* y, std::size_t coils, complex<Real>* grids, complex<Real>* scratch,
              Side side, gate entry) const override {
    for (std::size_t first = 0; first < coils; first += coils_together) {
      const std::size_t count = std::min(coils_together, coils - first);
      const auto spread_some = count == 1 ? &gridding_sampler::spread_together<1>
                                          : &gridding_sampler::spread_together<coils_together>;
      (this->*spread_some)(y + first * samples_, count, grids + first * layout_.grid.size(), scratch, side,
                           entry);
    }
  }

 private:
  /// As many as fill 16 registers.
  static constexpr std::size_t coils_together = 64 / sizeof(complex<Real>);

  /// A segment is this many times the tiles that look at a sample, so no trajectory needs more partial sums.
  /// Few samples leave a GPU waiting for the longest segment, and can afford the memory of short ones.
  [[nodiscard]] std::size_t samples_per_partial() const {
    return std::clamp<std::size_t>(samples_ / 4096, 4, 12);
  }

  static int bits_of(std::size_t value) { return static_cast<int>(std::bit_width(value)); }

  [[nodiscard]] int checked_index_bits() const {
    if (samples_ == 0) throw usage_error("nufft: the trajectory has no samples");
    // The spare bits keep every array's length, a small multiple of the samples, from overflowing.
    if (bits_of(samples_) + std::max(bits_of(layout_.bins.size()), 8) > 63)
      throw usage_error(joined("nufft: ", samples_, " samples of ", to_string(image_), " are too many"));
    return bits_of(samples_);
  }

  [[nodiscard]] std::vector<Real> deapodisation_factors() const {
    std::vector<Real> factors;
    for (int axis = 0; axis < box_axes; ++axis) {
      const std::vector<double> along =
          image_.spans(axis) ? deapodisation(image_.extent[axis], layout_.grid.extent[axis], width_)
                             : std::vector{1.0};
      for (const double factor : along) factors.push_back(static_cast<Real>(factor));
    }
    return factors;
  }

  [[nodiscard]] sample_table<Real> table() const {
    return {.layout = layout_,
            .samples = samples_,
            .segment_length = samples_per_partial() * layout_.tiles_per_sample(),
            .index_bits = index_bits_,
            .keys = keys_.data(),
            .first_cells = first_cells_.data(),
            .weights = weights_.data(),
            .bin_starts = bin_starts_.data(),
            .loads = loads_.data(),
            .extra_segments = extra_segments_.data(),
            .partials_used = partials_used_.data()};
  }

  template <std::size_t Coils>
  void spread_together(const complex<Real>* y, std::size_t coils, complex<Real>* grids,
                       complex<Real>* scratch, Side side, gate entry) const {
    auto* const sorted = reinterpret_cast<coil_values<Real, Coils>*>(scratch);
    const spreading<Real, Coils> work{table(), coils, y, sorted, scratch + samples_ * Coils, grids};
    for_each_index(side, samples_, sort_sample_values<Real, Coils>{work}, entry);
    if constexpr (std::same_as<Side, host_t>) {
      spread_on_host(work);
    } else {
      for_each_index(side, extra_segments_.size() * tile_cells, gather_extra_segments<Real, Coils>{work},
                     entry);
      for_each_index(side, layout_.grid.size(), gather_tiles<Real, Coils>{work}, entry);
    }
  }

  box image_;
  std::size_t samples_;
  double accuracy_;
  int width_;
  gridding_layout layout_;
  int index_bits_;
  std::uint64_t revision_ = 0;
  std::size_t bytes_ = 0;

  buffer<Real> factors_;
  key_sorter<std::uint64_t, Side> sorter_;
  buffer<Real> trajectory_;
  buffer<std::uint64_t> unsorted_keys_;
  buffer<std::uint64_t> keys_;
  buffer<grid_cell> first_cells_;
  buffer<Real> weights_;
  buffer<std::size_t> bin_starts_;
  buffer<tile_load> loads_;
  buffer<extra_segment> extra_segments_;
  buffer<partial_counter> partials_used_;
};

}  // namespace residua::detail
