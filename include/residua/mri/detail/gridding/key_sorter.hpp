// Sorting on the host. key_sorter.cuh adds the device.
#pragma once

#include <algorithm>
#include <cstddef>

#include <residua/runtime/coherence.hpp>

namespace residua::detail {

/// Sorts `count` keys that differ only below `end_bit`, and that ascend already in the bits below
/// `begin_bit`.
template <class Key, class Side>
class key_sorter;

template <class Key>
class key_sorter<Key, host_t> {
 public:
  key_sorter(std::size_t count, int /*begin_bit*/, int /*end_bit*/, host_t /*side*/) : count_(count) {}

  [[nodiscard]] std::size_t bytes() const noexcept { return 0; }

  void sort(const Key* keys, Key* sorted, host_t /*side*/) const {
    std::sort(sorted, std::copy_n(keys, count_, sorted));
  }

 private:
  std::size_t count_;
};

}  // namespace residua::detail
