// The extents of the caller's arrays, and one member's part of each.
#pragma once

#include <cmath>
#include <cstddef>

#include <residua/control/problem.hpp>
#include <residua/control/view.hpp>
#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>

namespace residua::control::detail {

using residua::detail::ceil_div;
using residua::detail::is_finite;
using residua::detail::max_of;
using residua::detail::min_of;
using residua::detail::opaque;

inline constexpr double infinity = INFINITY;

// The larger, or NaN if either is. In this form a CPU has no branch to mispredict.
RESIDUA_HOST_DEVICE double worst_of(double a, double b) {
  if (std::isnan(b)) return b;
  return b > a ? b : a;
}

// For a quotient or a root that all the threads have, and that decides a branch around a barrier. The GPU's
// assembler cannot see that a warp's lanes agree on it, and would then guard the whole solve against
// divergence.
RESIDUA_HOST_DEVICE double agreed(double value) {
#ifdef __CUDA_ARCH__
  value = __shfl_sync(~0U, value, 0);
#endif
  return value;
}

// As the caller counts them.
struct dimensions {
  int n;
  int m;
  int rows;
  int knots;

  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int steps() const { return knots - 1; }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int row_knots(bool has_terminal_rows) const {
    return has_terminal_rows ? knots : steps();
  }
};

struct extents {
  int knots;
  int rows;
  int columns = 1;
};

// With those that were left out filled in.
RESIDUA_HOST_DEVICE constexpr strides in_full(strides given, extents size) {
  if (given.column == strides::dense) given.column = 1;
  const std::ptrdiff_t across = size.columns * max_of(given.column, -given.column);
  if (given.row == strides::dense) given.row = max_of<std::ptrdiff_t>(across, 1);
  const std::ptrdiff_t down = size.rows * max_of(given.row, -given.row);
  const auto block = max_of<std::ptrdiff_t>(max_of(across, down), 1);
  if (given.knot == strides::dense) given.knot = block;
  if (given.batch == strides::dense)
    given.batch = max_of(block, size.knots * max_of(given.knot, -given.knot));
  return given;
}

// One member's part of a view. Entries past its extents, and all of an empty one, do not exist.
template <class T>
class member_array {
 public:
  RESIDUA_HOST_DEVICE member_array(const view<T>& whole, extents size, std::size_t member)
      : steps_(in_full(whole.strides, size)),
        size_(whole.empty() ? extents{0, 0, 0} : size),
        data_(whole.empty() ? nullptr : whole.data + static_cast<std::ptrdiff_t>(member) * steps_.batch) {}

  [[nodiscard]] RESIDUA_HOST_DEVICE bool has(int k, int i, int j = 0) const {
    return k < size_.knots && i < size_.rows && j < size_.columns;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE T& at(int k, int i, int j = 0) const {
    return data_[k * steps_.knot + i * steps_.row + j * steps_.column];
  }
  RESIDUA_HOST_DEVICE double operator()(int k, int i, int j = 0) const {
    return has(k, i, j) ? at(k, i, j) : 0;
  }
  RESIDUA_HOST_DEVICE void write(int k, int i, double value) const {
    if (has(k, i)) at(k, i) = static_cast<T>(value);
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE member_array transposed() const {
    member_array other = *this;
    other.steps_.row = steps_.column;
    other.steps_.column = steps_.row;
    other.size_ = {size_.knots, size_.columns, size_.rows};
    return other;
  }

 private:
  strides steps_;
  extents size_;
  T* data_;
};

// Which member of which arrays a solve works on.
struct member {
  dimensions size;
  std::size_t index;

  template <class T>
  [[nodiscard]] RESIDUA_HOST_DEVICE member_array<T> of(const view<T>& whole, extents shape) const {
    return {whole, shape, index};
  }
};

}  // namespace residua::control::detail
