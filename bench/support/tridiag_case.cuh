// The block-tridiagonal systems that benchmarks run on, resident on the GPU.
#pragma once

#include <benchmark/benchmark.h>

#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <residua/dual_vector.hpp>

#include "support/graph_timer.cuh"
#include "support/host_case.hpp"
#include "support/precompiled/batched.cuh"

namespace bench {

/// A `host_case` on the GPU, with its stair preconditioner and a zero guess.
template <class T>
class resident_case {
 public:
  resident_case(const tridiag_case& source, std::size_t batch, int pad) : shape(source.shape(batch)) {
    const auto [strips, rhs] = host_case<T>(source, batch, pad);
    const std::vector<T> zeros(rhs.size());
    Pinv = upload(Pinv_, strips);
    memory = {.S = upload(S_, strips),
              .b = upload(b_, rhs),
              .x = upload(x_, zeros),
              .results = upload(results_, std::vector<residua::solve_result<T>>(batch)),
              .guess = upload(guess_, zeros),
              .Pinv = Pinv};
    plan().build_preconditioner(residua::batched::preconditioner::stair, Pinv, memory.S);
  }

  [[nodiscard]] residua::batched::solver<T> plan(
      residua::batched::path path = residua::batched::path::automatic) const {
    return residua::batched::solver<T>(
        shape, {.preconditioner = residua::batched::preconditioner::given, .path = path});
  }

  /// The microseconds of `solve(iterations, stream)`, which must really run that many, or NaN.
  template <class Solve>
  [[nodiscard]] double microseconds(std::uint32_t iterations, Solve solve) const {
    const int copies =
        shape.batch * shape.matrix_elements() < 100'000 ? 10 : 1;  // Long solves hide the launch.
    const double seconds =
        graph_timer([&](cuda::stream_ref stream) { solve(iterations, stream); }, copies).seconds();
    residua::solve_result<T> last{};
    residua::check_cuda(cudaMemcpy(&last, &memory.results.back(), sizeof last, cudaMemcpyDefault),
                        "reading a result");
    return last.iterations == iterations && std::isfinite(last.residual) ? 1e6 * seconds : NAN;
  }

  residua::batched::shape shape;
  residua::batched::systems<T>
      memory;  ///< Valid for this object's life, as nothing touches the host sides again.
  cuda::std::span<T> Pinv;

 private:
  template <class Element>
  static cuda::std::span<Element> upload(residua::dual_vector<Element>& array,
                                         const std::vector<Element>& values) {
    array = residua::dual_vector<Element>(values);
    const auto guard = array.modify(cuda::stream_ref{cudaStream_t{}});
    return guard.span();
  }

  residua::dual_vector<T> S_, Pinv_, b_, x_, guess_;
  residua::dual_vector<residua::solve_result<T>> results_;
};

/// What is measured of a solver with a fixed budget.
struct measure {
  std::uint32_t iterations;
  std::uint32_t
      baseline_iterations;  ///< Unless 0, the time is that of one iteration, by the slope from here.
  std::size_t batch;
};

inline constexpr measure per_iteration{50, 10, 1};
inline constexpr measure per_iteration_briefly{12, 2, 1};  ///< For small systems, which soon converge.
inline constexpr measure warm_solve{10, 0, 1};
inline constexpr measure whole_batch{50, 0, 1024};

/// Registers `name`. `prepare(resident_case)` returns the solver, as a function of iterations and a stream.
template <class T, class Prepare>
void register_solver(const std::string& name, const tridiag_case& source, measure what, int pad,
                     Prepare prepare) {
  const auto body = [=](benchmark::State& state) {
    if (skip_without_gpu(state)) return;
    const resident_case<T> system(source, what.batch, pad);
    auto solve = prepare(system);
    for ([[maybe_unused]] auto pass : state) {
      double time = system.microseconds(what.iterations, std::ref(solve));
      if (what.baseline_iterations != 0) {
        time = (time - system.microseconds(what.baseline_iterations, std::ref(solve))) /
               (what.iterations - what.baseline_iterations);
      }
      if (std::isnan(time)) {
        state.SkipWithError("the solver did not run its whole budget");
        break;
      }
      state.SetIterationTime(1e-6 * time);
    }
  };
  register_timed(name, body);
}

/// Registers the batched call, whose sizes are run-time values.
template <class T>
void register_batched(const std::string& name, const tridiag_case& source, measure what,
                      residua::batched::path path = residua::batched::path::automatic) {
  register_solver<T>(name, source, what, 0, [=](const resident_case<T>& system) {
    return [solver = system.plan(path), memory = system.memory](std::uint32_t iterations,
                                                                cuda::stream_ref stream) mutable {
      solver.solve(memory, {.relative = 0, .max_iterations = iterations}, stream);
    };
  });
}

}  // namespace bench
