// The loop of for_each_index.hpp as a kernel. A template in a plain header finds it through the type of its
// function object, which must be declared in this namespace.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cuda/stream_ref>

#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>
#include <residua/runtime/detail/launch.hpp>
#include <residua/runtime/gate.hpp>

namespace residua::detail {

inline constexpr unsigned index_threads = 256;

template <class Function>
__global__ void __launch_bounds__(index_threads)
    for_each_index_kernel(std::size_t count, Function function, gate entry) {
  if (entry.closed()) return;
  const std::size_t threads = std::size_t{gridDim.x} * index_threads;
  for (std::size_t i = std::size_t{blockIdx.x} * index_threads + threadIdx.x; i < count; i += threads)
    function(i);
}

template <class Function>
void for_each_index(cuda::stream_ref stream, std::size_t count, const Function& function, gate entry = {}) {
  if (count == 0) return;
  constexpr std::size_t max_blocks = 1U << 20;
  const auto blocks = static_cast<unsigned>(std::min((count - 1) / index_threads + 1, max_blocks));
  launch(for_each_index_kernel<Function>, {blocks, index_threads}, stream.get(), count, function, entry);
}

template <class Test>
struct note_first {
  Test test;
  unsigned long long* first;

  __device__ void operator()(std::size_t i) const {
    if (test(i)) atomicMin(first, static_cast<unsigned long long>(i));
  }
};

/// Waits for the stream.
template <class Test>
std::size_t find_first_index(const on_device& side, std::size_t count, const Test& test) {
  unsigned long long found = count;
  const auto memory = allocate(sizeof(found), side, /*left_idle=*/true);
  auto* const first = static_cast<unsigned long long*>(memory.get());
  copy_and_wait(first, &found, 1, side.stream);
  for_each_index(side.stream, count, note_first<Test>{test, first});
  copy_and_wait(&found, first, 1, side.stream);
  return found;
}

}  // namespace residua::detail
