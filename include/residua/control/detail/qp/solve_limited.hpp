// From the solution without limits to the one with them.
#pragma once

#include <cmath>
#include <cstdint>

#include <residua/control/detail/lqr/refinement.hpp>
#include <residua/control/detail/out_of_line.hpp>
#include <residua/control/detail/qp/active_set.hpp>
#include <residua/control/detail/qp/interior_point.hpp>
#include <residua/control/detail/qp/limited_problem.hpp>
#include <residua/control/detail/qp/penalty.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// How the solution without limits stands to them. A tally.
struct first_look {
  double distance = 0;  // As in `measurement`.
  double farthest = 0;  // Its largest term.
  double binding = 0;   // The sides that are passed, are equalities, or have a multiplier from a warm start.
  int passed = 0;       // The inequalities on states and general rows that are passed.
  int guessed = 0;      // The sides that have a multiplier.
  double finest = 0;    // The largest compliance / bound^2, of the bounds that are not zero.
  double coarsest = 0;  // The largest bound^2 / compliance, of the hard sides that are on their bounds.

  RESIDUA_HOST_DEVICE first_look operator+(const first_look& other) const {
    return {distance + other.distance,       max_of(farthest, other.farthest), binding + other.binding,
            passed + other.passed,           guessed + other.guessed,          max_of(finest, other.finest),
            max_of(coarsest, other.coarsest)};
  }
};

// A row that no input moves, such as a position at knot 1, has no compliance, and its sides are left out. The
// exception is a soft one that is passed. That adds only to the cost and the costate, so any compliance will
// do.
RESIDUA_HOST_DEVICE void leave_out_fixed_row(limit_row& row, double value) {
  row.for_each_side([&](side& own, double sign) {
    const double excess = sign * value - own.bound;
    if (row.is_hard() || excess <= 0) {
      own.bound = infinity;
    } else {
      row.compliance = excess / (row.l1 + row.l2 * excess);
    }
  });
}

// Whether such a row that is hard is passed by more than that share of its scale, as last found.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE fault test_fixed_rows(const Workspace ws, limit_list rows, double share) {
  const scales<Workspace> scale(ws);
  fault found;
  rows.for_each(ws, [&](const limit_row& row) {
    if (row.compliance > 0 || !row.is_hard()) return;
    const double value = ws[vector_name::iterate][row.at], above = value - row.sides[0].given_bound;
    const double excess = max_of(above, row.is_equality() ? -above : -value - row.sides[1].given_bound);
    found.note(excess > share * scale.of(row.knot, row.place), solve_status::infeasible, row.knot);
  });
  return ws.group.combine(found);
}

template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE first_look look_at_limits(const Workspace ws, limit_list rows,
                                                      double offset_share) {
  const scales<Workspace> scale(ws);
  ws.clear(vector_name::step);
  static_cast<void>(measure_step(ws, offset_share));
  scale.find_rows();
  first_look look;
  rows.for_each(ws, [&](limit_row& row) {
    const double value = ws[vector_name::iterate][row.at];
    if (row.compliance == 0) leave_out_fixed_row(row, value);
    row.for_each_side([&](side& own, double sign) {
      const double shift = row.settle(0, sign * value - own.bound).shift;
      const double term = shift * shift / row.compliance;
      own.piece = row.is_equality() || own.multiplier > 0 ? piece::on_bound : piece::inside;
      // The multiplier of a side that was beyond its bound has been rounded to the caller's type since.
      if (own.multiplier > row.l1 * (1 - 0x1p-22)) own.piece = piece::beyond;
      const bool touches =
          row.is_hard() && std::fabs(sign * value - own.bound) < 1e-12 * std::fabs(own.bound);
      look = look + first_look{term,
                               term,
                               shift > 0 || own.piece != piece::inside ? 1.0 : 0.0,
                               shift > 0 && !row.is_equality() && row.place >= ws.size().m ? 1 : 0,
                               own.multiplier != 0 ? 1 : 0,
                               own.bound != 0 ? row.compliance / own.bound / own.bound : 0,
                               touches ? own.bound / row.compliance * own.bound : 0};
    });
  });
  return ws.group.combine(look);
}

