// The direct solver's kernel on tiles, in the emulator. Each launch runs in several orders.
#include "simt/simt.hpp"
// The emulator comes before any device header.

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include <residua/batched/detail/kernels/tile_kernel.cuh>

#include "support/misleading_checks.hpp"
#include "support/solution_checks.hpp"

namespace {

using residua::solve_status;
using residua::batched::detail::job;
using tridiag::problem;

constexpr std::size_t all_on_chip = 1 << 20;

struct tile_launch {
  int chains = 1;
  unsigned warps = 2;
  std::size_t shared_limit = all_on_chip;
};

/// A solver of one system in T, with a factor in F. Its workspaces last from launch to launch.
template <class T, class F>
class emulated_tiles {
  using body = residua::batched::detail::tile_cholesky<T, 0>;

 public:
  emulated_tiles(int n, int knots, tile_launch launch)
      : launch_(launch),
        plan_(body::plan({n, knots}, launch.chains, sizeof(F), launch.shared_limit, true)),
        factors_(workspace(plan_.factors_pitch)),
        vectors_(workspace(plan_.vectors_pitch)),
        messages_(workspace(plan_.messages_pitch)) {}

  tridiag::outcome solve(const problem& system, residua::stop_rule<T> stop = {}, job asked = job::solve) {
    const std::vector<T> S(system.S.begin(), system.S.end()), b(system.b.begin(), system.b.end());
    std::vector<T> x(b.size(), NAN);
    residua::solve_result<T> result{};
    residua::batched::detail::batch_view<T> batch(
        {static_cast<unsigned>(system.n), static_cast<unsigned>(system.knots)},
        {.S = {S.data(), S.size()},
         .b = {b.data(), b.size()},
         .x = {x.data(), x.size()},
         .results = {&result, 1}},
        stop);
    batch.job = asked;
    const residua::batched::detail::block_work<T> work{.blocks_per_system = launch_.chains,
                                                       .vectors = vectors_.data(),
                                                       .factors = factors_.data(),
                                                       .messages = messages_.data(),
                                                       .tiles = plan_};
    simt::launch(launch_.chains, 32 * launch_.warps, plan_.shared_bytes, ++seed_,
                 [&](std::byte* shared) { body::template run_in<F>(batch, work, shared); });
    return tridiag::outcome::of(x, result);
  }

 private:
  [[nodiscard]] std::vector<T> workspace(std::size_t bytes_per_block) const {
    std::vector<T> memory(bytes_per_block * launch_.chains / sizeof(T));
    std::ranges::fill(std::as_writable_bytes(std::span(memory)), std::byte{0xff});
    return memory;
  }

  tile_launch launch_;
  residua::batched::detail::tile_memory plan_;
  std::vector<T> factors_, vectors_, messages_;
  unsigned seed_ = 0;
};

template <class T, class F>
void check_tiles(int n, int knots, tile_launch launch) {
  CAPTURE(n, knots, launch.chains, launch.warps, launch.shared_limit, sizeof(T), sizeof(F));
  const problem system = with_corners(tridiag::stiff_problem(n, knots, 1), NAN);
  emulated_tiles<T, F> solver(n, knots, launch);
  const tridiag::outcome found = solver.solve(system);
  tridiag::check_fully_refined<T>(system, found);
  CHECK(found.iterations <= (sizeof(F) > sizeof(T) ? 0 : 2));  // Refinement would hide a wrong factor.
  CHECK(solver.solve(system) == found);
}

/// Float in double, in two chains where there are knots for them.
struct wide_tiles {
  template <class T, int n = 0, int knots = 0>
  static tridiag::outcome solve(const problem& system, residua::stop_rule<T> stop) {
    return emulated_tiles<T, double>(system.n, system.knots, {system.knots < 4 ? 1 : 2, 1})
        .solve(system, stop);
  }
};

}  // namespace

TEST_CASE("tiles: a pass in double is not misled by heavy rows or a singular matrix") {
  misleading::check_penalties(wide_tiles{});
  misleading::check_heavy_block(wide_tiles{});
  misleading::check_residual_above_b(wide_tiles{});
  misleading::check_singular_systems(wide_tiles{});
}

TEST_CASE("tiles: factoring apart gives the bits of a whole solve, for any b") {
  const tile_launch launch{GENERATE(1, 3), 2, GENERATE(std::size_t{0}, all_on_chip)};
  problem system = tridiag::stiff_problem(9, 7, 1);
  emulated_tiles<float, double> apart(9, 7, launch);
  apart.solve(system, {}, job::factor);
  for (const unsigned seed : {2U, 3U}) {
    system.b = tridiag::stiff_problem(9, 7, seed).b;
    CHECK(apart.solve(system, {}, job::solve_factored) ==
          emulated_tiles<float, double>(9, 7, launch).solve(system));
  }
}

