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

state<double> fly(state<double> x, const thrusts<double>& u, double seconds) {
  constexpr int steps = 1000;
  for (int i = 0; i < steps; ++i) x = quadrotor::step(x, u, seconds / steps);
  return x;
}

thrusts<double> each_at(double thrust) { return {thrust, thrust, thrust, thrust}; }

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

TEST_CASE("the hover thrust holds a level quadrotor still") {
  const state<double> start{1, 2, 3, 0, 0, 0.7};
  const state<double> end = fly(start, each_at(quadrotor::hover_thrust), 1);
  for (int i = 0; i < state_size; ++i) CHECK_THAT(end[i], WithinAbs(start[i], 1e-12));
}

TEST_CASE("a rolled quadrotor slides sideways and sinks as the closed form says") {
  constexpr double roll = 0.5, thrust = 15, seconds = 2;
  const state<double> end = fly({0, 0, 0, roll}, each_at(thrust / rotors), seconds);

  // Under a constant force F and linear drag d, v = F / d * (1 - exp(-d t / m)).
  const double lag = double{quadrotor::mass} / quadrotor::drag;
  const double reach = (seconds - lag * (1 - std::exp(-seconds / lag))) / quadrotor::drag;
  const double weight = double{quadrotor::mass} * quadrotor::gravity;
  CHECK_THAT(end[position], WithinAbs(0, 1e-10));
  CHECK_THAT(end[position + 1], WithinAbs(-thrust * std::sin(roll) * reach, 1e-10));
  CHECK_THAT(end[position + 2], WithinAbs((thrust * std::cos(roll) - weight) * reach, 1e-10));
}

TEST_CASE("a rotor's lever tilts the body, and its twist turns it") {
  constexpr double push = 0.1;
  const auto turned = [](int axis, const thrusts<double>& u) { return fly({}, u, 1)[attitude + axis]; };
  const double tilt = 2 * push * quadrotor::arm / quadrotor::tilt_inertia / 2;
  const double turn = 4 * push * quadrotor::twist / quadrotor::yaw_inertia / 2;
  CHECK_THAT(turned(0, {0, push, 0, -push}), WithinAbs(tilt, 1e-10));   // y x z = x
  CHECK_THAT(turned(1, {push, 0, -push, 0}), WithinAbs(-tilt, 1e-10));  // x x z = -y
  CHECK_THAT(turned(2, {push, -push, push, -push}), WithinAbs(turn, 1e-10));
}

TEST_CASE("a tumbling quadrotor keeps its angular momentum in the world frame") {
  const state<double> start{0, 0, 0, 0.3, -0.2, 0.5, 0, 0, 0, 1, -0.7, 3};
  const state<double> end = fly(start, {}, 1);
  REQUIRE(std::abs(end[body_rate] - start[body_rate]) > 0.1);
  for (int i = 0; i < 3; ++i)
    CHECK_THAT(angular_momentum(end)[i], WithinAbs(angular_momentum(start)[i], 1e-10));
}

TEST_CASE("the Jacobians match central differences in double, and c completes the model") {
  std::mt19937 random(GENERATE(range(0U, 8U)));
  std::uniform_real_distribution<real> uniform(-1, 1);
  state<> x;
  thrusts<> u;
  for (real& entry : x) entry = uniform(random);
  for (real& thrust : u) thrust = quadrotor::hover_thrust + uniform(random);
  constexpr real dt = 0.1F;

  const auto nudged_step = [&](int column, double nudge) {
    state<double> exact_x;
    thrusts<double> exact_u;
    for (int i = 0; i < state_size; ++i) exact_x[i] = x[i] + (i == column ? nudge : 0);
    for (int i = 0; i < rotors; ++i) exact_u[i] = u[i] + (state_size + i == column ? nudge : 0);
    return quadrotor::step(exact_x, exact_u, double{dt});
  };
  constexpr double nudge = 1e-6;
  state<double> c = nudged_step(0, 0);
  for (int column = 0; column < state_size + rotors; ++column) {
    const state<> slopes = quadrotor::model_column(column, x, u, dt);
    for (int row = 0; row < state_size; ++row) {
      CAPTURE(row, column);
      const double difference =
          (nudged_step(column, nudge)[row] - nudged_step(column, -nudge)[row]) / (2 * nudge);
      CHECK_THAT(slopes[row], WithinAbs(difference, 2e-6));
      c[row] -= difference * (column < state_size ? x[column] : u[column - state_size]);
    }
  }
  const state<> last_column = quadrotor::model_column(quadrotor::model_columns - 1, x, u, dt);
  for (int row = 0; row < state_size; ++row) CHECK_THAT(last_column[row], WithinAbs(c[row], 2e-6));
}