// The size of a row's limits is that of the larger bound: in [-1e-13, 2], the lower is a zero that has been
// rounded. But one that is over 1e15 times the other, as in [-2, 1e20], stands for no limit. The other is
// then the size, unless it is lost in the rounding of the row's scale. Zero and infinity mean no size.
RESIDUA_HOST_DEVICE double size_of_limits(const limit_row& row, double scale) {
  const double upper = std::fabs(row.sides[0].given_bound), lower = std::fabs(row.sides[1].given_bound);
  const double smaller = min_of(upper, lower), larger = max_of(upper, lower);
  return larger > 1e15 * smaller && smaller > 1e-11 * scale ? smaller : larger;
}

// The floor of the scales rises with the costliest entry, and far from the origin it outgrows the limits.
// This finds whether a side's shift is more than that share of both the size of its limits and that of its
// row's terms along the horizon.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE bool hides_misplaced_side(const Workspace ws, limit_list rows, double share) {
  const layout s = ws.size();
  const scales<Workspace> scale(ws);
  const knot_vector z = ws[vector_name::iterate];
  double* const sizes = ws[vector_name::spare].z(0);
  ws.group.sum_columns(
      s.knots, s.w(), [&](int k, int i) { return largest{std::fabs(z.z(k)[i])}; },
      [&](int i, largest farthest) { sizes[i] = farthest.value; });
  largest found;
  rows.for_each(ws, [&](const limit_row& row) {
    double shift = 0;
    RESIDUA_UNROLL
    for (int index = 0; index < 2; ++index) {
      const side& own = row.sides[index];
      if (own.given_bound == infinity) continue;
      const double excess = (index == 0 ? z[row.at] : -z[row.at]) - own.given_bound;
      if (own.bound < infinity) {
        shift = max_of(shift, row.settle(own.multiplier, excess).shift);
      } else if (row.is_hard()) {
        shift = max_of(shift, row.is_equality() ? std::fabs(excess) : excess);
      }
    }
    const double size = size_of_limits(row, scale.of(row.knot, row.place));
    if (size == 0 || shift <= share * size) return;
    double terms = row.place < s.w() ? sizes[row.place] : 0;
    RESIDUA_UNROLL_BY(1)
    for (int i = 0; row.place >= s.w() && i < s.w(); ++i)
      terms += std::fabs(ws.stage_at(row.knot).Et(i, row.place - s.w())) * sizes[i];
    if (shift > share * terms) found.note(1);
  });
  return ws.group.combine(found).value > 0;
}

// The verdict on an iterate that has converged by its scales. It must precede `settle`, which would wipe out
// a multiplier of the wrong sign.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE fault confirm(const Workspace ws, limit_list rows, goal stop) {
  // The scales may have been far larger without the limits.
  if (const fault passed = test_fixed_rows(ws, rows, stop.acceptable()))
    return test_fixed_rows(ws, rows, stop.contradiction()) ? passed
                                                           : fault{solve_status::stalled, passed.knot};
  const bool is_wrong = hides_misplaced_side(ws, rows, 10 * max_of(stop.acceptable(), 1e-6));
  return {is_wrong ? solve_status::stalled : solve_status::converged};
}

struct limited_outcome {
  fault verdict;
  factor_form form;
  bool has_factor;
  std::uint32_t iterations;
};

// Where the first guess at the sides' pieces comes from.
enum class first_guess : int { multipliers, passed_sides, penalties };

// What `interior_point::go_on` changes, as values that travel in registers. `meet_limits` would spill heavily
// if `go_on` were inlined in it.
template <class Workspace>
struct barrier_turn {
  limited_problem<Workspace> qp;
  interior_point barrier;
  double distance;
  fault outcome;
};

