// The simulated quadrotor that the controller flies. For host and device.
#pragma once

#include <cmath>

#include <residua/core.hpp>

#include "trajectory/problem.hpp"
#include "trajectory/quadrotor.hpp"

namespace trajectory {

/// The wind's push along one axis, in m/s^2: two waves of unrelated periods, which differ from track to
/// track.
RESIDUA_HOST_DEVICE real gust(const task& given, int axis, real seconds) {
  const real phase = given.bearing + 0.6F * static_cast<real>(axis);
  return given.gusts *
         (0.7F * std::sin(1.3F * seconds + phase) + 0.3F * std::sin(4.1F * seconds + 3 * phase));
}

/// The state one control period after `step`. Unlike the controller's model, this has finer steps and wind.
RESIDUA_HOST_DEVICE state<> simulate(const task& given, int step, state<> x, const thrusts<>& u) {
  constexpr int substeps = 4;
  constexpr real dt = control_period / substeps;
  RESIDUA_UNROLL_BY(1)
  for (int substep = 0; substep < substeps; ++substep) {
    const real seconds = static_cast<real>(step * substeps + substep) * dt;
    x = quadrotor::step(x, u, dt);
    for (int axis = 0; axis < 3; ++axis) x[velocity + axis] += dt * gust(given, axis, seconds);
  }
  return x;
}

}  // namespace trajectory
