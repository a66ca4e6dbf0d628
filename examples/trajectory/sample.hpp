// What is logged of one quadrotor at one step.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include <residua/core.hpp>

#include "trajectory/quadrotor.hpp"

namespace trajectory {

struct sample {
  state<> x;  ///< As measured.
  state<> target;
  thrusts<> u;  ///< As applied until the next step.
  residua::solve_status status;
  std::uint32_t iterations;
};

/// The distance from the target, in m.
inline double tracking_error(const sample& now) {
  const auto offset = [&](int axis) { return now.x[position + axis] - now.target[position + axis]; };
  return std::hypot(offset(0), offset(1), offset(2));
}

/// Whether a rotor gives its least or its most thrust, to within the solver's rounding.
inline bool is_at_a_limit(const sample& now) {
  constexpr real margin = 1e-5F;
  const auto [least, most] = std::ranges::minmax(now.u);
  return least < quadrotor::least_thrust + margin || most > quadrotor::most_thrust - margin;
}

}  // namespace trajectory
