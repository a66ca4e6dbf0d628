// The queue of kernel_passes.cuh on a CUDA stream.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cuda/stream_ref>
#include <memory>
#include <string>

#include <residua/distributed/detail/kernel_passes.cuh>
#include <residua/program/detail/lowering/launch.cuh>
#include <residua/runtime/detail/cuda_handles.hpp>

namespace residua::program::detail {

class cuda_queue {
 public:
  explicit cuda_queue(const on_device& target) : target_(target) {
    if (target.lowering != lowering::automatic) {
      refuse(std::string("the lowering ") + to_string(target.lowering) +
             " cannot run over ranks, as MPI needs the host between passes");
    }
  }

  [[nodiscard]] cuda::stream_ref side() const { return target_.stream; }
  [[nodiscard]] const on_device& target() const { return target_; }
  [[nodiscard]] std::size_t max_blocks() const { return max_pass_blocks * multiprocessors_; }

  void enter() const {
    residua::detail::require_current_device("program: it was compiled for", device_number_);
    if (cuda_memory::is_capturing(side()))
      refuse("a solve over ranks waits for MPI, so it cannot be captured");
    residua::detail::wait_unless_named(target_.stream);
  }

  // The grid is at most what runs at once, as in the graph lowerings.
  template <class Work>
  unsigned launch(const Work& work, std::size_t threads) const {  // NOLINT(modernize-use-nodiscard)
    static const std::size_t resident = std::clamp<std::size_t>(
        blocks_at_once(kernel_of<Work>(), pass_threads, Work::shared_bytes), 1, max_pass_blocks);
    const auto blocks = static_cast<unsigned>(
        std::min(residua::detail::ceil_div<std::size_t>(threads, pass_threads), resident * multiprocessors_));
    launch_work(work, {blocks, pass_threads, Work::shared_bytes}, side().get());
    return blocks;
  }

  void copy(void* to, const void* from, std::size_t bytes) const {
    cuda_memory::copy(to, from, bytes, side());
  }

  /// Under unified addressing, kernels reach it by the host's own pointer. Freeing it waits for the device.
  [[nodiscard]] static std::shared_ptr<void> pinned(std::size_t bytes) {
    if (bytes == 0) return nullptr;
    const residua::detail::device_life life;
    void* memory = nullptr;
    check_cuda(cudaMallocHost(&memory, bytes),
               "allocating " + std::to_string(bytes) + " bytes of pinned memory");
    return {memory,
            [life](void* held) { life.clean_up([held] { residua::detail::discard(cudaFreeHost(held)); }); }};
  }

  void mark() const { cuda_memory::record(mark_.get(), side()); }
  void wait_for_mark() const { cuda_memory::synchronize(mark_.get()); }
  void wait() const { cuda_memory::synchronize(side()); }

 private:
  on_device target_;
  int device_number_ = cuda_memory::current_device();
  std::size_t multiprocessors_ = facts_of_current_device().multiprocessors;
  residua::detail::owned_event mark_{cuda_memory::create_event()};
};

}  // namespace residua::program::detail

namespace residua::detail {

template <class Program, class T, class... Arguments>
program::compiled<Program> compile(const Program& text, const over_ranks<on_device, T>& target,
                                   const Arguments&... given) {
  using program::detail::cuda_queue;
  return program::detail::compile_over_ranks<program::detail::kernel_passes<Program, T, cuda_queue>>(
      text, *target.part, cuda_queue(target), cuda::stream_ref{target.stream}, given...);
}

}  // namespace residua::detail
