// The kernels of a cycle. A step on a large level is a kernel, and one block runs all those on the small
// levels.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cuda/stream_ref>
#include <vector>

#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/launch.hpp>
#include <residua/runtime/gate.hpp>
#include <residua/sparse/detail/multigrid/step_work.cuh>

namespace residua::detail::amg {

inline constexpr unsigned step_threads = 256;
inline constexpr unsigned fused_threads = 1024;

template <class T, class Index, bool FromZero>
__global__ void __launch_bounds__(step_threads, 4)
    step_kernel(const __grid_constant__ step<T, Index> s, bool first_pass, gate entry) {
  if (entry.closed()) return;
  run_step<FromZero>(s, {blockIdx.x * step_threads + threadIdx.x, gridDim.x * step_threads}, first_pass);
}

template <class T, class Index>
__global__ void __launch_bounds__(fused_threads, 1)
    fused_kernel(const step<T, Index>* steps, unsigned count, gate entry) {
  if (!entry.closed()) run_steps_in_block(steps, count);
}

template <class T, class Index>
struct step_runner<T, Index, cuda::stream_ref> {
  static constexpr bool fuses = true;
  /// One block reads so many entries in about the time that a launch takes.
  static constexpr std::size_t max_fused_entries = (256 << 10) / (sizeof(T) + sizeof(Index));

  step_runner() = default;

  /// Loads the kernels, which a solve must not. `partial_bytes` is the most that a matrix's long rows need.
  step_runner(std::vector<step<T, Index>> fused, std::size_t partial_bytes,
              const call_side<cuda::stream_ref>& side)
      : partials_(partial_bytes, side) {
    for (step<T, Index>& s : fused) fit_to_block(s, fused_threads);
    fused_ = uploaded(fused, side);
    load_kernel(reinterpret_cast<const void*>(fused_kernel<T, Index>));
    const auto multiprocessors = static_cast<unsigned>(
        device_attribute(cudaDevAttrMultiProcessorCount, cuda_memory::current_device()));
    for (const bool from_zero : {false, true}) {
      resident_[from_zero ? 1 : 0] =
          multiprocessors * blocks_at_once(reinterpret_cast<const void*>(kernel(from_zero)), step_threads, 0);
    }
  }

  [[nodiscard]] std::size_t bytes() const { return partials_.bytes() + fused_.bytes(); }

  void run(step<T, Index> s, cuda::stream_ref stream, gate entry) const {
    s.M.workspace = partials_.data();
    const auto enqueue = [&](std::size_t threads, bool first_pass) {
      const auto blocks = static_cast<unsigned>(
          std::min<std::size_t>(ceil_div<std::size_t>(threads, step_threads), resident_[s.x ? 0 : 1]));
      launch(kernel(s.x == nullptr), {blocks, step_threads}, stream.get(), s, first_pass, entry);
    };
    if (s.M.piece_count > 0) enqueue(s.M.first_pass_threads(), true);
    enqueue(s.M.row_threads(), false);
  }

  void run_fused(cuda::stream_ref stream, gate entry) const {
    launch(fused_kernel<T, Index>, {1, fused_threads}, stream.get(), fused_.data(),
           static_cast<unsigned>(fused_.size()), entry);
  }

 private:
  static auto kernel(bool from_zero) {
    return from_zero ? &step_kernel<T, Index, true> : &step_kernel<T, Index, false>;
  }

  buffer<std::byte> partials_;
  buffer<step<T, Index>> fused_;
  unsigned resident_[2]{};  ///< The blocks that run at once, of each kernel.
};

}  // namespace residua::detail::amg
