// What rounding to float does to the system, and its residual without it.
#pragma once

#include <cmath>
#include <cstddef>
#include <stdexcept>
#include <vector>

#include "solve_sparse/inspection.hpp"
#include "solve_sparse/problem.hpp"
#include "support/rounding.hpp"

namespace solve_sparse {

template <class Wide>
void require_float_range(const problem<Wide>& system) {
  if (const auto entry = find_value(system, support::overflows_float))
    throw std::runtime_error(*entry + ", which does not fit in float; use --precision double");
}

template <class Wide>
bool changes_in_float(const problem<Wide>& system) {
  return find_value(system, support::changes_in_float).has_value();
}

template <class Wide>
support::residual_norms measure_residual(const problem<Wide>& system, const std::vector<Wide>& x) {
  using std::abs;
  const std::vector<Wide> residual = system.subtract_product(system.b, x);
  std::vector<double> magnitudes(x.size());
  system.for_each_entry(
      [&](std::size_t i, std::size_t j, Wide value) { magnitudes[i] += abs(value * x[j]); });
  support::residual_norms norms;
  for (std::size_t i = 0; i < x.size(); ++i)
    norms.include({abs(residual[i]), abs(system.b[i]), magnitudes[i] + abs(system.b[i])});
  return norms;
}

}  // namespace solve_sparse
