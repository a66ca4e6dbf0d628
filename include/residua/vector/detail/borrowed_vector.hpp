// A vector of the caller's that a plan goes back to at every launch: plain memory, or a dual vector.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <cuda/stream_ref>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <type_traits>

#include <residua/runtime/cuda_memory.hpp>
#include <residua/runtime/detail/address_holders.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/overlap.hpp>
#include <residua/runtime/detail/why_unreachable.hpp>
#include <residua/vector/detail/operands.hpp>
#include <residua/vector/dual_vector.hpp>
#include <residua/vector/guard.hpp>
#include <residua/vector/tracked_view.hpp>

namespace residua::detail {

template <class V>
inline constexpr bool is_device_span = false;
template <class T, std::size_t Extent>
inline constexpr bool is_device_span<cuda::std::span<T, Extent>> = true;
template <class View>
inline constexpr bool is_device_span<tracked_view<View>> = is_device_span<View>;

/// A temporary that owns its elements would be gone before the launch.
template <class V>
concept outlives_call = std::is_lvalue_reference_v<V> || std::ranges::borrowed_range<V> ||
                        is_device_span<std::remove_cv_t<V>> || dense_mdspan<V>;

/// Access to a borrowed vector, for as long as it lives.
template <class Side>
struct opened_vector {
  std::byte* memory = nullptr;
  std::size_t size = 0;
  std::optional<guard<std::byte, Side>> held;

  template <class T>
  [[nodiscard]] cuda::std::span<T> as() const {
    return {reinterpret_cast<T*>(memory), size};
  }
};

/// It owns nothing. It follows a dual vector through moves and swaps, and notices when that is gone.
class borrowed_vector {
 public:
  template <class T>
  explicit borrowed_vector(const dual_vector<T>& vector)
      : watched_(vector.storage_),
        is_dual_(vector.size() > 0),
        size_(vector.size()),
        element_bytes_(sizeof(T)) {}

  template <plain_memory V>
  explicit borrowed_vector(const V& view)
      : memory_(const_cast<std::byte*>(reinterpret_cast<const std::byte*>(address_of(view)))),
        size_(std::size(view)),
        element_bytes_(sizeof(element_t<V>)),
        alignment_(alignof(native_element_t<V>)) {}

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return size_ * element_bytes_; }

  /// Why the vector cannot be used on that side, as the rest of a sentence, or nothing.
  template <class Side>
  [[nodiscard]] std::optional<std::string> why_unusable(Side side) const {
    if (size_ == 0 || (is_dual_ && !watched_.expired())) return std::nullopt;
    if (is_dual_) return "was resized, assigned to or destroyed after it was bound";
    if (memory_ == nullptr) return "is a null pointer";
    if (backend_of(side) == backend::gpu && reinterpret_cast<std::uintptr_t>(memory_) % alignment_ != 0)
      return "is not aligned to " + std::to_string(alignment_) + " bytes";
    return why_unreachable(memory_, side);
  }

  /// For a vector that is usable. Throws as a dual vector's guards do.
  template <class Side>
  [[nodiscard]] opened_vector<Side> open(Side side, intent purpose) const {
    if (!is_dual_) {
      if constexpr (!std::is_same_v<Side, host_t>) {
        if (size_ > 0 && known_to_capture<cuda_memory>(side))
          address_holders::note_span<cuda_memory>(memory_, purpose, side);
      }
      return {memory_, size_, std::nullopt};
    }
    guard<std::byte, Side> held(watched_.lock(), side, purpose);
    return {held.elements_.data(), size_, std::move(held)};
  }

  /// Refuses a vector that is not usable, in a sentence that starts with `name`.
  template <class Side>
  [[nodiscard]] opened_vector<Side> open(const char* name, Side side, intent purpose = intent::read) const {
    if (const auto cause = why_unusable(side)) throw usage_error(name + (" " + *cause));
    return open(side, purpose);
  }

  /// Whether the two are one dual vector, or spans that share an element.
  [[nodiscard]] bool overlaps(const borrowed_vector& other) const {
    if (size_ == 0 || other.size_ == 0 || is_dual_ != other.is_dual_) return false;
    if (is_dual_) return !watched_.owner_before(other.watched_) && !other.watched_.owner_before(watched_);
    return bytes_overlap(memory_, bytes(), other.memory_, other.bytes());
  }

 private:
  std::weak_ptr<shared_storage<cuda_memory>> watched_;
  bool is_dual_ = false;
  std::byte* memory_ = nullptr;
  std::size_t size_;
  std::size_t element_bytes_;
  std::size_t alignment_ = 1;
};

/// A parameter that takes any operand, or what a span takes in braces. T is const for an input.
template <class T>
struct operand_ref : borrowed_vector {
  template <operand_of<std::remove_const_t<T>> V>
    requires(std::is_const_v<T> || writable<V&>)
  operand_ref(V&& given) : borrowed_vector(given) {}  // NOLINT(bugprone-forwarding-reference-overload)
  template <class End = std::size_t>
  operand_ref(T* first, End size_or_end) : borrowed_vector(cuda::std::span<T>(first, size_or_end)) {}
  operand_ref() : borrowed_vector(cuda::std::span<T>()) {}

  /// Returns `use(span)`, for a copy: on the device, plain memory may lie on either side.
  template <class Side, class Use>
  // NOLINTNEXTLINE(modernize-use-nodiscard): `use` may return nothing.
  auto read(const Side& side, Use use) const {
    return use(open(side_of(side), intent::read).template as<T>());
  }
};

}  // namespace residua::detail
