// The scalar arithmetic of the block solvers, most of which comes from core/.
#pragma once

#include <type_traits>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/core/detail/square_sum.hpp>
#include <residua/core/detail/wide_sum.hpp>

namespace residua::block::detail {

using residua::detail::ceil_div;
using residua::detail::inverse_root;
using residua::detail::is_divisor;
using residua::detail::is_finite;
using residua::detail::limits;
using residua::detail::max_of;
using residua::detail::min_of;
using residua::detail::opaque;
using residua::detail::plain_sum;
using residua::detail::power_of_two_above;
using residua::detail::power_of_two_below;
using residua::detail::quick_inverse_root;
using residua::detail::quotient;
using residua::detail::wide_sum;

template <class T>
using square_sum = std::conditional_t<limits<T>::single && residua::detail::double_is_slow,
                                      residua::detail::float_pair_square_sum, residua::detail::square_sum<T>>;

template <class T>
RESIDUA_HOST_DEVICE square_sum<T> square_of(T value) {
  square_sum<T> square;
  square.add(value);
  return square;
}

template <class T>
RESIDUA_HOST_DEVICE T finite_or_nan(T value) {
  return value + 0 * value;
}

// 1 / sqrt(pivot). It is NaN or Inf unless the pivot is positive and finite, so Cholesky need not test it.
template <class T>
RESIDUA_HOST_DEVICE T pivot_root(T pivot) {
  return quick_inverse_root(finite_or_nan(pivot));
}

}  // namespace residua::block::detail
