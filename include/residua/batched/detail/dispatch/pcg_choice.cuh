// Chooses a PCG kernel. On chip is several times faster than streaming, so it is tried first, whatever the
// batch.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <residua/batched/detail/dispatch/kernel_choice.cuh>
#include <residua/batched/detail/dispatch/knot_tiers.hpp>
#include <residua/batched/detail/kernels/pcg_kernels.cuh>
#include <residua/batched/problem.hpp>

namespace residua::batched::detail {

template <int StateSize>
using resident_sizes = compiled_sizes<StateSize, 2, 4, 6, 8, 12, 14, 16, 20, 24, 32>;
template <int StateSize>
using cluster_sizes = compiled_sizes<StateSize, 4, 6, 8, 12, 14, 16, 20, 24, 36, 48, 64>;

// The kernel whose blocks hold up to `Knots` knots of `StateSize` states, if that can run the shape.
template <class T, bool Clustered, int StateSize, int Knots>
std::optional<kernel_choice<T>> on_chip_tier(const shape& sizes, const device_traits& device) {
  if constexpr (Knots == 0) {
    return std::nullopt;
  } else {
    using planned =
        block::detail::best_plan<T, StateSize, Knots, 0, planned_shared_bytes, /*MayPrefetch=*/true>;
    using body = std::conditional_t<Clustered, cluster_pcg<T, typename planned::type>,
                                    resident_pcg<T, typename planned::type>>;
    constexpr block::detail::resident_plan plan = planned::value;
    const extent size = extent_of(sizes);
    const int min_blocks = Clustered ? std::max(ceil_div(size.knots, Knots), 2) : 1;
    const int knots = ceil_div(size.knots, min_blocks);
    if (size.state_size > StateSize || knots > Knots || min_blocks > max_cluster_blocks) return std::nullopt;

    kernel_choice<T> choice{solver_kernel<T, body>, Clustered ? path::cluster : path::resident,
                            plan.warps_for(knots) * block::detail::warp_size,
                            plan.scratch_bytes(knots) + (Clustered ? sizeof(cluster_inbox<T>) : 0)};
    choice.work.blocks_per_system = ceil_div(size.knots, knots);
    choice.work.knots_per_block = knots;
    choice.reason = std::string("both matrices fit in ") +
                    (plan.shared_vecs() == 0 ? "registers" : "registers and shared memory") +
                    ", in the kernel for up to " + std::to_string(Knots) + " knots of " +
                    std::to_string(StateSize) + " states a block";
    if (choice.shared_bytes > device.shared_limit) return std::nullopt;
    choice.prefetch_bytes =
        plan.prefetch_bytes(knots, device.shared_limit - (Clustered ? sizeof(cluster_inbox<T>) : 0));
    choice.shared_bytes += choice.prefetch_bytes;
    if (Clustered && (sizes.batch * choice.work.blocks_per_system > shape::max_batch ||
                      choice.systems_at_once(device) == 0)) {
      return std::nullopt;
    }
    return choice;
  }
}

template <class T, class... Candidates>
std::optional<kernel_choice<T>> first_that_fits(const shape& sizes, const device_traits& device,
                                                Candidates... candidates) {
  for (const auto candidate : {candidates...}) {
    if (auto choice = candidate(sizes, device)) return choice;
  }
  return std::nullopt;
}

// The next tier has larger tiles in fewer threads. That is slower for one system, but where the batch runs in
// waves, twice the systems on a multiprocessor hide each other's barriers.
template <class T>
kernel_choice<T> for_batch(const kernel_choice<T>& first, kernel_choice<T> next, const shape& sizes,
                           const device_traits& device) {
  const int at_once = first.systems_at_once(device);
  if (std::cmp_less_equal(sizes.batch, at_once)) return first;
  next.shared_bytes -= std::exchange(next.prefetch_bytes, 0);
  const int next_at_once = next.systems_at_once(device);
  const bool overflows =
      next.shared_bytes * next_at_once > device.tuning.pcg.much_overflow * device.multiprocessors;
  return next_at_once >= 2 * at_once && !overflows ? next : first;
}

template <class T, int StateSize>
std::optional<kernel_choice<T>> in_one_block(const shape& sizes, const device_traits& device) {
  constexpr auto tiers = knot_tiers(sizeof(T), StateSize);
  std::optional<kernel_choice<T>> first;
  for (const auto tier :
       {on_chip_tier<T, false, StateSize, tiers[0]>, on_chip_tier<T, false, StateSize, tiers[1]>,
        on_chip_tier<T, false, StateSize, tiers[2]>, on_chip_tier<T, false, StateSize, tiers[3]>}) {
    const auto choice = tier(sizes, device);
    if (first && choice) return for_batch(*first, *choice, sizes, device);
    if (choice) first = choice;
  }
  return first;
}

template <class T, int StateSize>
std::optional<kernel_choice<T>> in_a_cluster(const shape& sizes, const device_traits& device) {
  constexpr auto tiers = cluster_tiers(sizeof(T), StateSize);
  return first_that_fits<T>(sizes, device, on_chip_tier<T, true, StateSize, tiers[0]>,
                            on_chip_tier<T, true, StateSize, tiers[1]>);
}

template <class T, int... StateSizes>
std::optional<kernel_choice<T>> choose_resident(std::integer_sequence<int, StateSizes...> /*compiled*/,
                                                const shape& sizes, const device_traits& device) {
  auto choice = first_that_fits<T>(sizes, device, in_one_block<T, StateSizes>...);
  if (choice) choice->work.wave = static_cast<unsigned>(choice->systems_at_once(device));
  return choice;
}

template <class T, int... StateSizes>
std::optional<kernel_choice<T>> choose_cluster(std::integer_sequence<int, StateSizes...> /*compiled*/,
                                               const shape& sizes, const device_traits& device) {
  return first_that_fits<T>(sizes, device, in_a_cluster<T, StateSizes>...);
}

// The streamed kernel whose tiling suits states of about `StateSize`, on up to `max_blocks` blocks if on a
// grid.
template <class T, int StateSize, bool OnGrid>
kernel_choice<T> streamed_like(extent size, int max_blocks) {
  // With sizes known only at run time each row's address takes registers, which 1024 threads cannot spare.
  using base = block::detail::tiling_for<T, StateSize>;
  using tiling =
      block::detail::tiling<base::rows, base::lanes,
                            OnGrid || base::rows <= 2 ? base::columns : std::min(base::columns, 2)>;
  using body = streamed_pcg<T, tiling, OnGrid>;
  constexpr std::int64_t warp = block::detail::warp_size;
  const std::int64_t lanes =
      std::int64_t{size.knots} * ceil_div(size.state_size, tiling::rows) * tiling::lanes;
  const std::int64_t blocks = std::min<std::int64_t>(ceil_div<std::int64_t>(lanes, 8 * warp), max_blocks);
  const auto threads =
      static_cast<int>(std::min<std::int64_t>(ceil_div(lanes, blocks * warp) * warp, body::threads));
  kernel_choice<T> choice{solver_kernel<T, body>, OnGrid ? path::grid : path::streamed, threads,
                          partial_elements * sizeof(T)};
  choice.work.blocks_per_system = static_cast<int>(blocks);
  return choice;
}

template <class T, std::uint32_t StateSize, bool OnGrid>
kernel_choice<T> choose_streamed(extent size, int max_blocks) {
  if constexpr (StateSize != dynamic_size) {
    return streamed_like<T, StateSize, OnGrid>(size, max_blocks);
  } else {
    if (size.state_size <= 4) return streamed_like<T, 4, OnGrid>(size, max_blocks);
    if (size.state_size <= 8) return streamed_like<T, 8, OnGrid>(size, max_blocks);
    return size.state_size <= 16 ? streamed_like<T, 14, OnGrid>(size, max_blocks)
                                 : streamed_like<T, 36, OnGrid>(size, max_blocks);
  }
}

// A block whose tiles overflow far into shared memory is slow to load and to read them, and one of very many
// warps is slow to sum, so idle multiprocessors help.
template <class T>
bool favours_cluster(const kernel_choice<T>& alone, const kernel_choice<T>& split, const shape& sizes,
                     const device_traits& device) {
  const bool is_crowded =
      (alone.prefetch_bytes == 0 && alone.shared_bytes > device.tuning.pcg.much_overflow) ||
      alone.threads > device.tuning.pcg.many_threads;
  return is_crowded && split.work.blocks_per_system <= spare_blocks(sizes, device);
}

// Of S and Pinv, for one system.
template <class T>
std::size_t matrix_bytes(const shape& sizes) {
  return 2 * sizes.matrix_elements() * sizeof(T);
}

// `off_chip` says why the matrices are not on chip.
template <class T, std::uint32_t StateSize>
kernel_choice<T> choose_off_chip(const shape& sizes, path wanted, const std::string& off_chip,
                                 const device_traits& device) {
  const std::size_t vector_elements = block::detail::streamed_vectors * sizes.unknowns();
  if (wanted == path::grid || (wanted == path::automatic && spare_blocks(sizes, device) > 1 &&
                               matrix_bytes<T>(sizes) > device.tuning.pcg.worth_a_grid)) {
    require_spare_blocks(sizes, device);
    kernel_choice<T> choice =
        choose_streamed<T, StateSize, true>(extent_of(sizes), spare_blocks(sizes, device));
    choice.vector_elements = vector_elements;
    choice.reason = off_chip + ", and the batch leaves multiprocessors to spare";
    return choice;
  }

  kernel_choice<T> choice = choose_streamed<T, StateSize, false>(extent_of(sizes), 1);
  const std::size_t needed = choice.shared_bytes + vector_elements * sizeof(T);
  if (wanted != path::spilled && needed <= device.shared_limit) {
    choice.shared_bytes = needed;
    choice.reason = off_chip;
    return choice;
  }
  choice.path = path::spilled;
  choice.vector_elements = vector_elements;
  choice.reason = shortfall("the vectors", needed, device);
  if (wanted == path::streamed) throw_path_error(wanted, choice.reason);
  return choice;
}

template <class T, std::uint32_t StateSize, path Path = path::automatic>
kernel_choice<T> choose_pcg(const shape& sizes, path wanted, const device_traits& device) {
  if (wanted == path::two_ended) throw_path_error(wanted, "only method::cholesky has it");
  const bool automatic = wanted == path::automatic;
  std::string off_chip = "no kernel holds the matrices (" + std::to_string(matrix_bytes<T>(sizes)) +
                         " bytes) on this device's chip";
  const bool can_split = sizes.knots > 1;  // A cluster of one block may not send messages, even to itself.
  if (wanted == path::cluster && !can_split) throw_path_error(wanted, "a system of one knot cannot be split");
  std::optional<kernel_choice<T>> alone, split;
  if constexpr (has_path(Path, path::resident)) {
    if (automatic || wanted == path::resident)
      alone = choose_resident<T>(resident_sizes<StateSize>{}, sizes, device);
  }
  if constexpr (has_path(Path, path::cluster)) {
    if (can_split && (automatic || wanted == path::cluster))
      split = choose_cluster<T>(cluster_sizes<StateSize>{}, sizes, device);
  }
  const auto& on_chip = !alone || (split && favours_cluster(*alone, *split, sizes, device)) ? split : alone;
  // A cluster pads the narrowest states fourfold, which only multiprocessors to spare make up for.
  const bool too_padded = automatic && !alone && split && StateSize == dynamic_size &&
                          sizes.state_size <= 2 &&
                          split->work.blocks_per_system > spare_blocks(sizes, device);
  if (on_chip && !too_padded) return *on_chip;
  if (too_padded) off_chip = "only a cluster holds the matrices on chip, and it would pad states this narrow";
  if constexpr (Path != path::resident && Path != path::cluster) {
    if (wanted != path::resident && wanted != path::cluster)
      return choose_off_chip<T, StateSize>(sizes, wanted, off_chip, device);
  }
  throw_path_error(wanted, off_chip + " in that way");
}

}  // namespace residua::batched::detail
