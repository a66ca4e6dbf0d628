// What the methods for limits share: the member, its rows, and the measure of a step.
//
// They take Newton steps, and each step is an LQR problem. A side adds a *weight* to the Hessian and a
// *force* to the gradient, along its row's normal. A side that is held on its bound is a spring of finite
// stiffness, 1 / (give * compliance). Except in penalty.hpp, it pulls from its last multiplier. That is the
// proximal method of multipliers: the solution does not change, and rows that are dependent or leave no
// interior need no care. Schwan, Jiang, Kuhn and Jones, "PIQP: A proximal interior-point quadratic
// programming solver", IEEE CDC (2023).
#pragma once

#include <cmath>

#include <residua/control/detail/lqr/factor.hpp>
#include <residua/control/detail/lqr/newton.hpp>
#include <residua/control/detail/lqr/refinement.hpp>
#include <residua/control/detail/lqr/scales.hpp>
#include <residua/control/detail/qp/limit_list.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// How far the iterate plus its step is from the optimum, with the sides' multipliers. A tally.
struct measurement {
  // Each is the largest share of a scale.
  double moves = 0;      // The step.
  double error = 0;      // That, or the shift of a side.
  double misplaced = 0;  // The shift of a side that is not on its piece.
  double stretch = 0;    // The excess of a side that is held on its bound, and passes it.
  double slack = 0;      // The same for one that falls short.

  double distance = 0;  // The sum of the costs of the shifts.

  RESIDUA_HOST_DEVICE measurement operator+(const measurement& other) const {
    return {worst_of(moves, other.moves),   worst_of(error, other.error), max_of(misplaced, other.misplaced),
            max_of(stretch, other.stretch), max_of(slack, other.slack),   distance + other.distance};
  }
};

// How a guess at the inequalities' pieces differs from the last. A tally.
struct piece_changes {
  int held = 0;
  int moved = 0;

  RESIDUA_HOST_DEVICE piece_changes operator+(const piece_changes& other) const {
    return {held + other.held, moved + other.moved};
  }
  RESIDUA_HOST_DEVICE void note(const limit_row& row, piece before, piece now) {
    if (row.is_equality()) return;
    held += now != piece::inside ? 1 : 0;
    moved += now != before ? 1 : 0;
  }
  // Few enough for the active-set method to finish.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool are_few() const { return moved <= 2 + 3 * held / 10; }
};

// Like the workspace, it is a value that each thread has, and that travels in registers.
template <class Workspace>
struct limited_problem {
  Workspace ws;
  limit_list rows;
  goal stop;
  double least_level;  // For a solution that is zero throughout.
  bool has_factor = true;
  // A step errs by about epsilon / give, and leaves about `give` of a held row's excess.
  float give = 0;
  float held_give = 1e-9F;  // What the active-set method starts with.
  float least_give = 1e-20F;
  int fine_releases = 0;  // See active_set.hpp.

  [[nodiscard]] RESIDUA_HOST_DEVICE double excess(const limit_row& row, const side& own, double sign) const {
    return sign * ws[vector_name::iterate][row.at] - own.bound;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE double step_of(const limit_row& row, double sign) const {
    return sign * ws[vector_name::step][row.at];
  }

  // Sets each row's entry of a vector to the sum of term(row, side, sign) over its sides.
  template <class Term>
  RESIDUA_HOST_DEVICE void gather(vector_name name, Term term) const {
    const knot_vector to = ws[name];
    rows.for_each(ws, [&](limit_row& row) { to[row.at] = row.sum_of_sides(term); });
  }
  template <class Visit>
  RESIDUA_HOST_DEVICE void for_each_side(Visit visit) const {
    rows.for_each(ws, [&](limit_row& row) {
      row.for_each_side([&](side& own, double sign) { visit(row, own, sign); });
    });
  }

  // One iteration. The cost is convex, so only rounding can fail a pivot, and softer springs mend that.
  template <class Weight>
  RESIDUA_HOST_DEVICE bool factor_with(Weight weight) {
    ++stop.iterations;
    const knot_vector weights = ws[vector_name::weight];
    largest changed{has_factor ? 0.0 : ws.knots()};
    rows.for_each(ws, [&](limit_row& row) {
      const double sum = row.sum_of_sides(weight);
      if (sum != weights[row.at]) changed.note(row.knot + 1);
      weights[row.at] = sum;
    });
    ws.form.has_weights = true;
    const factorisation made = factor(ws, static_cast<int>(ws.group.combine(changed).value));
    ws.form.segments = made.form.segments;
    has_factor = !made.failure;
    if (has_factor) return true;
    least_give = give *= 100;
    return false;
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE measurement measure() const {
    const scales<Workspace> scale(ws);
    const double moves = measure_step(ws, stop.offset_share(), least_level);
    measurement found{moves, moves};
    scale.find_rows();
    for_each_side([&](const limit_row& row, const side& own, double sign) {
      const double passes = excess(row, own, sign) + step_of(row, sign);
      const settled_side settled = row.settle(own.multiplier, passes);
      if (settled.shift == 0) return;
      const double size = max_of(scale.of(row.knot, row.place), passes);
      measurement of_side{moves, settled.shift / size};
      of_side.distance = settled.shift * settled.shift / row.compliance;
      if (settled.piece != own.piece) of_side.misplaced = of_side.error;
      if (own.piece == piece::on_bound)
        (passes > 0 || row.is_equality() ? of_side.stretch : of_side.slack) = std::fabs(passes) / size;
      found = found + of_side;
    });
    return ws.group.combine(found);
  }

  // The springs take many steps to pull in rows that are nearly dependent, or that saturated inputs let
  // unstable dynamics carry off. But an error that is acceptable already is
  // not worth springs that drown the gains in rounding errors.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool can_stiffen(double error) const {
    return give > max_of(least_give, error <= stop.acceptable() ? 2e-13F : 0);
  }
  RESIDUA_HOST_DEVICE void stiffen() {
    give = max_of(0.01F * give, least_give);
    held_give = min_of(held_give, give);
  }

  // For an error that has stopped falling. Limits may contradict each other by a rounding error, but a side
  // that is held short of its bound is on the wrong piece.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_acceptable(const measurement& measured) const {
    return measured.error <= stop.acceptable() && measured.slack <= 1e-3 * stop.acceptable();
  }

  // Moves each side to the piece that its multiplier and its excess suggest, were its row that many times as
  // compliant. Returns this thread's tally.
  RESIDUA_HOST_DEVICE piece_changes settle(double softness = 1) const {  // NOLINT(modernize-use-nodiscard)
    piece_changes changes;
    for_each_side([&](limit_row row, side& own, double sign) {
      row.compliance *= softness;
      const settled_side settled = row.settle(own.multiplier, excess(row, own, sign));
      changes.note(row, own.piece, settled.piece);
      own.piece = settled.piece;
      own.multiplier = settled.multiplier;
    });
    return changes;
  }
};

}  // namespace residua::control::detail
