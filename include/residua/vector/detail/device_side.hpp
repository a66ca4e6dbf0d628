// The device memory of a dual vector, and the transfers to and from it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cuda/stream_ref>
#include <memory>
#include <utility>

#include <residua/runtime/detail/address_holders.hpp>
#include <residua/runtime/detail/cuda_context.hpp>
#include <residua/runtime/error.hpp>
#include <residua/vector/detail/access_order.hpp>

namespace residua::detail {

/// A stream for work that the caller named none for. The caller's earlier streams may be gone or capturing,
/// and the default stream would wait for unrelated work. What is enqueued here outlives the scope.
template <class Memory>
class private_stream {
 public:
  explicit private_stream(int device) : scope_(device) {
    try {
      stream_ = Memory::create_stream();
    } catch (const cuda_error& refusal) {
      // A full device has no room for a stream, yet its vectors must be read and freed. The default stream
      // serves then, unless it belongs to a capture. Asking throws where using it would invalidate one.
      if (refusal.code() != cudaErrorMemoryAllocation || Memory::is_capturing(stream_)) throw;
    }
  }
  ~private_stream() {
    if (stream_ != nullptr) Memory::destroy_stream(stream_);
  }
  private_stream(const private_stream&) = delete;
  private_stream& operator=(const private_stream&) = delete;

  [[nodiscard]] cuda::stream_ref get() const noexcept { return stream_; }

 private:
  device_scope<Memory> scope_;
  cudaStream_t stream_ = nullptr;
};

/// The only way to follow work that no event marks, on a stream that may be gone.
template <class Memory>
void wait_for_holders(int device) {
  const device_scope<Memory> scope(device);
  Memory::synchronize_device(
      "dual_vector: waiting for the device, as a graph or a kept span may be using the vector");
}

/// A buffer on the device that was current when it was made. It is freed after the last work that uses it.
template <class Memory>
class device_side {
 public:
  device_side(std::size_t bytes, cuda::stream_ref stream)
      : bytes_(bytes),
        device_(Memory::current_device()),
        context_(Memory::current_context()),
        memory_(static_cast<std::byte*>(Memory::allocate(bytes, stream))),
        holders_(memory_, bytes) {
    // The memory exists only from this point of the stream on, so its allocation counts as a write.
    if (!attempt([&] { order_.after(intent::overwrite, stream); })) Memory::synchronize(stream);
  }

  ~device_side() {
    if (!attempt([this] { free(); })) abandon_events();
  }
  device_side(const device_side&) = delete;
  device_side& operator=(const device_side&) = delete;

  [[nodiscard]] std::byte* memory() const noexcept { return memory_; }
  [[nodiscard]] int device() const noexcept { return device_; }
  [[nodiscard]] access_order<Memory>& order() noexcept { return order_; }
  [[nodiscard]] address_holders& holders() noexcept { return holders_; }

  /// The order among the streams of the capture that `stream` is part of.
  [[nodiscard]] access_order<Memory, true>& order_in_capture(cuda::stream_ref stream) {
    const std::uint64_t capture = Memory::capture_id(stream);
    if (capture == capture_) return captured_order_;
    std::shared_ptr<void> token = graphs_.lock();
    if (!token) token = std::make_shared<char>();
    graphs_ = token;
    Memory::keep_with_graph(stream, std::move(token));
    capture_ = capture;
    captured_order_.clear();
    return captured_order_;
  }

  /// Whether a graph that uses this memory still exists, or is still running.
  [[nodiscard]] bool held_by_graph() const { return !graphs_.expired() || holders_.any_live_graph(); }

  /// Orders later access after the replays on `stream`. Nothing stops more of them, so the graphs become
  /// holders.
  void end_replays(intent purpose, cuda::stream_ref stream) {
    order_.after(intent::modify, stream);
    holders_.add_graph(graphs_, purpose, stream);
    graphs_.reset();
    capture_ = 0;
  }

  /// Ends all use of the host side, which may then be freed.
  void leave_host() {
    const device_scope<Memory> scope(device_);
    if (Memory::was_reset(context_)) return;
    finish_transfer();
    if (pinned_ != nullptr) Memory::unpin(std::exchange(pinned_, nullptr));
  }

  [[nodiscard]] bool was_reset() const {
    const device_scope<Memory> scope(device_);
    return Memory::was_reset(context_);
  }

  /// Page-locks the host side for as long as this side lives.
  void pin(std::byte* host_memory) {
    if (pinned_ != nullptr) return;
    const device_scope<Memory> scope(device_);
    Memory::pin(host_memory, bytes_);
    pinned_ = host_memory;
  }

  void upload(const std::byte* from, cuda::stream_ref stream) {
    order_.before(intent::overwrite, stream);
    Memory::copy(memory_, from, bytes_, stream);
    transfer_.place(stream, Memory::stream_id(stream));
    order_.after(intent::overwrite, stream);
  }

  void download(std::byte* to, cuda::stream_ref stream) {
    order_.before(intent::read, stream);
    Memory::copy(to, memory_, bytes_, stream);
    transfer_.place(stream, Memory::stream_id(stream));
    order_.after(intent::read, stream);
  }

  /// Blocks until no transfer uses the host side. Even one with pageable memory may still be running.
  void finish_transfer() { transfer_.finish(); }

  void fill(std::byte value, cuda::stream_ref stream) {
    order_.before(intent::overwrite, stream);
    Memory::fill(memory_, value, bytes_, stream);
    order_.after(intent::overwrite, stream);
  }

 private:
  void free() {
    const device_scope<Memory> scope(device_);
    if (Memory::was_reset(context_)) {
      abandon_events();
      Memory::deallocate_after_reset(memory_);
      return;
    }
    leave_host();
    const private_stream<Memory> stream(device_);
    order_.before(intent::overwrite, stream.get());
    Memory::deallocate(memory_, stream.get());
  }

  void abandon_events() noexcept {
    order_.abandon();
    captured_order_.abandon();
    transfer_.abandon();
  }

  std::size_t bytes_;
  int device_;
  typename Memory::context context_;
  std::byte* memory_;
  address_holders holders_;
  std::byte* pinned_ = nullptr;
  access_order<Memory> order_;
  std::uint64_t capture_ = 0;
  access_order<Memory, true> captured_order_;
  std::weak_ptr<void> graphs_;  // Each graph that captured this memory is an owner.
  stream_mark<Memory> transfer_;
};

}  // namespace residua::detail
