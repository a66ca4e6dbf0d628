// How far an inner solve of PWLS may trust a normal operator N = A^H W A + E that is only close.
//
// CG's iterate is q(H) g for a polynomial q, so it multiplies the part of g in a null space by q(0):
//
//   q(0) = sum_k alpha_k l_k,   l_k = p.p / g.g = 1 + beta_k l_(k-1)
//
// E puts about |E| |x| there. Unless a penalty holds that space, the inner solve must end before q(0) |E|
// nears 1. The next starts from the gradient of A itself, so the solve still tends to A's minimiser. With a
// preconditioner the same holds for its norm, with g.z for g.g.
#pragma once

#include <cstdint>

#include <residua/solvers/detail/cg_control.hpp>
#include <residua/solvers/detail/line_terms.hpp>

namespace residua::detail {

template <class Real>
struct normal_trust {
  double norm = 0;    ///< The largest p.Np / g.z of the solve, which stands for |N|.
  double length = 0;  ///< l
  double gain = 0;    ///< q(0)

  /// Whether the step along p may be taken. `accuracy` bounds |E| / |N|, and is 0 if that is not known.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool allows(const cg_control<Real>& control, double pNp,
                                                const line_terms& R, double accuracy) {
    const double curvature = pNp + R.curvature;
    if (curvature < 0) return false;
    const bool is_first = control.convergence.iterations.done == control.done_before;
    const double gz = control.rz;
    norm = max_of(norm, pNp / gz);
    length = 1 + control.beta * length;
    gain = (is_first ? 0 : gain) + gz / curvature * length;
    // A bound is about ten times the actual error. The first inner solve needs that margin, as its error is a
    // share of all of x, and no later one removes it from the null space. Theirs is a share of a correction.
    const double error = norm * (control.convergence.inner_solves > 1 ? accuracy / 10 : accuracy);
    return is_first || !(gain * error > 1) || R.curvature > error * length * gz;
  }
};

}  // namespace residua::detail
