// The batch that the example solves.
#pragma once

#include <cmath>
#include <cstddef>
#include <numbers>
#include <vector>

#include "trajectory/problem.hpp"

namespace trajectory {

/// `count` quadrotors are thrown along a ring, tilted and spinning, each in its own way. Each must recover
/// and come to hover at its place on a smaller, higher ring, a third of a turn further on.
inline std::vector<task> thrown_quadrotors(std::size_t count) {
  constexpr real turn = 2 * std::numbers::pi_v<real>;
  constexpr real start_radius = 4, start_height = 0.6F;
  constexpr real goal_radius = 1.5F, goal_height = 4.5F;

  std::vector<task> tasks(count);
  for (std::size_t index = 0; index < count; ++index) {
    const real from = turn * static_cast<real>(index) / static_cast<real>(count);
    const real to = from + turn / 3;
    const real speed = 4 + std::cos(from);
    tasks[index].start = {
        start_radius * std::cos(from),
        start_radius * std::sin(from),
        start_height,  // position
        0.7F * std::sin(2 * from + 1),
        0.6F * std::cos(3 * from),
        std::sin(from),  // attitude
        -speed * std::sin(from),
        speed * std::cos(from),
        1,  // velocity
        std::cos(from),
        std::sin(2 * from),
        0.5F,  // body rate
    };
    tasks[index].goal = {goal_radius * std::cos(to), goal_radius * std::sin(to), goal_height};
  }
  return tasks;
}

}  // namespace trajectory
