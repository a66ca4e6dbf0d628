// The tests of stop/detail/scaled_tests.hpp, over the rows of a CG state.
#pragma once

#include <cmath>
#include <cstdint>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/pcg/cg.hpp>
#include <residua/core/annotations.hpp>
#include <residua/stop/detail/scaled_tests.hpp>

namespace residua::block::detail {

using residua::detail::curvature_of_x;
using residua::detail::rounding_curvature;
using residua::detail::scaled_findings;

// Call it after an inner solve, while p, d and r are intact.
RESIDUA_CALLS_EITHER_SIDE
template <class T, class CgState>
RESIDUA_HOST_DEVICE residua::detail::inner_check<T> check_inner_solve(CgState& cg) {
  const sum_pair<T> sums = cg.sum_rows([](const cg_row<T>& row) {
    return sum_pair<T>{rounding_curvature(row.diagonal(), row.p), row.d * row.r};
  });
  return {sums.first, sums.second};
}

template <class T>
RESIDUA_HOST_DEVICE residua::detail::row_sizes<T> sizes_of(const cg_row<T>& row) {
  return {std::fabs(row.r), std::fabs(row.b), row.diagonal(), row.magnitude,
          residua::detail::coupling_of(row.magnitude, row.diagonal() * std::fabs(row.x))};
}

template <class T>
struct measurement {
  residual_norms<T> norms;
  curvature_of_x<T> along_x;
};

// Recomputes the residual, and measures the curvature along x if `wants_curvature(norms)`. If A looks flat,
// a second trip measures again with the pinned elements of x set to zero, while d holds x, and a third
// restores x and r. The trips share one loop, so that the product is compiled once.
RESIDUA_CALLS_EITHER_SIDE
template <class T, class CgState, class Predicate>
RESIDUA_HOST_DEVICE measurement<T> measure(CgState& cg, Predicate wants_curvature) {
  enum class x_form : std::uint8_t { whole, without_pins, restored };
  curvature_of_x<T> along_x;
  for (x_form x = x_form::whole;; x = x == x_form::whole ? x_form::without_pins : x_form::restored) {
    const residual_norms<T> norms = cg.recompute_residual();
    const bool is_whole = x == x_form::whole;
    if (x == x_form::restored || (is_whole && !wants_curvature(norms))) return {norms, along_x};
    const T inverse_scale = norms.inverse_scale();
    const sum_pair<T> sums = cg.sum_rows([=](const cg_row<T>& row) {
      if (is_whole && sizes_of(row).is_pinned()) return sum_pair<T>{0, 0};
      const auto terms = curvature_of_x<T>::of_row(row.x, row.b - row.r, row.diagonal(), inverse_scale);
      return sum_pair<T>{terms.curvature, terms.rounding};
    });
    along_x = {sums.first, sums.second};
    if (is_whole && !along_x.is_flat()) return {norms, along_x};
    cg.sum_rows([=](const cg_row<T>& row) {
      if (is_whole) row.d = row.x;
      row.x = is_whole && sizes_of(row).is_pinned() ? 0 : row.d;
      return sum_pair<T>{0, 0};
    });
  }
}

// This and those below need the r and the magnitudes that `measure` leaves.
RESIDUA_CALLS_EITHER_SIDE
template <class CgState, class T>
RESIDUA_HOST_DEVICE scaled_findings<T> test_scaled_residual(CgState& cg, T tolerance) {
  using scaled = residua::detail::scaled_residual<T>;
  const auto four_terms = [=](const cg_row<T>& row, T(&four)[4]) {
    const scaled terms = scaled::of_row(sizes_of(row), tolerance);
    four[0] = terms.unit_free;
    four[1] = terms.unit_free_allowed;
    four[2] = terms.in_x;
    four[3] = terms.in_x_allowed;
  };
  const auto drop_if_solved = [](const cg_row<T>& row) {
    if (sizes_of(row).is_solved(0)) row.r = 0;
    return sum_pair<T>{std::fabs(row.r), 0};
  };
  T norms[4];
  cg.norm_rows(four_terms, norms);
  scaled_findings<T> found;
  const scaled left{norms[0], norms[1], norms[2], norms[3]};
  found.is_negligible = left.is_negligible();
  found.excess = left.excess();
  if (found.drops_rows()) found.unsolved = cg.sum_rows(drop_if_solved).first;
  return found;
}

RESIDUA_CALLS_EITHER_SIDE
template <class CgState, class T>
RESIDUA_HOST_DEVICE bool may_hide_error(CgState& cg, T tolerance) {
  using hidden = residua::detail::hidden_error<T>;
  const auto four_terms = [=](const cg_row<T>& row, T(&four)[4]) {
    const hidden terms = hidden::of_row(sizes_of(row), std::fabs(row.x), tolerance);
    four[0] = terms.root_of_work;
    four[1] = terms.root_of_allowed;
    four[2] = terms.x;
    four[3] = terms.x_over_root;
  };
  T norms[4];
  cg.norm_rows(four_terms, norms);
  return hidden{norms[0], norms[1], norms[2], norms[3]}.is_possible();
}

RESIDUA_CALLS_EITHER_SIDE
template <class CgState, class T>
RESIDUA_HOST_DEVICE void drop_pinned_rows(CgState& cg, scaled_findings<T>& found) {
  const auto drop_if_pinned = [](const cg_row<T>& row) {
    if (sizes_of(row).is_pinned()) row.r = 0;
    return sum_pair<T>{std::fabs(row.r), 0};
  };
  found.unsolved = cg.sum_rows(drop_if_pinned).first;
  found.may_hide_error = found.unsolved > 0;
}

// All that CG must pass when it is given no tolerance.
RESIDUA_CALLS_EITHER_SIDE
template <class CgState, class T>
RESIDUA_HOST_DEVICE scaled_findings<T> test_solution(CgState& cg, const measurement<T>& measured) {
  using error_along_b = residua::detail::error_along_b<T>;
  constexpr T tolerance = stop_rule<T>::default_relative;
  if (measured.along_x.is_flat()) return {true};
  const T inverse_scale = measured.norms.inverse_scale();
  const sum_pair<T> sums = cg.sum_rows([=](const cg_row<T>& row) {
    const auto terms = error_along_b::of_row(row.x, row.b, row.r, inverse_scale);
    return sum_pair<T>{terms.error, terms.size};
  });
  scaled_findings<T> found = test_scaled_residual(cg, tolerance);
  found.errs_along_b = error_along_b{sums.first, sums.second}.is_gross(tolerance, measured.along_x);
  if (!found.needs_restart()) found.may_hide_error = may_hide_error(cg, tolerance);
  return found;
}

}  // namespace residua::block::detail
