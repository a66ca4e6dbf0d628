// The library's own form of a solve with a null space, in each lowering and in a caller's graph.
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstddef>
#include <vector>

#include <residua/sparse.cuh>

#include "null_space/floating.hpp"
#include "support/cuda_handles.hpp"
#include "support/gpu.hpp"
#include "support/graph.hpp"

namespace {

void check_replays(residua::lowering form, std::size_t side_length) {
  REQUIRE_GPU();
  const floating::grids<double> system({.side = side_length});
  const support::owned_stream stream = support::make_stream(residua::backend::gpu);
  const residua::on_device side{.stream = stream.get(), .lowering = form, .capacity = 512};
  const auto matrix = system.A.csr();
  const residua::csr_operator A(matrix, side);
  auto solver =
      residua::compile(residua::cg(A, residua::jacobi(A, side), residua::null_space(A, side)), side);

  const residua::dual_vector<double> b(system.b);
  residua::dual_vector<double> x(b.size());
  residua::dual_vector<residua::solve_result<double>> result(1);
  residua::dual_vector<residua::load_balance<double>> balance(1);
  {
    const auto b_in = b.read(side);
    const auto x_out = x.overwrite(side);
    const auto result_out = result.overwrite(side);
    const auto balance_out = balance.overwrite(side);
    const support::captured_graph replay(stream.get(), [&] {
      solver.solve_async(b_in.span(), x_out.span(), {}, {residua::start::from_zero, result_out.span()},
                         balance_out.span());
    });
    replay();
    replay();
  }
  CHECK(result.to_vector()[0].converged());
  CHECK(balance.to_vector()[0].imbalance < 1e-15);
  CHECK(system.error(x.to_vector()) < 1e-7);

  const residua::dual_vector<double> source(b.size(), 1.0);
  const auto unbalanced = solver.solve(source, x);
  CHECK(unbalanced.status == residua::solve_status::infeasible);
  CHECK(std::abs(unbalanced.null_share - 1) < 1e-12);
}

}  // namespace

TEST_CASE("one kernel solves a floating grid, in one block or in many") {
  check_replays(residua::lowering::persistent, 12);
  check_replays(residua::lowering::persistent, 100);
}

TEST_CASE("WHILE nodes solve a floating grid", "[while]") {
  check_replays(residua::lowering::graph_loop, 40);
}

TEST_CASE("gated kernels solve a floating grid", "[gated]") { check_replays(residua::lowering::gated, 12); }
