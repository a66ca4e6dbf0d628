// Finds the entries that make a system unfit for the solvers.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iomanip>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>

#include "solve_tridiag/problem.hpp"

namespace solve_tridiag {

// Names the first NaN or Inf among the inputs of one system.
inline std::optional<std::string> find_non_finite(const problem& systems, std::size_t system,
                                                  bool used_guess) {
  for (const input* file : {&systems.S, &systems.b, &systems.guess}) {
    if (file == &systems.guess && !used_guess) continue;
    const bool is_shared = file == &systems.S && systems.shape.shares_matrix;
    const std::size_t count = file->values.size() / (is_shared ? 1 : systems.shape.batch);
    const std::size_t first = is_shared ? 0 : system * count;
    for (std::size_t offset = first; offset < first + count; ++offset) {
      const double value = file->values[offset];
      if (!std::isfinite(value))
        return file->name_element(offset) + (std::isnan(value) ? " is NaN" : " is infinite");
    }
  }
  return std::nullopt;
}

// How far mirrored entries may differ, against their scale. Products of inverses, such as a Schur complement,
// lose several digits of symmetry, and a float64 file may have been computed in float32. Whatever passes is
// solved as it stands, so the residual stays true.
inline double symmetry_tolerance(const input& S) {
  return S.is_float32_or_narrower() && S.type.bytes < sizeof(float) ? 1e-2 : 1e-3;
}

// Throws at the first S(i, j) that is not S(j, i). In a definite matrix sqrt(S(i, i) S(j, j)) bounds both,
// which makes it their scale whatever the units of the states. A pair with NaN or Inf is left to the solver.
inline void require_symmetric(const problem& systems) {
  const input& S = systems.S;
  const std::size_t n = systems.shape.state_size;
  const std::size_t unknowns = systems.shape.unknowns();
  const double tolerance = symmetry_tolerance(S);
  // The strip of row i starts one block before the block that holds its diagonal.
  const auto offset = [&](std::size_t i, std::size_t j) { return systems.row_offset(i) + n + j - i / n * n; };
  const auto root_of_diagonal = [&](std::size_t i) { return std::sqrt(std::abs(S.values[offset(i, i)])); };

  for (std::size_t i = 0; i < systems.shape.matrices() * unknowns; ++i) {
    const std::size_t end = std::min((i / n + 2) * n, (i / unknowns + 1) * unknowns);
    for (std::size_t j = i + 1; j < end; ++j) {
      const double upper = S.values[offset(i, j)];
      const double lower = S.values[offset(j, i)];
      if (upper == lower) continue;
      const double scale =
          std::max({root_of_diagonal(i) * root_of_diagonal(j), std::abs(upper), std::abs(lower)});
      if (!(std::abs(upper - lower) > tolerance * scale)) continue;
      std::ostringstream message;
      message << std::setprecision(9) << S.name_element(offset(i, j)) << " is " << upper << " but its mirror "
              << S.index(offset(j, i)) << " is " << lower << ", so "
              << (systems.shape.shares_matrix ? "S" : "system " + std::to_string(i / unknowns))
              << " is not symmetric. Each D must equal its transpose, and each L the transpose of the R "
                 "before it";
      throw std::runtime_error(message.str());
    }
  }
}

}  // namespace solve_tridiag
