// The scalar side of CG: the step lengths, and when cycles and the solve end. See core/detail/rule_judge.hpp.
#pragma once

#include <cmath>
#include <cstdint>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/core/detail/rule_judge.hpp>
#include <residua/core/number.hpp>

namespace residua::detail {

template <number T>
RESIDUA_HOST_DEVICE square_sum<real_t<T>> square_of(T value) {
  square_sum<real_t<T>> sum;
  if constexpr (complex_number<T>) {
    sum.add(value.real());
    sum.add(value.imag());
  } else {
    sum.add(value);
  }
  return sum;
}

/// `value` or its negative, as a hash of the position has it. For a matrix that is known only by its
/// products, |A (+-x)| stands for | |A| |x| |: the size of what rounding x does to A x, over epsilon.
template <number T>
RESIDUA_HOST_DEVICE T with_scattered_sign(std::size_t position, T value) {
  std::uint64_t hash = (position + 1) * 0x9E3779B97F4A7C15;
  hash = (hash ^ hash >> 32) * 0xD6E8FEB86659FD93;
  return hash >> 63 != 0 ? -value : value;
}

/// A cycle solves A d = r / scale, where the scale is a power of two near |r|: it changes no rounding, and
/// keeps the dot products in range however b is scaled. Summing d apart from x keeps the steps that x would
/// round away.
template <class Real>
struct cg_control {
  rule_judge<Real> judge{};
  residual_norms<Real> norms{};
  Real scale = 1;
  Real inverse_scale = 1;
  Real squared_bound = 0;
  Real alpha = 0;
  Real beta = 0;
  Real rz = 0;
  Real rr = 0;
  std::uint32_t done_before = 0;
  bool cycling = false;
  bool iterating = false;
  bool clearing = false;  ///< This cycle only sets x to 0.

  RESIDUA_HOST_DEVICE void begin(const resolved_rule<Real>& rule) { judge = rule_judge<Real>{rule}; }

  /// Judges the recomputed residual, and prepares a cycle if one is needed. Returns the result so far.
  RESIDUA_HOST_DEVICE solve_result<Real> assess(const square_sum<Real>& residual, const square_sum<Real>& rhs,
                                                const square_sum<Real>& magnitude) {
    norms = {residual.root(), rhs.root(), magnitude.root() + rhs.root(), 0};
    const solve_status status = judge.verdict(norms);
    clearing = judge.must_clear(status, norms);
    iterating = status == keep_going;
    cycling = iterating || clearing;
    scale = power_of_two_below(norms.residual);
    inverse_scale = 1 / scale;
    squared_bound = judge.squared_bound(norms, scale);
    alpha = beta = rz = 0;
    done_before = judge.iterations.done;
    judge.record(cycle_end::out_of_iterations, norms);
    // The gated lowering may run out of cycles.
    return make_result(cycling ? solve_status::iteration_limit : status, judge.iterations.done,
                       norms.residual, norms.rhs);
  }

  /// After z = M r: ends the cycle, or sets beta.
  RESIDUA_HOST_DEVICE void turn(Real next_rz, Real next_rr) {
    if (!iterating) return;
    rr = next_rr;
    if (rr < squared_bound) {
      end(cycle_end::goal_met);
    } else if (!is_divisor(next_rz)) {
      fail(next_rz);
    } else if (judge.iterations.done == judge.iterations.limit) {
      end(cycle_end::out_of_iterations);
    } else {
      beta = rz == 0 ? 0 : quotient(next_rz, rz);
      rz = next_rz;
    }
  }

  /// After w = A p: sets alpha, which is 0 if the cycle must end. Signs are not tested: (-A, -b) is as good.
  RESIDUA_HOST_DEVICE void advance(Real curvature) { advance_along(rz, curvature); }

  /// As `advance`, where the cost falls along p at the rate `descent`.
  RESIDUA_HOST_DEVICE void advance_along(Real descent, Real curvature) {
    alpha = quotient(descent, curvature);
    if (is_divisor(curvature) && is_finite(alpha)) {
      ++judge.iterations.done;
    } else {
      alpha = 0;
      fail(curvature);
    }
  }

 private:
  RESIDUA_HOST_DEVICE void end(cycle_end why) {
    judge.last_end = why;
    iterating = false;
  }

  RESIDUA_HOST_DEVICE void fail(Real bad_divisor) {
    const cycle_end why = failure_from(bad_divisor);
    const bool nothing_left =
        judge.iterations.done > done_before && rr <= vanished_norm<Real> * vanished_norm<Real>;
    end(why == cycle_end::zero_divisor && nothing_left ? cycle_end::vanished : why);
  }
};

/// x after a cycle. d still lacks the last step, and p is not to be trusted if there was none.
template <class T>
RESIDUA_HOST_DEVICE T committed(const cg_control<real_t<T>>& control, T x, T d, T p) {
  return control.clearing ? T{} : x + control.scale * (control.alpha == 0 ? d : d + control.alpha * p);
}

template <class Real>
RESIDUA_HOST_DEVICE std::uint32_t iterations_of(const cg_control<Real>& control) {
  return control.judge.iterations.done;
}

/// In the units of `solve_result::relative_residual`.
template <class Real>
RESIDUA_HOST_DEVICE double updated_residual(const cg_control<Real>& control) {
  return std::sqrt(static_cast<double>(control.rr)) * control.scale /
         (control.norms.rhs == 0 ? 1 : control.norms.rhs);
}

}  // namespace residua::detail
