// The test of `on_host::cancel`.
#pragma once

#include <atomic>

#include <residua/runtime/error.hpp>
#include <residua/runtime/side.hpp>

namespace residua::detail {

inline void throw_if_cancelled(const on_host& side) {
  if (side.cancel != nullptr && side.cancel->load(std::memory_order_relaxed)) throw cancelled();
}

}  // namespace residua::detail
