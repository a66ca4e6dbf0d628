// Sequential quadratic programming for one problem: where it starts, when it stops and how far it steps.
// For host and device.
#pragma once

#include <cmath>
#include <cstdint>

#include <residua/core/annotations.hpp>
#include <residua/core/solve_result.hpp>

#include "trajectory/schur.hpp"

namespace trajectory {

/// The optimality conditions count as met when no |c| and no |h| exceeds these, in the states' own units.
inline constexpr real defect_tolerance = 1e-5F;
inline constexpr real gradient_tolerance = 1e-3F;

enum class plan_status : std::uint8_t { running, converged, step_limit, solve_failed };

inline const char* to_string(plan_status status) {
  switch (status) {
    case plan_status::running:
      return "running";
    case plan_status::converged:
      return "converged";
    case plan_status::step_limit:
      return "step_limit";
    case plan_status::solve_failed:
      return "solve_failed";
  }
  return "unset";
}

/// How far the optimisation of one problem has come.
struct outcome {
  plan_status status = plan_status::running;
  int steps = 0;
  std::uint32_t pcg_iterations = 0;  ///< Over all steps.
  real residual = 0;                 ///< The largest |b - S dlambda| / |b| over all steps.
  real defect = 0;                   ///< The largest |c| of the current iterate.
  real gradient = 0;                 ///< The largest |h| of the current iterate.
};

/// The larger of `largest` and |value|. Unlike fmax it keeps a NaN, which must not pass for convergence.
RESIDUA_HOST_DEVICE real largest_magnitude(real largest, real value) {
  return std::isnan(largest) || largest >= std::fabs(value) ? largest : std::fabs(value);
}

/// The first guess: the hover control, on a straight line of states that need not obey the dynamics.
RESIDUA_HOST_DEVICE void initialise_knot(const iterate& current, int k) {
  const real share = static_cast<real>(k) / static_cast<real>(current.horizon.knots - 1);
  knot& here = current.knots[k];
  here = {};
  for (int i = 0; i < state_size; ++i) {
    here.z.x[i] = (1 - share) * current.task->start[i] + share * current.task->goal[i];
  }
  for (int i = 0; i < control_size; ++i) here.z.u[i] = quadrotor::hover_control(i);
}

/// Measures the optimality conditions of a linearised iterate, and decides whether to go on.
RESIDUA_HOST_DEVICE void assess(outcome& progress, const iterate& current, int max_steps) {
  real defect = 0, gradient = 0;
  for (int k = 0; k < current.horizon.knots; ++k) {
    for (int i = 0; i < state_size; ++i) defect = largest_magnitude(defect, current.defect(k, i));
    for (const real entry : current.knots[k].h.x) gradient = largest_magnitude(gradient, entry);
    for (const real entry : current.knots[k].h.u) gradient = largest_magnitude(gradient, entry);
  }
  progress.defect = defect;
  progress.gradient = gradient;
  if (defect <= defect_tolerance && gradient <= gradient_tolerance) {
    progress.status = plan_status::converged;
  } else if (progress.steps >= max_steps) {
    progress.status = plan_status::step_limit;
  }
}

/// The share of dz to take. The linear model fails mainly through the attitude, so its change is bounded.
RESIDUA_HOST_DEVICE real step_length(const iterate& current) {
  constexpr real trusted_turn = 0.5F;  // rad
  real turn = trusted_turn;
  for (const knot& here : current.knots) {
    for (int axis = 0; axis < 3; ++axis) turn = largest_magnitude(turn, here.dz.x[attitude + axis]);
  }
  return trusted_turn / turn;
}

/// Moves the iterate along dz and `dlambda`. A solve that stopped short of its tolerance still gives a useful
/// step, and `assess` judges the result; one that broke down leaves the iterate as it is.
RESIDUA_HOST_DEVICE void take_step(outcome& progress, const iterate& current, const real* dlambda,
                                   const residua::solve_result<real>& solve) {
  progress.pcg_iterations += solve.iterations;
  progress.residual = largest_magnitude(progress.residual, solve.relative_residual);
  if (solve.status == residua::solve_status::breakdown || solve.status == residua::solve_status::non_finite) {
    progress.status = plan_status::solve_failed;
    return;
  }

  const real length = step_length(current);
  for (int k = 0; k < current.horizon.knots; ++k) {
    knot& here = current.knots[k];
    for (int i = 0; i < state_size; ++i) here.z.x[i] += length * here.dz.x[i];
    for (int i = 0; i < control_size; ++i) here.z.u[i] += length * here.dz.u[i];
    for (int i = 0; i < state_size; ++i) here.lambda[i] += length * dlambda[k * state_size + i];
  }
  ++progress.steps;
}

}  // namespace trajectory
