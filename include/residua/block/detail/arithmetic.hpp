// The scalar arithmetic of core/, under the names that the block solvers use.
#pragma once

#include <residua/core/detail/arithmetic.hpp>

namespace residua::block::detail {

using residua::detail::ceil_div;
using residua::detail::inverse_root;
using residua::detail::is_divisor;
using residua::detail::is_finite;
using residua::detail::larger;
using residua::detail::limits;
using residua::detail::plain_sum;
using residua::detail::power_of_two_above;
using residua::detail::power_of_two_below;
using residua::detail::quick_inverse_root;
using residua::detail::quotient;
using residua::detail::smaller;
using residua::detail::square_sum;
using residua::detail::wide_sum;

}  // namespace residua::block::detail
