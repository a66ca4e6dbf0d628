// The GPU back end: one block a member, in one kernel. It allocates when it is built, and afterwards only
// launches.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include <residua/control/detail/dense/block_group.cuh>
#include <residua/control/detail/dense/block_plan.hpp>
#include <residua/control/detail/host/backend_interface.hpp>
#include <residua/control/detail/host/validation.hpp>
#include <residua/control/options.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/launch.hpp>
#include <residua/runtime/detail/planned_device.hpp>
#include <residua/runtime/side.hpp>

namespace residua::control::detail {

struct batch_plan {
  dimensions given;
  block_plan block;
  std::size_t batch;
  double* storage;  // For each member if factors are kept, and otherwise for each block.
  bool keeps_factors;
};

// The arguments stay in constant memory, though out-of-line functions take them by reference.
template <class T, int N, int M>
__global__ void __launch_bounds__(block_plan::max_warps* block::detail::warp_size, 1)
    solve_batch(const __grid_constant__ call<T> arguments, const batch_plan plan) {
  alignas(16) extern __shared__ double control_scratch[];
  for (std::size_t index = blockIdx.x; index < plan.batch; index += gridDim.x) {
    double* const storage =
        plan.storage + (plan.keeps_factors ? index : blockIdx.x) * plan.block.storage_elements(true);
    auto ws = workspace_in_block<N, M>(plan.given, plan.block, true, control_scratch, storage);
    const result<T> found = arguments.run(ws, index);
    if (threadIdx.x == 0) arguments.store(index, found);
  }
}

template <class T, std::uint32_t States, std::uint32_t Inputs>
class gpu_backend final : public backend_interface<T> {
 public:
  gpu_backend(const shape& sizes, const options& choices, const on_device& side)
      : sizes_(sizes), device_("control solver") {
    using residua::detail::device_attribute;
    const dimensions given = dimensions_of(sizes);
    const auto multiprocessors =
        static_cast<std::size_t>(device_attribute(cudaDevAttrMultiProcessorCount, device_.number()));
    const auto shared_limit =
        static_cast<std::size_t>(device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device_.number()));

    // The members on a multiprocessor share the warps that its registers allow.
    const std::size_t sharing = std::max<std::size_t>(ceil_div(sizes.batch, multiprocessors), 1);
    const int warps = std::max({static_cast<int>(block_plan::max_warps / sharing),
                                block_plan::warps_for_throughput(given), static_cast<int>(choices.segments)});
    int segments = static_cast<int>(choices.segments);
    reason_ = "as asked";
    if (segments == 0) {
      segments = sharing == 1 ? block_plan::segments_for_latency(given, warps, shared_limit) : 1;
      reason_ = segments > 1 ? "as the batch leaves multiprocessors idle" : "which is the least work";
    }
    const block_plan block = block_plan::of(given, warps, segments, shared_limit);

    launch_.threads = static_cast<unsigned>(warps * block::detail::warp_size);
    launch_.shared_bytes = block.shared_elements() * sizeof(double);
    const auto* const erased = reinterpret_cast<const void*>(kernel());
    residua::detail::allow_shared_memory(erased, shared_limit);
    const std::size_t at_once =
        multiprocessors *
        std::max(residua::detail::blocks_at_once(erased, launch_.threads, launch_.shared_bytes), 1U);
    launch_.grid = static_cast<unsigned>(choices.keep_factors ? sizes.batch : std::min(sizes.batch, at_once));

    storage_ = {room_for(launch_.grid.x, block.storage_elements(true)), side};
    plan_ = {given, block, sizes.batch, storage_.data(), choices.keep_factors};
    if (choices.keep_factors && sizes.batch > 0)  // No member has a factor yet.
      residua::detail::fill_workspace(storage_.data(), 0, storage_.bytes(),
                                      "control solver: clearing the workspace");
  }

  void run(const call<T>& arguments, optional_stream stream) override {
    using residua::detail::intent;
    const auto check = device_.access_check(stream);
    for (const operand& array : operands_of(arguments, sizes_)) {
      if (array.entries(sizes_.batch) > 0)
        check(array.name, array.data, array.is_output ? intent::modify : intent::read);
    }
    residua::detail::wait_unless_named(stream);
    residua::detail::launch(kernel(), launch_, stream.get(), arguments, plan_);
    residua::detail::wait_unless_named(stream);
  }

  [[nodiscard]] std::string explain() const override {
    return describe_order(plan_.block.size.segments) + ", " + reason_ + ": one block a member, with " +
           std::to_string(launch_.threads) + " threads and " + std::to_string(launch_.shared_bytes) +
           " bytes of shared memory";
  }
  [[nodiscard]] std::size_t workspace_bytes() const override { return storage_.bytes(); }

 private:
  static auto kernel() { return solve_batch<T, States, Inputs>; }

  shape sizes_;
  residua::detail::planned_device device_;
  const char* reason_;
  residua::detail::launch_shape launch_;
  residua::detail::buffer<double> storage_;
  batch_plan plan_{};
};

}  // namespace residua::control::detail
