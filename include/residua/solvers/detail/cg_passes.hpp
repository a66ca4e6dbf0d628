// The symbols of cg_program.hpp, and those passes of an iteration that depend on the kind of preconditioner.
#pragma once

#include <cstdint>
#include <type_traits>

#include <residua/solvers/detail/watched_control.hpp>

namespace residua::detail {

enum class preconditioning : std::uint8_t {
  diagonal,  ///< z is never stored: M is applied again where z is read.
  by_rows,   ///< The product reads r at other rows, so the pass after it stores the new r.
  enqueued,  ///< r takes a pass of its own, and z borrows w.
};

template <class Preconditioner>
constexpr preconditioning preconditioning_of() {
  if (diagonal_operator<Preconditioner>) return preconditioning::diagonal;
  return row_operator<Preconditioner> ? preconditioning::by_rows : preconditioning::enqueued;
}

template <class T, preconditioning Kind>
struct cg_passes : control_symbols<T, watched_control<real_t<T>>> {
  using real = real_t<T>;
  using base = control_symbols<T, watched_control<real>>;
  using base::control, base::alpha;

  static constexpr program::linear_operator<"A", T> A{};
  static constexpr program::linear_operator<"precise A", T> precise_A{};
  static constexpr program::linear_operator<"M", T> M{};
  static constexpr program::input<"b", T> b{};
  static constexpr program::scratch<"r", T> r{};  // The residual, over the scale within an inner solve.
  static constexpr program::scratch<"p", T> p{};  // The direction; between inner solves, a copy of x.
  static constexpr program::scratch<"w", T> w{};  // A p.
  static constexpr program::scratch<"d", T> d{};  // The correction to x, over the scale.
  static constexpr program::scalar<"p.w", real> pw{};
  static constexpr program::scalar<"r.z", real> rz{};
  static constexpr program::scalar<"r.r", real> rr{};  // For the criterion.

  static constexpr auto z_of_kind() {
    if constexpr (Kind == preconditioning::diagonal) {
      return program::call(times_diagonal{}, M, program::element, r);
    } else {
      return std::conditional_t<Kind == preconditioning::enqueued, decltype(w), program::scratch<"z", T>>{};
    }
  }
  static constexpr auto z = z_of_kind();

  /// The scalar step that starts a solve.
  static auto begin_solve() {
    return program::call<begin_cg<real, Kind == preconditioning::enqueued>>(control, base::rule);
  }

  /// The pass that follows `precondition`.
  static auto update(const auto&... statements) {
    if constexpr (Kind == preconditioning::by_rows) {
      return program::map(r -= alpha * w, statements...);
    } else {
      return program::map(statements...);
    }
  }

  /// The statements `first`;  r = next_r;  z = M r;  and then a scalar step that sees r.z and r.r.
  static auto precondition(const auto& next_r, const auto& scalar_step, const auto&... first) {
    using namespace program;
    const auto logged = base::history.set(base::iterations, call<updated_residual<real>>(control));
    if constexpr (Kind == preconditioning::diagonal) {
      return map(first..., r = next_r, rz = real_dot(r, z), rr = sum(squared(r))).then(scalar_step, logged);
    } else if constexpr (Kind == preconditioning::by_rows) {
      return program::apply(z, M, next_r, first..., rz = real_dot(next_r, z), rr = sum(squared(next_r)))
          .then(scalar_step, logged);
    } else {
      return sequence(
          map(first..., r = next_r),
          program::apply(z, M, r, rz = real_dot(r, z), rr = sum(squared(r))).then(scalar_step, logged));
    }
  }

  /// r /= scale;  d = p = 0;  and `precondition`.
  static auto restart(const auto& scalar_step) {
    if constexpr (Kind == preconditioning::by_rows) {
      return program::sequence(program::map(r *= base::inverse_scale, w = 0, d = 0, p = 0),
                               precondition(r - alpha * w, scalar_step));
    } else {
      return precondition(r * base::inverse_scale, scalar_step, d = 0, p = 0);
    }
  }
};

}  // namespace residua::detail
