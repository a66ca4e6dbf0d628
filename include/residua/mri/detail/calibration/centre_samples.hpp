// The samples near k = 0, from which coil maps are estimated.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstddef>
#include <limits>
#include <map>
#include <vector>

#include <residua/image/image_shape.hpp>

namespace residua::detail {

/// In cycles per field of view.
using k_point = std::array<double, image_shape::axes>;

inline double length_of(const k_point& k) { return std::hypot(k[0], k[1], k[2]); }

/// Samples further from k = 0 are not used, which is what makes the maps smooth.
inline constexpr int largest_calibration_radius = 12;

/// Nodes at the multiples of half a cycle, the first axis fastest, with a margin for a cubic spline.
class centre_grid {
 public:
  using node = std::array<int, image_shape::axes>;  ///< Twice its frequency.

  explicit centre_grid(const image_shape& shape) {
    for (std::size_t d = 0; d < image_shape::axes; ++d) {
      const auto cycles = std::min<std::size_t>(shape.extent(d), 2 * largest_calibration_radius);
      reach_[d] = cycles == 1 ? 0 : static_cast<int>(cycles) + 2;
    }
  }

  /// The nodes along an axis run from -reach to reach.
  [[nodiscard]] int reach(std::size_t axis) const { return reach_[axis]; }
  [[nodiscard]] std::size_t extent(std::size_t axis) const {
    return 2 * static_cast<std::size_t>(reach_[axis]) + 1;
  }
  [[nodiscard]] std::size_t size() const { return extent(0) * extent(1) * extent(2); }

  [[nodiscard]] std::size_t offset(const node& j) const {
    const auto place = [&](std::size_t d) {
      return static_cast<std::size_t>(std::ptrdiff_t{j[d]} + reach_[d]);
    };
    return place(0) + extent(0) * (place(1) + extent(1) * place(2));
  }

  /// Calls `visit(node, its frequency)` for the nodes that are less than `distance` from k along every axis.
  template <class Visit>
  void for_nodes_near(const k_point& k, double distance, const Visit& visit) const {
    node low{};
    node high{};
    for (std::size_t d = 0; d < image_shape::axes; ++d) {
      low[d] = std::max(-reach_[d], static_cast<int>(std::floor(2 * (k[d] - distance))) + 1);
      high[d] = std::min(reach_[d], static_cast<int>(std::ceil(2 * (k[d] + distance))) - 1);
    }
    for (int z = low[2]; z <= high[2]; ++z) {
      for (int y = low[1]; y <= high[1]; ++y) {
        for (int x = low[0]; x <= high[0]; ++x) visit(node{x, y, z}, k_point{x / 2.0, y / 2.0, z / 2.0});
      }
    }
  }

 private:
  node reach_{};
};

/// Keeps one frequency for each node of the grid, the nearest, and averages its repeats. So the memory is
/// bounded whatever is added, and the density is about even.
class centre_samples {
 public:
  struct sample {
    k_point k{};
    double miss = std::numeric_limits<double>::infinity();  ///< The distance of k from its node.
    double repeats = 0;
    std::vector<std::complex<double>> sums;  ///< One for each coil.
  };

  centre_samples(const image_shape& shape, std::size_t coils) : shape_(shape), coils_(coils), grid_(shape) {}

  /// `value(c)` is the sample in coil c.
  template <class Value>
  void add(k_point k, const Value& value) {
    centre_grid::node nearest{};
    k_point miss{};
    for (std::size_t d = 0; d < image_shape::axes; ++d) {
      if (shape_.extent(d) == 1) k[d] = 0;
      if (std::abs(k[d]) > std::min<double>(half(d), largest_calibration_radius)) return;
      nearest[d] = static_cast<int>(std::lround(2 * k[d]));
      miss[d] = k[d] - nearest[d] / 2.0;
    }
    if (length_of(k) >= largest_calibration_radius) return;
    sample& kept = samples_[grid_.offset(nearest)];
    if (length_of(miss) < kept.miss)
      kept = {k, length_of(miss), 0, std::vector<std::complex<double>>(coils_)};
    if (k != kept.k) return;
    ++kept.repeats;
    for (std::size_t c = 0; c < coils_; ++c) kept.sums[c] += value(c);
  }

  /// The distance from k = 0 of the nearest gap: a node within the image's frequencies that has no sample
  /// within 3/4 of a cycle along every axis. A grid at the Nyquist rate has none, however it is turned or
  /// shifted, and one at half that rate always has.
  [[nodiscard]] double covered_radius() const {
    std::vector<bool> covered(grid_.size());
    for (const auto& [offset, kept] : samples_) {
      grid_.for_nodes_near(kept.k, 0.75,
                           [&](const auto& j, const k_point&) { covered[grid_.offset(j)] = true; });
    }
    double radius = largest_calibration_radius;
    grid_.for_nodes_near({}, radius, [&](const auto& j, const k_point& k) {
      if (!covered[grid_.offset(j)] && resolves(k)) radius = std::min(radius, length_of(k));
    });
    return radius;
  }

  /// The sum of |y|^2 over the frequencies and the coils.
  [[nodiscard]] double power() const {
    double total = 0;
    for (const auto& [offset, kept] : samples_) {
      for (const std::complex<double> sum : kept.sums) total += std::norm(sum / kept.repeats);
    }
    return total;
  }

  [[nodiscard]] const image_shape& shape() const { return shape_; }
  [[nodiscard]] std::size_t coils() const { return coils_; }
  [[nodiscard]] const centre_grid& grid() const { return grid_; }
  /// By the offset of their nodes.
  [[nodiscard]] const std::map<std::size_t, sample>& samples() const { return samples_; }

 private:
  [[nodiscard]] double half(std::size_t axis) const { return static_cast<double>(shape_.extent(axis)) / 2; }

  // Whether k is within the frequencies of a Cartesian scan, from -floor(N / 2) to ceil(N / 2) - 1.
  [[nodiscard]] bool resolves(const k_point& k) const {
    for (std::size_t d = 0; d < image_shape::axes; ++d) {
      if (k[d] < -std::floor(half(d)) || k[d] > std::ceil(half(d)) - 1) return false;
    }
    return true;
  }

  image_shape shape_;
  std::size_t coils_;
  centre_grid grid_;
  std::map<std::size_t, sample> samples_;
};

}  // namespace residua::detail
