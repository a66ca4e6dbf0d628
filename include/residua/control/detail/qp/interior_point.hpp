// Mehrotra's predictor-corrector interior-point method, over the Riccati recursion.
//
// Rao, Wright and Rawlings, "Application of interior-point methods to model predictive control", J. Optim.
// Theory Appl. 99 (1998).
#pragma once

#include <cmath>

#include <residua/control/detail/lqr/newton.hpp>
#include <residua/control/detail/out_of_line.hpp>
#include <residua/control/detail/qp/barrier.hpp>
#include <residua/control/detail/qp/barrier_schedule.hpp>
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
    count += 1;
    products[0] += a * b;
    products[1] += a * step_b + b * step_a;
    products[2] += step_a * step_b;
    if (-step_a > shrinking * a) shrinking = -step_a / a;
    if (-step_b > shrinking * b) shrinking = -step_b / b;
  }

  // The length that goes that share of the way to the first zero.
  [[nodiscard]] RESIDUA_HOST_DEVICE double length(double share = 1) const {
    return shrinking > share ? agreed(share / shrinking) : 1;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE double mu(double length = 0) const {
    return count > 0
               ? agreed(max_of(products[0] + length * (products[1] + length * products[2]), 0.0) / count)
               : 0;
  }
};

// The Newton step for a target, in the workspace and in the sides.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE pair_sums find_barrier_step(const limited_problem<Workspace> qp,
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
    if (!row.is_equality()) sums.note(own.at.s, own.at.lambda, own.step.s, own.step.lambda);
    if (row.has_kink()) sums.note(own.at.v, own.at.nu, own.step.v, own.step.nu);
  });
  return qp.ws.group.combine(sums);
}

// After the predictor: notes where each side is heading, and returns whether few have changed course.
template <class Workspace>
RESIDUA_HOST_DEVICE bool predict(const limited_problem<Workspace>& qp) {
  piece_changes changes;
  qp.for_each_side([&](const limit_row& row, side& own, double /*sign*/) {
    own.multiplier = own.at.lambda + own.step.lambda;
    own.piece = predicted_piece(row, own);
    changes.note(row, own.predicted, own.piece);
    own.predicted = own.piece;
  });
  return qp.ws.group.combine(changes).are_few();
}

// The largest share of its scale by which a spring gives in the step.
template <class Workspace>
RESIDUA_HOST_DEVICE double stretch_of_step(const limited_problem<Workspace>& qp) {
  const scales<Workspace> scale(qp.ws);
  largest share;
  qp.for_each_side([&](const limit_row& row, const side& own, double /*sign*/) {
    if (scale.of(row.knot, row.place) > 0)
      share.note(qp.give * row.compliance * std::fabs(own.step.lambda) / scale.of(row.knot, row.place));
  });
  return qp.ws.group.combine(share).value;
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

// Follows the predictor. Returns the sums of the step to take, and its length.
template <class Workspace>
RESIDUA_HOST_DEVICE pair_sums correct(const limited_problem<Workspace>& qp, const pair_sums& predictor,
                                      double& length) {
  const double mu = predictor.mu();
  const double ratio = mu > 0 ? min_of(agreed(predictor.mu(predictor.length()) / mu), 1.0) : 0;
  barrier_target target{ratio * ratio * ratio * mu, true};
  RESIDUA_UNROLL_BY(1)
  for (;; target = {max_of(ratio, 0.1) * mu, false}) {
    const pair_sums sums = find_barrier_step(qp, target);
    length = sums.length(target.corrects ? min_of(max_of(0.99, 1 - ratio), 0.99999) : 0.99);
    // The second-order term can mislead, and Mehrotra's method then cycles.
    const bool misled = target.corrects && length < predictor.length() / 2;
    if (!misled) return sums;
  }
}

// The iterate as it is, with each side on the central path.
template <class Workspace>
RESIDUA_HOST_DEVICE void start_sides(limited_problem<Workspace>& qp, const barrier_schedule& schedule) {
  qp.give = max_of(schedule.top_give(), qp.least_give);
  qp.for_each_side([&](const limit_row& row, side& own, double sign) {
    own.at = starting_point(row, qp.excess(row, own, sign), schedule.first_mu());
    own.step = {};
    own.predicted = piece::inside;
  });
}

// What an iteration has found.
struct barrier_iteration {
  fault verdict;  // If there is none, there is a step to take.
  measurement measured;
  bool is_decided = false;  // The sides seem to have found their pieces.
  bool creeps = false;      // The springs are too soft for the error to fall.
  double length = 0;
  double mu = 0;  // After the step.
};

// Follows a factorisation. `before` is the last iteration's error.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE barrier_iteration examine(const limited_problem<Workspace> qp, double before) {
  barrier_iteration it;
  find_residual(qp.ws);
  const pair_sums predictor = find_barrier_step(qp, {});
  it.is_decided = predict(qp) || predictor.length() > 0.9;
  it.measured = qp.measure();
  const double error = it.measured.error;
  const bool stagnates = !goal::is_falling(error, before) && predictor.length() > 0.5;
  it.creeps = stagnates && qp.can_stiffen(error) && stretch_of_step(qp) > 0.01 * error;
  if (error <= qp.stop.aim() || (stagnates && !it.creeps && qp.is_acceptable(it.measured))) {
    it.verdict = {solve_status::converged};
    return it;
  }
  const pair_sums corrector = correct(qp, predictor, it.length);
  it.mu = corrector.mu(it.length);
  // Limits that contradict each other soon put an end to long steps that halve the error.
  const bool advances = it.length > 0.5 && goal::is_falling(error, before);
  if (!advances) it.verdict = prove_infeasible(qp, error < 1e-3);
  if (!it.verdict && (!is_finite(it.mu + it.length) || std::isnan(error)))
    it.verdict = {solve_status::stalled};
  return it;
}

