// The measured constants of the lowerings, in one table for each architecture. Only an H100's have been
// measured, and every device gets those.
#pragma once

#include <cstddef>

namespace residua::program::detail {

struct device_facts {
  unsigned multiprocessors;
  std::size_t shared_limit;
  bool cooperative;  ///< Blocks can be launched to run at once.
};

/// These limits decide the kind of node that a launch becomes, and so what the caller may do with a graph
/// that has captured it. docs/programs.md promises that the size of the GPU has no part in that.
struct tuning {
  std::size_t one_block_threads;  ///< Beyond either, spreading the work gains more than grid barriers cost.
  std::size_t one_block_bytes;
  std::size_t persistent_bytes;  ///< Beyond this, separate kernels keep more memory requests in flight.
  /// Up to both, columns take a persistent kernel in turn: one that is bound by latency needs a quarter of
  /// the time of a graph.
  std::size_t columns_in_turn;
  std::size_t in_turn_bytes;
};

inline constexpr tuning h100_tuning{.one_block_threads = 3072,
                                    .one_block_bytes = 227 << 10,
                                    .persistent_bytes = 128 << 20,
                                    .columns_in_turn = 3,
                                    .in_turn_bytes = 32 << 20};

constexpr tuning tuning_for(const device_facts& /*device*/) { return h100_tuning; }

// The launch bounds are compiled into the kernels, so all tables share them.

/// More would leave each thread too few registers for the scalars.
inline constexpr unsigned persistent_threads = 512;
inline constexpr unsigned pass_threads = 256;
inline constexpr unsigned min_pass_blocks = 4;  ///< On a multiprocessor, like the next.
inline constexpr unsigned max_pass_blocks = 8;  ///< It bounds the number of partial sums.
/// For a product with several columns to a thread. With fewer registers its gathers wait for each other.
inline constexpr unsigned min_pack_blocks = 2;

}  // namespace residua::program::detail
