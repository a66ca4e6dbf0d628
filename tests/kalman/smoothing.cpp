// The smoother on either back end, against a Rauch-Tung-Striebel smoother and against the truth.
#include <algorithm>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <optional>
#include <stdexcept>
#include <vector>

#include "kalman/rts.hpp"
#include "kalman/simulation.hpp"
#include "kalman/smoother.hpp"
#include "kalman/summary.hpp"
#include "support/backends.hpp"

using namespace kalman;

namespace {

// The largest difference in any component, in m, m/s or m/s^2.
double distance_from_rts(const std::vector<fix>& fixes, const model& assumed, residua::backend backend) {
  const estimate found = smooth(fixes, assumed, backend);
  CAPTURE(found.explanation, residua::to_string(found.result.status));
  REQUIRE(found.result.converged());
  REQUIRE(found.states.size() == fixes.size());
  REQUIRE(std::isfinite(found.result.residual));
  long double largest = 0;
  for (int axis = 0; axis < axes; ++axis) {
    const std::vector<rts::vector> expected = rts::smooth(fixes, assumed, axis);
    for (std::size_t k = 0; k < fixes.size(); ++k) {
      for (int i = 0; i < axis_size; ++i) {
        const long double difference = std::abs(found.states[k][axis * axis_size + i] - expected[k][i]);
        if (std::isnan(difference)) FAIL("NaN at step " << k);
        largest = std::max(largest, difference);
      }
    }
  }
  return static_cast<double>(largest);
}

// Rounding S to double moves x by about epsilon * 720 / (jerk_density dt^5) * |x| * fix_deviation^2: 4e-5 m
// where there are fixes, and more in an outage.
constexpr double millimetre = 1e-3;

}  // namespace

TEMPLATE_TEST_CASE("a short drive is smoothed as by Rauch, Tung and Striebel", "", on_cpu, on_gpu) {
  const residua::backend backend = TestType::backend();
  const model assumed = GENERATE(
      model{}, model{.dt = 0.5, .jerk_density = 0.3, .fix_deviation = 2, .start_deviations = {50, 3, 0.5}});
  const std::size_t steps = GENERATE(1U, 2U, 3U, 64U, 301U);
  CAPTURE(assumed.dt, steps);
  CHECK(distance_from_rts(simulate(steps, assumed, 7).fixes, assumed, backend) < millimetre);
}

TEMPLATE_TEST_CASE("so is a drive that begins and ends in an outage", "", on_cpu, on_gpu) {
  const residua::backend backend = TestType::backend();
  std::vector<fix> fixes = simulate(120, {}, 3).fixes;
  std::fill_n(fixes.begin(), 5, std::nullopt);
  std::fill_n(fixes.rbegin(), 5, std::nullopt);
  CHECK(distance_from_rts(fixes, {}, backend) < millimetre);
}

TEMPLATE_TEST_CASE("so is a drive of 10,000 steps", "[slow]", on_cpu, on_gpu) {
  const residua::backend backend = TestType::backend();
  CHECK(distance_from_rts(simulate(10'000, {}, 1).fixes, {}, backend) < millimetre);
}

TEMPLATE_TEST_CASE("the smoothed track is nearer the truth than the fixes, even without any", "[slow]",
                   on_cpu, on_gpu) {
  const residua::backend backend = TestType::backend();
  const model assumed;
  const drive driven = simulate(10'000, assumed, 2);
  const errors found = measure_errors(driven, smooth(driven.fixes, assumed, backend).states);
  const double raw = found.fixes.root_mean_square();
  CHECK_THAT(raw, Catch::Matchers::WithinRel(std::numbers::sqrt2 * assumed.fix_deviation, 0.03));
  CHECK(found.smoothed_in_outages.count > 200);
  CHECK(found.smoothed_at_fixes.root_mean_square() < raw / 3);
  CHECK(found.smoothed_in_outages.root_mean_square() < raw);
}

TEMPLATE_TEST_CASE("a fix that is NaN is reported", "", on_cpu, on_gpu) {
  const residua::backend backend = TestType::backend();
  std::vector<fix> fixes = simulate(20, {}, 1).fixes;
  fixes[7] = place{NAN, 0};
  CHECK(smooth(fixes, {}, backend).result.status == residua::solve_status::non_finite);
}

TEST_CASE("a track needs a step") {
  CHECK_THROWS_AS(smooth({}, {}, residua::backend::cpu), std::invalid_argument);
}
