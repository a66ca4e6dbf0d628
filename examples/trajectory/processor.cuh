// The two places where the control loop can run. They offer the same calls, so the loop is written once.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cuda/std/chrono>
#include <cuda/std/span>
#include <cuda/stream_ref>
#include <functional>

#include <residua/core.hpp>
#include <residua/dual_vector.hpp>

#include "support/graph.hpp"
#include "trajectory/phases.hpp"

namespace trajectory {

template <class Phase>
__global__ void phase_kernel(batch_view batch, std::size_t items) {
  const std::size_t item = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (item < items) Phase::run(batch, item);
}

// On the device this clock is the GPU's global timer. Events would need the host to read them at every step.
static __global__ void clock_kernel(cuda::std::span<std::int64_t> nanoseconds, const int* step) {
  namespace chrono = cuda::std::chrono;
  nanoseconds[*step] = chrono::nanoseconds(chrono::system_clock::now().time_since_epoch()).count();
}

/// Each call but `wait` only enqueues.
struct gpu_processor {
  cuda::stream_ref stream;

  [[nodiscard]] residua::on_device side() const { return {stream}; }

  template <class Phase>
  void run(Phase /*phase*/, const batch_view& batch) const {
    constexpr unsigned threads = 64;
    const std::size_t items = Phase::items(batch);
    const auto blocks = static_cast<unsigned>((items + threads - 1) / threads);
    phase_kernel<Phase><<<blocks, threads, 0, stream.get()>>>(batch, items);
    residua::check_cuda(cudaGetLastError(), "launching a phase of the controller");
  }

  void note_time(cuda::std::span<std::int64_t> nanoseconds, const batch_view& batch) const {
    clock_kernel<<<1, 1, 0, stream.get()>>>(nanoseconds, batch.step.data());
    residua::check_cuda(cudaGetLastError(), "launching the controller's clock");
  }

  /// A callable that does what `work` does, in one launch.
  [[nodiscard]] support::captured_graph record(const std::function<void()>& work) const {
    return {stream.get(), work};
  }

  void wait() const { residua::check_cuda(cudaStreamSynchronize(stream.get()), "flying"); }
};

/// Each call returns when it is done.
struct cpu_processor {
  static residua::on_host side() { return {}; }

  template <class Phase>
  static void run(Phase /*phase*/, const batch_view& batch) {
    for (std::size_t item = 0; item < Phase::items(batch); ++item) Phase::run(batch, item);
  }

  static void note_time(cuda::std::span<std::int64_t> nanoseconds, const batch_view& batch) {
    nanoseconds[batch.step[0]] =
        std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

  static std::function<void()> record(const std::function<void()>& work) { return work; }

  static void wait() {}
};

}  // namespace trajectory
