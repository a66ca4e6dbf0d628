// The quadrotor against physics, and its Jacobians against differences.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <cmath>
#include <random>

#include "trajectory/quadrotor.hpp"

using Catch::Matchers::WithinAbs;
using namespace trajectory;

namespace {

state<double> fly(state<double> x, const control<double>& u, double seconds) {
  constexpr int steps = 1000;
  for (int i = 0; i < steps; ++i) x = quadrotor::step(x, u, seconds / steps);
  return x;
}

vector3<double> angular_momentum(const state<double>& x) {
  const vector3<double> inertia{quadrotor::tilt_inertia, quadrotor::tilt_inertia, quadrotor::yaw_inertia};
  const auto axes = quadrotor::body_axes(x);
  vector3<double> momentum{};
  for (int axis = 0; axis < 3; ++axis) {
    for (int i = 0; i < 3; ++i) momentum[i] += inertia[axis] * x[body_rate + axis] * axes[axis][i];
  }
  return momentum;
}

}  // namespace

TEST_CASE("the hover control holds a level quadrotor still") {
  const state<double> start{1, 2, 3, 0, 0, 0.7};
  const state<double> end = fly(start, {quadrotor::hover_control(0)}, 1);
  for (int i = 0; i < state_size; ++i) CHECK_THAT(end[i], WithinAbs(start[i], 1e-12));
}

TEST_CASE("a rolled quadrotor slides sideways and sinks as the closed form says") {
  constexpr double roll = 0.5, thrust = 15, seconds = 2;
  const state<double> end = fly({0, 0, 0, roll}, {thrust}, seconds);

  // Under a constant force F and linear drag d, v = F / d * (1 - exp(-d t / m)).
  const double lag = double{quadrotor::mass} / quadrotor::drag;
  const double reach = (seconds - lag * (1 - std::exp(-seconds / lag))) / quadrotor::drag;
  const double weight = double{quadrotor::mass} * quadrotor::gravity;
  CHECK_THAT(end[position], WithinAbs(0, 1e-10));
  CHECK_THAT(end[position + 1], WithinAbs(-thrust * std::sin(roll) * reach, 1e-10));
  CHECK_THAT(end[position + 2], WithinAbs((thrust * std::cos(roll) - weight) * reach, 1e-10));
}

TEST_CASE("a torque about one axis spins the body up about it") {
  const int axis = GENERATE(0, 1, 2);
  control<double> u{};
  u[1 + axis] = 0.04;
  const double inertia = axis == 2 ? quadrotor::yaw_inertia : quadrotor::tilt_inertia;
  CHECK_THAT(fly({}, u, 1)[attitude + axis], WithinAbs(0.04 / inertia / 2, 1e-10));
}

TEST_CASE("a tumbling quadrotor keeps its angular momentum in the world frame") {
  const state<double> start{0, 0, 0, 0.3, -0.2, 0.5, 0, 0, 0, 1, -0.7, 3};
  const state<double> end = fly(start, {}, 1);
  REQUIRE(std::abs(end[body_rate] - start[body_rate]) > 0.1);
  for (int i = 0; i < 3; ++i)
    CHECK_THAT(angular_momentum(end)[i], WithinAbs(angular_momentum(start)[i], 1e-10));
}

TEST_CASE("the Jacobians match central differences in double") {
  std::mt19937 random(GENERATE(range(0U, 8U)));
  std::uniform_real_distribution<real> uniform(-1, 1);
  state<> x;
  control<> u;
  for (real& entry : x) entry = uniform(random);
  for (int i = 0; i < control_size; ++i) u[i] = quadrotor::hover_control(i) + uniform(random);
  constexpr real dt = 0.1F;
  quadrotor::linear_model model{};
  for (int column = 0; column < quadrotor::model_columns; ++column)
    quadrotor::linearise(model, column, x, u, dt);

  const auto nudged_step = [&](int column, double nudge) {
    state<double> exact_x;
    control<double> exact_u;
    for (int i = 0; i < state_size; ++i) exact_x[i] = x[i] + (i == column ? nudge : 0);
    for (int i = 0; i < control_size; ++i) exact_u[i] = u[i] + (state_size + i == column ? nudge : 0);
    return quadrotor::step(exact_x, exact_u, double{dt});
  };
  constexpr double nudge = 1e-6;
  for (int column = 0; column < state_size + control_size; ++column) {
    for (int row = 0; row < state_size; ++row) {
      CAPTURE(row, column);
      const double difference =
          (nudged_step(column, nudge)[row] - nudged_step(column, -nudge)[row]) / (2 * nudge);
      const real slope = column < state_size ? model.A[row][column] : model.B[row][column - state_size];
      CHECK_THAT(slope, WithinAbs(difference, 2e-6));
    }
  }
  for (int row = 0; row < state_size; ++row)
    CHECK_THAT(model.next[row], WithinAbs(nudged_step(0, 0)[row], 2e-6));
}
