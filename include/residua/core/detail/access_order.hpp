// Orders the device work on one buffer across streams: reads after the last write, writes after everything.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cuda/stream_ref>

namespace residua::detail {

/// A point in some stream's work. It keeps no stream handle, so the stream may be destroyed first.
template <class Memory>
class stream_mark {
 public:
  stream_mark() = default;
  ~stream_mark() {
    if (event_) Memory::destroy_event(event_);
  }
  stream_mark(const stream_mark&) = delete;
  stream_mark& operator=(const stream_mark&) = delete;

  [[nodiscard]] bool pending() const noexcept { return pending_; }
  [[nodiscard]] bool pending_on(std::uint64_t stream_id) const noexcept {
    return pending_ && stream_id_ == stream_id;
  }

  /// Moves the mark to the end of the stream's work so far.
  void place(cuda::stream_ref stream, std::uint64_t stream_id) {
    if (!event_) event_ = Memory::create_event();
    Memory::record(event_, stream);
    stream_id_ = stream_id;
    pending_ = true;
  }

  /// Makes the stream's later work follow the mark.
  void precede(cuda::stream_ref stream, std::uint64_t stream_id) const {
    if (pending_ && stream_id_ != stream_id) Memory::wait(stream, event_);
  }

  /// Blocks the host until the mark is reached.
  void finish() {
    if (pending_) Memory::synchronize(event_);
    pending_ = false;
  }

  /// Forgets a mark that another one has come to imply.
  void clear() noexcept { pending_ = false; }

  /// Forgets an event that no longer exists.
  void abandon() noexcept {
    event_ = {};
    pending_ = false;
  }

 private:
  typename Memory::event event_{};
  std::uint64_t stream_id_ = 0;
  bool pending_ = false;
};

/// The last write to a buffer, and the reads since. Reads on different streams may overlap.
template <class Memory>
class access_order {
 public:
  void before_read(cuda::stream_ref stream) const { write_.precede(stream, Memory::stream_id(stream)); }

  void before_write(cuda::stream_ref stream) const {
    const std::uint64_t id = Memory::stream_id(stream);
    write_.precede(stream, id);
    for (const mark& read : reads_) read.precede(stream, id);
  }

  void after_read(cuda::stream_ref stream) {
    const std::uint64_t id = Memory::stream_id(stream);
    auto slot = std::ranges::find_if(reads_, [id](const mark& read) { return read.pending_on(id); });
    if (slot == reads_.end()) slot = std::ranges::find(reads_, false, &mark::pending);
    if (slot == reads_.end()) {
      // More reading streams than marks: follow another read, so that one mark stands for both.
      slot = reads_.begin();
      slot->precede(stream, id);
    }
    slot->place(stream, id);
  }

  /// The stream must have gone through `before_write`, which makes the new mark imply all the others.
  void after_write(cuda::stream_ref stream) {
    write_.place(stream, Memory::stream_id(stream));
    for (mark& read : reads_) read.clear();
  }

  /// Blocks the host until all the work is done.
  void finish() {
    write_.finish();
    for (mark& read : reads_) read.finish();
  }

  void abandon() noexcept {
    write_.abandon();
    for (mark& read : reads_) read.abandon();
  }

 private:
  using mark = stream_mark<Memory>;

  mark write_;
  std::array<mark, 8> reads_;
};

}  // namespace residua::detail
