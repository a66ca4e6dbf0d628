// Numbers as other types, and as text.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

namespace residua::io::detail {

// The value as a `To`, or nothing where that would wrap, overflow or drop a fraction. A floating-point
// result is rounded to nearest, and NaN and Inf stay what they are.
template <class To, class From>
std::optional<To> checked_cast(From value) {
  if constexpr (std::floating_point<To>) {
    const auto rounded = static_cast<To>(value);
    if (std::isinf(rounded) && !std::isinf(static_cast<double>(value))) return std::nullopt;
  } else if constexpr (std::floating_point<From>) {
    // The largest To rounds up as a From, so compare with the power of two above it, which is exact.
    const From beyond = std::ldexp(From{1}, std::numeric_limits<To>::digits);
    const From least = std::is_signed_v<To> ? -beyond : From{0};
    if (value != std::trunc(value) || value < least || value >= beyond) return std::nullopt;
  } else {
    if (!std::in_range<To>(value)) return std::nullopt;
  }
  return static_cast<To>(value);
}

// The shortest text that reads back as the same number, in any locale.
template <class Number>
std::string format_number(Number value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

}  // namespace residua::io::detail
