// Factor and solve: one pass and refined, together and apart.
#include <benchmark/benchmark.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "support/device_batch.cuh"
#include "support/graph_timer.cuh"
#include "support/precompiled/batched.cuh"

namespace {

namespace batched = residua::batched;

template <class T>
constexpr residua::stop_rule<T> one_pass{.max_iterations = 0};

// Fails the benchmark unless the last system ended as it should. An x of real data that is called converged
// must be within 1e-6 of x.npy.
template <class T>
void check_solution(benchmark::State& state, const bench::tridiag_case& source,
                    const batched::systems<T>& memory, const residua::stop_rule<T>& stop) {
  const auto result = residua::detail::downloaded(memory.results.last(1), residua::on_device{}).front();
  if (stop.max_iterations == 0 && result.status == residua::solve_status::iteration_limit) return;
  if (!result.converged()) {
    state.SkipWithError(residua::to_string(result.status));
    return;
  }
  if (source.folder().empty()) return;
  const std::vector<double> exact = residua::io::read_npy<double>(source.folder() / "x.npy").values;
  const std::vector<T> found =
      residua::detail::downloaded(memory.x.last(source.shape(1).unknowns()), residua::on_device{});
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    error = std::hypot(error, found[i] - exact.at(i));
    size = std::hypot(size, exact[i]);
  }
  if (!(error <= 1e-6 * size)) state.SkipWithError("the error against x.npy is over 1e-6");
}

// A long solve hides the launch by itself.
int copies_for(const batched::shape& sizes) {
  return sizes.batch * sizes.matrix_elements() < 30'000'000 ? 10 : 1;
}

template <class T>
void time_solve(benchmark::State& state, const bench::tridiag_case& source, const batched::shape& sizes,
                residua::stop_rule<T> stop) {
  if (bench::skip_without_gpu(state)) return;
  bench::device_batch<T> batch(source, sizes);
  const batched::systems<T> memory = batch.memory(sizes);
  batched::solver<T> solver(sizes);
  bench::graph_timer([&](cuda::stream_ref stream) { solver.solve(memory, stop, stream); }, copies_for(sizes))
      .report(state);
  check_solution(state, source, memory, stop);
}

enum class half : std::uint8_t { factor, solve_factored };

// Both halves run, so that the solution vouches for either.
void time_half(benchmark::State& state, const bench::tridiag_case& source, const batched::shape& sizes,
               half timed) {
  if (bench::skip_without_gpu(state)) return;
  bench::device_batch<float> batch(source, sizes);
  const batched::systems<float> memory = batch.memory(sizes);
  batched::solver<float> solver(sizes, {.keep_factors = true});
  if (timed == half::factor) {
    bench::graph_timer([&](cuda::stream_ref stream) { solver.factor(memory.S, stream); }).report(state);
    solver.solve_factored(memory);
  } else {
    solver.factor(memory.S);
    bench::graph_timer([&](cuda::stream_ref stream) {
      solver.solve_factored(memory, {}, stream);
    }).report(state);
  }
  check_solution(state, source, memory, residua::stop_rule<float>{});
}

template <class T = float>
void register_row(const bench::tridiag_case& source, std::size_t batch = 1) {
  const std::string row = "Factor and solve/" + (batch > 1 ? std::to_string(batch) + " x " : "") +
                          source.label() + (std::is_same_v<T, double> ? " in double/" : "/");
  bench::register_timed(row + "one pass", time_solve<T>, source, source.shape(batch), one_pass<T>);
  bench::register_timed(row + "refined", time_solve<T>, source, source.shape(batch), residua::stop_rule<T>{});
}

void register_halves(const bench::tridiag_case& source, std::size_t right_hand_sides) {
  batched::shape sizes = source.shape(right_hand_sides);
  sizes.shares_matrix = right_hand_sides > 1;
  const std::string row =
      "Factor once, solve many/" + source.label() +
      (sizes.shares_matrix ? ", " + std::to_string(right_hand_sides) + " right-hand sides/" : "/");
  bench::register_timed(row + "factor", time_half, source, sizes, half::factor);
  bench::register_timed(row + "solve_factored", time_half, source, sizes, half::solve_factored);
  bench::register_timed(row + "solve", time_solve<float>, source, sizes, residua::stop_rule<float>{});
}

void register_sweep() {
  for (const int n : {3, 6, 7, 12, 13, 14, 16, 18, 24, 32, 36, 64}) {
    for (const int knots : {8, 32, 33, 64, 100, 256, 1024}) {
      const std::string name = "Factor and solve by size, one pass, float/n = " + std::to_string(n) + "/" +
                               std::to_string(knots) + " knots";
      const bench::tridiag_case source{"synthetic", n, knots};
      bench::register_timed(name, time_solve<float>, source, source.shape(1), one_pass<float>);
    }
  }
}

const bool cholesky_registered = [] {
  const bench::tridiag_case iiwa{"iiwa", 14, 32};
  const bench::tridiag_case solo12{"solo12", 36, 32};
  const bench::tridiag_case g1{"g1", 70, 24};
  for (const int knots : {32, 64, 128, 512}) register_row({"iiwa", 14, knots});
  register_row<double>(iiwa);
  for (const int n : {18, 24}) register_row({"synthetic", n, 32});
  register_row(solo12);
  register_row({"synthetic", 64, 24});
  register_row(g1);
  register_row({"synthetic", 128, 24});
  register_row({"kalman", 6, 1024});
  register_row(iiwa, 1024);
  register_row({"iiwa", 14, 128}, 1024);
  register_row({"synthetic", 18, 32}, 1024);
  register_row(solo12, 1024);
  register_row(g1, 256);
  for (const int knots : {2500, 5000, 10'000}) register_row({"synthetic", 14, knots});
  register_halves(iiwa, 1);
  register_halves(solo12, 1);
  register_halves(solo12, 64);
  register_sweep();
  return true;
}();

}  // namespace
