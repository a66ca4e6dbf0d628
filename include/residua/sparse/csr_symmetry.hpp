// Finds the entry that keeps a CSR matrix from being symmetric or, if it is complex, Hermitian.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <vector>

#include <residua/core/number.hpp>
#include <residua/runtime/detail/require_square.hpp>
#include <residua/runtime/error.hpp>
#include <residua/sparse/csr_matrix.hpp>
#include <residua/sparse/detail/csr_source.hpp>

namespace residua {

/// A stored entry that is not the conjugate of its mirror.
template <number T>
struct asymmetry {
  std::size_t row;     ///< Counted from 0.
  std::size_t column;  ///< Counted from 0.
  T value;             ///< A(row, column), with its repeats added up.
  T mirror;            ///< A(column, row), not conjugated; 0 where none is stored.
};

/// Twice the 1e-5 by which two nearly equal numbers can differ once each is printed with 6 digits.
inline constexpr double default_symmetry_tolerance = 2e-5;

namespace detail {

/// The entries of a square matrix by column, as references into its arrays.
template <class Index>
struct csr_columns {
  struct entry {
    Index row;
    Index position;
  };
  std::vector<Index> offsets;
  std::vector<entry> entries;

  template <class T>
  explicit csr_columns(const csr_arrays<T, Index>& A) : offsets(A.rows + 1), entries(A.offsets[A.rows]) {
    for (std::size_t k = 0; k < entries.size(); ++k) ++offsets[A.indices[k] + 1];
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    std::vector<Index> next = offsets;
    for (std::size_t i = 0; i < A.rows; ++i) {
      for (Index k = A.offsets[i]; k < A.offsets[i + 1]; ++k)
        entries[next[A.indices[k]]++] = {static_cast<Index>(i), k};
    }
  }
};

/// sqrt(|A(i, i)|) for each row.
template <class T, class Index>
std::vector<double> roots_of_diagonal(const csr_arrays<T, Index>& A) {
  using std::abs;
  std::vector<double> roots(A.rows);
  for (std::size_t i = 0; i < A.rows; ++i) {
    wide_t<T> diagonal{};
    for (Index k = A.offsets[i]; k < A.offsets[i + 1]; ++k) {
      if (static_cast<std::size_t>(A.indices[k]) == i) diagonal += convert<wide_t<T>>(A.values[k]);
    }
    roots[i] = std::sqrt(abs(diagonal));
  }
  return roots;
}

/// The test of `find_asymmetry`, where `root` is sqrt(|A(i, i) A(j, j)|).
template <class Wide>
bool are_asymmetric(Wide value, Wide mirror, double root, double tolerance) {
  using std::abs;
  return abs(value - conjugate(mirror)) > tolerance * std::max({abs(value), abs(mirror), root});
}

template <class T, class Index>
std::optional<asymmetry<T>> first_asymmetry(const csr_arrays<T, Index>& A, double tolerance) {
  using wide = wide_t<T>;
  struct mirrored_sums {
    wide value{};
    wide mirror{};
  };
  const csr_columns<Index> columns(A);
  const std::vector<double> roots = roots_of_diagonal(A);
  // While row i is looked at, sums[j] holds A(i, j) and A(j, i) for each j that it stores. The rest is stale.
  std::vector<mirrored_sums> sums(A.rows);
  for (std::size_t i = 0; i < A.rows; ++i) {
    const Index first = A.offsets[i];
    const Index end = A.offsets[i + 1];
    for (Index k = first; k < end; ++k) sums[A.indices[k]] = {};
    for (Index k = first; k < end; ++k) sums[A.indices[k]].value += convert<wide>(A.values[k]);
    for (Index k = columns.offsets[i]; k < columns.offsets[i + 1]; ++k)
      sums[columns.entries[k].row].mirror += convert<wide>(A.values[columns.entries[k].position]);

    for (Index k = first; k < end; ++k) {
      const auto j = static_cast<std::size_t>(A.indices[k]);
      const auto& [value, mirror] = sums[j];
      if (are_asymmetric(value, mirror, roots[i] * roots[j], tolerance))
        return asymmetry<T>{i, j, convert<T>(value), convert<T>(mirror)};
    }
  }
  return std::nullopt;
}

template <class T, class Index>
std::optional<asymmetry<T>> find_asymmetry(const csr_source<T, Index>& source, double tolerance) {
  if (!std::isfinite(tolerance) || tolerance < 0)
    throw usage_error("find_asymmetry: the tolerance must be finite and not negative");
  require_square("find_asymmetry", source.arrays().rows, source.columns());
  const auto held = source.open(host);
  static_cast<void>(source.validate(call_side(host)));
  return first_asymmetry(source.arrays(), tolerance);
}

}  // namespace detail

/// The first stored entry, in the order of the arrays, for which
///
///     |A(i, j) - conj(A(j, i))| > tolerance * max(|A(i, j)|, |A(j, i)|, sqrt(|A(i, i) A(j, j)|)),
///
/// or nothing. In a definite matrix the root bounds both entries, so the test is the same in any units, and
/// passes the noise that assembly leaves where terms cancel. A pair with NaN or Inf passes too: a solve
/// reports it as a status. The arrays are in host memory. Time and memory are linear in rows plus entries.
/// Throws `usage_error` for a malformed pattern, or a matrix that is not square.
template <number T, csr_index Index>
[[nodiscard]] std::optional<asymmetry<T>> find_asymmetry(const csr_view<T, Index>& A,
                                                         double tolerance = default_symmetry_tolerance) {
  return detail::find_asymmetry(detail::csr_source<T, Index>(A, host), tolerance);
}

/// As above. It brings the matrix up to date on the host.
template <number T, csr_index Index>
[[nodiscard]] std::optional<asymmetry<T>> find_asymmetry(const csr_matrix<T, Index>& A,
                                                         double tolerance = default_symmetry_tolerance) {
  return detail::find_asymmetry(detail::csr_source<T, Index>(A, host), tolerance);
}

}  // namespace residua
