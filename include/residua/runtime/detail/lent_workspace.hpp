// The bytes that a caller has lent to a batched solver, and the checks of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <string>

#include <residua/runtime/backend.hpp>
#include <residua/runtime/detail/host_can_read.hpp>
#include <residua/runtime/detail/overlap.hpp>
#include <residua/runtime/error.hpp>

namespace residua::detail {

// What lent bytes hold.
enum class contents : bool { junk, factors };

class lent_workspace {
 public:
  // That of the kernels' widest loads. An array library may give no more.
  static constexpr std::size_t alignment = 16;

  // Errors begin with `owner`. Unless the solver `borrows`, it refuses any loan and needs none.
  lent_workspace(const char* owner, bool borrows, backend side)
      : owner_(owner), borrows_(borrows), side_(side) {}

  // A refusal ends the last loan too. Whether a GPU can reach the bytes is checked with a call's arrays.
  void accept(cuda::std::span<std::byte> bytes, std::size_t needed) {
    in_use_ = {};
    if (!borrows_) refuse("it was not planned with borrows_workspace");
    if (bytes.size() < needed) {
      refuse("the workspace has " + std::to_string(bytes.size()) + " bytes, but it needs " +
             std::to_string(needed));
    }
    if (needed == 0) return;
    if (reinterpret_cast<std::uintptr_t>(bytes.data()) % alignment != 0)
      refuse("the workspace is not aligned to " + std::to_string(alignment) + " bytes");
    if (side_ == backend::cpu && !host_can_read(bytes.data()))
      refuse("the workspace points to memory that the CPU cannot reach, such as a device's");
    in_use_ = bytes.first(needed);
  }

  [[nodiscard]] bool borrows() const { return borrows_; }

  void require(std::size_t needed) const {
    if (borrows_ && in_use_.size() < needed)
      refuse("it borrows its workspace, so use_workspace must come first");
  }

  void require_apart(const char* name, const void* data, std::size_t bytes) const {
    if (bytes_overlap(in_use_.data(), in_use_.size(), data, bytes))
      refuse(std::string("the workspace overlaps ") + name);
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const { throw usage_error(owner_ + (": " + cause)); }

  const char* owner_;
  bool borrows_;
  backend side_;
  cuda::std::span<std::byte> in_use_;
};

}  // namespace residua::detail
