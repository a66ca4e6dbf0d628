// The vocabulary of a dual vector: its sides, its states, its options and its diagnostics.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace residua {

/// Which sides of a dual vector hold its current values.
enum class coherence : std::uint8_t {
  empty,   ///< Neither: nothing has been written yet.
  host,    ///< The host alone.
  device,  ///< The device alone.
  both,    ///< The two sides agree.
};

/// The type of `host`.
struct host_t {
  explicit host_t() = default;
};

/// Names the host side of a dual vector. A stream names the device side.
inline constexpr host_t host{};

/// The enumerator's name, such as "both".
constexpr const char* to_string(coherence state) {
  switch (state) {
    case coherence::empty:
      return "empty";
    case coherence::host:
      return "host";
    case coherence::device:
      return "device";
    case coherence::both:
      return "both";
  }
  return "invalid";
}

/// Whether the host can read a vector in this state without a transfer.
constexpr bool current_on_host(coherence state) {
  return state == coherence::host || state == coherence::both;
}

/// Whether the device can read a vector in this state without a transfer.
constexpr bool current_on_device(coherence state) {
  return state == coherence::device || state == coherence::both;
}

/// How a dual vector keeps its memory.
struct vector_options {
  /// Page-locks the host side at its first transfer, which makes transfers faster and asynchronous.
  bool pinned = false;
  /// Exposes pointers that outlive their guard. Stale memory is filled with 0xFF bytes, which read as NaN,
  /// and a host write made with no guard is reported by the next access. Each access costs a pass over the
  /// data. An overwrite discards such a write silently, and a device write is not detected. The side that is
  /// being overwritten is filled too.
  bool checked = false;
};

/// The copies that a dual vector has made between host and device.
struct transfer_counts {
  std::size_t uploads = 0;           ///< Copies from the host to the device.
  std::size_t downloads = 0;         ///< Copies from the device to the host.
  std::size_t uploaded_bytes = 0;    ///< Of all uploads together.
  std::size_t downloaded_bytes = 0;  ///< Of all downloads together.

  friend bool operator==(const transfer_counts&, const transfer_counts&) = default;
};

/// The memory that a dual vector holds. A side that was never used holds none.
struct memory_footprint {
  std::size_t host_bytes = 0;    ///< Pinned or not.
  std::size_t device_bytes = 0;  ///< Current or stale.
};

/// What `dual_vector::validate` found.
struct validation {
  std::optional<std::size_t> first_non_finite;  ///< The index of the first NaN or Inf, if there is one.
  std::string message;                          ///< Such as "element 3 of 8 is NaN (state: device)".

  /// Whether every element is finite.
  [[nodiscard]] bool ok() const noexcept { return !first_non_finite; }
};

namespace detail {

enum class intent : std::uint8_t { read, modify, overwrite };

}  // namespace detail
}  // namespace residua
