// Access to one side of a dual vector, for as long as a guard lives.
#pragma once

#include <concepts>
#include <cstddef>
#include <cuda/std/span>
#include <cuda/stream_ref>
#include <exception>
#include <memory>
#include <string>
#include <utility>

#include <residua/runtime/coherence.hpp>
#include <residua/runtime/cuda_memory.hpp>
#include <residua/runtime/detail/address_holders.hpp>
#include <residua/runtime/detail/cuda_context.hpp>
#include <residua/vector/detail/shared_storage.hpp>
#include <residua/vector/matrix_view.hpp>
#include <residua/vector/tracked_view.hpp>

namespace residua {

template <class T, class Memory>
class dual_vector;

namespace detail {
class borrowed_vector;
}

/// The right to use one side of a dual vector. `T` is const for a reader; `Side` is `host_t` or
/// `cuda::stream_ref`. Spans, views and pointers taken from a guard are valid until it is released. A
/// temporary guard gives a `tracked_view`, which stays valid for as long as it lives.
///
/// A host guard is a contiguous range. A device guard covers the work enqueued on its stream during its life,
/// and orders all later access after that work. The stream must outlive the guard; the vector need not.
///
/// An overwrite guard that an exception destroys may not have written everything, so it leaves the vector
/// with no values. Release it as soon as the writing is done. One that was taken during a capture keeps the
/// values, as its work has not run.
template <class T, class Side, class Memory = cuda_memory>
class guard {
  static constexpr bool on_host = std::same_as<Side, host_t>;

 public:
  /// Takes over the access, and leaves `other` released.
  guard(guard&& other) noexcept
      : owner_(std::move(other.owner_)),
        elements_(std::exchange(other.elements_, {})),
        side_(other.side_),
        grant_(other.grant_),
        views_(std::move(other.views_)),
        exceptions_(other.exceptions_) {}

  /// Releases its own access first.
  guard& operator=(guard&& other) noexcept {
    if (this == &other) return *this;
    release();
    owner_ = std::move(other.owner_);
    elements_ = std::exchange(other.elements_, {});
    side_ = other.side_;
    grant_ = other.grant_;
    views_ = std::move(other.views_);
    exceptions_ = other.exceptions_;
    return *this;
  }

  ~guard() { release(); }

  /// Ends the access before the end of the scope, and leaves the guard with no elements.
  void release() noexcept {
    if (owner_) {
      const bool cut_short =
          grant_.purpose == detail::intent::overwrite && std::uncaught_exceptions() > exceptions_;
      // Temporaries end in reverse order, so a view that is still alive has been kept.
      if (views_.use_count() > 1) {
        views_->owner = owner_;
        owner_->keep_view(side_, grant_.purpose, views_);
      }
      owner_->release(side_, grant_, cut_short);
    }
    views_.reset();
    owner_.reset();
    elements_ = {};
  }

  /// The number of elements, which is 0 once it is released.
  [[nodiscard]] std::size_t size() const noexcept { return elements_.size(); }

  /// All the elements.
  [[nodiscard]] cuda::std::span<T> span() const& noexcept(on_host) {
    if constexpr (!on_host) {
      // A view that is taken during a capture may end up in the graph, which may outlive the guard.
      if (!elements_.empty() && detail::known_to_capture<Memory>(side_))
        detail::address_holders::note_span<Memory>(elements_.data(), grant_.purpose, side_);
    }
    return elements_;
  }
  [[nodiscard]] tracked_view<cuda::std::span<T>> span() const&& { return tracked(span()); }

  /// `count` elements from `offset` on. Throws `usage_error` if they reach past the end.
  [[nodiscard]] cuda::std::span<T> slice(std::size_t offset, std::size_t count) const& {
    if (offset > size() || count > size() - offset) {
      detail::refuse_access("a slice of " + std::to_string(count) + " elements from " +
                            std::to_string(offset) + " reaches past the size, " + std::to_string(size()));
    }
    return span().subspan(offset, count);
  }
  [[nodiscard]] tracked_view<cuda::std::span<T>> slice(std::size_t offset, std::size_t count) const&& {
    return tracked(slice(offset, count));
  }

  /// The elements as a column-major matrix. Throws `usage_error` unless it covers them exactly.
  [[nodiscard]] matrix_view<T> matrix(std::size_t rows, std::size_t columns) const& {
    if (rows == 0 ? size() != 0 : size() % rows != 0 || size() / rows != columns) {
      detail::refuse_access("a matrix of " + std::to_string(rows) + " x " + std::to_string(columns) +
                            " does not have " + std::to_string(size()) + " elements");
    }
    return {span().data(), rows, columns};
  }
  [[nodiscard]] tracked_view<matrix_view<T>> matrix(std::size_t rows, std::size_t columns) const&& {
    return tracked(matrix(rows, columns));
  }

  /// With `end`, the elements as a range. Host only.
  [[nodiscard]] T* begin() const noexcept
    requires on_host
  {
    return elements_.data();
  }

  [[nodiscard]] T* end() const noexcept
    requires on_host
  {
    return elements_.data() + size();
  }

  /// Host only. The index is not checked.
  T& operator[](std::size_t index) const noexcept
    requires on_host
  {
    return elements_[index];
  }

 private:
  friend class dual_vector<std::remove_const_t<T>, Memory>;
  friend class detail::borrowed_vector;

  /// What the tracked views of one guard share. It has an owner once they have outlived the guard.
  struct view_token {
    explicit view_token(detail::intent granted) : purpose(granted) {}
    ~view_token() {
      if (on_host && owner) owner->end_host_view(purpose);
    }
    view_token(const view_token&) = delete;
    view_token& operator=(const view_token&) = delete;

    detail::intent purpose;
    std::shared_ptr<detail::shared_storage<Memory>> owner;
  };

  guard(std::shared_ptr<detail::shared_storage<Memory>> owner, Side side, detail::intent purpose)
      : owner_(std::move(owner)), side_(side) {
    if (!owner_) return;
    grant_ = owner_->acquire(side, purpose);
    elements_ = {reinterpret_cast<T*>(grant_.memory), owner_->bytes() / sizeof(T)};
  }

  template <class View>
  [[nodiscard]] tracked_view<View> tracked(const View& view) const {
    if (!views_ && !elements_.empty()) views_ = std::make_shared<view_token>(grant_.purpose);
    return {view, views_};
  }

  std::shared_ptr<detail::shared_storage<Memory>> owner_;
  cuda::std::span<T> elements_;
  Side side_;
  detail::access_grant grant_;
  mutable std::shared_ptr<view_token> views_;
  int exceptions_ = std::uncaught_exceptions();
};

/// A guard of the host side.
template <class T, class Memory = cuda_memory>
using host_guard = guard<T, host_t, Memory>;

/// A guard of the device side, tied to a stream.
template <class T, class Memory = cuda_memory>
using device_guard = guard<T, cuda::stream_ref, Memory>;

}  // namespace residua
