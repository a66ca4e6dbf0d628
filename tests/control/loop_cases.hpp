// What a control loop relies on: every exit, the members' independence, warm starts, gains and kept factors.
#pragma once

#include <algorithm>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <string>

#include "control/checks.hpp"
#include "control/planted.hpp"
#include "control/solving.hpp"

namespace control_test {

inline constexpr sizes small{5, 3, 2, 9};

inline bool same_bits(const outcome& a, const outcome& b) {
  return a.solved == b.solved && a.result.status == b.result.status && a.result.cost == b.result.cost;
}

TEMPLATE_TEST_CASE("control: at any iteration limit, u is in its box and the figures are true", "[slow]",
                   float, double) {
  const instance problem = planted(GENERATE(kind::plain, kind::soft, kind::degenerate), {5, 3, 2, 20}, 2);
  const std::uint32_t needed = solve<TestType>(problem).result.iterations;
  REQUIRE(needed > 3);
  for (std::uint32_t limit = 0; limit < needed; ++limit) {
    CAPTURE(limit);
    const outcome found = solve<TestType>(problem, {.max_iterations = limit});
    CHECK(found.result.status == solve_status::iteration_limit);
    CHECK(found.result.iterations == limit);
    CHECK(found.result.residual > 0);
    check_exit(problem, found);
  }
}

TEST_CASE("control: with no iterations, LQR is one substitution that claims nothing") {
  const instance problem = planted(kind::no_limits, small, 1);
  const outcome found = solve<double>(problem, {.max_iterations = 0});
  CHECK(found.result.status == solve_status::iteration_limit);
  CHECK(error_of(problem, found) < 1e-10);
}

TEST_CASE("control: one iteration leaves multipliers to go on from, and zeros are as good as no guess") {
  const instance problem = planted(kind::plain, {5, 3, 2, 20}, 2);
  outcome first = solve<double>(problem, {.max_iterations = 1});
  REQUIRE(first.result.status == solve_status::iteration_limit);
  CHECK(std::ranges::any_of(first.at("u_multipliers"), [](double value) { return value != 0; }));
  for (auto& entry : first.solved) std::ranges::fill(entry.second, 0);
  CHECK(same_bits(solve_from<double>(first, problem), solve<double>(problem)));
}

TEST_CASE("control: equalities alone take one iteration") {
  instance problem = planted(kind::no_limits, {10, 4, 0, 9}, 1);
  problem.given["x_min"] = array(90, -infinity);
  problem.given["x_max"] = array(90, infinity);
  for (std::size_t i = 80; i < 90; ++i) problem.given["x_min"][i] = problem.given["x_max"][i] = 0;
  const outcome found = solve<float>(problem);
  CHECK(found.result.converged());
  CHECK(found.result.iterations == 1);
}

TEST_CASE("control: a given tolerance is met in fewer iterations") {
  const instance problem = planted(kind::degenerate, {5, 3, 2, 20}, 2);
  const outcome found = solve<double>(problem, {.tolerance = 0.1});
  CHECK(found.result.converged());
  CHECK(error_of(problem, found) < 0.1);
  CHECK(found.result.iterations < solve<double>(problem).result.iterations);
}

TEST_CASE("control: a fault in the data has its status and its knot") {
  require_side();
  instance problem = planted(kind::soft, small, 1);
  const auto expect = [&](solve_status status, int knot) {
    const outcome found = solve<float>(problem);
    CHECK(found.result.status == status);
    CHECK(found.result.failed_knot == knot);
    CHECK(is_finite(found));
    CHECK(figures_of(problem, found).outside_box == 0);
  };
  SECTION("a negative R") {
    problem.given["R"][4 * 9] = -1e4;
    expect(solve_status::not_convex, 4);
  }
  SECTION("an input that nothing depends on") {
    for (int i = 0; i < 5; ++i) problem.given["B"][(6 * 5 + i) * 3] = problem.given["M"][6 * 15 + i] = 0;
    for (int i = 0; i < 3; ++i) problem.given["R"][6 * 9 + i] = problem.given["R"][6 * 9 + 3 * i] = 0;
    expect(solve_status::not_convex, 6);
  }
  SECTION("a negative Q, which later knots cannot make up for") {
    for (int i = 0; i < 5; ++i) problem.given["Q"][5 * 25 + 6 * i] = -1e4;
    expect(solve_status::not_convex, 4);
  }
  SECTION("a convex cost, under dynamics that double cannot follow") {
    for (int i = 0; i < 25; ++i) problem.given["A"][6 * 25 + i] = 1e12;
    for (int i = 0; i < 5; ++i) problem.given["Q"][7 * 25 + 6 * i] += 1;
    CHECK(solve<float>(problem).result.status == solve_status::breakdown);
  }
  SECTION("a negative weight") {
    problem.given["x_l1"][3 * 5] = -1;
    problem.given["x_l2"][3 * 5] = 2;
    expect(solve_status::not_convex, 3);
  }
  SECTION("half of Q") {
    problem.given["Q"][2 * 25 + 1] += 1;
    expect(solve_status::not_symmetric, 2);
  }
  SECTION("a lower limit above the upper") {
    problem.given["g_min"][7 * 2] = 2;
    problem.given["g_max"][7 * 2] = 1;
    expect(solve_status::infeasible, 7);
  }
  SECTION("a solution that float cannot hold") {
    problem = without_limits(problem);
    for (double& entry : problem.given["x0"]) entry = 3e38;
    expect(solve_status::non_finite, residua::no_knot);
  }
}

TEST_CASE("control: NaN in any array fails its own member alone") {
  const instance sound = planted(kind::soft, {3, 2, 1, 4}, 1);
  std::vector<instance> members{sound};
  for (const auto& entry : sound.given) {
    members.push_back(sound);
    members.back().given[entry.first].back() = NAN;
  }
  members.push_back(sound);
  const std::vector<outcome> found = solve_all<float>(members);
  check_answer(sound, found.front());
  CHECK(same_bits(found.front(), found.back()));
  for (std::size_t index = 1; index + 1 < members.size(); ++index) {
    CAPTURE(index);
    CHECK(found[index].result.status == solve_status::non_finite);
    CHECK(is_finite(found[index]));
  }
}

TEST_CASE("control: the first knot with a NaN or Inf in a matrix is named") {
  constexpr int knots = 11;
  const std::string name = GENERATE("A", "B", "M", "Q", "R");
  const int first = GENERATE(0, 5, knots - 2);
  CAPTURE(name, first);
  instance problem = planted(kind::no_limits, {10, 3, 0, knots}, 1);
  array& matrices = problem.given.at(name);
  const std::size_t entries = matrices.size() / (name == "Q" ? knots : knots - 1);
  matrices.back() = INFINITY;
  matrices[(first + 1) * entries - 1] = NAN;
  const outcome found = solve<float>(problem);
  CHECK(found.result.status == solve_status::non_finite);
  CHECK(found.result.failed_knot == first);
}

TEST_CASE("control: each member has its own settings") {
  const instance problem = planted(kind::plain, small, 4);
  instance regularised = problem;
  for (int i = 0; i < 9 * 5; ++i) regularised.given["Q"][i * 5 + i % 5] += 0.5;
  for (int i = 0; i < 8 * 3; ++i) regularised.given["R"][i * 3 + i % 3] += 0.5;
  const outcome cold = solve<double>(problem);

  const device_array<control::settings<double>> each(
      std::vector<control::settings<double>>{{},
                                             {.regularisation = 0.5},
                                             {.skip = true},
                                             {.warm_start = true},
                                             {.max_iterations = 1},
                                             {.tolerance = NAN}});
  const std::vector<outcome> found = solve_all<double>(
      std::vector(6, problem), {.each = {each.data(), each.size()}}, {}, std::vector(6, cold));
  CHECK(same_bits(found[0], cold));
  CHECK(same_bits(found[1], solve<double>(regularised)));
  CHECK(found[2].result.status == solve_status::skipped);
  CHECK(found[2].solved == cold.solved);
  check_answer(problem, found[3]);
  CHECK(found[3].result.iterations == 1);
  CHECK(found[4].result.status == solve_status::iteration_limit);
  CHECK(found[5].result.status == solve_status::non_finite);
}

TEST_CASE("control: a poor guess costs iterations, not accuracy", "[slow]") {
  const double factor = GENERATE(-1.0, 0.0, 1e-20, 1e30, double{NAN}, double{INFINITY});
  const instance problem = planted(GENERATE(kind::degenerate, kind::soft, kind::infeasible), small, 6);
  outcome guess = solve<float>(problem);
  for (auto& [name, values] : guess.solved) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = factor * (values[i] + (i % 3 == 0 ? 1 : 0));
  }
  CAPTURE(factor);
  check_answer(problem, solve_from<float>(guess, problem));
}

