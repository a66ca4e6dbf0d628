// How a member is spread over the GPU: its blocks, their warps, its segments, and where its teams' scratch
// lies. The constants are from an H100.
#pragma once

#include <cstddef>

#include <residua/control/detail/arrays.hpp>
#include <residua/control/detail/layout.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// What all the threads of a block need to know throughout a solve.
struct alignas(16) block_header {
  placement member;
  int warps;
  int blocks;
  int own_block;       // Among the member's.
  bool has_few_knots;  // A block then takes each, where otherwise a warp does.
  bool is_staged;
};

struct block_plan {
  static constexpr int grain = 8;
  static constexpr int max_warps = 16;      // Each thread then has 128 registers.
  static constexpr int max_blocks = 16;     // Of a cluster. Some GPUs allow only 8.
  static constexpr int max_segments = 32;   // The recurrences take the segments in turn.
  static constexpr int tally_elements = 8;  // The most doubles in a tally.

  layout size;
  int warps;
  int blocks;
  bool scratch_is_shared;
  bool is_staged;           // The scratch also has room for lqr/staged_sweep.cuh.
  bool vectors_are_shared;  // The passing ones.

  // Whether one warp can hold a knot of these padded sizes.
  static RESIDUA_HOST_DEVICE constexpr bool fits_registers(int n, int m) {
    return m > 0 && m <= n && n <= 2 * grain;
  }

  // A warp takes 16 x 16 entries of a product, so that many suit a member that has to share its
  // multiprocessor. From 9 to 15 would keep a second member out, so those sizes get 8.
  static RESIDUA_HOST_DEVICE constexpr int warps_for_throughput(dimensions given) {
    const layout s = layout::of(given, grain);
    const int squares = ceil_div(s.w(), 2 * grain) * ceil_div(s.n, 2 * grain);
    return squares >= max_warps ? max_warps : min_of(squares, max_warps / 2);
  }

  // Whether passes over the matrices would keep one multiprocessor longer than a cluster's barriers do.
  static RESIDUA_HOST_DEVICE constexpr bool gains_from_cluster(dimensions given) {
    return layout::of(given, grain).matrices() * sizeof(double) > 1'200'000;
  }

  // The count that takes the least time, in steps of the plain order. Those of small knots are the quicker
  // for having four warps. Large ones often fail the segments' check, and then cost both orders, so they must
  // promise twice the speed.
  static RESIDUA_HOST_DEVICE constexpr int segments_for_latency(dimensions given, int warps, int blocks,
                                                                std::size_t shared_bytes) {
    const layout s = layout::of(given, grain);
    const bool is_small = fits_registers(s.n, s.m);
    const double steps_of_knot = is_small ? 7 : 2.7, steps_of_join = is_small ? 11 : 3.5;
    int best = 1;
    double least = is_small ? given.knots : given.knots / 2.0;
    for (int count = 2, levels = 0; count <= min_of(min_of(warps * blocks, max_segments), given.knots);
         ++count) {
      if ((1 << levels) < count - 1) ++levels;
      // With more segments than blocks, a segment has one warp.
      const int slowdown = is_small || count <= blocks ? 1 : 1 + warps_for_throughput(given) / 4;
      const double steps = slowdown * (steps_of_knot * ceil_div(given.knots, count) + steps_of_join * levels);
      if (steps >= least || !of(given, warps, blocks, count, shared_bytes).scratch_is_shared) continue;
      best = count;
      least = steps;
    }
    return best;
  }

  static RESIDUA_HOST_DEVICE constexpr block_plan of(dimensions given, int warps, int blocks, int segments,
                                                     std::size_t shared_bytes) {
    const layout s = layout::of(given, grain, segments);
    block_plan plan{s, warps, blocks, true, !fits_registers(s.n, s.m), false};
    const auto fits = [&] { return plan.shared_elements() * sizeof(double) <= shared_bytes; };
    if (!fits()) plan.is_staged = false;
    plan.vectors_are_shared = blocks == 1;
    if (!fits()) plan.vectors_are_shared = false;
    plan.scratch_is_shared = fits();
    return plan;
  }

  // Whether a block has fewer knots than each has rows of tiles.
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr bool has_few_knots() const {
    return ceil_div(size.knots, blocks) < min_of(size.n / grain, warps);
  }

  // A block's shared memory has its header, a tally for itself and for each warp, the scratch, and the
  // vectors.
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int own_elements() const {
    return static_cast<int>(sizeof(block_header) / sizeof(double)) + (1 + warps) * tally_elements;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr std::size_t scratch_elements() const {
    return max_of<std::size_t>(static_cast<std::size_t>(ceil_div(size.segments, blocks)) * size.scratch(),
                               is_staged ? size.staging() : 0);
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr std::size_t shared_elements() const {
    return own_elements() + (scratch_is_shared ? scratch_elements() : 0) +
           (vectors_are_shared ? passing_vectors * size.vector() : 0);
  }
  // Scratch that is not in shared memory follows a member's storage.
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr std::size_t storage_elements(bool with_limits) const {
    return size.storage(with_limits) + (scratch_is_shared ? 0 : blocks * scratch_elements());
  }
};

}  // namespace residua::control::detail
