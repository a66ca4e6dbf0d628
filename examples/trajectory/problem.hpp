// The optimal-control problem that is posed anew at every step: follow a track over a short horizon.
//
//   minimise    the sum over knots k of |x_k - target_k|^2_Q / 2 + |u_k - hover|^2_R / 2
//   subject to  x_0 = the measured state,  x_k+1 = f(x_k, u_k),  least_thrust <= u_k <= most_thrust
#pragma once

#include <cmath>

#include <residua/core.hpp>

#include "trajectory/dual_number.hpp"
#include "trajectory/quadrotor.hpp"

namespace trajectory {

/// Seconds between two steps of the controller, and between two knots.
inline constexpr real control_period = 0.04F;

/// What differs between the quadrotors of a batch.
struct task {
  state<> start;
  real bearing;  ///< Where its track starts, in rad about the vertical.
  real gusts;    ///< The strength of the wind's push, in m/s^2. The controller does not know of it.
};

/// The diagonal of Q.
RESIDUA_HOST_DEVICE real state_weight(int component) {
  if (component < attitude) return 100;
  // Gauss-Newton drops the curvature of the dynamics, which lies in the attitude: its weight must outweigh
  // it.
  if (component < velocity) return 30;
  return component < body_rate ? 10 : 1;
}

/// The diagonal of R.
inline constexpr real thrust_weight = 1;

/// Where a quadrotor should be at a step, and how fast. The track winds round a ring: up through its hole in
/// 6 s, and down outside it.
RESIDUA_HOST_DEVICE state<> target_at(const task& given, int step) {
  using dual = dual_number<real>;
  const dual seconds(static_cast<real>(step) * control_period, 1);
  const dual bearing = dual(given.bearing) + dual(0.55F) * seconds;
  const dual winding = dual(0.5236F) * seconds;
  const dual radius = dual(3) - dual(1.7F) * sin(winding);
  const vector3<dual> place{radius * cos(bearing), radius * sin(bearing), dual(3) - dual(2) * cos(winding)};

  state<> target{};
  for (int axis = 0; axis < 3; ++axis) {
    target[position + axis] = place[axis].value;
    target[velocity + axis] = place[axis].slope;
  }
  return target;
}

}  // namespace trajectory
