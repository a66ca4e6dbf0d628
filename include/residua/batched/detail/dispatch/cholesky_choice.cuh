// Chooses the direct solver's kernel: a knot in the lanes of a warp, or on tiles.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include <residua/batched/detail/dispatch/kernel_choice.cuh>
#include <residua/batched/detail/dispatch/lane_choice.cuh>
#include <residua/batched/detail/dispatch/tile_choice.cuh>
#include <residua/batched/problem.hpp>

namespace residua::batched::detail {

// The last stands for a size that the tile kernel learns at run time.
template <int StateSize>
using cholesky_sizes =
    compiled_sizes<StateSize + StateSize % 2, 4, 6, 8, 12, 14, 16, 24, shape::max_state_size>;

template <class T>
struct cholesky_choice {
  kernel_choice<T> usual;
  // For a call that gives a tolerance or asks for one pass, where that is another. Refinement is what makes
  // the lanes slower than tiles in double, and such a call may need none.
  std::optional<kernel_choice<T>> unrefined = std::nullopt;
};

// Whether one pass on tiles in double is faster than refinement in the lanes.
template <class T>
bool favours_wide_tiles(const kernel_choice<T>& lanes, const shape& sizes, const device_traits& device) {
  const tuning::of_tiles& tuned = device.tuning.tiles;
  const auto multiprocessors = static_cast<std::size_t>(device.multiprocessors);
  if (sizes.batch * tuned.few_systems <= multiprocessors) return true;
  const bool has_many_knots = std::cmp_greater_equal(sizes.knots, tuned.long_knots) ||
                              sizes.batch > tuned.min_chain_systems * multiprocessors;
  return sizes.state_size > 12 && lanes.path == path::cluster && has_many_knots;
}

template <class T, int PaddedN, path Path>
cholesky_choice<T> choose_for_padded_n(const shape& sizes, const options& choices,
                                       const device_traits& device) {
  if constexpr (!block::detail::fits_lanes(PaddedN)) {
    if (choices.path == path::two_ended || choices.path == path::cluster)
      throw_path_error(choices.path, "for Cholesky it takes at most 16 states");
    return {tile_planner<T, PaddedN>(sizes, choices.keep_factors, device).choose(choices.path)};
  } else if constexpr (!has_path(Path, path::grid) && !has_path(Path, path::spilled)) {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a path that is asked for is given or refused.
    return {*choose_on_chip<T, PaddedN, Path>(sizes, choices, device)};
  } else if constexpr (PaddedN <= block::detail::tile_edge) {
    const auto lanes = choose_on_chip<T, PaddedN, Path>(sizes, choices, device);
    return {lanes ? *lanes : choose_spread<T, PaddedN>(sizes, choices.path, device)};
  } else {
    const auto lanes = choose_on_chip<T, PaddedN, Path>(sizes, choices, device);
    const tile_planner<T, 2 * block::detail::tile_edge> tiles(sizes, choices.keep_factors, device);
    if (!lanes) return {tiles.choose(choices.path)};
    if (choices.path != path::automatic || !tiles.is_wide() || !favours_wide_tiles(*lanes, sizes, device))
      return {*lanes};
    const kernel_choice<T> wide = tiles.choose(path::automatic);
    if (!tiles.is_lean(wide.work.tiles)) return {*lanes};
    return {wide, choices.keep_factors ? std::nullopt : lanes};
  }
}

template <class T, path Path, int First, int... Rest>
cholesky_choice<T> choose_padded_n(std::integer_sequence<int, First, Rest...> /*compiled*/,
                                   const shape& sizes, const options& choices, const device_traits& device) {
  if constexpr (sizeof...(Rest) > 0) {
    if (sizes.state_size > First)
      return choose_padded_n<T, Path>(std::integer_sequence<int, Rest...>{}, sizes, choices, device);
  }
  return choose_for_padded_n<T, (First < shape::max_state_size ? First : 0), Path>(sizes, choices, device);
}

template <class T, std::uint32_t StateSize, path Path = path::automatic>
cholesky_choice<T> choose_cholesky(const shape& sizes, const options& choices, const device_traits& device) {
  if (choices.path == path::streamed) throw_path_error(choices.path, "only method::pcg has it");
  return choose_padded_n<T, Path>(cholesky_sizes<StateSize>{}, sizes, choices, device);
}

}  // namespace residua::batched::detail
