// A vector with a host side and a device side, which never serves a stale one.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <cuda/stream_ref>
#include <initializer_list>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <residua/runtime/coherence.hpp>
#include <residua/runtime/cuda_memory.hpp>
#include <residua/vector/detail/find_non_finite.hpp>
#include <residua/vector/detail/shared_storage.hpp>
#include <residua/vector/guard.hpp>

namespace residua {

/// An array of trivially copyable elements that lives on the host, on the device or on both.
///
/// Memory is reached only through a guard, which names a side (`host`, or a stream) and an intent:
///
///     read       brings the side up to date; the elements are const
///     modify     brings the side up to date; the other side goes stale
///     overwrite  transfers nothing; the other side goes stale, and the caller writes every element
///
/// A vector has many readers or one writer at a time. A conflict, like a read of a vector that was never
/// written, throws `usage_error`. Each side is allocated on first use, so host-only use makes no CUDA call.
/// Threads may share a vector as they would a `std::vector`.
///
/// Graphs: a guard that is held from before a capture until after the last launch covers the replays like any
/// other work on its stream. A guard taken *during* a capture needs a vector that is current on the device,
/// and leaves it `captured()`. From then until `end_replays`, host access that a replay could make wrong is
/// refused; `to_vector(stream)` and `assign(values, stream)` remain, on the stream of the replays.
///
/// Any other graph that is seen to capture the device address, like a `tracked_view` of the device that
/// outlives its guard, may use the vector at any time. While it lives, access that could conflict with it
/// waits for the device unless it is on the guard's stream, and transfers whatever may have changed.
///
/// A graph is seen to do so if, during the capture, a guard is asked for a span or a matrix, or a solver, a
/// program or an algebra is given a span of the vector. If the graph or the view can write, every read of the
/// host side downloads again, and `state()` says `device`. A write to the host side is uploaded when it ends.
/// These costs end with the first such access after a view has ended, and shortly after a graph, its
/// instances and their launches are gone. The device address stays the same until the vector is resized,
/// assigned to or destroyed.
///
/// Failures:
///
/// - With no GPU, too old a driver or too little device memory, a call throws `cuda_error`, and the state and
///   the values stay. With no room even for a stream, host access, copies and freeing use the default stream,
///   and so wait for its other work.
/// - While another device is current, host access and copies use the owning device, and a stream is refused.
/// - Values that are current on the host survive `cudaDeviceReset`, except those of a `prefetch(host)` that
///   no host access has waited for, although their state is `both`. Reading others is refused until they are
///   overwritten.
/// - A global vector throws nothing when the program exits.
///
/// The algebras take a vector with any `Memory` policy. Programs and their solvers take only the default one,
/// or a span.
template <class T, class Memory = cuda_memory>
class dual_vector {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>, "elements are moved as bytes");
  static_assert(alignof(T) <= detail::host_side::min_alignment, "the element type is over-aligned");

 public:
  using value_type = T;  ///< The type of an element.

  /// A vector of size 0, which is always readable.
  dual_vector() noexcept = default;

  /// `size` elements with no values and, as yet, no memory.
  template <class = void>  // Yields to the next constructor where braces, as in (n, {1, 0}), suit both.
  explicit dual_vector(std::size_t size, vector_options options = {})
      : storage_(std::make_shared<shared_storage>(bytes_of(size), options)) {}

  /// `size` copies of `value`, on the host.
  dual_vector(std::size_t size, const T& value, vector_options options = {}) : dual_vector(size, options) {
    std::ranges::fill(overwrite(host), value);
  }

  /// The given values, on the host.
  dual_vector(std::initializer_list<T> values, vector_options options = {})
      : dual_vector(values.size(), options) {
    std::ranges::copy(values, overwrite(host).begin());
  }

  /// The values of a range in host memory, converted to `T`, on the host.
  template <std::ranges::forward_range Range>
    requires std::constructible_from<T, std::ranges::range_reference_t<Range>>
  explicit dual_vector(Range&& values, vector_options options = {})
      : dual_vector(static_cast<std::size_t>(std::ranges::distance(values)), options) {
    std::ranges::transform(values, overwrite(host).begin(), [](const auto& value) { return T(value); });
  }

  /// Copies the current sides and the options, with no transfer. A device copy follows the source's last
  /// write. It is never part of a capture: it runs once, at the call.
  dual_vector(const dual_vector& other) : storage_(other.clone(std::nullopt)) {}

