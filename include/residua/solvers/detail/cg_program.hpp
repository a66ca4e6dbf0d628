// Preconditioned conjugate gradients, as a program. M approximates the inverse of A.
//
// An inner solve finds the correction d in A d = r: M. R. Hestenes and E. Stiefel, "Methods of conjugate
// gradients for solving linear systems", J. Res. Nat. Bur. Standards 49 (1952), 409-436. Summing d apart from
// x keeps the steps that x would round away. Its r drifts from b - A x by rounding, so only a recomputed
// residual can end the solve. On that gap, see H. A. van der Vorst and Q. Ye, "Residual replacement
// strategies for Krylov subspace iterative methods for the convergence of true residuals", SIAM J. Sci.
// Comput. 22 (2000), 835-852.
#pragma once

#include <cstdint>
#include <type_traits>

#include <residua/program/detail/language/common_tail.hpp>
#include <residua/solvers/detail/cg_checks.hpp>
#include <residua/solvers/detail/cg_passes.hpp>

namespace residua::detail {

template <class T, matrix_access Access, preconditioning Kind>
struct cg_program : cg_passes<T, Kind> {
  using real = real_t<T>;
  using base = cg_passes<T, Kind>;
  using checks = cg_checks<T, Access, Kind>;
  using base::A, base::x, base::r, base::z, base::p, base::w, base::d;
  using base::control, base::alpha, base::beta, base::pw, base::rz, base::rr, base::restarting;

  /// No other scalar is read after a launch.
  using only_outcome = std::remove_const_t<decltype(base::result)>;

  static auto text() {
    using namespace program;
    const auto begin = base::begin_solve();
    const auto find_beta = call<set_beta<real>>(control, rz, rr);

    const auto iteration = sequence(
        // d += alpha p, for the last iteration;  p = z + beta p
        base::update(d += alpha * p, p = z + beta * p),
        // w = A p;  alpha = r.z / p.w
        program::apply(w, A, p, pw = real_dot(p, w)).then(call<set_alpha<real>>(control, pw)),
        // r -= alpha w;  z = M r;  beta = r.z / (the last r.z)
        base::precondition(r - alpha * w, find_beta));

    const auto inner_solve = sequence(
        // d = p = 0;  z = M r;  alpha = beta = 0
        base::restart(find_beta),
        // Until the updated r meets the criterion, or the watch sees no use in going on
        loop(base::steps, UINT32_MAX, base::iterating, iteration),
        when(call<is_in_doubt<real>>(control), checks::check_inner_solve()),
        // x += d
        map(x = call<corrected<T>>(control, x, d, p), p = x).then(call<close_inner_solve<real>>(control)));

    return sequence(
        // From zero r = b. But a solve that ends there must still look at A, which may hold a NaN.
        when(base::from_zero, checks::check_zero(begin)),
        // r = b - A x and the convergence test follow both the start and each inner solve.
        program::detail::with_common_tail(when(!restarting, map(p = x).then(begin)),
                                          loop(base::inner_solves, UINT32_MAX, restarting, inner_solve),
                                          checks::check_convergence()));
  }
};

}  // namespace residua::detail