// The solution is piecewise affine in the terms, so a difference within one piece is exact.
TEST_CASE("control: the gains, and a kept factor, give the change of the solution with the limits held") {
  const kind which = GENERATE(kind::no_limits, kind::plain);
  const unsigned segments = GENERATE(1U, 3U);
  const instance problem = planted(which, {4, 3, 1, 9}, 7);
  const double nudge = 1e-5;
  instance change = problem, moved = problem;
  for (const char* name : {"c", "q", "r", "x0"}) std::ranges::fill(change.given[name], 0);
  change.given["x0"][1] = 1;
  moved.given["x0"][1] += nudge;

  placed<double> memory({problem}), changed({change});
  control::solver<double> solver(memory.shape(), side, {.segments = segments, .keep_factors = true});
  solver.solve(memory.problem(), memory.limits(), memory.solution(), memory.result_span());
  solver.resolve(changed.terms(), changed.solution(), changed.result_span());
  const outcome base = memory.read()[0], derivative = changed.read()[0], after = solve<double>(moved);
  REQUIRE(after.result.converged());
  CHECK(derivative.result.converged());
  if (which == kind::plain) REQUIRE(base.at("K") != solve<double>(without_limits(problem)).at("K"));

  for (const char* name : {"x", "u", "costate", "u_multipliers", "x_multipliers", "g_multipliers"}) {
    array difference = after.at(name);
    for (std::size_t i = 0; i < difference.size(); ++i)
      difference[i] = (difference[i] - base.at(name)[i]) / nudge;
    CAPTURE(name);
    CHECK(error_by_entry(derivative.at(name), difference, 1) < 1e-5);
  }
  array by_gains(derivative.at("u").size());
  for (std::size_t i = 0; i < base.at("K").size(); ++i)
    by_gains[i / 4] += base.at("K")[i] * derivative.at("x")[i / 12 * 4 + i % 4];
  CHECK(error_by_entry(by_gains, derivative.at("u"), 1) < 1e-5);
}

