// Where each block of the tile kernel has the parts of its memory.
//
// Shared memory holds some partial sums and the chain's scratch, and then as many of the other parts as fit.
// The rest lie in the block's share of a workspace.
#pragma once

#include <cstddef>

#include <residua/batched/detail/multi_block/chain_partition.hpp>

namespace residua::batched::detail {

struct memory_part {
  std::size_t offset = 0;  // In bytes, in shared memory or else in the share.
  std::size_t bytes = 0;
  bool is_on_chip = false;
};

// The parts are those of block/detail/tile/chain.cuh, and the vectors of refinement.
struct tile_memory {
  chain_partition chains;
  int factor_element_bytes = 0;
  bool keeps_factor = false;  // Then what is on chip of it has a copy at the end of the share.

  memory_part front, factor;     // Off chip, these are in `factors`.
  memory_part vectors, y, fill;  // And these in `vectors`.

  std::size_t shared_bytes = 0;
  std::size_t factors_pitch = 0;  // The bytes of each block's share.
  std::size_t vectors_pitch = 0;
  std::size_t messages_pitch = 0;
  std::size_t letter_bytes = 0;  // In a system's share of the messages, its outboxes follow these.
};

}  // namespace residua::batched::detail
