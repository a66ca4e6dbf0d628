// Which solver kernel runs a shape on a device, and why.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include <residua/batched/detail/batch_view.hpp>
#include <residua/batched/detail/kernels.cuh>
#include <residua/batched/detail/knot_tiers.hpp>
#include <residua/batched/detail/validation.hpp>
#include <residua/batched/problem.hpp>

namespace residua::batched::detail {

template <class T>
struct kernel_choice {
  void (*kernel)(batch_view<T>, T*);
  batched::path path;
  int threads;
  std::size_t shared_bytes;
  std::string reason;
};

// A run-time state size is padded to the first of these that holds it.
using resident_sizes = std::integer_sequence<int, 4, 6, 8, 12, 14, 16, 20, 24, 32>;

template <class T, int StateSize, int Knots>
std::optional<kernel_choice<T>> resident_tier(extent size, std::size_t shared_limit) {
  if constexpr (Knots > 0) {
    using planned = block::detail::best_plan<T, StateSize, Knots, 0, planned_shared_bytes>;
    constexpr block::detail::resident_plan plan = planned::value;
    if (size.state_size <= StateSize && size.knots <= Knots &&
        plan.scratch_bytes(size.knots) <= shared_limit) {
      return kernel_choice<T>{resident_kernel<T, typename planned::type>, path::resident,
                              plan.warps_for(size.knots) * block::detail::warp_size,
                              plan.scratch_bytes(size.knots),
                              std::string("both matrices fit in ") +
                                  (plan.shared_packets() == 0 ? "registers" : "registers and shared memory") +
                                  ", in the kernel for up to " + std::to_string(Knots) + " knots of " +
                                  std::to_string(StateSize) + " states"};
    }
  }
  return std::nullopt;
}

template <class T, int StateSize>
std::optional<kernel_choice<T>> resident_tiers(extent size, std::size_t shared_limit) {
  constexpr auto tiers = knot_tiers(sizeof(T), StateSize);
  for (const auto tier : {resident_tier<T, StateSize, tiers[0]>, resident_tier<T, StateSize, tiers[1]>,
                          resident_tier<T, StateSize, tiers[2]>, resident_tier<T, StateSize, tiers[3]>}) {
    if (auto choice = tier(size, shared_limit)) return choice;
  }
  return std::nullopt;
}

template <class T, int... StateSizes>
std::optional<kernel_choice<T>> choose_resident(std::integer_sequence<int, StateSizes...> /*sizes*/,
                                                extent size, std::size_t shared_limit) {
  for (const auto tiers : {resident_tiers<T, StateSizes>...}) {
    if (auto choice = tiers(size, shared_limit)) return choice;
  }
  return std::nullopt;
}

// The streamed kernel whose tiling suits states of about `StateSize`.
template <class T, int StateSize>
kernel_choice<T> streamed_like(extent size) {
  // With sizes known only at run time, each row's address takes registers, which leaves fewer for loads.
  using base = block::detail::tiling_for<T, StateSize>;
  using tiling = block::detail::tiling<base::rows, base::lanes,
                                       base::rows <= 2 ? base::columns : std::min(base::columns, 2)>;
  constexpr int warp = block::detail::warp_size;
  const std::int64_t lanes =
      std::int64_t{size.knots} * ceil_div(size.state_size, tiling::rows) * tiling::lanes;
  const auto threads = static_cast<int>(std::min<std::int64_t>(lanes, block::detail::most_threads));
  return {streamed_kernel<T, tiling>,
          path::streamed,
          ceil_div(threads, warp) * warp,
          streamed_slots * sizeof(T),
          {}};
}

template <class T, std::uint32_t StateSize>
kernel_choice<T> choose_streamed(extent size) {
  if constexpr (StateSize != dynamic_size) {
    return streamed_like<T, StateSize>(size);
  } else {
    if (size.state_size <= 4) return streamed_like<T, 4>(size);
    if (size.state_size <= 8) return streamed_like<T, 8>(size);
    return size.state_size <= 16 ? streamed_like<T, 14>(size) : streamed_like<T, 36>(size);
  }
}

template <class T, std::uint32_t StateSize>
kernel_choice<T> choose_kernel(const shape& sizes, path wanted, std::size_t shared_limit) {
  const extent size = extent_of(sizes);
  const std::string matrices = "the matrices (" + std::to_string(2 * sizes.matrix_elements() * sizeof(T)) +
                               " bytes) fit no kernel's registers and " + std::to_string(shared_limit) +
                               " bytes of shared memory";
  if (wanted == path::automatic || wanted == path::resident) {
    using compiled =
        std::conditional_t<StateSize == dynamic_size, resident_sizes, std::integer_sequence<int, StateSize>>;
    if (auto choice = choose_resident<T>(compiled{}, size, shared_limit)) return *std::move(choice);
    if (wanted == path::resident) refuse("the resident path was asked for, but " + matrices);
  }

  kernel_choice<T> choice = choose_streamed<T, StateSize>(size);
  const std::size_t needed =
      choice.shared_bytes + block::detail::streamed_vectors * sizes.unknowns() * sizeof(T);
  const std::string vectors = "the vectors need " + std::to_string(needed) +
                              " bytes of shared memory and the device has " + std::to_string(shared_limit);
  if (wanted == path::streamed && needed > shared_limit)
    refuse("the streamed path was asked for, but " + vectors);
  if (wanted == path::spilled || needed > shared_limit) {
    choice.path = path::spilled;
    choice.reason = vectors;
  } else {
    choice.shared_bytes = needed;
    choice.reason = matrices;
  }
  if (wanted != path::automatic) choice.reason = "it was asked for";
  return choice;
}

}  // namespace residua::batched::detail
