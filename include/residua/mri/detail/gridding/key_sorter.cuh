// Sorting on the device, in memory that was allocated beforehand.
#pragma once

#include <cstddef>
#include <cub/device/device_radix_sort.cuh>
#include <cuda/stream_ref>

#include <residua/mri/detail/gridding/key_sorter.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/error.hpp>

namespace residua::detail {

template <class Key>
class key_sorter<Key, cuda::stream_ref> {
 public:
  key_sorter(std::size_t count, int begin_bit, int end_bit, const call_side<cuda::stream_ref>& side)
      : count_(count), begin_bit_(begin_bit), end_bit_(end_bit) {
    std::size_t needed = 0;
    call_cub(nullptr, needed, nullptr, nullptr, nullptr);
    work_ = buffer<std::byte>(needed, side);
  }

  [[nodiscard]] std::size_t bytes() const noexcept { return work_.bytes(); }

  void sort(const Key* keys, Key* sorted, cuda::stream_ref stream) const {
    std::size_t available = work_.bytes();
    call_cub(work_.data(), available, keys, sorted, stream.get());
  }

 private:
  void call_cub(std::byte* work, std::size_t& work_bytes, const Key* keys, Key* sorted,
                cudaStream_t stream) const {
    check_cuda(
        cub::DeviceRadixSort::SortKeys(work, work_bytes, keys, sorted, count_, begin_bit_, end_bit_, stream),
        "sorting samples");
  }

  std::size_t count_;
  int begin_bit_;
  int end_bit_;
  buffer<std::byte> work_;
};

}  // namespace residua::detail
