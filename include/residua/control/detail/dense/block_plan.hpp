// How one block takes a member: its warps, its segments, and where its teams' scratch lies.
//
// The choices follow from counts of steps. They have not been tuned on a GPU.
#pragma once

#include <cstddef>

#include <residua/control/detail/arrays.hpp>
#include <residua/control/detail/layout.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

struct block_plan {
  static constexpr int grain = 8;
  static constexpr int max_warps = 16;      // Each thread then has 128 registers.
  static constexpr int tally_elements = 8;  // The most doubles in a tally.

  layout size;
  int warps;
  bool scratch_is_shared;

  // A warp takes 16 x 16 entries of a product, so that many suit a member that has to share its
  // multiprocessor.
  static RESIDUA_HOST_DEVICE constexpr int warps_for_throughput(dimensions given) {
    const layout s = layout::of(given, grain);
    return min_of(ceil_div(s.w(), 2 * grain) * ceil_div(s.n, 2 * grain), max_warps);
  }

  // The count that takes the fewest steps in turn. A segment's knots take 2.5 steps each, and a level of
  // joins takes 3. One warp is as quick as a block only while a knot has few tiles.
  static RESIDUA_HOST_DEVICE constexpr int segments_for_latency(dimensions given, int warps,
                                                                std::size_t shared_bytes) {
    const int slowdown = ceil_div(warps_for_throughput(given), 4);
    int best = 1;
    double least = given.knots;
    for (int count = 2, levels = 0; count <= min_of(warps, given.knots); ++count) {
      if ((1 << levels) < count - 1) ++levels;
      const double steps = slowdown * (2.5 * ceil_div(given.knots, count) + 3 * levels);
      if (steps >= least || !of(given, warps, count, shared_bytes).scratch_is_shared) continue;
      best = count;
      least = steps;
    }
    return best;
  }

  static RESIDUA_HOST_DEVICE constexpr block_plan of(dimensions given, int warps, int segments,
                                                     std::size_t shared_bytes) {
    block_plan plan{layout::of(given, grain, segments), warps, true};
    plan.scratch_is_shared = plan.shared_elements() * sizeof(double) <= shared_bytes;
    return plan;
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int partial_elements() const { return warps * tally_elements; }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr std::size_t scratch_elements() const {
    return static_cast<std::size_t>(size.segments) * size.scratch();
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr std::size_t shared_elements() const {
    return partial_elements() + (scratch_is_shared ? scratch_elements() : 0);
  }
  // Scratch that is not in shared memory follows a member's storage.
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr std::size_t storage_elements(bool with_limits) const {
    return size.storage(with_limits) + (scratch_is_shared ? 0 : scratch_elements());
  }
};

}  // namespace residua::control::detail
