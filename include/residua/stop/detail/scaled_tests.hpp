// The tests of x for a solve without a tolerance, where a small |r| is not enough: a few rows with large
// entries can dominate |b| and hide the error in all the others, and a huge x can solve a singular system by
// its rounding errors. They scale each row by D, the absolute diagonal of A.
//
// A row is *pinned* if its diagonal and b all but fix its unknown, as in a Dirichlet condition imposed by a
// penalty. A is *flat* along v if it is singular to working precision along v.
#pragma once

#include <cmath>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>

namespace residua::detail {

// A is flat along v if |v'Av| < epsilon v'Dv: rounding its entries could then make v'Av zero. That does not
// change when A becomes E A E for a diagonal E. This is one row's term of the right side.
template <class T>
RESIDUA_HOST_DEVICE T rounding_curvature(T diagonal, T v) {
  return limits<T>::epsilon * diagonal * v * v;
}

// The two sides of that test for v = x, as sums over the rows. Both are divided by epsilon and by a power of
// two near | |A| |x| + |b| |, which keeps them in range.
//
// Pinned rows would dominate the sums, and are left out. If A then looks flat and has such rows, the test is
// made again, with a new product, on x with those elements set to zero.
template <class T>
struct curvature_of_x {
  T curvature = 0;
  T rounding = 0;

  // For a real x, or either part of a complex one. A x is b - r.
  static RESIDUA_HOST_DEVICE curvature_of_x of_row(T x, T Ax, T diagonal, T inverse_scale) {
    return {x * (Ax * inverse_scale / limits<T>::epsilon), x * (diagonal * x * inverse_scale)};
  }
  RESIDUA_HOST_DEVICE curvature_of_x operator+(const curvature_of_x& other) const {
    return {curvature + other.curvature, rounding + other.rounding};
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_flat() const {
    return std::fabs(curvature) < rounding && is_divisor(rounding);
  }
};

// x.r is x'A(x* - x), so |x.r| / x'Ax is a lower bound of the relative error in the energy norm, however
// small r is. Under a singular A, x.r is the product of the parts of b and of x in the null space. A guess
// with a large such part raises the rounding floor, which can then hide that of b. The sums are scaled as
// above.
template <class T>
struct error_along_b {
  T error = 0;
  T size = 0;  // The sum of |x| |b|.

  static RESIDUA_HOST_DEVICE error_along_b of_row(T x, T b, T r, T inverse_scale) {
    return {x * (r * inverse_scale / limits<T>::epsilon),
            std::fabs(x * (b * inverse_scale / limits<T>::epsilon))};
  }
  RESIDUA_HOST_DEVICE error_along_b operator+(const error_along_b& other) const {
    return {error + other.error, size + other.size};
  }
  // A part of b in the null space is accepted if it is within the tolerance.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_gross(T tolerance, const curvature_of_x<T>& along_x) const {
    return std::fabs(error) > max_of(4 * tolerance * size, std::fabs(along_x.curvature) / 1024) &&
           is_divisor(size);
  }
};

// The absolute values of one row of a system and its residual.
template <class T>
struct row_sizes {
  T residual;
  T rhs;
  T diagonal;
  T magnitude;  // Of the row of |A| |x|.
  T coupling;   // The part of that which comes from other unknowns.

