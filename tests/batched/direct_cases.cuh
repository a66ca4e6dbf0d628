// The batched direct solver, on every path.
#pragma once

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <deque>
#include <tuple>
#include <utility>

#include "batched/batch_fixture.cuh"
#include "support/graph.hpp"
#include "support/solution_checks.hpp"

using unbounded_solvers = std::tuple<batch_tests::direct_cpu, batch_tests::direct_gpu,
                                     batch_tests::direct_spilled, batch_tests::direct_grid>;
using direct_solvers =
    decltype(std::tuple_cat(unbounded_solvers{}, std::tuple<batch_tests::direct_two_ended>{}));
#include "support/direct_solver_cases.hpp"

namespace batch_tests {

using tridiag::stiff_problem;
using solvers_of_many_knots = decltype(std::tuple_cat(direct_solvers{}, std::tuple<direct_cluster>{}));

template <class Route, class T>
void check_direct(int n, int knots, tridiag::problem (*make)(int, int, unsigned) = stiff_problem) {
  const std::vector members{with_corners(make(n, knots, 1), NAN), make(n, knots, 2)};
  batch_fixture<T> batch(Route::side, members);
  batched::solver<T> solver(batch.shape, Route::options());
  INFO(solver.explain());
  solver.solve(batch.required());
  const auto found = batch.read();
  for (std::size_t i = 0; i < members.size(); ++i) {
    tridiag::check_fully_refined<T>(members[i], found[i]);
    CHECK(found[i].iterations <= 3);  // Refinement would hide a wrong factor, but not so quickly.
  }
  solver.solve(batch.required());
  CHECK(batch.read() == found);
}

TEMPLATE_LIST_TEST_CASE("direct: every compiled size, and sizes between them", "", unbounded_solvers) {
  const auto [n, knots] = GENERATE(table<int, int>({{1, 1},
                                                    {4, 131},
                                                    {5, 64},
                                                    {8, 33},
                                                    {11, 31},
                                                    {14, 32},
                                                    {15, 17},
                                                    {23, 9},
                                                    {36, 8},
                                                    {41, 5},
                                                    {64, 5},
                                                    {67, 3}}));
  check_direct<TestType, float>(n, knots);
  check_direct<TestType, double>(n, knots);
}

TEST_CASE("direct: chains of every length meet in the middle") {
  const auto [n, knots] =
      GENERATE(table<int, int>({{1, 1}, {12, 2}, {9, 3}, {16, 4}, {15, 17}, {14, 32}, {13, 33}, {12, 47}}));
  check_direct<direct_two_ended, float>(n, knots);
  check_direct<direct_two_ended, double>(n, knots);
}

TEST_CASE("direct: a cluster of every compiled size, with whole and partial last chunks") {
  const auto [n, knots] =
      GENERATE(table<int, int>({{1, 9}, {4, 40}, {6, 24}, {7, 33}, {12, 31}, {13, 17}, {14, 32}, {16, 25}}));
  check_direct<direct_cluster, float>(n, knots);
  check_direct<direct_cluster, double>(n, knots);
}

TEST_CASE("direct: a cluster of every length", "[slow]") {
  for (int knots = 9; knots <= 140; ++knots) check_direct<direct_cluster, float>(10, knots);
  for (const auto& [n, knots] : {std::pair{4, 1000}, {6, 256}, {16, 129}}) {
    check_direct<direct_cluster, float>(n, knots);
    check_direct<direct_cluster, double>(n, knots);
  }
}

TEST_CASE("direct: a cluster names the same failed knot as one block, and its neighbours are unharmed",
          "[slow]") {
  constexpr int n = 9;
  constexpr int knots = 45;
  std::vector members(knots + 1, stiff_problem(n, knots, 1));
  for (int i = 0; i < knots; ++i) {
    for (const int knot : {i, (7 * i + 3) % knots}) matrix_entry(members[i], n * knot + 1, n * knot + 1) = -1;
  }
  const batched::options options = direct_cluster::options();
  batch_fixture<float> batch(backend::gpu, members);
  batched::solver<float>(batch.shape, options).solve(batch.required());
  const auto found = batch.read();
  const auto expected =
      route<backend::gpu, batched::path::resident, batched::method::cholesky>::solve_all<float>(members, {});
  for (int i = 0; i < knots; ++i) {
    CHECK(found[i].status == residua::solve_status::breakdown);
    CHECK(found[i].failed_knot == expected[i].failed_knot);
  }
  tridiag::check_fully_refined<float>(members.back(), found.back());
}

TEMPLATE_LIST_TEST_CASE("direct: every knot count", "[slow]", unbounded_solvers) {
  for (int knots = 1; knots <= 70; ++knots) check_direct<TestType, float>(2, knots);
  for (int knots = 1; knots <= 20; ++knots) check_direct<TestType, float>(18, knots);
}

TEMPLATE_LIST_TEST_CASE("direct: fronts too wide for shared memory", "[slow]", unbounded_solvers) {
  const auto [n, knots] = GENERATE(table<int, int>({{100, 6}, {128, 5}, {201, 4}}));
  check_direct<TestType, float>(n, knots);
  check_direct<TestType, double>(n, knots);
}

// Each block waits for others, so none may start before there is room for all.
TEST_CASE("direct: chains that run beside each other on several streams all finish", "[slow]") {
  const batched::options options = direct_grid::options();
  const std::vector members(8, stiff_problem(20, 64, 1));
  std::deque<batch_fixture<float>> batches;
  std::vector<batched::solver<float>> solvers;
  std::vector<decltype(support::make_stream(backend::gpu))> streams;
  for (int i = 0; i < 6; ++i) {
    solvers.emplace_back(batches.emplace_back(backend::gpu, members).shape, options);
    streams.push_back(support::make_stream(backend::gpu));
  }
  residua::check_cuda(cudaDeviceSynchronize(), "uploading");
  for (std::size_t turn = 0; turn < 120; ++turn)
    solvers[turn % 6].solve(batches[turn % 6].required(), {}, streams[turn % 6].get());
  residua::check_cuda(cudaDeviceSynchronize(), "solving");
  tridiag::check_fully_refined<float>(members[0], batches[0].read()[0]);
  for (auto& batch : batches) CHECK(batch.read() == std::vector(8, batches[0].read()[0]));
}

TEMPLATE_LIST_TEST_CASE("direct: ten thousand knots", "[slow]", unbounded_solvers) {
  check_direct<TestType, double>(6, 10'000);
  check_direct<TestType, float>(14, 10'000, tridiag::random_problem);
}

TEMPLATE_LIST_TEST_CASE("direct: the workspace stays within twice the size of S", "", unbounded_solvers) {
  const batched::options options = TestType::options();
  for (const batched::shape sizes : {batched::shape{8, 100'000}, {14, 10'000}, {14, 100'000}, {70, 1000}}) {
    CAPTURE(sizes.state_size, sizes.knots);
    // The factor of the float solver may be in double too.
    const std::size_t of_S = sizeof(double) * sizes.matrix_elements();
    CHECK(batched::solver<float>(sizes, options).workspace_bytes() < 2 * of_S);
    CHECK(batched::solver<double>(sizes, options).workspace_bytes() < 2 * of_S);
  }
}

TEMPLATE_LIST_TEST_CASE("direct: a guess that meets the tolerance is kept", "", direct_solvers) {
  std::vector members(3, tridiag::t4());
  members[0].guess = {1, 2, 3, 4.0078125};
  members[1].guess = {1, 2, 3, 5};
  members[2].guess[1] = NAN;
  batch_fixture<float> batch(TestType::side, members);
  batched::systems<float> memory = batch.required();
  memory.guess = batch.guess.span();
  batched::solver<float>(batch.shape, TestType::options()).solve(memory, {.relative = 1e-2F});
  const auto found = batch.read();
  CHECK(found[0].status == residua::solve_status::converged);
  CHECK(found[0].x == members[0].guess);
  check_solved(members[1], found[1], 1e-6);
  CHECK(found[2].status == residua::solve_status::non_finite);
}

TEMPLATE_TEST_CASE("direct: tiles keep their factor, and try a guess", "", direct_gpu, direct_spilled,
                   direct_grid) {
  const tridiag::problem first = stiff_problem(GENERATE(11, 19), 9, 1);
  tridiag::problem next = first;
  for (int row = 0; row < next.unknowns(); ++row) matrix_entry(next, row, row) *= 1 + 1e-4 * (row % 3);
  next.S = tridiag::scaled(next.S, 1);
  batched::options options = TestType::options();
  options.keep_factors = true;
  batch_fixture<float> before(backend::gpu, {first});
  batch_fixture<float> after(backend::gpu, {next});
  batched::solver<float> solver(before.shape, options);
  solver.solve(before.required());
  batched::systems<float> memory = after.required();
  memory.guess = before.x.span();
  solver.solve_with_kept_factors(memory, {.relative = 0, .max_iterations = 1});
  CHECK(after.read()[0].iterations == 1);
  solver.solve_with_kept_factors(memory);
  tridiag::check_fully_refined<float>(next, after.read()[0]);
  solver.solve(memory);
  tridiag::check_fully_refined<float>(next, after.read()[0]);
}

TEMPLATE_LIST_TEST_CASE("direct: kept factors precondition the next systems", "", solvers_of_many_knots) {
  const tridiag::problem first = stiff_problem(6, 70, 1);
  tridiag::problem next = first;
  for (int row = 0; row < next.unknowns(); ++row) matrix_entry(next, row, row) *= 1 + 1e-3 * (row % 3);
  next.S = tridiag::scaled(next.S, 1);
  tridiag::problem broken = first;
  matrix_entry(broken, 9, 9) = -1;

  batched::options options = TestType::options();
  options.keep_factors = true;
  batch_fixture<float> before(TestType::side, {first, broken});
  batch_fixture<float> after(TestType::side, {next, next});
  batched::solver<float> solver(before.shape, options);

  solver.solve_with_kept_factors(after.required());  // There are none yet.
  const tridiag::outcome fresh = after.read()[0];
  tridiag::check_fully_refined<float>(next, fresh);

  solver.solve(before.required());
  batched::systems<float> memory = after.required();
  memory.guess = before.x.span();
  solver.solve_with_kept_factors(memory);
  const auto found = after.read();
  tridiag::check_fully_refined<float>(next, found[0]);
  CHECK(found[0].iterations > fresh.iterations + 1);
  CHECK(found[0].iterations < 30);
  CHECK(found[1] == fresh);  // Its last factor failed, so it was factored again.

  // A factor that overstates S makes every correction look small. One of another system is soon given up.
  tridiag::problem overstated = next;
  overstated.S = tridiag::scaled(next.S, 1e4);
  batch_fixture<float> misleading(TestType::side, {overstated, stiff_problem(6, 70, 2)});
  solver.solve(after.required(), {.max_iterations = 0});
  solver.solve(misleading.required());
  memory.guess = memory.x;
  solver.solve_with_kept_factors(memory);
  for (const tridiag::outcome& recovered : after.read()) {
    tridiag::check_fully_refined<float>(next, recovered);
    CHECK(recovered.iterations <= 8 + 3);
  }
}

TEMPLATE_LIST_TEST_CASE("direct: a kept factor does not hide a state whose weight has fallen", "[slow]",
                        solvers_of_many_knots) {
  const auto [weight, springs] =
      GENERATE(table<double, double>({{1e-6, 0}, {1e-6, 1e-3}, {1e-6, 1}, {1e-20, 0}}));
  const tridiag::problem next = tridiag::weighted_states(32, weight, springs);
  batched::options options = TestType::options();
  options.keep_factors = true;
  batch_fixture<float> before(TestType::side, {tridiag::weighted_states(32, 100, springs)});
  batch_fixture<float> after(TestType::side, {next});
  batched::solver<float> solver(before.shape, options);
  solver.solve(before.required());
  solver.solve_with_kept_factors(after.required());
  tridiag::check_fully_refined<float>(next, after.read()[0]);
}

TEST_CASE("direct: a cluster finds a singular or unsymmetric system", "[slow]") {
  direct_cluster::options();
  misleading::check_free_chains<float>(direct_cluster{});
  misleading::check_free_chains<double>(direct_cluster{});
  misleading::check_penalties(direct_cluster{});
  CHECK(direct_cluster::solve<double>(misleading::convected_chain(), {}).status ==
        residua::solve_status::not_symmetric);
}

TEMPLATE_LIST_TEST_CASE("direct: a kept factor that makes x overflow is given up", "", direct_solvers) {
  const tridiag::problem healthy = stiff_problem(3, 5, 1);
  tridiag::problem tiny = healthy;
  tiny.S = tridiag::scaled(healthy.S, GENERATE(1e-20, 1e-30, 1e-34));
  batched::options options = TestType::options();
  options.keep_factors = true;
  batch_fixture<float> before(TestType::side, {tiny});
  batch_fixture<float> after(TestType::side, {healthy});
  batched::solver<float> solver(before.shape, options);
  solver.solve(before.required(), {.max_iterations = 0});
  solver.solve_with_kept_factors(after.required());
  tridiag::check_fully_refined<float>(healthy, after.read()[0]);
}

TEMPLATE_LIST_TEST_CASE("direct: a low limit does not keep a useless factor", "", solvers_of_many_knots) {
  const tridiag::problem system = tridiag::random_problem(6, 70, 1);
  batched::options options = TestType::options();
  options.keep_factors = true;
  batch_fixture<float> before(TestType::side, {stiff_problem(6, 70, 2)});
  batch_fixture<float> after(TestType::side, {system});
  batched::solver<float> solver(before.shape, options);
  solver.solve(before.required());

  solver.solve_with_kept_factors(after.required(), {.relative = 0, .max_iterations = 3});
  CHECK(after.read()[0].relative_residual > 1e-2);  // A fixed budget is spent on the kept factor.

  const std::uint32_t limit = GENERATE(0, 1, 3, 8);
  solver.solve_with_kept_factors(after.required(), {.relative = 1e-5F, .max_iterations = limit});
  check_solved(system, after.read()[0], 1e-5);
  CHECK(after.read()[0].iterations == limit / 2);
}

TEMPLATE_LIST_TEST_CASE("direct: a factor that fails after stale steps reports those steps", "",
                        solvers_of_many_knots) {
  tridiag::problem broken = stiff_problem(6, 70, 2);
  matrix_entry(broken, 9, 9) = -1;

  batched::options options = TestType::options();
  options.keep_factors = true;
  batch_fixture<float> before(TestType::side, {stiff_problem(6, 70, 1)});
  batch_fixture<float> after(TestType::side, {broken});
  batched::solver<float> solver(before.shape, options);

  solver.solve(before.required());
  solver.solve_with_kept_factors(after.required());
  const tridiag::outcome found = after.read()[0];
  CHECK(found.status == residua::solve_status::breakdown);
  CHECK(found.failed_knot == 1);
  CHECK(found.iterations == 8);
  CHECK(found.x == tridiag::values(broken.b.size()));

  solver.solve_with_kept_factors(after.required());  // The failed factor is not tried.
  CHECK(after.read()[0].iterations == 0);
}

TEMPLATE_LIST_TEST_CASE("direct: an x as good as float can hold succeeds, however large its residual",
                        "[slow]", unbounded_solvers) {
  constexpr int knots = 5000;
  tridiag::values b;
  for (int i = 0; i < knots; ++i) b.push_back(static_cast<float>(std::sin(3.0 * i / knots)));
  const tridiag::problem system = tridiag::scalar_chain(-1, 2, b);
  const auto found = TestType::template solve<float>(system, {});
  CHECK(found.status == residua::solve_status::converged);
  CHECK(found.relative_residual > 1.0 / 16);
  CHECK(tridiag::relative_error(found.x, TestType::template solve<double>(system, {}).x) < 1e-7);
}

TEMPLATE_LIST_TEST_CASE("direct: a singular system never succeeds, and b survives a failed pivot", "[slow]",
                        solvers_of_many_knots) {
  // A Laplacian with free ends and integer weights is exactly singular, but its last pivot rounds either way.
  std::vector<tridiag::problem> members;
  for (int member = 0; member < 24; ++member) {
    tridiag::problem system = tridiag::scalar_chain(0, 0, tridiag::values(20, 1));
    for (int i = 1; i < 20; ++i) {
      const double weight = member == 0 ? 1 : 1 + (i * i + 7 * member * i) % 29;
      matrix_entry(system, i, i) += weight;
      matrix_entry(system, i - 1, i - 1) += weight;
      matrix_entry(system, i, i - 1) = matrix_entry(system, i - 1, i) = -weight;
    }
    members.push_back(system);
  }
  batch_fixture<float> batch(TestType::side, members);
  batched::systems<float> memory = batch.required();
  memory.x = batch.b.span();
  batched::solver<float>(batch.shape, TestType::options()).solve(memory);
  int failed_pivots = 0;
  for (std::size_t i = 0; const tridiag::outcome& found : batch.read()) {
    CHECK(found.status != residua::solve_status::converged);
    if (found.failed_knot != residua::no_knot) CHECK(batch.b.read()[20 * i] == 1);
    failed_pivots += found.failed_knot != residua::no_knot ? 1 : 0;
    ++i;
  }
  CHECK(failed_pivots > 0);
  CHECK(failed_pivots < 24);
}

}  // namespace batch_tests
