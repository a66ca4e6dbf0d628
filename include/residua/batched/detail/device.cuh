// The CUDA runtime calls of the GPU back end, each checked.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <functional>

#include <residua/core/error.hpp>

namespace residua::batched::detail {

inline int device_attribute(cudaDeviceAttr attribute, int device) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, attribute, device), "batched solver: querying the GPU");
  return value;
}

// A kernel is otherwise loaded at its first launch, which allocates.
template <class... Parameters>
void preload(void (*kernel)(Parameters...)) {
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, kernel), "batched solver: loading a kernel");
}

struct launch_shape {
  dim3 grid;
  int threads;
  std::size_t shared_bytes = 0;
  int cluster_blocks = 0;    // 0 for no cluster.
  bool cooperative = false;  // All blocks run at once, or the launch fails.
};

class launch_configuration {
 public:
  launch_configuration(const launch_shape& shape, cudaStream_t stream)
      : config_{shape.grid, dim3(shape.threads), shape.shared_bytes,
                stream,     &attribute_,         shape.cooperative || shape.cluster_blocks > 0 ? 1U : 0U} {
    if (shape.cooperative) {
      attribute_.id = cudaLaunchAttributeCooperative;
      attribute_.val.cooperative = 1;
    } else {
      attribute_.id = cudaLaunchAttributeClusterDimension;
      attribute_.val.clusterDim = {static_cast<unsigned>(shape.cluster_blocks), 1, 1};
    }
  }
  launch_configuration(const launch_configuration&) = delete;
  launch_configuration& operator=(const launch_configuration&) = delete;

  [[nodiscard]] const cudaLaunchConfig_t* get() const { return &config_; }

 private:
  cudaLaunchAttribute attribute_{};
  cudaLaunchConfig_t config_;
};

template <class... Parameters>
void launch(void (*kernel)(Parameters...), const launch_shape& shape, cudaStream_t stream,
            Parameters... arguments) {
  void* addresses[] = {static_cast<void*>(&arguments)...};
  check_cuda(cudaLaunchKernelExC(launch_configuration(shape, stream).get(),
                                 reinterpret_cast<const void*>(kernel), addresses),
             "batched solver: launching a kernel");
}

// Always up to the device's limit: the setting belongs to the kernel, which other solvers share.
inline void allow_shared_memory(const void* kernel, std::size_t device_limit) {
  check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  static_cast<int>(device_limit)),
             "batched solver: loading a kernel");
}

// What the choice of a kernel depends on.
struct device_traits {
  std::size_t shared_limit;
  int multiprocessors;  // 0 where blocks cannot be launched to run at once.
  std::function<bool(const void* kernel, const launch_shape&)> runs_cluster;

  static device_traits of(int device) {
    const auto shared_limit =
        static_cast<std::size_t>(device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
    const bool cooperative = device_attribute(cudaDevAttrCooperativeLaunch, device) != 0;
    const bool has_clusters = device_attribute(cudaDevAttrClusterLaunch, device) != 0;
    const auto runs_cluster = [=](const void* kernel, const launch_shape& shape) {
      if (!has_clusters) return false;
      cudaFuncAttributes attributes{};
      check_cuda(cudaFuncGetAttributes(&attributes, kernel), "batched solver: loading a kernel");
      if (attributes.ptxVersion < 90) return false;  // Compiled for an older GPU, the kernel is empty.
      allow_shared_memory(kernel, shared_limit);
      int clusters = 0;
      const bool answered =
          cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1) == cudaSuccess &&
          cudaOccupancyMaxActiveClusters(&clusters, kernel, launch_configuration(shape, nullptr).get()) ==
              cudaSuccess;
      if (!answered) cudaGetLastError();  // The cluster is too large for this device, which is an answer too.
      return clusters > 0;
    };
    return {shared_limit, cooperative ? device_attribute(cudaDevAttrMultiProcessorCount, device) : 0,
            runs_cluster};
  }
};

}  // namespace residua::batched::detail
