// The kernels that spread a system over several blocks, in the emulator. Each runs in different orders.
#include "simt/simt.hpp"
// The emulator comes before any device header.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <cstddef>
#include <vector>

#include <residua/batched/detail/kernels/cholesky_kernels.cuh>
#include <residua/batched/detail/kernels/pcg_kernels.cuh>

#include "batched/emulated_transport.hpp"
#include "batched/interface_cases.cuh"
#include "support/solution_checks.hpp"

namespace {

namespace detail = residua::batched::detail;
using tridiag::problem;

struct launch_plan {
  detail::block_work<float> work;
  unsigned threads;
  std::size_t shared_bytes;
  std::size_t vector_elements = 0;
  std::size_t factor_elements = 0;
};

template <class Body>
tridiag::outcome run(const problem& system, residua::stop_rule<float> stop, launch_plan plan, Body body) {
  const auto floats = [](const tridiag::values& values) {
    return std::vector<float>(values.begin(), values.end());
  };
  const std::vector<float> S = floats(system.S), Pinv = floats(system.Pinv), b = floats(system.b);
  const auto blocks = static_cast<unsigned>(plan.work.blocks_per_system);
  std::vector<unsigned> barrier(1);
  std::vector<tridiag::outcome> outcomes;
  for (const unsigned seed : {1U, 2U, 3U, 4U}) {
    std::vector<float> x(b.size(), NAN), vectors(plan.vector_elements, NAN),
        factor(plan.factor_elements, NAN);
    std::vector<float> totals(residua::block::detail::partial_rows * blocks, NAN);
    residua::solve_result<float> result{};
    plan.work.vectors = vectors.data();
    plan.work.factors = factor.data();
    plan.work.block_totals = totals.data();
    plan.work.barriers = barrier.data();
    const detail::batch_view<float> batch(
        {static_cast<unsigned>(system.n), static_cast<unsigned>(system.knots)},
        {.S = {S.data(), S.size()},
         .b = {b.data(), b.size()},
         .x = {x.data(), x.size()},
         .results = {&result, 1},
         .Pinv = {Pinv.data(), Pinv.size()}},
        stop);
    simt::launch(blocks, plan.threads, plan.shared_bytes, seed,
                 [&](std::byte* shared) { body(batch, plan.work, shared); });
    outcomes.push_back(tridiag::outcome::of(x, result));
  }
  CHECK(outcomes == std::vector(outcomes.size(), outcomes[0]));
  return outcomes[0];
}

template <int PaddedN>
void check_spread_cholesky(int n, int knots, int blocks, int chunk_levels) {
  CAPTURE(PaddedN, blocks, chunk_levels);
  using body = detail::spread_cholesky<float, PaddedN>;
  const problem system = with_corners(tridiag::stiff_problem(n, knots, 1), NAN);
  const launch_plan plan{{.blocks_per_system = blocks, .chunk_levels = chunk_levels},
                         64,
                         detail::partial_elements * sizeof(float),
                         body::vector_elements({n, knots}),
                         body::factor_elements({n, knots})};
  const tridiag::outcome found = run(system, {}, plan, body::run);
  tridiag::check_fully_refined<float>(system, found);
  CHECK(found.iterations <= 2);
}

template <int PaddedN, bool TwoEnded>
void check_resident_cholesky(int n, int knots) {
  using body = detail::resident_cholesky<float, PaddedN, TwoEnded>;
  const problem system = with_corners(tridiag::stiff_problem(n, knots, 1), NAN);
  const launch_plan plan{{}, 128, body::resident_bytes({n, knots}), body::vector_elements({n, knots})};
  const tridiag::outcome found = run(system, {}, plan, body::run);
  tridiag::check_fully_refined<float>(system, found);
  CHECK(found.iterations <= 2);
}

template <int PaddedN>
tridiag::outcome run_cluster_cholesky(const problem& system, int levels) {
  using body = detail::cluster_cholesky<float, PaddedN>;
  const detail::chunk_places places{levels, 0};
  const launch_plan plan{
      {.blocks_per_system = detail::ceil_div(system.knots, places.length()), .chunk_levels = levels},
      64,
      body::shared_bytes({system.n, system.knots}, places)};
  return run(system, {}, plan, body::template run_over<emulated_transport>);
}

template <int PaddedN>
void check_cluster_cholesky(int n, int knots, int levels) {
  CAPTURE(PaddedN, n, knots, levels);
  const problem system = with_corners(tridiag::stiff_problem(n, knots, 1), NAN);
  const tridiag::outcome found = run_cluster_cholesky<PaddedN>(system, levels);
  tridiag::check_fully_refined<float>(system, found);
  CHECK(found.iterations <= 2);
}

}  // namespace

