// The primal-dual active-set method: hold each side on its piece, solve that LQR problem, and move the sides
// that prove misplaced. From a good guess it ends in one or two factorisations, with exact zeros for the
// multipliers of free rows, and gains that hold the others. From a poor one it may cycle, so it gives up
// once it has stopped gaining.
//
// Hintermueller, Ito and Kunisch, "The primal-dual active set strategy as a semismooth Newton method", SIAM
// J. Optim. 13 (2002).
#pragma once

#include <residua/control/detail/lqr/newton.hpp>
#include <residua/control/detail/out_of_line.hpp>
#include <residua/control/detail/qp/limited_problem.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// A side that is beyond its bound has the same spring in series with its l2, as a huge l2 would drown the
// step in rounding errors. This is the share of the stretch that l2 takes.
RESIDUA_HOST_DEVICE double share_of_l2(const limit_row& row, double give) {
  return 1 / (1 + give * row.compliance * row.l2);
}

RESIDUA_HOST_DEVICE double stiffness_of(const limit_row& row, const side& own, double give) {
  if (own.piece == piece::inside) return 0;
  return own.piece == piece::on_bound ? 1 / (give * row.compliance) : share_of_l2(row, give) * row.l2;
}

// The multiplier of a side that is held on its piece, at that excess.
RESIDUA_HOST_DEVICE double held_multiplier(const limit_row& row, const side& own, double give,
                                           double excess) {
  if (own.piece == piece::inside) return 0;
  const double share = own.piece == piece::beyond ? share_of_l2(row, give) : 0;
  const double at_rest = share > 0 ? share * row.l1 + (1 - share) * own.multiplier : own.multiplier;
  return at_rest + stiffness_of(row, own, give) * excess;
}

template <class Workspace>
RESIDUA_HOST_DEVICE bool factor_held(limited_problem<Workspace>& qp) {
  return qp.factor_with([&](const limit_row& row, const side& own, double /*sign*/) {
    return stiffness_of(row, own, qp.give);
  });
}

// Held rows that are dependent, and disagree a little, push against each other without moving anything: each
// step changes their multipliers by the same amounts. This follows that drift to the first multiplier that
// leaves its range, and lets that side go, as in the dual method of Goldfarb and Idnani, Math. Program. 27
// (1983). Follows a step, and returns whether there is such a side.
template <class Workspace>
RESIDUA_HOST_DEVICE bool release_blocking_side(const limited_problem<Workspace>& qp) {
  const scales<Workspace> scale(qp.ws);
  const auto drift = [&](const limit_row& row, const side& own, double sign) {
    const double excess = qp.excess(row, own, sign);
    const bool counts =
        own.piece == piece::on_bound && std::fabs(excess) > 1e-14 * scale.of(row.knot, row.place);
    return counts ? stiffness_of(row, own, qp.give) * excess : 0;
  };
  // The share of its room that a multiplier lost in the last step.
  const auto rate = [](const limit_row& row, const side& own, double change) {
    const double before = own.multiplier - change;
    if (change == 0 || row.is_equality()) return 0.0;
    return std::fabs(change) / max_of(change < 0 ? before : row.l1 - before, 0x1p-60 * std::fabs(change));
  };
  largest of_rates;
  qp.for_each_side([&](const limit_row& row, const side& own, double sign) {
    of_rates.note(rate(row, own, drift(row, own, sign)));
  });
  const double fastest = qp.ws.group.combine(of_rates).value;
  if (!(fastest > 0)) return false;
  qp.for_each_side([&](const limit_row& row, side& own, double sign) {
    const double change = drift(row, own, sign);
    if (rate(row, own, change) > 0.999 * fastest) own.piece = change < 0 ? piece::inside : piece::beyond;
    own.multiplier += (1 / fastest - 1) * change;
  });
  return true;
}

// Where such rows disagree by no more than the rounding of the data, this moves their bounds to meet instead,
// and takes back the last change of their multipliers.
template <class Workspace>
RESIDUA_HOST_DEVICE void close_gaps(const limited_problem<Workspace>& qp) {
  qp.for_each_side([&](const limit_row& row, side& own, double sign) {
    if (own.piece != piece::on_bound) return;
    const double excess = qp.excess(row, own, sign);
    own.multiplier -= stiffness_of(row, own, qp.give) * excess;
    own.bound += excess;
  });
}

enum class held_outcome : int { converged, misplaced, released, creeps, stalled };

struct held_solve {
  held_outcome outcome;
  double distance;               // Of the last measurement.
  bool has_closed;               // Whether it called `close_gaps`.
  bool is_fine_release = false;  // Whether it released a side in place of that call.
};

