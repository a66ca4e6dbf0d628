// Makes a basis of the caller's null vectors, on the host and in double, and refuses those that are none.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cuda/std/span>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

#include <residua/core/detail/square_sum.hpp>
#include <residua/program/operator.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>
#include <residua/runtime/error.hpp>
#include <residua/sparse/detail/null_basis.hpp>

namespace residua::detail {

[[noreturn]] inline void refuse_null_space(const std::string& cause) {
  throw usage_error("null_space: " + cause);
}

/// Messages count from `first`.
struct null_vector_name {
  std::size_t number;
  std::size_t first;
  std::size_t first_row;  ///< Of this process.

  [[nodiscard]] std::string text() const { return "vector " + counted(number); }
  [[nodiscard]] std::string row(std::size_t own) const { return "row " + counted(first_row + own); }
  [[nodiscard]] std::string counted(std::size_t position) const {
    return std::to_string(position + first) + " (counted from " + std::to_string(first) + ")";
  }
};

/// The rows of a matrix that this process holds: all of them. distributed/detail/rank_share.hpp has the same
/// for a rank, where `together`, `gather` and `for_product_with` are collective.
template <class Matrix>
struct whole_share {
  const Matrix& A;

  [[nodiscard]] static std::size_t first() { return 0; }
  [[nodiscard]] std::size_t count() const { return A.rows(); }
  template <class Work>
  static auto together(const Work& work) {
    return work();
  }
  /// The value of each share, in the order of their rows.
  template <class Value>
  static std::vector<Value> gather(const Value& own) {
    return {own};
  }
  /// A row operator that gives this share of A v.
  template <class T, class Side>
  [[nodiscard]] const Matrix& for_product_with(const std::vector<T>& /*v*/, const Side& /*side*/) const {
    return A;
  }
};

template <class Matrix>
concept spread_over_ranks = requires(const Matrix& A) { A.own_share(); };

template <class Matrix>
concept has_rows = row_operator<Matrix> || spread_over_ranks<Matrix>;

template <class Matrix>
auto rows_held_of(const Matrix& A) {
  if constexpr (spread_over_ranks<Matrix>) {
    return A.own_share();
  } else {
    return whole_share<Matrix>{A};
  }
}

template <class Share, class Value>
Value sum_of_shares(const Share& own, const Value& value) {
  const std::vector<Value> all = own.gather(value);
  return std::accumulate(all.begin() + 1, all.end(), all.front());
}

template <class T, class Rows>
struct measure_null_row {
  Rows A;
  array_vector<T> v;
  null_row<real_t<T>>* measured;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const { measured[i] = null_row_of<T>(A, i, v); }
};

/// Waits for the stream.
template <class Share, class T, class Side>
std::vector<null_row<real_t<T>>> measure_null_rows(const Share& own, const std::vector<T>& v,
                                                   const call_side<Side>& side) {
  const auto& A = own.for_product_with(v, side);
  [[maybe_unused]] const auto held = program::detail::open_operator("A", A, side_of(side));
  const buffer<T> on_side = uploaded(v, side);
  const buffer<null_row<real_t<T>>> measured(v.size(), side);
  const auto rows = precise_rows_of(A);
  for_each_index(
      side, v.size(),
      measure_null_row<T, std::remove_const_t<decltype(rows)>>{rows, {on_side.data()}, measured.data()});
  return downloaded(measured.span(), side);
}

/// `fraction` of the largest element of v, where each is weighted by sqrt(D); see `null_basis::doubt`.
template <class Share, class T>
real_t<T> doubt_in(const Share& own, const std::vector<T>& v, const std::vector<null_row<real_t<T>>>& rows,
                   double fraction) {
  double largest = 0;
  for (std::size_t i = 0; i < v.size(); ++i)
    largest = std::max(largest, std::sqrt(double{rows[i].diagonal}) * size_of(v[i]));
  return static_cast<real_t<T>>(fraction * std::ranges::max(own.gather(largest)));
}

/// The first row that refutes a null vector, or their number.
template <class Real>
std::size_t first_refuting(const std::vector<null_row<Real>>& rows, Real doubt) {
  return std::ranges::find_if(rows, [&](const null_row<Real>& row) { return row.refutes(doubt); }) -
         rows.begin();
}

/// `subject` names the vector.
template <class Real>
void require_null(const std::vector<null_row<Real>>& rows, Real doubt, const std::string& subject,
                  null_vector_name name) {
  const std::size_t row = first_refuting(rows, doubt);
  if (row == rows.size()) return;
  std::ostringstream share;
  share.precision(2);
  share << rows[row].product / rows[row].magnitude << " of |A| |v|, where rounding explains "
        << null_tolerance;
  refuse_null_space(subject + " is not null: in " + name.row(row) + ", A v is " + share.str());
}

/// On a fine mesh a smooth v passes in every row, but all its terms of v'A v have one sign. Errors of A in
/// the sixth digit are taken to average out, and those in the seventh need not. The doubt in v enters only
/// times A v, as v'A v is of second order in it.
template <class Share, class Real>
void require_flat(const Share& own, const std::vector<null_row<Real>>& rows, Real doubt,
                  null_vector_name name) {
  double curvature = 0;
  double magnitude = 0;
  double of_doubt = 0;
  square_sum<double> scatter;
  for (const null_row<Real>& row : rows) {
    curvature += row.curvature;
    magnitude += double{row.element} * row.magnitude;
    scatter.add(double{row.element} * row.magnitude);
    if (row.diagonal > 0) of_doubt += doubt / std::sqrt(double{row.diagonal}) * row.product;
  }
  curvature = std::fabs(sum_of_shares(own, curvature));
  magnitude = sum_of_shares(own, magnitude);
  of_doubt = sum_of_shares(own, of_doubt);
  const double explained =
      storage_error * magnitude + null_tolerance * sum_of_shares(own, scatter).root() + of_doubt;
  if (!(curvature > explained)) return;
  std::ostringstream share;
  share.precision(2);
  share << curvature / magnitude << " of |v|'|A| |v|, where A with seven digits explains "
        << explained / magnitude;
  refuse_null_space(name.text() + " is not null: v'A v is " + share.str());
}

template <number To, class Values>
std::vector<To> converted_to(const Values& values) {
  std::vector<To> result(values.size());
  std::ranges::transform(values, result.begin(), [](auto value) { return convert<To>(value); });
  return result;
}

/// a'b, in twice the precision, so that the basis is orthonormal to rounding at any length.
template <class Share, class Wide>
Wide inner_product(const Share& own, const std::vector<Wide>& a, const std::vector<Wide>& b) {
  precise_sum<Wide> sum{};
  for (std::size_t i = 0; i < a.size(); ++i) sum.add_product(-conjugate(a[i]), b[i]);
  return sum_of_shares(own, sum).subtracted_from(Wide{});
}

/// v -= q'v y
template <class Share, class Wide>
void eliminate(const Share& own, std::vector<Wide>& v, const std::vector<Wide>& q,
               const std::vector<Wide>& y) {
  const Wide along = inner_product(own, q, v);
  for (std::size_t i = 0; i < v.size(); ++i) v[i] -= product(along, y[i]);
}

/// Returns the length that v had.
template <class Share, class Wide>
double normalise(const Share& own, std::vector<Wide>& v) {
  double largest = 0;
  for (const Wide value : v) largest = std::max(largest, size_of(value));
  largest = std::ranges::max(own.gather(largest));
  if (largest == 0) return 0;
  for (Wide& value : v) value /= largest;
  const double length = std::sqrt(cuda::std::real(inner_product(own, v, v)));
  for (Wide& value : v) value /= length;
  return largest * length;
}

/// Gram-Schmidt, twice over, for a v of length 1. Returns the share of it that is new.
template <class Share, class Wide>
double orthonormalise(const Share& own, std::vector<Wide>& v, const std::vector<std::vector<Wide>>& Q) {
  for (int pass = 0; pass < 2; ++pass) {
    for (const std::vector<Wide>& q : Q) eliminate(own, v, q, q);
  }
  return normalise(own, v);
}

/// Y = D Q (Q'DQ)^-1, by Gauss-Jordan elimination on the columns of D Q. An empty row counts as the lightest.
template <class Share, class Wide, class Real>
std::vector<std::vector<Wide>> weighted_basis(const Share& own, const std::vector<std::vector<Wide>>& Q,
                                              const std::vector<null_row<Real>>& rows) {
  double lightest = limits<Real>::max;
  for (const null_row<Real>& row : rows) {
    if (row.diagonal > 0) lightest = std::min<double>(lightest, row.diagonal);
  }
  lightest = std::ranges::min(own.gather(lightest));
  std::vector<std::vector<Wide>> Y = Q;
  for (std::vector<Wide>& y : Y) {
    for (std::size_t i = 0; i < y.size(); ++i) y[i] *= std::max(1.0, rows[i].diagonal / lightest);
  }
  for (std::size_t j = 0; j < Y.size(); ++j) {
    const double pivot = cuda::std::real(inner_product(own, Q[j], Y[j]));
    if (!(pivot > 0) || !is_finite(pivot)) return Q;  // The weights span more than double can hold.
    for (Wide& value : Y[j]) value /= pivot;
    for (std::size_t other = 0; other < Y.size(); ++other) {
      if (other != j) eliminate(own, Y[other], Q[j], Y[j]);
    }
  }
  return Y;
}

}  // namespace residua::detail
