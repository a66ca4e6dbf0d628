// Numbers as the bytes that they are made of.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

using extents = std::vector<std::size_t>;

template <class T>
std::string bytes_of(const std::vector<T>& values, std::endian order = std::endian::little) {
  std::string all;
  for (const T value : values) {
    auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
    if (order != std::endian::native) std::ranges::reverse(bytes);
    all.append(bytes.begin(), bytes.end());
  }
  return all;
}

/// Values of any bit pattern: every exponent, subnormals and NaN.
template <class T>
std::vector<T> random_bits(std::size_t count, std::mt19937& random) {
  std::vector<T> values(count);
  for (T& value : values) {
    std::array<std::uint8_t, sizeof(T)> bits{};
    for (std::uint8_t& byte : bits) byte = static_cast<std::uint8_t>(random());
    value = std::bit_cast<T>(bits);
  }
  return values;
}