// With the multipliers of the sides that seem free at zero, so that a warm start can go on from here.
template <class Workspace>
RESIDUA_HOST_DEVICE fault give_up(const limited_problem<Workspace>& qp, fault cause) {
  qp.for_each_side([](const limit_row& /*row*/, side& own, double /*sign*/) {
    own.multiplier = own.predicted == piece::inside ? 0 : own.at.lambda;
  });
  return cause;
}

// Starts from the iterate, and pauses whenever the active-set method has a chance to finish.
class interior_point {
 public:
  RESIDUA_HOST_DEVICE explicit interior_point(double first_mu) : schedule_(first_mu) {}

  // Returns no status for a pause, and then sets `distance` to that of the iterate.
  template <class Workspace>
  RESIDUA_HOST_DEVICE fault go_on(limited_problem<Workspace>& qp, double& distance) {
    const auto weight = [&](const limit_row& row, const side& own, double /*sign*/) {
      return barrier_side(row, own, qp.give).weight();
    };
    fault cause{solve_status::iteration_limit};
    for (;;) {
      if (!has_started_) start_sides(qp, schedule_);
      has_started_ = true;
      if (!qp.stop.has_time()) break;
      if (!qp.factor_with(weight)) {
        if (qp.give < 1) continue;
        cause = {solve_status::stalled};
        break;
      }
      const barrier_iteration it = examine(qp, error_);
      if (it.verdict.status == solve_status::converged) {
        take_step(qp.ws);
        return it.verdict;
      }
      error_ = it.measured.error;
      if (it.verdict || schedule_.has_stalled(error_, it.length)) {
        cause = it.verdict ? it.verdict : fault{solve_status::stalled};
        break;
      }
      has_started_ = !schedule_.starts_again(it.length);
      if (!has_started_) continue;

      take_barrier_step(qp, it.length);
      if (it.creeps) qp.stiffen();
      qp.give = max_of(schedule_.next_give(qp.give, it.mu, it.length), qp.least_give);

      if (it.is_decided && error_ < pause_below_) {
        pause_below_ = 0.1 * error_;
        distance = it.measured.distance;
        return {};
      }
    }
    return give_up(qp, cause);
  }

 private:
  barrier_schedule schedule_;
  bool has_started_ = false;
  double error_ = infinity;  // Of the last iteration.
  double pause_below_ = 0.5;
};

}  // namespace residua::control::detail
