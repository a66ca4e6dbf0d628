// Jacobi CG in double on several right-hand sides. A time is the wall time of a whole solve of all the
// columns from x = 0, divided by its iterations. The counter "ratio" is that time over one column's, by its
// best lowering.
#include <benchmark/benchmark.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "sparse/matrices.hpp"
#include "support/graph_timer.cuh"
#include "support/precompiled/sparse_solvers.cuh"
#include "support/wall_timer.hpp"

namespace columns_bench {
namespace {

constexpr std::uint32_t steps = 48;

template <class Side>
double seconds_of_an_iteration(const residua::csr_matrix<double>& matrix, std::size_t count,
                               const Side& side) {
  const residua::csr_operator A(matrix, side);
  auto solver = residua::compile(residua::cg(A, residua::jacobi(A, side)), residua::in_columns(count, side));
  std::vector<double> loads(count * matrix.rows());
  for (std::size_t i = 0; i < loads.size(); ++i) loads[i] = std::sin(static_cast<double>(i));
  const residua::dual_vector<double> B(loads);
  residua::dual_vector<double> X(loads.size());
  const double seconds = bench::wall_seconds([&] {
    for (const auto& result :
         solver.solve(B, X, {.relative = 0, .max_iterations = steps}, {.start = residua::start::from_zero})) {
      if (result.iterations != steps) throw residua::error("a column ended early");
    }
  });
  return seconds / steps;
}

void add(const std::string& row, bool on_gpu, const std::vector<std::size_t>& counts,
         const std::function<residua::csr_matrix<double>()>& make) {
  for (const std::size_t count : counts) {
    const auto run = [=](benchmark::State& state) {
      if (on_gpu && bench::skip_without_gpu(state)) return;
      const residua::csr_matrix<double> matrix = make();
      const auto seconds = [&](std::size_t columns) {
        return on_gpu ? seconds_of_an_iteration(matrix, columns, residua::on_device{cudaStream_t{}})
                      : seconds_of_an_iteration(matrix, columns, residua::on_host{});
      };
      for ([[maybe_unused]] auto pass : state) {
        const double together = seconds(count);
        state.SetIterationTime(together);
        if (count > 1) state.counters["ratio"] = together / seconds(1);
      }
    };
    const std::string name = std::string("sparse CG on several columns, an iteration of 48/") +
                             (on_gpu ? "GPU, " : "CPU, ") + row + "/" + std::to_string(count);
    benchmark::RegisterBenchmark(name.c_str(), run)
        ->UseManualTime()
        ->Iterations(1)
        ->Unit(benchmark::kMicrosecond);
  }
}

[[maybe_unused]] const bool registered = [] {
  const std::vector<std::size_t> counts{1, 2, 4, 8, 16};
  for (const std::size_t side : {32, 512, 1024})
    add("5-point, " + std::to_string(side * side) + " rows", true, counts,
        [=] { return bench::laplacian(side); });
  add("27-point, 1000000 rows", true, counts, [] { return bench::stencil_27(100); });
  add("power law, 1000000 rows", true, counts, [] { return bench::power_law_graph(1000000); });
  add("5-point, 1048576 rows", false, {1, 8}, [] { return bench::laplacian(1024); });
  add("27-point, 1000000 rows", false, {1, 8}, [] { return bench::stencil_27(100); });
  return true;
}();

}  // namespace
}  // namespace columns_bench
