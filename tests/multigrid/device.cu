// Multigrid on the GPU.
#include "multigrid/harness.hpp"
// The set-up must find its kernels although it was parsed before them.
#include <residua/sparse.cuh>

#include "support/gpu.hpp"
#include "support/graph.hpp"
#include "support/graph_inspection.hpp"

namespace multigrid_test {

namespace {

/// A stream that no other waits for.
residua::on_device tested_side() {
  REQUIRE_GPU();
  static const cuda::stream_ref stream = residua::cuda_memory::create_stream();
  return {stream};
}

}  // namespace
}  // namespace multigrid_test

#include "multigrid/cases.hpp"

namespace multigrid_test {

TEST_CASE("a large hierarchy is built to the same bits each time", "[slow]") {
  const auto side = tested_side();
  for (const entries& A : {entries(bench::poisson(48, 3)), grid_with_hub(400)}) {
    const real_cycle system(A, side);
    const numbers b = random_load(A.order);
    CHECK(real_cycle(A, side)(b) == system(b));
    CHECK(system.iterations() <= 20);
  }
}

TEST_CASE("the small levels take one kernel, and a closed gate stops all") {
  const auto side = tested_side();
  const cuda::stream_ref stream = residua::detail::side_of(side);
  const real_cycle system(bench::poisson(64, 2), side);
  REQUIRE(system.M.levels().size() > 2);
  const auto b = dual<double>(random_load(system.source.order));
  auto x = dual<double>(numbers(b.size(), 7));
  const residua::dual_vector<std::uint32_t> position(1, 1U);
  {
    const auto from = b.read(stream);
    const auto to = x.modify(stream);
    const auto graph = residua::program::detail::capture(
        stream.get(), [&] { system.M.apply(from.span(), to.span(), stream); });
    CHECK(count_nodes({graph.get()}).kernels == 7);
    CHECK(count_nodes({graph.get()}).others == 0);
    system.M.apply(from.span(), to.span(), stream, {position.read(stream).span().data(), 0});
  }
  CHECK(plain(x) == numbers(b.size(), 7));
}

TEST_CASE("a refresh and a solve can be captured together", "[gated]") {
  auto side = tested_side();
  side.lowering = residua::lowering::gated;
  side.capacity = 32;
  const cuda::stream_ref stream = residua::detail::side_of(side);
  real_cycle system(bench::poisson(64, 2), side);
  auto solver = residua::compile(residua::cg(system.A, system.M), side);
  const numbers load = random_load(system.source.order);
  const auto b = dual<double>(load);
  auto x = dual<double>(numbers(b.size()));
  REQUIRE(solver.solve(b, x, {.relative = 1e-8}).converged());

  // Without the refresh, the old cycle would take hundreds of iterations.
  const entries changed =
      bench::diffusion(64, 2, [](double u, double v, std::size_t) { return std::exp(9 * u * v); });
  const std::vector<double> values = changed.matrix<double>().values().to_vector();
  residua::detail::copy_and_wait(system.matrix.modify_values(stream).span().data(), values.data(),
                                 values.size(), stream);
  const support::captured_graph replay(stream.get(), [&] {
    system.M.refresh(side);
    solver.solve_async(b, x, {.relative = 1e-8, .max_iterations = 20}, {.start = residua::start::from_zero});
  });
  replay();
  x.end_replays(stream);
  CHECK(changed.relative_residual(load, plain(x)) < 1.1e-8);
}

}  // namespace multigrid_test
