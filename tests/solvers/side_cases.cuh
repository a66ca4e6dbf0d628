// One side for every plan, its memory resource, and rebinding.
#pragma once

#include <cstddef>
#include <cuda/std/mdspan>
#include <memory_resource>
#include <new>
#include <optional>
#include <vector>

#include "solvers/harness.cuh"
#include "support/counting_resource.hpp"
#include "support/cuda_handles.hpp"
#include "support/refusal.hpp"
#include "support/stall.cuh"

namespace sparse {

inline counting_resource resource_for(const route& where) {
  return counting_resource(where.on_gpu() ? residua::backend::gpu : residua::backend::cpu);
}

ON_EVERY_LOWERING("a resource gives plans all their memory when they are built, and gets it back", "") {
  const auto expected = tridiagonal<double>(100, 3, -1);
  const auto matrix = expected.csr();
  const auto b = random_values<double>(100, 4);
  counting_resource pool = resource_for(where);
  const auto build_and_solve = [&](auto /*stream*/, auto side) {
    side.memory = &pool;
    const residua::csr_operator A(matrix, side, {.lanes = 1, .long_row = 2});
    residua::jacobi M(A, side);
    const residua::block_jacobi blocks(A, 2, side);
    auto solver = residua::compile(residua::cg(A, M, {.history = 5}), side);
    CHECK(pool.bytes == A.bytes() + M.bytes() + blocks.bytes() + solver.workspace_bytes());

    pool.allowed = pool.allocations;
    M.refresh(side);
    const auto found = solve_with(solver, b, {.relative = 1e-10});
    CHECK(found.converged());
    CHECK(expected.relative_residual(b, found.x) <= 1e-10);
  };
  where.with(build_and_solve);
  CHECK(pool.bytes == 0);

  const std::size_t needed = pool.allocations;
  for (std::size_t allowed = 0; allowed < needed; ++allowed) {
    pool.allocations = 0;
    pool.allowed = allowed;
    CHECK_THROWS_AS(where.with(build_and_solve), std::bad_alloc);
    CHECK(pool.bytes == 0);
  }
}

ON_EVERY_LOWERING("a solver takes new values and another matrix in the workspace that it has", "") {
  constexpr std::size_t order = 100;
  const auto first = tridiagonal<double>(order, 3, -1).csr();
  const auto b = random_values<double>(order, 5);
  counting_resource pool = resource_for(where);
  where.with([&](auto /*stream*/, auto side) {
    side.memory = &pool;
    const residua::csr_operator A(first, side);
    residua::jacobi M(A, side);
    auto solver = residua::compile(residua::cg(A, M), side);
    const auto solves = [&](const entries<double>& expected) {
      const auto found = solve_with(solver, b, {.relative = 1e-10});
      CHECK(expected.relative_residual(b, found.x) <= 1e-10);
      return found.iterations;
    };
    solves(tridiagonal<double>(order, 3, -1));

    // Jacobi solves a diagonal system in one step, unless it is stale.
    auto diagonal = tridiagonal<double>(order, 1, 0);
    for (std::size_t i = 0; i < order; ++i) {
      for (auto& [column, value] : diagonal.rows[i]) value *= static_cast<double>(i + 1);
    }
    const dual_vector<double> values = diagonal.csr().values();
    const std::size_t allocations = pool.allocations;
    const auto changed = A.with_values(values, side);
    M.refresh(changed, side);
    solver.rebind(residua::cg(changed, M));
    CHECK(solves(diagonal) == 1);
    CHECK(pool.allocations == allocations);

    // Its rows count as long, so their pieces need room.
    auto wider = tridiagonal<double>(order, 4, -1);
    wider.rows.front().push_back({order - 1, -1});
    wider.rows.back().push_back({0, -1});
    const auto second = wider.csr();
    const residua::csr_operator B(second, side, {.lanes = 2, .long_row = 2});
    solver.rebind(residua::cg(B, residua::jacobi(B, side)));
    solves(wider);

    const auto small = tridiagonal<double>(9, 3, -1).csr();
    const residua::csr_operator C(small, side);
    CHECK_REFUSED(solver.rebind(residua::cg(C, M)), "is 9 x 9, but was compiled as 100 x 100");
    CHECK_REFUSED(M.refresh(C, side), "9 rows where 100 are needed");
    CHECK_REFUSED(A.with_values(small.values(), side), "298 indices but 25 values");
    solves(wider);
  });
}

ON_EVERY_LOWERING("a solver takes mdspans", "") {
  using grid = cuda::std::dextents<int, 2>;
  const auto matrix = T4().csr();
  auto solver = solver_for(where, matrix);
  const dual_vector<float> b(b4());
  dual_vector<float> x(4, 0.0F);
  where.with([&](auto /*stream*/, const auto& side) {
    const auto from = b.read(side);
    const auto to = x.modify(side);
    CHECK(solver
              .solve(cuda::std::mdspan<const float, grid>(from.span().data(), 2, 2),
                     cuda::std::mdspan<float, grid>(to.span().data(), 2, 2))
              .converged());
  });
  CHECK(worst_error(x.to_vector(), x4) < 1e-4);
}

TEST_CASE("device memory goes back to its resource only after the work in flight") {
  REQUIRE_GPU();
  const auto stream = support::make_stream(residua::backend::gpu);
  const dual_vector<float> diagonal(x4);
  counting_resource pool(residua::backend::gpu);
  std::optional M =
      residua::jacobi(diagonal, residua::on_device{.stream = cudaStreamPerThread, .memory = &pool});
  CHECK(pool.allocations == 2);  // The inverses, and the result of the search for an infinite one.
  stall_stream(stream.get(), 20'000);
  M->refresh(diagonal, stream.get());
  cudaError_t state = cudaErrorNotReady;
  pool.on_return = [&] { state = cudaStreamQuery(stream.get()); };
  M.reset();
  CHECK(state == cudaSuccess);

  CHECK_REFUSED(residua::jacobi(diagonal, residua::on_device{.memory = std::pmr::new_delete_resource()}),
                "the memory resource points to host memory");
}

TEST_CASE("a plan that names no stream waits for whichever stream writes its operand") {
  REQUIRE_GPU();
  const auto stream = support::make_stream(residua::backend::gpu);
  dual_vector<float> diagonal(x4);
  const auto held = diagonal.modify(stream.get());
  residua::jacobi M(held.span(), stream.get());
  stall_stream(stream.get(), 20'000);
  M.refresh(held.span(), residua::on_device{});
  CHECK(cudaStreamQuery(stream.get()) == cudaSuccess);

  stall_stream(stream.get(), 20'000);
  REQUIRE(cudaMemsetAsync(held.span().data(), 0, sizeof(float), stream.get()) == cudaSuccess);
  CHECK_REFUSED(residua::jacobi(held.span(), residua::on_device{}), "the diagonal of row 0");
}

}  // namespace sparse
