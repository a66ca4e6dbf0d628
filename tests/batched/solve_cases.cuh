// What the batched solver computes, on every path.
#pragma once

#include <algorithm>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstdint>
#include <limits>
#include <tuple>

#include "batched/batch_fixture.cuh"
#include "support/solution_checks.hpp"

using rule_solvers = std::tuple<batch_tests::cpu, batch_tests::resident, batch_tests::streamed,
                                batch_tests::spilled, batch_tests::cluster, batch_tests::grid>;
#include "support/hard_input_cases.hpp"

namespace batch_tests {

using batched::preconditioner;
using residua::solve_status;
using tridiag::random_problem;

template <class Route, class T>
void check_shape(int n, int knots) {
  const std::vector members{with_corners(random_problem(n, knots, 1), NAN), random_problem(n, knots, 2)};
  batch_fixture<T> batch(Route::side, members);
  batched::solver<T> solver(batch.shape, Route::options());
  INFO(solver.explain());
  solver.solve(batch.required(), {.relative = tridiag::tight<T>});
  const auto found = batch.read();
  for (std::size_t i = 0; i < members.size(); ++i) check_solved(members[i], found[i], tridiag::tight<T>);
  solver.solve(batch.required(), {.relative = tridiag::tight<T>});
  CHECK(batch.read() == found);
}

TEMPLATE_LIST_TEST_CASE("sizes between the compiled ones are right, and repeat bit for bit", "",
                        rule_solvers) {
  const auto [n, knots] =
      GENERATE(table<int, int>({{1, 2}, {2, 19}, {7, 33}, {13, 17}, {14, 20}, {17, 5}, {31, 2}}));
  check_shape<TestType, float>(n, knots);
  check_shape<TestType, double>(n, knots);
}

TEMPLATE_TEST_CASE("wide states", "", cpu, gpu) {
  const int n = GENERATE(33, 64, 67);
  check_shape<TestType, float>(n, 1);
  check_shape<TestType, float>(n, 3);
  check_shape<TestType, double>(n, 3);
}

template <class T, int... StateSizes, class Tiers>
void check_limits(std::integer_sequence<int, StateSizes...> /*sizes*/, Tiers tiers, int blocks) {
  for (const int n : {StateSizes...}) {
    for (const int knots : tiers(sizeof(T), n)) {
      if (knots == 0) continue;
      check_shape<gpu, T>(n, blocks * knots);
      check_shape<gpu, T>(n - 1, blocks * knots + 1);
    }
  }
}

TEMPLATE_TEST_CASE("every resident kernel at its limit, and one knot past it", "[slow]", float, double) {
  check_limits<TestType>(batched::detail::resident_sizes<0>{}, batched::detail::knot_tiers, 1);
}

TEMPLATE_TEST_CASE("every cluster kernel at its limit, and one knot past it", "[slow]", float, double) {
  check_limits<TestType>(batched::detail::cluster_sizes<0>{}, batched::detail::cluster_tiers,
                         batched::detail::max_cluster_blocks);
}

TEST_CASE("a cluster is chosen just where both the GPU and the compiled code have clusters") {
  const batched::solver<double> solver({14, 32, 1}, direct_gpu::options());
  CHECK((solver.path_name() == "cluster") == support::runs_clusters());
}

TEMPLATE_TEST_CASE("several systems, each on several blocks", "", cluster, grid) {
  check_shape<TestType, float>(5, 301);
}

TEMPLATE_TEST_CASE("long horizons opt in to shared memory, spill or spread", "[slow]", cpu, gpu, spilled) {
  for (const int knots : {128, 512}) check_shape<TestType, double>(14, knots);
}

TEMPLATE_TEST_CASE("ten thousand knots", "[slow]", cpu, gpu) { check_shape<TestType, float>(3, 10'000); }

TEMPLATE_TEST_CASE("each preconditioner is the one that it names", "", cpu, gpu) {
  const auto kind = GENERATE(preconditioner::stair, preconditioner::jacobi, preconditioner::none);
  const int n = GENERATE(1, 6, 9, 17, 33);
  const tridiag::problem system = with_corners(random_problem(n, 35, 3), NAN);
  tridiag::values expected = kind == preconditioner::stair ? symmetric_stair(system) : block_jacobi(system);
  if (kind == preconditioner::none) {
    std::ranges::fill(expected, 0);
    for (int row = 0; row < system.unknowns(); ++row) expected[row * 3 * n + n + row % n] = 1;
  }

  batch_fixture<double> batch(TestType::side, {random_problem(n, 35, 4), system});
  batched::solver<double> given(batch.shape, TestType::options(preconditioner::given));
  given.build_preconditioner(kind, batch.Pinv.span(), batch.S.span());
  const tridiag::values& both = batch.Pinv.read();
  CHECK(tridiag::relative_error({both.begin() + std::ssize(expected), both.end()}, expected) < 1e-14);

  batched::systems<double> memory = batch.required();
  batched::solver<double>(batch.shape, TestType::options(kind)).solve(memory, {.relative = 0.1});
  const auto formed_inside = batch.read();
  check_solved(system, formed_inside[1], 0.1);
  memory.Pinv = batch.Pinv.span();
  given.solve(memory, {.relative = 0.1});
  CHECK(batch.read() == formed_inside);
}

TEMPLATE_TEST_CASE("a state that no equation uses does not spoil the preconditioner", "", cpu, gpu) {
  tridiag::problem system = tridiag::scalar_chain(0, 2, {4, GENERATE(0.0, 1.0)});
  system.S = tridiag::diagonal_strips({2, 0});
  batch_fixture<float> batch(TestType::side, {system});
  batched::solver<float> solver(batch.shape, TestType::options());
  solver.solve(batch.required());
  const tridiag::outcome found = batch.read()[0];
  CHECK((found.status == solve_status::converged) == (system.b[1] == 0));
  if (system.b[1] == 0) CHECK(found.x == tridiag::values{2, 0});
}

// Good, b = 0, NaN and indefinite, over and over.
inline std::vector<tridiag::problem> mixed_batch(std::size_t count) {
  std::vector kinds(4, tridiag::t4());
  kinds[1].b = tridiag::values(4);
  kinds[2].S[4] = NAN;
  kinds[3] = tridiag::scalar_chain(0, 1, {1, 1, 1, 1});
  kinds[3].S = tridiag::diagonal_strips({1, -1, 1, -1});
  std::vector<tridiag::problem> members(count);
  for (std::size_t i = 0; i < count; ++i) members[i] = kinds[i % 4];
  return members;
}

template <class Route>
void check_mixed_batch(std::size_t count) {
  const auto members = mixed_batch(count);
  batch_fixture<float> batch(Route::side, members);
  batched::solver<float> solver(batch.shape, Route::options());
  solver.solve(batch.required());
  const auto found = batch.read();

  batch_fixture<float> alone(Route::side, {members[0]});
  batched::solver<float>(alone.shape, Route::options()).solve(alone.required());
  const tridiag::outcome good = alone.read()[0];
  check_solved(members[0], good, 1e-5);

  const solve_status expected[] = {solve_status::converged, solve_status::converged, solve_status::non_finite,
                                   solve_status::breakdown};
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const bool as_alone = i % 4 == 0 ? found[i] == good : found[i].iterations == 0;
    wrong += found[i].status == expected[i % 4] && as_alone ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEMPLATE_TEST_CASE("no system affects another", "", cpu, resident, streamed, spilled, cluster, grid,
                   direct_cpu, direct_gpu, direct_spilled, direct_grid) {
  check_mixed_batch<TestType>(9);
}
TEMPLATE_TEST_CASE("no system affects another in a batch of 70,000", "[slow]", cpu, resident, streamed,
                   spilled, cluster, direct_cpu, direct_gpu, direct_spilled) {
  check_mixed_batch<TestType>(70'000);
}

TEMPLATE_LIST_TEST_CASE("per-system rules and the skip mask", "", rule_solvers) {
  const tridiag::problem system = random_problem(5, 12, 4);
  using rule = residua::stop_rule<double>;
  backend_array<rule> rules(TestType::side, std::vector<rule>{{.relative = 1e-2},
                                                              {.relative = 1e-12},
                                                              {},
                                                              {.max_iterations = 2},
                                                              {.relative = NAN},
                                                              {.relative = -1e-3, .absolute = 1},
                                                              {.relative = 1e-3, .absolute = -1e-6}});
  backend_array<std::uint8_t> skip(TestType::side, std::vector<std::uint8_t>{0, 0, 255, 0, 0, 0, 0});
  batch_fixture<double> batch(TestType::side, std::vector(7, system));
  batched::systems<double> memory = batch.required();
  memory.stop_rules = rules.span();
  memory.skip = skip.span();
  batched::solver<double> solver(batch.shape, TestType::options());
  solver.solve(memory, {.max_iterations = 0});

  const auto found = batch.read();
  check_solved(system, found[0], 1e-2);
  CHECK(found[0].relative_residual > 1e-4);
  check_solved(system, found[1], 1e-12);
  CHECK(found[2].status == solve_status::skipped);
  CHECK(found[2].x == tridiag::values(60, 7));
  CHECK(std::isnan(found[2].residual));
  CHECK(found[3].status == solve_status::iteration_limit);
  CHECK(found[3].iterations == 2);
  for (const std::size_t invalid : {4, 5, 6}) CHECK(found[invalid].status == solve_status::non_finite);
}

TEMPLATE_LIST_TEST_CASE("x may be the guess, or b", "", rule_solvers) {
  const tridiag::problem system = random_problem(5, 12, 5);
  batch_fixture<float> batch(TestType::side, {system, system});
  batched::solver<float> solver(batch.shape, TestType::options(preconditioner::given));
  batched::systems<float> memory = batch.complete();
  solver.solve(memory);
  const std::vector<float> apart = batch.x.read();
  check_solved(system, batch.read()[1], 1e-5);

  auto& shared = GENERATE(true, false) ? batch.guess : batch.b;
  memory.x = shared.span();
  solver.solve(memory);
  CHECK(shared.read() == apart);
}

TEMPLATE_TEST_CASE("a state size fixed at compile time", "", cpu, gpu, direct_cpu, direct_gpu) {
  const tridiag::problem system = random_problem(41, GENERATE(2, 12), 6);
  batch_fixture<float> batch(TestType::side, {system});
  batched::solver<float, 41> solver(batch.shape, TestType::options());
  solver.solve(batch.required());
  check_solved(system, batch.read()[0], 1e-5);
  CHECK_THROWS_AS((batched::solver<float, 41>({40, 2}, TestType::options())), residua::usage_error);
}

// In the size above, whose kernels this file compiles anyway.
TEMPLATE_TEST_CASE("a solver with one method in its type gives the bits of one with both", "", cpu, gpu) {
  using batched::method;
  const tridiag::problem system = random_problem(41, GENERATE(2, 12), 6);
  const batched::options automatic{.backend = TestType::options().backend};
  batch_fixture<float> batch(TestType::side, {system});
  const auto check = [&](auto alone, method named) {
    batch_fixture<float> expected(TestType::side, {system});
    batched::solver<float, 41> both(batch.shape, {.backend = TestType::side, .method = named});
    both.solve(expected.required());
    alone.solve(batch.required());
    check_solved(system, batch.read()[0], 1e-5);
    CHECK(batch.read() == expected.read());
    CHECK(alone.explain() == both.explain());
    CHECK(alone.workspace_bytes() == both.workspace_bytes());
  };
  check(batched::solver<float, 41, method::cholesky>(batch.shape, automatic), method::cholesky);
  check(batched::solver<float, 41, method::pcg>(batch.shape, automatic), method::pcg);
}

// In 14 states, whose Cholesky kernels choice_cases.cuh compiles anyway.
TEST_CASE("a solver with a path in its type gives the bits of one whose options force it") {
  using batched::method, batched::path;
  REQUIRE_GPU();
  const auto check = [&]<std::uint32_t States, method Method, path Path>() {
    const tridiag::problem system = random_problem(States, 4, 6);
    batch_fixture<float> batch(backend::gpu, {system}), expected(backend::gpu, {system});
    batched::solver<float, States, Method>(batch.shape, residua::on_device{}, {.path = Path})
        .solve(expected.required());
    using named = batched::solver<float, States, Method, Path>;
    named(batch.shape, residua::on_device{}).solve(batch.required());
    check_solved(system, batch.read()[0], 1e-5);
    CHECK(batch.read() == expected.read());
    CHECK_THROWS_WITH(named(batch.shape, residua::on_device{}, {.path = path::cluster}),
                      Catch::Matchers::ContainsSubstring("its type names one path"));
  };
  check.operator()<14, method::cholesky, path::resident>();
  check.operator()<14, method::cholesky, path::two_ended>();
  check.operator()<14, method::cholesky, path::grid>();
  check.operator()<41, method::pcg, path::streamed>();
}

}  // namespace batch_tests
