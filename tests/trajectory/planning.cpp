// Whole plans on either back end, judged by flying their controls in double.
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <cmath>
#include <cstddef>
#include <stdexcept>
#include <vector>

#include "support/gpu.hpp"
#include "trajectory/planner.hpp"
#include "trajectory/scenario.hpp"

using Catch::Matchers::WithinAbs;
using namespace trajectory;

namespace {

struct on_cpu {
  static residua::backend backend() { return residua::backend::cpu; }
};
struct on_gpu {
  static residua::backend backend() {
    REQUIRE_GPU();
    return residua::backend::gpu;
  }
};

template <std::size_t Size>
cuda::std::array<double, Size> widen(const cuda::std::array<real, Size>& narrow) {
  cuda::std::array<double, Size> wide{};
  for (std::size_t i = 0; i < Size; ++i) wide[i] = narrow[i];
  return wide;
}

std::vector<control<double>> controls_of(const flight& flown) {
  std::vector<control<double>> controls;
  controls.reserve(flown.stages.size());
  for (const stage_vector& stage : flown.stages) controls.push_back(widen(stage.u));
  return controls;
}

struct rollout {
  state<double> end;
  double cost = 0;
};

// Applies the controls from the start without feedback. The planner's states play no part.
rollout fly(const task& given, const std::vector<control<double>>& controls, const horizon& grid) {
  rollout flown{.end = widen(given.start)};
  for (int k = 0; k < grid.knots; ++k) {
    if (k > 0) flown.end = quadrotor::step(flown.end, controls[k - 1], double{grid.dt()});
    for (int i = 0; i < state_size; ++i) {
      flown.cost += grid.state_weight(k, i) * std::pow(flown.end[i] - given.goal[i], 2) / 2;
    }
    for (int i = 0; i < control_size; ++i) {
      flown.cost += grid.control_weight(i) * std::pow(controls[k][i] - quadrotor::hover_control(i), 2) / 2;
    }
  }
  return flown;
}

}  // namespace

TEMPLATE_TEST_CASE("flights obey the dynamics and end in a hover at their goals", "", on_cpu, on_gpu) {
  const horizon grid{.knots = GENERATE(8, 32, 45)};
  const plan result = make_plan(thrown_quadrotors(3), {.backend = TestType::backend(), .horizon = grid});
  REQUIRE(result.flights.size() == 3);
  for (const flight& flown : result.flights) {
    CAPTURE(grid.knots);
    REQUIRE(flown.outcome.status == plan_status::converged);
    REQUIRE(std::ssize(flown.stages) == grid.knots);
    CHECK(std::ssize(flown.defects) == flown.outcome.steps + 1);

    state<double> expected = widen(flown.task.start);
    for (const stage_vector& stage : flown.stages) {
      // The planner measured its defects in float, which rounds a position by about 1e-6.
      for (int i = 0; i < state_size; ++i)
        CHECK_THAT(stage.x[i], WithinAbs(expected[i], defect_tolerance + 2e-6));
      CHECK(stage.u[0] > 0);
      expected = quadrotor::step(widen(stage.x), widen(stage.u), double{grid.dt()});
    }
    const state<double> end = fly(flown.task, controls_of(flown), grid).end;
    for (int i = 0; i < state_size; ++i) CHECK_THAT(end[i], WithinAbs(flown.task.goal[i], 0.02));
  }
}

TEMPLATE_TEST_CASE("no change of one control lowers the cost", "", on_cpu, on_gpu) {
  const horizon grid{.knots = 16};
  const flight flown =
      make_plan(thrown_quadrotors(1), {.backend = TestType::backend(), .horizon = grid}).flights[0];
  const double optimum = fly(flown.task, controls_of(flown), grid).cost;
  for (int k = 0; k + 1 < grid.knots; ++k) {
    for (int i = 0; i < control_size; ++i) {
      for (const double nudge : {-0.01, 0.01}) {
        std::vector<control<double>> controls = controls_of(flown);
        controls[k][i] += nudge;
        CAPTURE(k, i, nudge);
        CHECK(fly(flown.task, controls, grid).cost > optimum);
      }
    }
  }
}

TEMPLATE_TEST_CASE("a task with a NaN fails, and changes no other flight", "", on_cpu, on_gpu) {
  const planner_options options{.backend = TestType::backend(), .horizon = {.knots = 12}};
  std::vector<task> tasks = thrown_quadrotors(2);
  const plan healthy = make_plan(tasks, options);
  tasks[0].start[velocity] = NAN;
  const plan mixed = make_plan(tasks, options);
  CHECK(mixed.flights[0].outcome.status == plan_status::solve_failed);
  CHECK(mixed.flights[1].outcome.status == plan_status::converged);
  CHECK(mixed.flights[1].defects == healthy.flights[1].defects);
}

TEMPLATE_TEST_CASE("the step limit stops a flight, but not one that starts at its goal", "", on_cpu, on_gpu) {
  std::vector<task> tasks = thrown_quadrotors(2);
  tasks[1].start = tasks[1].goal;
  const plan result = make_plan(tasks, {.backend = TestType::backend(), .max_steps = 2});
  CHECK(result.flights[0].outcome.status == plan_status::step_limit);
  CHECK(result.flights[0].outcome.steps == 2);
  CHECK(result.flights[0].outcome.defect > defect_tolerance);
  CHECK(result.flights[1].outcome.status == plan_status::converged);
  CHECK(result.flights[1].outcome.steps == 0);
}

TEST_CASE("a plan needs a task and a horizon") {
  CHECK_THROWS_AS(make_plan({}, {}), std::invalid_argument);
  CHECK_THROWS_AS(make_plan(thrown_quadrotors(1), {.horizon = {.knots = 1}}), std::invalid_argument);
  CHECK_THROWS_AS(make_plan(thrown_quadrotors(1), {.horizon = {.seconds = 0}}), std::invalid_argument);
}
