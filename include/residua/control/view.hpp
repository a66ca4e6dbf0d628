// The caller's arrays as they are: a pointer and four strides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <residua/core/annotations.hpp>

namespace residua::control {

namespace detail {

template <class Range>
using data_of = decltype(std::declval<Range&>().data());

// An array is trivially copyable too, but its elements are const when it is.
template <class Range, class = void>
inline constexpr bool is_span_like = false;
template <class Range>
inline constexpr bool is_span_like<
    Range, std::enable_if_t<std::is_same_v<data_of<const Range>, data_of<std::remove_const_t<Range>>>>> =
    std::is_trivially_copyable_v<Range>;

}  // namespace detail

/// How far apart neighbours lie along each axis, in elements. A stride of 0 shares, and one may be negative.
///
/// A stride that is left out is that of C order, given the strides inside it. So `{.knot = 0}` is one matrix
/// for each member, and `{.row = 1, .column = rows}` is column-major. A vector's entries are its rows.
struct strides {
  static constexpr std::ptrdiff_t dense = PTRDIFF_MIN;  ///< The value that means "left out".

  std::ptrdiff_t batch = dense;   ///< From one member to the next.
  std::ptrdiff_t knot = dense;    ///< From one knot to the next.
  std::ptrdiff_t row = dense;     ///< From one row to the next.
  std::ptrdiff_t column = dense;  ///< From one column to the next.
};

/// An array with the axes (batch, knot, row, column), which stays the caller's. An empty view leaves it out.
template <class T>
struct view {
  /// The `size` of a view that was made from a pointer.
  static constexpr std::size_t unknown_size = SIZE_MAX;

  T* data = nullptr;                ///< Entry 0 of every axis.
  control::strides strides{};       ///< C order, unless given.
  std::size_t size = unknown_size;  ///< The elements from `data` on. A solver on the host checks it.

  /// An empty view.
  view() = default;

  /// A view from its first entry.
  RESIDUA_HOST_DEVICE constexpr view(T* first, control::strides steps = {}) : data(first), strides(steps) {}

  /// A view of a span or a container. A temporary that owns its elements is refused.
  RESIDUA_CALLS_EITHER_SIDE
  template <class Range,
            class = std::enable_if_t<std::is_convertible_v<detail::data_of<Range>, T*> &&
                                     (std::is_lvalue_reference_v<Range> || detail::is_span_like<Range>)>>
  RESIDUA_HOST_DEVICE view(Range&& range, control::strides steps = {})
      : data(range.size() == 0 ? nullptr : range.data()), strides(steps), size(range.size()) {}

  /// Reads what another view writes.
  template <class Writable, class = std::enable_if_t<std::is_same_v<const Writable, T>>>
  RESIDUA_HOST_DEVICE constexpr view(const view<Writable>& other)
      : data(other.data), strides(other.strides), size(other.size) {}

  /// Whether the array is left out.
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr bool empty() const { return data == nullptr; }
};

}  // namespace residua::control
