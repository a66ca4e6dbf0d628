// A solver that works in its caller's bytes.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "batched/batch_fixture.cuh"
#include "batched/factor_cases.cuh"
#include "support/counting_resource.hpp"
#include "support/cuda_handles.hpp"
#include "support/graph.hpp"
#include "support/solution_checks.hpp"

namespace batch_tests {

using Catch::Matchers::ContainsSubstring;

inline batched::options borrowing(batched::options options, bool keep_factors) {
  options.keep_factors = keep_factors;
  options.borrows_workspace = true;
  return options;
}

inline backend_array<std::byte> junk(backend side, std::size_t bytes, int value = 0x3f) {
  return {side, std::vector(bytes, static_cast<std::byte>(value))};
}

// The loan has the least alignment that is allowed, and guards on both sides.
template <class Route, class T>
void check_junk_changes_nothing(int n, int knots, bool shares_matrix, bool keep_factors) {
  CAPTURE(n, knots, shares_matrix, keep_factors, sizeof(T));
  batched::options options = Route::options();
  options.keep_factors = keep_factors;
  const auto members = with_one_matrix(tridiag::random_problem(n, knots, 1), 3);
  const auto solved = [&](auto solve) {
    batch_fixture<T> batch(Route::side, members);
    const batched::systems<T> memory = shares_matrix ? sharing_first_matrix(batch) : batch.required();
    solve(batch.shape, memory);
    for (const auto& result : batch.results.read()) CHECK(result.converged());
    return std::vector<T>(batch.x.read());
  };
  const auto expected = solved([&](const batched::shape& shape, const auto& memory) {
    batched::solver<T>(shape, options).solve(memory);
  });
  for (const int value : {0x00, 0x3f, 0xff}) {
    CAPTURE(value);
    CHECK(expected == solved([&](const batched::shape& shape, const auto& memory) {
            batched::solver<T> solver(shape, borrowing(options, keep_factors));
            auto bytes = junk(Route::side, solver.workspace_bytes() + 32, value);
            solver.use_workspace(bytes.span().subspan(16, solver.workspace_bytes()));
            solver.solve(memory);
            const std::vector<std::byte>& after = bytes.read();
            const std::vector guard(16, static_cast<std::byte>(value));
            CHECK(std::equal(guard.begin(), guard.end(), after.begin()));
            CHECK(std::equal(guard.begin(), guard.end(), after.rbegin()));
          }));
  }
}

// Two solves, and then the factor of each, from a copy and in another solver.
template <class Route, class T>
void check_factors_travel(int n, int knots) {
  CAPTURE(n, knots, sizeof(T));
  const batched::options options = borrowing(Route::options(), true);
  const batched::shape shape{static_cast<std::uint32_t>(n), static_cast<std::uint32_t>(knots)};
  batched::solver<T> first(shape, options), second(shape, options);
  std::vector<std::vector<std::byte>> kept;
  for (const unsigned seed : {0U, 1U}) {
    batch_fixture<T> batch(Route::side, {tridiag::stiff_problem(n, knots, seed + 1)});
    auto bytes = junk(Route::side, first.workspace_bytes());
    first.use_workspace(bytes.span());
    if (seed == 0) {
      first.solve(batch.required());
    } else {
      first.factor(batch.S.span());
    }
    kept.push_back(bytes.read());
  }
  for (const unsigned seed : {0U, 1U}) {
    tridiag::problem system = tridiag::stiff_problem(n, knots, seed + 1);
    system.b = tridiag::random_problem(n, knots, 7).b;
    backend_array<std::byte> copy(Route::side, kept[seed]);
    second.use_factored_workspace(copy.span());
    batch_fixture<T> batch(Route::side, {system});
    second.solve_factored(batch.required());
    tridiag::check_fully_refined<T>(system, batch.read()[0]);

    // It does not factor: one pass with the factor of 2 S gives half of x.
    system.S = tridiag::scaled(system.S, 0.5);
    batch_fixture<T> halved(Route::side, {system});
    second.solve_factored(halved.required(), {.max_iterations = 0});
    CHECK(std::abs(halved.read()[0].relative_residual - 0.5) < 0.05);
  }
}

TEMPLATE_TEST_CASE("junk in a lent workspace changes no bit", "[lent]", direct_cpu, direct_gpu,
                   direct_spilled, direct_grid, cpu, gpu, spilled, grid) {
  const auto [n, knots] = GENERATE(table<int, int>({{5, 200}, {14, 32}, {33, 8}}));
  const bool shares_matrix = GENERATE(false, true);
  check_junk_changes_nothing<TestType, float>(n, knots, shares_matrix, false);
  check_junk_changes_nothing<TestType, double>(n, knots, shares_matrix,
                                               TestType::options().method != batched::method::pcg);
}

TEMPLATE_TEST_CASE("factors travel with a lent workspace", "[lent]", direct_cpu, direct_gpu, direct_spilled,
                   direct_grid) {
  const auto [n, knots] = GENERATE(table<int, int>({{5, 20}, {14, 9}, {21, 5}, {33, 4}}));
  check_factors_travel<TestType, float>(n, knots);
  check_factors_travel<TestType, double>(n, knots);
}

TEMPLATE_TEST_CASE("the paths in the lanes work in a lent workspace", "[lent]", direct_two_ended,
                   direct_cluster) {
  check_junk_changes_nothing<TestType, float>(13, 19, false, true);
  check_factors_travel<TestType, double>(13, 19);
}

TEMPLATE_TEST_CASE("a workspace that is lent anew has no factors", "[lent]", direct_cpu, direct_gpu) {
  const batched::options options = borrowing(TestType::options(), true);
  const bool skips_first = GENERATE(false, true);
  const tridiag::problem system = tridiag::random_problem(5, 20, 1);
  batch_fixture<double> batch(TestType::side, {system});
  batched::solver<double> solver(batch.shape, options);
  auto bytes = junk(TestType::side, solver.workspace_bytes());

  // Were this factor of another matrix kept, one step with it would not converge.
  batch_fixture<double> other(TestType::side, {tridiag::random_problem(5, 20, 2)});
  solver.use_workspace(bytes.span());
  solver.solve(other.required());
  solver.use_workspace(bytes.span());
  CHECK_THROWS_WITH(solver.solve_factored(batch.required()), ContainsSubstring("must follow factor"));
  backend_array<std::uint8_t> skip(TestType::side, std::vector{1});
  batched::systems<double> skipping = batch.required();
  skipping.skip = skip.span();
  if (skips_first) solver.solve(skipping);
  solver.solve_with_kept_factors(batch.required(), {.relative = 0, .max_iterations = 1});
  CHECK(batch.read()[0].relative_residual < 1e-12);
}

TEMPLATE_TEST_CASE("a workspace that will not do is refused", "[lent]", direct_cpu, direct_gpu) {
  const batched::options options = TestType::options();
  batch_fixture<float> batch(TestType::side, {tridiag::random_problem(5, 9, 1)});
  batched::solver<float> solver(batch.shape, borrowing(options, true));
  const std::size_t needed = solver.workspace_bytes();
  auto bytes = junk(TestType::side, needed + 16);
  CHECK_THROWS_WITH(batched::solver<float>(batch.shape, options).use_workspace(bytes.span()),
                    ContainsSubstring("not planned with borrows_workspace"));
  CHECK_THROWS_WITH(solver.factor(batch.S.span()), ContainsSubstring("use_workspace must come first"));
  CHECK_THROWS_WITH(solver.use_workspace(bytes.span().subspan(8)), ContainsSubstring("not aligned to 16"));

  solver.use_workspace(bytes.span());
  batched::systems<float> inside = batch.required();
  inside.x = {reinterpret_cast<float*>(bytes.span().data()), inside.x.size()};
  CHECK_THROWS_WITH(solver.solve(inside), ContainsSubstring("the workspace overlaps x"));
  CHECK_THROWS_WITH(solver.use_workspace(bytes.span().first(needed - 1)),
                    ContainsSubstring("but it needs " + std::to_string(needed)));
  CHECK_THROWS_WITH(solver.solve(batch.required()), ContainsSubstring("use_workspace must come first"));

  // To the CPU this looks as a device's memory does, and to a GPU as freed memory.
  void* const closed = mmap(nullptr, needed, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(closed != MAP_FAILED);
  const auto solve_there = [&] {
    solver.use_workspace({static_cast<std::byte*>(closed), needed});
    solver.solve(batch.required());
  };
  CHECK_THROWS_WITH(solve_there(), ContainsSubstring("the workspace points to"));
  munmap(closed, needed);
}

TEST_CASE("a graph needs only the workspace that it was lent, and clears that itself", "[lent]") {
  const batched::options options = borrowing(direct_grid::options(), true);
  const auto [n, knots] = GENERATE(table<int, int>({{5, 200}, {14, 32}}));
  const tridiag::problem system = tridiag::random_problem(n, knots, 1);
  batch_fixture<float> batch(backend::gpu, {system});
  const support::owned_stream stream = support::make_stream(backend::gpu);
  counting_resource pool(backend::gpu);
  std::optional<batched::solver<float>> solver(
      std::in_place, batch.shape, residua::on_device{.stream = stream.get(), .memory = &pool}, options);
  CHECK(pool.allocations == 0);
  auto bytes = junk(backend::gpu, solver->workspace_bytes());
  const support::captured_graph replay(stream.get(), [&] {
    solver->use_workspace(bytes.span());
    solver->solve_async(batch.required());
  });
  solver.reset();
  for (const int value : {0x00, 0x3f}) {
    REQUIRE(cudaMemsetAsync(bytes.span().data(), value, bytes.span().size(), stream.get()) == cudaSuccess);
    REQUIRE(cudaMemsetAsync(batch.x.span().data(), 0, batch.x.span().size_bytes(), stream.get()) ==
            cudaSuccess);
    replay();
    tridiag::check_solved(system, batch.read()[0], 1e-5);
  }
}

}  // namespace batch_tests
