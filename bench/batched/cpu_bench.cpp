// The CPU back end, beside LAPACK's banded Cholesky on one core. It needs no GPU.
#include <benchmark/benchmark.h>

#ifdef _OPENMP
#include <omp.h>
#endif

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include <residua/batched.hpp>

#include "support/host_case.hpp"

#ifdef RESIDUA_WITH_OPENBLAS
extern "C" {
void dpbsv_(const char* triangle, const int* order, const int* diagonals, const int* right_sides,
            double* band, const int* band_pitch, double* b, const int* b_pitch, int* info,
            std::size_t triangle_length);
void openblas_set_num_threads(int threads);
}
#endif

namespace cpu_bench {
namespace {

namespace batched = residua::batched;
using batched::detail::instruction_set;
using bench::tridiag_case;
using residua::solve_status;

// The median of several calls of `work()`. Each follows `prepare()`, which is not timed.
template <class Prepare, class Work>
double median_seconds(Prepare prepare, Work work) {
  std::array<double, 15> samples{};
  for (double& sample : samples) {
    prepare();
    const auto start = std::chrono::steady_clock::now();
    work();
    sample = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

struct setting {
  std::size_t batch = 1;
  bool all_cores = false;
  instruction_set set = batched::detail::widest_instruction_set();
};

// The back end that a `cpu_solver` has, which can be told its instruction set.
template <class T>
class host_solve {
 public:
  host_solve(const tridiag_case& source, setting how, batched::method method)
      : shape_(source.shape(how.batch)),
        x_(how.batch * shape_.unknowns()),
        results_(how.batch),
        backend_(shape_, {.backend = residua::backend::cpu, .method = method}, {}, how.set) {
    std::tie(S_, b_) = bench::host_case<T>(source, how.batch, 0);
  }

  double seconds(residua::stop_rule<T> stop) {
    const batched::systems<T> memory{.S = {S_.data(), S_.size()},
                                     .b = {b_.data(), b_.size()},
                                     .x = {x_.data(), x_.size()},
                                     .results = {results_.data(), results_.size()}};
    return median_seconds([] {}, [&] { backend_.solve({shape_, memory, stop}, {}); });
  }

  [[nodiscard]] const residua::solve_result<T>& result() const { return results_.back(); }
  [[nodiscard]] const std::vector<T>& x() const { return x_; }

 private:
  batched::shape shape_;
  std::vector<T> S_, b_, x_;
  std::vector<residua::solve_result<T>> results_;
  batched::detail::cpu_backend<T, batched::method::automatic> backend_;
};

// Sets the threads of the solvers that are planned next.
bool skip_unless_possible(benchmark::State& state, setting how) {
  if (how.set > batched::detail::widest_instruction_set()) {
    state.SkipWithError((std::string("needs a processor with ") + name_of(how.set)).c_str());
    return true;
  }
#ifdef _OPENMP
  omp_set_num_threads(how.all_cores ? omp_get_num_procs() : 1);
  return false;
#else
  if (how.all_cores) state.SkipWithError("needs OpenMP");
  return how.all_cores;
#endif
}

// The time is that of one system.
template <class T>
void time_cholesky(benchmark::State& state, const tridiag_case& source, setting how, bool refines) {
  if (skip_unless_possible(state, how)) return;
  host_solve<T> solve(source, how, batched::method::cholesky);
  const auto stop = refines ? residua::stop_rule<T>{} : residua::stop_rule<T>{.max_iterations = 0};
  for ([[maybe_unused]] auto pass : state)
    state.SetIterationTime(solve.seconds(stop) / static_cast<double>(how.batch));
  if (solve.result().status != (refines ? solve_status::converged : solve_status::iteration_limit))
    state.SkipWithError(to_string(solve.result().status));
}

// By the slope between two budgets, which leaves out the forming of the preconditioner.
void time_pcg_iteration(benchmark::State& state, const tridiag_case& source, setting how) {
  if (skip_unless_possible(state, how)) return;
  constexpr std::uint32_t few = 2;
  constexpr std::uint32_t many = 32;
  host_solve<float> solve(source, how, batched::method::pcg);
  for ([[maybe_unused]] auto pass : state) {
    const double start = solve.seconds({.relative = 0, .max_iterations = few});
    state.SetIterationTime((solve.seconds({.relative = 0, .max_iterations = many}) - start) / (many - few));
  }
  if (solve.result().iterations != many) state.SkipWithError("the solver did not run its whole budget");
}

// It overwrites its band, whose copy is not timed. It computes no residual.
void time_dpbsv(benchmark::State& state, [[maybe_unused]] const tridiag_case& source) {
#ifdef RESIDUA_WITH_OPENBLAS
  openblas_set_num_threads(1);
  const auto system = bench::host_case<double>(source, 1, 0);
  const int n = source.n;
  const int order = n * source.knots;
  const int pitch = 2 * n;
  const int diagonals = pitch - 1;
  const int right_sides = 1;
  std::vector<double> lower(static_cast<std::size_t>(order) * pitch);
  for (int j = 0; j < order; ++j) {
    const int end = std::min((j / n + 2) * n, order);
    std::copy_n(&system.first[j * 3 * n + n + j % n], end - j, &lower[j * pitch]);
  }
  std::vector<double> band;
  std::vector<double> x;
  int info = 0;
  const auto restore = [&] {
    band = lower;
    x = system.second;
  };
  const auto solve = [&] {
    dpbsv_("L", &order, &diagonals, &right_sides, band.data(), &pitch, x.data(), &order, &info, 1);
  };
  for ([[maybe_unused]] auto pass : state) state.SetIterationTime(median_seconds(restore, solve));

  host_solve<double> ours(source, {}, batched::method::cholesky);
  ours.seconds({});
  double difference = 0;
  double size = 0;
  for (int i = 0; i < order; ++i) {
    difference = std::hypot(difference, x[i] - ours.x()[i]);
    size = std::hypot(size, x[i]);
  }
  if (info != 0 || !(difference < 1e-6 * size)) state.SkipWithError("dpbsv's x is not the same");
#else
  state.SkipWithError("needs OpenBLAS when it is built");
#endif
}

void register_rows(const tridiag_case& source) {
  const std::string row = "Factor and solve on one CPU core/" + source.label() + "/";
  bench::register_timed(row + "dpbsv", time_dpbsv, source);
  bench::register_timed(row + "float", time_cholesky<float>, source, setting{}, true);
  bench::register_timed(row + "double", time_cholesky<double>, source, setting{}, true);
  bench::register_timed(row + "float, one pass", time_cholesky<float>, source, setting{}, false);
  bench::register_timed(row + "double, one pass", time_cholesky<double>, source, setting{}, false);
  bench::register_timed(row + "PCG iteration, float", time_pcg_iteration, source, setting{});

  for (const instruction_set set : batched::detail::instruction_sets) {
    const std::string cell = "Factor and solve by instruction set/" + source.label() + "/" + name_of(set);
    bench::register_timed(cell + ", float", time_cholesky<float>, source, setting{.set = set}, true);
    bench::register_timed(cell + ", double", time_cholesky<double>, source, setting{.set = set}, true);
  }
}

void register_batch(const tridiag_case& source, std::size_t batch) {
  const std::string row =
      "A batch on the CPU, for each system, float/" + std::to_string(batch) + " x " + source.label() + "/";
  bench::register_timed(row + "one core", time_cholesky<float>, source, setting{batch, false}, true);
  bench::register_timed(row + "all cores", time_cholesky<float>, source, setting{batch, true}, true);
}

const bool registered = [] {
  const tridiag_case cartpole{"cartpole", 4, 64};
  const tridiag_case quadrotor{"quadrotor", 12, 32};
  const tridiag_case iiwa{"iiwa", 14, 32};
  const tridiag_case solo12{"solo12", 36, 32};
  for (const tridiag_case& source : {cartpole, quadrotor, iiwa, {"iiwa", 14, 512}, solo12, {"g1", 70, 24}})
    register_rows(source);
  for (const tridiag_case& source : {cartpole, quadrotor, iiwa}) register_batch(source, 1024);
  register_batch(solo12, 256);
  return true;
}();

}  // namespace
}  // namespace cpu_bench
