// The batch that the example flies.
#pragma once

#include <cmath>
#include <cstddef>
#include <numbers>
#include <vector>

#include "trajectory/problem.hpp"

namespace trajectory {

/// `count` quadrotors are thrown from a ring, tilted and spinning, each in its own way and 1.3 m from the
/// start of its track.
inline std::vector<task> thrown_quadrotors(std::size_t count) {
  constexpr real turn = 2 * std::numbers::pi_v<real>;
  constexpr real radius = 4.2F, height = 0.5F;

  std::vector<task> tasks(count);
  for (std::size_t index = 0; index < count; ++index) {
    const real bearing = turn * static_cast<real>(index) / static_cast<real>(count);
    const real c = std::cos(bearing), s = std::sin(bearing);
    const real speed = 3 + c;
    const real roll = 0.5F * std::sin(2 * bearing + 1), pitch = 0.4F * std::cos(3 * bearing), yaw = 0.5F * s;
    tasks[index] = {
        .start = {radius * c, radius * s, height, roll, pitch, yaw, -speed * s, speed * c, 2, c, s, 0.5F},
        .bearing = bearing,
        .gusts = 1};
  }
  return tasks;
}

}  // namespace trajectory
