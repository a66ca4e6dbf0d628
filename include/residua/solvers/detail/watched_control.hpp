// The scalar steps of linear CG, which also watches its progress and makes the scaled tests. They are the
// loop of block/detail/pcg/restarted_cg.hpp, cut where a program needs a pass over the vectors.
#pragma once

#include <cmath>
#include <cstdint>

#include <residua/solvers/detail/cg_control.hpp>
#include <residua/solvers/detail/row_tests.hpp>
#include <residua/stop/detail/progress_watch.hpp>

namespace residua::detail {

template <class Real>
struct watched_control : cg_control<Real> {
  progress_watch<Real> watch{};
  inner_replay<Real> replay{};
  Real residual = 0;  ///< At the start of the inner solve, like the next two.
  Real magnitude = 0;
  scaled_findings<Real> findings{};
  Real suspicion = 0;
  std::uint32_t limit = 0;
  std::uint8_t false_alarms = 0;
  inner_end earlier_end = inner_end::criterion_met;
  bool is_patient = false;       ///< A plateau has proved sound.
  bool had_false_alarm = false;  ///< In this inner solve.
  bool testing = false;          ///< The scaled tests are due.
  bool follows_up = false;       ///< They need a second pass: to drop rows from r, or because x looks flat.

  [[nodiscard]] RESIDUA_HOST_DEVICE residual_norms<Real> norms() const {
    return {residual, this->rhs, magnitude, 0};
  }

  /// As `prepare`, with a new watch.
  RESIDUA_HOST_DEVICE solve_result<Real> plan(solve_status status, const scaled_findings<Real>& found) {
    const convergence_test<Real>& rules = this->convergence;
    findings = found;
    limit = replay.allowance(rules.iterations).limit;
    patience<Real> allowed = rules.rule.cg_patience();
    if (is_patient) allowed.iterations = allowed.endless;
    watch = {allowed, suspicion, {rules.iterations.done, limit}};
    if (found.seeks_hidden_error()) watch.prefer_start();
    earlier_end = rules.last_end;
    had_false_alarm = false;
    solve_result<Real> so_far = this->prepare(status, norms(), found);
    // The gated lowering may have no inner solve left for the replay. More iterations would not help.
    if (this->iterating && replay.rewinds()) so_far.status = status_of_failure(replay.first_end());
    return so_far;
  }

  /// Whether the inner solve's d goes into x. The gated lowering may have cut its iterations short.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool commits() const {
    const convergence_test<Real>& rules = this->convergence;
    return this->iterating ||
           (!had_false_alarm && replay.keeps(rules.last_end, watch, rules.iterations.done, this->rr));
  }
};

/// With Jacobi, the watch's scale is that of the check. A preconditioner that is nearly the inverse makes a
/// flat direction look steeper, by up to the condition of the rest of A. So if it `MayBeStrong` the watch
/// asks sooner, and the first answer gives it the scale.
template <class Real, bool MayBeStrong>
RESIDUA_HOST_DEVICE void begin_cg(watched_control<Real>& control, const resolved_rule<Real>& rule) {
  control.convergence = convergence_test<Real>{rule};
  control.suspicion =
      MayBeStrong ? Real(limits<Real>::single ? 0x1p-13 : 0x1p-30) : 2 * limits<Real>::epsilon;
}

// Within an inner solve.

template <class Real>
RESIDUA_HOST_DEVICE void set_alpha(watched_control<Real>& control, Real pw) {
  control.set_alpha(control.rz, pw);
  control.watch.note_step(control.alpha, control.beta, control.rz);
}

template <class Real>
RESIDUA_HOST_DEVICE void set_beta(watched_control<Real>& control, Real rz, Real rr) {
  control.set_beta(rz, rr, [&](inner_end& why) {
    const iteration_count iterations{iterations_of(control), control.limit};
    return is_interrupted(control.criterion, control.watch, rz, rr, iterations) &&
           inner_solve_ends(control.criterion, control.watch, rz, rr, iterations, why);
  });
}

/// In the units of `solve_result::relative_residual`.
template <class Real>
RESIDUA_HOST_DEVICE double updated_residual(const watched_control<Real>& control) {
  return std::sqrt(static_cast<double>(control.rr)) * control.scale / (control.rhs == 0 ? 1 : control.rhs);
}

// At its end.

