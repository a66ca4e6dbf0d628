// Preconditioned conjugate gradients, written once. An engine holds the vectors and does the algebra:
//
//   recompute_residual()      r = b - S x in higher precision; returns residual_norms
//   restart(factor)           r *= factor; d = p = 0
//   precondition<WithNorm>()  z = Pinv r; returns r.z and, if asked, r.r
//   search(beta)              p = z + beta p; w = S p; returns p.w
//   step(alpha)               d += alpha p; r -= alpha w
//   commit(factor)            x += factor d
//   clear_solution()          x = 0
//
// On the GPU every thread of the block runs this text on bit-identical scalars, so no branch diverges.
#pragma once

#include <cmath>
#include <cstdint>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/core/annotations.hpp>
#include <residua/core/detail/rule_judge.hpp>
#include <residua/core/solve_result.hpp>

namespace residua::block::detail {

using residua::detail::cycle_end;
using residua::detail::failure_from;
using residua::detail::iteration_count;
using residua::detail::make_result;
using residua::detail::residual_norms;
using residua::detail::unless_vanished;
using residua::detail::vanished_norm;

template <class T>
struct residual_products {
  T rz;
  T rr;
};

// One run of CG on S d = r / scale, which the caller then commits. The scale is a power of two near |r|: it
// changes no rounding, and keeps the dot products in range however b is scaled. Summing d apart from x keeps
// the small steps that x would round away.
RESIDUA_CALLS_EITHER_SIDE
template <class Engine, class Goal, class T>
RESIDUA_HOST_DEVICE cycle_end run_cycle(Engine& engine, Goal goal, T scale, iteration_count& iterations) {
  engine.restart(1 / scale);
  cycle_end end = cycle_end::goal_met;
  residual_products<T> products{};
  const std::uint32_t done_before = iterations.done;
  T inverse_rz = 0;  // Makes the first beta zero.
  for (;; ++iterations.done) {
    products = engine.template precondition<Goal::needs_norm>();
    if (goal.met(products)) break;
    if (!is_divisor(products.rz) || iterations.done == iterations.limit) {
      end = is_divisor(products.rz) ? cycle_end::out_of_iterations : failure_from(products.rz);
      break;
    }
    const T beta = products.rz * inverse_rz;
    inverse_rz = quotient(T(1), products.rz);
    const T curvature = engine.search(beta);
    const T alpha = quotient(products.rz, curvature);
    // Signs are not tested: (-S, -b) is as good a system as (S, b).
    if (!is_divisor(curvature) || !is_finite(alpha)) {
      end = failure_from(curvature);
      break;
    }
    engine.step(alpha);
    goal.note_step(alpha);
  }
  return Goal::needs_norm ? unless_vanished(end, iterations.done > done_before, products.rr) : end;
}

}  // namespace residua::block::detail
