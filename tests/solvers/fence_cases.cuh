// The passes of a persistent grid that end without a fence.
#pragma once

#include <catch2/generators/catch_generators.hpp>
#include <cstdint>
#include <utility>

#include "solvers/harness.cuh"

namespace fences {

namespace program = residua::program;

inline constexpr program::linear_operator<"A", double> A;
inline constexpr program::scratch<"own", double> own;
inline constexpr program::scratch<"gathered", double> gathered;
inline constexpr program::scratch<"w", double> w;
inline constexpr program::output<"y", double> y;
inline constexpr program::scalar<"total", double> total;
inline constexpr program::scalar<"count", std::uint32_t> count;

inline auto text() {
  using namespace program;
  return sequence(map(gathered = 1),
                  loop(count, 10, true, map(own = gathered + element, total = sum(own)),
                       program::apply(w, A, gathered, w += own, total = sum(w)), map(gathered = w / 4)),
                  map(y = gathered));
}

template <class Program, class Vector>
bool is_private(const Program& /*text*/, Vector /*symbol*/) {
  return program::detail::are_private<Program>(program::detail::type_set<Vector>{});
}

TEST_CASE("only scratch that nothing gathers may be written without a fence") {
  CHECK(is_private(text(), own));
  CHECK_FALSE(is_private(text(), gathered));
  CHECK_FALSE(is_private(text(), y));
}

// Rows that do not fit a block's shared memory go to other blocks than those that wrote `own`.
TEST_CASE("a persistent grid sees scratch that was written without a fence, whichever block has the row") {
  REQUIRE_GPU();
  const std::size_t order = GENERATE(2001, 40001);
  const auto matrix = sparse::tridiagonal<double>(order, 2, -0.5).csr();
  const auto run = [&](auto side, const auto& target) {
    residua::dual_vector<double> found(order);
    const double sum = residua::compile(text(), target, A = residua::csr_operator(matrix, side), y = found)
                           .launch()
                           .get(total);
    return std::pair(sum, found.to_vector());
  };
  const cuda::stream_ref stream{cudaStream_t{}};
  const auto expected = run(residua::host, residua::on_host{});
  const auto found = run(
      stream, residua::on_device{.stream = stream, .lowering = residua::lowering::persistent, .blocks = 3});
  CHECK_THAT(found.first, Catch::Matchers::WithinRel(expected.first, 1e-12));
  CHECK(found.second == expected.second);  // Every element is exact in double.
}

}  // namespace fences