  /// As above, with the device copy enqueued on `stream`.
  dual_vector(const dual_vector& other, cuda::stream_ref stream) : storage_(other.clone(stream)) {}

  /// Leaves `other` with size 0. Its guards follow the values.
  dual_vector(dual_vector&& other) noexcept = default;

  /// Assignment is a write: it is refused while this vector has a guard or is captured. The options come with
  /// the values, and so do the counters, which a copy starts from zero. To keep this vector's own, use
  /// `assign` or an algebra's `copy`.
  dual_vector& operator=(const dual_vector& other) {
    if (this != &other) *this = dual_vector(other);
    return *this;
  }

  // NOLINTNEXTLINE(*-noexcept-move-*, bugprone-exception-escape): a live guard would be left on dead values.
  dual_vector& operator=(dual_vector&& other) {
    if (this == &other) return *this;
    if (storage_) storage_->require_replaceable();
    storage_ = std::move(other.storage_);
    return *this;
  }

  /// Device memory is freed in stream order, after the work that guards covered. A transfer is waited for.
  /// Memory that graphs or tracked views hold is kept until they are gone. That of a captured vector is freed
  /// when some vector next allocates or frees device memory. Freeing waits for the device if no access has
  /// followed the end of a view.
  ~dual_vector() = default;

  /// Guards and graphs follow the values.
  friend void swap(dual_vector& a, dual_vector& b) noexcept { a.storage_.swap(b.storage_); }

  /// The number of elements, written or not.
  [[nodiscard]] std::size_t size() const noexcept { return storage_ ? storage_->bytes() / sizeof(T) : 0; }
  /// Which sides are current.
  [[nodiscard]] coherence state() const { return storage_ ? storage_->state() : coherence::empty; }
  /// As given to the constructor, or taken over by assignment.
  [[nodiscard]] vector_options options() const { return storage_ ? storage_->options() : vector_options{}; }
  /// The uploads and downloads so far.
  [[nodiscard]] transfer_counts transfers() const {
    return storage_ ? storage_->transfers() : transfer_counts{};
  }
  /// The bytes that it holds on each side.
  [[nodiscard]] memory_footprint footprint() const {
    return storage_ ? storage_->footprint() : memory_footprint{};
  }

  /// Host access waits for the device work that it depends on.
  [[nodiscard]] host_guard<const T, Memory> read(host_t side) const { return {storage_, side, intent::read}; }
  [[nodiscard]] host_guard<T, Memory> modify(host_t side) { return {storage_, side, intent::modify}; }
  [[nodiscard]] host_guard<T, Memory> overwrite(host_t side) { return {storage_, side, intent::overwrite}; }

  /// Device access makes `stream` wait, not the host. Reads on different streams may overlap. An upload
  /// delivers the values as of the call, as a later host write waits for it.
  [[nodiscard]] device_guard<const T, Memory> read(cuda::stream_ref stream) const {
    return {storage_, stream, intent::read};
  }
  [[nodiscard]] device_guard<T, Memory> modify(cuda::stream_ref stream) {
    return {storage_, stream, intent::modify};
  }
  [[nodiscard]] device_guard<T, Memory> overwrite(cuda::stream_ref stream) {
    return {storage_, stream, intent::overwrite};
  }

  /// Starts the transfer, if any, that a read of that side would need.
  void prefetch(host_t /*side*/) const {
    if (storage_) storage_->prefetch_to_host();
  }
  void prefetch(cuda::stream_ref stream) const { read(stream).release(); }

  /// The values, by way of `read(host)`.
  [[nodiscard]] std::vector<T> to_vector() const {
    const auto values = read(host);
    return std::vector<T>(values.begin(), values.end());
  }

  /// The values after the work on `stream`, replays included. The state stays as it is.
  [[nodiscard]] std::vector<T> to_vector(cuda::stream_ref stream) const { return snapshot(stream, true); }

  /// Replaces all `size()` values from host memory and uploads them on `stream`, ahead of later replays.
  void assign(cuda::std::span<const T> values, cuda::stream_ref stream) {
    if (values.size() != size()) {
      detail::refuse_access("assigning " + std::to_string(values.size()) + " values to a vector of size " +
                            std::to_string(size()));
    }
    if (storage_) storage_->assign(reinterpret_cast<const std::byte*>(values.data()), stream);
  }

