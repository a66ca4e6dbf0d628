// Whether a side can reach the memory that a caller points to.
#pragma once

#include <cuda_runtime_api.h>

#include <cuda/stream_ref>
#include <optional>
#include <string>

#include <residua/core/coherence.hpp>
#include <residua/core/cuda_memory.hpp>
#include <residua/core/error.hpp>

namespace residua::detail {

/// Why a kernel on `stream` would fault on this memory, or nothing.
inline std::optional<std::string> why_unreachable(const void* memory, cuda::stream_ref stream) {
  cudaPointerAttributes attributes{};
  check_cuda(cudaPointerGetAttributes(&attributes, memory), "examining a span");
  // Memory that a graph will allocate is not known yet during its capture.
  if (attributes.type == cudaMemoryTypeUnregistered && !cuda_memory::is_capturing(stream))
    return "points to host memory or freed memory, which the device cannot reach";
  if (attributes.type == cudaMemoryTypeDevice && attributes.device != cuda_memory::current_device())
    return "points to the memory of device " + std::to_string(attributes.device);
  return std::nullopt;
}

/// Any pointer may be the host's, as far as can be told without CUDA.
inline std::optional<std::string> why_unreachable(const void* /*memory*/, host_t /*side*/) {
  return std::nullopt;
}

}  // namespace residua::detail
