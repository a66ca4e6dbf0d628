// block::cholesky_solver.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <cstdint>
#include <tuple>

#include "block/harness.cuh"
#include "support/solution_checks.hpp"

namespace cholesky_cases {

using tridiag::problem;
using tridiag::stiff_problem;

enum class call : std::uint8_t { factor_and_solve, solve, refine };

// The factor is in shared memory, unless there is `storage` for it.
template <class T, int n, int knots, unsigned Threads = 0, class Factor = T>
struct kernel {
  using solver = residua::block::cholesky_solver<T, n, knots, Threads, Factor>;
  harness::operands<T> at;
  residua::stop_rule<T> stop;
  void* storage;
  call what;

  __device__ void operator()(std::byte* shared) const {
    const solver cholesky{shared, storage != nullptr ? storage : shared + solver::scratch_bytes};
    const std::int32_t failed = what == call::factor_and_solve ? cholesky.factor(at.S) : residua::no_knot;
    auto result = what == call::refine ? cholesky.refine(at.S, at.b, at.x, stop)
                                       : cholesky.solve(at.S, at.b, at.x, stop);
    if (failed != result.failed_knot) result.status = {};
    at.results[harness::rank()] = result;
  }

  static tridiag::outcome solve(const problem& system, residua::stop_rule<T> stop = {},
                                harness::placement placement = {}, void* storage = nullptr,
                                call what = call::factor_and_solve) {
    harness::placed_problem<T> placed(system, solver::threads, placement);
    harness::launch<solver::threads>(solver::threads,
                                     solver::scratch_bytes + (storage != nullptr ? 0 : solver::storage_bytes),
                                     kernel{placed.pointers(), stop, storage, what});
    return placed.read();
  }

  static device_array<T> global_storage() { return device_array<T>(solver::storage_bytes / sizeof(T), NAN); }

  // A second run, in another order under the emulator, must give the same bits from dirtier memory.
  static void check_stiff_problem() {
    problem system = stiff_problem(n, knots, n + knots);
    const device_array<T> storage = global_storage();
    const tridiag::outcome found = solve(system, {}, {.pads = 0}, storage.data());
    tridiag::check_fully_refined<T>(system, found);
    CHECK(found.iterations <= 3);  // Refinement would hide a wrong factor, but not so quickly.
    CHECK(solve(with_corners(system, NAN), {}, {.x_is_b = true}, storage.data()) == found);
    tridiag::check_fully_refined<T>(system, solve(system, {}, {.misalignment = 1}, storage.data()));
  }
};

struct in_shared_memory {
  template <class T, int n, int knots>
  static tridiag::outcome solve(const problem& system, residua::stop_rule<T> stop) {
    return kernel<T, n, knots>::solve(system, stop);
  }
};

TEST_CASE("cholesky_solver: one warp per knot") { kernel<float, 14, 19>::check_stiff_problem(); }
TEST_CASE("cholesky_solver: a ragged block") { kernel<double, 7, 8, 45>::check_stiff_problem(); }
TEST_CASE("cholesky_solver: a column in each thread") { kernel<float, 17, 7, 100>::check_stiff_problem(); }
TEST_CASE("cholesky_solver: tiles, in a ragged block") { kernel<float, 17, 7, 45>::check_stiff_problem(); }
TEST_CASE("cholesky_solver: one pass with a factor in double is accurate") {
  using wide = kernel<float, 11, 6, 64, double>;
  wide::check_stiff_problem();
  const problem system = stiff_problem(11, 6, 1);
  CHECK(tridiag::relative_error(wide::solve(system, {.max_iterations = 0}).x, dense_solution(system)) < 6e-8);
}
TEST_CASE("cholesky_solver: 64 states", "[slow]") { kernel<double, 64, 3>::check_stiff_problem(); }
TEST_CASE("cholesky_solver: too few threads for registers") { kernel<float, 5, 6, 7>::check_stiff_problem(); }

TEST_CASE("cholesky_solver: a factor serves later kernels, other right-hand sides and nearby matrices") {
  using keeper = kernel<float, 3, 45>;
  const device_array<float> storage = keeper::global_storage();
  problem system = stiff_problem(3, 45, 1);
  const tridiag::outcome first = keeper::solve(system, {}, {}, storage.data());

  system.b = stiff_problem(3, 45, 2).b;
  tridiag::check_fully_refined<float>(system, keeper::solve(system, {}, {}, storage.data(), call::solve));

  for (int row = 0; row < system.unknowns(); ++row) matrix_entry(system, row, row) *= 1 + 1e-3 * (row % 3);
  system.S = tridiag::scaled(system.S, 1);
  system.guess = first.x;
  const tridiag::outcome nearby = keeper::solve(system, {}, {}, storage.data(), call::refine);
  tridiag::check_fully_refined<float>(system, nearby);
  CHECK(nearby.iterations > first.iterations);
  CHECK(nearby.iterations < 20);
}

}  // namespace cholesky_cases

using direct_solvers = std::tuple<cholesky_cases::in_shared_memory>;
#include "support/direct_solver_cases.hpp"