  // The residual at which the row counts as solved: Oettli and Prager's componentwise backward error.
  [[nodiscard]] RESIDUA_HOST_DEVICE T allowance(T tolerance) const {
    return tolerance * rhs + rounding_of(magnitude + rhs);
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_solved(T tolerance) const {
    return residual <= allowance(tolerance);
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_pinned() const {
    return 64 * coupling < rhs && magnitude < 2 * rhs;
  }

  static RESIDUA_HOST_DEVICE T rounding_of(T size) { return is_finite(size) ? limits<T>::epsilon * size : 0; }
};

// A lower bound: where the diagonal term dominates, the plain difference would be only rounding error.
template <class T>
RESIDUA_HOST_DEVICE T coupling_of(T magnitude, T diagonal_term) {
  return max_of<T>(magnitude - (1 + 4 * limits<T>::epsilon) * diagonal_term, 0);
}

// The residual beyond each row's allowance, and the bound on it, in two scalings. Each member is one row's
// term, or the 2-norm of those.
template <class T>
struct scaled_residual {
  // Over sqrt(D), which does not change when A becomes E A E. An element of b counts only up to its row's
  // coupling, so a pinned row, however large, does not loosen the bound.
  T unit_free;
  T unit_free_allowed;
  // Over D, which gives the caller's units of x. Large rows that are coupled to each other do not dominate
  // it.
  T in_x;
  T in_x_allowed;

  // A solved row has twice its allowance here, so that rounding x again does not bring it back.
  static RESIDUA_HOST_DEVICE scaled_residual of_row(const row_sizes<T>& row, T tolerance) {
    const T left = row.residual - 2 * row.allowance(tolerance);
    const T acting = tolerance * min_of(row.rhs, row.coupling) + row.rounding_of(row.coupling);
    if (row.diagonal == 0) return {0, 0, left > 0 ? limits<T>::infinity : 0, 0};
    const T inverse_root = 1 / std::sqrt(row.diagonal);
    // With no b and no coupling the unknown is zero, so any nonzero iterate would fail a relative test.
    const bool is_idle = row.rhs == 0 && row.coupling == 0;
    return {is_idle ? 0 : max_of<T>(left, 0) * inverse_root, acting * inverse_root,
            max_of<T>(left, 0) / row.diagonal, row.allowance(tolerance) / row.diagonal};
  }

  // The test is met up to 1. The slack spares a restart where the scalings differ by little.
  [[nodiscard]] RESIDUA_HOST_DEVICE T excess() const {
    return max_of(ratio(unit_free, unit_free_allowed), ratio(in_x, in_x_allowed)) / slack;
  }

  // What is left changes no digit of x in the caller's units.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_negligible() const {
    return is_finite(in_x) && in_x <= limits<T>::epsilon * in_x_allowed;
  }

  static constexpr T slack = 4;

 private:
  static RESIDUA_HOST_DEVICE T ratio(T left, T allowed) {
    if (left == 0) return 0;
    return is_finite(left) && is_finite(allowed) && allowed > 0 ? left / allowed : limits<T>::infinity;
  }
};

// A penalty that ties unknowns together leaves their common motion to the much smaller rows around them. A
// residual that is negligible beside the penalty can then mean a large error along that motion. Each member
// is one row's term, or the 2-norm of those, without the pinned rows.
template <class T>
struct hidden_error {
  T root_of_work;     // sqrt(|x| |r|)
  T root_of_allowed;  // sqrt(|x| allowance / D)
  T x;
  T x_over_root;  // x / sqrt(D)

  static RESIDUA_HOST_DEVICE hidden_error of_row(const row_sizes<T>& row, T x, T tolerance) {
    if (row.diagonal == 0 || row.is_pinned()) return {0, 0, 0, 0};
    const T root_of_x = std::sqrt(x);
    const T inverse_root = 1 / std::sqrt(row.diagonal);
    return {root_of_x * std::sqrt(row.residual),
            root_of_x * (std::sqrt(row.allowance(tolerance)) * inverse_root), x, x * inverse_root};
  }

  // k = x'x / x'(x / D) is a harmonic mean of D, and so has the scale of the small rows. This is the test of
  // r / D, with k in place of D, and with rows weighted by |x| so that a change of units does not fail it.
  // Double has digits to spare, and gets more slack.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_possible() const {
    constexpr T root_of_slack = limits<T>::single ? 4 : 64;
    return root_of_work * (x_over_root / x) > root_of_slack * root_of_allowed;
  }
};

// The outcome of the tests.
template <class T>
struct scaled_findings {
  bool is_singular = false;
  bool errs_along_b = false;
  bool may_hide_error = false;
  bool is_negligible = false;  // This and the next are of the scaled_residual.
  T excess = 0;
  // The 1-norm of the r that the next inner solve starts from, if that `changes_residual`.
  //
  // With an excess over 1, rows that have only rounding errors left are set to zero in r, as they would
  // dominate the inner solve. Rows that merely meet the tolerance stay: where a penalty ties two unknowns,
  // the error of the pair shows only in the last digits of their rows. To seek a hidden error, only the
  // pinned rows are set to zero.
  T unsolved = 0;

  [[nodiscard]] RESIDUA_HOST_DEVICE bool drops_rows() const { return excess > 1; }
  [[nodiscard]] RESIDUA_HOST_DEVICE bool seeks_hidden_error() const {
    return may_hide_error && !errs_along_b && !drops_rows();
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE bool changes_residual() const {
    return drops_rows() || seeks_hidden_error();
  }
  // Whether to solve for r again, as deeply as for b. That removes a hidden error, or finds A singular.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool solves_again() const {
    return (errs_along_b || may_hide_error) && !drops_rows();
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE bool needs_restart() const { return drops_rows() || solves_again(); }
};

}  // namespace residua::detail
