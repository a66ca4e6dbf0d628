// The direct solve in place, for any thread count, as GLASS's users call it.
#pragma once

#include <cstddef>
#include <cstdint>

#include <residua/block/detail/elimination.hpp>
#include <residua/block/detail/factor_view.hpp>
#include <residua/block/detail/hardware.hpp>
#include <residua/block/detail/lane_elimination.cuh>
#include <residua/block/detail/register_elimination.cuh>
#include <residua/block/detail/substitution.hpp>
#include <residua/block/layout.cuh>
#include <residua/core/annotations.hpp>
#include <residua/core/solve_result.hpp>

namespace residua::block {
namespace detail {

// A column stays in registers if it leaves enough of a thread's 64 for the rest.
template <class T, std::uint32_t state_size>
inline constexpr int in_place_capacity = state_size * sizeof(T) <= 112 ? state_size : 0;

}  // namespace detail

/// The shared memory that `bdsv` needs, whatever the thread count and the knots: under 6 KiB.
template <class T, std::uint32_t state_size>
RESIDUA_HOST_DEVICE constexpr std::size_t bdsv_scratch_bytes() {
  return sizeof(T) *
         detail::larger(
             detail::pivot_row_elements(detail::in_place_capacity<T, state_size>, detail::most_threads), 1);
}

/// Solves S x = b in one pass, with the whole block, which may have any size and shape. Note the order of the
/// sizes.
///
/// S is symmetric and definite, of either sign, in global or shared memory, and is overwritten. The padded v
/// holds b and receives x. No pointer needs more than T's alignment. The call begins and ends with a barrier.
///
/// With CHECK, thread 0 sets `*fail`, unless it is null, to 1 if a pivot failed and to 0 otherwise; after a
/// failure v still holds b. Without it, a failed pivot puts NaN or Inf in v. One pass in float can leave an
/// error of 1e-2 on an ill-conditioned system: `cholesky_solver` refines, and reports the residual.
template <class T, std::uint32_t knot_points, std::uint32_t state_size, bool CHECK = false>
RESIDUA_DEVICE void bdsv(T* S, T* v, T* scratch, int* fail = nullptr) {
  constexpr detail::extent size = detail::checked_extent<state_size, knot_points>();
  constexpr int capacity = detail::in_place_capacity<T, state_size>;
  using factor_type = detail::factor_view<T, capacity, 1>;
  const detail::block_team team;
  const factor_type factor = factor_type::over_strips(S, size);

  __syncthreads();
  const T sign = detail::definite_sign(S, size);
  __syncthreads();  // Every thread has the sign before S changes.
  detail::factorise(
      team, factor, S, sign, [=](detail::block_team block, const factor_type& view, detail::level at) {
        if constexpr (detail::fits_lanes(capacity) && capacity <= (sizeof(T) == sizeof(float) ? 16 : 6)) {
          if (block.full_warps() > 0) return detail::elimination_in_lanes<T>{}(block, view, at);
        } else if constexpr (capacity > 0) {
          if (block.size >= 3 * capacity)
            return detail::elimination_in_registers<T>(scratch)(block, view, at);
        }
        return detail::elimination_in_memory{}(block, view, at);
      });

  const bool failed = CHECK && detail::find_failed_knot(factor) != no_knot;
  if (CHECK && fail != nullptr && team.rank == 0) *fail = failed ? 1 : 0;
  T* interior = v + state_size;
  if (!failed) {
    for (int i = team.rank; i < size.unknowns(); i += team.size) interior[i] *= sign;
  }
  __syncthreads();
  if (failed) return;
  const detail::substitution<factor_type, true> solver(factor, interior, interior);
  solver.forward(team);
  solver.backward(team);
}

}  // namespace residua::block
