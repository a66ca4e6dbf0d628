// Detects stagnation, divergence and a singular matrix from the scalars of CG, and takes the inner solve back
// to its best iterate.
//
// No iterate is stored. An inner solve changes x only at its end and repeats bit for bit, so running it again
// with a lower limit gives any of its iterates.
#pragma once

#include <cmath>
#include <cstdint>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/stop/detail/cg_scalars.hpp>

namespace residua::detail {

// Checkpoints are `iterations` apart. A plateau is two in a row without a fall of r.r by `factor`.
template <class T>
struct patience {
  static constexpr std::uint32_t endless = UINT32_MAX;
  T factor;
  std::uint32_t iterations;
  bool is_final = false;  // Else a plateau only calls for an `inner_check`: CG can have one of any length.
};

// Two sums over the rows at the end of an inner solve.
template <class T>
struct inner_check {
  T rounding;  // Of `rounding_curvature` along p.
  T dr;        // d.r
};

// With M the preconditioner, p'M^-1 p = r.z * growth, where growth = 1 + beta * growth (Steihaug, "The
// conjugate gradient method and trust regions in large scale optimization", 1983). So 1 / (alpha * growth) is
// the Rayleigh quotient of M A at p, and each 1 / alpha is at most its largest eigenvalue. Where b lies
// outside the range of a singular A, p turns into a null vector, and the ratio of the two falls to rounding
// error.
//
// Each iteration pays for a few instructions here. The rest waits for a checkpoint.
template <class T>
class progress_watch {
 public:
  progress_watch() = default;

  // A direction is suspected to be flat once that ratio is under `suspicion`.
  RESIDUA_HOST_DEVICE progress_watch(patience<T> allowed, T suspicion, iteration_count iterations)
      : allowed_(allowed), suspicion_(suspicion), best_iteration_(iterations.done) {
    set_checkpoint(iterations);
  }

  // Makes the start count as the best iterate. Under a singular A, an inner solve that `seeks_hidden_error`
  // lowers the residual by steps that are mostly null vectors.
  RESIDUA_HOST_DEVICE void prefer_start() { min_rr_ = 0; }

  // `known_flat` is from a solver that tests each direction against `rounding_curvature` itself.
  RESIDUA_HOST_DEVICE void note_step(T alpha, T beta, T rz, bool known_flat = false) {
    descent_ += alpha * rz;
    growth_ = 1 + beta * growth_;
    shortest_step_ = min_of(shortest_step_, std::fabs(alpha));
    alarm_ = known_flat ? limits<T>::infinity : std::fabs(alpha) * (suspicion_ * growth_);
  }

  RESIDUA_HOST_DEVICE void note_residual(T rr, std::uint32_t iteration) {
    if (rr < min_rr_) best_iteration_ = iteration;
    min_rr_ = min_of(min_rr_, rr);
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE bool suspects() const { return alarm_ > shortest_step_; }
  // The limit is a checkpoint too.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_checkpoint(iteration_count iterations) const {
    return iterations.done == checkpoint_;
  }

  // At a checkpoint before the limit: returns false on a plateau, and sets the next checkpoint.
  RESIDUA_HOST_DEVICE bool sees_progress(iteration_count iterations) {
    const bool has_fallen = min_rr_ < to_beat_;
    if (has_fallen) to_beat_ = allowed_.factor * min_rr_;
    const bool goes_on = has_fallen || had_fallen_;
    had_fallen_ = has_fallen;
    set_checkpoint(iterations);
    return goes_on;
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE std::uint32_t best_iteration() const { return best_iteration_; }
  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_near_best(T rr) const { return rr <= 16 * min_rr_; }

  // Whether the end of an inner solve calls for an `inner_check`.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool doubts(inner_end end, T rr) const {
    return end == inner_end::flat || (end == inner_end::no_progress && !allowed_.is_final) ||
           (end == inner_end::out_of_iterations && !is_near_best(rr));
  }

