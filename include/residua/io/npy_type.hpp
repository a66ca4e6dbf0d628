// The element types of .npy files, and the C++ types that stand for them.
#pragma once

#include <concepts>
#include <cstddef>
#include <string>
#include <type_traits>

#include <residua/core/number.hpp>

namespace residua::io {

/// The family of an element type. Each value is NumPy's letter for it.
enum class npy_kind : char {
  boolean = 'b',
  signed_integer = 'i',
  unsigned_integer = 'u',
  floating_point = 'f',
  complex = 'c',
};

/// An element type, whatever its byte order.
struct npy_type {
  npy_kind kind = npy_kind::floating_point;
  std::size_t bytes = sizeof(double);  ///< Of a whole element: both parts of a complex one.

  friend bool operator==(const npy_type&, const npy_type&) = default;
};

/// NumPy's name for the type, such as "float32".
[[nodiscard]] inline std::string to_string(npy_type type) {
  const std::string bits = std::to_string(8 * type.bytes);
  switch (type.kind) {
    case npy_kind::boolean:
      return "bool";
    case npy_kind::signed_integer:
      return "int" + bits;
    case npy_kind::unsigned_integer:
      return "uint" + bits;
    case npy_kind::floating_point:
      return "float" + bits;
    case npy_kind::complex:
      return "complex" + bits;
  }
  return "unknown";
}

namespace detail {

template <class T>
concept integer_number = std::integral<T> && !std::same_as<T, bool> && !std::same_as<T, char>;

template <class T>
consteval npy_kind kind_of() {
  if (complex_number<T>) return npy_kind::complex;
  if (real_number<T>) return npy_kind::floating_point;
  return std::is_signed_v<T> ? npy_kind::signed_integer : npy_kind::unsigned_integer;
}

}  // namespace detail

/// What an array in memory may hold: a real or complex number, or an integer.
template <class T>
concept npy_element = number<T> || detail::integer_number<T>;

/// The type in which an array of T is written.
template <npy_element T>
inline constexpr npy_type npy_type_of{detail::kind_of<T>(), sizeof(T)};

}  // namespace residua::io
