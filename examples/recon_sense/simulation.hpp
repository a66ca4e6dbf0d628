// A radial scan of the phantom. Its samples are exact integrals, so they owe nothing to the library's
// operators, nor to the pixel grid.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstddef>
#include <numbers>
#include <utility>
#include <vector>

#include "recon_sense/phantom.hpp"
#include "recon_sense/scan.hpp"

namespace recon_sense::simulation {

inline constexpr std::size_t side = 128;
inline constexpr std::size_t coils = 8;
inline constexpr std::size_t spokes = 64;  // A third of the pi side / 2 that one coil would need.
inline constexpr std::size_t readout = 2 * side;

// s(r) = constant + amplitude exp(2 pi i f . r), which falls from the coil's edge of the field of view to 0
// at the other. The coils face each other in pairs, so that their |s|^2 add up to 1 everywhere.
class coil {
 public:
  explicit coil(std::size_t index) {
    const point direction = std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(index) / coils);
    frequency_ = direction / 2.0;
    constant_ = direction / std::sqrt(2.0 * coils);
    amplitude_ = constant_ * plane_wave(-frequency_, direction / 2.0);
  }

  [[nodiscard]] std::complex<double> map(point r) const {
    return constant_ + amplitude_ * plane_wave(frequency_, r);
  }

  // A wave in the map shifts k-space. A sum over N pixels is N times the integral, and A divides by sqrt(N).
  [[nodiscard]] std::complex<double> signal(point k, std::complex<double> transform_at_k) const {
    return double{side} * (constant_ * transform_at_k + amplitude_ * phantom_transform(k - frequency_));
  }

 private:
  point frequency_;
  std::complex<double> constant_;
  std::complex<double> amplitude_;
};

inline point centre_of(std::size_t pixel) {
  const std::size_t y = pixel / side;
  return point(static_cast<double>(pixel % side), static_cast<double>(y)) / double{side} - point(0.5, 0.5);
}

inline scan_arrays radial_scan() {
  constexpr double step = double{side} / readout;
  constexpr double angle_step = std::numbers::pi / spokes;
  std::vector<sample> trajectory;
  std::vector<sample> weights;
  std::vector<std::pair<point, std::complex<double>>> spectrum;
  for (std::size_t spoke = 0; spoke < spokes; ++spoke) {
    for (std::size_t along = 0; along < readout; ++along) {
      const double radius = step * static_cast<double>(along) - side / 2.0;
      const std::complex<float> k(radius * std::polar(1.0, angle_step * static_cast<double>(spoke)));
      spectrum.emplace_back(k, phantom_transform(k));
      trajectory.insert(trajectory.end(), {k.real(), k.imag(), 0.0F});
      // The area of k-space that is nearest to the sample.
      weights.emplace_back(static_cast<float>(std::max(std::abs(radius), step / 4) * angle_step * step));
    }
  }
  std::vector<sample> maps;
  std::vector<sample> kspace;
  for (std::size_t index = 0; index < coils; ++index) {
    const coil receiver(index);
    for (std::size_t pixel = 0; pixel < side * side; ++pixel)
      maps.emplace_back(std::complex<float>(receiver.map(centre_of(pixel))));
    for (const auto& [k, transform] : spectrum)
      kspace.emplace_back(std::complex<float>(receiver.signal(k, transform)));
  }
  return {.kspace = input_array("kspace", {1, readout, spokes, coils}, std::move(kspace)),
          .maps = input_array("sens", {side, side, 1, coils}, std::move(maps)),
          .trajectory = input_array("traj", {3, readout, spokes}, std::move(trajectory)),
          .weights = input_array("weights", {1, readout, spokes}, std::move(weights))};
}

// The mean of the phantom over 4 x 4 points of a pixel.
inline double truth_at(std::size_t pixel) {
  constexpr std::array offsets{-0.375, -0.125, 0.125, 0.375};
  double sum = 0;
  for (const double x : offsets) {
    for (const double y : offsets) sum += phantom_at(centre_of(pixel) + point(x, y) / double{side});
  }
  return sum / (offsets.size() * offsets.size());
}

// |image - truth| / |truth|, on complex values and with no rescaling.
inline double relative_error(const std::vector<residua::complex<double>>& image) {
  double squared_error = 0;
  double squared_truth = 0;
  for (std::size_t pixel = 0; pixel < image.size(); ++pixel) {
    const double truth = truth_at(pixel);
    squared_error += norm(image[pixel] - truth);
    squared_truth += truth * truth;
  }
  return std::sqrt(squared_error / squared_truth);
}

}  // namespace recon_sense::simulation
