// A drive, and what a satellite receiver makes of it.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <random>
#include <vector>

#include "kalman/model.hpp"

namespace kalman {

struct drive {
  std::vector<place> truth;
  std::vector<fix> fixes;
};

/// Loops upon loops: the sum of three circular motions. It is smooth, but no sample of the smoother's model.
inline place true_place(double seconds) {
  struct circle {
    double radius;  // m
    double period;  // s; negative for clockwise
  };
  constexpr std::array<circle, 3> circles{{{2400, 10'000}, {900, -10'000.0 / 6}, {160, 10'000.0 / 64}}};
  place sum{};
  for (const auto& [radius, period] : circles) {
    const double angle = 2 * std::numbers::pi * seconds / period;
    sum = {sum[0] + radius * std::cos(angle), sum[1] + radius * std::sin(angle)};
  }
  return sum;
}

/// The fixes have the model's noise. About once in 300 steps they drop out, for 10 to 40; never at the first.
inline drive simulate(std::size_t steps, const model& assumed, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<double> noise(0, assumed.fix_deviation);
  std::bernoulli_distribution outage_begins(1.0 / 300);
  std::uniform_int_distribution<std::size_t> outage_length(10, 40);

  drive made;
  std::size_t next_fix = 0;
  for (std::size_t k = 0; k < steps; ++k) {
    const place truth = true_place(static_cast<double>(k) * assumed.dt);
    made.truth.push_back(truth);
    made.fixes.emplace_back();
    if (k < next_fix) continue;
    made.fixes.back() = place{truth[0] + noise(random), truth[1] + noise(random)};
    if (outage_begins(random)) next_fix = k + 1 + outage_length(random);
  }
  return made;
}

}  // namespace kalman
