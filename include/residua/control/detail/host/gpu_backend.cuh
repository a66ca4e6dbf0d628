// The GPU back end: one kernel, with a block or a cluster for each member. It allocates when it is built, and
// afterwards only enqueues.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include <residua/batched/detail/dispatch/device.cuh>
#include <residua/control/detail/block_workspace.cuh>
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
  double* storage;  // For each member if factors are kept, and otherwise for each that is under way.
  bool keeps_factors;
};

// The arguments stay in constant memory, though out-of-line functions take them by reference.
template <class T, int N, int M>
__global__ void __launch_bounds__(block_plan::max_warps* block::detail::warp_size, 1)
    solve_batch(const __grid_constant__ call<T> arguments, const batch_plan plan) {
  alignas(16) extern __shared__ double control_scratch[];
  const auto blocks = static_cast<unsigned>(plan.block.blocks);
  const unsigned first = blockIdx.x / blocks, own_block = blockIdx.x % blocks;
  for (std::size_t index = first; index < plan.batch; index += gridDim.x / blocks) {
    double* const storage =
        plan.storage + (plan.keeps_factors ? index : first) * plan.block.storage_elements(true);
    const auto ws = workspace_in_block<N, M>(plan.given, plan.block, true, control_scratch, storage,
                                             static_cast<int>(own_block));
    const result<T> found = arguments.run(ws, storage, index);
    if (threadIdx.x == 0 && own_block == 0) arguments.store(index, found);
  }
}

template <class T, std::uint32_t States, std::uint32_t Inputs>
class gpu_backend final : public backend_interface<T> {
 public:
  gpu_backend(const shape& sizes, const options& choices, const on_device& side)
      : sizes_(sizes), device_("control solver") {
    const dimensions given = dimensions_of(sizes);
    const block_plan block = choose_plan(given, static_cast<int>(choices.segments));
    launch_ = launch_of(block);
    const std::size_t rooms =
        choices.keep_factors ? sizes.batch : std::min(sizes.batch, std::max<std::size_t>(at_once(block), 1));
    launch_.grid = static_cast<unsigned>(rooms * block.blocks);

    const std::size_t elements = room_for(rooms, block.storage_elements(true));
    workspace_bytes_ = elements * sizeof(double);
    if (!choices.borrows_workspace) storage_ = {elements, side};
    plan_ = {given, block, sizes.batch, storage_.data(), choices.keep_factors};
    if (choices.keep_factors && storage_.size() > 0)  // No member has a factor yet.
      residua::detail::fill_workspace(storage_.data(), 0, workspace_bytes_, clearing);
  }

  void use_workspace(std::byte* lent, contents held) override {
    plan_.storage = reinterpret_cast<double*>(lent);
    factors_are_junk_ = plan_.keeps_factors && held == contents::junk;
  }

  void run(const call<T>& arguments, optional_stream stream) override {
    using residua::detail::intent;
    const auto check = device_.access_check(stream);
    for (const operand& array : operands_of(arguments, sizes_)) {
      if (array.entries(sizes_.batch) > 0)
        check(array.name, array.data, array.is_output ? intent::modify : intent::read);
    }
    if (storage_.size() == 0) check("the workspace", plan_.storage, intent::modify);
    residua::detail::wait_unless_named(stream);
    // Only a member that is skipped would keep its junk, for `resolve` to take for a factor.
    if (factors_are_junk_ && (arguments.own != nullptr || arguments.common.skip))
      check_cuda(cudaMemsetAsync(plan_.storage, 0, workspace_bytes_, stream.get()), clearing);
    factors_are_junk_ = false;
    residua::detail::launch(kernel(), launch_, stream.get(), arguments, plan_);
    residua::detail::wait_unless_named(stream);
  }

  [[nodiscard]] std::string explain() const override {
    const int blocks = plan_.block.blocks;
    return describe_order(plan_.block.size.segments) + ", " + reason_ + ": " +
           (blocks == 1 ? "one block a member, with "
                        : "a cluster of " + std::to_string(blocks) + " blocks a member, each with ") +
           std::to_string(launch_.threads) + " threads and " + std::to_string(launch_.shared_bytes) +
           " bytes of shared memory";
  }
  [[nodiscard]] std::size_t workspace_bytes() const override { return workspace_bytes_; }

 private:
  static constexpr const char* clearing = "control solver: clearing the workspace";

  static auto kernel() { return solve_batch<T, States, Inputs>; }

  static residua::detail::launch_shape launch_of(const block_plan& block) {
    const auto blocks = static_cast<unsigned>(block.blocks);
    return {blocks, static_cast<unsigned>(block.warps * block::detail::warp_size),
            block.shared_elements() * sizeof(double), blocks > 1 ? blocks : 0};
  }
  // The members that the GPU works on together.
  [[nodiscard]] std::size_t at_once(const block_plan& block) const {
    return static_cast<std::size_t>(batched::detail::count_at_once(
        device_.number(), reinterpret_cast<const void*>(kernel()), launch_of(block)));
  }

  // `asked` is the caller's count of segments, or 0.
  block_plan choose_plan(dimensions given, int asked) {
    const auto attribute = [&](cudaDeviceAttr which) {
      return static_cast<std::size_t>(residua::detail::device_attribute(which, device_.number()));
    };
    const std::size_t shared_limit = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    const std::size_t sharing =
        std::max<std::size_t>(ceil_div(sizes_.batch, attribute(cudaDevAttrMultiProcessorCount)), 1);
    const int least_warps = std::max(block_plan::warps_for_throughput(given), asked);
    const auto most_members =
        static_cast<int>(std::min<std::size_t>(sharing, block_plan::max_warps / least_warps));

    const auto plan_for = [&](int blocks) {
      int segments = asked;
      reason_ = "as asked";
      if (segments == 0) {
        segments = sharing == 1
                       ? block_plan::segments_for_latency(given, block_plan::max_warps, blocks, shared_limit)
                       : 1;
        reason_ = segments > 1 ? "as the batch leaves multiprocessors idle" : "which is the least work";
      }
      // A multiprocessor takes as many members as have room for their scratch. They divide its warps and its
      // shared memory.
      for (int together = most_members;; --together) {
        const block_plan plan = block_plan::of(given, block_plan::max_warps / together, blocks, segments,
                                               shared_limit / together);
        if (plan.scratch_is_shared || together == 1) return plan;
      }
    };
    for (int blocks = block_plan::max_blocks; blocks > 2 && block_plan::gains_from_cluster(given);
         blocks /= 2) {
      if (const block_plan cluster = plan_for(blocks);
          at_once(cluster) >= std::max<std::size_t>(sizes_.batch, 1))
        return cluster;
    }
    return plan_for(1);
  }

  shape sizes_;
  residua::detail::planned_device device_;
  const char* reason_ = "";
  residua::detail::launch_shape launch_;
  std::size_t workspace_bytes_ = 0;
  residua::detail::buffer<double> storage_;  // Empty if it borrows.
  bool factors_are_junk_ = false;
  batch_plan plan_{};
};

}  // namespace residua::control::detail
