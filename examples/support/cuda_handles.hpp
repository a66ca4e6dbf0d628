// Owners of the CUDA runtime's streams, events and graphs.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <type_traits>

#include <residua/core/backend.hpp>
#include <residua/core/error.hpp>

namespace support {
namespace detail {

template <auto Destroy>
struct deleter {
  void operator()(auto* handle) const noexcept { Destroy(handle); }
};

template <class Handle, auto Destroy>
using owned = std::unique_ptr<std::remove_pointer_t<Handle>, deleter<Destroy>>;

}  // namespace detail

using owned_stream = detail::owned<cudaStream_t, cudaStreamDestroy>;
using owned_event = detail::owned<cudaEvent_t, cudaEventDestroy>;
using owned_graph = detail::owned<cudaGraph_t, cudaGraphDestroy>;
using owned_graph_exec = detail::owned<cudaGraphExec_t, cudaGraphExecDestroy>;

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
