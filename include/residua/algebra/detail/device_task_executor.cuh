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
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/launch.hpp>
#include <residua/runtime/detail/why_unreachable.hpp>
#include <residua/runtime/error.hpp>
#include <residua/vector/dual_vector.hpp>

namespace residua::detail {

/// The executor of the device; see elementwise.hpp. A reduction uses the scratch memory under a guard of
/// `turns_`, which orders it across streams. It modifies that, as an overwrite that threw would leave it
/// empty and so unfit for a capture. Keeping replays apart from other reductions is the caller's duty, so
/// `turns_` accepts whichever stream is in use.
class device_task_executor {
 public:
  static constexpr unsigned threads = task_threads;

  explicit device_task_executor(const on_device& where)
      : stream_(outside_capture(where.stream)), scratch_(scratch_bytes, where), fetched_(1, where) {
    turns_.overwrite(stream_).release();
    blas_.bind(stream_, scratch_.span());
  }

  void use_stream(optional_stream stream) {
    blas_.require_own_device();
    turns_.replay_on(stream);
    blas_.bind(stream, scratch_.span());
    stream_ = stream;
  }

  template <class Use, class... Operands>
  void with_executor(Use use, const Operands&... /*operands*/) {
    blas_.require_own_device();
    const call_side call(stream_);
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
    auto* const result = reinterpret_cast<T*>(fetched_.data());
    compute(result);
    T value{};
    copy_and_wait(&value, result, 1, stream_);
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
    const auto turn = turns_.modify(stream_);
    auto* partial_sums = reinterpret_cast<wide*>(scratch_.data());
    const auto blocks = static_cast<unsigned>(std::min(tiles, max_partial_sums));
    launch(partial_sums_kernel<wide, Task, Arrays...>, blocks, partial_sums, tiles, task, arrays...);
    launch(final_sum_kernel<Result, Finish>, 1, partial_sums, blocks, finish, result);
  }

  template <bool ConjugateFirst, class T>
  void dot(cuda::std::span<const T> x, cuda::std::span<const T> y, T* result) {
    const auto turn = turns_.modify(stream_);
    x.empty() ? store_zero(result) : blas_.dot<ConjugateFirst>(x, y, result);
  }

  template <class T>
  void norm(cuda::std::span<const T> x, double* result) {
    const auto turn = turns_.modify(stream_);
    x.empty() ? store_zero(result) : blas_.norm(x, result);
  }

 private:
  static constexpr std::size_t max_partial_sums = 4096;
  static constexpr std::size_t scratch_bytes = std::size_t{1} << 20;
  static_assert(max_partial_sums * sizeof(complex<double>) <= scratch_bytes);

  static optional_stream outside_capture(optional_stream stream) {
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

  optional_stream stream_;
  buffer<std::byte> scratch_;
  buffer<complex<double>> fetched_;
  dual_vector<std::byte> turns_ = dual_vector<std::byte>(1);
  cublas blas_;
};

}  // namespace residua::detail
