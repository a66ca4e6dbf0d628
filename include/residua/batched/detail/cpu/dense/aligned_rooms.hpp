// Equal pieces of one allocation. Each starts on a cache line, so no register straddles two and no two
// threads share one.
#pragma once

#include <algorithm>
#include <cstddef>

#include <residua/batched/detail/cpu/dense/simd.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/side.hpp>

namespace residua::batched::detail {

// Their own memory starts out as zero.
template <class T>
class aligned_rooms {
 public:
  aligned_rooms() = default;
  // Rooms that are `borrowed` have no memory until `place_at`, and are only as well aligned as that.
  aligned_rooms(std::size_t rooms, std::size_t elements, on_host side = {}, bool borrowed = false)
      : rooms_(rooms),
        pitch_(round_up(elements, line)),
        own_(borrowed ? 0 : rooms * pitch_, side),
        first_(own_.data()) {
    std::fill_n(own_.data(), own_.size(), T(0));
  }

  void place_at(std::byte* lent) { first_ = reinterpret_cast<T*>(lent); }
  void clear(std::size_t room) { std::fill_n((*this)[room], pitch_, T(0)); }

  [[nodiscard]] T* operator[](std::size_t room) { return first_ + room * pitch_; }
  [[nodiscard]] std::size_t bytes() const { return rooms_ * pitch_ * sizeof(T); }

 private:
  static constexpr int line = max_simd_bytes / sizeof(T);

  std::size_t rooms_ = 0;
  std::size_t pitch_ = 0;
  residua::detail::buffer<T> own_;
  T* first_ = nullptr;
};

}  // namespace residua::batched::detail
