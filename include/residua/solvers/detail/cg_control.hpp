// The scalar steps that linear CG and PWLS share: alpha, beta, and the start and end of an inner solve.
#pragma once

#include <array>
#include <cstdint>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/square_sum.hpp>
#include <residua/core/number.hpp>
#include <residua/program.hpp>
#include <residua/solvers/program_solver.hpp>
#include <residua/stop/detail/cg_scalars.hpp>
#include <residua/stop/detail/convergence.hpp>

namespace residua::detail {

template <number T>
RESIDUA_HOST_DEVICE square_sum<real_t<T>> square_of(T value) {
  square_sum<real_t<T>> sum;
  sum.add(cuda::std::real(value));
  if constexpr (complex_number<T>) sum.add(value.imag());
  return sum;
}

/// For the divergence finder.
template <class Real>
std::array<double, 1> numbers_of(const square_sum<Real>& sum) {
  return std::array<double, 1>{{sum.root()}};
}

/// An inner solve works on r / scale, for the scale of `convergence_test::scale_for`.
template <class Real>
struct cg_control {
  convergence_test<Real> convergence{};
  Real rhs = 0;
  Real scale = 1;
  Real inverse_scale = 1;
  inner_criterion<Real> criterion{};
  Real alpha = 0;
  Real beta = 0;
  Real rz = 0;
  Real rr = 0;
  std::uint32_t done_before = 0;
  bool restarting = false;
  bool iterating = false;
  bool clearing = false;  ///< This inner solve only sets x to 0.

  /// Acts on a status from the convergence test: prepares an inner solve if one is needed, and returns the
  /// result so far.
  RESIDUA_HOST_DEVICE solve_result<Real> prepare(solve_status status, const residual_norms<Real>& norms,
                                                 const scaled_findings<Real>& found) {
    clearing = convergence.must_clear(status, norms);
    iterating = status == keep_going;
    restarting = iterating || clearing;
    criterion = convergence.criterion(norms, found);
    rhs = norms.rhs;
    scale = convergence.scale_for(norms, found);
    inverse_scale = 1 / scale;
    alpha = beta = rz = 0;
    done_before = convergence.iterations.done;
    // The gated lowering may have no inner solve left.
    return make_result(restarting ? solve_status::iteration_limit : status, done_before, norms.residual, rhs);
  }

  /// alpha = descent / curvature, or 0 if that ends the inner solve.
  RESIDUA_HOST_DEVICE void set_alpha(Real descent, Real curvature) {
    if (find_alpha(descent, curvature, alpha)) {
      ++convergence.iterations.done;
    } else {
      alpha = 0;
      end_inner_solve(failure_from(curvature));
    }
  }

  /// beta = r.z / (the last r.z), unless `ends(why)` ends the inner solve.
  template <class Test>
  RESIDUA_HOST_DEVICE void set_beta(Real new_rz, Real new_rr, const Test& ends) {
    if (!iterating) return;
    rr = new_rr;
    // Ahead of the test, so that the two chains of latency overlap.
    const Real ratio = opaque(rz == 0 ? 0 : quotient(new_rz, rz));
    if (inner_end why{}; ends(why)) return end_inner_solve(why);
    beta = ratio;
    rz = new_rz;
  }

  RESIDUA_HOST_DEVICE void end_inner_solve(inner_end why) {
    convergence.last_end = unless_vanished(why, convergence.iterations.done > done_before, rr);
    iterating = false;
  }
};

template <class Real>
RESIDUA_HOST_DEVICE std::uint32_t iterations_of(const cg_control<Real>& control) {
  return control.convergence.iterations.done;
}

/// v + alpha p. p is not to be trusted if there was no step.
template <class T>
RESIDUA_HOST_DEVICE T after_step(const cg_control<real_t<T>>& control, T v, T p) {
  return control.alpha == 0 ? v : v + control.alpha * p;
}

/// How a program reads its `Control`, which is a `cg_control` or derived from one.
template <class T, class Control>
struct control_symbols : solver_symbols<T> {
  static constexpr program::scalar<"control", Control> control{};
  static constexpr program::scalar<"inner solves", std::uint32_t> inner_solves{};
  static constexpr program::scalar<"steps", std::uint32_t> steps{};
  static constexpr auto alpha = program::call<&Control::alpha>(control);
  static constexpr auto beta = program::call<&Control::beta>(control);
  static constexpr auto inverse_scale = program::call<&Control::inverse_scale>(control);
  static constexpr auto restarting = program::call<&Control::restarting>(control);
  static constexpr auto iterating = program::call<&Control::iterating>(control);
  static constexpr auto iterations = program::call<iterations_of<real_t<T>>>(control);

  static auto squares_of(const auto& term) { return program::sum(program::call<square_of<T>>(term)); }
};

}  // namespace residua::detail