// The plain order factors again only up to the last knot whose weights changed, and segments factor them all.
TEST_CASE("control: limits that bind only at the start give the same gains in either order") {
  require_side();
  instance problem = planted(kind::no_limits, {4, 2, 0, 12}, 3);
  const outcome free = solve<double>(problem);
  for (const std::string name : {"u", "x"}) {
    array& ceilings = problem.given[name + "_max"] = array(free.at(name).size(), infinity);
    for (const std::size_t i : {5U, 8U}) ceilings[i] = free.at(name)[i] - 0.25;
  }
  const outcome plain = solve<double>(problem, {}, {.segments = 1});
  const outcome segmented = solve<double>(problem, {}, {.segments = 3});
  REQUIRE(plain.result.converged());
  REQUIRE(segmented.result.converged());
  CHECK(error_by_entry(plain.at("K"), free.at("K"), 1) > 0.01);
  CHECK(error_by_entry(plain.at("K"), segmented.at("K"), 1) < 1e-6);
}

TEST_CASE("control: a member with no factor says so when it is solved again") {
  instance concave = planted(kind::no_limits, small, 1);
  const instance sound = concave;
  concave.given["R"][2 * 9] = -1e4;
  placed<float> memory({sound, concave, sound});
  const device_array<control::settings<float>> each(
      std::vector<control::settings<float>>{{}, {}, {.skip = true}});
  control::solver<float> solver(memory.shape(), side, {.keep_factors = true});
  solver.solve(memory.problem(), {}, {}, memory.result_span(), {.each = {each.data(), each.size()}});
  solver.resolve(memory.terms(), memory.solution(), memory.result_span());
  const std::vector<outcome> found = memory.read();
  check_answer(sound, found[0]);
  CHECK(found[1].result.status == solve_status::not_convex);
  CHECK(found[1].result.failed_knot == 2);
  CHECK(found[2].result.status == solve_status::skipped);
}

