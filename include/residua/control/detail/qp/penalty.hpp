// A first guess at the limits that bind, by the quadratic penalty method: a side that is passed is pulled
// back by a spring that rests on its bound. Nocedal and Wright, "Numerical Optimization", 2nd ed. (2006),
// section 17.1.
//
// The solution without limits passes many sides that will not bind. To hold them all at once may be
// impossible, as for an input and the speed that it drives. Soft springs let the needless ones go first.
#pragma once

#include <residua/control/detail/lqr/newton.hpp>
#include <residua/control/detail/out_of_line.hpp>
#include <residua/control/detail/qp/active_set.hpp>
#include <residua/control/detail/qp/limited_problem.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// Follows the factorisation with the springs. Makes the iterate their equilibrium, and moves each side to the
// piece that it then lies on.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE piece_changes solve_with_penalties(const limited_problem<Workspace> qp) {
  qp.gather(vector_name::force, [&](const limit_row& row, side& own, double sign) {
    own.multiplier = 0;
    return sign * held_multiplier(row, own, qp.give, -own.bound);  // At z = 0.
  });
  add_forces(qp.ws, qp.ws[vector_name::terms].data);
  substitute(qp.ws, vector_name::iterate, vector_name::gradient, vector_name::terms);
  return qp.ws.group.combine(qp.settle(qp.give));
}

// Starts from the sides' pieces, and stiffens the springs for three rounds, or until few sides move.
template <class Workspace>
RESIDUA_HOST_DEVICE void guess_by_penalties(limited_problem<Workspace>& qp) {
  const float least_give = qp.least_give;
  qp.give = 0.1F;
  RESIDUA_UNROLL_BY(1)
  for (int round = 0; round < 3 && qp.stop.has_time(); ++round, qp.give *= 0.2F) {
    if (!factor_held(qp) || solve_with_penalties(qp).are_few()) break;
  }
  qp.least_give = least_give;  // A pivot that fails here must not soften the other methods' springs.
}

}  // namespace residua::control::detail
