// PWLS on a real row operator, so that every lowering runs it. sense_test.cpp has the MRI problems.
#pragma once

#include <array>
#include <cmath>

#include <residua/pwls.cuh>

#include "solvers/harness.cuh"

namespace sparse {

/// A dense matrix whose entries follow from their place.
struct waves {
  using value_type = double;
  std::size_t height;
  std::size_t width;
  bool transposed = false;

  [[nodiscard]] std::size_t rows() const { return height; }
  [[nodiscard]] std::size_t columns() const { return width; }
  [[nodiscard]] waves adjoint() const { return {width, height, !transposed}; }
  [[nodiscard]] RESIDUA_HOST_DEVICE double at(std::size_t i, std::size_t j) const {
    const std::size_t first = transposed ? j : i;
    const std::size_t second = transposed ? i : j;
    return static_cast<double>((first * first + 3 * first * second + 5 * second * second) % 61) / 30 - 1;
  }
  template <class X>
  [[nodiscard]] RESIDUA_HOST_DEVICE double row(std::size_t i, const X& x) const {
    double sum = 0;
    for (std::size_t j = 0; j < width; ++j) sum += at(i, j) * x[j];
    return sum;
  }
};

struct ridge_problem {
  waves A{60, 25};
  std::vector<double> y = random_values<double>(60, 1);
  std::vector<double> w = weights_ending_in(2.5);

  static std::vector<double> weights_ending_in(double last) {
    std::vector<double> weights(60);
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = std::array{1.0, 0.0, last}[i % 3];
    return weights;
  }

  /// The cost, and the norm of its gradient.
  [[nodiscard]] std::pair<double, double> measure(const std::vector<double>& x, double beta) const {
    double cost = 0;
    std::vector<double> weighted(y.size());
    for (std::size_t i = 0; i < y.size(); ++i) {
      const double misfit = y[i] - A.row(i, x.data());
      weighted[i] = w[i] * misfit;
      cost += weighted[i] * misfit / 2;
    }
    double squares = 0;
    for (std::size_t j = 0; j < x.size(); ++j) {
      squares += std::pow(A.adjoint().row(j, weighted.data()) - beta * x[j], 2);
      cost += beta * x[j] * x[j] / 2;
    }
    return {cost, std::sqrt(squares)};
  }
};

ON_EVERY_LOWERING("PWLS minimises a Tikhonov cost", "") {
  const ridge_problem problem;
  const dual_vector<double> y(problem.y);
  dual_vector<double> w(problem.w);
  auto solver = where.with([&](auto side, const auto& target) {
    return residua::compile(
        residua::pwls(problem.A, residua::tikhonov_penalty(0.5)).with_weights({w, side}).with_history(200),
        target);
  });
  const auto [cost_at_zero, gradient_at_zero] = problem.measure(std::vector<double>(25), 0.5);

  dual_vector<double> x(25);
  auto pending = solver.solve_async(y, x, {.relative = 1e-9}, {.start = residua::start::from_zero});
  const auto cold = pending.get();
  const std::vector<double> costs = pending.history();
  const auto [cost, gradient] = problem.measure(x.to_vector(), 0.5);
  CHECK(cold.converged());
  CHECK(gradient <= 1e-9 * gradient_at_zero);
  CHECK_THAT(cold.relative_residual, WithinRel(gradient / gradient_at_zero, 1e-4));
  CHECK(costs.size() == cold.iterations + 1);
  CHECK_THAT(costs.front(), WithinRel(cost_at_zero, 1e-13));
  CHECK_THAT(costs.back(), WithinRel(cost, 1e-13));

  CHECK(solver.solve(y, x, {.relative = 1e-9}).iterations == 0);
  solver.set_penalty(residua::tikhonov_penalty(0.501));
  const auto warm = solver.solve(y, x, {.relative = 1e-6});
  CHECK((warm.converged() && warm.iterations > 0 && warm.iterations < cold.iterations));
  CHECK(problem.measure(x.to_vector(), 0.501).second <= 1e-6 * gradient_at_zero);

  CHECK(solver.solve(dual_vector<double>(60, 0.0), x).converged());
  CHECK(x.to_vector() == std::vector<double>(25));
  const auto poisoned = solver.solve(dual_vector<double>(60, NAN), x);
  CHECK((poisoned.status == solve_status::non_finite && poisoned.iterations == 0));
  w.modify(residua::host)[3] = -1;
  CHECK(solver.solve(y, x).status == solve_status::non_finite);
}

ON_EVERY_LOWERING("weights and penalties that do not suit are refused", "") {
  where.with([&](auto side, const auto& target) {
    const dual_vector<double> negative{1, 2, -1e-30};
    const dual_vector<double> seven(7, 1.0);
    const auto method = residua::pwls(waves{60, 25}, residua::tikhonov_penalty(1));
    CHECK_THROWS_WITH(residua::sample_weights(negative, side), ContainsSubstring("weight 2 is negative"));
    CHECK_THROWS_WITH(residua::compile(method.with_weights({seven, side}), target),
                      ContainsSubstring("7 weights, but \"A\" has 60"));
  });
  STATIC_CHECK(
      !std::is_constructible_v<residua::sample_weights<double>, std::vector<double>, residua::host_t>);
  STATIC_CHECK(
      std::is_constructible_v<residua::sample_weights<double>, std::vector<double>&, residua::host_t>);
  const residua::roughness_penalty too_small(residua::image_shape(4, 6), 1);
  CHECK_THROWS_WITH(residua::detail::require_suitable_penalty(too_small, 25), ContainsSubstring("4 x 6 x 1"));
}

TEST_CASE("the divergence finder passes a sound solve, and names a wrong weight's stage", "") {
  REQUIRE_GPU();
  const ridge_problem problem;
  const auto run = [&](const dual_vector<double>& device_weights) {
    const auto method = residua::pwls(problem.A, residua::tikhonov_penalty(0.5));
    const auto target =
        residua::side_by_side({.tolerance = 1e-10}, method.with_weights({device_weights, cudaStream_t{}}));
    std::vector<double> x(25);
    return residua::compile(method.with_weights({problem.w, residua::host}), target).solve(problem.y, x);
  };
  CHECK(run(dual_vector(problem.w)).converged());
  CHECK_THROWS_WITH(run(dual_vector(ridge_problem::weights_ending_in(2.6))),
                    ContainsSubstring("pass 2, \"u\": \"u\" differs"));
}

}  // namespace sparse
