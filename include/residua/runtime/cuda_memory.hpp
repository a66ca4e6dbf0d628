// The memory policy of a dual vector: every CUDA call that it makes.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <cuda/stream_ref>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <residua/runtime/detail/cuda_context.hpp>
#include <residua/runtime/error.hpp>

namespace residua {

/// The default memory policy of `dual_vector`: the CUDA runtime and its stream-ordered pool. To use another
/// allocator, derive from it and hide `allocate`, `deallocate` and `deallocate_after_reset`. Its other
/// members are internal. Functions not marked noexcept throw `cuda_error`.
struct cuda_memory {
  using event = cudaEvent_t;
  using context = detail::cuda_context;

  static int current_device() {
    int device = 0;
    check_cuda(cudaGetDevice(&device), "looking for a CUDA device");
    return device;
  }
  static void select_device(int device) { check_cuda(cudaSetDevice(device), "selecting a device"); }
  static context current_context() { return context::current(); }
  /// Whether `cudaDeviceReset` has destroyed the context. Its device must be current.
  static bool was_reset(const context& earlier) { return context::current().replaces(earlier); }

  /// Device memory, for work on `stream` from this point on.
  static void* allocate(std::size_t bytes, cuda::stream_ref stream) {
    const detail::relaxed_capture relaxed;
    void* memory = nullptr;
    const cudaError_t code =
        has_pool() ? cudaMallocAsync(&memory, bytes, stream.get()) : cudaMalloc(&memory, bytes);
    if (code != cudaSuccess) check_cuda(code, "allocating " + std::to_string(bytes) + " bytes on the device");
    return memory;
  }
  /// Frees it after the work that is on `stream`, which may be destroyed as soon as this returns.
  static void deallocate(void* memory, cuda::stream_ref stream) {
    const detail::relaxed_capture relaxed;
    check_cuda(has_pool() ? cudaFreeAsync(memory, stream.get()) : cudaFree(memory), "freeing device memory");
  }
  /// Frees what a device reset left behind: it spares pool memory.
  static void deallocate_after_reset(void* memory) {
    const detail::relaxed_capture relaxed;
    if (has_pool()) check_cuda(cudaFree(memory), "freeing device memory");
  }

  // Registered memory, unlike that of cudaMallocHost, keeps its contents through a device reset.
  static void pin(void* memory, std::size_t bytes) {
    const detail::relaxed_capture relaxed;
    check_cuda(cudaHostRegister(memory, bytes, cudaHostRegisterDefault), "pinning host memory");
  }
  static void unpin(void* memory) {
    const detail::relaxed_capture relaxed;
    check_cuda(cudaHostUnregister(memory), "unpinning host memory");
  }

  static void copy(void* to, const void* from, std::size_t bytes, cuda::stream_ref stream) {
    const detail::relaxed_capture relaxed;
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream.get()), "copying a vector");
  }
  static void fill(void* memory, std::byte value, std::size_t bytes, cuda::stream_ref stream) {
    check_cuda(cudaMemsetAsync(memory, static_cast<int>(value), bytes, stream.get()), "filling a vector");
  }

  static cudaStream_t create_stream() {
    const detail::relaxed_capture relaxed;
    cudaStream_t stream = nullptr;
    check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
    return stream;
  }
  static void destroy_stream(cudaStream_t stream) noexcept { detail::discard(cudaStreamDestroy(stream)); }
  static bool is_capturing(cuda::stream_ref stream) {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    check_cuda(cudaStreamIsCapturing(stream.get(), &status), "asking whether a stream is capturing");
    return status != cudaStreamCaptureStatusNone;
  }
  static std::uint64_t capture_id(cuda::stream_ref stream) {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    unsigned long long id = 0;
    check_cuda(cudaStreamGetCaptureInfo(stream.get(), &status, &id), "identifying a capture");
    return id;
  }
  /// Keeps `token` until the graph that `stream` is capturing, its instances and their launches are all gone.
  /// A thread of CUDA's drops it some time later, and may make no CUDA call.
  static void keep_with_graph(cuda::stream_ref stream, std::shared_ptr<void> token) {
    using holder = std::shared_ptr<void>;
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaGraph_t graph = nullptr;
    check_cuda(cudaStreamGetCaptureInfo(stream.get(), &status, nullptr, &graph), "identifying a capture");
    if (status != cudaStreamCaptureStatusActive) return;  // An invalidated capture yields no graph.

    const detail::relaxed_capture relaxed;
    const cudaHostFn_t drop = [](void* held) { delete static_cast<holder*>(held); };
    auto* const held = new holder(std::move(token));
    cudaUserObject_t object = nullptr;
    cudaError_t code = cudaUserObjectCreate(&object, held, drop, 1, cudaUserObjectNoDestructorSync);
    if (code == cudaSuccess) {
      code = cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove);
      if (code != cudaSuccess) detail::discard(cudaUserObjectRelease(object, 1));
    } else {
      delete held;
    }
    check_cuda(code, "tying a vector to a graph");
  }
  /// Unlike its handle, which may be reused, a stream's id is unique for the life of the process.
  static std::uint64_t stream_id(cuda::stream_ref stream) {
    unsigned long long id = 0;
    check_cuda(cudaStreamGetId(stream.get(), &id), "identifying a stream");
    return id;
  }
  static void synchronize(cuda::stream_ref stream) {
    const detail::relaxed_capture relaxed;
    check_cuda(cudaStreamSynchronize(stream.get()), "waiting for a stream");
  }
  /// Waits for every stream of the current device. `action` says why, for the error.
  static void synchronize_device(std::string_view action) {
    const auto turn = detail::capture_turn();
    const detail::relaxed_capture relaxed;
    check_cuda(cudaDeviceSynchronize(), action);
  }

  static event create_event() {
    event created = nullptr;
    check_cuda(cudaEventCreateWithFlags(&created, cudaEventDisableTiming), "creating an event");
    return created;
  }
  static void destroy_event(event mark) noexcept { detail::discard(cudaEventDestroy(mark)); }
  static void record(event mark, cuda::stream_ref stream) {
    check_cuda(cudaEventRecord(mark, stream.get()), "recording an event");
  }
  static void wait(cuda::stream_ref stream, event mark) {
    check_cuda(cudaStreamWaitEvent(stream.get(), mark), "ordering a stream after an event");
  }
  static void synchronize(event mark) {
    const detail::relaxed_capture relaxed;
    check_cuda(cudaEventSynchronize(mark), "waiting for device work on a vector");
  }

 private:
  static bool has_pool() {
    int supported = 0;
    check_cuda(cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, current_device()),
               "asking for memory pools");
    return supported != 0;
  }
};

namespace detail {

/// Refuses a call while another device is current. `origin` starts the message, as in "it was made on".
inline void require_current_device(const char* origin, int device) {
  if (const int current = cuda_memory::current_device(); current != device) {
    throw usage_error(origin + (" device " + std::to_string(device)) + ", but device " +
                      std::to_string(current) + " is current");
  }
}

/// The life of the device in which something was made.
struct device_life {
  int device = cuda_memory::current_device();
  cuda_context context = cuda_memory::current_context();

  /// Runs `action` on that device unless a reset has done its work, and says whether nothing failed.
  template <class Action>
  bool clean_up(Action action) const noexcept {  // NOLINT(modernize-use-nodiscard): most have nobody to tell.
    return attempt([&] {
      const device_scope<cuda_memory> scope(device);
      const relaxed_capture relaxed;
      if (!cuda_memory::was_reset(context)) action();
    });
  }
};

}  // namespace detail
}  // namespace residua
