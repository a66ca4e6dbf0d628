// What a scanner delivers, and the checked inputs of each of its images.
#pragma once

#include <cstddef>
#include <cuda/std/span>
#include <optional>
#include <utility>
#include <vector>

#include <residua/mri.hpp>

#include "recon_sense/input_array.hpp"
#include "recon_sense/layout.hpp"

namespace recon_sense {

template <class T>
cuda::std::span<const T> span_of(const std::vector<T>& values) {
  return {values.data(), values.size()};
}

struct scan_arrays {
  input_array kspace;
  std::optional<input_array> maps{};
  std::optional<input_array> trajectory{};
  std::optional<input_array> weights{};
  std::optional<input_array> field_map{};
  std::optional<input_array> times{};
};

// Each function reads what one image needs, laid out as in BART, and refuses a bad value. What the scan does
// not have is empty.
class scan {
 public:
  // The arrays must agree with the layout.
  scan(scan_arrays arrays, scan_layout layout) : arrays_(std::move(arrays)), layout_(std::move(layout)) {}

  [[nodiscard]] const scan_arrays& arrays() const { return arrays_; }
  [[nodiscard]] const scan_layout& layout() const { return layout_; }

  // Whether the weights are the mask of each image's own k-space.
  [[nodiscard]] bool has_masks() const { return layout_.cartesian && !arrays_.weights; }

  [[nodiscard]] std::size_t part_of(const input_array& array, std::size_t image) const {
    return array.part_at(layout_.index_of(image));
  }

  [[nodiscard]] std::vector<sample> kspace(std::size_t image) { return arrays_.kspace.read(image); }

  [[nodiscard]] std::vector<sample> maps(std::size_t image) {
    return arrays_.maps ? arrays_.maps->read(part_of(*arrays_.maps, image)) : std::vector<sample>{};
  }

  // (kx, ky, kz) for each sample.
  [[nodiscard]] std::vector<float> trajectory(std::size_t image) {
    return checked_reals(arrays_.trajectory, image, [&](cuda::std::span<const float> k) {
      residua::check_trajectory(layout_.shape, k);
      residua::check_trajectory_units(layout_.shape, k);
    });
  }

  // One for each sample of a coil.
  [[nodiscard]] std::vector<float> weights(std::size_t image) {
    if (!arrays_.weights) return has_masks() ? mask(kspace(image)) : std::vector<float>(layout_.samples, 1);
    return repeated(checked_reals(arrays_.weights, image, residua::check_weights<float>), *arrays_.weights,
                    arrays_.kspace.extent(2));
  }

  [[nodiscard]] std::vector<float> field_map(std::size_t image) {
    return checked_reals(arrays_.field_map, image, residua::check_field_map<float>);
  }

  // Refuses a field map that is too wide for the image's times.
  void check_cycles(std::size_t image) {
    if (!arrays_.field_map) return;
    const std::vector<float> hertz = field_map(image);
    const std::vector<float> seconds = times(image);
    try {
      residua::check_field_cycles(span_of(hertz), span_of(seconds));
    } catch (const residua::usage_error& error) {
      arrays_.field_map->refuse((layout_.images() > 1 ? layout_.name_of(image) + ": " : "") + error.what());
    }
  }

  // One for each sample of a coil, or of one shot if all shots have the same.
  [[nodiscard]] std::vector<float> times(std::size_t image) {
    if (!arrays_.times) return {};
    return repeated(checked_reals(arrays_.times, image, residua::check_times<float>), *arrays_.times,
                    arrays_.times->extent(2));
  }

 private:
  template <class Check>
  std::vector<float> checked_reals(std::optional<input_array>& array, std::size_t image, const Check& check) {
    if (!array) return {};
    const std::size_t part = part_of(*array, image);
    std::vector<float> reals = array->read_reals(part);
    array->check(part, [&] { check(span_of(reals)); });
    return reals;
  }

  // 1 where any coil is not zero.
  [[nodiscard]] std::vector<float> mask(const std::vector<sample>& kspace) const {
    std::vector<float> sampled(layout_.samples);
    for (std::size_t first = 0; first < kspace.size(); first += sampled.size()) {
      for (std::size_t m = 0; m < sampled.size(); ++m) {
        if (kspace[first + m] != sample{}) sampled[m] = 1;
      }
    }
    return sampled;
  }

  // Stretches the axes of length 1, as BART does: the first two to those of k-space, and the third to
  // `depth`.
  [[nodiscard]] std::vector<float> repeated(const std::vector<float>& given, const input_array& file,
                                            std::size_t depth) const {
    std::vector<float> values;
    for (std::size_t k = 0; k < depth; ++k) {
      for (std::size_t j = 0; j < arrays_.kspace.extent(1); ++j) {
        const std::size_t row = file.extent(0) * (j % file.extent(1) + file.extent(1) * (k % file.extent(2)));
        for (std::size_t i = 0; i < arrays_.kspace.extent(0); ++i)
          values.push_back(given[row + i % file.extent(0)]);
      }
    }
    return values;
  }

  scan_arrays arrays_;
  scan_layout layout_;
};

}  // namespace recon_sense
