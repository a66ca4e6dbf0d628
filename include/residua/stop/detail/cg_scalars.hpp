// The scalar logic that every CG has, in a block or as a program: the step length, the tests of its two
// divisors r.z and p.Ap, and the ways in which an inner solve ends.
#pragma once

#include <cmath>
#include <cstdint>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>

namespace residua::detail {

struct iteration_count {
  std::uint32_t done;
  std::uint32_t limit;
};

enum class inner_end : std::uint8_t {
  criterion_met,
  vanished,  // A divisor underflowed because no updated residual is left.
  out_of_iterations,
  zero_divisor,  // r.z or p.Ap is zero or has underflowed, and the residual is not known to be the cause.
  non_finite,
  flat,         // p'Ap is, or is suspected to be, no larger than its rounding errors.
  no_progress,  // The residual has stagnated or diverged.
};

RESIDUA_HOST_DEVICE bool is_failure(inner_end end) { return end > inner_end::out_of_iterations; }

// The scaled residual starts near 1, so one under this has vanished.
template <class T>
inline constexpr T vanished_norm = 4 * limits<T>::epsilon;

// After a step, a zero divisor is no fault if r.r shows that the residual is gone.
template <class T>
RESIDUA_HOST_DEVICE inner_end unless_vanished(inner_end end, bool took_a_step, T rr) {
  const bool nothing_left = took_a_step && rr <= vanished_norm<T> * vanished_norm<T>;
  return end == inner_end::zero_divisor && nothing_left ? inner_end::vanished : end;
}

template <class T>
RESIDUA_HOST_DEVICE inner_end failure_from(T bad_divisor) {
  return std::fabs(bad_divisor) < 1 ? inner_end::zero_divisor : inner_end::non_finite;
}

// alpha = descent / curvature, which in linear CG is r.z / p.Ap. Returns whether that step can be taken.
// Signs are not tested, as (-A, -b) is as good a system as (A, b).
template <class T>
RESIDUA_HOST_DEVICE bool find_alpha(T descent, T curvature, T& alpha) {
  alpha = quotient(descent, curvature);
  return is_divisor(curvature) & is_finite(alpha);
}

// After z = M r: whether there is no next direction to find, and if so why.
RESIDUA_CALLS_EITHER_SIDE
template <class Criterion, class T>
RESIDUA_HOST_DEVICE bool is_last_iterate(const Criterion& criterion, T rz, T rr, iteration_count iterations,
                                         inner_end& why) {
  if (criterion.met(rz, rr)) {
    why = inner_end::criterion_met;
  } else if (!is_divisor(rz)) {
    why = failure_from(rz);
  } else if (iterations.done == iterations.limit) {
    why = inner_end::out_of_iterations;
  } else {
    return false;
  }
  return true;
}

}  // namespace residua::detail
