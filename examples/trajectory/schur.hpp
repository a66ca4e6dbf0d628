// One Gauss-Newton step of a problem, as a block-tridiagonal system. For host and device.
//
// With z = (x, u), the weights G = diag(Q, R), the cost's gradient g, the constraints' Jacobian C and the
// multipliers lambda, the step solves
//
//   [ G  C' ] [ dz      ]      [ g + C' lambda ]
//   [ C  0  ] [ dlambda ]  = - [ c             ].
//
// G is diagonal, so dz = -h - G^-1 C' dlambda with h = G^-1 (g + C' lambda), which leaves
//
//   S dlambda = b,  where  S = C G^-1 C'  and  b = c - C h.
//
// Block-row k of C is [-A_k-1  -B_k-1  I], so S couples only neighbouring knots. Solving for the change of
// the multipliers makes b vanish at the optimum, so rough solves in float still lead to an accurate one.
//
// Each function writes one knot and reads its neighbours. Finish one for all knots before starting the next.
#pragma once

#include <cuda/std/span>

#include <residua/core/annotations.hpp>

#include "trajectory/problem.hpp"
#include "trajectory/quadrotor.hpp"

namespace trajectory {

/// Elements in one block-row [L|D|R] of S.
inline constexpr int strip_size = state_size * 3 * state_size;

/// One knot's share of a vector like z.
struct stage_vector {
  state<> x;
  control<> u;
};

/// All that is kept for one point in time. At the last knot, the control stays at hover and the model zero.
struct knot {
  stage_vector z;
  state<> lambda;
  quadrotor::linear_model model;
  stage_vector h;
  stage_vector dz;
};

/// One problem and its current iterate.
struct iterate {
  trajectory::horizon horizon;
  const trajectory::task* task;
  cuda::std::span<knot> knots;

  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_last(int k) const { return k == horizon.knots - 1; }

  /// c_k[i]: by how much the iterate breaks the dynamics. Needs the linearisation.
  [[nodiscard]] RESIDUA_HOST_DEVICE real defect(int k, int i) const {
    return knots[k].z.x[i] - (k == 0 ? task->start[i] : knots[k - 1].model.next[i]);
  }
};

/// Knot k's share of G^-1 C' y, from y_k and y_k+1. The latter is not read at the last knot.
RESIDUA_HOST_DEVICE stage_vector pull_back(const iterate& current, int k, const real* y, const real* y_next) {
  const quadrotor::linear_model& model = current.knots[k].model;
  stage_vector sum{};
  for (int row = 0; row < state_size && !current.is_last(k); ++row) {
    for (int i = 0; i < state_size; ++i) sum.x[i] -= model.A[row][i] * y_next[row];
    for (int i = 0; i < control_size; ++i) sum.u[i] -= model.B[row][i] * y_next[row];
  }
  for (int i = 0; i < state_size; ++i) sum.x[i] = (sum.x[i] + y[i]) / current.horizon.state_weight(k, i);
  for (int i = 0; i < control_size; ++i) sum.u[i] /= current.horizon.control_weight(i);
  return sum;
}

/// Sets the knot's linear model and h.
RESIDUA_HOST_DEVICE void linearise_knot(const iterate& current, int k) {
  knot& here = current.knots[k];
  const real* next_lambda = nullptr;
  if (!current.is_last(k)) {
    quadrotor::linearise(here.model, here.z.x, here.z.u, current.horizon.dt());
    next_lambda = current.knots[k + 1].lambda.data();
  }
  // G^-1 g is the distance from the goal and from hover.
  here.h = pull_back(current, k, here.lambda.data(), next_lambda);
  for (int i = 0; i < state_size; ++i) here.h.x[i] += here.z.x[i] - current.task->goal[i];
  for (int i = 0; i < control_size; ++i) here.h.u[i] += here.z.u[i] - quadrotor::hover_control(i);
}

/// (A_k Q_k^-1 A_k' + B_k R^-1 B_k')[i][j], summed so that it is symmetric to the last bit.
RESIDUA_HOST_DEVICE real propagated_weight(const iterate& current, int k, int i, int j) {
  const quadrotor::linear_model& model = current.knots[k].model;
  real sum = 0;
  for (int m = 0; m < state_size; ++m)
    sum += model.A[i][m] * model.A[j][m] / current.horizon.state_weight(k, m);
  for (int m = 0; m < control_size; ++m)
    sum += model.B[i][m] * model.B[j][m] / current.horizon.control_weight(m);
  return sum;
}

/// Writes block-row k of S to `strip`:
///   L = -A_k-1 Q_k-1^-1,   D = Q_k^-1 + A_k-1 Q_k-1^-1 A_k-1' + B_k-1 R^-1 B_k-1',   R = -Q_k^-1 A_k'.
RESIDUA_HOST_DEVICE void form_strip(real* strip, const iterate& current, int k) {
  RESIDUA_UNROLL_BY(1)
  for (int i = 0; i < state_size; ++i) {
    real* const left = strip + i * 3 * state_size;
    real* const diagonal = left + state_size;
    real* const right = diagonal + state_size;
    const real weight = current.horizon.state_weight(k, i);
    for (int j = 0; j < state_size; ++j) {
      left[j] = k == 0 ? 0 : -current.knots[k - 1].model.A[i][j] / current.horizon.state_weight(k - 1, j);
      diagonal[j] = k == 0 ? 0 : propagated_weight(current, k - 1, i, j);
      right[j] = current.is_last(k) ? 0 : -current.knots[k].model.A[j][i] / weight;
    }
    diagonal[i] += 1 / weight;
  }
}

/// Writes b_k = c_k - h_x,k + A_k-1 h_x,k-1 + B_k-1 h_u,k-1 to `b`.
RESIDUA_HOST_DEVICE void form_right_side(real* b, const iterate& current, int k) {
  for (int i = 0; i < state_size; ++i) {
    real sum = current.defect(k, i) - current.knots[k].h.x[i];
    if (k > 0) {
      const knot& before = current.knots[k - 1];
      for (int j = 0; j < state_size; ++j) sum += before.model.A[i][j] * before.h.x[j];
      for (int j = 0; j < control_size; ++j) sum += before.model.B[i][j] * before.h.u[j];
    }
    b[i] = sum;
  }
}

/// Sets the knot's dz. `dlambda` is the whole problem's.
RESIDUA_HOST_DEVICE void recover_step(const iterate& current, int k, const real* dlambda) {
  knot& here = current.knots[k];
  const stage_vector pulled = pull_back(current, k, dlambda + k * state_size, dlambda + (k + 1) * state_size);
  for (int i = 0; i < state_size; ++i) here.dz.x[i] = -here.h.x[i] - pulled.x[i];
  for (int i = 0; i < control_size; ++i) here.dz.u[i] = -here.h.u[i] - pulled.u[i];
}

}  // namespace trajectory
