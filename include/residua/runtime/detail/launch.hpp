// Launching a kernel, and what its launch depends on.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <initializer_list>
#include <string>
#include <type_traits>

#include <residua/runtime/error.hpp>

namespace residua::detail {

inline int device_attribute(cudaDeviceAttr attribute, int device) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, attribute, device), "querying the GPU");
  return value;
}

struct launch_shape {
  dim3 grid = 1;
  unsigned threads = 1;
  std::size_t shared_bytes = 0;
  unsigned cluster_blocks = 0;  ///< 0 for no cluster.
  bool cooperative = false;     ///< All blocks run at once, or the launch fails.

  [[nodiscard]] std::string text() const {
    return std::to_string(grid.x) + (grid.x == 1 ? " block" : " blocks") + " of " + std::to_string(threads) +
           (threads == 1 ? " thread" : " threads");
  }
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
      attribute_.val.clusterDim = {shape.cluster_blocks, 1, 1};
    }
  }
  launch_configuration(const launch_configuration&) = delete;
  launch_configuration& operator=(const launch_configuration&) = delete;

  [[nodiscard]] const cudaLaunchConfig_t* get() const { return &config_; }

 private:
  cudaLaunchAttribute attribute_{};
  cudaLaunchConfig_t config_;
};

/// For a caller that has erased the kernel's type. `arguments` holds the address of each.
inline void launch_erased(const void* kernel, const launch_shape& shape, cudaStream_t stream,
                          std::initializer_list<const void*> arguments) {
  check_cuda(cudaLaunchKernelExC(launch_configuration(shape, stream).get(), kernel,
                                 const_cast<void**>(arguments.begin())),
             "launching a kernel");
}

template <class... Parameters>
void launch(void (*kernel)(Parameters...), const launch_shape& shape, cudaStream_t stream,
            const std::type_identity_t<Parameters>&... arguments) {
  launch_erased(reinterpret_cast<const void*>(kernel), shape, stream,
                {static_cast<const void*>(&arguments)...});
}

/// A kernel is otherwise loaded at its first launch, which allocates.
inline cudaFuncAttributes load_kernel(const void* kernel) {
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
  return attributes;
}

/// How many blocks of that shape a multiprocessor runs at once. It also loads the kernel, which allocates.
inline unsigned blocks_at_once(const void* kernel, unsigned threads, std::size_t shared_bytes) {
  int blocks = 0;
  check_cuda(
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, static_cast<int>(threads), shared_bytes),
      "loading a kernel");
  return static_cast<unsigned>(blocks);
}

/// Always up to the device's limit: the setting belongs to the kernel, which other solvers share.
inline void allow_shared_memory(const void* kernel, std::size_t device_limit) {
  check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                  static_cast<int>(device_limit)),
             "loading a kernel");
}

}  // namespace residua::detail