  /// Keeps the leading values where they are, and makes new elements zero. Unwritten values stay unwritten.
  void resize(std::size_t new_size) {
    if (new_size == size()) return;
    if (!storage_) storage_ = std::make_shared<shared_storage>(0, vector_options{});
    storage_ = storage_->resized(bytes_of(new_size));
  }

  /// Whether a guard was taken or released during a capture, since the last `end_replays`.
  ///
  /// The first guard of a capture waits for the vector's earlier work, and guards on different streams of one
  /// capture become edges of the graph. If the vector is not current on the device, the guard is refused and
  /// the capture stays valid. Until `end_replays`, this way of capturing never waits for the whole device,
  /// and:
  ///
  /// - `modify(host)`, `overwrite(host)`, `resize` and assignment are refused.
  /// - `read(host)`, `to_vector()`, `validate()` and a copy are refused if the graph writes the vector.
  /// - Writes on a stream, and reads if the graph writes the vector, are allowed on the replay stream only.
  ///   That is the one that the captured guards named. If they named several, there is none until
  ///   `replay_on`.
  ///
  /// A guard that is taken before a capture and released inside it cannot mark its earlier work. Until the
  /// next access on its stream, such as `prefetch(stream)`, other streams are refused wherever they could
  /// conflict, and so are `replay_on` and `end_replays`. Make that access, or a launch on that stream, before
  /// destroying the vector.
  [[nodiscard]] bool captured() const { return storage_ && storage_->captured(); }

  /// Declares that replays are launched on `stream`, not on the one that captured this vector, and orders it
  /// after the vector's eager work. Replays on any other stream must have finished. Lasts until
  /// `end_replays`.
  ///
  /// The vector cannot see a launch. So call this also for the origin of a capture that used the vector only
  /// on a forked stream. Streams are told apart by handle: call it when the replay stream is destroyed, and
  /// do not share `cudaStreamPerThread` replays between threads.
  void replay_on(cuda::stream_ref stream) const {
    if (storage_) storage_->replay_on(stream);
  }

  /// Lifts the restrictions of `captured`, and orders later access after the replays on `stream`. Further
  /// replays are still followed, at the cost of waits and transfers until the graphs are destroyed.
  void end_replays(cuda::stream_ref stream) {
    if (storage_) storage_->end_replays(stream);
  }

  /// Looks for NaN and Inf on the current side, after the work on `stream` if one is named. Device values are
  /// examined in a temporary copy: the state, the footprint and the counters stay as they are. For `float`
  /// and `double` it works even under `-ffast-math`.
  [[nodiscard]] validation validate(std::optional<cuda::stream_ref> stream = std::nullopt) const
    requires detail::may_be_non_finite<T>
  {
    return detail::find_non_finite(snapshot(stream, false), state());
  }

 private:
  friend class detail::borrowed_vector;
  using shared_storage = detail::shared_storage<Memory>;
  using intent = detail::intent;

  static std::size_t bytes_of(std::size_t size) {
    if (size > PTRDIFF_MAX / sizeof(T))
      detail::refuse_access(std::to_string(size) + " elements do not fit in the address space");
    return size * sizeof(T);
  }

  [[nodiscard]] std::shared_ptr<shared_storage> clone(std::optional<cuda::stream_ref> stream) const {
    return storage_ ? storage_->clone(storage_->bytes(), stream) : nullptr;
  }

  [[nodiscard]] std::vector<T> snapshot(std::optional<cuda::stream_ref> stream, bool counted) const {
    // std::vector<bool> packs its elements, so they pass through bytes.
    constexpr bool packed = std::same_as<T, bool>;
    static_assert(!packed || sizeof(T) == 1);
    std::vector<std::conditional_t<packed, unsigned char, T>> values(size());
    if (storage_) storage_->copy_out(reinterpret_cast<std::byte*>(values.data()), stream, counted);
    if constexpr (packed) {
      return std::vector<T>(values.begin(), values.end());
    } else {
      return values;
    }
  }

  std::shared_ptr<shared_storage> storage_;  // Shared with the guards. Null stands for size 0.
};

template <std::ranges::forward_range Range>
explicit dual_vector(Range&&, vector_options = {}) -> dual_vector<std::ranges::range_value_t<Range>>;

}  // namespace residua
