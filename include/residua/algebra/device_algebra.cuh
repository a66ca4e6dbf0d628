// The vector algebra on the device, and on the side where the data lives.
#pragma once

#include <cuda/stream_ref>
#include <optional>

#include <residua/algebra/basic_algebra.hpp>
#include <residua/algebra/detail/device_task_executor.cuh>
#include <residua/algebra/detail/host_task_executor.hpp>

namespace residua {
namespace detail {

/// Chooses an executor by the states of the operands, and starts the device's when it is first needed.
class follow_the_data {
 public:
  follow_the_data() = default;
  explicit follow_the_data(const call_side<cuda::stream_ref>& side) : device_(std::in_place, in_full(side)) {}

  void use_stream(optional_stream stream) {
    if (device_) {
      device_->use_stream(stream);
    } else {
      device_.emplace(on_device{stream});
    }
  }

  template <class Use, class... Operands>
  void with_executor(Use use, const Operands&... operands) {
    static_assert(!(plain_memory<const Operands> || ...),
                  "a span does not say which side it is on: use host_algebra or device_algebra");
    // Work done on the host during a capture would be missing from the graph.
    if ((is_on_device(operands) || ...) || (device_ && cuda_memory::is_capturing(device_->side()))) {
      (device_ ? *device_ : device_.emplace(on_device{cudaStream_t{}})).with_executor(use);
    } else {
      host_task_executor<> executor;
      use(executor);
    }
  }

 private:
  template <class Operand>
  static bool is_on_device(const Operand& given) {
    if constexpr (is_dual_vector<Operand>) {
      return current_on_device(given.state());
    } else {
      return false;
    }
  }

  std::optional<device_task_executor> device_;
};

}  // namespace detail

/// Enqueues its work on a stream, on device spans and on the device side of dual vectors. It owns a cuBLAS
/// handle and 1 MiB of scratch memory, so make it once. It serves one thread at a time, must be constructed
/// and destroyed outside any capture, and must outlive the graphs that its calls were captured in.
///
/// cuBLAS computes the dot products, and the norms of double vectors. The rest are kernels of its own, as
/// cuBLAS's `axpy`, `scale` and float `norm` fall short of the memory's bandwidth. An eager call on a
/// captured operand may be refused unless the algebra uses the stream of the replays.
class device_algebra : public basic_algebra<detail::device_task_executor> {
 public:
  /// Starts cuBLAS on the current device. Throws `usage_error` if the stream is capturing.
  explicit device_algebra(const detail::call_side<cuda::stream_ref>& side)
      : basic_algebra(detail::device_task_executor(in_full(side))) {}

  /// Where its calls are enqueued.
  [[nodiscard]] cuda::stream_ref stream() const noexcept { return placement().side(); }

  /// Enqueues later calls on another stream of the same device.
  void use_stream(optional_stream stream) { placement().use_stream(stream); }
};

/// Works on dual vectors, on the side where they live: **on the device if any operand, the output included,
/// is current there, and otherwise on the host.** Inputs that are not there yet are uploaded, and nothing is
/// ever downloaded. On the device it is a `device_algebra`, with the same rules for threads and graphs. It
/// never chooses the host during a capture.
class algebra : public basic_algebra<detail::follow_the_data> {
 public:
  /// Makes no CUDA call until an operand is on the device, and then uses the default stream. The operands'
  /// guards order that with every other stream.
  algebra() = default;

  /// Does its device work there. It starts cuBLAS at once.
  explicit algebra(const detail::call_side<cuda::stream_ref>& side)
      : basic_algebra(detail::follow_the_data(side)) {}

  /// Enqueues later device work on another stream of the same device.
  void use_stream(optional_stream stream) { placement().use_stream(stream); }
};

}  // namespace residua
