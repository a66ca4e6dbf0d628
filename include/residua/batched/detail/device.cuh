// The CUDA runtime calls of the GPU back end, each checked.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>

#include <residua/core/error.hpp>

namespace residua::batched::detail {

inline int current_device() {
  int device = 0;
  check_cuda(cudaGetDevice(&device), "batched solver: finding a GPU");
  return device;
}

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

template <class... Parameters>
void launch(void (*kernel)(Parameters...), dim3 grid, int threads, std::size_t shared_bytes,
            cudaStream_t stream, Parameters... arguments) {
  void* addresses[] = {static_cast<void*>(&arguments)...};
  check_cuda(cudaLaunchKernel(reinterpret_cast<const void*>(kernel), grid, dim3(threads), addresses,
                              shared_bytes, stream),
             "batched solver: launching a kernel");
}

}  // namespace residua::batched::detail
