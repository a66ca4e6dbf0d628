// Factor and solve: one pass and refined, beside a serial block Cholesky and the CPU back end.
#include <benchmark/benchmark.h>

#include <chrono>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include "batched/serial_cholesky.cuh"
#include "support/tridiag_case.cuh"

namespace {

namespace batched = residua::batched;
using rule = residua::stop_rule<float>;

constexpr rule one_pass{.max_iterations = 0};

batched::systems<float> without_start(batched::systems<float> memory) {
  memory.guess = {};
  memory.Pinv = {};
  return memory;
}

template <class T>
std::vector<T> download(cuda::std::span<T> array) {
  std::vector<T> copy(array.size());
  residua::check_cuda(cudaMemcpy(copy.data(), array.data(), array.size_bytes(), cudaMemcpyDefault),
                      "reading a result");
  return copy;
}

void time_gpu(benchmark::State& state, const bench::tridiag_case& source, std::size_t batch, rule stop) {
  if (bench::skip_without_gpu(state)) return;
  const bench::resident_case<float> system(source, batch, 0);
  batched::solver<float> solver(system.shape);
  const bench::graph_timer timer(
      [&](cuda::stream_ref stream) { solver.solve(without_start(system.memory), stop, stream); });
  timer.report(state);
  const auto result = download(system.memory.results).back();
  const auto expected =
      stop.max_iterations == 0 ? residua::solve_status::iteration_limit : residua::solve_status::converged;
  if (result.status != expected) state.SkipWithError(residua::to_string(result.status));
}

template <int n>
void time_baseline(benchmark::State& state, const bench::tridiag_case& source, std::size_t batch) {
  if (bench::skip_without_gpu(state)) return;
  const bench::resident_case<float> system(source, batch, 0);
  const batched::systems<float>& memory = system.memory;
  batched::solver<float>(system.shape).solve(without_start(memory));
  const std::vector<float> exact = download(memory.x);

  const bench::graph_timer timer(
      [&](cuda::stream_ref stream) {
        bench::serial_cholesky<n>
            <<<static_cast<unsigned>(batch), 128, bench::serial_cholesky_shared_bytes(n), stream.get()>>>(
                memory.S.data(), memory.b.data(), memory.x.data(), system.Pinv.data(), source.knots);
      },
      1);
  timer.report(state);

  double error = 0;
  double size = 0;
  for (std::size_t i = 0; const float found : download(memory.x)) {
    error = std::hypot(error, found - exact[i]);
    size = std::hypot(size, exact[i++]);
  }
  if (!(error < 0.1 * size)) state.SkipWithError("the baseline's x is wrong");
}

void time_cpu(benchmark::State& state, const bench::tridiag_case& source, std::size_t batch) {
  const auto [S, b] = bench::host_case<float>(source, batch, 0);
  std::vector<float> x(b.size());
  std::vector<residua::solve_result<float>> results(batch);
  batched::solver<float> solver(source.shape(batch), {.backend = residua::backend::cpu});
  const auto solve = [&] {
    solver.solve({.S = {S.data(), S.size()},
                  .b = {b.data(), b.size()},
                  .x = {x.data(), x.size()},
                  .results = {results.data(), batch}},
                 one_pass);
  };
  solve();
  for ([[maybe_unused]] auto pass : state) {
    const auto start = std::chrono::steady_clock::now();
    solve();
    state.SetIterationTime(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
}

template <int n>
void register_row(const char* model, int knots, std::size_t batch = 1) {
  const bench::tridiag_case source{model, n, knots};
  const std::string row =
      "Factor and solve/" + (batch > 1 ? std::to_string(batch) + " x " : "") + source.label() + "/";
  bench::register_timed(row + "serial baseline", time_baseline<n>, source, batch);
  bench::register_timed(row + "CPU, one pass", time_cpu, source, batch);
  bench::register_timed(row + "one pass", time_gpu, source, batch, one_pass);
  bench::register_timed(row + "refined", time_gpu, source, batch, rule{});
}

void register_sweep() {
  for (const int n : {3, 6, 7, 12, 13, 14, 16, 18, 24, 32, 36, 64}) {
    for (const int knots : {8, 32, 33, 64, 100, 256, 1024}) {
      const std::string name = "Factor and solve by size, one pass, float/n = " + std::to_string(n) + "/" +
                               std::to_string(knots) + " knots";
      bench::register_timed(name, time_gpu, bench::tridiag_case{"synthetic", n, knots}, 1, one_pass);
    }
  }
}

const bool cholesky_registered = [] {
  for (const int knots : {32, 64, 128, 512}) register_row<14>("iiwa", knots);
  register_row<36>("solo12", 32);
  register_row<6>("kalman", 1024);
  register_row<14>("iiwa", 32, 1024);
  for (const int knots : {2500, 5000, 10'000}) register_row<14>("synthetic", knots);
  register_sweep();
  return true;
}();

}  // namespace
