// The knot counts for which a state size gets a resident kernel. Each kernel also serves all smaller systems.
#pragma once

#include <array>
#include <cstddef>

#include <residua/block/detail/hardware.hpp>
#include <residua/block/detail/resident_plan.hpp>

namespace residua::batched::detail {

// Kernels are planned for the largest shared memory. A device with less runs those that fit it.
inline constexpr std::size_t planned_shared_bytes = block::detail::shared_limit(90);

// In rising order, with 0 for a tier that is not needed: the largest power of two that fits the registers, a
// quarter of it (a short system is faster in smaller tiles), twice it, and the most that fits on chip.
constexpr std::array<int, 4> knot_tiers(int element_bytes, int state_size) {
  const auto plan = [&](int knots) {
    return block::detail::plan_resident(element_bytes, state_size, knots, 0, planned_shared_bytes);
  };
  int most = 0;
  for (int step = block::detail::most_threads; step > 0; step /= 2) {
    if (plan(most + step).exists()) most += step;
  }
  int in_registers = 1;
  while (2 * in_registers <= most && plan(2 * in_registers).shared_packets() == 0) in_registers *= 2;

  constexpr int fewest = 8;  // Fewer knots than this gain too little from a kernel of their own.
  const auto if_useful = [&](int knots, int least) { return knots >= least && knots < most ? knots : 0; };
  return {if_useful(in_registers / 4, 2 * fewest), if_useful(in_registers, fewest),
          if_useful(2 * in_registers, fewest), most};
}

}  // namespace residua::batched::detail
