// What S itself shows of why a direct solve failed.
#pragma once

#include <cmath>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/cholesky/factor_view.hpp>
#include <residua/block/detail/pcg/cg.hpp>
#include <residua/block/detail/system.hpp>
#include <residua/core/annotations.hpp>
#include <residua/stop/solve_result.hpp>

namespace residua::block::detail {

// Whether a knot's D has a diagonal entry that rules out a definite S, in any precision.
template <class T>
RESIDUA_HOST_DEVICE bool lacks_definite_sign(const T* S, extent size, int knot) {
  const int n = size.state_size;
  for (int i = 0; i < n; ++i) {
    if (!(definite_sign(S, size) * S[(knot * n + i) * size.strip_width() + n + i] > 0)) return true;
  }
  return false;
}

template <class T>
RESIDUA_HOST_DEVICE solve_status status_of_failed_pivot(const system_view<T>& system, int knot) {
  const bool double_may_help = limits<T>::single && !lacks_definite_sign(system.S, system.size, knot);
  return double_may_help ? solve_status::needs_double : solve_status::breakdown;
}

// Whether some S(i, j) with j > i differs from S(j, i) by more than the digits that forming a Schur
// complement in float can lose. In a definite matrix sqrt(S(i, i) S(j, j)) bounds both, whatever the units.
template <class T>
RESIDUA_HOST_DEVICE bool has_unsymmetric_row(const T* S, extent size, int i) {
  constexpr T tolerance = T(1e-3);
  const int n = size.state_size;
  const auto entry = [&](int row, int column) { return S[size.diagonal_entry(row) + (column - row)]; };
  const T allowed = tolerance * std::sqrt(std::fabs(entry(i, i)));
  RESIDUA_UNROLL_BY(1)
  for (int j = i + 1; j < min_of((i / n + 2) * n, size.unknowns()); ++j) {
    const T difference = std::fabs(entry(i, j) - entry(j, i));
    if (difference > allowed * std::sqrt(std::fabs(entry(j, j))) &&
        difference > tolerance * std::fabs(entry(i, j)))
      return true;
  }
  return false;
}

RESIDUA_CALLS_EITHER_SIDE
template <class CgState, class T>
RESIDUA_HOST_DEVICE bool is_unsymmetric(CgState& cg, const system_view<T>& system) {
  const auto count = [&](const cg_row<T>& row) {
    return sum_pair<T>{has_unsymmetric_row(system.S, system.size, row.index) ? T(1) : T(0), 0};
  };
  return cg.sum_rows(count).first > 0;
}

}  // namespace residua::block::detail
