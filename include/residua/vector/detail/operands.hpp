// What a call accepts as a vector, and the type of its elements.
#pragma once

#include <concepts>
#include <cstddef>
#include <ranges>
#include <type_traits>
#include <utility>

#include <residua/core/number.hpp>
#include <residua/vector/dual_vector.hpp>

namespace residua::detail {

template <class V>
inline constexpr bool is_dual_vector = false;
template <class T, class Memory>
inline constexpr bool is_dual_vector<dual_vector<T, Memory>> = true;

/// The output of a reduction whose result goes back to the caller.
template <class T>
struct returned {
  using value_type = T;
  T value{};
  [[nodiscard]] static std::size_t size() { return 1; }
};

template <class V>
inline constexpr bool is_returned = false;
template <class T>
inline constexpr bool is_returned<returned<T>> = true;

template <class V>
concept has_data = requires(V& view) {
  view.data();
  view.size();
};

/// An `mdspan` whose layout never has gaps. Its elements count in the order of memory.
template <class V>
concept dense_mdspan = requires(V& view) {
  { *view.data_handle() } -> std::same_as<typename std::remove_cvref_t<V>::reference>;
  requires std::remove_cvref_t<V>::is_always_exhaustive() && std::remove_cvref_t<V>::is_always_unique();
};

/// Memory whose side the caller vouches for: a span, an `mdspan`, a `std::vector`, a host guard.
template <class V>
concept plain_memory = has_data<V> || dense_mdspan<V> || std::ranges::contiguous_range<V>;

template <class V>
concept operand =
    is_dual_vector<std::remove_cvref_t<V>> || is_returned<std::remove_cvref_t<V>> || plain_memory<V>;

template <plain_memory V>
auto* address_of(V& view) {
  if constexpr (dense_mdspan<V>) {
    return view.data_handle();
  } else if constexpr (has_data<V>) {
    return view.data();
  } else {
    return std::ranges::data(view);
  }
}

template <class V>
struct element_of {
  using type = typename V::value_type;
};
template <plain_memory V>
struct element_of<V> {
  using type = std::remove_cvref_t<decltype(*address_of(std::declval<V&>()))>;
};

template <class V>
using element_t = typename element_of<std::remove_cvref_t<V>>::type;

template <class V>
using native_element_t = native_t<element_t<V>>;

template <class V>
concept writable = (is_dual_vector<std::remove_cvref_t<V>> && !std::is_const_v<std::remove_reference_t<V>>) ||
                   requires(V& view) { *address_of(view) = *address_of(view); };

template <class V>
concept numbers = operand<V> && number<element_t<V>>;

/// An operand with elements of type `T`, where the two complex types count as one.
template <class V, class T>
concept operand_of = operand<V> && std::same_as<native_element_t<V>, native_t<T>>;

}  // namespace residua::detail
