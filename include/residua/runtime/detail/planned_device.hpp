// What the batched solvers share on the GPU: the first filling of a workspace, the device that a plan was
// built on, and the check of each array that a call gives its kernels.
#pragma once

#include <cstddef>
#include <cuda/stream_ref>
#include <string>

#include <residua/runtime/cuda_memory.hpp>
#include <residua/runtime/detail/address_holders.hpp>
#include <residua/runtime/detail/cuda_context.hpp>
#include <residua/runtime/detail/launch.hpp>
#include <residua/runtime/detail/why_unreachable.hpp>
#include <residua/runtime/error.hpp>

namespace residua::detail {

// Sets every byte of a plan's new workspace, and waits for that, as a solve may come on any stream.
inline void fill_workspace(void* memory, int value, std::size_t bytes, const std::string& action) {
  const relaxed_capture relaxed;
  check_cuda(cudaMemsetAsync(memory, value, bytes, cudaStreamPerThread), action);
  check_cuda(cudaStreamSynchronize(cudaStreamPerThread), action);
}

class planned_device {
 public:
  // The current device. Errors begin with `owner`.
  explicit planned_device(const char* owner)
      : owner_(owner),
        number_(cuda_memory::current_device()),
        reads_pageable_memory_(device_attribute(cudaDevAttrPageableMemoryAccess, number_) != 0) {}

  [[nodiscard]] int number() const { return number_; }

  // Returns check(name, data, intent). That refuses what would otherwise fault on the device, and take the
  // whole context with it. In a capture, it tells the dual vectors that own the arrays of the graph.
  [[nodiscard]] auto access_check(cuda::stream_ref stream) const {
    launch_site site = launch_site::of(stream);
    site.reads_pageable_memory = reads_pageable_memory_;
    if (site.device != number_) {
      throw usage_error(std::string(owner_) + ": it was planned on device " + std::to_string(number_) +
                        ", but device " + std::to_string(site.device) + " is current");
    }
    return [owner = owner_, site, stream](const char* name, const void* data, intent purpose) {
      if (const auto cause = why_unreachable(data, site))
        throw usage_error(std::string(owner) + ": " + name + " " + *cause);
      if (site.capturing) address_holders::note_span<cuda_memory>(data, purpose, stream);
    };
  }

 private:
  const char* owner_;
  int number_;
  bool reads_pageable_memory_;
};

}  // namespace residua::detail
