// The kernel that runs a shape on a device, with what it needs and why it was chosen.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include <residua/batched/detail/batch_view.hpp>
#include <residua/batched/detail/dispatch/device.cuh>
#include <residua/batched/detail/kernels/block_work.cuh>
#include <residua/batched/detail/validation.hpp>
#include <residua/batched/problem.hpp>

namespace residua::batched::detail {

constexpr const char* name_of(path which) {
  constexpr const char* names[] = {"automatic", "resident", "streamed", "spilled",
                                   "cluster",   "grid",     "two_ended"};
  return names[static_cast<int>(which)];
}

[[noreturn]] inline void throw_path_error(path wanted, const std::string& cause) {
  throw_usage_error(std::string("the ") + name_of(wanted) + " path was asked for, but " + cause);
}

// Whether a solver with `named` in its type can take that path.
constexpr bool has_path(path named, path which) { return named == path::automatic || named == which; }

template <class T>
struct kernel_choice {
  void (*kernel)(batch_view<T>, block_work<T>);
  batched::path path;
  int threads;
  std::size_t shared_bytes;
  std::string reason{};
  block_work<T> work{};             // Its workspaces and `prefetches` are still to be set.
  std::size_t vector_elements = 0;  // For each system.
  std::size_t factor_elements = 0;
  std::size_t message_elements = 0;
  int threads_for_one_system = 0;  // Where a launch for a lone matrix can use more than `threads`.
  std::size_t prefetch_bytes = 0;  // The part of `shared_bytes` that only `work.prefetches` needs.

  [[nodiscard]] launch_shape launch(std::size_t batch) const {
    return {static_cast<unsigned>(batch * work.blocks_per_system), static_cast<unsigned>(threads),
            shared_bytes, static_cast<unsigned>(path == path::cluster ? work.blocks_per_system : 0),
            path == path::grid};
  }

  // For any path but the grid. It is 0 if the device cannot run the kernel.
  [[nodiscard]] int systems_at_once(const device_traits& device) const {
    if (shared_bytes > device.shared_limit) return 0;
    return device.at_once(reinterpret_cast<const void*>(kernel), launch(1));
  }
};

// The sizes that kernels are compiled for: a run-time size is padded to the first of `Usual` that holds it.
template <int StateSize, int... Usual>
using compiled_sizes = std::conditional_t<StateSize == dynamic_size, std::integer_sequence<int, Usual...>,
                                          std::integer_sequence<int, StateSize>>;

// The most blocks that each system can have, with one block to a multiprocessor so that all surely run at
// once.
inline int spare_blocks(const shape& sizes, const device_traits& device) {
  return static_cast<int>(device.multiprocessors / std::max<std::size_t>(sizes.batch, 1));
}

// A system's workspace is *lean* up to this many elements of the factor's type. Padding and messages can take
// more, and a lean choice is then preferred to one that is a little faster.
inline std::size_t lean_elements(const shape& sizes) { return 2 * sizes.matrix_elements(); }

// A multiprocessor keeps this much shared memory for each block, and hands out the rest in pieces.
inline constexpr std::size_t reserved_shared_bytes = 1024;
inline constexpr std::size_t shared_piece_bytes = 128;

// How many blocks of that much shared memory a multiprocessor holds.
inline int blocks_that_fit(std::size_t shared_bytes, const device_traits& device) {
  const std::size_t taken =
      ceil_div(shared_bytes, shared_piece_bytes) * shared_piece_bytes + reserved_shared_bytes;
  return static_cast<int>((device.shared_limit + reserved_shared_bytes) / taken);
}

// The converse: what each of that many may take.
inline std::size_t shared_bytes_for(int blocks, const device_traits& device) {
  const std::size_t share = (device.shared_limit + reserved_shared_bytes) / static_cast<std::size_t>(blocks);
  return share / shared_piece_bytes * shared_piece_bytes - reserved_shared_bytes;
}

inline void require_spare_blocks(const shape& sizes, const device_traits& device) {
  if (spare_blocks(sizes, device) > 0) return;
  throw_path_error(path::grid, "the device runs " + std::to_string(device.multiprocessors) +
                                   " cooperating blocks, too few for " + describe(sizes));
}

inline std::string shortfall(const char* what, std::size_t needed, const device_traits& device) {
  return what + (" need " + std::to_string(needed)) + " bytes of shared memory and the device has " +
         std::to_string(device.shared_limit);
}

}  // namespace residua::batched::detail
