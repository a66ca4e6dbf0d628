// The controller against a Gauss-Newton step that is worked out apart from it: in double, in deviations from
// the plan, with differences for derivatives, and by coordinate descent on the thrusts alone.
#include <algorithm>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <vector>

#include "support/backends.hpp"
#include "trajectory/controller.hpp"
#include "trajectory/scenario.hpp"

using Catch::Matchers::WithinAbs;
using namespace trajectory;

namespace {

struct reference_plan {
  std::vector<state<double>> x;
  std::vector<double> u;  // The stages' thrusts, one after another.
};

state<double> in_double(const state<>& x) {
  state<double> wide{};
  std::ranges::copy(x, wide.begin());
  return wide;
}

// The states that the thrusts `u` lead to, to first order about a plan.
std::vector<state<double>> linear_rollout(const reference_plan& about, const std::vector<double>& u) {
  std::vector<state<double>> x{about.x[0]};
  for (std::size_t k = 0; k + 1 < about.x.size(); ++k) {
    const auto f_along = [&](double share) {
      state<double> from{};
      thrusts<double> with{};
      for (int i = 0; i < state_size; ++i) from[i] = std::lerp(about.x[k][i], x[k][i], share);
      for (int i = 0; i < rotors; ++i) with[i] = std::lerp(about.u[k * rotors + i], u[k * rotors + i], share);
      return quadrotor::step(from, with, double{control_period});
    };
    constexpr double nudge = 1e-5;
    const state<double> ahead = f_along(nudge), behind = f_along(-nudge);
    state<double> next = f_along(0);
    for (int i = 0; i < state_size; ++i) next[i] += (ahead[i] - behind[i]) / (2 * nudge);
    x.push_back(next);
  }
  return x;
}

reference_plan gauss_newton_step(const reference_plan& about, const task& given, int step) {
  // The cost is half of their squares' sum.
  const auto residuals = [&](const std::vector<double>& u) {
    std::vector<double> all;
    for (int k = 0; const state<double>& x : linear_rollout(about, u)) {
      const state<> target = target_at(given, step + k++);
      for (int i = 0; i < state_size; ++i)
        all.push_back(std::sqrt(double{state_weight(i)}) * (x[i] - target[i]));
    }
    for (const double thrust : u)
      all.push_back(std::sqrt(double{thrust_weight}) * (thrust - quadrotor::hover_thrust));
    return all;
  };
  const auto dot = [](const std::vector<double>& a, const std::vector<double>& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };

  std::vector<double> u = about.u, left = residuals(u);
  std::vector<std::vector<double>> jacobian;
  for (std::size_t j = 0; j < u.size(); ++j) {
    std::vector<double> pushed = u;
    pushed[j] += 1;
    std::vector<double>& column = jacobian.emplace_back(residuals(pushed));
    for (std::size_t i = 0; i < left.size(); ++i) column[i] -= left[i];
  }
  for (double largest_move = 1; largest_move > 1e-9;) {
    largest_move = 0;
    for (std::size_t j = 0; j < u.size(); ++j) {
      const double free = u[j] - dot(jacobian[j], left) / dot(jacobian[j], jacobian[j]);
      const double move = std::clamp<double>(free, quadrotor::least_thrust, quadrotor::most_thrust) - u[j];
      u[j] += move;
      for (std::size_t i = 0; i < left.size(); ++i) left[i] += move * jacobian[j][i];
      largest_move = std::max(largest_move, std::abs(move));
    }
  }
  return {linear_rollout(about, u), u};
}

}  // namespace

TEMPLATE_TEST_CASE("the applied thrusts are those of one Gauss-Newton step on the shifted plan", "", on_cpu,
                   on_gpu) {
  constexpr int knots = 8, steps = 5;
  const run flown =
      fly(thrown_quadrotors(2), {.backend = TestType::backend(), .knots = knots, .steps = steps});
  int held = 0, between = 0;
  for (const flight& one : flown.flights) {
    reference_plan plan{{}, std::vector<double>(std::size_t{knots - 1} * rotors, quadrotor::hover_thrust)};
    for (int k = 0; k < knots; ++k) plan.x.push_back(in_double(target_at(one.task, k)));
    for (int step = 0; step < steps; ++step) {
      plan.x[0] = in_double(one.samples[step].x);
      plan = gauss_newton_step(plan, one.task, step);
      for (int i = 0; i < rotors; ++i) {
        CAPTURE(step, i);
        CHECK_THAT(one.samples[step].u[i], WithinAbs(plan.u[i], 1e-4));
        ++(plan.u[i] > quadrotor::least_thrust + 0.01 && plan.u[i] < quadrotor::most_thrust - 0.01 ? between
                                                                                                   : held);
      }
      std::copy(plan.x.begin() + 1, plan.x.end(), plan.x.begin());
      std::copy(plan.u.begin() + rotors, plan.u.end(), plan.u.begin());
    }
  }
  CHECK(held >= 5);
  CHECK(between >= 5);
}
