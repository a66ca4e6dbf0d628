// The GPU back end: it allocates and configures when it is built, and afterwards only launches.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include <residua/batched/detail/batch_view.hpp>
#include <residua/batched/detail/device.cuh>
#include <residua/batched/detail/kernel_choice.cuh>
#include <residua/batched/detail/kernels.cuh>
#include <residua/batched/detail/preconditioner_builder.cuh>
#include <residua/batched/detail/validation.hpp>
#include <residua/batched/problem.hpp>
#include <residua/core/error.hpp>

namespace residua::batched::detail {

template <class T, std::uint32_t StateSize>
class gpu_backend {
 public:
  gpu_backend(const shape& sizes, const options& choices)
      : sizes_(sizes),
        kind_(choices.preconditioner),
        device_(current_device()),
        reads_pageable_memory_(device_attribute(cudaDevAttrPageableMemoryAccess, device_) != 0),
        builder_(sizes) {
    const int shared_limit = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device_);
    choice_ = choose_kernel<T, StateSize>(sizes, choices.path, shared_limit);
    // Always the device's limit: the setting belongs to the kernel, which other solvers share.
    check_cuda(
        cudaFuncSetAttribute(choice_.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_limit),
        "batched solver: loading a kernel");
    if (kind_ != preconditioner::given) own_Pinv_ = allocate(sizes.matrix_elements());
    if (choice_.path == path::spilled)
      spilled_ = allocate(block::detail::streamed_vectors * sizes.unknowns());
  }

  // Refuses what would otherwise fault on the device, and take the whole context with it.
  void require_reachable(std::initializer_list<operand> arrays) const {
    if (const int device = current_device(); device != device_) {
      refuse("it was planned on device " + std::to_string(device_) + ", but device " +
             std::to_string(device) + " is current");
    }
    if (reads_pageable_memory_) return;
    for (const operand& array : arrays) {
      if (array.size == 0) continue;
      cudaPointerAttributes attributes{};
      check_cuda(cudaPointerGetAttributes(&attributes, array.data), "batched solver: inspecting a pointer");
      if (attributes.devicePointer == nullptr)
        refuse(std::string(array.name) + " is not in memory that the GPU can reach");
    }
  }

  void solve(batch_view<T> batch, cudaStream_t stream) {
    if (kind_ != preconditioner::given) {
      build_preconditioner(kind_, own_Pinv_.get(), batch.first.S, batch.skip, stream);
      batch.first.Pinv = own_Pinv_.get();
    }
    launch(choice_.kernel, dim3(static_cast<unsigned>(sizes_.batch)), choice_.threads, choice_.shared_bytes,
           stream, batch, spilled_.get());
  }

  void build_preconditioner(preconditioner kind, T* Pinv, const T* S, const std::uint8_t* skip,
                            cudaStream_t stream) const {
    builder_.enqueue(kind, Pinv, S, skip, stream);
  }

  [[nodiscard]] std::string_view path_name() const {
    if (choice_.path == path::resident) return "resident";
    return choice_.path == path::streamed ? "streamed" : "spilled";
  }

  [[nodiscard]] std::string reason() const {
    return choice_.reason + "; one block a system, with " + std::to_string(choice_.threads) +
           " threads and " + std::to_string(choice_.shared_bytes) + " bytes of shared memory";
  }

  [[nodiscard]] std::size_t workspace_bytes() const { return workspace_bytes_; }

 private:
  struct device_deleter {
    void operator()(T* memory) const { cudaFree(memory); }
  };
  using device_array = std::unique_ptr<T, device_deleter>;

  device_array allocate(std::size_t per_system) {
    const std::size_t bytes = sizes_.batch * per_system * sizeof(T);
    T* memory = nullptr;
    check_cuda(cudaMalloc(&memory, bytes),
               "batched solver: allocating a workspace of " + std::to_string(bytes) + " bytes");
    workspace_bytes_ += bytes;
    return device_array(memory);
  }

  shape sizes_;
  preconditioner kind_;
  int device_;
  bool reads_pageable_memory_;
  preconditioner_builder<T, StateSize> builder_;
  kernel_choice<T> choice_{};
  std::size_t workspace_bytes_ = 0;
  device_array own_Pinv_;
  device_array spilled_;
};

}  // namespace residua::batched::detail
