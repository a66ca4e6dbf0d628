// One pass over a scan, which refuses a bad value before any work, and finds the images that share a set-up.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <residua/core.hpp>

#include "recon_sense/batch.hpp"
#include "recon_sense/calibration.hpp"
#include "recon_sense/options.hpp"
#include "recon_sense/scan.hpp"
#include "support/progress.hpp"

namespace recon_sense {

// Names one input of each image by the first image that has the same values. Values are compared because
// masks lie in no file, and a trajectory whose turns repeat is stored again for every frame.
template <class T>
class input_names {
 public:
  using reader = std::vector<T> (scan::*)(std::size_t);

  // The values come from `source`, which is null if all images have the same.
  input_names(scan& input, const input_array* source, reader read)
      : input_(&input), source_(source), read_(read) {}

  [[nodiscard]] std::size_t of(std::size_t image) {
    if (source_ == nullptr) return 0;
    const auto [entry, is_new] = by_part_.try_emplace(input_->part_of(*source_, image));
    if (is_new) entry->second = first_with((input_->*read_)(image), image);
    return entry->second;
  }

 private:
  std::size_t first_with(std::vector<T> values, std::size_t image) {
    if (values == latest_) return latest_name_;
    const std::size_t hash = std::hash<std::string_view>{}(
        {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
    const auto [entry, is_new] = by_hash_.try_emplace(hash, image);
    latest_name_ = is_new || (input_->*read_)(entry->second) == values ? entry->second : image;
    latest_ = std::move(values);
    return latest_name_;
  }

  scan* input_;
  const input_array* source_;
  reader read_;
  std::map<std::size_t, std::size_t> by_part_;
  std::map<std::size_t, std::size_t> by_hash_;
  std::vector<T> latest_;
  std::size_t latest_name_ = 0;
};

struct surveyed_image {
  set_up_key key;
  batch::member member;
};

inline std::vector<surveyed_image> survey(scan& input) {
  const scan_layout& layout = input.layout();
  if (layout.images() == 1) {
    input.check_cycles(0);
    return {{}};  // Reading its batch checks the rest just as early.
  }

  const scan_arrays& arrays = input.arrays();
  const auto file = [](const std::optional<input_array>& array) { return array ? &*array : nullptr; };
  input_names<float> trajectory(input, file(arrays.trajectory), &scan::trajectory);
  input_names<float> weights(input, input.has_masks() ? &arrays.kspace : file(arrays.weights),
                             &scan::weights);
  input_names<float> times(input, file(arrays.times), &scan::times);
  input_names<float> field_map(input, file(arrays.field_map), &scan::field_map);
  input_names<sample> maps(input, file(arrays.maps), &scan::maps);

  support::progress shown("Checking", static_cast<int>(layout.images()), "image");
  std::vector<surveyed_image> images;
  std::set<std::pair<std::size_t, std::size_t>> checked_fields;
  for (std::size_t image = 0; image < layout.images(); ++image) {
    shown.start_run(static_cast<int>(image));
    if (!input.has_masks()) static_cast<void>(input.kspace(image));
    const bool estimated = layout.maps == map_source::estimated;
    const std::size_t its_maps = estimated ? first_of_slice(layout, image) : maps.of(image);
    if (estimated && layout.maps_vary && its_maps == image) static_cast<void>(calibrate(input, image));
    images.push_back(
        {{field_map.of(image), times.of(image), trajectory.of(image), weights.of(image)}, {image, its_maps}});
    const set_up_key& key = images.back().key;
    if (checked_fields.emplace(key.field_map, key.times).second) input.check_cycles(image);
  }
  return images;
}

// All images, in the order that changes the set-up least. Maps that must be estimated cost more than a
// set-up, so they change least of all. A pipe must have the order of the file.
inline std::vector<batch> plan_batches(scan& input, const options& chosen, residua::backend backend) {
  std::vector<surveyed_image> images = survey(input);
  const bool estimated = input.layout().maps == map_source::estimated;
  const auto cheapest_order = [&](const surveyed_image& it) {
    return std::tuple(estimated ? it.member.maps : 0, it.key, it.member.maps, it.member.image);
  };
  if (!names_stream(chosen.image_path)) std::ranges::sort(images, {}, cheapest_order);
  const std::size_t full = batch_size(input.layout(), chosen, backend);
  std::vector<batch> batches;
  for (const auto& [key, member] : images) {
    if (batches.empty() || batches.back().key != key || batches.back().images.size() == full)
      batches.push_back({key, {}});
    batches.back().images.push_back(member);
  }
  return batches;
}

}  // namespace recon_sense
