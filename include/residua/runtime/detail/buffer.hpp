// Working memory that a plan owns on one side.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <memory>
#include <string>
#include <vector>

#include <residua/runtime/detail/call_side.hpp>
#include <residua/runtime/detail/why_unreachable.hpp>

namespace residua::detail {

/// Memory that goes back to the resource, provided that `is_idle()` then holds.
template <class Test>
std::shared_ptr<void> borrow(std::pmr::memory_resource* resource, std::size_t bytes, Test is_idle) {
  constexpr std::size_t alignment = 256;  // As from cudaMalloc, on which cuBLAS and cuFFT rely.
  // The compiler takes the alignment for granted, and would drop the check.
  void* const volatile given = resource->allocate(bytes, alignment);
  if (given == nullptr) throw usage_error("the memory resource gave a null pointer");
  std::shared_ptr<void> memory(given, [=](void* held) {
    if (is_idle()) resource->deallocate(held, bytes, alignment);
  });
  if (reinterpret_cast<std::uintptr_t>(given) % alignment != 0)
    throw usage_error("the memory resource gave memory that is not aligned to 256 bytes");
  return memory;
}

inline std::shared_ptr<void> allocate(std::size_t bytes, on_host side) {
  return borrow(side.memory ? side.memory : std::pmr::new_delete_resource(), bytes, [] { return true; });
}

/// With `left_idle`, the caller waits for its own work, so the return to a resource need not.
inline std::shared_ptr<void> allocate(std::size_t bytes, const on_device& side, bool left_idle = false) {
  const relaxed_capture relaxed;
  const device_life life;
  if (side.memory == nullptr) {
    void* memory = nullptr;
    check_cuda(cudaMalloc(&memory, bytes), "allocating " + std::to_string(bytes) + " bytes on the device");
    return {memory, [=](void* held) { life.clean_up([held] { discard(cudaFree(held)); }); }};
  }
  if (cuda_memory::is_capturing(side))
    throw usage_error("a plan cannot take from a memory resource in a capture");
  // A pool hands memory on without a wait. So its last user may still be at work on the stream, and its next
  // must not meet the plan's kernels, on whichever stream they are.
  auto memory = borrow(side.memory, bytes, [=] {
    return left_idle || life.clean_up([] { cuda_memory::synchronize_device("returning a workspace"); });
  });
  if (const auto cause = why_unreachable(memory.get(), side))
    throw usage_error("the memory resource " + *cause);
  cuda_memory::synchronize(side);
  return memory;
}

/// Elements with no values, which copies share. The last waits for the device, so work in flight is safe.
template <class T>
class buffer {
 public:
  buffer() = default;
  template <class Side>
  buffer(std::size_t size, const Side& side) : size_(size) {
    if (size > PTRDIFF_MAX / sizeof(T))
      throw usage_error(std::to_string(size) + " elements do not fit in the address space");
    if (size > 0) memory_ = allocate(size * sizeof(T), in_full(side));
  }

  [[nodiscard]] T* data() const noexcept { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const noexcept { return memory_ ? size_ : 0; }
  [[nodiscard]] std::size_t bytes() const noexcept { return size() * sizeof(T); }
  [[nodiscard]] cuda::std::span<T> span() const noexcept { return {data(), size()}; }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_ = 0;
};

/// Copies without waiting. On the device, either array may lie in the memory of either side.
template <class T>
void enqueue_copy(T* to, const T* from, std::size_t count, host_t /*side*/) {
  std::copy_n(from, count, to);
}
template <class T>
void enqueue_copy(T* to, const T* from, std::size_t count, cuda::stream_ref side) {
  if (count > 0) cuda_memory::copy(to, from, count * sizeof(T), side);
}

inline void finish_work(host_t /*side*/) {}
inline void finish_work(cuda::stream_ref side) { cuda_memory::synchronize(side); }

template <class T, class Side>
void copy_and_wait(T* to, const T* from, std::size_t count, const Side& side) {
  enqueue_copy(to, from, count, side);
  if (count > 0) finish_work(side);
}

/// `values` is a `std::vector`, or a span that on the device may lie on either side.
template <class Values, class Side>
buffer<typename Values::value_type> uploaded(const Values& values, const Side& side) {
  buffer<typename Values::value_type> copy(values.size(), side);
  copy_and_wait(copy.data(), values.data(), values.size(), side);
  return copy;
}

template <class T, class Side>
std::vector<std::remove_const_t<T>> downloaded(cuda::std::span<T> values, const Side& side) {
  std::vector<std::remove_const_t<T>> copy(values.size());
  copy_and_wait(copy.data(), static_cast<const T*>(values.data()), values.size(), side);
  return copy;
}

}  // namespace residua::detail
