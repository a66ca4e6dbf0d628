// When a solve stops, and the iterative refinement of a solve without limits.
#pragma once

#include <cstdint>

#include <residua/control/detail/lqr/newton.hpp>
#include <residua/control/detail/lqr/scales.hpp>
#include <residua/control/detail/out_of_line.hpp>
#include <residua/control/detail/workspace.hpp>
#include <residua/control/problem.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// An error is a share of a scale, and is estimated by the next Newton step.
struct goal {
  double tolerance;  // The caller's, or negative.
  bool is_float;
  std::uint32_t max_iterations;
  std::uint32_t iterations = 0;

  template <class T>
  static RESIDUA_HOST_DEVICE goal of(const settings<T>& chosen) {
    static_assert(settings<T>::no_tolerance < 0);
    return {chosen.tolerance, sizeof(T) < sizeof(double), chosen.max_iterations};
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE double aim() const { return given_or(is_float ? 1e-9 : 1e-11); }
  // Once the error no longer falls.
  [[nodiscard]] RESIDUA_HOST_DEVICE double acceptable() const { return given_or(1e-6); }
  // Limits that disagree by this little count as agreeing.
  [[nodiscard]] RESIDUA_HOST_DEVICE double rounding() const {
    if (tolerance >= 0) return 0;
    return is_float ? 0x1p-24 : 1e-9;
  }
  // See scales.hpp. The data of a float resolve nothing finer than their size.
  [[nodiscard]] RESIDUA_HOST_DEVICE double offset_share() const { return is_float ? 1 : 1e-4; }

  static RESIDUA_HOST_DEVICE bool is_falling(double error, double before) { return error < before / 2; }
  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_met(double error, double before) const {
    return error <= aim() || (error <= acceptable() && !is_falling(error, before));
  }
  // Limits that disagree by more than that share of what is acceptable are infeasible. However tight the
  // tolerance, eight ulps of an entry's size never are: a scale is at least `offset_share` of that size.
  [[nodiscard]] RESIDUA_HOST_DEVICE double contradiction(double share = 1) const {
    return max_of(share * acceptable(), is_float ? 0x1p-20 : 2e-11);
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE bool has_time() const { return iterations < max_iterations; }

 private:
  // Opaque, or a GPU would hold each result in registers throughout a solve.
  [[nodiscard]] RESIDUA_HOST_DEVICE double given_or(double usual) const {
    return opaque(tolerance) >= 0 ? tolerance : usual;
  }
};

struct refinement {
  solve_status status;
  std::uint32_t iterations;  // With those that the goal had already.
};

// Follows one substitution. A factor with weights holds its rows by springs, whose forces then count.
template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE refinement refine(const Workspace ws, goal stop) {
  const auto stretch = [&] {
    const knot_vector z = ws[vector_name::iterate], force = ws[vector_name::force],
                      weight = ws[vector_name::weight];
    if (ws.form.has_weights) ws.for_each_entry([&](int at) { force[at] = weight[at] * z[at]; });
  };
  stretch();
  double before = infinity;
  while (stop.has_time()) {
    ++stop.iterations;
    find_residual(ws);
    find_step(ws);
    const double error = measure_step(ws, stop.offset_share());
    if (!is_finite(error)) return {solve_status::non_finite, stop.iterations};
    const bool is_falling = goal::is_falling(error, before);
    if (is_falling) take_step(ws);
    stretch();
    if (stop.is_met(error, before)) return {solve_status::converged, stop.iterations};
    if (!is_falling) return {solve_status::stalled, stop.iterations};
    before = error;
  }
  return {before <= stop.acceptable() ? solve_status::converged : solve_status::iteration_limit,
          stop.iterations};
}

}  // namespace residua::control::detail
