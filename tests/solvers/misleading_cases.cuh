// Sparse systems on which a small residual does not mean a right x.
#pragma once

#include "solvers/harness.cuh"
#include "solvers/operator_cases.cuh"
#include "support/misleading_checks.hpp"

namespace sparse {

/// Solves strips as CSR. `Imaginary` puts the load in the imaginary part of a complex system.
template <bool Imaginary = false>
struct as_csr {
  route where;
  bool takes_guess = false;

  template <class Real, int n, int knots>
  [[nodiscard]] tridiag::outcome solve(tridiag::problem system, residua::stop_rule<Real> stop) const {
    using T = std::conditional_t<Imaginary, residua::complex<Real>, Real>;
    entries<T> A;
    std::vector<T> b;
    for (int i = 0; i < n * knots; ++i) {
      auto& row = A.rows.emplace_back();
      for (int j = std::max(i / n - 1, 0) * n; j < std::min(i / n + 2, knots) * n; ++j) {
        const auto value = static_cast<Real>(matrix_entry(system, i, j));
        if (value != 0) row.push_back({static_cast<std::size_t>(j), value});
      }
      b.emplace_back(static_cast<Real>(system.b[i]));
      if constexpr (Imaginary) b.back() *= T(0, 1);
    }
    std::vector<T> guess;
    for (const double value : takes_guess ? system.guess : tridiag::values{})
      guess.emplace_back(static_cast<Real>(value));
    const solution<T> found = sparse::solve(where, A, b, stop, guess);
    std::vector<Real> x;
    x.reserve(found.x.size());
    for (const T& value : found.x) x.push_back(cuda::std::real(value) + cuda::std::imag(value));
    return tridiag::outcome::of<Real>(x, found);
  }
};

ON_EVERY_LOWERING("heavy rows do not hide the error in the others", "") {
  misleading::check_penalties(as_csr{where});
  misleading::check_penalties(as_csr<true>{where});
  misleading::check_heavy_block(as_csr{where});
  misleading::check_tie(as_csr{where});
  misleading::check_residual_above_b(as_csr{where});
}

ON_EVERY_LOWERING("a singular system with a load out of balance never converges", "") {
  misleading::check_singular_systems(as_csr{where});
  misleading::check_free_chains<float>(as_csr<true>{where});
}

ON_EVERY_LOWERING("a solve that diverges returns its best iterate", "") {
  where.capacity = 1024;
  misleading::check_best_iterate(as_csr{where});
  misleading::check_divergence(as_csr{where});
}

ON_EVERY_LOWERING("a long plateau is not taken for stagnation", "") {
  where.capacity = 8192;
  misleading::check_long_plateau(as_csr{where});
}

ON_EVERY_LOWERING("a guess is cleared from unknowns that no load reaches", "") {
  const auto found = as_csr{where, true}.solve<double, 1, 10>(misleading::lone_load(), {});
  misleading::check_lone_load(found.status, found.x);
}

ON_EVERY_LOWERING("a condition that is only a matter of scale is not taken for singular", "") {
  auto A = tridiagonal<double>(10, 2, -1);
  A.rows.front().front().value = A.rows.back().back().value = 0x1p70;
  std::vector<double> b(10, 0);
  b.front() = b.back() = 0x1p70;
  const auto found = solve(where, A, b, {}, {}, plain);
  CHECK(found.converged());
  CHECK(worst_error(found.x, std::vector<double>(10, 1)) < misleading::accuracy<double>);
}

ON_EVERY_LOWERING("heavy rows are found without a matrix", "") {
  const float penalty = GENERATE(1e6F, 1e30F);
  std::vector<float> b(10, 0);
  b.front() = penalty;
  b.back() = 2 * penalty;
  std::vector<float> line(10);
  for (std::size_t i = 0; i < line.size(); ++i) line[i] = 1 + static_cast<float>(i) / 9;
  with_own_operators(where, {10, 2, 2, -1, penalty}, {10, 0.5, 0.5, 0, 1 / penalty}, [&](auto& solver) {
    const auto found = solve_with(solver, b);
    CHECK(found.converged());
    CHECK(worst_error(found.x, line) < misleading::accuracy<float>);
  });
}

ON_EVERY_LOWERING("a singular operator is found without a matrix", "") {
  const tridiag::values load = tridiag::load_out_of_balance(40, 0.01);
  where.capacity = 1024;
  with_own_operators(where, {40, 0.2F, 0.2F, -0.1F, 0.1F}, {40, 1, 1, 0}, [&](auto& solver) {
    const auto found = solve_with(solver, std::vector<float>(load.begin(), load.end()));
    CHECK(found.status == solve_status::breakdown);
    CHECK(found.relative_residual < 0.2);
  });
}

}  // namespace sparse
