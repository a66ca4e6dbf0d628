// Limits that are missed by a rounding error, and limits that rounding errors could hide.
#pragma once

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <cstddef>
#include <utility>

#include "control/checks.hpp"
#include "control/solving.hpp"

namespace control_test {

/// A position and a speed, by Euler's rule, with limits on the force and the speed.
inline instance cart(int knots, const array& x0) {
  constexpr double dt = 0.1F;
  instance problem{2, 1, 0, knots, false, {{"x0", x0}}, {}};
  repeat(problem, knots - 1,
         {{"A", {1, dt, 0, 1}}, {"B", {0, dt}}, {"R", {0.125}}, {"u_min", {-2}}, {"u_max", {2}}});
  repeat(problem, knots, {{"Q", {10, 0, 0, 1}}, {"x_min", {-infinity, -1.5}}, {"x_max", {infinity, 1.5}}});
  return problem;
}

TEST_CASE("control: a cart that brakes some ulps too late for a wall has met it") {
  // At full force it stops in three steps, after 0.1 (0.5 + 0.3 + 0.1).
  const bool is_equality = GENERATE(false, true);
  const auto late_by = [&](int ulps) {
    instance problem = cart(8, {static_cast<float>(-1.09 + ulps * 0x1p-23), 0.5});
    repeat(problem, 8, {{"x_max", {-1, 1.5}}});
    if (is_equality) problem.given["x_min"][6] = -1;
    return problem;
  };
  for (const auto& [ulps, problem, found] : solve_variants<float>({1, 2, 4, 6, 100}, late_by)) {
    CAPTURE(ulps, is_equality);
    REQUIRE(found.result.status == (ulps < 100 ? solve_status::converged : solve_status::infeasible));
    if (ulps == 100) continue;
    for (const std::size_t k : {0U, 1U}) CHECK(std::fabs(found.at("u")[k] + 2) < 1e-5);
    CHECK(std::fabs(found.at("u")[2] + 1) < 1e-4);
    CHECK(found.result.violation <= (ulps + 1) * 0x1p-23);
  }
  for (const auto& [ulps, problem, found] :
       solve_variants<float>({1, 2, 4, 6}, late_by, {.tolerance = 1e-9F})) {
    CAPTURE(ulps, is_equality);
    CHECK(found.result.status != solve_status::infeasible);
  }
}

TEST_CASE("control: at any tolerance, an ulp of a float is no proof against a limit that no input reaches") {
  require_side();
  instance problem = cart(3, {-1 + 0x1p-23, 0});
  repeat(problem, 3, {{"x_max", {-1, 1.5}}});
  CHECK(solve<float>(problem).result.status == solve_status::converged);
  CHECK(solve<float>(problem, {.tolerance = 1e-9F}).result.status == solve_status::stalled);
}

TEMPLATE_TEST_CASE("control: far from its goal, the solver may give up but not lie", "", float, double) {
  using variant = std::pair<int, double>;  // The start's exponent, and the upper limit of the force.
  const auto far_off = [](const variant& own) {
    const auto [exponent, upper] = own;
    instance problem = cart(11, {std::ldexp(1.0, exponent), 0});
    if (upper > 2) {
      repeat(problem, 10, {{"u_max", {upper}}});
      repeat(problem, 11, {{"x_max", {upper, upper}}});
    }
    return problem;
  };
  // From 1e20 on means "no limit". With that, and an exponent over 47, the lower bounds are lost in rounding.
  for (const auto& [own, problem, found] : solve_variants<TestType, variant>({{20, 2},
                                                                              {40, 2},
                                                                              {47, 2},
                                                                              {54, 2},
                                                                              {67, 2},
                                                                              {100, 2},
                                                                              {20, 1e20},
                                                                              {40, 1e20},
                                                                              {47, 1e20},
                                                                              {20, 1e30},
                                                                              {40, 1e30},
                                                                              {47, 1e30},
                                                                              {20, infinity},
                                                                              {40, infinity},
                                                                              {47, infinity}},
                                                                             far_off)) {
    CAPTURE(own.first, own.second);
    CHECK(found.result.status != solve_status::infeasible);
    if (own.first == 20) CHECK(found.result.converged());
    if (!found.result.converged()) continue;
    for (std::size_t k = 0; k < 7; ++k) CHECK(std::fabs(found.at("u")[k] + 2) < 1e-4);
    CHECK(std::fabs(found.at("u")[7] + 1) < 1e-4);
    CHECK(found.result.violation < 1e-5);
  }
}

// As in a step of SQP, whose bounds are the limits less an input that is on one of them.
TEMPLATE_TEST_CASE("control: a bound that is a rounded zero is judged by the width of its box", "", float,
                   double) {
  const auto bounded_by = [](double lower) {
    instance problem = cart(11, {1, 0});
    repeat(problem, 10, {{"u_min", {lower}}});
    repeat(problem, 11, {{"x_min", {-infinity, 0.75 * lower}}});
    return problem;
  };
  for (const auto& [lower, problem, found] : solve_variants<TestType>({-1e-10, -1e-12, -1e-14}, bounded_by)) {
    CAPTURE(lower);
    CHECK(found.result.status == solve_status::converged);
    for (const double u : found.at("u")) CHECK(std::fabs(u) < 1e-9);
  }
}

TEST_CASE("control: a state whose inputs cancel is one that no input reaches") {
  // The third state is the first less three times the second, which is always 1. The fourth repeats it.
  instance problem{4, 1, 0, 7, false, {{"x0", {1.3, 0.1, 1, 1}}}, {}};
  repeat(problem, 6,
         {{"A", {1, 0, 0, 0, 0, 1, 0, 0, 1, -3, 0, 0, 0, 0, 1, 0}}, {"B", {0.3, 0.1, 0, 0}}, {"R", {1}}});
  repeat(problem, 7,
         {{"Q", {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}}, {"x_min", array(4, -infinity)}});
  problem.given["u_min"] = array(6, -0.125);
  const array expected = solve<double>(problem).at("u");
  REQUIRE(std::fabs(expected[0] + 0.125) < 1e-9);

  const std::size_t entry = GENERATE(2U, 3U);
  const auto missed_by = [&](double miss) {
    problem.given["x_min"][20 + entry] = 1 + miss;  // At knot 5.
    return problem;
  };
  for (const auto& [miss, missed, found] : solve_variants<double>({4e-15, 1e-11, 1e-3}, missed_by)) {
    CAPTURE(entry, miss);
    if (miss == 1e-3) {
      CHECK(found.result.status == solve_status::infeasible);
      CHECK(found.result.failed_knot == 5);
    } else {
      CHECK(found.result.status == solve_status::converged);
      CHECK(error_by_entry(found.at("u"), expected, 1) < 1e-9);
    }
  }
}

TEST_CASE("control: a course that costs nothing and misses a limit by an ulp needs no input") {
  const double speed = GENERATE(0.3, 0.7, 1.1);
  CAPTURE(speed);
  instance problem = cart(7, {-0.6, speed});
  problem.given.erase("Q");
  const double position = solve<double>(problem).at("x")[8];
  problem.given["x_min"][8] = problem.given["x_max"][8] = std::nextafter(position, 1.0);
  const outcome found = solve<double>(problem);
  CHECK(found.result.status == solve_status::converged);
  for (const double u : found.at("u")) CHECK(std::fabs(u) < 1e-12);
}

}  // namespace control_test
