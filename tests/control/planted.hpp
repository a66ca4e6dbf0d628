// Random problems whose answer is known without a solver.
//
// The optimum, its active limits and its multipliers are drawn first, and c, q and r are then what the
// optimality conditions ask. All numbers lie on coarse binary grids, so float holds the problem exactly. An
// infeasible problem is built around its Farkas certificate in the same way.
#pragma once

#include <cstdint>

#include "control/instance.hpp"

namespace control_test {

enum class kind : std::uint8_t {
  no_limits,
  plain,
  degenerate,  // Active sides with no multiplier, equalities, repeated rows, and more active than inputs.
  terminal_equality,
  soft,
  barely_feasible,  // A limit is within 2^-8 to 2^-20 of what the others allow, or just at it.
  infeasible,       // It is past that, by 2^-10 to 1.
};

inline constexpr kind kinds[] = {kind::no_limits,         kind::plain, kind::degenerate,
                                 kind::terminal_equality, kind::soft,  kind::barely_feasible,
                                 kind::infeasible};
const char* name_of(kind which);

struct sizes {
  int n;
  int m;
  int rows;
  int knots;
};

instance planted(kind which, sizes size, unsigned seed);
/// Of up to 12 states, 6 inputs, 4 rows and 40 knots.
instance planted(kind which, unsigned seed);

/// The same problem in other units: each state, input and row, and the cost, by up to 2^`octaves` either way.
instance rescaled(instance problem, int octaves, unsigned seed);

}  // namespace control_test
