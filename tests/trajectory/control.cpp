// The closed loop on either back end, with each strategy.
#include <algorithm>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "support/backends.hpp"
#include "trajectory/controller.hpp"
#include "trajectory/plant.hpp"
#include "trajectory/scenario.hpp"
#include "trajectory/summary.hpp"

using Catch::Matchers::WithinAbs;
using namespace trajectory;
using enum strategy;
using quadrotor::least_thrust, quadrotor::most_thrust;

namespace {

// The largest difference between the states of two flights, or NaN.
double separation(const flight& one, const flight& other) {
  REQUIRE(one.samples.size() == other.samples.size());
  double largest = 0;
  for (std::size_t step = 0; step < one.samples.size(); ++step) {
    for (int i = 0; i < state_size; ++i) {
      const double difference = std::abs(one.samples[step].x[i] - other.samples[step].x[i]);
      if (std::isnan(difference)) return difference;
      largest = std::max(largest, difference);
    }
  }
  return largest;
}

// How many of all the applied thrusts lie in [least, most].
std::size_t thrusts_between(const run& flown, real least, real most) {
  std::size_t count = 0;
  for (const flight& one : flown.flights) {
    for (const sample& now : one.samples)
      count += std::ranges::count_if(now.u, [&](real thrust) { return thrust >= least && thrust <= most; });
  }
  return count;
}

}  // namespace

TEST_CASE("a track's velocity is the rate of its position") {
  const task given = thrown_quadrotors(5)[2];
  const int step = GENERATE(1, 60, 211);
  for (int axis = 0; axis < 3; ++axis) {
    const real moved =
        target_at(given, step + 1)[position + axis] - target_at(given, step - 1)[position + axis];
    CHECK_THAT(target_at(given, step)[velocity + axis], WithinAbs(moved / (2 * control_period), 1e-3));
  }
}

TEMPLATE_TEST_CASE("thrown quadrotors join their tracks, and gusts cost accuracy", "[slow]", on_cpu, on_gpu) {
  const controller_options options{.backend = TestType::backend(), .knots = GENERATE(16, 45)};
  CAPTURE(options.knots);
  std::vector<task> tasks = thrown_quadrotors(2);
  const run gusty = fly(tasks, options);
  for (task& each : tasks) each.gusts = 0;
  const run calm = fly(tasks, options);

  CHECK(count_unconverged(gusty) + count_unconverged(calm) == 0);
  CHECK(tracking_error(gusty.flights[0].samples[0]) > 1);
  CHECK(settled_error(gusty) < 0.25);
  CHECK(settled_error(calm) < settled_error(gusty) / 2);
}

TEMPLATE_TEST_CASE("each logged state is the plant's answer to the thrusts before it", "", on_cpu, on_gpu) {
  const run flown = fly(thrown_quadrotors(3), {.backend = TestType::backend(), .steps = 8});
  REQUIRE(flown.flights.size() == 3);
  for (const flight& one : flown.flights) {
    REQUIRE(one.samples.size() == 8);
    state<> expected = one.task.start;
    for (int step = 0; step < 8; ++step) {
      const sample& now = one.samples[step];
      for (int i = 0; i < state_size; ++i) {
        CHECK_THAT(now.x[i], WithinAbs(expected[i], 1e-5));
        CHECK_THAT(now.target[i], WithinAbs(target_at(one.task, step)[i], 1e-5));
      }
      expected = simulate(one.task, step, now.x, now.u);
    }
  }
}

TEMPLATE_TEST_CASE("both limits bind, and neither is passed whatever the deadline", "", on_cpu, on_gpu) {
  const controller_options options{.backend = TestType::backend(),
                                   .strategy = GENERATE(cold, shifted),
                                   .knots = 16,
                                   .steps = 10,
                                   .max_iterations = GENERATE(0U, 2U, 100U)};
  CAPTURE(to_string(options.strategy), options.max_iterations);
  const run flown = fly(thrown_quadrotors(2), options);
  CHECK(thrusts_between(flown, least_thrust, most_thrust) == std::size_t{2} * options.steps * rotors);
  CHECK(thrusts_between(flown, least_thrust, least_thrust) > 0);
  CHECK(thrusts_between(flown, most_thrust, most_thrust) > 0);
  CHECK(most_iterations(flown) <= options.max_iterations);
  CHECK((count_unconverged(flown) == 0) == (options.max_iterations == 100));
}

TEMPLATE_TEST_CASE("a warm start saves iterations, a shifted one saves more, and all fly alike", "[slow]",
                   on_cpu, on_gpu) {
  const auto fly_with = [backend = TestType::backend()](strategy chosen) {
    return fly(thrown_quadrotors(3), {.backend = backend, .strategy = chosen, .steps = 40});
  };
  const run from_nothing = fly_with(cold), in_place = fly_with(warm), moved_on = fly_with(shifted);
  CHECK(mean(iterations_by_step(in_place)) < mean(iterations_by_step(from_nothing)));
  CHECK(mean(iterations_by_step(moved_on)) < mean(iterations_by_step(in_place)));
  for (std::size_t member = 0; member < 3; ++member) {
    CHECK(separation(in_place.flights[member], from_nothing.flights[member]) < 1e-3);
    CHECK(separation(moved_on.flights[member], from_nothing.flights[member]) < 1e-3);
  }
}

TEMPLATE_TEST_CASE("every step's solve is timed, within the time of the run", "", on_cpu, on_gpu) {
  const controller_options options{.backend = TestType::backend(), .steps = 4};
  const auto start = std::chrono::steady_clock::now();
  const run flown = fly(thrown_quadrotors(1), options);
  const std::chrono::duration<double, std::micro> whole = std::chrono::steady_clock::now() - start;
  REQUIRE(flown.solve_us.size() == 4);
  CHECK(std::ranges::min(flown.solve_us) > 0);
  CHECK(std::reduce(flown.solve_us.begin(), flown.solve_us.end()) < whole.count());
}

TEMPLATE_TEST_CASE("a quadrotor with a NaN fails every solve, and changes no other flight", "", on_cpu,
                   on_gpu) {
  const controller_options options{
      .backend = TestType::backend(), .strategy = GENERATE(cold, shifted), .knots = 16, .steps = 3};
  std::vector<task> tasks = thrown_quadrotors(2);
  const run healthy = fly(tasks, options);
  tasks[0].start[velocity] = NAN;
  const run mixed = fly(tasks, options);
  CHECK(count_unconverged(mixed) == 3);
  for (const sample& now : mixed.flights[0].samples) CHECK(now.status == residua::solve_status::non_finite);
  CHECK(thrusts_between(mixed, least_thrust, most_thrust) == std::size_t{2} * options.steps * rotors);
  CHECK(separation(mixed.flights[1], healthy.flights[1]) == 0);
}

TEST_CASE("a run needs a task, a horizon and a step") {
  CHECK_THROWS_AS(fly({}, {}), std::invalid_argument);
  CHECK_THROWS_AS(fly(thrown_quadrotors(1), {.knots = 1}), std::invalid_argument);
  CHECK_THROWS_AS(fly(thrown_quadrotors(1), {.steps = 0}), std::invalid_argument);
}
