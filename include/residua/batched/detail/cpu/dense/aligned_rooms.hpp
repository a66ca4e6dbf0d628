// Equal pieces of one allocation. Each starts on a cache line, so no register straddles two and no two
// threads share one.
#pragma once

#include <cstddef>
#include <vector>

#include <residua/batched/detail/cpu/dense/simd.hpp>

namespace residua::batched::detail {

template <class T>
class aligned_rooms {
 public:
  aligned_rooms() = default;
  aligned_rooms(std::size_t rooms, std::size_t elements)
      : lines_in_room_((elements * sizeof(T) + sizeof(line) - 1) / sizeof(line)),
        lines_(rooms * lines_in_room_) {}

  [[nodiscard]] T* operator[](std::size_t room) {
    return reinterpret_cast<T*>(lines_.data() + room * lines_in_room_);
  }
  [[nodiscard]] std::size_t bytes() const { return lines_.size() * sizeof(line); }

 private:
  struct alignas(max_simd_bytes) line {
    T elements[max_simd_bytes / sizeof(T)];
  };

  std::size_t lines_in_room_ = 0;
  std::vector<line> lines_;
};

}  // namespace residua::batched::detail
