// Workspaces from the allocator of the caller's array library.
#pragma once

#include <nanobind/stl/optional.h>

#include <cstddef>
#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <utility>

#include "arrays.hpp"

namespace binding {

/// Takes a number of bytes, and returns an array of that size, which is dropped to free them.
using allocator = std::optional<nb::callable>;

/// The GIL need be held only to make and destroy it.
class callers_memory final : public std::pmr::memory_resource {
 public:
  explicit callers_memory(allocator allocate) : allocate_(std::move(allocate)) {}

  /// Null, for the library's own memory, where `allocate` is None.
  [[nodiscard]] memory_resource* get() { return allocate_ ? this : nullptr; }

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    const nb::gil_scoped_acquire gil;
    std::size_t room = bytes + alignment;
    auto array = nb::cast<output>(allocate_.value()(room), false);
    void* start = array.data();
    std::align(alignment, bytes, start, room);
    arrays_.emplace(start, std::move(array));
    return start;
  }

  void do_deallocate(void* start, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    const nb::gil_scoped_acquire gil;
    arrays_.erase(start);
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  allocator allocate_;
  std::map<void*, output> arrays_;
};

}  // namespace binding
