// Chooses among the direct solver's kernels for knots that fit in a warp's lanes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>

#include <residua/batched/detail/dispatch/kernel_choice.cuh>
#include <residua/batched/detail/kernels/cholesky_kernels.cuh>
#include <residua/batched/problem.hpp>

namespace residua::batched::detail {

// For knots so narrow that a tile would be mostly padding, where no factor fits on chip.
template <class T, int PaddedN>
kernel_choice<T> choose_spread(const shape& sizes, path wanted, const device_traits& device) {
  using layout = cholesky_layout<T, PaddedN>;
  const extent size = extent_of(sizes);
  if (layout::factor_elements(size) > shape::max_matrix_elements) {
    throw_usage_error("the padded factor of a system in " + describe(sizes) + " exceeds the limit of " +
                      std::to_string(shape::max_matrix_elements) + " elements");
  }
  const std::string too_large = shortfall("the factor and the vectors", layout::resident_bytes(size), device);
  kernel_choice<T> choice{solver_kernel<T, spread_cholesky<T, PaddedN>>, path::spilled,
                          block::detail::factor_threads(PaddedN, size.knots, layout::threads),
                          partial_elements * sizeof(T),
                          too_large + ", and too few multiprocessors are spare to split a system"};
  choice.vector_elements = layout::vector_elements(size);
  choice.factor_elements = layout::factor_elements(size);
  // Where one block is at its best, two do not repay their barriers.
  const int min_blocks = PaddedN * sizeof(T) <= 32 ? 3 : 2;
  if (wanted == path::spilled || (wanted == path::automatic && spare_blocks(sizes, device) < min_blocks))
    return choice;

  // Longer chunks crowd a multiprocessor, and shorter ones need more barriers of the grid.
  require_spare_blocks(sizes, device);
  const int chunk_threads = device.tuning.lanes.chunk_warps * block::detail::warp_size;
  const int levels = block::detail::level_count(chunk_threads / (3 * PaddedN));
  choice.path = path::grid;
  choice.reason = too_large + ", and the batch leaves multiprocessors to spare";
  choice.threads =
      std::max(block::detail::factor_threads(PaddedN, 1 << levels, layout::threads), chunk_threads);
  choice.work.chunk_levels = levels;
  choice.work.blocks_per_system = std::min(ceil_div(size.knots, 1 << levels), spare_blocks(sizes, device));
  return choice;
}

// A chain takes a whole warp, so narrow states are padded.
template <int PaddedN>
inline constexpr int two_ended_n = std::max(PaddedN, 12);

template <class T, int PaddedN>
kernel_choice<T> choose_two_ended(const shape& sizes, const options& choices, const device_traits& device) {
  using body = resident_cholesky<T, two_ended_n<PaddedN>, true>;
  const extent size = extent_of(sizes);
  const std::size_t needed = body::resident_bytes(size);
  if (needed > device.shared_limit)
    throw_path_error(path::two_ended, shortfall("the factor and the vectors", needed, device));
  // Two warps eliminate. Others speed up the load and the residual, as far as the registers go round.
  constexpr int warp = block::detail::warp_size;
  const int threads = std::clamp(body::threads / blocks_that_fit(needed, device) / warp, 2, 8) * warp;
  kernel_choice<T> choice{
      solver_kernel<T, body>, path::two_ended, threads, needed,
      "this order of elimination has the smaller factor, so more systems stay on chip at once"};
  choice.vector_elements = body::vector_elements(size);
  if (choices.keep_factors) choice.factor_elements = body::factor_elements(size);
  return choice;
}

// It has more steps but a smaller factor, so it wins where cyclic reduction would run in waves or off the
// chip. Narrow states share a warp in cyclic reduction, and do not in a chain.
template <class T, int PaddedN>
bool favours_two_ended(const shape& sizes, const device_traits& device) {
  const extent size = extent_of(sizes);
  if (cholesky_layout<T, two_ended_n<PaddedN>, true>::resident_bytes(size) > device.shared_limit)
    return false;
  if (PaddedN <= 8) {
    const bool has_few_steps = PaddedN == 8 && sizeof(T) == sizeof(float) && size.knots <= 16;
    return has_few_steps && sizes.batch > std::size_t{4} * device.multiprocessors;
  }
  const int reductions =
      std::min(blocks_that_fit(cholesky_layout<T, PaddedN>::resident_bytes(size), device), 2);
  if (reductions == 0)
    return spare_blocks(sizes, device) < 2 || size.knots < device.tuning.lanes.knots_worth_a_grid;
  return sizes.batch > static_cast<std::size_t>(reductions) * device.multiprocessors;
}

template <class T>
struct cluster_choice {
  kernel_choice<T> kernel;
  std::size_t waves;  // The turns in which the device takes the batch.
};

// Of the clusters that can run the shape in the fewest waves, the one with the shortest chunks.
template <class T, int PaddedN>
std::optional<cluster_choice<T>> best_cluster(const shape& sizes, bool keeps_factors,
                                              const device_traits& device) {
  using body = cluster_cholesky<T, PaddedN>;
  const extent size = extent_of(sizes);
  std::optional<cluster_choice<T>> best;
  for (chunk_places places{chunk_places::min_levels, 0}; places.length() < size.knots; ++places.levels) {
    const int blocks = ceil_div(size.knots, places.length());
    if (blocks > max_cluster_blocks || sizes.batch * blocks > shape::max_batch) continue;
    kernel_choice<T> choice{solver_kernel<T, body>, path::cluster, body::threads,
                            body::shared_bytes(size, places),
                            "the factor fits in the shared memory of a cluster, with " +
                                std::to_string(places.length()) + " knots a block"};
    choice.work.blocks_per_system = blocks;
    choice.work.chunk_levels = places.levels;
    if (keeps_factors) choice.factor_elements = blocks * body::factor_elements(size, places);
    const auto at_once = static_cast<std::size_t>(choice.systems_at_once(device));
    if (at_once > 0 && (!best || ceil_div(sizes.batch, at_once) < best->waves))
      best = {choice, ceil_div(sizes.batch, at_once)};
    if (best && best->waves == 1) break;
  }
  return best;
}

// A cluster shortens the levels that crowd one block, and keeps a long factor on chip.
template <class T, int PaddedN>
bool favours_cluster(const cluster_choice<T>& split, const shape& sizes, const device_traits& device) {
  using layout = cholesky_layout<T, PaddedN>;
  const extent size = extent_of(sizes);
  if (layout::resident_bytes(size) <= device.shared_limit) {
    const auto shed = static_cast<std::size_t>(size.knots - (1 << split.kernel.work.chunk_levels));
    return split.waves == 1 &&
           shed * 3 * PaddedN * PaddedN * sizeof(T) > device.tuning.lanes.worth_the_messages;
  }
  const auto waves_of_blocks = ceil_div<std::size_t>(sizes.batch, std::max(device.multiprocessors, 1));
  if (favours_two_ended<T, PaddedN>(sizes, device)) return split.waves <= 2 * waves_of_blocks;
  // The narrowest factors are as fast from the cache, where several blocks share a multiprocessor.
  return PaddedN * sizeof(T) > 16 || split.waves <= 4 ||
         layout::factor_elements(size) + layout::vector_elements(size) > lean_elements(sizes);
}

template <class T, int PaddedN>
std::optional<kernel_choice<T>> choose_one_block(const shape& sizes, const options& choices,
                                                 const device_traits& device) {
  using layout = cholesky_layout<T, PaddedN>;
  const extent size = extent_of(sizes);
  const std::size_t needed = layout::resident_bytes(size);
  if (needed > device.shared_limit) {
    if (choices.path == path::automatic) return std::nullopt;
    throw_path_error(path::resident, shortfall("the factor and the vectors", needed, device));
  }
  // In a batch that fills the device, two blocks of half the threads hide each other's latency.
  const bool shares_multiprocessor = spare_blocks(sizes, device) == 0 && blocks_that_fit(needed, device) >= 2;
  kernel_choice<T> choice{
      solver_kernel<T, resident_cholesky<T, PaddedN>>, path::resident,
      block::detail::factor_threads(PaddedN, size.knots, layout::threads / (shares_multiprocessor ? 2 : 1)),
      needed,
      "the factor fits in shared memory, in the kernel for up to " + std::to_string(PaddedN) + " states"};
  if (choices.keep_factors) choice.factor_elements = layout::factor_elements(size);
  return choice;
}

// A path that has the factor in shared memory, if one is asked for, or fits where the choice is free.
template <class T, int PaddedN, path Path>
std::optional<kernel_choice<T>> choose_on_chip(const shape& sizes, const options& choices,
                                               const device_traits& device) {
  const bool automatic = choices.path == path::automatic;
  if constexpr (has_path(Path, path::cluster)) {
    if (automatic || choices.path == path::cluster) {
      const auto split = best_cluster<T, PaddedN>(sizes, choices.keep_factors, device);
      if (split && (!automatic || favours_cluster<T, PaddedN>(*split, sizes, device))) return split->kernel;
      if (!automatic) {
        throw_path_error(
            path::cluster,
            sizes.knots <= chunk_places::shortest
                ? "a system of up to " + std::to_string(chunk_places::shortest) + " knots is not split"
                : "no cluster of this device holds the factor, or the code is for an architecture "
                  "before sm_90");
      }
    }
  }
  if constexpr (has_path(Path, path::two_ended)) {
    if (choices.path == path::two_ended || (automatic && favours_two_ended<T, PaddedN>(sizes, device)))
      return choose_two_ended<T, PaddedN>(sizes, choices, device);
  }
  if constexpr (has_path(Path, path::resident)) {
    if (automatic || choices.path == path::resident)
      return choose_one_block<T, PaddedN>(sizes, choices, device);
  }
  return std::nullopt;
}

}  // namespace residua::batched::detail
