// One limited value, and the arithmetic of each of its two sides.
//
// A side requires  sign * value - bound <= v,  with sign +1 for the upper and -1 for the lower. Its *excess*
// is the left-hand side. A hard side has v = 0, and on a soft one v >= 0 costs l1 v + l2 v^2 / 2.
//
// The *compliance* of a row is how far a unit of force moves its value when no limit binds. It converts
// between forces and values, so that no constant of the solver depends on the caller's units.
#pragma once

#include <cmath>

#include <residua/control/detail/arrays.hpp>
#include <residua/control/detail/layout.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// Where a side's value lies, or is held.
enum class piece : int { inside, on_bound, beyond };

// s is the slack, and lambda its multiplier. nu is the multiplier of v >= 0, and is 0 where l1 is.
struct side_variables {
  double s;
  double lambda;
  double v;
  double nu;
};

struct side {
  double given_bound;
  double bound;  // The same, or a rounding error from it. Infinite where the side is left out.

  // For the active-set method, and the result.
  double multiplier;
  detail::piece piece;
  detail::piece predicted;  // By the interior-point method.

  // For the interior-point method.
  side_variables at;
  side_variables step;
};

// A multiplier and an excess that are complementary.
struct settled_side {
  detail::piece piece;
  double multiplier;
  double shift;  // How far it is from the pair given, in the units of the value.
};

// An equality is hard, and has only its upper side, whose multiplier has either sign.
enum class row_kind : int { inequality, equality };

struct limit_row {
  int knot;
  int place;  // In the knot's record.
  int at;     // In a whole vector.
  row_kind kind;
  double compliance;
  double l1;  // Infinite for a hard limit.
  double l2;
  side sides[2];

  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_equality() const { return kind == row_kind::equality; }
  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_hard() const { return l1 == infinity; }
  // Whether v >= 0 needs a barrier. With l1 = 0, v is simply lambda / l2.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool has_kink() const { return l1 > 0 && !is_hard(); }

  // Calls visit(side, sign) for those that exist.
  template <class Visit>
  RESIDUA_HOST_DEVICE void for_each_side(Visit visit) {
    RESIDUA_UNROLL
    for (int index = 0; index < 2; ++index) {
      if (sides[index].bound < infinity) visit(sides[index], index == 0 ? 1.0 : -1.0);
    }
  }

  // Of term(row, side, sign).
  template <class Term>
  RESIDUA_HOST_DEVICE double sum_of_sides(Term term) {
    double sum = 0;
    for_each_side([&](side& own, double sign) { sum += term(*this, own, sign); });
    return sum;
  }

  // The optimum of this side alone, if all else were a spring of the row's compliance: the proximal map.
  [[nodiscard]] RESIDUA_HOST_DEVICE settled_side settle(double multiplier, double excess) const {
    const double pushed = multiplier + excess / compliance;
    if (pushed <= 0 && !is_equality()) return {piece::inside, 0, compliance * std::fabs(multiplier)};
    if (!(pushed > l1)) return {piece::on_bound, pushed, std::fabs(excess)};
    const double change = (l1 - multiplier + l2 * excess) / (1 + l2 * compliance);
    const double rounding = 0x1p-50 * std::fabs(multiplier);
    return {piece::beyond, multiplier + change, compliance * max_of(std::fabs(change) - rounding, 0.0)};
  }
};
static_assert(sizeof(limit_row) <= limit_row_elements * sizeof(double));

}  // namespace residua::control::detail
