// Why a solve stopped, and how good its x is.
#pragma once

#include <cstdint>

#include <residua/core/annotations.hpp>

namespace residua {

/// Why a solve stopped.
enum class solve_status : std::uint32_t {
  unset,            ///< No solve returns this, so zeroed memory never reads as a success.
  converged,        ///< The stop rule was met.
  iteration_limit,  ///< The iterations ran out; x is the last iterate.
  stalled,          ///< The residual stopped falling, or diverged; x is the best iterate, or near it.
  breakdown,        ///< The matrix or preconditioner is singular to working precision, or indefinite.
  non_finite,       ///< NaN or Inf in the input, or an overflow.
  needs_double,     ///< To a factor in float the matrix is singular: too ill-conditioned, or not definite.
  skipped,          ///< The caller masked the system out; x is untouched and the residuals are NaN.
  not_symmetric,    ///< A direct solve failed, and mirrored entries of the matrix differ.
  infeasible,       ///< No trajectory keeps to the limits, or no x solves a singular system.
  not_convex,       ///< The cost of a control problem is not strictly convex in its inputs.
};

/// The enumerator's name, such as "iteration_limit".
RESIDUA_HOST_DEVICE constexpr const char* to_string(solve_status status) {
  switch (status) {
    case solve_status::unset:
      break;
    case solve_status::converged:
      return "converged";
    case solve_status::iteration_limit:
      return "iteration_limit";
    case solve_status::stalled:
      return "stalled";
    case solve_status::breakdown:
      return "breakdown";
    case solve_status::non_finite:
      return "non_finite";
    case solve_status::needs_double:
      return "needs_double";
    case solve_status::skipped:
      return "skipped";
    case solve_status::not_symmetric:
      return "not_symmetric";
    case solve_status::infeasible:
      return "infeasible";
    case solve_status::not_convex:
      return "not_convex";
  }
  return "unset";
}

/// The `failed_knot` of a solve in which no pivot failed.
inline constexpr std::int32_t no_knot = -1;

/// The outcome of one solve. It is trivial, so it may be declared `__shared__` and copied as bytes.
template <class T>
struct solve_result {
  solve_status status;       ///< Why it stopped.
  std::uint32_t iterations;  ///< Of CG over all restarts, or steps of refinement.
  T residual;                ///< |b - A x|, recomputed from the returned x in higher precision.
  T relative_residual;       ///< residual / |b|, or the residual itself where b is zero.
  std::int32_t failed_knot;  ///< Where a block Cholesky met a pivot that it could not use, or `no_knot`.

  /// Whether the stop rule was met.
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr bool converged() const {
    return status == solve_status::converged;
  }
};

}  // namespace residua
