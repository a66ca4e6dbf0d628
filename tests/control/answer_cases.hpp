// The answers of the batched solver: on real problems, on planted ones, and on some that mislead.
#pragma once

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <cfloat>
#include <cmath>
#include <filesystem>

#include "control/checks.hpp"
#include "control/planted.hpp"
#include "control/solving.hpp"
#include "support/data.hpp"

namespace control_test {

/// x(k + 1) = a x + u, at a cost of (q x^2 + r u^2) / 2.
inline instance scalar_problem(int knots, double a, double q, double r, double x0) {
  const auto steps = static_cast<std::size_t>(knots - 1);
  return {1,
          1,
          0,
          knots,
          false,
          {{"A", array(steps, a)},
           {"B", array(steps, 1)},
           {"Q", array(steps + 1, q)},
           {"R", array(steps, r)},
           {"x0", {x0}}},
          {}};
}

/// Sets the reference of such a problem from its inputs.
inline void expect_inputs(instance& problem, const array& u) {
  array x = problem.given["x0"];
  for (const double input : u) x.push_back(problem.given["A"][0] * x.back() + input);
  problem.reference = {{"x", x}, {"u", u}};
}

/// Two problems with the same knots that share nothing, as one. Both have only the arrays of the first.
inline instance side_by_side(const instance& first, const instance& second) {
  instance both{2, 2, 0, first.knots, false, {}, {}};
  for (const auto& [name, values] : first.given) {
    const bool is_matrix = name == "A" || name == "B" || name == "Q" || name == "R";
    for (std::size_t k = 0; k < values.size(); ++k) {
      array& to = both.given[name];
      to.push_back(values[k]);
      if (is_matrix) to.insert(to.end(), {0, 0});
      to.push_back(second.given.at(name)[k]);
    }
  }
  for (const auto& [name, values] : first.reference) {
    for (std::size_t k = 0; k < values.size(); ++k)
      both.reference[name].insert(both.reference[name].end(), {values[k], second.reference.at(name)[k]});
  }
  return both;
}

TEMPLATE_TEST_CASE("control: the data sets, with and without their limits", "[slow]", float, double) {
  const bool with_limits = GENERATE(false, true);
  for (const auto& folder : std::filesystem::directory_iterator(require_data("control"))) {
    if (!folder.is_directory()) continue;
    const std::vector<instance> members = read_case(folder, with_limits);
    for (const unsigned segments : {1U, 5U}) {
      CAPTURE(folder.path(), with_limits, segments);
      const std::vector<outcome> found = solve_all<TestType>(members, {}, {.segments = segments});
      for (std::size_t index = 0; index < members.size(); ++index) {
        const instance& problem = members[index];
        check_answer(problem, found[index], 1e-3);
        CHECK(figures_of(problem, found[index]).violation < 1e-5);
        if (with_limits) continue;
        CHECK(error_by_entry(found[index].at("costate"), problem.reference.at("costate"), 1) < 1e-6);
        CHECK(error_by_entry(found[index].at("K"), problem.reference.at("K0"), 1) < 1e-6);
      }
    }
  }
}

TEST_CASE("control: the steps of a control loop take few iterations from the last step's multipliers",
          "[slow]") {
  const std::vector<instance> steps = read_case(require_data("control/iiwa_seq_n14_m7_k32"), true);
  outcome last = solve<float>(steps[0]);
  for (std::size_t step = 1; step < steps.size(); ++step) {
    last = solve_from<float>(last, steps[step]);
    check_answer(steps[step], last);
    CHECK(last.result.iterations <= 3);
  }
}

TEST_CASE("control: limits on inputs and speeds that cannot all be held at once take few iterations",
          "[slow]") {
  const char* const name = GENERATE("control/quadrotor_n12_m4_k32", "control/iiwa_n14_m7_k32");
  CAPTURE(name);
  const outcome found = solve<float>(read_case(require_data(name), true)[0]);
  CHECK(found.result.converged());
  CHECK(found.result.iterations <= 6);  // Without the penalty method, 9 and 7.
}

TEMPLATE_TEST_CASE("control: planted problems, in any units and any order", "[slow]", float, double) {
  const kind which = GENERATE(from_range(std::begin(kinds), std::end(kinds)));
  for (unsigned seed = 0; seed < 24; ++seed) {
    CAPTURE(name_of(which), seed);
    const instance problem = planted(which, seed);
    const control::options order{.segments = std::min(1 + seed % 8, static_cast<unsigned>(problem.knots))};
    const outcome found = solve<TestType>(problem, {}, order);
    check_answer(problem, found);
    if (!problem.is_infeasible) check_exit(problem, found);

    const instance converted = rescaled(problem, 14, seed);
    check_answer(converted, solve<TestType>(converted, {}, order));
  }
}

TEST_CASE("control: a small problem of each kind") {
  const kind which = GENERATE(from_range(std::begin(kinds), std::end(kinds)));
  const unsigned segments = GENERATE(1U, 4U);
  const instance problem = planted(which, {9, 3, 2, 8}, 1);
  check_answer(problem, solve<float>(problem, {}, {.segments = segments}));
}

TEST_CASE("control: the largest knots, a single knot and a long horizon", "[slow]") {
  const sizes size = GENERATE(sizes{128, 128, 3, 3}, sizes{128, 1, 0, 4}, sizes{1, 128, 40, 4},
                              sizes{3, 2, 1, 1}, sizes{3, 2, 1, 5000});
  CAPTURE(size.n, size.m, size.knots);
  const instance problem = planted(kind::plain, size, 3);
  check_answer(problem, solve<double>(problem));
}

TEMPLATE_TEST_CASE("control: inputs that cost next to nothing go to their limits", "", float, double) {
  const auto weighted = [](double r) {
    instance problem = scalar_problem(6, 1, 0, r, 0);
    problem.given["r"] = {1, -2, 3, -1.5, -1};  // The fourth input gains more than the fifth.
    problem.given["u_min"] = array(5, -1);
    problem.given["u_max"] = array(5, 1);
    problem.given["x_max"] = array(6, 0.5);
    expect_inputs(problem, {-1, 1, -1, 1, 0.5});
    return problem;
  };
  for (const auto& [r, problem, found] :
       solve_variants<TestType>({0x1p-20, 0x1p-30, 0x1p-40, 0x1p-50, 0x1p-60, 0x1p-70, 0x1p-100}, weighted)) {
    CAPTURE(std::log2(r));
    // Where the solution without limits is 1e12 times their size, the solver may give up, but not lie.
    if (r > 0x1p-40 || found.result.converged()) check_answer(problem, found);
    CHECK(found.result.status != solve_status::infeasible);
  }
}

TEMPLATE_TEST_CASE("control: a state that outruns its inputs is not infeasible", "", float, double) {
  const auto capped = [](double ceiling) {
    instance problem = scalar_problem(41, 1.5, 1, 1, 4);  // It ends at 2e7.
    problem.given["u_min"] = array(40, -1);
    problem.given["x_min"] = array(41, -1);
    problem.given["x_max"] = array(41, ceiling);
    problem.is_infeasible = ceiling < 2e7;
    expect_inputs(problem, array(40, -1));
    return problem;
  };
  for (const auto& [ceiling, problem, found] : solve_variants<TestType>({infinity, 1e7}, capped)) {
    CAPTURE(ceiling);
    check_answer(problem, found);
  }
}

TEMPLATE_TEST_CASE("control: a solution that is zero throughout", "", float, double) {
  instance problem = scalar_problem(6, 0.5, 1, 1, 0);
  problem.given["u_min"] = array(5, 0);
  problem.given["r"] = array(5, GENERATE(0, 1));
  if (GENERATE(false, true)) problem.given["x_min"] = problem.given["x_max"] = array(6, 0);
  const outcome found = solve<TestType>(problem);
  CHECK(found.result.status == solve_status::converged);
  for (const double u : found.at("u")) CHECK(std::fabs(u) < 1e-12);
}

TEMPLATE_TEST_CASE("control: a part that costs 1e15 times more hides no error in another", "", float,
                   double) {
  const auto pushed = [](double weight) {
    instance problem = scalar_problem(6, 1, 0, weight, 1);
    problem.given["r"] = {-3 * weight, -weight, weight / 2, -weight, -2 * weight};
    problem.given["u_max"] = array(5, 2);
    problem.given["x_max"] = array(6, 4.5);
    expect_inputs(problem, {2, 0.75, -0.75, 0.75, 1.75});  // The last state's multiplier is 1/4.
    problem.given["x_max"][5] = 5.5;
    return problem;
  };
  const instance problem = side_by_side(pushed(0x1p50), pushed(1));
  check_answer(problem, solve<TestType>(problem));
}

TEMPLATE_TEST_CASE("control: huge limits are as good as none", "", float, double) {
  const auto clamped = [](double huge) {
    instance problem = planted(kind::soft, {4, 2, 2, 12}, 5);
    for (auto& [name, values] : problem.given) {
      if (name.ends_with("_min") || name.ends_with("_max"))
        std::ranges::transform(values, values.begin(),
                               [&](double value) { return std::clamp(value, -huge, huge); });
    }
    return problem;
  };
  for (const auto& [huge, problem, found] :
       solve_variants<TestType>({1e20, double{FLT_MAX}, sizeof(TestType) == 4 ? 1e30 : DBL_MAX}, clamped)) {
    CAPTURE(huge);
    check_answer(problem, found);
    check_exit(problem, found);
  }
}

TEST_CASE("control: at the ends of double's range, the solver may give up but not lie") {
  const int exponent = GENERATE(-600, 340, 505);
  const double unit = std::ldexp(1.0, exponent);
  CAPTURE(exponent);
  instance problem = scalar_problem(4, 1, 0, 1, 0);
  problem.given["x_min"] = {0, -infinity, -infinity, 3 * unit};
  expect_inputs(problem, array(3, unit));
  const outcome found = solve<double>(problem);
  if (exponent == 340 || found.result.converged()) check_answer(problem, found);
  CHECK(found.result.status != solve_status::infeasible);

  problem.given["x0"] = {6 * unit};
  problem.given["x_max"] = array(4, 3 * unit);
  problem.given["x_min"].assign(4, 0);
  expect_inputs(problem, {-3 * unit, 0, 0});
  if (const outcome capped = solve<double>(problem); capped.result.converged()) check_answer(problem, capped);
}

TEST_CASE("control: an input that is very dear still makes a problem feasible") {
  // A position and a speed. The cheap input moves the first by 3 at most, and the dear one acts on either.
  struct variant {
    bool on_speed;
    double weight;
    double target;
  };
  const auto pushed = [](const variant& own) {
    instance problem{2, 2, 0, 4, false, {{"x_min", array(8, -infinity)}}, {}};
    repeat(problem, 3,
           {{"A", {1, 1, 0, 1}},
            {"B", own.on_speed ? array{1, 0, 0, 1} : array{1, 1, 0, 0}},
            {"R", {1, 0, 0, own.weight}},
            {"u_max", {1, infinity}}});
    problem.given["x_min"][6] = own.target;
    return problem;
  };
  const double weight = GENERATE(1e12, 1e20);
  for (const auto& [own, problem, found] : solve_variants<double, variant>(
           {{false, weight, 6}, {false, weight, 6000}, {true, weight, 6}, {true, weight, 6000}}, pushed)) {
    CAPTURE(own.on_speed, weight, own.target);
    CHECK(found.result.status != solve_status::infeasible);
    if (weight == 1e12) CHECK(found.result.converged());
    if (found.result.converged()) CHECK(std::fabs(found.at("x")[6] / own.target - 1) < 1e-6);
  }
}

TEST_CASE("control: soft limits with a huge l2 are as good as hard ones", "[slow]") {
  const double weight = GENERATE(1e20, 1e30, 1e200);
  for (unsigned seed = 0; seed < 10; ++seed) {
    CAPTURE(weight, seed);
    instance problem = planted(kind::plain, seed);
    problem.given["x_l2"].assign(problem.given["x_min"].size(), weight);
    problem.given["g_l2"].assign(problem.given["g_min"].size(), weight);
    check_answer(problem, solve<double>(problem));
  }
}

TEST_CASE("control: a limit that only the refined solution passes is not overlooked") {
  const unsigned seed = GENERATE(range(0U, 6U));
  const double weight =
      GENERATE(0x1p30, 0x1p33, 0x1p36);  // At the last knot. It costs the factor its digits.
  CAPTURE(seed, weight);
  instance problem = planted(kind::no_limits, {4, 2, 0, 6}, seed);
  for (int i = 5 * 16; i < 6 * 16; ++i) problem.given["Q"][i] += weight;
  const array rough = solve<double>(problem, {.max_iterations = 0}).at("x"),
              refined = solve<double>(problem).at("x");
  std::size_t at = 4;
  for (std::size_t i = at; i < rough.size(); ++i) {
    if (std::fabs(refined[i] - rough[i]) > std::fabs(refined[at] - rough[at])) at = i;
  }
  const double change = refined[at] - rough[at];
  REQUIRE(change != 0);
  array& bounds = problem.given[change > 0 ? "x_max" : "x_min"];
  bounds.assign(rough.size(), change * infinity);
  bounds[at] = rough[at];
  const outcome found = solve<double>(problem);
  CHECK((!found.result.converged() || figures_of(problem, found).relative_violation < 1e-6));
}

TEST_CASE("control: at any tolerance, a rounding error is no proof of infeasibility") {
  require_side();
  // The input has no effect, and x(2) is exactly on its limit, but x(1) is rounded up on the way.
  instance problem = scalar_problem(3, 1, 0, 1, 1);
  problem.given["B"] = {0, 0};
  problem.given["c"] = {0x3p-54, -1};
  problem.given["x_max"] = {2, 2, 0x3p-54};
  CHECK(solve<double>(problem).result.status == solve_status::converged);
  CHECK(solve<double>(problem, {.tolerance = 0}).result.status == solve_status::stalled);
}

TEST_CASE("control: a limit that no input can reach is excused a rounding error, and no more") {
  // A position and a speed. The position at knot 1 is 1.25, whatever the input.
  instance problem{2, 1, 0, 4, false, {{"x0", {1, 0.5}}, {"R", {1, 1, 1}}, {"B", {0, 1, 0, 1, 0, 1}}}, {}};
  repeat(problem, 3, {{"A", {1, 0.5, 0, 1}}});
  const auto with_ceiling = [&](double ceiling) {
    problem.given["x_max"] = {0, 0, ceiling, INFINITY, ceiling, INFINITY, ceiling, INFINITY};
    return solve<double>(problem);
  };
  const outcome excused = with_ceiling(1.25 - 1e-7);
  CHECK(excused.result.status == solve_status::converged);
  CHECK(std::fabs(excused.at("u")[0] + 0.5) < 1e-6);
  check_exit(problem, excused);

  const outcome refused = with_ceiling(1.25 - 1e-4);
  CHECK(refused.result.status == solve_status::infeasible);
  CHECK(refused.result.failed_knot == 1);
}

TEST_CASE("control: a map's coordinates hide no violation") {
  constexpr double north = 4e6;
  instance problem = scalar_problem(4, 1, 1, 1, north);
  problem.given["q"] = array(4, -north);
  problem.given["u_max"] = array(3, 1);
  problem.given["x_min"] = {0, 0, 0, north + 3};
  expect_inputs(problem, array(3, 1));
  check_answer(problem, solve<double>(problem));

  problem.given["x_min"][3] += 0.01;
  problem.is_infeasible = true;
  check_answer(problem, solve<double>(problem));
}

TEST_CASE("control: limits that contradict each other by a rounding error are met as nearly as they can be") {
  instance problem = scalar_problem(4, 1, 0, 1, 0);
  problem.given["u_max"] = array(3, 0.1F);
  problem.given["x_min"] = {0, -1, -1, 0.3F};  // 7e-9 more than three times that.
  expect_inputs(problem, array(3, 0.1F));
  check_answer(problem, solve<float>(problem));
}

}  // namespace control_test
