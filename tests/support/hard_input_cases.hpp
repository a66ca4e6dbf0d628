// Small systems that break naive CG, for every solver that follows a stop_rule.
//
// The including file first defines `rule_solvers`, a tuple of types that each offer
//   template <class T, int n, int knots> static tridiag::outcome solve(const tridiag::problem&,
//   stop_rule<T>);
#pragma once

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <cstdint>

#include <residua/stop/stop_rule.hpp>

#include "support/misleading_checks.hpp"
#include "support/tridiag.hpp"

namespace hard_inputs {

using residua::solve_status;
using tridiag::problem;
using tridiag::relative_error;
using tridiag::scaled;
using tridiag::t4;
using tridiag::values;

inline values t4_solution() { return {1, 2, 3, 4}; }

template <class Solver, int knots = 4, class T = float>
tridiag::outcome solve_chain(const problem& system, residua::stop_rule<T> stop = {}) {
  return Solver::template solve<T, 1, knots>(system, stop);
}

TEMPLATE_LIST_TEST_CASE("a zero b gives a zero x", "", rule_solvers) {
  problem system = t4();
  system.b = values(4);
  system.guess = GENERATE(values(4), t4_solution());
  const auto found = solve_chain<TestType>(system, {.relative = 1e-6F});
  CHECK(found == tridiag::outcome{values(4), solve_status::converged, 0, 0, 0});
}

TEMPLATE_LIST_TEST_CASE("an exact guess takes no step", "", rule_solvers) {
  problem system = t4();
  system.guess = t4_solution();
  const auto found = solve_chain<TestType>(system, {.relative = GENERATE(0.0F, 1e-6F)});
  CHECK(found == tridiag::outcome{t4_solution(), solve_status::converged, 0, 0, 0});
}

TEMPLATE_LIST_TEST_CASE("a fixed budget ends early only when the residual vanishes", "", rule_solvers) {
  const auto identity =
      solve_chain<TestType>(tridiag::scalar_chain(0, 1, t4().b), {.relative = 0, .max_iterations = 50});
  CHECK(identity == tridiag::outcome{t4().b, solve_status::converged, 1, 0, 0});

  problem system = t4();
  system.b[0] = GENERATE(2.0, 2.5);  // With 2.5, no float vector is the exact solution.
  const auto found = solve_chain<TestType>(system, {.relative = 0, .max_iterations = 200});
  CHECK(found.status == solve_status::converged);
  CHECK(found.iterations < 200);
  CHECK(relative_error(found.x, dense_solution(system)) < 3e-7);
}

TEMPLATE_LIST_TEST_CASE("the iteration limit is exact", "", rule_solvers) {
  problem system = t4();
  const auto within = [&](std::uint32_t limit) {
    return solve_chain<TestType>(system, {.relative = 1e-6F, .max_iterations = limit});
  };
  const auto one = within(1);
  CHECK(one.status == solve_status::iteration_limit);
  CHECK(one.iterations == 1);
  CHECK(relative_error(one.x, {0.6618, 1.3235, 1.9853, 4.3015}) < 1e-4);
  CHECK(within(3).status == solve_status::iteration_limit);
  CHECK(within(4).status == solve_status::converged);
  CHECK(within(100).iterations == 4);

  system.guess = {5, 6, 7, 8};
  const auto none = within(0);
  CHECK(none.status == solve_status::iteration_limit);
  CHECK(none.x == system.guess);
}

TEMPLATE_LIST_TEST_CASE("the scale of b does not matter", "", rule_solvers) {
  const double sign = GENERATE(-1, 1);
  problem system = t4();
  for (const double scale : {std::pow(1e20, sign), std::pow(1e30, sign)}) {
    system.b = scaled(t4().b, scale);
    const auto found = solve_chain<TestType>(system);
    CHECK(found.status == solve_status::converged);
    CHECK(relative_error(found.x, scaled(t4_solution(), scale)) < 1e-5);
  }
  const double scale = std::pow(1e250, sign);
  system.b = scaled<double>(t4().b, scale);
  const auto found = solve_chain<TestType, 4, double>(system);
  CHECK(found.status == solve_status::converged);
  CHECK(relative_error(found.x, scaled<double>(t4_solution(), scale)) < 1e-10);
}

TEMPLATE_LIST_TEST_CASE("a residual that underflows does not count as met", "", rule_solvers) {
  // No float solves 1.25 x = 3 * 2^-149, but the nearest leaves half a subnormal, which rounds to zero.
  const auto found =
      solve_chain<TestType, 2>(tridiag::scalar_chain(0, 1.25, values(2, 0x3p-149)), {.relative = 1e-3F});
  CHECK(found.status == solve_status::stalled);
}

TEMPLATE_LIST_TEST_CASE("the scale of the whole system does not matter", "", rule_solvers) {
  const double scale = GENERATE(1e-20, 1e20);
  problem system = t4();
  system.S = scaled(system.S, scale);
  system.b = scaled(system.b, scale);
  system.Pinv = scaled(system.Pinv, GENERATE(true, false) ? 1 / scale : 4);
  const auto found = solve_chain<TestType>(system);
  CHECK(found.status == solve_status::converged);
  CHECK(relative_error(found.x, t4_solution()) < 1e-5);
}

TEMPLATE_LIST_TEST_CASE("NaN or Inf in an input is reported at once", "", rule_solvers) {
  problem system = t4();
  const int array = GENERATE(0, 1, 2, 3);
  values* const arrays[] = {&system.S, &system.Pinv, &system.b, &system.guess};
  (*arrays[array])[3] = GENERATE(NAN, INFINITY);
  const auto found = solve_chain<TestType>(system);
  CHECK(found.status == solve_status::non_finite);
  CHECK(found.iterations == 0);
}

TEMPLATE_LIST_TEST_CASE("a zero divisor is a breakdown", "", rule_solvers) {
  problem system = tridiag::scalar_chain(0, 1, {1, 1});
  const float relative = GENERATE(0.0F, 1e-6F);
  SECTION("an indefinite S") { system.S = tridiag::diagonal_strips({1, -1}); }
  SECTION("a singular S") { system.S = {0, 1, -1, -1, 1, 0}; }
  SECTION("an indefinite Pinv") { system.Pinv = tridiag::diagonal_strips({1, -1}); }
  SECTION("a Pinv that was never filled") { system.Pinv = values(6); }
  const auto found = solve_chain<TestType, 2>(system, {.relative = relative});
  CHECK(found.status == solve_status::breakdown);
  CHECK(found.x == values(2));
  CHECK(found.relative_residual == 1);
}

TEMPLATE_LIST_TEST_CASE("a half-filled Pinv is a breakdown too", "", rule_solvers) {
  problem system = t4();
  system.Pinv = tridiag::diagonal_strips({0.25, 0, 0, 0});
  const auto found = solve_chain<TestType>(system);
  CHECK(found.status == solve_status::breakdown);
  CHECK(found.x == values{0.5, 0, 0, 0});
}

TEMPLATE_LIST_TEST_CASE("a negative definite system is as good as a positive one", "", rule_solvers) {
  problem system = t4();
  for (values* array : {&system.S, &system.Pinv, &system.b}) *array = scaled(*array, -1);
  const auto found = solve_chain<TestType>(system);
  CHECK(found.status == solve_status::converged);
  CHECK(found == solve_chain<TestType>(t4()));
}

TEMPLATE_LIST_TEST_CASE("a tolerance under the precision's floor is never claimed", "[slow]", rule_solvers) {
  values b;
  for (int i = 1; i <= 256; ++i) b.push_back(static_cast<float>(std::sin(i / 100.0)));
  const problem system = tridiag::scalar_chain(-1, 2, b);
  const auto found = solve_chain<TestType, 256>(system, {.relative = 1e-6F});
  CHECK(found.status == solve_status::stalled);
  CHECK(found.relative_residual > 1e-4);
  CHECK(std::abs(found.residual / residual_norm(system, found.x) - 1) < 1e-6);

  // A fixed budget goes on at the floor, although the updated residual underflows.
  const auto budget = solve_chain<TestType, 256>(system, {.relative = 0, .max_iterations = 2500});
  CHECK(budget.status == solve_status::iteration_limit);
  CHECK(budget.iterations == 2500);

  // Given no tolerance, an x as good as float can hold is a success.
  const auto best = solve_chain<TestType, 256>(system);
  CHECK(best.status == solve_status::converged);
  CHECK(best.relative_residual < 5e-3);
  CHECK(relative_error(best.x, dense_solution(system)) < 1e-5);
}

TEMPLATE_LIST_TEST_CASE("the tolerance bounds a norm, against b", "", rule_solvers) {
  problem system = t4();
  system.guess = scaled(t4_solution(), 1 + 1e-7);
  const auto near = solve_chain<TestType>(system, {.relative = 1e-6F});
  CHECK(near.iterations == 0);

  system.guess = {1e6, -1e6, 1e6, 1e6};
  const auto far = solve_chain<TestType>(system, {.relative = 1e-6F});
  CHECK(far.status == solve_status::converged);
  CHECK(residual_norm(system, far.x) <= 1e-6 * tridiag::norm(system.b));
}

TEMPLATE_LIST_TEST_CASE("an absolute tolerance stands alone, or adds to the relative one", "", rule_solvers) {
  const auto steps = [](residua::stop_rule<float> stop) {
    return solve_chain<TestType>(t4(), stop).iterations;
  };
  const std::uint32_t just_above = steps({.absolute = 15.0001F});  // |b| is 15.
  CHECK(just_above == 0);
  CHECK(steps({.absolute = 14.9999F}) == 1);
  CHECK(steps({.relative = 0.5F, .absolute = 7.6F}) == 0);
  CHECK(steps({.relative = 0.5F, .absolute = 7.4F}) == 1);
}

TEMPLATE_LIST_TEST_CASE("one knot with its exact inverse takes one step", "", rule_solvers) {
  problem system{2, 1, {0, 0, 4, 1, 0, 0, 0, 0, 1, 3, 0, 0}, {}, {1, 2}, {0, 0}};
  system.Pinv = scaled(block_jacobi(system), 1);
  const auto found = TestType::template solve<float, 2, 1>(system, {});
  CHECK(found.status == solve_status::converged);
  CHECK(found.iterations == 1);
  CHECK(relative_error(found.x, {1.0 / 11, 7.0 / 11}) < 1e-6);
}

TEMPLATE_LIST_TEST_CASE("unsymmetric blocks, whatever the corners hold", "", rule_solvers) {
  const problem system = tridiag::random_problem(3, 5, GENERATE(1U, 2U, 3U));
  const auto found = TestType::template solve<float, 3, 5>(system, {.relative = 1e-6F});
  CHECK(found.status == solve_status::converged);
  CHECK(relative_error(found.x, dense_solution(system)) < 2e-5);
  CHECK(TestType::template solve<float, 3, 5>(with_corners(system, NAN), {.relative = 1e-6F}) == found);
}

TEMPLATE_LIST_TEST_CASE("heavy rows do not hide the error in the others", "", rule_solvers) {
  misleading::check_penalties(TestType{});
  misleading::check_heavy_block(TestType{});
  misleading::check_tie(TestType{});
}

TEMPLATE_LIST_TEST_CASE("a right x converges although its residual exceeds b", "", rule_solvers) {
  misleading::check_residual_above_b(TestType{});
}

TEMPLATE_LIST_TEST_CASE("a singular system with a load out of balance never converges", "[slow]",
                        rule_solvers) {
  misleading::check_singular_systems(TestType{});
}

TEMPLATE_LIST_TEST_CASE("a solve that diverges returns its best iterate", "", rule_solvers) {
  misleading::check_best_iterate(TestType{});
  misleading::check_divergence(TestType{});
}

TEMPLATE_LIST_TEST_CASE("a long plateau is not taken for stagnation", "[slow]", rule_solvers) {
  misleading::check_long_plateau(TestType{});
}

TEMPLATE_LIST_TEST_CASE("a guess is cleared from unknowns that no load reaches", "", rule_solvers) {
  const auto found = TestType::template solve<double, 1, 10>(misleading::lone_load(), {});
  misleading::check_lone_load(found.status, found.x);
}

TEMPLATE_LIST_TEST_CASE("a condition that is only a matter of scale is not taken for singular", "",
                        rule_solvers) {
  problem system = tridiag::pinned_chain(10, 0x1p70);
  system.b[4] = 1;
  system.Pinv = tridiag::diagonal_strips(values(10, 1));
  const auto found = solve_chain<TestType, 10, double>(system);
  CHECK(found.status == solve_status::converged);
  CHECK(relative_error(found.x, dense_solution(system)) < misleading::accuracy<double>);
}

}  // namespace hard_inputs
