// Whether A x = b has a solution at all: how much of b lies in the null space. The sums also test Q, for
// null_verdict.hpp.
#pragma once

#include <cmath>
#include <cstddef>
#include <cuda/std/complex>
#include <string>

#include <residua/solvers/detail/watched_control.hpp>
#include <residua/sparse/null_space.hpp>

namespace residua::detail {

template <class T, unsigned Capacity>
struct load_sums {
  null_coordinates<wide_t<T>, Capacity> net;
  null_coordinates<double, Capacity> gross;
  /// |q|'|A m| for the `null_mixture` m, which stands for |q|'|A q|.
  null_coordinates<double, Capacity> leak;
  double curvature = 0;  ///< m'A m over the number of vectors.
  double magnitude = 0;  ///< |m|'|A| |m|, likewise.
  double refuting_rows = 0;

  RESIDUA_HOST_DEVICE load_sums operator+(const load_sums& other) const {
    return {net + other.net,
            gross + other.gross,
            leak + other.leak,
            curvature + other.curvature,
            magnitude + other.magnitude,
            refuting_rows + other.refuting_rows};
  }
};

template <class T, unsigned Capacity, class Rows>
struct semidefinite_rows {
  Rows A;
  null_basis<T, Capacity> Q;

  template <class X>
  [[nodiscard]] RESIDUA_HOST_DEVICE auto row(std::size_t i, const X& x) const {
    return A.row(i, x);
  }
};

/// A with its null space, as one operator of a program.
template <class Matrix, class NullSpace>
struct semidefinite_operator {
  using value_type = operator_value_t<Matrix>;
  Matrix A;
  NullSpace N;

  [[nodiscard]] std::size_t rows() const noexcept { return N.rows(); }
  [[nodiscard]] std::size_t columns() const noexcept { return N.rows(); }
  [[nodiscard]] std::size_t bytes() const noexcept { return N.bytes(); }
  [[nodiscard]] std::string explain() const { return N.explain(); }
  [[nodiscard]] auto view() const {
    return semidefinite_rows<value_type, NullSpace::capacity, decltype(precise_rows_of(A))>{
        precise_rows_of(A), N.view()};
  }
  template <class Side>
  [[nodiscard]] std::nullptr_t open(Side side) const {
    return N.open(side);
  }
};

/// Element i of a mixture of all the null vectors, by which one product tests them.
template <class T, unsigned Capacity>
struct null_mixture {
  template <class Semidefinite>
  RESIDUA_HOST_DEVICE T operator()(const Semidefinite& S, std::size_t i) const {
    return of(S.Q, i);
  }

  static RESIDUA_HOST_DEVICE T of(const null_basis<T, Capacity>& Q, std::size_t i) {
    null_coordinates<T, Capacity> shares;
    RESIDUA_UNROLL_NULL_VECTORS
    for (unsigned j = 0; j < Capacity; ++j) shares.of[j] = probe_element<T>(j, 0);
    return Q.template combination<false>(i, shares);
  }
};

/// Row i's term of the `load_sums`. The gross load includes the doubt in q, or a q that is mere noise
/// wherever b acts would find b out of balance.
template <class T, unsigned Capacity>
struct load_terms {
  template <class Semidefinite, class Vector>
  RESIDUA_HOST_DEVICE load_sums<T, Capacity> operator()(const Semidefinite& S, std::size_t i,
                                                        const Vector& mixture, T b) const {
    if (S.Q.count == 0) return {};
    const null_row<real_t<T>> row = null_row_of<T>(S, i, mixture);
    const double inverse_root = row.diagonal > 0 ? 1 / std::sqrt(double{row.diagonal}) : 0;
    const double load = cuda::std::abs(b);
    load_sums<T, Capacity> terms{S.Q.terms(i, b),
                                 {},
                                 {},
                                 double{row.curvature} / S.Q.count,
                                 double{row.element} * row.magnitude / S.Q.count};
    real_t<T> doubt = 0;
    RESIDUA_UNROLL_NULL_VECTORS
    for (unsigned j = 0; j < Capacity; ++j) {
      if (j < S.Q.count) {
        const double q = cuda::std::abs(S.Q.at(i, j));
        terms.gross.of[j] = (q + S.Q.doubt[j] * inverse_root) * load;
        terms.leak.of[j] = q * row.product;
      }
      doubt += S.Q.doubt[j];
    }
    terms.refuting_rows = row.refutes(doubt, /*leeway=*/4) ? 1 : 0;
    return terms;
  }
};

template <class Wide, unsigned Capacity>
RESIDUA_HOST_DEVICE double norm_of(const null_coordinates<Wide, Capacity>& c) {
  square_sum<double> squares;
  RESIDUA_UNROLL_NULL_VECTORS
  for (unsigned j = 0; j < Capacity; ++j) squares = squares + square_of(c.of[j]);
  return squares.root();
}

/// What the start of a solve finds out, and its end acts on.
struct load_findings {
  double imbalance = 0;
  double inverse_gross = 0;  ///< It keeps products of x and b in range.
  bool is_accepted = true;
};

/// Only an absolute tolerance excuses a b that is all rounding noise.
template <class T, unsigned Capacity>
RESIDUA_HOST_DEVICE load_findings assess_load(const load_sums<T, Capacity>& sums,
                                              const resolved_rule<real_t<T>>& rule, double max_imbalance) {
  double imbalance = 0;
  RESIDUA_UNROLL_NULL_VECTORS
  for (unsigned j = 0; j < Capacity; ++j) {
    if (sums.gross.of[j] > 0)
      imbalance = max_of(imbalance, cuda::std::abs(sums.net.of[j]) / sums.gross.of[j]);
  }
  imbalance = min_of(imbalance, 1.0);
  const auto allowed = max_of<double>(max_imbalance, rule.no_tolerance ? 0 : rule.relative);
  const double gross = norm_of(sums.gross);
  return {imbalance, gross > 0 ? 1 / gross : 0, imbalance <= allowed || norm_of(sums.net) <= rule.absolute};
}

/// `left_out` is Q'(b - A x).
template <class T, unsigned Capacity>
RESIDUA_HOST_DEVICE load_balance<real_t<T>> balance_of(
    const watched_control<real_t<T>>& control, const load_findings& load,
    const null_coordinates<wide_t<T>, Capacity>& left_out) {
  return {static_cast<real_t<T>>(norm_of(left_out) / (control.rhs == 0 ? 1 : control.rhs)),
          static_cast<real_t<T>>(load.imbalance)};
}

}  // namespace residua::detail
