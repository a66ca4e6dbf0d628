// .npy files put together byte by byte, without the library's writer.
#pragma once

#include <bit>
#include <cstddef>
#include <string>
#include <vector>

#include <residua/io/npy_reader.hpp>

#include "io/raw_bytes.hpp"
#include "io/scratch_folder.hpp"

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
