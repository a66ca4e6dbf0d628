// The identity, as the preconditioner of a `cg` that is given none.
#pragma once

#include <cstddef>

#include <residua/core/annotations.hpp>
#include <residua/core/number.hpp>

namespace residua {

/// A `diagonal_operator` that does nothing, for a matrix of any type. To choose at run time between Jacobi
/// and none with one type of solver, use `jacobi::off`.
template <number T>
struct no_preconditioner {
  using value_type = detail::native_t<T>;
  std::size_t order;  ///< The number of rows.

  [[nodiscard]] std::size_t rows() const noexcept { return order; }
  [[nodiscard]] std::size_t columns() const noexcept { return order; }
  [[nodiscard]] static RESIDUA_HOST_DEVICE value_type times(std::size_t /*i*/, value_type value) {
    return value;
  }
  template <class X>
  [[nodiscard]] static RESIDUA_HOST_DEVICE value_type row(std::size_t i, const X& x) {
    return x[i];
  }
};

}  // namespace residua
