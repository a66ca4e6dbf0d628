// The names of the lowerings, a target that has only some of them, and one for several columns.
#pragma once

#include <array>
#include <cstddef>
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

/// The most that `in_columns` takes.
inline constexpr std::size_t max_columns = 256;

/// A target on which a launch runs the program once for each of several columns, in lockstep, so that they
/// share their passes over the operators. Each of the caller's vectors and logs is cut into that many equal
/// parts, and the parameters hold for all. `Target` is `on_host`, `on_device` or an `on_device_with`.
template <class Target>
class in_columns : public Target {
 public:
  /// Throws `usage_error` unless there are from 1 to `max_columns`.
  in_columns(std::size_t count, const Target& side) : Target(side), count_(count) {
    if (count == 0 || count > max_columns) {
      throw usage_error("in_columns: there must be from 1 to " + std::to_string(max_columns) +
                        " columns, not " + std::to_string(count));
    }
  }

  /// How many.
  [[nodiscard]] std::size_t columns() const noexcept { return count_; }

 private:
  std::size_t count_;
};

}  // namespace residua
