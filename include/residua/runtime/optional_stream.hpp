// The stream of a call that may name none.
#pragma once

#include <cuda_runtime_api.h>

#include <concepts>
#include <cuda/stream_ref>

#include <residua/runtime/cuda_memory.hpp>

namespace residua {

struct on_device;

/// A stream, and whether the caller named it. A call that names one, even the default stream, only enqueues,
/// and its order with other streams is the caller's to set.
///
/// A call that names none is safe whatever streams touch its operands: it waits for the device, runs on the
/// default stream, and waits again. CUDA forbids that wait while any stream of the device is capturing. The
/// call then throws `cuda_error`, and the capture may be lost.
class optional_stream : public cuda::stream_ref {
 public:
  /// Names no stream.
  constexpr optional_stream() noexcept : cuda::stream_ref(cudaStream_t{}) {}

  /// Names a `cuda::stream_ref`, a `cudaStream_t` or whatever converts to the first.
  template <class Stream>
    requires(!std::is_base_of_v<on_device, Stream> && std::convertible_to<Stream, cuda::stream_ref>)
  constexpr optional_stream(const Stream& stream) : cuda::stream_ref(converted(stream)), named_(true) {}

  /// Whether the caller gave a stream.
  [[nodiscard]] constexpr bool named() const noexcept { return named_; }

 private:
  static constexpr cuda::stream_ref converted(cuda::stream_ref stream) { return stream; }

  bool named_ = false;
};

namespace detail {

/// Goes before and after the work of a call. A per-thread default stream may itself be capturing, and then
/// nothing runs yet.
template <class Memory = cuda_memory>
void wait_unless_named(optional_stream stream) {
  if (!stream.named() && !Memory::is_capturing(stream))
    Memory::synchronize_device("waiting for the device, as the call names no stream");
}

}  // namespace detail
}  // namespace residua
