// A Kalman filter and a Rauch-Tung-Striebel pass, in long double. It works with covariances, one axis at a
// time, and so shares neither a matrix nor a line with the information form under test.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "kalman/model.hpp"

namespace rts {

using number = long double;
using vector = std::array<number, 3>;
using matrix = std::array<vector, 3>;

template <class Entry>
matrix tabulate(const Entry& entry) {
  matrix made{};
  for (int i = 0; i < 9; ++i) made[i / 3][i % 3] = entry(i / 3, i % 3);
  return made;
}

inline number dot(const vector& u, const vector& v) { return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]; }

inline vector times(const matrix& A, const vector& v) { return {dot(A[0], v), dot(A[1], v), dot(A[2], v)}; }

/// A B'.
inline matrix times_transpose(const matrix& A, const matrix& B) {
  return tabulate([&](int i, int j) { return dot(A[i], B[j]); });
}

/// Of a symmetric matrix, by cofactors.
inline matrix inverse(const matrix& A) {
  const matrix cofactors = tabulate([&](int i, int j) {
    return A[(i + 1) % 3][(j + 1) % 3] * A[(i + 2) % 3][(j + 2) % 3] -
           A[(i + 1) % 3][(j + 2) % 3] * A[(i + 2) % 3][(j + 1) % 3];
  });
  return tabulate([&](int i, int j) { return cofactors[i][j] / dot(A[0], cofactors[0]); });
}

struct belief {
  vector mean{};
  matrix covariance{};
};

inline belief predict(const belief& now, const matrix& F, const kalman::model& assumed) {
  const matrix spread = times_transpose(F, times_transpose(F, now.covariance));
  return {times(F, now.mean), tabulate([&](int i, int j) {
            // The integral of jerk_density g_i g_j over the step, with g = (s^2 / 2, s, 1).
            const int power = 5 - i - j;
            const int divisor = power * (i == 0 ? 2 : 1) * (j == 0 ? 2 : 1);
            return spread[i][j] + assumed.jerk_density * std::pow(number{assumed.dt}, power) / divisor;
          })};
}

inline belief update(const belief& prior, number position, number deviation) {
  const matrix& P = prior.covariance;
  const number variance = P[0][0] + deviation * deviation;
  belief posterior{.covariance =
                       tabulate([&](int i, int j) { return P[i][j] - P[i][0] * P[j][0] / variance; })};
  for (int i = 0; i < 3; ++i)
    posterior.mean[i] = prior.mean[i] + P[i][0] / variance * (position - prior.mean[0]);
  return posterior;
}

/// The smoothed position, velocity and acceleration along one axis.
inline std::vector<vector> smooth(std::span<const kalman::fix> fixes, const kalman::model& assumed,
                                  int axis) {
  const number t = assumed.dt;
  const matrix F{{{1, t, t * t / 2}, {0, 1, t}, {0, 0, 1}}};

  std::vector<belief> filtered;
  belief now{.covariance = tabulate(
                 [&](int i, int j) { return i == j ? std::pow(assumed.start_deviations[i], 2) : 0; })};
  for (const kalman::fix& measured : fixes) {
    filtered.push_back(measured ? update(now, (*measured)[axis], assumed.fix_deviation) : now);
    now = predict(filtered.back(), F, assumed);
  }

  // smoothed_k = filtered_k + P_k F' P_k+1|k^-1 (smoothed_k+1 - predicted_k+1)
  std::vector<vector> smoothed(fixes.size(), filtered.back().mean);
  for (std::size_t k = fixes.size() - 1; k-- > 0;) {
    const belief next = predict(filtered[k], F, assumed);
    vector surprise{};
    for (int i = 0; i < 3; ++i) surprise[i] = smoothed[k + 1][i] - next.mean[i];
    const vector correction =
        times(times_transpose(filtered[k].covariance, F), times(inverse(next.covariance), surprise));
    for (int i = 0; i < 3; ++i) smoothed[k][i] = filtered[k].mean[i] + correction[i];
  }
  return smoothed;
}

}  // namespace rts
