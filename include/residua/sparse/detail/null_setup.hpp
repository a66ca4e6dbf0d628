// Makes a basis of the caller's null vectors, on the host and in double, and refuses those that are none.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cuda/std/span>
#include <sstream>
#include <string>
#include <vector>

#include <residua/core/detail/square_sum.hpp>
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

  [[nodiscard]] std::string text() const { return "vector " + counted(number); }
  [[nodiscard]] std::string counted(std::size_t position) const {
    return std::to_string(position + first) + " (counted from " + std::to_string(first) + ")";
  }
};

template <class T, class Rows>
struct measure_null_row {
  struct elements {
    const T* data;
    RESIDUA_HOST_DEVICE T operator[](std::size_t j) const { return data[j]; }
  };

  Rows A;
  elements v;
  null_row<real_t<T>>* measured;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const { measured[i] = null_row_of<T>(A, i, v); }
};

/// Waits for the stream.
template <class T, class Matrix, class Side>
std::vector<null_row<real_t<T>>> measure_null_rows(const Matrix& A, const std::vector<T>& v,
                                                   const call_side<Side>& side) {
  [[maybe_unused]] const auto held = program::detail::open_operator("A", A, side_of(side));
  const buffer<T> on_side = uploaded(v, side);
  const buffer<null_row<real_t<T>>> measured(v.size(), side);
  const auto rows = precise_rows_of(A);
  for_each_index(
      side, v.size(),
      measure_null_row<T, std::remove_const_t<decltype(rows)>>{rows, {on_side.data()}, measured.data()});
  return downloaded(measured.span(), side);
}

/// `share` of the largest element of v, where each is weighted by sqrt(D); see `null_basis::doubt`.
template <class T>
real_t<T> doubt_in(const std::vector<T>& v, const std::vector<null_row<real_t<T>>>& rows, double share) {
  double largest = 0;
  for (std::size_t i = 0; i < v.size(); ++i)
    largest = std::max(largest, std::sqrt(double{rows[i].diagonal}) * size_of(v[i]));
  return static_cast<real_t<T>>(share * largest);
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
  refuse_null_space(subject + " is not null: in row " + name.counted(row) + ", A v is " + share.str());
}

template <number To, class Values>
std::vector<To> converted_to(const Values& values) {
  std::vector<To> result(values.size());
  std::ranges::transform(values, result.begin(), [](auto value) { return convert<To>(value); });
  return result;
}

/// a'b, in twice the precision, so that the basis is orthonormal to rounding at any length.
template <class Wide>
Wide inner_product(const std::vector<Wide>& a, const std::vector<Wide>& b) {
  precise_sum<Wide> sum{};
  for (std::size_t i = 0; i < a.size(); ++i) sum.add_product(-conjugate(a[i]), b[i]);
  return sum.subtracted_from(Wide{});
}

/// v -= q'v y
template <class Wide>
void eliminate(std::vector<Wide>& v, const std::vector<Wide>& q, const std::vector<Wide>& y) {
  const Wide along = inner_product(q, v);
  for (std::size_t i = 0; i < v.size(); ++i) v[i] -= product(along, y[i]);
}

/// Returns the length that v had.
template <class Wide>
double normalise(std::vector<Wide>& v) {
  double largest = 0;
  for (const Wide value : v) largest = std::max(largest, size_of(value));
  if (largest == 0) return 0;
  for (Wide& value : v) value /= largest;
  const double length = std::sqrt(cuda::std::real(inner_product(v, v)));
  for (Wide& value : v) value /= length;
  return largest * length;
}

/// Gram-Schmidt, twice over, for a v of length 1. Returns the share of it that is new.
template <class Wide>
double orthonormalise(std::vector<Wide>& v, const std::vector<std::vector<Wide>>& Q) {
  for (int pass = 0; pass < 2; ++pass) {
    for (const std::vector<Wide>& q : Q) eliminate(v, q, q);
  }
  return normalise(v);
}

/// Y = D Q (Q'DQ)^-1, by Gauss-Jordan elimination on the columns of D Q. An empty row counts as the lightest.
template <class Wide, class Real>
std::vector<std::vector<Wide>> weighted_basis(const std::vector<std::vector<Wide>>& Q,
                                              const std::vector<null_row<Real>>& rows) {
  double lightest = limits<Real>::max;
  for (const null_row<Real>& row : rows) {
    if (row.diagonal > 0) lightest = std::min<double>(lightest, row.diagonal);
  }
  std::vector<std::vector<Wide>> Y = Q;
  for (std::vector<Wide>& y : Y) {
    for (std::size_t i = 0; i < y.size(); ++i) y[i] *= std::max(1.0, rows[i].diagonal / lightest);
  }
  for (std::size_t j = 0; j < Y.size(); ++j) {
    const double pivot = cuda::std::real(inner_product(Q[j], Y[j]));
    if (!(pivot > 0) || !is_finite(pivot)) return Q;  // The weights span more than double can hold.
    for (Wide& value : Y[j]) value /= pivot;
    for (std::size_t other = 0; other < Y.size(); ++other) {
      if (other != j) eliminate(Y[other], Q[j], Y[j]);
    }
  }
  return Y;
}

}  // namespace residua::detail