template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE barrier_turn<Workspace> take_turn(limited_problem<Workspace> qp,
                                                              interior_point barrier, double distance) {
  const fault outcome = barrier.go_on(qp, distance);
  return {qp, barrier, distance, outcome};
}

// The active-set method and the interior-point method take turns, until one of them has a verdict.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE limited_outcome meet_limits(const Workspace ws, limit_list rows, goal stop,
                                                        double least_level, double first_mu, double distance,
                                                        first_guess guess) {
  limited_problem<Workspace> qp{ws, rows, stop, least_level};
  if (guess != first_guess::multipliers) qp.settle();
  fault outcome;
  if (guess == first_guess::penalties && qp.stop.has_time()) {
    guess_by_penalties(qp);
    outcome.note(!qp.stop.has_time(), solve_status::iteration_limit, no_knot);
  }
  interior_point barrier(first_mu);
  for (bool is_first = true; !outcome; is_first = false) {
    outcome = solve_by_active_set(qp, distance);
    if (!outcome && is_first && !qp.stop.has_time()) {
      qp.ws.clear(vector_name::force);
      return {{solve_status::iteration_limit}, qp.ws.form, qp.has_factor, qp.stop.iterations};
    }
    if (!outcome) {
      const barrier_turn<Workspace> turn = take_turn(qp, barrier, distance);
      qp = turn.qp;
      barrier = turn.barrier;
      distance = turn.distance;
      outcome = turn.outcome;
    }
  }
  if (outcome.status == solve_status::converged) {
    outcome = confirm(qp.ws, qp.rows, qp.stop);
    qp.settle();
  }
  qp.gather(vector_name::force,
            [](const limit_row& /*row*/, const side& own, double sign) { return sign * own.multiplier; });
  return {outcome, qp.ws.form, qp.has_factor, qp.stop.iterations};
}

// The iterate is one substitution with the factor that has no weights. Leaves the multipliers in the forces.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE limited_outcome solve_limited(const Workspace ws, limit_list rows, goal stop) {
  const auto unweighted = [&](fault verdict) {
    return limited_outcome{verdict, ws.form, true, stop.iterations};
  };
  rows.find_compliances(ws);
  first_look look = look_at_limits(ws, rows, stop.offset_share());
  if (const fault passed = test_fixed_rows(ws, rows, stop.contradiction())) return unweighted(passed);
  if (!is_finite(look.distance)) return unweighted({solve_status::non_finite});

  if (look.binding == 0) {
    const refinement refined = refine(ws, stop);
    stop.iterations = refined.iterations;
    if (refined.status != solve_status::converged) return unweighted({refined.status});
    // More than one step means that the first was beyond the tolerance, and so may have passed a limit.
    if (refined.iterations > 1) look = look_at_limits(ws, rows, stop.offset_share());
  }
  if (look.binding == 0) return unweighted(confirm(ws, rows, stop));

  const double level = max_of(scales<Workspace>(ws).level(), std::sqrt(look.farthest));
  // The solution without limits may be any number of times larger than they are. Or it may cost nothing, and
  // miss one by an ulp, which is then all that the inputs can be right to.
  const double least_level =
      max_of(min_of(1e-6 * level, 1 / std::sqrt(look.finest)), 1e-5 * std::sqrt(look.coarsest));
  const double mu = agreed(max_of(look.farthest / 25, 1e-18 * level * level));
  constexpr int few_sides = 4;  // These can be held at once, and so can any sides of inputs.
  const first_guess cold = look.passed > few_sides ? first_guess::penalties : first_guess::passed_sides;
  return meet_limits(ws, rows, stop, least_level, mu > 0 ? mu : 1, 4 * look.distance,
                     look.guessed > 0 ? first_guess::multipliers : cold);
}

}  // namespace residua::control::detail
