// The names of the lowerings, and a target that has only some of them.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include <residua/runtime/error.hpp>
#include <residua/runtime/side.hpp>

namespace residua {

/// The enumerator's name, such as "graph_loop".
constexpr const char* to_string(lowering form) {
  constexpr std::array names{"automatic", "host", "graph_loop", "gated", "persistent"};
  return names.at(static_cast<std::size_t>(form));
}

/// The inverse of `to_string`. Throws `usage_error` for any other name.
inline lowering lowering_named(std::string_view name) {
  std::string known;
  for (const lowering form :
       {lowering::automatic, lowering::host, lowering::graph_loop, lowering::gated, lowering::persistent}) {
    if (name == to_string(form)) return form;
    known += (known.empty() ? "" : ", ") + std::string(to_string(form));
  }
  throw usage_error("no lowering is named \"" + std::string(name) + "\"; the names are " + known);
}

/// `on_device` with the kernels of these lowerings alone, which compiles faster. `automatic` chooses among
/// them, and another is refused. Write `on_device_with<lowering::graph_loop>{on_device{stream}}`.
template <lowering... Forms>
struct on_device_with : on_device {
  static_assert(sizeof...(Forms) > 0 &&
                    ((Forms != residua::lowering::automatic && Forms != residua::lowering::host) && ...),
                "on_device_with takes one or more of graph_loop, gated and persistent");
};

}  // namespace residua
