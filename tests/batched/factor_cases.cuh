// Factoring apart from solving, one matrix for a whole batch, and sides.
#pragma once

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstddef>
#include <vector>

#include "batched/batch_fixture.cuh"
#include "support/counting_resource.hpp"
#include "support/solution_checks.hpp"

namespace batch_tests {

// Systems with the matrix of the first.
inline std::vector<tridiag::problem> with_one_matrix(const tridiag::problem& first, unsigned count) {
  std::vector members(count, first);
  for (unsigned i = 1; i < count; ++i) members[i].b = tridiag::random_problem(first.n, first.knots, 10 + i).b;
  return members;
}

template <class T>
batched::systems<T> sharing_first_matrix(batch_fixture<T>& batch) {
  batch.shape.shares_matrix = true;
  batched::systems<T> memory = batch.required();
  memory.S = memory.S.first(batch.shape.matrix_elements());
  return memory;
}

template <class Route, class T>
void check_factoring_apart(int n, int knots) {
  CAPTURE(n, knots, sizeof(T));
  std::vector members{tridiag::stiff_problem(n, knots, 1), tridiag::stiff_problem(n, knots, 2)};
  matrix_entry(members[1], 2 * n, 2 * n) = -1;
  batched::options options = Route::options();
  options.keep_factors = true;
  batch_fixture<T> first(Route::side, members);
  batched::solver<T> solver(first.shape, options);
  solver.factor(first.S.span());
  for (const unsigned seed : {3U, 4U}) {
    members[0].b = tridiag::random_problem(n, knots, seed).b;
    batch_fixture<T> batch(Route::side, members);
    solver.solve_factored(batch.required());
    const auto found = batch.read();
    tridiag::check_fully_refined<T>(members[0], found[0]);
    CHECK(found[0].iterations <= 3);
    CHECK(found[1].status == residua::solve_status::breakdown);
    CHECK(found[1].failed_knot == 2);
  }

  // It is the kept factor that solves: one pass with that of 2 S gives half of x.
  members[0].S = tridiag::scaled(members[0].S, 0.5);
  batch_fixture<T> halved(Route::side, members);
  solver.solve_factored(halved.required(), {.max_iterations = 0});
  CHECK(std::abs(halved.read()[0].relative_residual - 0.5) < 0.05);
}

template <class Route, class T>
void check_shared_matrix(int n, int knots, unsigned count) {
  CAPTURE(n, knots, count, sizeof(T));
  const auto members = with_one_matrix(tridiag::stiff_problem(n, knots, 1), count);
  const batched::options options = Route::options();
  batch_fixture<T> batch(Route::side, members);
  const batched::systems<T> memory = sharing_first_matrix(batch);
  batched::solver<T>(batch.shape, options).solve(memory);
  const auto found = batch.read();
  for (const unsigned i : {0U, 1U, count - 1}) tridiag::check_fully_refined<T>(members[i], found[i]);
}

TEMPLATE_TEST_CASE("one factorisation serves later solves", "", direct_cpu, direct_gpu, direct_spilled,
                   direct_grid) {
  const auto [n, knots] = GENERATE(table<int, int>({{5, 20}, {14, 9}, {21, 5}, {33, 4}}));
  check_factoring_apart<TestType, float>(n, knots);
  check_factoring_apart<TestType, double>(n, knots);
  check_shared_matrix<TestType, float>(n, knots, 3);
  check_shared_matrix<TestType, double>(n, knots, 3);
}

TEMPLATE_TEST_CASE("one factorisation serves later solves in the lanes", "", direct_two_ended,
                   direct_cluster) {
  check_factoring_apart<TestType, float>(13, 19);
  check_shared_matrix<TestType, double>(13, 19, 3);
}

TEMPLATE_TEST_CASE("a batch that fills the device shares one factor", "[slow]", direct_cpu, direct_gpu) {
  check_shared_matrix<TestType, float>(GENERATE(4, 18), 6, 1500);
}

TEMPLATE_TEST_CASE("PCG shares one matrix and its preconditioner", "", cpu, gpu) {
  const auto members = with_one_matrix(tridiag::random_problem(5, 9, 1), 3);
  const batched::options options = TestType::options();
  batch_fixture<float> batch(TestType::side, members);
  batched::systems<float> memory = sharing_first_matrix(batch);
  backend_array<std::uint8_t> skip(TestType::side, std::vector{1, 0, 0});
  memory.skip = skip.span();
  batched::solver<float>(batch.shape, options).solve(memory);
  const auto found = batch.read();
  CHECK(found[0].status == residua::solve_status::skipped);
  check_solved(members[2], found[2], 1e-5);
}

TEST_CASE("solving with a factor that may not be there is refused") {
  using Catch::Matchers::ContainsSubstring;
  batch_fixture<float> batch(backend::cpu, with_one_matrix(tridiag::t4(), 2));
  const residua::on_host side;
  CHECK_THROWS_WITH(batched::solver<float>(batch.shape, side).factor(batch.S.span()),
                    ContainsSubstring("keep_factors"));

  batched::solver<float> solver(batch.shape, side, {.keep_factors = true});
  CHECK_THROWS_WITH(solver.solve_factored(batch.required()), ContainsSubstring("must follow factor"));
  CHECK_THROWS_WITH(solver.factor(batch.b.span()), ContainsSubstring("S has 8 elements"));
  solver.solve(batch.required());
  CHECK_NOTHROW(solver.solve_factored(batch.required()));
  batched::systems<float> guessed = batch.required();
  guessed.guess = guessed.x;
  solver.solve(guessed, {.relative = 1e-3F});
  CHECK_THROWS_WITH(solver.solve_factored(batch.required()), ContainsSubstring("must follow factor"));

  const batched::systems<float> shared = sharing_first_matrix(batch);
  batched::solver<float> sharing(batch.shape, side);
  CHECK_THROWS_WITH(sharing.solve(batch.required()), ContainsSubstring("and one matrix needs"));
  CHECK_THROWS_WITH(sharing.solve_with_kept_factors(shared), ContainsSubstring("a matrix for each system"));
}

TEMPLATE_TEST_CASE("a solver takes its workspace from its side's resource, when it is built", "", direct_cpu,
                   direct_gpu) {
  TestType::options();
  const tridiag::problem system = tridiag::stiff_problem(18, 9, 1);
  batch_fixture<float> batch(TestType::side, {system});
  counting_resource pool(TestType::side);
  {
    auto solver = TestType::side == backend::cpu
                      ? batched::solver<float>(batch.shape, residua::on_host{&pool})
                      : batched::solver<float>(batch.shape, residua::on_device{.memory = &pool});
    CHECK(pool.bytes == solver.workspace_bytes());
    CHECK(solver.workspace_bytes() > 0);
    const std::size_t allocations = pool.allocations;
    solver.solve_async(batch.required());
    tridiag::check_fully_refined<float>(system, batch.read()[0]);
    CHECK(pool.allocations == allocations);
  }
  CHECK(pool.bytes == 0);
}

}  // namespace batch_tests
