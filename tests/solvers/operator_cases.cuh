// CG with block-Jacobi, 64-bit indices, and operators of the user's own.
#pragma once

#include <cstdint>
#include <limits>

#include "solvers/harness.cuh"
#include "support/graph_inspection.hpp"

namespace sparse {

ON_EVERY_LOWERING("block-Jacobi inverts its blocks, with 64-bit indices", "") {
  using C = residua::complex<double>;
  const auto run = [&](const entries<C>& A, const std::vector<C>& b, unsigned block_size) {
    const auto matrix = A.template csr<std::int64_t>();
    auto solver = where.with([&](auto side, const auto& target) {
      const residua::csr_operator wide(matrix, side);
      return residua::compile(residua::cg(wide, residua::block_jacobi(wide, block_size, side)), target);
    });
    if (where.form == residua::lowering::graph_loop) CHECK(innermost_kernels(solver.graphs()) == 4 * 3);
    return solve_with(solver, b);
  };
  const auto A = with_hubs<C>(101);
  const auto b = random_values<C>(101, 6);
  const auto found = run(A, b, 4);
  CHECK(found.converged());
  CHECK(A.relative_residual(b, found.x) <= 1e-10);

  // Without the entries between blocks it is the inverse, short last block included.
  auto blocks = A;
  for (std::size_t i = 0; i < 101; ++i)
    std::erase_if(blocks.rows[i], [&](const auto& entry) { return entry.column / 6 != i / 6; });
  const auto at_once = run(blocks, b, 6);
  CHECK(at_once.iterations == 1);
  CHECK(blocks.relative_residual(b, at_once.x) <= 1e-14);

  blocks.rows[14].clear();
  CHECK_THROWS_WITH(run(blocks, b, 6), ContainsSubstring("starts at row 12 "));
  CHECK_THROWS_WITH(run(A, b, 33), ContainsSubstring("block size"));
}

/// tridiag(beside, diagonal, beside), whose odd rows have the diagonal `odd`.
struct stencil {
  using value_type = float;
  std::size_t order;
  float diagonal;
  float odd;
  float beside;
  float corner = 0;  ///< Unless it is 0, the diagonal of the first and last rows.

  [[nodiscard]] std::size_t rows() const { return order; }
  [[nodiscard]] std::size_t columns() const { return order; }
  template <class X>
  [[nodiscard]] RESIDUA_HOST_DEVICE float row(std::size_t i, const X& x) const {
    const bool in_corner = corner != 0 && (i == 0 || i + 1 == order);
    const float inside = i % 2 == 0 ? diagonal : odd;
    // Left to itself, the compiler fuses one product or the other, and not the same in every kernel.
    return std::fma(in_corner ? corner : inside, float{x[i]},
                    beside * ((i > 0 ? x[i - 1] : 0) + (i + 1 < order ? x[i + 1] : 0)));
  }
};

struct store_row {
  stencil A;
  const float* x;
  float* y;
  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const { y[i] = A.row(i, x); }
};

/// The same as an operator that knows no gate, like a vendor's.
struct enqueued_stencil {
  using value_type = float;
  stencil A;

  [[nodiscard]] std::size_t rows() const { return A.order; }
  [[nodiscard]] std::size_t columns() const { return A.order; }
  template <class Side>
  void apply(cuda::std::span<const float> x, cuda::std::span<float> y, Side side) const {
    residua::detail::for_each_index(side, A.order, store_row{A, x.data(), y.data()});
  }
};

/// By rows on the persistent lowering, and else by rows and enqueued.
template <class Check>
void with_own_operators(const route& where, const stencil& A, const stencil& M, const Check& check) {
  const auto run = [&](const auto& method) {
    auto solver =
        where.with([&](auto /*side*/, const auto& target) { return residua::compile(method, target); });
    check(solver);
  };
  run(residua::cg(A, M));
  const auto enqueued = residua::cg(enqueued_stencil{A}, enqueued_stencil{M});
  if (where.form == residua::lowering::persistent) {
    CHECK_THROWS_WITH(run(enqueued), ContainsSubstring("is an enqueued operator"));
  } else {
    run(enqueued);
  }
}

ON_EVERY_LOWERING("a matrix-free operator and the user's own preconditioner work", "") {
  const auto A = tridiagonal<float>(700, 2.0625, -1);
  const auto b = random_values<float>(700, 7);
  const auto unaided = solve(where, A, b, {.relative = 1e-5F}, {}, plain);
  with_own_operators(where, {700, 2.0625, 2.0625, -1}, {700, 1, 1, 0.375}, [&](auto& solver) {
    const auto found = solve_with(solver, b, {.relative = 1e-5F});
    CHECK(found.converged());
    CHECK(found.iterations > 16);
    CHECK(found.iterations < unaided.iterations * 2 / 3);
    CHECK(A.relative_residual(b, found.x) <= 1.1e-5);  // The solver can only measure in float.
  });
}

ON_EVERY_LOWERING("defaults succeed where float cannot reach them, without a matrix", "") {
  const auto A = tridiagonal<float>(100, 2, -1);
  const auto b = [] {
    std::vector<float> smooth(100);
    for (std::size_t i = 0; i < smooth.size(); ++i) smooth[i] = std::sin(static_cast<float>(i + 1) / 40);
    return smooth;
  }();
  where.capacity = 1024;
  with_own_operators(where, {100, 2, 2, -1}, {100, 1, 1, 0}, [&](auto& solver) {
    const auto found = solve_with(solver, b);
    CHECK(found.converged());
    CHECK(found.relative_residual > 1e-5);
    CHECK(A.relative_residual(b, found.x) < 5e-4);  // Epsilon times the condition number.
    CHECK(solve_with(solver, b, {.relative = 1e-6F}).status == solve_status::stalled);
  });
}

ON_EVERY_LOWERING("a bad preconditioner is a status", "") {
  const auto ends_with = [&](const stencil& A, const stencil& M, solve_status status) {
    with_own_operators(where, A, M, [&](auto& solver) {
      const auto found = solve_with(solver, std::vector<float>(A.order, 1));
      CHECK(found.status == status);
      CHECK(found.x == std::vector<float>(A.order, 0));
    });
  };
  ends_with({4, 4, 4, -1}, {4, 0, 0, 0}, solve_status::breakdown);
  ends_with({2, 1, 1, 0}, {2, 1, -1, 0}, solve_status::breakdown);
  ends_with({4, 4, 4, -1}, {4, 1, std::numeric_limits<float>::quiet_NaN(), 0}, solve_status::non_finite);
  ends_with({4, 4, 4, -1}, {4, 1, std::numeric_limits<float>::infinity(), 0}, solve_status::non_finite);
}

}  // namespace sparse
