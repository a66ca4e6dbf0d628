// Sparse CG through the kernels of each lowering, in the emulator. A missing barrier would make two orders of
// the threads give different bits.
#include "simt/simt.hpp"
// The emulator comes before any device header.

#include <algorithm>
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <tuple>
#include <utility>
#include <vector>

#include <residua/sparse.hpp>
#include <residua/sparse/detail/csr_product.cuh>

#include "program/column_cases.hpp"
#include "program/emulated_target.hpp"
#include "solvers/systems.hpp"

namespace {

using residua::lowering;

auto solve(const sparse::entries<float>& A, const std::vector<float>& b, residua::stop_rule<float> stop,
           residua::csr_options product, const emulated::target& where) {
  const auto matrix = A.csr();
  const residua::csr_operator rows(matrix, residua::host, product);
  std::vector<float> x(b.size());
  const auto result =
      residua::compile(residua::cg(rows, residua::jacobi(rows, residua::host)), where).solve(b, x, stop);
  return std::pair(result, x);
}

}  // namespace

TEST_CASE("each lowering solves a system with long rows, whatever the order of its threads") {
  const auto [form, blocks] =
      GENERATE(std::pair(lowering::persistent, 1U), std::pair(lowering::persistent, 3U),
               std::pair(lowering::graph_loop, 3U), std::pair(lowering::graph_loop, 1U));
  const unsigned lanes = GENERATE(1, 4);
  CAPTURE(to_string(form), blocks, lanes);
  const auto A = sparse::with_hubs<float>(lanes == 1 ? 1100 : 131);
  const auto b = sparse::random_values<float>(A.rows.size(), 1);
  const auto [result, x] = solve(A, b, {.relative = 1e-3F}, {lanes, 16}, {form, blocks, 1});
  CHECK(result.converged());
  CHECK(result.relative_residual <= 1e-3);
  CHECK_THAT(result.relative_residual, Catch::Matchers::WithinRel(A.relative_residual(b, x), 1e-5));
  CHECK(solve(A, b, {.relative = 1e-3F}, {lanes, 16}, {form, blocks, 1000}).second == x);
}

TEST_CASE("one persistent block gives the same bits wherever its scratch is") {
  const auto A = sparse::with_hubs<float>(131);
  const auto b = sparse::random_values<float>(131, 1);
  const auto [result, x] = solve(A, b, {.relative = 1e-3F}, {1, 16}, {lowering::persistent, 1, 1, 40, false});
  CHECK(result.converged());
  CHECK(solve(A, b, {.relative = 1e-3F}, {1, 16}, {lowering::persistent, 1, 2}).second == x);
}

TEST_CASE("each column of CG gets the bits that it gets alone, whatever the others hold") {
  const auto [form, lanes, order] =
      GENERATE(std::tuple(lowering::graph_loop, 1U, 131UL), std::tuple(lowering::graph_loop, 4U, 131UL),
               std::tuple(lowering::gated, 1U, 131UL), std::tuple(lowering::graph_loop, 1U, 2500UL));
  CAPTURE(to_string(form), lanes, order);
  const auto A = sparse::shuffled(sparse::with_hubs<float>(order));
  // A thread takes eight columns, so the last two are those of other blocks.
  std::vector<std::vector<float>> loads(form == lowering::gated ? 4 : 10, std::vector<float>(order, 0));
  loads[0][7] = NAN;
  loads[1] = sparse::random_values<float>(order, 1);
  loads[2] = A.times_ones();
  loads.back()[order - 1] = 1e20F;

  const auto matrix = A.csr();
  const residua::csr_operator rows(matrix, residua::host, {lanes, 16});
  CHECK((rows.view().scattered_length > 0) == (order > 131));
  const residua::stop_rule<float> stop{.relative = 1e-2F};
  auto solver = residua::compile(residua::cg(rows, residua::jacobi(rows, residua::host)),
                                 residua::in_columns(loads.size(), emulated::target{form, 2, 5, 12}));
  const std::vector<float> B = sparse::joined(loads);
  std::vector<float> X(B.size());
  const auto results = solver.solve(B, X, stop);
  CHECK(results[0].status == residua::solve_status::non_finite);
  for (std::size_t c = 1; c < loads.size(); ++c) {
    CAPTURE(c);
    const auto [alone, x] = solve(A, loads[c], stop, {lanes, 16}, {form, 2, 1000, 12});
    CHECK(results[c].converged());
    CHECK(results[c].iterations == alone.iterations);
    CHECK(results[c].residual == alone.residual);
    CHECK(sparse::column_of(X, c, order) == x);
  }
  CHECK(results[1].iterations != results[2].iterations);
  CHECK(A.relative_residual(loads[1], sparse::column_of(X, 1, order)) <= 1e-2);
}

TEST_CASE("a stamped sum never takes an old partial for a new one, even after its numbers wrap") {
  using residua::program::detail::stamped_sums;
  using wide = std::array<unsigned, 4>;
  constexpr unsigned blocks = 3;
  std::vector<std::byte> partials(stamped_sums::totals_per_block * blocks * sizeof(wide));
  // Runs `narrow` sums of one word and then, if `mark` is not 0, one of four words.
  const auto run = [&](unsigned count, unsigned narrow, unsigned mark) {
    unsigned wrong = 0;
    simt::launch(blocks, 1, 0, count, [&](std::byte* /*shared*/) {
      stamped_sums sums(partials.data(), count, sizeof(wide));
      for (unsigned i = 0; i < narrow; ++i) {
        sums.store_partial(i + blockIdx.x);
        for (unsigned block = 0; block < blocks; ++block) wrong += sums.await<unsigned>(block) != i + block;
      }
      if (mark == 0) return;
      sums.store_partial(wide{mark, mark, mark, blockIdx.x});
      for (unsigned block = 0; block < blocks; ++block)
        wrong += sums.await<wide>(block) != wide{mark, mark, mark, block};
    });
    return wrong;
  };
  CHECK(run(0, 4, 7) == 0);
  const auto stamps_of_five = [&] {
    std::vector<std::uint64_t> words(partials.size() / sizeof(std::uint64_t));
    std::memcpy(words.data(), partials.data(), partials.size());
    return std::ranges::count_if(words, [](std::uint64_t word) { return word >> 32 == 5; });
  };
  CHECK(stamps_of_five() == 4 * blocks);
  CHECK(run((1U << 31) - 2, 4, 0) == 0);
  CHECK(stamps_of_five() == 0);
  CHECK(run(UINT32_MAX - 2, 7, 9) == 0);
}

TEST_CASE("gated kernels follow the WHILE nodes through restarts, and stop at their capacity") {
  const auto A = sparse::tridiagonal<float>(70, 2.05F, -1);
  const auto b = sparse::random_values<float>(70, 2);
  const auto [looped, x] = solve(A, b, {.relative = 1e-9F}, {}, {lowering::graph_loop, 2, 1});
  const auto [gated, same_x] = solve(A, b, {.relative = 1e-9F}, {}, {lowering::gated, 2, 7, 128});
  CHECK(looped.status == residua::solve_status::stalled);
  CHECK(gated.status == looped.status);
  CHECK(gated.iterations == looped.iterations);
  CHECK(same_x == x);

  const auto [cut, early_x] = solve(A, b, {.relative = 1e-9F}, {}, {lowering::gated, 2, 7, 1});
  CHECK(cut.status == residua::solve_status::iteration_limit);
  CHECK_THAT(cut.relative_residual, Catch::Matchers::WithinRel(A.relative_residual(b, early_x), 1e-5));
}
