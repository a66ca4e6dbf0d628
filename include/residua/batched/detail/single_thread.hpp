// The team of one CPU thread, for the steps that are written for any team.
#pragma once

#include <residua/block/detail/reduction_order.hpp>
#include <residua/core/annotations.hpp>

namespace residua::batched::detail {

struct single_thread {
  static constexpr int rank = 0;
  static constexpr int size = 1;

  static RESIDUA_HOST_DEVICE void sync() {}
  static RESIDUA_HOST_DEVICE single_thread own_block() { return {}; }
  static RESIDUA_HOST_DEVICE int block() { return 0; }
  static RESIDUA_HOST_DEVICE int blocks() { return 1; }
  static RESIDUA_HOST_DEVICE int levels_per_stage() { return block::detail::reduction_order::one_stage; }
  static RESIDUA_HOST_DEVICE void sync_blocks() {}
};

}  // namespace residua::batched::detail
