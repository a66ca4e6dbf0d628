// The streams and events of a program, in the library's owning handles.
#pragma once

#include <cuda_runtime_api.h>

#include <residua/core/backend.hpp>
#include <residua/core/detail/cuda_handles.hpp>
#include <residua/core/error.hpp>

namespace support {

using residua::detail::owned_event;
using residua::detail::owned_graph;
using residua::detail::owned_graph_exec;
using residua::detail::owned_stream;

/// A stream that can be captured. For the CPU it is null, and no CUDA call is made.
inline owned_stream make_stream(residua::backend backend) {
  cudaStream_t stream = nullptr;
  if (backend == residua::backend::gpu) {
    residua::check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  }
  return owned_stream(stream);
}

/// An event that records a time.
inline owned_event make_event() {
  cudaEvent_t event = nullptr;
  residua::check_cuda(cudaEventCreate(&event), "creating an event");
  return owned_event(event);
}

}  // namespace support
