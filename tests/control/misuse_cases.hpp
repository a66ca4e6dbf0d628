// What the solver refuses before any work.
#pragma once

#include <array>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <type_traits>
#include <utility>
#include <vector>

#include "control/checks.hpp"
#include "control/planted.hpp"
#include "control/solving.hpp"

namespace control_test {

using Catch::Matchers::ContainsSubstring;

static_assert(!std::is_constructible_v<control::view<const float>, std::vector<float>>, "it would dangle");
static_assert(!std::is_constructible_v<control::view<const float>, std::array<float, 2>>, "so would this");
static_assert(!std::is_constructible_v<control::view<const float>, const std::array<float, 2>>);
static_assert(std::is_constructible_v<control::view<const float>, cuda::std::span<float>>);
static_assert(!std::is_constructible_v<control::view<float>, const std::vector<float>&>);

TEST_CASE("control: a shape beyond the limits is refused") {
  require_side();
  const auto plan = [](const control::shape& sizes, const control::options& choices = {}) {
    return control::solver<float>(sizes, side, choices);
  };
  CHECK_THROWS_WITH(plan({.states = 129, .inputs = 1, .knots = 2}),
                    ContainsSubstring("128 states, but got 129"));
  CHECK_THROWS_WITH(plan({.states = 2, .knots = 2}), ContainsSubstring("inputs, but got 0"));
  CHECK_THROWS_WITH(plan({.states = 2, .inputs = 1, .rows = 2000, .knots = 2}),
                    ContainsSubstring("general rows"));
  CHECK_THROWS_WITH(plan({.states = 2, .inputs = 1}), ContainsSubstring("knots"));
  CHECK_THROWS_WITH(plan({.states = 2, .inputs = 1, .knots = UINT32_MAX}), ContainsSubstring("knots"));
  CHECK_THROWS_WITH(plan({.states = 2, .inputs = 1, .knots = 3}, {.segments = 4}),
                    ContainsSubstring("segments"));
  CHECK_THROWS_WITH(plan({128, 128, 0, 100'000, INT32_MAX}, {.keep_factors = true}),
                    ContainsSubstring("any memory"));
}

TEST_CASE("control: an empty batch, an empty problem and a solver that was moved from") {
  placed<float> memory({planted(kind::plain, {3, 2, 0, 5}, 1)});
  CHECK_NOTHROW(control::solver<float>({3, 2, 0, 5, 0}, side, {.keep_factors = true}).solve({}, {}, {}, {}));

  std::vector<control::solver<float>> solvers;
  solvers.emplace_back(memory.shape(), side);
  control::solver<float> taken = std::move(solvers[0]);
  CHECK_THROWS_WITH(solvers[0].solve({}, {}, {}, memory.result_span()), ContainsSubstring("moved from"));
  taken.solve({}, {}, memory.solution(), memory.result_span());
  CHECK(memory.read()[0].result.status == solve_status::not_convex);
  CHECK(is_finite(memory.read()[0]));
}

TEST_CASE("control: a wrong array is refused by name") {
  const instance problem = planted(kind::plain, {3, 2, 0, 5}, 1);
  const placed<float> memory({problem, problem});
  control::solver<float> solver(memory.shape(), side);
  control::problem<float> given = memory.problem();
  control::limits<float> bounds = memory.limits();
  control::solution<float> solved = memory.solution();
  control::batch_settings<float> chosen;
  const auto expect = [&](const char* cause) {
    CHECK_THROWS_WITH(solver.solve(given, bounds, solved, memory.result_span(), chosen),
                      ContainsSubstring(cause));
  };
  SECTION("a knot too few") {
    given.q = given.c;
    expect("q has 24 elements, but its shape is (2, 5, 3, 1)");
  }
  SECTION("strides that reach too far") {
    given.A.strides.row = 4;
    expect("A has 72 elements, and its strides reach past them");
  }
  SECTION("gaps that leave the batch's stride in doubt") {
    solved.u = {solved.u.data, {.knot = 5}};
    expect("u has gaps between its knots");
  }
  SECTION("a shared output") {
    solved.x.strides.batch = 0;
    expect("x is written, so it cannot have a stride of 0");
  }
  SECTION("an output on an input") {
    solved.costate = memory["q"];
    expect("costate overlaps q");
  }
  SECTION("rows that were not planned") {
    bounds.g_max = bounds.u_max;
    expect("g_max was given, but the shape has no general rows");
  }
  SECTION("a warm start from nothing") {
    solved = {.x = solved.x};
    chosen.common.warm_start = true;
    expect("warm_start reads the multipliers");
  }
  SECTION("a negative regularisation") {
    chosen.common.regularisation = -1;
    expect("regularisation");
  }
  SECTION("too few results") {
    CHECK_THROWS_WITH(solver.solve(given, bounds, solved, memory.result_span().first(1)),
                      ContainsSubstring("results has 1 elements"));
  }
  SECTION("a factor that was not kept") {
    CHECK_THROWS_WITH(solver.resolve({}, solved, memory.result_span()), ContainsSubstring("keep_factors"));
    solver = {memory.shape(), side, {.keep_factors = true}};
    CHECK_THROWS_WITH(solver.resolve({}, solved, memory.result_span()),
                      ContainsSubstring("must follow a solve"));
  }
}

}  // namespace control_test
