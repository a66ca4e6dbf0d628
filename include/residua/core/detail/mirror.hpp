// The state machine of a dual vector, over bytes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cuda/stream_ref>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <residua/core/coherence.hpp>
#include <residua/core/detail/access_rules.hpp>
#include <residua/core/detail/device_side.hpp>
#include <residua/core/detail/host_side.hpp>

namespace residua::detail {

/// Two copies of some bytes, and the record of which is current. Every call checks and allocates before it
/// changes the state, so a call that throws loses nothing. With no bytes, no call reaches `Memory`.
template <class Memory>
class mirror {
 public:
  mirror(std::size_t bytes, vector_options options)
      : bytes_(bytes), options_(options), host_(bytes, options.pinned) {}

  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }
  [[nodiscard]] vector_options options() const noexcept { return options_; }
  [[nodiscard]] coherence state() const {
    const auto lock = locked();
    return state_;
  }
  [[nodiscard]] transfer_counts transfers() const {
    const auto lock = locked();
    return transfers_;
  }
  [[nodiscard]] bool captured() const {
    const auto lock = locked();
    return rules_.captured();
  }
  [[nodiscard]] memory_footprint footprint() const {
    const auto lock = locked();
    return {host_.allocated() ? bytes_ : 0, device_ ? bytes_ : 0};
  }

  std::byte* acquire(host_t /*side*/, intent purpose) {
    const auto lock = locked();
    rules_.admit_without_stream(purpose);
    std::byte* memory = bytes_ == 0 ? nullptr : prepare_host(purpose);
    rules_.enter(purpose);
    return memory;
  }

  void release(host_t /*side*/, intent purpose) noexcept {
    const auto lock = locked();
    rules_.leave(purpose);
    if (options_.checked && purpose != intent::read) host_.seal();
  }

  std::byte* acquire(cuda::stream_ref stream, intent purpose) {
    const auto lock = locked();
    rules_.admit(purpose);
    std::byte* memory = bytes_ == 0 ? nullptr : prepare_device(stream, purpose);
    rules_.enter(purpose);
    return memory;
  }

  void release(cuda::stream_ref stream, intent purpose) noexcept {
    const auto lock = locked();
    rules_.leave(purpose);
    // Work that could not be marked is waited for, which orders it just as well.
    if (!attempt([&] { mark_use(stream, purpose); })) attempt([&] { Memory::synchronize(stream); });
  }

  void prefetch_to_host() {
    const auto lock = locked();
    rules_.admit_without_stream(intent::read);
    if (bytes_ == 0) return;
    notice_reset();
    require_values();
    if (state_ == coherence::device) download();
  }

  /// Copies the current bytes out, after the work on `stream` if one is named, and leaves the state alone.
  void copy_to(std::byte* to, std::optional<cuda::stream_ref> stream, bool counted) {
    const auto lock = locked();
    admit_copy(stream);
    if (bytes_ == 0) return;
    require_values();
    if (current_on_host(state_)) {
      std::copy_n(readable_host_memory(), bytes_, to);
      return;
    }
    on_stream(stream, [&](cuda::stream_ref queue) {
      device_->order().before_read(queue);
      Memory::copy(to, device_->memory(), bytes_, queue);
      Memory::synchronize(queue);
    });
    if (counted) count_download();
  }

  /// Replaces the bytes and uploads them on `stream`. The host side stages them, so `from` is free on return.
  void assign(const std::byte* from, cuda::stream_ref stream) {
    const auto lock = locked();
    rules_.admit(intent::overwrite);
    if (bytes_ == 0) return;
    notice_reset();
    require_eager(stream, "an upload");
    allocate_device(stream);
    std::copy_n(from, bytes_, idle_host_memory());
    state_ = coherence::host;
    if (options_.checked) host_.seal();
    upload(stream);
    if (rules_.graph_writes()) make_host_stale();
  }

