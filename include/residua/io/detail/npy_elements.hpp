// Turns the bytes of stored elements into numbers.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include <residua/io/npy_type.hpp>

namespace residua::io::detail {

// Stored types that C++20 cannot load as they are.
enum class stored_bool : std::uint8_t {};
enum class stored_half : std::uint16_t {};

template <class Stored>
Stored decode(Stored value) {
  return value;
}

inline std::uint8_t decode(stored_bool value) { return value == stored_bool{} ? 0 : 1; }

// IEEE binary16: a sign, 5 bits of exponent with a bias of 15, and 10 bits of fraction.
inline float decode(stored_half value) {
  const auto bits = static_cast<unsigned>(value);
  const auto exponent = static_cast<int>((bits >> 10U) & 0x1fU);
  const auto fraction = static_cast<float>(bits & 0x3ffU);
  float magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 0x1f) {
    magnitude =
        fraction == 0 ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
  }
  return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

template <class Stored>
auto load(const char* source, bool swap_bytes) {
  std::array<char, sizeof(Stored)> bytes{};
  std::memcpy(bytes.data(), source, bytes.size());
  if (swap_bytes) std::ranges::reverse(bytes);
  return decode(std::bit_cast<Stored>(bytes));
}

// Calls `visit(Stored{})` with the C++ type of an element, or of one part of a complex element.
template <class Visit>
void visit_stored_type(npy_type type, Visit visit) {
  const auto visit_of_size = [&](std::size_t bytes, auto... candidates) {
    ((sizeof(candidates) == bytes ? visit(candidates) : void()), ...);
  };
  switch (type.kind) {
    case npy_kind::boolean:
      return visit(stored_bool{});
    case npy_kind::signed_integer:
      return visit_of_size(type.bytes, std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{});
    case npy_kind::unsigned_integer:
      return visit_of_size(type.bytes, std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{});
    case npy_kind::floating_point:
      return visit_of_size(type.bytes, stored_half{}, float{}, double{});
    case npy_kind::complex:
      return visit_of_size(type.bytes / 2, float{}, double{});
  }
}

}  // namespace residua::io::detail
