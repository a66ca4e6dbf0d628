// Chooses the processor that a program runs on.
#pragma once

#include <cuda_runtime_api.h>

#include <iostream>
#include <string>
#include <string_view>

#include <residua/core/backend.hpp>
#include <residua/core/error.hpp>

namespace support {

/// The back end for `--device auto|cpu|gpu`. Without a GPU, "auto" says so on standard error and "gpu"
/// throws.
inline residua::backend choose_backend(std::string_view request) {
  if (request == "cpu") return residua::backend::cpu;
  if (residua::gpu_available()) return residua::backend::gpu;
  if (request == "gpu") {
    int count = 0;
    throw residua::cuda_error(cudaGetDeviceCount(&count),
                              "--device gpu: no GPU is usable (try --device cpu)");
  }
  std::cerr << "No GPU found: using the CPU.\n";
  return residua::backend::cpu;
}

/// "CPU", or the name of the current GPU.
inline std::string device_name(residua::backend backend) {
  if (backend == residua::backend::cpu) return "CPU";
  int device = 0;
  cudaDeviceProp properties{};
  residua::check_cuda(cudaGetDevice(&device), "finding the current GPU");
  residua::check_cuda(cudaGetDeviceProperties(&properties, device), "asking for the GPU's name");
  return properties.name;
}

}  // namespace support