TEST_CASE("control: a kept factor claims no more than the solve that left it") {
  const instance sound = planted(kind::plain, {5, 3, 0, 9}, 2);
  instance spoilt = sound;
  spoilt.given["x_max"].back() = NAN;
  placed<float> memory({sound, sound, planted(kind::infeasible, {5, 3, 0, 9}, 2), spoilt});
  const device_array<control::settings<float>> each(
      std::vector<control::settings<float>>{{}, {.max_iterations = 1}, {}, {}});
  control::solver<float> solver(memory.shape(), side, {.keep_factors = true});
  solver.solve(memory.problem(), memory.limits(), {}, memory.result_span(),
               {.each = {each.data(), each.size()}});
  solver.resolve(memory.terms(), memory.solution(), memory.result_span());
  const std::vector<outcome> found = memory.read();
  CHECK(found[0].result.status == solve_status::converged);
  CHECK(found[1].result.status == solve_status::iteration_limit);
  CHECK(found[2].result.status == solve_status::infeasible);
  CHECK(found[3].result.status == solve_status::non_finite);
  CHECK(std::ranges::all_of(found, is_finite));
}

TEST_CASE("control: a factor from before a skip keeps to the rows of the last solve") {
  placed<float> memory({planted(kind::no_limits, small, 1)});
  const auto entries = static_cast<std::size_t>(small.knots - 1) * small.rows;
  device_array<float> multipliers(entries + 1, 7);
  control::solver<float> solver(memory.shape(), side, {.keep_factors = true});
  solver.solve(memory.problem(), {.has_terminal_rows = true}, {}, memory.result_span());
  solver.solve(memory.problem(), {}, {}, memory.result_span(), {{.skip = true}});
  solver.resolve(memory.terms(), {.g_multipliers = cuda::std::span(multipliers.data(), entries)},
                 memory.result_span());
  CHECK(multipliers.read()[entries - 1] == 0);
  CHECK(multipliers.read()[entries] == 7);
}

TEST_CASE("control: shared, column-major, reversed and interleaved arrays give the same bits") {
  const int n = 3, m = 2, steps = 4;
  instance problem = planted(kind::plain, {n, m, 0, steps + 1}, 1), other = problem;
  array R(problem.given["R"].begin(), problem.given["R"].begin() + m * m), by_columns, reversed;
  for (int i = 0; i < steps * m * m; ++i) problem.given["R"][i] = R[i % (m * m)];
  for (int i = 0; i < steps * n * m; ++i)
    by_columns.push_back(problem.given["B"][i / (n * m) * n * m + i % n * m + i / n % m]);
  for (int i = 0; i < steps * n; ++i) reversed.push_back(problem.given["c"][(steps - 1 - i / n) * n + i % n]);
  other = problem;
  other.given["r"][0] += 1;
  const std::vector<outcome> expected = solve_all<float>({problem, other});

  placed<float> memory({problem, other});
  const device_array<float> one_R(R), B(by_columns), c(reversed);
  const std::ptrdiff_t member = steps * (n + m) + n;
  device_array<float> z(2 * member);
  control::problem<float> given = memory.problem();
  given.R = {one_R, {.batch = 0, .knot = 0}};
  given.B = {B, {.batch = 0, .row = 1, .column = n}};
  given.c = {c.data() + (steps - 1) * n, {.batch = 0, .knot = -n}};
  control::solver<float>(memory.shape(), side)
      .solve(given, memory.limits(), {.x = {z, {member, n + m}}, .u = {z.data() + n, {member, n + m}}},
             memory.result_span());
  const std::vector<float>& found = z.read();
  for (int i = 0; i < 2 * member; ++i) {
    const auto k = i % member / (n + m), j = i % member % (n + m);
    CHECK(found[i] ==
          (j < n ? expected[i / member].at("x")[k * n + j] : expected[i / member].at("u")[k * m + j - n]));
  }
}

TEST_CASE("control: a batch larger than the machine gives each member its own answer", "[slow]") {
  std::vector<instance> members(3000);
  for (unsigned seed = 0; seed < members.size(); ++seed)
    members[seed] = planted(seed % 2 == 0 ? kind::plain : kind::infeasible, {3, 2, 0, 5}, seed);
  const std::vector<outcome> found = solve_all<float>(members);
  for (std::size_t index = 0; index < members.size(); ++index) check_answer(members[index], found[index]);
}

TEST_CASE("control: the workspace grows linearly with the knots") {
#ifdef __CUDACC__
  REQUIRE_GPU();
#endif
  const auto bytes = [](unsigned knots) {
    return control::solver<float>({.states = 14, .inputs = 7, .knots = knots}, side, {.segments = 1})
        .workspace_bytes();
  };
  CHECK(bytes(3000) - bytes(2000) == bytes(2000) - bytes(1000));
  CHECK(bytes(1000) < 1000 * 25'000);
}

}  // namespace control_test
