// A preconditioner in two passes. Each may be split over knots, but the second needs all of the first.
#pragma once

#include <residua/batched/problem.hpp>
#include <residua/block/detail/preconditioner_steps.hpp>
#include <residua/block/detail/system.hpp>
#include <residua/core/annotations.hpp>

namespace residua::batched::detail {

template <class Team, class T>
RESIDUA_HOST_DEVICE void form_diagonal(Team team, preconditioner kind, T* Pinv, const T* S,
                                       block::detail::extent size, block::detail::knot_range range) {
  if (kind != preconditioner::none) block::detail::invert_diagonal(team, Pinv, S, size, range);
  if (kind != preconditioner::stair)
    block::detail::clear_couplings(team, Pinv, size, range, kind == preconditioner::none);
}

// Whether block::detail::couple_neighbours must follow.
constexpr bool has_couplings(preconditioner kind) { return kind == preconditioner::stair; }

}  // namespace residua::batched::detail
