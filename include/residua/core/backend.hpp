// Where a solver runs.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace residua {

/// The processor that runs a solver, and so the memory that its spans must point to.
enum class backend : std::uint8_t {
  cpu,  ///< Host memory. Makes no CUDA call, so it needs no driver.
  gpu,  ///< Memory that the current CUDA device can reach.
};

/// Whether this process can use a CUDA device. False, and no error, where there is no driver.
[[nodiscard]] inline bool gpu_available() noexcept {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count > 0;
  cudaGetLastError();
  return false;
}

}  // namespace residua