  // Whether the check and the curvature p'Ap confirm the end. The watch knows only the preconditioner's
  // scale, so an M A whose condition exceeds 1 / epsilon for want of scaling looks flat to it too. After such
  // a false alarm the threshold becomes the ratio now, times the greater of `min_factor` and
  // rounding / p'Ap.
  RESIDUA_HOST_DEVICE bool resolves(inner_end& end, inner_check<T> check, T curvature, bool fixed_budget,
                                    T min_factor) {
    if (end == inner_end::no_progress) return has_diverged(check.dr, false);
    if (end == inner_end::out_of_iterations) {
      if (has_diverged(check.dr, fixed_budget)) end = inner_end::no_progress;
      return true;
    }
    // With no threshold, only `known_flat` can have raised the alarm.
    if (suspicion_ == 0 || std::fabs(curvature) < check.rounding) return true;
    const T lowered =
        suspicion_ * (shortest_step_ / alarm_) * max_of(check.rounding / std::fabs(curvature), min_factor);
    suspicion_ = lowered < suspicion_ ? lowered : 0;
    alarm_ = 0;
    return false;
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE T suspicion() const { return suspicion_; }

 private:
  // CG may raise the residual for a long time, but keeps d.r = 0, while d'Ad is the sum of alpha r.z. A d.r
  // far above that sum shows that it has lost orthogonality. The growth is at least r.z over its least value
  // so far, and is tested at the end of a fixed budget, which would otherwise pass for a success.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool has_diverged(T dr, bool fixed_budget) const {
    return std::fabs(dr) > 4 * std::fabs(descent_) || (fixed_budget && std::fabs(growth_) > T(0x1p24));
  }

  RESIDUA_HOST_DEVICE void set_checkpoint(iteration_count iterations) {
    checkpoint_ = iterations.done + min_of(iterations.limit - iterations.done, allowed_.iterations);
  }

  patience<T> allowed_{};
  T suspicion_ = 0;
  T alarm_ = 0;  // Over `shortest_step_`, it is `suspicion_` over the ratio.
  T growth_ = 0;
  T descent_ = 0;  // The sum of alpha r.z.
  T shortest_step_ = limits<T>::infinity;
  T min_rr_ = limits<T>::infinity;
  T to_beat_ = limits<T>::infinity;
  std::uint32_t best_iteration_ = 0;
  std::uint32_t checkpoint_ = 0;
  bool had_fallen_ = true;
};

// After z = M r: the one test that an ordinary iteration makes.
RESIDUA_CALLS_EITHER_SIDE
template <class Criterion, class Watch, class T>
RESIDUA_HOST_DEVICE bool is_interrupted(Criterion& criterion, Watch& watch, T rz, T rr,
                                        iteration_count iterations) {
  criterion.note_residual(rz, rr);
  if (watch.suspects() | watch.is_checkpoint(iterations) | criterion.met(rz, rr) | !is_divisor(rz))
    return true;
  watch.note_residual(rr, iterations.done);
  return false;
}

// Whether an interrupted inner solve ends, and why. The step along a flat direction can lower the residual,
// but gives no iterate worth having, so that test comes first.
RESIDUA_CALLS_EITHER_SIDE
template <class Criterion, class Watch, class T>
RESIDUA_HOST_DEVICE bool inner_solve_ends(const Criterion& criterion, Watch& watch, T rz, T rr,
                                          iteration_count iterations, inner_end& why) {
  // Otherwise the compiler saves each term of `is_interrupted` for here, at twenty instructions an iteration.
  rz = opaque(rz);
  rr = opaque(rr);
  why = inner_end::flat;
  if (watch.suspects()) return true;
  watch.note_residual(rr, iterations.done);
  if (is_last_iterate(criterion, rz, rr, iterations, why)) return true;
  why = inner_end::no_progress;
  return !watch.sees_progress(iterations);
}

// Decides whether an inner solve's work is added to x, or the inner solve runs again.
template <class T>
class inner_replay {
 public:
  [[nodiscard]] RESIDUA_HOST_DEVICE iteration_count allowance(iteration_count iterations) const {
    return {iterations.done, rewinds() ? best_iteration_ : iterations.limit};
  }

  // Whether to keep an inner solve that ended at that iteration with that r.r.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool keeps(inner_end end, const progress_watch<T>& watch,
                                               std::uint32_t iteration, T rr) const {
    return rewinds() || !is_failure(end) || iteration == watch.best_iteration() ||
           (end != inner_end::flat && watch.is_near_best(rr));
  }

  // For an inner solve that is not kept: the next stops at its best iterate.
  RESIDUA_HOST_DEVICE void rewind(inner_end end, const progress_watch<T>& watch) {
    first_end_ = end;
    best_iteration_ = watch.best_iteration();
  }

  // For an inner solve that is kept: returns its end, which for a replay is that of the first run.
  RESIDUA_HOST_DEVICE inner_end finish(inner_end end) {
    if (rewinds()) end = first_end_;
    first_end_ = inner_end::criterion_met;
    return end;
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE bool rewinds() const { return first_end_ != inner_end::criterion_met; }
  [[nodiscard]] RESIDUA_HOST_DEVICE inner_end first_end() const { return first_end_; }

 private:
  std::uint32_t best_iteration_ = 0;
  inner_end first_end_ = inner_end::criterion_met;
};

}  // namespace residua::detail
