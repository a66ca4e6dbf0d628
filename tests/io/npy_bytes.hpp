// .npy files put together byte by byte, without the library's writer.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <catch2/catch_test_macros.hpp>
#include <cstddef>
#include <string>
#include <vector>

#include <residua/io.hpp>

#include "io/scratch_folder.hpp"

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

inline std::string dictionary(const std::string& descr, const std::string& shape,
                              bool fortran_order = false) {
  return "{'descr': '" + descr + "', 'fortran_order': " + (fortran_order ? "True" : "False") +
         ", 'shape': " + shape + ", }\n";
}

inline std::string npy_bytes(const std::string& header, const std::string& data, char version = 1) {
  const std::string length = bytes_of<std::size_t>({header.size()}).substr(0, version == 1 ? 2 : 4);
  return "\x93NUMPY" + std::string{version, 0} + length + header + data;
}

template <class T>
residua::io::npy_array<T> read_bytes(const std::string& bytes) {
  return residua::io::read_npy<T>(scratch_folder().put("array.npy", bytes));
}

/// Reads a file that stores `values` as a vector of `descr`.
template <class T, class Stored>
std::vector<T> read_stored(const std::string& descr, const std::vector<Stored>& values) {
  const std::endian order = descr.starts_with('>') ? std::endian::big : std::endian::little;
  const std::size_t count = descr[1] == 'c' ? values.size() / 2 : values.size();
  return read_bytes<T>(
             npy_bytes(dictionary(descr, "(" + std::to_string(count) + ",)"), bytes_of(values, order)))
      .values;
}

/// A pipe that holds a few bytes and then ends.
class filled_pipe {
 public:
  explicit filled_pipe(const std::string& bytes) {
    REQUIRE(::pipe(ends_.data()) == 0);
    REQUIRE(::write(ends_[1], bytes.data(), bytes.size()) == std::ssize(bytes));
    ::close(ends_[1]);
  }
  filled_pipe(const filled_pipe&) = delete;
  filled_pipe& operator=(const filled_pipe&) = delete;
  ~filled_pipe() { ::close(ends_[0]); }

  [[nodiscard]] std::string path() const { return "/dev/fd/" + std::to_string(ends_[0]); }

 private:
  std::array<int, 2> ends_{};
};