  /// A mirror of `bytes` bytes that is current on the same sides. Bytes beyond this one's are zero.
  std::shared_ptr<mirror> clone(std::size_t bytes, std::optional<cuda::stream_ref> stream) {
    const auto lock = locked();
    auto copy = std::make_shared<mirror>(bytes, options_);
    admit_copy(stream);
    if (bytes == 0 || (bytes_ > 0 && state_ == coherence::empty)) return copy;
    if (bytes_ > 0) require_values();

    const std::size_t kept = std::min(bytes, bytes_);
    if (state_ != coherence::device) {
      std::byte* to = copy->host_.memory();
      if (kept > 0) std::copy_n(readable_host_memory(), kept, to);
      std::fill(to + kept, to + bytes, std::byte{0});
      if (options_.checked) copy->host_.seal();
    }
    if (current_on_device(state_)) {
      on_stream(stream, [&](cuda::stream_ref queue) {
        auto& target = *(copy->device_ = std::make_unique<device_side<Memory>>(bytes, queue));
        device_->order().before_read(queue);
        Memory::copy(target.memory(), device_->memory(), kept, queue);
        device_->order().after_read(queue);
        if (bytes > kept) Memory::fill(target.memory() + kept, std::byte{0}, bytes - kept, queue);
        target.order().after_write(queue);
      });
    }
    copy->state_ = bytes_ == 0 ? coherence::host : state_;
    return copy;
  }

  /// A clone that takes this mirror's place, and so continues its counters.
  std::shared_ptr<mirror> resized(std::size_t bytes) {
    require_replaceable();
    auto successor = clone(bytes, std::nullopt);
    successor->transfers_ = transfers();
    return successor;
  }

  void require_replaceable() const {
    const auto lock = locked();
    rules_.admit_without_stream(intent::overwrite);
  }

  void end_replays(cuda::stream_ref stream) {
    const auto lock = locked();
    rules_.admit(intent::modify);
    notice_reset();
    if (!rules_.captured()) return;
    require_eager(stream, "end_replays");
    device_->order().before_write(stream);
    device_->order().after_write(stream);
    rules_.forget_graphs();
  }

 private:
  static constexpr std::byte poison{0xFF};

  [[nodiscard]] std::unique_lock<std::mutex> locked() const { return std::unique_lock(mutex_); }

  void notice_reset() {
    if (!device_ || !device_->was_reset()) return;
    device_.reset();
    rules_.forget_graphs();
    lost_in_reset_ = state_ == coherence::device || downloading_;
    state_ = current_on_host(state_) && !downloading_ ? coherence::host : coherence::empty;
    downloading_ = false;
  }

  void require_values() const {
    if (state_ == coherence::empty) {
      refuse_access(lost_in_reset_ ? "the values were on a device that has been reset"
                                   : "reading a vector that was never written; overwrite it first");
    }
    if (host_.seal_broken())
      refuse_access("the host side was written through a pointer that outlived its guard");
  }

  std::byte* prepare_host(intent purpose) {
    notice_reset();
    if (purpose != intent::overwrite) require_values();
    if (purpose != intent::overwrite && state_ == coherence::device) download();
    if (purpose == intent::read) return readable_host_memory();

    std::byte* memory = idle_host_memory();
    if (options_.checked) {
      if (current_on_device(state_))
        on_stream(std::nullopt, [&](cuda::stream_ref queue) { device_->fill(poison, queue); });
      if (purpose == intent::overwrite) std::fill_n(memory, bytes_, poison);
      host_.unseal();
    }
    state_ = coherence::host;
    return memory;
  }

