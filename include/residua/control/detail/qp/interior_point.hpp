// Mehrotra's predictor-corrector interior-point method, over the Riccati recursion.
//
// Rao, Wright and Rawlings, "Application of interior-point methods to model predictive control", J. Optim.
// Theory Appl. 99 (1998).
#pragma once

#include <cmath>

#include <residua/control/detail/lqr/newton.hpp>
#include <residua/control/detail/qp/active_set.hpp>
#include <residua/control/detail/qp/barrier.hpp>
#include <residua/control/detail/qp/infeasibility.hpp>
#include <residua/control/detail/qp/limited_problem.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// What a step does to the pairs (s, lambda) and (v, nu). A tally.
struct pair_sums {
  double count = 0;
  double products[3] = {};  // The coefficients of their sum, as a polynomial in the step's length.
  double shrinking = 0;     // The largest share of any that a full step takes away.

  RESIDUA_HOST_DEVICE pair_sums operator+(const pair_sums& other) const {
    return {
        count + other.count,
        {products[0] + other.products[0], products[1] + other.products[1], products[2] + other.products[2]},
        worst_of(shrinking, other.shrinking)};
  }
  RESIDUA_HOST_DEVICE void note(double a, double b, double step_a, double step_b) {
    *this =
        *this +
        pair_sums{1, {a * b, a * step_b + b * step_a, step_a * step_b}, worst_of(-step_a / a, -step_b / b)};
  }

  // The length that goes that share of the way to the first zero.
  [[nodiscard]] RESIDUA_HOST_DEVICE double length(double share = 1) const {
    return shrinking > share ? share / shrinking : 1;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE double mu(double length = 0) const {
    return count > 0 ? max_of(products[0] + length * (products[1] + length * products[2]), 0.0) / count : 0;
  }
};

// The Newton step for a target, in the workspace and in the sides.
template <class Workspace>
RESIDUA_HOST_DEVICE_OUT_OF_LINE pair_sums find_barrier_step(const limited_problem<Workspace>& qp,
                                                            barrier_target target) {
  const auto equations = [&](const limit_row& row, const side& own, double sign) {
    return barrier_side(row, own, qp.give, qp.excess(row, own, sign), target);
  };
  qp.gather(vector_name::force, [&](const limit_row& row, const side& own, double sign) {
    return sign * equations(row, own, sign).force();
  });
  find_step(qp.ws);
  pair_sums sums;
  qp.for_each_side([&](const limit_row& row, side& own, double sign) {
    own.step = equations(row, own, sign).step(qp.step_of(row, sign));
    if (!row.is_equality) sums.note(own.at.s, own.at.lambda, own.step.s, own.step.lambda);
    if (row.has_kink()) sums.note(own.at.v, own.at.nu, own.step.v, own.step.nu);
  });
  return qp.ws.group.combine(sums);
}

// After the predictor: notes where each side is heading, and returns whether any has changed its mind.
template <class Workspace>
RESIDUA_HOST_DEVICE bool predict(const limited_problem<Workspace>& qp) {
  largest has_changed;
  qp.for_each_side([&](const limit_row& row, side& own, double /*sign*/) {
    own.multiplier = own.at.lambda + own.step.lambda;
    own.piece = predicted_piece(row, own);
    if (own.piece != own.predicted) has_changed.note(1);
    own.predicted = own.piece;
  });
  return qp.ws.group.combine(has_changed).value > 0;
}

template <class Workspace>
RESIDUA_HOST_DEVICE void take_barrier_step(const limited_problem<Workspace>& qp, double length) {
  take_step(qp.ws, length);
  qp.for_each_side([&](const limit_row& /*row*/, side& own, double /*sign*/) {
    own.at = {own.at.s + length * own.step.s, own.at.lambda + length * own.step.lambda,
              own.at.v + length * own.step.v, own.at.nu + length * own.step.nu};
    own.multiplier = own.at.lambda;
  });
}

// From the solution without limits, whose distance from the limits is given.
template <class Workspace>
RESIDUA_HOST_DEVICE_OUT_OF_LINE fault solve_by_interior_point(limited_problem<Workspace>& qp,
                                                              double first_mu) {
  qp.for_each_side([&](const limit_row& row, side& own, double sign) {
    own.at = starting_point(row, qp.excess(row, own, sign), first_mu);
    own.step = {};
    own.predicted = piece::inside;
  });
  double before = infinity, least = infinity;
  int since_least = 0;
  bool has_tried = false;
  while (qp.stop.has_time()) {
    if (!qp.factor_with([&](const limit_row& row, const side& own, double /*sign*/) {
          return barrier_side(row, own, qp.give).weight();
        })) {
      if (qp.give > 1e-3) return {solve_status::stalled};
      continue;
    }
    find_residual(qp.ws);

    const pair_sums predictor = find_barrier_step(qp, {});
    const bool is_undecided = predict(qp);
    const measurement measured = qp.measure();
    if (std::isnan(measured.error)) return {solve_status::stalled};
    if (qp.stop.is_met(measured.error, before)) {
      take_step(qp.ws);
      qp.settle();
      return {solve_status::converged};
    }
    before = measured.error;

    const double mu = predictor.mu();
    const double ratio = mu > 0 ? min_of(predictor.mu(predictor.length()) / mu, 1.0) : 0;
    const barrier_target target{ratio * ratio * ratio * mu,
                                predictor.length() < TUNE(shortstep, 0.1) ? predictor.length() : 1};
    pair_sums corrector = find_barrier_step(qp, target);
    const double share = min_of(max_of(TUNE(share, 0.99), 1 - ratio), 0.99999);
    double length = corrector.length(share);
    if (length < TUNE(fallback, 0.5) * predictor.length()) {
      corrector = find_barrier_step(qp, {max_of(ratio, 0.1) * mu, 0});
      length = corrector.length(0.99);
    }
    if (!is_finite(corrector.mu(length))) return {solve_status::stalled};
    TRACE("%3u mu %.1e aff %.3f len %.3f err %.1e dist %.1e undecided %d give %.0e\n", qp.stop.iterations, mu,
          predictor.length(), length, measured.error, measured.distance, is_undecided, qp.give);
    if (const fault proven = prove_infeasible(qp)) return proven;
    take_barrier_step(qp, length);

    if (is_undecided) has_tried = false;
    if (!is_undecided && !has_tried) {
      has_tried = true;
      if (solve_by_active_set(qp, TUNE(finish, 0.0) * measured.distance)) return {solve_status::converged};
    }
    since_least = measured.distance < 0.9 * least ? 0 : since_least + 1;
    least = min_of(least, measured.distance);
    if (since_least > TUNE(patience, 20)) return {solve_status::stalled};
  }
  return {solve_status::iteration_limit};
}

}  // namespace residua::control::detail
