// The smoothed track as one block-tridiagonal system.
//
// The most probable states, given all fixes, minimise
//
//   |x_0|^2_P_0^-1  +  sum over k of |x_k - F x_k-1|^2_Q^-1  +  sum over the fixes of |fix_k - H x_k|^2_R^-1.
//
// A zero gradient is S x = b. Its block-row k is
//
//   L = -Q^-1 F,    D = Q^-1 + F' Q^-1 F + H' R^-1 H,    R = -F' Q^-1,    b = H' R^-1 fix_k,
//
// with P_0^-1 for the lone Q^-1 at the first step, no F' Q^-1 F at the last, and no H terms in an outage.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include "kalman/model.hpp"

namespace kalman {

/// One axis's share of a block. The blocks are zero between the axes.
using axis_matrix = std::array<std::array<double, axis_size>, axis_size>;

/// F.
inline axis_matrix transition(const model& assumed) {
  const double t = assumed.dt;
  return {{{1, t, t * t / 2}, {0, 1, t}, {0, 0, 1}}};
}

/// Q^-1, in closed form. Q is the integral over one step of jerk_density g g', with g = (s^2 / 2, s, 1).
inline axis_matrix process_information(const model& assumed) {
  const double t = assumed.dt;
  const double w1 = 1 / (assumed.jerk_density * t), w2 = w1 / t, w3 = w2 / t, w4 = w3 / t, w5 = w4 / t;
  return {{{720 * w5, -360 * w4, 60 * w3}, {-360 * w4, 192 * w3, -36 * w2}, {60 * w3, -36 * w2, 9 * w1}}};
}

/// A' B.
inline axis_matrix transposed_product(const axis_matrix& A, const axis_matrix& B) {
  axis_matrix product{};
  for (int i = 0; i < axis_size; ++i) {
    for (int j = 0; j < axis_size; ++j) {
      for (int m = 0; m < axis_size; ++m) product[i][j] += A[m][i] * B[m][j];
    }
  }
  return product;
}

/// Writes all of S, as strips [L|D|R], and of b.
inline void form_system(std::span<double> S, std::span<double> b, std::span<const fix> fixes,
                        const model& assumed) {
  const axis_matrix arriving = process_information(assumed);
  const axis_matrix coupling = transposed_product(arriving, transition(assumed));  // Q^-1 F
  const axis_matrix leaving = transposed_product(transition(assumed), coupling);   // F' Q^-1 F
  const double fix_information = 1 / (assumed.fix_deviation * assumed.fix_deviation);

  std::ranges::fill(S, 0);
  std::ranges::fill(b, 0);
  for (std::size_t row = 0; row < b.size(); ++row) {
    const std::size_t k = row / state_size, axis = row % state_size / axis_size, i = row % axis_size;
    double* const left = &S[row * 3 * state_size + axis * axis_size];
    double* const diagonal = left + state_size;
    double* const right = diagonal + state_size;

    for (std::size_t j = 0; j < axis_size && k > 0; ++j) {
      left[j] = -coupling[i][j];
      diagonal[j] += arriving[i][j];
    }
    for (std::size_t j = 0; j < axis_size && k + 1 < fixes.size(); ++j) {
      // One triangle, so that D is exactly symmetric.
      diagonal[j] += leaving[std::min(i, j)][std::max(i, j)];
      right[j] = -coupling[j][i];
    }
    if (k == 0) diagonal[i] += 1 / (assumed.start_deviations[i] * assumed.start_deviations[i]);
    if (const fix& measured = fixes[k]; measured && i == 0) {
      diagonal[0] += fix_information;
      b[row] = fix_information * (*measured)[axis];
    }
  }
}

}  // namespace kalman