  std::byte* prepare_device(cuda::stream_ref stream, intent purpose) {
    notice_reset();
    if (purpose != intent::overwrite) require_values();
    require_own_device();
    if (Memory::is_capturing(stream)) {
      if (!current_on_device(state_)) {
        refuse_access(std::string("a capture cannot allocate or upload, and the state is ") +
                      to_string(state_) +
                      "; prefetch or overwrite the vector on a stream before the capture begins");
      }
      device_->order().finish();  // A graph cannot wait for events from outside it.
      note_capture(purpose);
      return device_->memory();
    }

    allocate_device(stream);
    if (purpose != intent::overwrite && state_ == coherence::host) upload(stream);
    if (purpose == intent::read) {
      device_->order().before_read(stream);
    } else {
      device_->order().before_write(stream);
      if (options_.checked && purpose == intent::overwrite) device_->fill(poison, stream);
      make_host_stale();
    }
    return device_->memory();
  }

  void mark_use(cuda::stream_ref stream, intent purpose) {
    if (!device_ || device_->was_reset()) return;
    const device_scope<Memory> scope(device_->device());
    if (Memory::is_capturing(stream)) {
      note_capture(purpose);
    } else if (purpose == intent::read) {
      device_->order().after_read(stream);
    } else {
      device_->order().before_write(stream);  // A guard taken during a capture has not done this yet.
      device_->order().after_write(stream);
    }
  }

  void note_capture(intent purpose) {
    if (purpose != intent::read) make_host_stale();
    rules_.note_capture(purpose);
  }

  void admit_copy(std::optional<cuda::stream_ref> stream) {
    stream ? rules_.admit(intent::read) : rules_.admit_without_stream(intent::read);
    notice_reset();
    if (stream && device_) require_eager(*stream, "copying the values out");
  }

  void require_own_device() const {
    if (!device_ || device_->device() == Memory::current_device()) return;
    refuse_access("the vector lives on device " + std::to_string(device_->device()) + ", but device " +
                  std::to_string(Memory::current_device()) + " is current");
  }

  void require_eager(cuda::stream_ref stream, const char* action) const {
    require_own_device();
    if (Memory::is_capturing(stream)) refuse_access(std::string(action) + " cannot be part of a capture");
  }

  template <class Enqueue>
  void on_stream(std::optional<cuda::stream_ref> stream, Enqueue enqueue) {
    stream ? enqueue(*stream) : enqueue(private_stream<Memory>(device_->device()).get());
  }

  void allocate_device(cuda::stream_ref stream) {
    if (!device_) device_ = std::make_unique<device_side<Memory>>(bytes_, stream);
  }

  std::byte* idle_host_memory() {
    if (device_) device_->finish_transfer();
    downloading_ = false;
    return host_.memory();
  }

  std::byte* readable_host_memory() { return downloading_ ? idle_host_memory() : host_.memory(); }

  void make_host_stale() {
    if (options_.checked && host_.allocated()) {
      std::fill_n(idle_host_memory(), bytes_, poison);
      host_.seal();
    }
    state_ = coherence::device;
  }

  void upload(cuda::stream_ref stream) {
    if (options_.pinned) device_->pin(host_.memory());
    device_->upload(host_.memory(), stream);
    state_ = coherence::both;
    ++transfers_.uploads;
    transfers_.uploaded_bytes += bytes_;
  }

  void download() {
    on_stream(std::nullopt, [&](cuda::stream_ref queue) {
      if (options_.pinned) device_->pin(host_.memory());
      device_->download(host_.memory(), queue);
    });
    state_ = coherence::both;
    downloading_ = true;
    count_download();
    if (options_.checked) {
      idle_host_memory();
      host_.seal();
    }
  }

  void count_download() noexcept {
    ++transfers_.downloads;
    transfers_.downloaded_bytes += bytes_;
  }

  const std::size_t bytes_;
  const vector_options options_;
  mutable std::mutex mutex_;
  coherence state_ = coherence::empty;
  bool downloading_ = false;  // The host side is current only once the transfer has finished.
  bool lost_in_reset_ = false;
  access_rules rules_;
  transfer_counts transfers_;
  host_side host_;
  std::unique_ptr<device_side<Memory>> device_;  // Last, as its transfers must end before the host side does.
};

}  // namespace residua::detail
