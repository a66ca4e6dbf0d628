// Equal pieces of one allocation. Each starts on a cache line, so no register straddles two and no two
// threads share one.
#pragma once

#include <algorithm>
#include <cstddef>

#include <residua/batched/detail/cpu/dense/simd.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/side.hpp>

namespace residua::batched::detail {

// They start out as zero.
template <class T>
class aligned_rooms {
 public:
  aligned_rooms() = default;
  aligned_rooms(std::size_t rooms, std::size_t elements, on_host side = {})
      : pitch_((elements + line - 1) / line * line), elements_(rooms * pitch_, side) {
    std::fill_n(elements_.data(), elements_.size(), T(0));
  }

  [[nodiscard]] T* operator[](std::size_t room) { return elements_.data() + room * pitch_; }
  [[nodiscard]] std::size_t bytes() const { return elements_.bytes(); }

 private:
  static constexpr std::size_t line = max_simd_bytes / sizeof(T);

  std::size_t pitch_ = 0;
  residua::detail::buffer<T> elements_;
};

}  // namespace residua::batched::detail
