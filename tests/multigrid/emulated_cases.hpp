// The device's share of multigrid, on the CPU: the cycle's kernels in the emulator, and the set-up's loops
// in another order and with the lanes and batches of a large matrix.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <concepts>
#include <map>
#include <utility>
#include <vector>

#include "simt/simt.hpp"
// The emulator comes first.
#include <residua/sparse/detail/multigrid/step_work.cuh>

#include "multigrid/harness.hpp"
#include "support/counting_resource.hpp"

namespace multigrid_test {
inline unsigned emulator_seed = 0;   ///< With 0, steps run as they do on the host.
inline std::size_t loop_stride = 1;  ///< It must share no factor with any loop's count.
inline std::size_t loops_run = 0;
}  // namespace multigrid_test

namespace residua::detail {
/// The set-up's loops prefer this to the library's, in which a small loop always runs in order.
template <std::same_as<call_side<host_t>> Side, class Function>
void for_each_index(const Side& /*side*/, std::size_t count, const Function& function) {
  ++multigrid_test::loops_run;
  for_each_index(host, count, [&](std::size_t i) { function(i * multigrid_test::loop_stride % count); });
}
}  // namespace residua::detail

/// The runner of step_runner.cuh, with the emulator's launches, for one type of matrix.
template <>
struct residua::detail::amg::step_runner<residua::complex<double>, std::int64_t, residua::host_t> {
  using step_type = step<complex<double>, std::int64_t>;
  static constexpr bool fuses = true;
  static constexpr std::size_t max_fused_entries = 800;
  static constexpr unsigned threads = 64;

  std::vector<step_type> fused;
  buffer<std::byte> partials;

  step_runner() = default;
  step_runner(std::vector<step_type> steps, std::size_t partial_bytes, host_t side)
      : fused(std::move(steps)), partials(partial_bytes, side) {
    for (step_type& s : fused) fit_to_block(s, threads);
  }
  [[nodiscard]] std::size_t bytes() const { return partials.bytes(); }

  void run(step_type s, host_t /*side*/, gate /*open*/) const {
    if (multigrid_test::emulator_seed == 0) {
      s.x ? run_rows<false>(s) : run_rows<true>(s);
      return;
    }
    s.M.workspace = partials.data();
    for (const bool first_pass : {true, false}) {
      simt::launch(2, threads, 0, multigrid_test::emulator_seed, [&](std::byte* /*shared*/) {
        const thread_group<std::size_t> grid{blockIdx.x * threads + threadIdx.x, 2 * threads};
        s.x ? run_step<false>(s, grid, first_pass) : run_step<true>(s, grid, first_pass);
      });
    }
  }

  void run_fused(host_t side, gate open) const {
    if (multigrid_test::emulator_seed == 0) {
      for (const step_type& s : fused) run(s, side, open);
      return;
    }
    simt::launch(1, threads, 0, multigrid_test::emulator_seed, [&](std::byte* /*shared*/) {
      run_steps_in_block(fused.data(), static_cast<unsigned>(fused.size()));
    });
  }
};

namespace multigrid_test {

TEST_CASE("the kernels give the host's cycle, in any order of warps") {
  entries A = bench::poisson(700, 1);
  for (std::size_t j = 100; j < 140; ++j)
    A.list.insert(A.list.end(), {{99, j, 0}, {j, 99, 0}});  // A long row.
  const cycle<residua::complex<double>, std::int64_t, residua::on_host> system(
      A.scaled(1, random_scales(A.order, 0, 0.1)), {}, {}, {}, {.lanes = 2, .long_row = 16});
  REQUIRE(system.M.levels().size() == 4);
  REQUIRE(system.M.explain().ends_with("One kernel runs the levels from 1 on."));

  const numbers b = random_load(A.order);
  std::vector<numbers> results;
  for (const unsigned seed : {1, 2, 0}) {
    emulator_seed = seed;
    static_cast<void>(system(random_load(A.order, 5)));  // A value that is read too soon is then wrong.
    results.push_back(system(b));
  }
  CHECK(results[0] == results[1]);
  for (std::size_t i = 0; i < A.order; ++i) results[0][i] -= results[2][i];
  CHECK(norm(results[0]) < 1e-12 * norm(results[2]));
}

TEST_CASE("the set-up gives the same bits in any order of threads, and reads no memory unwritten") {
  const auto check = [](const entries& A, unsigned block, const numbers& near_null) {
    using system = cycle<double, int, residua::on_host>;
    const numbers b = random_load(A.order);
    const numbers in_order = system(A, {}, {block}, near_null)(b);
    counting_resource poisoned(residua::backend::cpu);
    loop_stride = 1000003;
    loops_run = 0;
    system scattered(A, {&poisoned}, {block}, near_null);
    CHECK(loops_run > 0);
    CHECK(scattered(b) == in_order);
    scattered.M.refresh(residua::host);
    CHECK(scattered(b) == in_order);
    loop_stride = 1;
  };
  check(bench::jumps(32), 1, {});
  check(bench::power_law_graph(500), 1, {});
  check(bench::elasticity(16), 2, modes_of_elasticity(16));
}

TEST_CASE("a sparse product is the same for any lanes and batches") {
  namespace amg = residua::detail::amg;
  const residua::on_host side;
  // The hub's row of the square is long, and arrives in no order.
  const auto matrix = bench::power_law_graph(400);
  const auto A = entries(matrix).list;
  const amg::pattern<int> shape{400, 400, residua::detail::uploaded(matrix.offsets().to_vector(), side),
                                residua::detail::uploaded(matrix.indices().to_vector(), side)};
  const std::vector<double> values = matrix.values().to_vector();
  std::map<std::pair<std::size_t, int>, double> square;
  for (const entry& left : A) {
    for (std::size_t k = shape.view().begin(left.column); k < shape.view().end(left.column); ++k)
      square[{left.row, shape.indices.data()[k]}] += left.value.real() * values[k];
  }

  for (const auto& [room, bits] : {std::pair{1U << 20, 0U}, std::pair{500U, 5U}}) {
    CHECK(!amg::product_pattern(shape, shape, {room, square.size() - 1}, side));
    const amg::pattern<int> found =
        amg::product_pattern(shape, shape, {room, square.size()}, side).value_or(shape);
    REQUIRE(found.entries() == square.size());
    std::vector<double> sums(square.size(), NAN);
    const auto factor = shape.with(values.data());
    residua::detail::for_each_index(
        side, std::size_t{400} << bits,
        amg::multiply_row<double, int>{factor, factor, found.with(sums.data()), bits});
    std::size_t k = 0;
    std::size_t wrong = 0;
    for (const auto& [place, value] : square) {
      const bool in_row = found.view().begin(place.first) <= k && k < found.view().end(place.first);
      wrong += in_row && found.indices.data()[k] == place.second && std::abs(sums[k] - value) < 1e-9 ? 0 : 1;
      ++k;
    }
    CHECK(wrong == 0);
  }
}

}  // namespace multigrid_test
