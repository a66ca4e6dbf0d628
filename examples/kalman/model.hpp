// What the smoother assumes: a vehicle in the plane whose jerk is white noise, and fixes of its position.
//
//   x_0 ~ N(0, P_0),    x_k = F x_k-1 + N(0, Q),    fix_k = H x_k + N(0, R)
#pragma once

#include <array>
#include <cmath>
#include <optional>

namespace kalman {

/// A state holds the position, velocity and acceleration towards the east, then those towards the north.
inline constexpr int axes = 2;
inline constexpr int axis_size = 3;
inline constexpr int state_size = axes * axis_size;

using state = std::array<double, state_size>;

/// East and north, in m.
using place = std::array<double, axes>;

/// A measured place, or none in an outage.
using fix = std::optional<place>;

/// H x.
inline place place_of(const state& x) { return {x[0], x[axis_size]}; }

inline double distance(const place& a, const place& b) { return std::hypot(a[0] - b[0], a[1] - b[1]); }

/// The same for both axes, which are independent.
struct model {
  double dt = 1;               ///< s between two steps.
  double jerk_density = 1e-3;  ///< m^2/s^5.
  double fix_deviation = 8;    ///< m.
  /// P_0 is diagonal, with the squares of these: all but no knowledge of the start.
  std::array<double, axis_size> start_deviations{1e4, 1e2, 1e1};
};

}  // namespace kalman
