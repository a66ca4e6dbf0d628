// block::lqr and block::qp, on the device or in the emulator.
#pragma once

#include "block/harness.cuh"

#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include <residua/control/in_kernel.cuh>

#include "control/checks.hpp"
#include "control/placed.hpp"
#include "control/planted.hpp"

namespace control_test {

template <class T>
struct kernel_arguments {
  control::problem<T> problem;
  control::limits<T> limits;
  control::linear_terms<T> terms;
  control::solution<T> solution;
  control::result<T>* results;
  void* storage;

  kernel_arguments(const placed<T>& memory, void* own_storage)
      : problem(memory.problem()),
        limits(memory.limits()),
        terms(memory.terms()),
        solution(memory.solution()),
        results(memory.result_span().data()),
        storage(own_storage) {}

  // From the last thread, as the first might be the only one that has it.
  RESIDUA_DEVICE void store(std::size_t member, const control::result<T>& found) const {
    if (harness::rank() + 1 == harness::count(blockDim)) results[member] = found;
  }
};

template <class Solver>
struct qp_kernel {
  kernel_arguments<float> at;

  __device__ void operator()(std::byte* shared) const {
    at.store(0, Solver{shared, at.storage}.solve(at.problem, at.limits, at.solution));
  }

  static outcome solve(const instance& problem, dim3 block = Solver::threads) {
    placed<float> memory({problem});
    const device_array<double> storage(Solver::storage_bytes / sizeof(double), NAN);
    harness::launch<Solver::threads>(block, Solver::scratch_bytes, qp_kernel{{memory, storage.data()}});
    return memory.read()[0];
  }
};

TEST_CASE("block::qp: a problem of each kind, on a whole block") {
  using solver = residua::block::qp<float, 3, 2, 2, 4, 64>;
  const instance problem = planted(GENERATE(kind::degenerate, kind::soft, kind::infeasible), {3, 2, 2, 4}, 2);
  const outcome found = qp_kernel<solver>::solve(problem);
  check_answer(problem, found);
  CHECK(qp_kernel<solver>::solve(problem, dim3(4, 8, 2)).solved == found.solved);
}

template <int States, int Inputs, unsigned Threads>
void check_plain_problem() {
  const instance problem = planted(kind::plain, {States, Inputs, 9, 3}, 1);
  check_answer(problem, qp_kernel<residua::block::qp<float, States, Inputs, 9, 3, Threads>>::solve(problem));
}

TEST_CASE("block::qp: knots that fill a warp's registers, on one warp and on two") {
  check_plain_problem<14, 7, 32>();
  check_plain_problem<12, 11, 96>();
}

TEST_CASE("block::qp: larger knots with general rows") { check_plain_problem<17, 2, 64>(); }

template <class Solver>
struct lqr_kernel {
  kernel_arguments<double> at;
  bool factors;
  double* gain;

  __device__ void operator()(std::byte* shared) const {
    const Solver lqr{shared, at.storage};
    if (factors) {
      if (lqr.factor(at.problem, 1) != residua::no_knot) __trap();
      if (harness::rank() == 5) *gain = lqr.gain(1, 0, 2);
    } else {
      at.store(1, lqr.solve(at.terms, at.solution, 1));
    }
  }

  // The second member of two, with the factor from an earlier kernel.
  static void check(sizes size) {
    const instance problem = planted(kind::no_limits, size, 1);
    placed<double> memory({planted(kind::no_limits, size, 2), problem});
    device_array<double> storage(Solver::storage_bytes / sizeof(double), NAN);
    device_array<double> gain(1);
    for (const bool factors : {true, false})
      harness::launch<Solver::threads>(Solver::threads, Solver::scratch_bytes,
                                       lqr_kernel{{memory, storage.data()}, factors, gain.data()});
    const outcome found = memory.read()[1];
    CHECK(found.result.converged());
    CHECK(found.result.iterations == 1);  // Refinement would hide a wrong factor, but not so quickly.
    CHECK(error_of(problem, found) < 1e-11);
    CHECK(gain.read()[0] == found.at("K")[size.m * size.n + 2]);
    // The segments fall back on the plain order where they fail, so a right answer does not show that they
    // work.
    CHECK(reinterpret_cast<const control::detail::factor_state*>(storage.read().data())->form.segments ==
          Solver::segments);
  }
};

TEST_CASE("block::lqr: segments, with a warp for each") {
  using solver = residua::block::lqr<double, 3, 1, 160, 288>;
  STATIC_REQUIRE(solver::segments == 9);
  lqr_kernel<solver>::check({3, 1, 0, 160});
}

TEST_CASE("block::lqr: more knots than a recurrence prefetches at once") {
  using solver = residua::block::lqr<double, 10, 9, 20, 64>;
  lqr_kernel<solver>::check({10, 9, 0, 20});
}

TEST_CASE("block::lqr: knots of several tiles, with no room in shared memory") {
  using solver = residua::block::lqr<double, 19, 10, 3, 96, 1024>;
  STATIC_REQUIRE(solver::scratch_bytes <= 1024);
  lqr_kernel<solver>::check({19, 10, 0, 3});
}

TEST_CASE("block::lqr: more inputs than one warp can invert") {
  lqr_kernel<residua::block::lqr<double, 17, 30, 3, 64>>::check({17, 30, 0, 3});
}

TEST_CASE("block::lqr: knots of several panels, staged in shared memory") {
  using solver = residua::block::lqr<double, 41, 34, 3, 96, 200'000>;
  STATIC_REQUIRE(solver::scratch_bytes > 155'000);
  lqr_kernel<solver>::check({41, 34, 0, 3});
}

TEST_CASE("block::lqr: segments of knots with more inputs than states") {
  using solver = residua::block::lqr<double, 3, 9, 96, 288, 200'000>;
  STATIC_REQUIRE(solver::segments > 2);
  lqr_kernel<solver>::check({3, 9, 0, 96});
}

}  // namespace control_test
