// Images that are solved together, and their inputs in memory.
#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include <residua/core.hpp>

#include "recon_sense/calibration.hpp"
#include "recon_sense/layout.hpp"
#include "recon_sense/options.hpp"
#include "recon_sense/scan.hpp"

namespace recon_sense {

// An input is named by the first image that has the same values, so equal names mean equal inputs. The
// costliest to change comes first.
struct set_up_key {
  std::size_t field_map = 0;
  std::size_t times = 0;
  std::size_t trajectory = 0;
  std::size_t weights = 0;

  friend auto operator<=>(const set_up_key&, const set_up_key&) = default;
};

struct batch {
  struct member {
    std::size_t image = 0;
    std::size_t maps = 0;  // Named as in the key.
  };

  set_up_key key;
  std::vector<member> images;
};

// A small image leaves most of a GPU idle, so a few run side by side. A large one needs the memory.
inline std::size_t batch_size(const scan_layout& layout, const options& chosen, residua::backend backend) {
  constexpr std::size_t most_on_gpu = 4;
  constexpr std::size_t values_that_fill_gpu = std::size_t{1} << 23;
  const std::size_t values = std::max(layout.unknowns(), layout.samples) * layout.coils;
  const std::size_t suited = std::clamp<std::size_t>(values_that_fill_gpu / values, 1, most_on_gpu);
  return std::min(chosen.batch.value_or(backend == residua::backend::gpu ? suited : 1), layout.images());
}

// Batches that have the same input point to one copy of it.
template <class T>
using shared_input = std::shared_ptr<const std::vector<T>>;

struct batch_inputs {
  struct member {
    std::size_t image;
    shared_input<sample> maps;
    std::vector<sample> kspace;
  };

  shared_input<float> trajectory;
  shared_input<float> weights;
  shared_input<float> times;
  shared_input<float> field_map;
  std::vector<member> images{};
};

// Reads only what differs from the last batch.
class batch_reader {
 public:
  explicit batch_reader(scan& input) : input_(&input) {}

  [[nodiscard]] batch_inputs read(const batch& wanted) {
    const set_up_key& key = wanted.key;
    batch_inputs inputs{trajectory_.get(key.trajectory, *input_, &scan::trajectory),
                        weights_.get(key.weights, *input_, &scan::weights),
                        times_.get(key.times, *input_, &scan::times),
                        field_map_.get(key.field_map, *input_, &scan::field_map)};
    for (const auto [image, maps] : wanted.images)
      inputs.images.push_back({image, maps_.get(maps, *input_, maps_of), input_->kspace(image)});
    return inputs;
  }

 private:
  template <class T>
  class latest {
   public:
    template <class Read>
    shared_input<T> get(std::size_t image, scan& input, const Read& read) {
      if (!values_ || image != image_)
        values_ = std::make_shared<const std::vector<T>>(std::invoke(read, input, image));
      image_ = image;
      return values_;
    }

   private:
    std::size_t image_ = 0;
    shared_input<T> values_;
  };

  static std::vector<sample> maps_of(scan& input, std::size_t image) {
    std::vector<sample> maps = input.maps(image);
    if (maps.empty()) maps = calibrate(input, image).maps();
    return maps;
  }

  scan* input_;
  latest<float> trajectory_;
  latest<float> weights_;
  latest<float> times_;
  latest<float> field_map_;
  latest<sample> maps_;
};

}  // namespace recon_sense
