// A device for the choice of kernels, which needs no GPU.
#pragma once

#include <cstddef>

#include <residua/batched/detail/dispatch/device.cuh>

namespace batch_tests {

/// Each multiprocessor runs one block at a time.
inline residua::batched::detail::device_traits made_up_device(std::size_t shared_kib, int multiprocessors,
                                                              bool has_clusters,
                                                              bool has_slow_double = true) {
  const auto at_once = [=](const void* /*kernel*/, const residua::detail::launch_shape& shape) {
    if (shape.cluster_blocks == 0) return multiprocessors;
    return has_clusters ? multiprocessors / static_cast<int>(shape.cluster_blocks) : 0;
  };
  return {shared_kib * 1024, multiprocessors, at_once,
          [=](const void* /*kernel*/) { return has_slow_double; }};
}

}  // namespace batch_tests
