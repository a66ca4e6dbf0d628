// Penalised weighted least squares by preconditioned nonlinear CG, as a program. It minimises
//
//   cost(x) = |y - A x|_W^2 / 2 + R(x).
//
// N = A^H W A is the normal operator, and M is near the inverse of the cost's Hessian. beta is that of R.
// Fletcher and C. M. Reeves, "Function minimization by conjugate gradients", Comput. J. 7 (1964), 149-154.
// The line search, which needs no further product with A, follows J. A. Fessler and S. D. Booth,
// "Conjugate-gradient preconditioning methods for shift-variant PET image reconstruction", IEEE Trans. Image
// Process. 8 (1999), 688-699.
//
// Between inner solves h comes from A itself, so an N that is only close, such as the Toeplitz form, cannot
// bring a false convergence; pwls_trust.hpp says how long an inner solve may rely on it. x += alpha p comes
// one iteration late, since R reads the neighbours of x.
#pragma once

#include <cstdint>

#include <residua/solvers/detail/pwls_passes.hpp>

namespace residua::detail {

template <class T, class Terms, bool HasNormal, bool MayPrecondition, class Strength>
struct pwls_program : pwls_passes<T, Terms, HasNormal, MayPrecondition, Strength> {
  using real = real_t<T>;
  using base = pwls_passes<T, Terms, HasNormal, MayPrecondition, Strength>;
  using base::A, base::AH, base::y, base::x, base::u, base::h, base::g, base::p, base::q, base::control;
  using base::alpha, base::beta, base::pNp, base::ph, base::R_along_p, base::grad_R, base::along_p_at;

  static auto text(pwls_switches switches = {}) {
    using namespace program;
    // h = A^H W (y - A x), where p is a copy of x
    const auto recompute_h =
        sequence(program::apply(u, A, p, u = base::weighted(y - u)), program::apply(h, AH, u));
    // h -= alpha q;  g = h - grad R(x + alpha p);  z = M g;  beta = g.z / (the last g.z)
    const auto update_gradient =
        base::precondition(switches, h -= alpha * q, g = (h - grad_R(x + alpha * p)) * base::inverse_scale);
    // A better alpha, from the penalty at x + alpha p
    const auto refine = map(R_along_p = along_p_at(x + alpha * p))
                            .then(call<refine_alpha<real>>(control, pNp, ph, R_along_p));
    const auto log_cost = only_if(switches.keeps_history, base::log_cost());

    const auto iteration = sequence(
        // x += alpha p, for the last iteration;  p = z + beta p
        base::with_z(switches, [](const auto& z) { return map(x += alpha * p, p = z + beta * p); }),
        // q = N p;  alpha ~ argmin cost(x + alpha p), which for a quadratic penalty needs no refining
        base::apply_N(call<set_first_alpha<real>>(control, base::trust, pNp, ph, R_along_p, base::accuracy),
                      pNp = real_dot(p, q), ph = real_dot(p, h), R_along_p = along_p_at(x)),
        only_if(!switches.quadratic, refine, refine), log_cost, update_gradient);

    const auto inner_solve = sequence(
        // g = h - grad R(x);  z = M g;  beta = 0, as p = q = 0 and alpha = 0
        update_gradient, loop(base::steps, UINT32_MAX, base::iterating, iteration),
        // x += alpha p, for the last iteration
        map(x = call<next_iterate<T>>(control, x, p), p = x));

    return sequence(base::start(), when(!base::from_zero, recompute_h), base::check_convergence(), log_cost,
                    base::decide_on_preconditioner(switches),
                    loop(base::inner_solves, UINT32_MAX, base::restarting, inner_solve, recompute_h,
                         base::check_convergence()));
  }
};

}  // namespace residua::detail
