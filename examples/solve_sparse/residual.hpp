// Measures an x against the system in the files.
#pragma once

#include <cmath>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include <residua/sparse.hpp>

#include "solve_sparse/problem.hpp"
#include "support/residual_norms.hpp"

namespace solve_sparse {

// Takes the null space out of a residual. Its basis is in double, whatever the precision of the solve.
template <class Wide>
class projector {
 public:
  explicit projector(const problem<Wide>& system) : from_all_(system.from_all) {
    if (system.constants_are_null) add(std::vector<Wide>(system.A.rows(), Wide(1)));
    for (std::size_t j = 0; j < system.null_vectors.count; ++j)
      add({system.null_vectors[j].begin(), system.null_vectors[j].end()});
  }

  void project(std::vector<Wide>& v) const {
    for (const std::vector<Wide>& q : basis_) {
      Wide own{};
      for (std::size_t i = 0; i < v.size(); ++i) own += conjugate(q[i]) * v[i];
      Wide along{};
      for (const Wide part : from_all_(own)) along += part;
      for (std::size_t i = 0; i < v.size(); ++i) v[i] -= along * q[i];
    }
  }

 private:
  static Wide conjugate(Wide value) {
    if constexpr (residua::complex_number<Wide>) return conj(value);
    return value;
  }

  static double length_of(const std::vector<Wide>& v) {
    using std::abs;
    double length = 0;
    for (const Wide value : v) length = std::hypot(length, abs(value));
    return length;
  }

  // The solver has refused vectors that depend on each other.
  void add(std::vector<Wide> v) {
    project(v);
    project(v);
    const double length = length_of(from_all_(length_of(v)));
    for (Wide& value : v) value /= length;
    basis_.push_back(std::move(v));
  }

  std::function<std::vector<Wide>(Wide)> from_all_;
  std::vector<std::vector<Wide>> basis_;
};

template <class Wide>
support::residual_norms measure_residual(const problem<Wide>& system, std::span<const Wide> b,
                                         std::span<const Wide> x, const projector<Wide>& range) {
  using std::abs;
  std::vector<Wide> residual = system.subtract_product({b.begin(), b.end()}, x);
  range.project(residual);
  std::vector<double> magnitudes(b.size());
  std::vector<Wide> diagonal(b.size());
  system.for_each_entry([&](std::size_t i, std::size_t j, Wide value) {
    magnitudes[i] += abs(value * x[j]);
    if (i == j) diagonal[i] += value;
  });
  support::residual_norms norms;
  for (std::size_t i = 0; i < b.size(); ++i)
    norms.include({abs(residual[i]), abs(b[i]), magnitudes[i] + abs(b[i])}, abs(diagonal[i]));
  return norms;
}

}  // namespace solve_sparse