// Solves with the sides held, and refines while they stay in place.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE held_solve solve_held(const limited_problem<Workspace> qp) {
  constexpr int max_steps = 8;
  measurement last;
  double before = infinity;
  bool has_closed = false;
  RESIDUA_UNROLL_BY(1)
  for (int step = 0; step < max_steps; ++step) {
    find_residual(qp.ws);
    qp.gather(vector_name::force, [&](const limit_row& row, side& own, double sign) {
      own.multiplier = held_multiplier(row, own, qp.give, qp.excess(row, own, sign));
      return sign * own.multiplier;
    });
    find_step(qp.ws);
    qp.for_each_side([&](const limit_row& row, side& own, double sign) {
      own.multiplier += stiffness_of(row, own, qp.give) * qp.step_of(row, sign);
    });
    last = qp.measure();
    take_step(qp.ws);
    if (last.error <= qp.stop.aim()) return {held_outcome::converged, last.distance, has_closed};
    // A side that is misplaced by no more than the step's own error may yet be right.
    const bool is_misplaced = last.misplaced > max_of(0.01 * last.error, qp.stop.aim());
    const bool is_falling = goal::is_falling(last.error, before);
    const double gap = max_of(last.slack, last.stretch);
    const bool drifts = gap > qp.stop.aim() && gap < 1e-5 && gap > 1e3 * qp.give * last.moves;
    if (drifts && (is_misplaced || !is_falling)) {
      // Releases are exact, but take a factorisation each. While anything moves, the rows are only nearly
      // dependent, and a small gap can stand for a large error.
      const bool may_close = !has_closed && gap <= qp.stop.rounding() && last.moves <= gap;
      if (!(may_close && qp.fine_releases >= 2) && release_blocking_side(qp))
        return {held_outcome::released, last.distance, has_closed, may_close};
      if (may_close) {
        close_gaps(qp);
        has_closed = true;
        before = infinity;
        continue;
      }
    }
    if (is_misplaced) return {held_outcome::misplaced, last.distance, has_closed};
    if (!is_falling) break;
    before = last.error;
  }
  if (qp.can_stiffen(last.error) && last.stretch > 1e-4 * last.error && last.error <= 1e-4)
    return {held_outcome::creeps, last.distance, has_closed};
  return {qp.is_acceptable(last) ? held_outcome::converged : held_outcome::stalled, last.distance,
          has_closed};
}

// Whether the rounds are worth going on with. A round *gains* if it halves the distance of the last that did.
// A few in a row may miss that, unless their distance is far more than the first had to beat.
class held_progress {
 public:
  RESIDUA_HOST_DEVICE explicit held_progress(double distance) : to_beat_(distance), ceiling_(10 * distance) {}

  RESIDUA_HOST_DEVICE bool goes_on(double distance) {
    constexpr int max_misses = 3;
    if (!(distance < to_beat_)) return ++misses_ <= max_misses && distance < ceiling_;
    to_beat_ = distance / 2;
    misses_ = 0;
    return true;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE bool has_missed() const { return misses_ > 0; }

 private:
  double to_beat_;
  double ceiling_;
  int misses_ = 0;
};

// Starts from the sides' pieces and multipliers. The first round gains if it ends under `distance`. If it
// gives up, or its last iteration misses, it returns no status, and leaves the iterate as it was.
template <class Workspace>
RESIDUA_HOST_DEVICE fault solve_by_active_set(limited_problem<Workspace>& qp, double distance) {
  const float give = qp.give;
  qp.give = max_of(qp.held_give, qp.least_give);
  held_progress progress(distance);
  qp.ws.copy(vector_name::kept, vector_name::iterate);
  int releases_left = 24;
  while (qp.stop.has_time() && factor_held(qp)) {
    const auto [outcome, reached, has_closed, is_fine_release] = solve_held(qp);
    if (outcome == held_outcome::converged) return {solve_status::converged};
    if (is_fine_release) ++qp.fine_releases;
    const bool has_released = outcome == held_outcome::released;
    if (!has_released) qp.settle();
    if (has_closed) {
      qp.for_each_side(
          [](const limit_row& /*row*/, side& own, double /*sign*/) { own.bound = own.given_bound; });
    }
    if (has_released) {
      if (--releases_left == 0) break;
    } else if (outcome == held_outcome::creeps) {
      qp.stiffen();
    } else if (outcome != held_outcome::misplaced || !progress.goes_on(reached)) {
      break;
    }
    if (!qp.stop.has_time() && !progress.has_missed()) return {solve_status::iteration_limit};
  }
  qp.ws.copy(vector_name::iterate, vector_name::kept);
  qp.give = max_of(give, qp.least_give);
  return {};
}

}  // namespace residua::control::detail