TEST_CASE("tiles: one chain, for whole and padded tiles and any number of warps") {
  const auto [n, knots, warps] =
      GENERATE(table<int, int, unsigned>({{1, 1, 1}, {8, 3, 1}, {17, 4, 2}, {24, 2, 5}, {43, 2, 3}}));
  check_tiles<float, double>(n, knots, {.warps = warps});
  if (n == 17) check_tiles<float, float>(n, knots, {.warps = warps});
}

TEST_CASE("tiles: every number of chains, with equal and unequal lengths") {
  const int chains = GENERATE(range(2, 10), 16);
  check_tiles<float, double>(3, 2 * chains + chains % 3 * chains / 2, {chains, 1});
}

TEST_CASE("tiles: chains of several tiles, in each form") {
  check_tiles<float, double>(18, 9, {4, 3});
  check_tiles<float, float>(10, 14, {4, 2});
  check_tiles<double, double>(9, 10, {3, 2});
}

TEST_CASE("tiles: what does not fit on chip lies in the workspaces, with the same bits") {
  const problem system = tridiag::stiff_problem(10, 11, 1);
  const tridiag::outcome expected = emulated_tiles<float, double>(10, 11, {3, 2}).solve(system);
  const std::size_t limit = GENERATE(0, 8000, 10'000, 14'000);
  CHECK(emulated_tiles<float, double>(10, 11, {3, 2, limit}).solve(system) == expected);
}

TEST_CASE("tiles: the first failed pivot is named, and the next system is unharmed") {
  // The separators are knots 2, 5, 8, 11 and 13. Knot 5 goes after 2, 8 and 13, and 11 goes last.
  const auto [one, other, first] = GENERATE(
      table<int, int, int>({{0, 0, 0}, {7, 2, 7}, {12, 9, 9}, {5, 13, 13}, {11, 5, 5}, {11, 11, 11}}));
  const problem healthy = tridiag::stiff_problem(3, 14, 1);
  problem broken = healthy;
  for (const int knot : {one, other}) matrix_entry(broken, 3 * knot + 1, 3 * knot + 1) = -1;
  emulated_tiles<float, double> solver(3, 14, {5, 1});
  const tridiag::outcome found = solver.solve(broken);
  CHECK(found.status == solve_status::breakdown);
  CHECK(found.failed_knot == first);
  tridiag::check_fully_refined<float>(healthy, solver.solve(healthy, {}, job::solve_with_kept_factors));
}

TEST_CASE("tiles: the NaN that marks an empty mailbox is bad input like any other") {
  problem system = tridiag::stiff_problem(2, 6, 1);
  std::memset(&matrix_entry(system, 8, 8), 0xff, sizeof(double));
  CHECK(emulated_tiles<double, double>(2, 6, {3, 1}).solve(system).status == solve_status::non_finite);
}

TEST_CASE("tiles: a kept factor preconditions the next system") {
  const problem first = tridiag::stiff_problem(5, 9, 1);
  problem next = first;
  for (int row = 0; row < next.unknowns(); ++row) matrix_entry(next, row, row) *= 1 + 1e-5 * (row % 3);
  next.S = tridiag::scaled(next.S, 1);
  emulated_tiles<float, double> solver(5, 9, {3, 1, GENERATE(std::size_t{0}, 3000, all_on_chip)});
  CHECK(solver.solve(first).iterations == 0);
  const tridiag::outcome found = solver.solve(next, {.relative = 1e-3F}, job::solve_with_kept_factors);
  CHECK(found.status == solve_status::converged);
  CHECK(found.iterations > 0);
  CHECK(found.iterations < 4);
}

TEST_CASE("tiles: one pass in double is not final where S is symmetric only up to rounding") {
  problem system = tridiag::scalar_chain(-1, 2, tridiag::values(100, 1));
  for (int i = 1; i < 100; ++i) matrix_entry(system, i, i - 1) = std::nextafter(-1.0F, -2.0F);
  const tridiag::outcome found = emulated_tiles<float, double>(1, 100, {2, 1}).solve(system);
  CHECK(found.status == solve_status::converged);
  CHECK(tridiag::relative_error(found.x, dense_solution(system)) < 1e-7);
}

TEST_CASE("tiles: one pass in double is not final where a row is left unsolved") {
  // The factor reads the upper triangle, and a heavy row hides the others in the norm of the residual.
  problem system = tridiag::scalar_chain(-1, 3, tridiag::values(6, 1));
  matrix_entry(system, 0, 0) = system.b[0] = 0x1p80;
  matrix_entry(system, 4, 3) = -1 - 0x1p-12;
  const tridiag::outcome found = emulated_tiles<float, double>(1, 6, {2, 1}).solve(system);
  CHECK(found.iterations > 0);
  CHECK(tridiag::relative_error(found.x, dense_solution(system)) < 1e-7);
}
