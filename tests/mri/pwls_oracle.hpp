// Fletcher-Reeves PWLS in double on the exact sums, in the form that keeps the data's residual.
#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "mri/oracle.hpp"

namespace mri_oracle {

struct pwls_problem {
  acquisition scan;
  vector kspace;
  double beta;
  std::optional<double> delta;
  bool tikhonov = false;  ///< In place of the roughness. `iterates` does not take it.

  /// Calls `visit(pixel, the pixel before it)` along each axis of each set's image.
  template <class Visit>
  void for_each_pair(Visit visit) const {
    if (tikhonov) return;
    for (std::size_t axis = 0, stride = 1; axis < 3; stride *= scan.image[axis++]) {
      for (std::size_t i = 0; i < scan.unknowns(); ++i) {
        if (i / stride % scan.image[axis] > 0) visit(i, i - stride);
      }
    }
  }

  [[nodiscard]] double q(number t) const { return delta ? std::sqrt(1 + std::norm(t) / *delta / *delta) : 1; }

  [[nodiscard]] vector penalty_gradient(const vector& x) const {
    vector gradient = times(tikhonov ? beta : 0, x);
    for_each_pair([&](std::size_t i, std::size_t j) {
      const number pull = beta * (x[i] - x[j]) / q(x[i] - x[j]);
      gradient[i] += pull;
      gradient[j] -= pull;
    });
    return gradient;
  }

  [[nodiscard]] vector descent(const vector& x) const {
    return plus(scan.adjoint(scan.weighted(plus(kspace, -1, scan.forward(x)))), -1, penalty_gradient(x));
  }

  [[nodiscard]] double cost(const vector& x) const {
    const vector r = plus(kspace, -1, scan.forward(x));
    double total = dot(r, scan.weighted(r)).real() / 2 + (tikhonov ? beta * dot(x, x).real() / 2 : 0);
    for_each_pair(
        [&](std::size_t i, std::size_t j) { total += beta * std::norm(x[i] - x[j]) / (1 + q(x[i] - x[j])); });
    return total;
  }

  /// By elimination on the dense Hessian. The penalty must be quadratic.
  [[nodiscard]] vector minimiser() const {
    std::vector<vector> hessian;
    for (std::size_t j = 0; j < scan.unknowns(); ++j) {
      vector unit(scan.unknowns());
      unit[j] = 1;
      hessian.push_back(plus(scan.normal(unit), 1, penalty_gradient(unit)));
    }
    return solve_dense(hessian, scan.adjoint(scan.weighted(kspace)));
  }

  /// Iterates 0 to `count`.
  [[nodiscard]] std::vector<vector> iterates(int count) const {
    std::vector<vector> all{vector(scan.unknowns())};
    vector p(scan.unknowns());
    double rho = INFINITY;
    for (int k = 0; k < count; ++k) {
      const vector& x = all.back();
      const vector g = descent(x);
      const double previous = std::exchange(rho, dot(g, g).real());
      p = plus(g, rho / previous, p);
      const vector u = scan.forward(p);
      const double a = dot(u, scan.weighted(u)).real();
      const double b = dot(u, scan.weighted(plus(kspace, -1, scan.forward(x)))).real();
      double alpha = 0;
      for (int inner = 0; inner < 3; ++inner) {
        const vector at = plus(x, alpha, p);
        double curvature = a;
        for_each_pair([&](std::size_t i, std::size_t j) {
          curvature += beta * std::norm(p[i] - p[j]) / q(at[i] - at[j]);
        });
        alpha -= (alpha * a - b + dot(p, penalty_gradient(at)).real()) / curvature;
      }
      all.push_back(plus(x, alpha, p));
    }
    return all;
  }
};

}  // namespace mri_oracle
