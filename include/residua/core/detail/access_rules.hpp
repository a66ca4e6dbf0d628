// Who may use a dual vector now: its live guards, and the graphs that hold its device address.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include <residua/core/coherence.hpp>
#include <residua/core/error.hpp>

namespace residua::detail {

[[noreturn]] inline void refuse_access(const std::string& cause) {
  throw usage_error("dual_vector: " + cause);
}

/// Many readers or one writer. A graph counts as one of them as far as the host is concerned, from its
/// capture on, because a replay runs no code of ours and so may have happened at any time.
class access_rules {
 public:
  void admit(intent purpose) const {
    if (writing_) refuse_access("a guard that writes this vector is still alive; release it first");
    if (purpose != intent::read && readers_ > 0) {
      refuse_access("cannot write while " + std::to_string(readers_) +
                    (readers_ == 1 ? " guard reads" : " guards read") + " this vector; release it first");
    }
  }

  /// The further rule for an access that names no stream, and so cannot be ordered with replays.
  void admit_without_stream(intent purpose) const {
    if (graphs_ == graph_use::write || (graphs_ == graph_use::read && purpose != intent::read)) {
      refuse_access(std::string("a captured graph ") + (graph_writes() ? "writes" : "reads") +
                    " this vector and may be replayed at any time; name the stream of the replays, as in "
                    "to_vector(stream) and assign(values, stream), or call end_replays(stream) first");
    }
  }

  void enter(intent purpose) noexcept {
    if (purpose == intent::read) {
      ++readers_;
    } else {
      writing_ = true;
    }
  }

  void leave(intent purpose) noexcept {
    if (purpose == intent::read) {
      --readers_;
    } else {
      writing_ = false;
    }
  }

  void note_capture(intent purpose) noexcept {
    graphs_ = std::max(graphs_, purpose == intent::read ? graph_use::read : graph_use::write);
  }
  void forget_graphs() noexcept { graphs_ = graph_use::none; }
  [[nodiscard]] bool captured() const noexcept { return graphs_ != graph_use::none; }
  [[nodiscard]] bool graph_writes() const noexcept { return graphs_ == graph_use::write; }

 private:
  enum class graph_use : std::uint8_t { none, read, write };

  std::size_t readers_ = 0;
  bool writing_ = false;
  graph_use graphs_ = graph_use::none;
};

}  // namespace residua::detail
