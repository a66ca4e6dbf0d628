// The optimal-control problem: bring a quadrotor from a given state to a hover at a goal.
//
//   minimise    the sum over knots k of |x_k - goal|^2_Q_k / 2 + |u_k - hover|^2_R / 2
//   subject to  c_0 = x_0 - start = 0  and  c_k = x_k - f(x_k-1, u_k-1) = 0
#pragma once

#include <residua/core/annotations.hpp>

#include "trajectory/quadrotor.hpp"

namespace trajectory {

/// What differs between the problems of a batch.
struct task {
  state<> start;
  state<> goal;
};

/// What they share: the time grid and the diagonal weights.
struct horizon {
  int knots = 32;
  real seconds = 3;

  [[nodiscard]] RESIDUA_HOST_DEVICE real dt() const { return seconds / static_cast<real>(knots - 1); }

  /// Q_k[component]. Running costs are integrals over time, so the optimum hardly depends on the grid.
  [[nodiscard]] RESIDUA_HOST_DEVICE real state_weight(int k, int component) const {
    constexpr real final_weight = 1000;
    if (k == knots - 1) return final_weight;
    // Gauss-Newton drops the curvature of the dynamics, which lies in the attitude: its weight must outweigh
    // it.
    const bool is_attitude = component >= attitude && component < velocity;
    return (is_attitude ? 10.0F : 1.0F) * dt();
  }

  /// R[component].
  [[nodiscard]] RESIDUA_HOST_DEVICE real control_weight(int component) const {
    return (component == 0 ? 0.1F : 30.0F) * dt();
  }
};

}  // namespace trajectory
