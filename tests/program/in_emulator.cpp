// Sparse CG through the kernels of each lowering, in the emulator. A missing barrier would make two orders of
// the threads give different bits.
#include "simt/simt.hpp"
// The emulator comes before any device header.

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <utility>
#include <vector>

#include <residua/operators/detail/csr_product.cuh>
#include <residua/sparse.hpp>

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
