// Enqueues the algebra on a stream: cuBLAS where it runs at the speed of memory, and our tasks for the rest.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <cuda/stream_ref>
#include <string>
#include <string_view>

#include <residua/algebra/detail/cublas.hpp>
#include <residua/algebra/detail/operation.hpp>
#include <residua/algebra/detail/task_kernels.cuh>
#include <residua/runtime/cuda_memory.hpp>
#include <residua/runtime/detail/address_holders.hpp>
#include <residua/runtime/detail/launch.hpp>
#include <residua/runtime/detail/why_unreachable.hpp>
#include <residua/runtime/error.hpp>
#include <residua/vector/dual_vector.hpp>

namespace residua::detail {

/// The executor of the device; see elementwise.hpp. Its scratch memory is a dual vector, whose guards order
/// the reductions across streams and keep the memory until the last of them has run. They modify it, as an
/// overwrite that threw would leave it empty and so unfit for a capture. Keeping replays apart from other
/// reductions is the caller's duty, so the scratch memory accepts whichever stream is in use.
class device_task_executor {
 public:
  static constexpr unsigned threads = task_threads;

  explicit device_task_executor(cuda::stream_ref stream)
      : stream_(outside_capture(stream)), scratch_(scratch_bytes), fetched_(sizeof(complex<double>)) {
    fetched_.overwrite(stream).release();
    scratch_address_ = scratch_.overwrite(stream).span();
    blas_.bind(stream, scratch_address_);
  }

  void use_stream(cuda::stream_ref stream) {
    blas_.require_own_device();
    scratch_.replay_on(stream);
    blas_.bind(stream, scratch_address_);
    stream_ = stream;
  }

  template <class Use, class... Operands>
  void with_executor(Use use, const Operands&... /*operands*/) {
    blas_.require_own_device();
    use(*this);
  }

  [[nodiscard]] cuda::stream_ref side() const noexcept { return stream_; }

  /// Refuses memory that a kernel would fault on, as a fault ends the use of the device for the whole
  /// process. In a capture, it tells the dual vector that owns the memory of the graph.
  void check_memory(std::string_view operation, const void* memory, std::size_t alignment,
                    intent purpose) const {
    if (reinterpret_cast<std::uintptr_t>(memory) % alignment != 0)
      refuse_operation(operation, "a span is not aligned to " + std::to_string(alignment) + " bytes");
    const launch_site site = launch_site::of(stream_);
    if (const auto cause = why_unreachable(memory, site)) refuse_operation(operation, "a span " + *cause);
    if (site.capturing) address_holders::note_span<cuda_memory>(memory, purpose, stream_);
  }

  /// What `compute` stores through the device pointer that it is given. Waits for the stream.
  template <class T, class Compute>
  T fetch(std::string_view operation, Compute compute) {
    if (cuda_memory::is_capturing(stream_))
      refuse_operation(operation,
                       "a capture cannot return a result; pass an operand of one element to receive it");
    const auto fetched = fetched_.overwrite(stream_);
    compute(reinterpret_cast<T*>(fetched.span().data()));
    T value{};
    cuda_memory::copy(&value, fetched.span().data(), sizeof(T), stream_);
    cuda_memory::synchronize(stream_);
    return value;
  }

  template <class Task, class... Arrays>
  void for_each(std::size_t tiles, const Task& task, Arrays... arrays) {
    launch(for_each_kernel<Task, Arrays...>, tiles, task, arrays...);
  }

  /// The order of the additions depends on `tiles` alone, so the same call gives the same bits.
  template <class Finish, class Result, class Task, class... Arrays>
  void sum(std::size_t tiles, Finish finish, Result* result, const Task& task, Arrays... arrays) {
    using wide = wide_t<Result>;
    const auto scratch = scratch_.modify(stream_);
    auto* partial_sums = reinterpret_cast<wide*>(scratch.span().data());
    const auto blocks = static_cast<unsigned>(std::min(tiles, max_partial_sums));
    launch(partial_sums_kernel<wide, Task, Arrays...>, blocks, partial_sums, tiles, task, arrays...);
    launch(final_sum_kernel<Result, Finish>, 1, partial_sums, blocks, finish, result);
  }

  template <bool ConjugateFirst, class T>
  void dot(cuda::std::span<const T> x, cuda::std::span<const T> y, T* result) {
    const auto scratch = scratch_.modify(stream_);
    x.empty() ? store_zero(result) : blas_.dot<ConjugateFirst>(x, y, result);
  }

  template <class T>
  void norm(cuda::std::span<const T> x, double* result) {
    const auto scratch = scratch_.modify(stream_);
    x.empty() ? store_zero(result) : blas_.norm(x, result);
  }

 private:
  static constexpr std::size_t max_partial_sums = 4096;
  static constexpr std::size_t scratch_bytes = std::size_t{1} << 20;
  static_assert(max_partial_sums * sizeof(complex<double>) <= scratch_bytes);

  static cuda::stream_ref outside_capture(cuda::stream_ref stream) {
    if (cuda_memory::is_capturing(stream))
      refuse_operation("algebra",
                       "starting cuBLAS cannot be part of a capture; construct the algebra before it");
    return stream;
  }

  template <class... Parameters, class... Arguments>
  void launch(void (*kernel)(Parameters...), std::size_t blocks, const Arguments&... arguments) {
    if (blocks > 0)
      detail::launch(kernel, {static_cast<unsigned>(blocks), threads}, stream_.get(), arguments...);
  }

  template <class T>
  void store_zero(T* result) {
    cuda_memory::fill(result, std::byte{0}, sizeof(T), stream_);
  }

  cuda::stream_ref stream_;
  dual_vector<std::byte> scratch_;
  dual_vector<std::byte> fetched_;
  cuda::std::span<std::byte> scratch_address_;  // For cuBLAS, which uses it only under a guard of scratch_.
  cublas blas_;
};

}  // namespace residua::detail
