// The device that a batch runs on.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <functional>

#include <residua/batched/detail/dispatch/tuning.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/runtime/detail/launch.hpp>

namespace residua::batched::detail {

using residua::detail::device_attribute;
using residua::detail::launch;
using residua::detail::launch_shape;

// How many clusters of that shape the device runs at once, or without clusters, how many blocks. Also
// prepares the kernel for it.
inline int count_at_once(int device, const void* kernel, const launch_shape& shape) {
  // A kernel for clusters may have been compiled without their instructions.
  if (shape.cluster_blocks > 0 && (device_attribute(cudaDevAttrClusterLaunch, device) == 0 ||
                                   residua::detail::load_kernel(kernel).ptxVersion < 90))
    return 0;
  residua::detail::allow_shared_memory(kernel,
                                       device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  if (shape.cluster_blocks == 0) {
    return static_cast<int>(residua::detail::blocks_at_once(kernel, shape.threads, shape.shared_bytes)) *
           device_attribute(cudaDevAttrMultiProcessorCount, device);
  }
  int clusters = 0;
  const bool answered =
      cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1) == cudaSuccess &&
      cudaOccupancyMaxActiveClusters(
          &clusters, kernel, residua::detail::launch_configuration(shape, nullptr).get()) == cudaSuccess;
  if (!answered) cudaGetLastError();  // The cluster is too large for this device, which is an answer too.
  return clusters;
}

// What the choice of a kernel depends on.
struct device_traits {
  std::size_t shared_limit;
  int multiprocessors;  // 0 where blocks cannot be launched to run at once.
  std::function<int(const void* kernel, const launch_shape&)> at_once;
  // As the kernel's own code has it, which may have been compiled for an earlier GPU.
  std::function<bool(const void* kernel)> has_slow_double = [](const void* kernel) {
    return residua::detail::double_is_slow_on(residua::detail::load_kernel(kernel).ptxVersion);
  };
  detail::tuning tuning = h100_tuning;

  static device_traits of(int device) {
    const bool cooperative = device_attribute(cudaDevAttrCooperativeLaunch, device) != 0;
    return {static_cast<std::size_t>(device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device)),
            cooperative ? device_attribute(cudaDevAttrMultiProcessorCount, device) : 0,
            std::bind_front(count_at_once, device)};
  }
};

}  // namespace residua::batched::detail
