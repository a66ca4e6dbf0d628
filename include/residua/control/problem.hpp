// An optimal-control problem, its limits and its solution. With N = knots - 1 steps:
//
//   minimise     the sum over k < N of  x'Q x / 2 + u'M x + u'R u / 2 + q'x + r'u,
//                plus  x'Q x / 2 + q'x  at N
//   subject to   x(0) = x0,   x(k + 1) = A x(k) + B u(k) + c
//                u_min <= u <= u_max,   x_min <= x <= x_max for k > 0,   g_min <= C x + D u <= g_max
//
// x has n states, and u has m inputs. The shapes below leave out the batch axis.
#pragma once

#include <cstdint>

#include <residua/control/view.hpp>
#include <residua/core/annotations.hpp>
#include <residua/stop/solve_result.hpp>

namespace residua::control {

/// The most states, and the most inputs, that a knot may have.
inline constexpr std::uint32_t max_size = 128;
/// The most general rows that a knot may have.
inline constexpr std::uint32_t max_rows = 1024;
/// Mirrored entries of Q or R may differ by this share of the geometric mean of their diagonal entries. Their
/// mean is then used. Beyond it, the status is `not_symmetric`.
inline constexpr double max_asymmetry = 1e-3;

/// The dynamics and the cost. An empty view is zero.
template <class T>
struct problem {
  view<const T> A{};   ///< (N, n, n).
  view<const T> B{};   ///< (N, n, m).
  view<const T> c{};   ///< (N, n).
  view<const T> Q{};   ///< (N + 1, n, n), symmetric. It may be semidefinite.
  view<const T> R{};   ///< (N, m, m), symmetric.
  view<const T> M{};   ///< (N, m, n): the cross term.
  view<const T> q{};   ///< (N + 1, n).
  view<const T> r{};   ///< (N, m).
  view<const T> x0{};  ///< (n).
};

/// The vectors of a problem, which may change without a new factorisation. An empty view is zero.
template <class T>
struct linear_terms {
  view<const T> c{};   ///< (N, n).
  view<const T> q{};   ///< (N + 1, n).
  view<const T> r{};   ///< (N, m).
  view<const T> x0{};  ///< (n).
};

/// The limits. An empty or infinite one does not bind, and a lower limit may equal the upper.
///
/// A limit with a weight is *soft*: a violation v of either side costs l1 v + l2 v^2 / 2. It is hard where
/// both weights are left out, or either is infinite. One weight that is left out is zero.
template <class T>
struct limits {
  view<const T> u_min{};  ///< (N, m).
  view<const T> u_max{};  ///< (N, m).
  view<const T> x_min{};  ///< (N + 1, n). Knot 0 is ignored.
  view<const T> x_max{};  ///< (N + 1, n). Knot 0 is ignored.
  view<const T> C{};      ///< (N, rows, n). Empty, it is zero.
  view<const T> D{};      ///< (N, rows, m). Empty, it is zero.
  view<const T> g_min{};  ///< (N, rows).
  view<const T> g_max{};  ///< (N, rows).
  view<const T> x_l1{};   ///< As `x_min`.
  view<const T> x_l2{};   ///< As `x_min`.
  view<const T> g_l1{};   ///< As `g_min`.
  view<const T> g_l2{};   ///< As `g_min`.
  /// `C` and the arrays shaped like `g_min` have N + 1 knots. The last has no `D`.
  bool has_terminal_rows = false;
};

/// Where a solve writes. An empty view is not written.
///
/// A multiplier is positive at an upper limit, and negative at a lower. Its size is what the cost would lose
/// for each unit by which that limit gave way.
template <class T>
struct solution {
  view<T> x{};              ///< (N + 1, n).
  view<T> u{};              ///< (N, m).
  view<T> costate{};        ///< (N + 1, n): the gradient of the cost-to-go at x(k).
  view<T> K{};              ///< (N, m, n): the gains du(k) / dx(k), with the active limits held.
  view<T> u_multipliers{};  ///< As `u_min`.
  view<T> x_multipliers{};  ///< As `x_min`.
  view<T> g_multipliers{};  ///< As `g_min`.
};

/// How one member is solved.
template <class T>
struct settings {
  /// The value of `tolerance` that means "none given".
  static constexpr T no_tolerance = T(-1);

  /// The error allowed in each state, input and row, as a share of its largest size along the horizon. With
  /// none given, the solve aims at 1e-9 in `float` and 1e-11 in `double`, and accepts 1e-6 where rounding
  /// stops it short. The error is that before the solution is rounded to T, and a limit may be passed by as
  /// much. In `double`, a state that stays far from zero is judged by its range, plus 1e-4 of its size.
  T tolerance = no_tolerance;
  /// With limits that bind, each iteration is one factorisation. Otherwise it is a step of refinement.
  std::uint32_t max_iterations = 100;
  /// Added to the diagonals of Q and R. The results are those of the problem so changed.
  T regularisation = 0;
  /// Starts from the multipliers that are in the solution. A poor guess costs iterations, not accuracy.
  bool warm_start = false;
  /// Leaves the member's solution untouched.
  bool skip = false;
};

/// The outcome of one member. The three figures are recomputed in `double` from the solution as it is
/// returned. It is trivial, so it may be declared `__shared__` and copied as bytes.
template <class T>
struct result {
  solve_status status;       ///< Why it stopped.
  std::uint32_t iterations;  ///< See `settings::max_iterations`.
  std::int32_t failed_knot;  ///< The knot that a failure is due to, or `no_knot`.
  T cost;                    ///< With that of the soft limits.
  T residual;                ///< The largest error in the dynamics, in stationarity or in complementarity.
  T violation;               ///< The most by which a hard limit is passed.

  /// Whether the solution is the optimum, to the tolerance.
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr bool converged() const {
    return status == solve_status::converged;
  }
};

}  // namespace residua::control
