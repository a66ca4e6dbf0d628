// How a system's knots are split among the blocks of the tile kernel.
#pragma once

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/system.hpp>
#include <residua/core/annotations.hpp>

namespace residua::batched::detail {

// Chains of nearly equal lengths, the longer ones first.
struct chain_partition {
  int count = 1;
  int shortest = 0;
  int longer = 0;  // How many have one knot more.

  static RESIDUA_HOST_DEVICE constexpr chain_partition of(int knots, int count) {
    return {count, knots / count, knots % count};
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int longest() const { return shortest + int{longer > 0}; }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr block::detail::knot_range knots_of(int chain) const {
    return {chain * shortest + block::detail::min_of(chain, longer), shortest + int{chain < longer}};
  }
};

}  // namespace residua::batched::detail
