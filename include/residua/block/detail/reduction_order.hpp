// The order in which cyclic reduction eliminates knots.
//
// Level l has stride s = 2^l, and eliminates the knots j with j + 1 an odd multiple of s. Each is coupled
// only to j - s and j + s, which survive, so a level's knots are independent. A stage is a run of levels.
// Within one, a chunk of consecutive knots depends on no other chunk, so blocks take chunks and meet only
// between stages.
#pragma once

#include <residua/block/detail/arithmetic.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

RESIDUA_HOST_DEVICE constexpr int level_count(int knots) {
  int levels = 0;
  while (knots >> levels != 0) ++levels;
  return levels;
}

// The knot that is eliminated last, and so depends on all the others.
RESIDUA_HOST_DEVICE constexpr int root_knot(int knots) { return (1 << (level_count(knots) - 1)) - 1; }

// One level of the chunk [first, end).
struct level {
  int index;
  int first;
  int end;

  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int stride() const { return 1 << index; }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int count() const {
    return (end - first + stride()) >> (index + 1);
  }
  // For i below count().
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int eliminated(int i) const {
    return first + ((2 * i + 1) << index) - 1;
  }
};

struct stage {
  int first_level;
  int end_level;
  int knots;

  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int chunks() const { return ((knots - 1) >> end_level) + 1; }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr level level_of(int chunk, int index) const {
    const int first = chunk << end_level;
    return {index, first, first + smaller(knots - first, 1 << end_level)};
  }
};

// A system's levels, `per_stage` to a stage.
struct reduction_order {
  static constexpr int one_stage = 31;

  int knots;
  int per_stage;
  int levels = level_count(knots);

  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int last_stage_level() const {
    return per_stage >= levels ? 0 : (levels - 1) / per_stage * per_stage;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr stage stage_from(int first_level) const {
    return {first_level, smaller(first_level + per_stage, levels), knots};
  }
};

}  // namespace residua::block::detail
