// What multigrid refuses.
#pragma once

#include <cmath>
#include <cstddef>
#include <string>

#include <residua/core/annotations.hpp>
#include <residua/runtime/error.hpp>
#include <residua/sparse/detail/multigrid/near_null.hpp>

// A device's loop is found through the namespace of its test; see for_each_index.cuh.
namespace residua::detail {

template <class T>
struct is_non_finite_at {
  const T* values;

  RESIDUA_HOST_DEVICE bool operator()(std::size_t i) const { return !is_finite(amg::magnitude(values[i])); }
};

template <class T>
struct is_non_zero_at {
  const T* values;

  RESIDUA_HOST_DEVICE bool operator()(std::size_t i) const { return values[i] != T{}; }
};

/// NaN is let through: a solve reports it as a status.
template <class Real>
struct is_bad_diagonal_at {
  const Real* diagonal;

  RESIDUA_HOST_DEVICE bool operator()(std::size_t i) const {
    return std::fabs(1 / diagonal[i]) > limits<Real>::max ||
           diagonal[i] / std::fabs(diagonal[i]) * diagonal[0] < 0;
  }
};

}  // namespace residua::detail

namespace residua::detail::amg {

[[noreturn]] inline void refuse(const std::string& cause) { throw usage_error("multigrid: " + cause); }

inline void check_sizes(std::size_t rows, unsigned block, double strength, std::size_t near_null) {
  const std::string most = std::to_string(max_block);
  if (block == 0 || block > max_block)
    refuse("the block size must be from 1 to " + most + ", not " + std::to_string(block));
  if (rows % block != 0)
    refuse("the block size " + std::to_string(block) + " does not divide the " + std::to_string(rows) +
           " rows");
  if (!(strength >= 0 && strength <= 1))  // NOLINT(readability-simplify-boolean-expr): NaN too.
    refuse("the strength threshold must be from 0 to 1, not " + std::to_string(strength));
  if (near_null > 0 && (rows == 0 || near_null % rows != 0 || near_null / rows > max_block)) {
    refuse("the near-null vectors have " + std::to_string(near_null) + " elements, which is not 1 to " +
           most + " times the " + std::to_string(rows) + " rows");
  }
}

/// Its index, or the size.
template <class T, class Side>
std::size_t first_non_finite(const buffer<T>& values, const Side& side) {
  return find_first_index(in_full(side), values.size(), is_non_finite_at<T>{values.data()});
}

inline std::string diagonal_of_row(std::size_t row) {
  return "the diagonal of row " + std::to_string(row) + " (counted from 0)";
}

[[noreturn]] inline void refuse_other_sign(std::size_t row) {
  refuse(diagonal_of_row(row) + " differs in sign from that of row 0, so the matrix is not definite");
}

template <class Real, class Side>
void check_diagonal(const buffer<Real>& diagonal, const Side& side) {
  const std::size_t bad =
      find_first_index(in_full(side), diagonal.size(), is_bad_diagonal_at<Real>{diagonal.data()});
  if (bad == diagonal.size()) return;
  if (!std::isfinite(1 / fetch(diagonal.data() + bad, side)))
    refuse(diagonal_of_row(bad) + " is missing, zero or too small to invert");
  refuse_other_sign(bad);
}

template <class T, class Side>
void check_near_null(const buffer<T>& B, std::size_t rows, const Side& side) {
  const auto name = [](std::size_t vector) {
    return "near-null vector " + std::to_string(vector) + " (counted from 0)";
  };
  const std::size_t bad = first_non_finite(B, side);
  if (bad < B.size()) refuse(name(bad / rows) + " is not finite in row " + std::to_string(bad % rows));
  for (std::size_t first = 0; first < B.size(); first += rows) {
    if (find_first_index(in_full(side), rows, is_non_zero_at<T>{B.data() + first}) == rows)
      refuse(name(first / rows) + " is zero");
  }
}

}  // namespace residua::detail::amg
