// The batched call across sizes, odd ones included, and the cost of its preconditioners.
#include <benchmark/benchmark.h>

#include <cstddef>
#include <string>

#include "support/tridiag_case.cuh"

namespace {

using residua::batched::preconditioner;

template <class T>
void register_sweep(const std::string& table) {
  for (const int n : {3, 4, 6, 7, 10, 12, 13, 14, 16, 18, 24, 36, 64}) {
    for (const int knots : {24, 32, 33, 64, 100, 256, 1024}) {
      bench::register_batched<T>(table + "/n = " + std::to_string(n) + "/" + std::to_string(knots) + " knots",
                                 {"synthetic", n, knots}, bench::per_iteration_briefly);
    }
  }
}

void time_preconditioner(benchmark::State& state, const bench::tridiag_case& source, std::size_t batch,
                         preconditioner kind) {
  if (bench::skip_without_gpu(state)) return;
  const bench::resident_case<float> system(source, batch, 0);
  auto solver = system.plan();
  bench::graph_timer([&](cuda::stream_ref stream) {
    solver.build_preconditioner(kind, system.Pinv, system.memory.S, stream);
  }).report(state);
}

void register_preconditioners(const bench::tridiag_case& source, std::size_t batch) {
  const std::string row = "Forming a preconditioner/" + std::to_string(batch) + " x " + source.label();
  for (const auto kind : {preconditioner::jacobi, preconditioner::stair}) {
    const std::string name = row + (kind == preconditioner::stair ? "/stair" : "/block Jacobi");
    benchmark::RegisterBenchmark(name.c_str(), time_preconditioner, source, batch, kind)
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond)
        ->Iterations(3);
  }
}

const bool registered = [] {
  register_sweep<float>("Batched PCG by size, one iteration, float");
  register_sweep<double>("Batched PCG by size, one iteration, double");
  register_preconditioners({"iiwa", 14, 32}, 1);
  register_preconditioners({"iiwa", 14, 32}, 1024);
  register_preconditioners({"solo12", 36, 32}, 1);
  return true;
}();

}  // namespace