TEST_CASE("Cholesky over a cluster, with whole and partial last chunks") {
  const auto [knots, levels] =
      GENERATE(table<int, int>({{9, 3}, {16, 3}, {31, 3}, {40, 3}, {35, 4}, {128, 3}}));
  check_cluster_cholesky<4>(3, knots, levels);
  if (knots < 32) check_cluster_cholesky<14>(knots == 16 ? 13 : 14, knots, levels);
}

TEST_CASE("a cluster reports the first pivot that failed, whichever block had it") {
  // Knots 18 and 26 are eliminated at the first level, 1 at the second, and 7 and 23 among the separators.
  const auto [one, other, first] =
      GENERATE(table<int, int, int>({{1, 26, 26}, {26, 18, 18}, {23, 7, 7}, {15, 23, 23}, {15, 15, 15}}));
  problem system = tridiag::stiff_problem(3, 29, 1);
  for (const int knot : {one, other}) matrix_entry(system, 3 * knot + 1, 3 * knot + 1) = -1;
  const tridiag::outcome found = run_cluster_cholesky<4>(system, 3);
  CHECK(found.status == residua::solve_status::breakdown);
  CHECK(found.failed_knot == first);
}

TEST_CASE("Cholesky over a grid") {
  const auto [knots, blocks, levels] = GENERATE(
      table<int, int, int>({{1, 1, 31}, {13, 1, 31}, {16, 4, 2}, {19, 3, 1}, {23, 2, 3}, {33, 5, 2}}));
  check_spread_cholesky<4>(3, knots, blocks, levels);
  check_spread_cholesky<8>(7, knots, blocks, levels);
}

TEST_CASE("Cholesky in shared memory, with a padded state") {
  check_resident_cholesky<14, false>(GENERATE(13, 14), 18);
}

TEST_CASE("Cholesky from both ends") {
  const auto [n, knots] = GENERATE(table<int, int>({{14, 1}, {3, 2}, {13, 3}, {14, 4}, {14, 19}}));
  check_resident_cholesky<14, true>(n, knots);
  check_resident_cholesky<16, true>(n + 2, knots / 2 + 1);
}

TEST_CASE("PCG over a grid") {
  using body = detail::streamed_pcg<float, residua::block::detail::tiling_for<float, 8>, true>;
  const problem system = with_corners(tridiag::random_problem(5, 21, 1), NAN);
  const launch_plan plan{{.blocks_per_system = GENERATE(1, 3)},
                         64,
                         detail::partial_elements * sizeof(float),
                         residua::block::detail::streamed_vectors * system.b.size()};
  check_solved(system, run(system, {}, plan, body::run), 1e-5);
}

TEST_CASE("PCG over a cluster, with and without prefetching") {
  using layout = residua::block::detail::constant_plan<float, 6, 16, 3, 2, 0>;
  const auto [knots, blocks] = GENERATE(table<int, int>({{2, 2}, {25, 2}, {33, 3}, {31, 16}}));
  const int per_block = detail::ceil_div(knots, blocks);
  const problem system = with_corners(tridiag::random_problem(5, knots, 1), NAN);
  const bool prefetches = GENERATE(false, true);
  const std::size_t prefetch_bytes = prefetches ? layout::get().prefetch_area_bytes(per_block) : 0;
  const launch_plan plan{
      {.blocks_per_system = blocks, .knots_per_block = per_block, .prefetches = prefetches},
      32U * layout::get().warps_for(per_block),
      sizeof(detail::cluster_inbox<float>) + layout::get().scratch_bytes(per_block) + prefetch_bytes};
  check_solved(system,
               run(system, {}, plan, detail::cluster_pcg<float, layout>::run_over<emulated_transport>), 1e-5);
}
