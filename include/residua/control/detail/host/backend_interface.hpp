// What a solver asks of the processor that it was planned for.
#pragma once

#include <cstddef>
#include <cstring>
#include <string>

#include <residua/control/detail/solve_member.hpp>
#include <residua/control/problem.hpp>
#include <residua/core/annotations.hpp>
#include <residua/runtime/detail/lent_workspace.hpp>
#include <residua/runtime/optional_stream.hpp>

namespace residua::control::detail {

using residua::detail::contents;

// The arguments of one call, which have been validated.
template <class T>
struct call {
  control::problem<T> problem;
  control::limits<T> limits;
  control::solution<T> solution;
  result<T>* results;
  settings<T> common;
  const settings<T>* own;  // For each member, or null.
  bool resolves;           // Only the linear terms of the problem count.

  // A result in double has a gap, which compute-sanitizer would find unwritten when the results are copied.
  RESIDUA_HOST_DEVICE void store(std::size_t index, const result<T>& found) const {
    results[index] = found;
    constexpr std::size_t gap = offsetof(result<T>, failed_knot) + sizeof(found.failed_knot);
    memset(reinterpret_cast<char*>(results + index) + gap, 0, offsetof(result<T>, cost) - gap);
  }

  // `storage` is the workspace's.
  template <class Workspace>
  [[nodiscard]] RESIDUA_HOST_DEVICE result<T> run(const Workspace& ws, double* storage,
                                                  std::size_t index) const {
    const settings<T> chosen = own != nullptr ? own[index] : common;
    return solve_member(ws, resolves ? task::resolve : task::solve, factor_state::in(storage), problem,
                        limits, solution, chosen, index);
  }
};

template <class T>
class backend_interface {
 public:
  virtual ~backend_interface() = default;

  // Only with `borrows_workspace`. There are `workspace_bytes()` of them, which is not 0.
  virtual void use_workspace(std::byte* lent, contents held) = 0;
  // The batch is not empty.
  virtual void run(const call<T>& arguments, optional_stream stream) = 0;
  [[nodiscard]] virtual std::string explain() const = 0;
  [[nodiscard]] virtual std::size_t workspace_bytes() const = 0;
};

inline std::string describe_order(int segments) {
  if (segments == 1) return "The Riccati recursion in the plain order";
  return "The Riccati recursion in " + std::to_string(segments) + " segments, joined in logarithmic depth";
}

}  // namespace residua::control::detail
