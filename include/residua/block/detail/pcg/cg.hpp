// Preconditioned conjugate gradients for the correction d in S d = r. From d = p = 0, each iteration is
//
//   z = Pinv r
//   beta = r.z / (the last r.z)     0 at first
//   p = z + beta p
//   w = S p
//   alpha = r.z / p.w
//   d += alpha p
//   r -= alpha w
//
// Hestenes and Stiefel, "Methods of conjugate gradients for solving linear systems", J. Res. Nat. Bur.
// Standards 49 (1952).
//
// This text has only the scalars. A CG state (interfaces.hpp) holds the vectors, and does their algebra. On
// the GPU every thread of the block runs it on bit-identical scalars, so no branch diverges.
#pragma once

#include <cmath>
#include <cstdint>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/interfaces.hpp>
#include <residua/core/annotations.hpp>
#include <residua/stop/detail/convergence.hpp>
#include <residua/stop/solve_result.hpp>

namespace residua::block::detail {

using residua::detail::failure_from;
using residua::detail::inner_end;
using residua::detail::iteration_count;
using residua::detail::make_result;
using residua::detail::residual_norms;
using residua::detail::unless_vanished;
using residua::detail::vanished_norm;

template <class T>
struct sum_pair {
  T first;
  T second;

  RESIDUA_HOST_DEVICE sum_pair operator+(const sum_pair& other) const {
    return {first + other.first, second + other.second};
  }
};

template <class T>
struct residual_products {
  T rz;
  T rr;
};

template <class T>
struct search_direction {
  T curvature;           // p.w
  bool is_flat = false;  // From a CG state that sums `rounding_curvature` on the way.
};

// One row of a CG state's vectors. Those that a caller does not use are never loaded.
template <class T>
struct cg_row {
  int index;  // In the whole system.
  const T& signed_diagonal;
  const T& b;
  T& x;
  T& r;
  const T& p;
  T& d;
  const T& magnitude;  // Of the row of |S| |x|, from `recompute_residual` until the next inner solve.

  [[nodiscard]] RESIDUA_HOST_DEVICE T diagonal() const { return std::fabs(signed_diagonal); }
};

// The scalars of one run of CG on S d = r / scale, between `restart` and `apply_correction`.
// Summing d apart from x keeps the small steps that x would round away.
template <class T>
struct inner_cg {
  iteration_count iterations;
  residual_products<T> products{};  // At the last iterate.
  T curvature = 0;                  // Along the last direction.
  T inverse_rz = 0;                 // Makes the first beta zero.

  // Iterates until the criterion or the watch interrupts, or returns false at a step that cannot be taken. It
  // can be called again to go on. `watch` is a progress_watch, or only knows the limit.
  RESIDUA_CALLS_EITHER_SIDE
  template <class CgState, class Criterion, class Watch>
  RESIDUA_HOST_DEVICE bool iterate(CgState& cg, Criterion& criterion, Watch& watch) {
    static_assert(is_cg_state<CgState, T>, "the CG state lacks a member that is_cg_state lists");
    static_assert(is_criterion<Criterion, T>, "the criterion lacks a member that is_criterion lists");
    for (;; ++iterations.done) {
      products = cg.template precondition<Criterion::needs_norm>();  // z = Pinv r
      if (is_interrupted(criterion, watch, products.rz, products.rr, iterations)) return true;
      const T beta = products.rz * inverse_rz;  // beta = r.z / (the last r.z)
      inverse_rz = quotient(T(1), products.rz);
      const search_direction<T> direction = cg.update_direction(beta);  // p = z + beta p; w = S p
      curvature = direction.curvature;
      T alpha;
      if (!residua::detail::find_alpha(products.rz, curvature, alpha)) return false;  // alpha = r.z / p.w
      cg.update_residual(alpha);  // d += alpha p; r -= alpha w
      criterion.note_step(alpha);
      watch.note_step(alpha, beta, products.rz, direction.is_flat);
    }
  }
};

}  // namespace residua::block::detail