/// Whether an `inner_check` is due.
template <class Real>
RESIDUA_HOST_DEVICE bool is_in_doubt(const watched_control<Real>& control) {
  return !control.clearing && !control.iterating &&
         control.watch.doubts(control.convergence.last_end, control.rr);
}

/// The check may have used the inner solve's vectors. So after a false alarm it runs again, to the same
/// iterates and on.
template <class Real>
RESIDUA_HOST_DEVICE void resolve_doubt(watched_control<Real>& control, Real rounding, Real dr) {
  constexpr int max_false_alarms = 6;
  const bool is_confirmed =
      control.watch.resolves(control.convergence.last_end, {std::fabs(rounding), dr},
                             control.rz / control.alpha, control.convergence.rule.fixed_budget, Real(0));
  if (!is_confirmed && control.convergence.last_end == inner_end::no_progress) {
    control.is_patient = true;
  } else if (!is_confirmed) {
    control.suspicion = ++control.false_alarms < max_false_alarms ? control.watch.suspicion() : 0;
  }
  control.had_false_alarm = !is_confirmed;
}

/// x + scale (d + alpha p), as d still lacks the last step; or x, if the inner solve is taken back.
template <class T>
RESIDUA_HOST_DEVICE T corrected(const watched_control<real_t<T>>& control, T x, T d, T p) {
  if (control.clearing) return T{};
  return control.commits() ? x + control.scale * after_step<T>(control, d, p) : x;
}

/// Counts an inner solve, or takes it back.
template <class Real>
RESIDUA_HOST_DEVICE void close_inner_solve(watched_control<Real>& control) {
  if (control.clearing || control.iterating) return;
  convergence_test<Real>& convergence = control.convergence;
  if (control.commits()) {
    convergence.last_end = control.replay.finish(convergence.last_end);
    convergence.record(control.norms(), control.findings);
    return;
  }
  if (!control.had_false_alarm) control.replay.rewind(convergence.last_end, control.watch);
  convergence.iterations.done = control.done_before;
  convergence.last_end = control.earlier_end;
}

// The convergence test, in up to three steps. Each returns the result so far.

template <class Real>
RESIDUA_HOST_DEVICE solve_result<Real> assess_residual(watched_control<Real>& control,
                                                       const square_sum<Real>& residual,
                                                       const square_sum<Real>& rhs,
                                                       const square_sum<Real>& magnitude) {
  control.residual = residual.root();
  control.rhs = rhs.root();
  control.magnitude = magnitude.root() + control.rhs;
  const solve_status status = control.convergence.check(control.norms());
  control.testing = control.convergence.needs_scaled_tests(status, control.norms());
  return control.plan(control.testing ? keep_going : status, {});
}

template <class Real, bool KnowsPins>
RESIDUA_HOST_DEVICE solve_result<Real> assess_scaled(watched_control<Real>& control,
                                                     const scaled_sums& sums) {
  scaled_findings<Real> found = sums.findings<Real>();
  found.may_hide_error =
      sums.unpinned > 0 && control.convergence.doubts(control.norms(), found.may_hide_error);
  if (found.seeks_hidden_error()) found.unsolved = static_cast<Real>(sums.unpinned);
  const bool is_unsure = KnowsPins && found.is_singular;
  control.follows_up = is_unsure || found.changes_residual();
  return control.plan(is_unsure ? keep_going : control.convergence.check(found), found);
}

/// Given the curvature along x without its pinned elements.
template <class Real>
RESIDUA_HOST_DEVICE solve_result<Real> assess_unpinned(watched_control<Real>& control,
                                                       const curvature_of_x<Real>& along_x) {
  scaled_findings<Real> found = control.findings;
  found.is_singular = found.is_singular && along_x.is_flat();
  return control.plan(control.convergence.check(found), found);
}

/// The factor that keeps the sums of the scaled tests in range.
template <class Real>
RESIDUA_HOST_DEVICE Real factor_of_sums(const watched_control<Real>& control) {
  return control.norms().inverse_scale();
}

/// r for the next inner solve. `unpinned_x` differs from x in the rows that are pinned.
template <class T>
RESIDUA_HOST_DEVICE T kept_residual(const watched_control<real_t<T>>& control, T r, T unsolved, T x,
                                    T unpinned_x) {
  if (control.findings.seeks_hidden_error()) return unpinned_x == x ? r : T{};
  return control.findings.drops_rows() ? unsolved : r;
}

}  // namespace residua::detail
