// The scalar steps of pwls_program.hpp: its line search, and the ends of its inner solves.
#pragma once

#include <cmath>
#include <cstdint>

#include <residua/solvers/detail/cg_control.hpp>
#include <residua/solvers/detail/line_terms.hpp>
#include <residua/solvers/detail/pwls_trust.hpp>

namespace residua::detail {

template <class Real>
RESIDUA_HOST_DEVICE void begin_pwls(cg_control<Real>& control, const resolved_rule<Real>& rule) {
  control.convergence = convergence_test<Real>{rule};
}

/// A stretch of iterations in which the gradient has reached no new minimum.
template <class Real>
struct plateau {
  Real min_gg = 0;          ///< The smallest g.g of the inner solve.
  std::uint32_t start = 0;  ///< The iteration that began the stretch.
  double fall = 0;          ///< About twice what the cost has fallen since then.
  double earlier_fall = 0;  ///< The same before it, since the solve began.
};

/// The gradients that were recomputed from x.
struct gradient_record {
  double least = 0;             ///< To within `convergence_test::progress`. It is 0 before the first.
  std::uint64_t iteration = 0;  ///< That had it.
};

/// A gradient that is so many times its least has diverged.
inline constexpr double diverged_growth = 4096;

/// `convergence_test::check`, for a solve whose inner solves may diverge, or be cut short by `normal_trust`.
template <class Real>
RESIDUA_HOST_DEVICE solve_status check_gradient(cg_control<Real>& control, gradient_record& record,
                                                const plateau<Real>& stretch,
                                                const residual_norms<Real>& norms) {
  convergence_test<Real>& convergence = control.convergence;
  const std::uint32_t done = convergence.iterations.done;
  if (record.least == 0 || norms.residual < convergence_test<Real>::progress * record.least)
    record = {max_of(norms.residual, vanished_norm<Real> * norms.rhs), done};
  // CG's gradient is erratic, so one that a cut has met by chance need not be less than the last.
  if (convergence.last_end == inner_end::out_of_iterations && done <= 4 * record.iteration)
    convergence.last_start = limits<Real>::infinity;

  const solve_status status = convergence.check(norms);
  const bool at_limit = status == solve_status::iteration_limit;
  const bool diverged = norms.residual > diverged_growth * record.least ||
                        (at_limit && control.rr > diverged_growth * diverged_growth * stretch.min_gg);
  return diverged && (at_limit || status == keep_going) ? solve_status::stalled : status;
}

/// The convergence test, with the gradient for the residual and g(0) for b. Even a fixed budget ends once the
/// gradient is rounding noise: undersampled data with no penalty make the system singular, and further steps
/// would blow that noise up in its null space.
template <class Real>
RESIDUA_HOST_DEVICE solve_result<Real> assess_gradient(cg_control<Real>& control, gradient_record& record,
                                                       const plateau<Real>& stretch,
                                                       const square_sum<Real>& gradient,
                                                       const square_sum<Real>& at_zero) {
  convergence_test<Real>& convergence = control.convergence;
  const bool fixed_budget = convergence.rule.fixed_budget;
  if (fixed_budget && convergence.last_end == inner_end::criterion_met)
    convergence.last_end = inner_end::vanished;
  const residual_norms<Real> norms{gradient.root(), at_zero.root(), 2 * at_zero.root(), 0};
  const solve_result<Real> result =
      control.prepare(check_gradient(control, record, stretch, norms), norms, {});
  const Real noise = vanished_norm<Real> / 2 * (control.rhs * control.inverse_scale);
  control.criterion = {fixed_budget ? noise * noise : control.criterion.squared_bound, 0};
  convergence.last_end = inner_end::out_of_iterations;
  convergence.record(norms);
  return result;
}

/// A penalty's gradient is recomputed from x in each iteration, so rounding keeps it from falling for ever as
/// an updated residual does. Ends the inner solve once it is small and has long stopped falling, and so has
/// the cost: the gradient alone also rests while a penalty fills pixels that the data do not reach.
/// `head_start` is <x, g(0)> for the first x, which stands for the fall that a warm start has spared.
template <class Real>
RESIDUA_HOST_DEVICE void watch_for_plateau(cg_control<Real>& control, plateau<Real>& stretch,
                                           double head_start) {
  const std::uint32_t done = control.convergence.iterations.done;
  stretch.fall += static_cast<double>(control.alpha) * control.rz * control.scale;
  if (done == control.done_before || control.rr < Real(0.8) * stretch.min_gg) {
    stretch = {control.rr, done, 0, stretch.earlier_fall + stretch.fall};
    return;
  }
  if (done - stretch.start < max_of<std::uint32_t>(16, done / 4)) return;
  const Real at_zero = control.rhs * control.inverse_scale;
  const bool gradient_is_small = stretch.min_gg < limits<Real>::epsilon * at_zero * at_zero;
  const bool cost_is_flat =
      stretch.fall < limits<Real>::epsilon * (stretch.earlier_fall + std::fabs(head_start));
  if (control.iterating && !control.convergence.rule.fixed_budget && gradient_is_small && cost_is_flat)
    control.end_inner_solve(inner_end::criterion_met);
  stretch = {stretch.min_gg, done, 0, stretch.earlier_fall + stretch.fall};
}

template <class Real>
RESIDUA_HOST_DEVICE void set_nonlinear_beta(cg_control<Real>& control, Real gz, Real gg) {
  control.set_beta(gz, gg, [&](inner_end& why) {
    return is_last_iterate(control.criterion, gz, gg, control.convergence.iterations, why);
  });
}

/// The step of `refine_alpha` from alpha = 0: alpha = (p.h - R.slope) / (p.Np + R.curvature). One that
/// cannot be trusted ends the inner solve instead. If it is the first, a restart would only repeat it.
template <class Real>
RESIDUA_HOST_DEVICE void set_first_alpha(cg_control<Real>& control, normal_trust<Real>& trust, double pNp,
                                         double ph, const line_terms& R, double accuracy) {
  if (trust.allows(control, pNp, R, accuracy)) {
    control.set_alpha(static_cast<Real>(ph - R.slope), static_cast<Real>(pNp + R.curvature));
    return;
  }
  control.alpha = 0;
  const bool took_a_step = control.convergence.iterations.done > control.done_before;
  control.end_inner_solve(took_a_step ? inner_end::out_of_iterations : inner_end::no_progress);
}

/// Goes to the minimum of a parabola that touches the cost at x + alpha p and lies above it. With R
/// taken there:
///
///   alpha -= (alpha p.Np - p.h + R.slope) / (p.Np + R.curvature)
template <class Real>
RESIDUA_HOST_DEVICE void refine_alpha(cg_control<Real>& control, double pNp, double ph, const line_terms& R) {
  const auto next =
      static_cast<Real>(control.alpha - (control.alpha * pNp - ph + R.slope) / (pNp + R.curvature));
  if (control.iterating && is_finite(next)) control.alpha = next;
}

template <class T>
RESIDUA_HOST_DEVICE T next_iterate(const cg_control<real_t<T>>& control, T x, T p) {
  return control.clearing ? T{} : after_step<T>(control, x, p);
}

}  // namespace residua::detail
