// CG with multigrid in double, to 1e-8 from x = 0: the wall times of the set-up, a refresh and the solve. The
// counters are the iterations, the operator complexity, and the set-up's peak of memory over the matrix's
// size.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include <residua/sparse.cuh>

#include "sparse/model_problems.hpp"
#include "support/counting_resource.hpp"
#include "support/graph_timer.cuh"
#include "support/wall_timer.hpp"

namespace {

struct elliptic_problem {
  std::string name;
  std::function<residua::csr_matrix<double>()> make;
  unsigned block_size = 1;
  std::function<std::vector<double>()> near_null = [] { return std::vector<double>(); };
};

enum class phase { set_up, refresh, solve };

/// The load of pyamg_iterations.py, which holds every frequency.
residua::dual_vector<double> rough_load(std::size_t rows) {
  std::vector<double> b(rows);
  for (std::size_t i = 0; i < rows; ++i) b[i] = std::sin(static_cast<double>(i * i % 1000003));
  return residua::dual_vector<double>(b);
}

/// On the CPU, one run is long enough.
template <class Work>
double phase_seconds(residua::on_host /*side*/, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template <class Work>
double phase_seconds(const residua::on_device& side, const Work& work) {
  return bench::wall_seconds([&] {
    work();
    residua::cuda_memory::synchronize(side);
  });
}

template <class Side>
void time_phase(benchmark::State& state, const elliptic_problem& problem, phase timed, const Side& side) {
  const residua::csr_matrix<double> matrix = problem.make();
  const residua::csr_operator A(matrix, side);
  const residua::dual_vector<double> near_null(problem.near_null());
  const auto build = [&](const Side& where) {
    return residua::multigrid(A, where, {.block_size = problem.block_size}, near_null);
  };
  const auto report = [&](const auto& work) {
    for ([[maybe_unused]] auto pass : state) state.SetIterationTime(phase_seconds(side, work));
  };

  if (timed == phase::set_up) {
    report([&] { build(side); });  // Its destruction too.
    counting_resource memory(residua::detail::backend_of(side));
    std::size_t peak = 0;
    memory.on_return = [&] { peak = std::max(peak, memory.bytes); };
    Side counted = side;
    counted.memory = &memory;
    state.counters["complexity"] = build(counted).complexity();
    state.counters["memory"] = static_cast<double>(peak) / static_cast<double>(A.bytes_read());
    return;
  }
  auto M = build(side);
  if (timed == phase::refresh) return report([&] { M.refresh(side); });

  auto solver = residua::compile(residua::cg(A, M), side);
  const residua::dual_vector<double> b = rough_load(A.rows());
  residua::dual_vector<double> x(A.rows(), 0.0);
  residua::solve_result<double> result{};
  report([&] { result = solver.solve(b, x, {.relative = 1e-8}, {.start = residua::start::from_zero}); });
  state.counters["steps"] = result.iterations;
  if (!result.converged()) state.SkipWithError(to_string(result.status));
}

[[maybe_unused]] const bool multigrid_registered = [] {
  std::vector<elliptic_problem> problems;
  for (const std::size_t side : {128, 256, 512, 1024, 2048})
    problems.push_back({"Poisson " + std::to_string(side) + "^2", [=] { return bench::poisson(side, 2); }});
  problems.push_back({"Poisson 96^3", [] { return bench::poisson(96, 3); }});
  problems.push_back({"anisotropy 512^2", [] { return bench::anisotropic(512); }});
  problems.push_back({"jumps 512^2", [] { return bench::jumps(512); }});
  problems.push_back({"elasticity 256^2", [] { return bench::elasticity(256); }, 2});
  problems.push_back({"elasticity 256^2 with its modes", [] { return bench::elasticity(256); }, 2,
                      [] { return bench::rigid_body_modes(256); }});

  for (const bool on_gpu : {true, false}) {
    for (const elliptic_problem& problem : problems) {
      const auto add = [&](const char* column, phase timed) {
        const auto run = [=](benchmark::State& state) {
          if (!on_gpu) {
            time_phase(state, problem, timed, residua::on_host{});
          } else if (!bench::skip_without_gpu(state)) {
            time_phase(state, problem, timed, residua::on_device{cuda::stream_ref{cudaStream_t{}}});
          }
        };
        const std::string table = on_gpu ? "multigrid on the GPU/" : "multigrid on the CPU/";
        benchmark::RegisterBenchmark((table + problem.name + "/" + column).c_str(), run)
            ->UseManualTime()
            ->Iterations(1)
            ->Unit(benchmark::kMicrosecond);
      };
      add("set-up", phase::set_up);
      add("refresh", phase::refresh);
      add("solve", phase::solve);
    }
  }
  return true;
}();

}  // namespace
