// The kernels of CG with a null space, in the emulator, for an operator of the caller's own. A missing
// barrier would make two orders of the threads give different bits.
#include "simt/simt.hpp"
// The emulator comes before any device header.

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <utility>
#include <vector>

#include <residua/sparse/projected_cg.hpp>

#include "program/emulated_target.hpp"

namespace {

// The second difference around a ring.
struct ring {
  using value_type = double;
  std::size_t order;
  double leak = 0;  // Of the first half, to the ground.

  [[nodiscard]] std::size_t rows() const { return order; }
  [[nodiscard]] std::size_t columns() const { return order; }
  template <class X>
  [[nodiscard]] double row(std::size_t i, const X& x) const {
    return (i < order / 2 ? 2 + leak : 2) * x[i] - x[(i + 1) % order] - x[(i + order - 1) % order];
  }
};

}  // namespace

TEST_CASE("each lowering projects the constants out, whatever the order of its threads") {
  using residua::lowering;
  const ring A{150};
  const residua::null_space constants(A, residua::host);
  // A wave is an eigenvector. The offset has a norm of 1 / sqrt(2) of b's.
  std::vector<double> b(A.order, 1), expected(A.order);
  for (std::size_t i = 0; i < A.order; ++i) {
    for (const double waves : {3, 20}) {
      const double angle = 2 * std::numbers::pi * waves / static_cast<double>(A.order);
      b[i] += std::cos(angle * static_cast<double>(i));
      expected[i] += std::cos(angle * static_cast<double>(i)) / (2 - 2 * std::cos(angle));
    }
  }
  const auto solve = [&](const emulated::target& where) {
    std::vector<double> x(A.order, 5);
    const auto result = residua::compile(residua::cg(A, constants), where).solve(b, x);
    return std::pair(result, x);
  };

  for (const auto& [form, blocks] : {std::pair(lowering::persistent, 1U), std::pair(lowering::persistent, 3U),
                                     std::pair(lowering::graph_loop, 3U)}) {
    CAPTURE(to_string(form), blocks);
    const auto [result, x] = solve({form, blocks, 1});
    CHECK(result.status == residua::solve_status::infeasible);
    CHECK(result.iterations == 2);
    CHECK(std::abs(result.null_share - std::sqrt(0.5)) < 1e-12);
    for (std::size_t i = 0; i < A.order; ++i) CHECK(std::abs(x[i] - expected[i]) < 1e-9);
    CHECK(solve({form, blocks, 1000}).second == x);
  }
}

TEST_CASE("a leak is found in an operator of the caller's own") {
  std::vector<double> b(24);
  b[6] = 1;
  b[18] = -1;
  const auto status_with = [&](double leak) {
    const ring A{b.size(), leak};
    std::vector<double> x(b.size());
    const emulated::target where{residua::lowering::persistent, 1, 1};
    return residua::compile(residua::cg(A, residua::null_space(A, residua::host)), where).solve(b, x).status;
  };
  CHECK(status_with(1e-7) == residua::solve_status::converged);
  CHECK(status_with(5e-5) == residua::solve_status::breakdown);
}
