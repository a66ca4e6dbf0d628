// Reads b from a .npy or a Matrix Market file, whatever its name.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>
#include <vector>

#include <residua/core/number.hpp>
#include <residua/io/matrix_market_reader.hpp>
#include <residua/io/npy_reader.hpp>

#include "support/spool.hpp"

namespace solve_sparse {

// Held as complex, since the type of the solve is chosen after reading it.
struct right_hand_side {
  std::vector<std::size_t> shape;
  bool is_complex = false;
  std::vector<residua::complex<double>> values;
};

inline void require_vector(const std::string& path, const std::vector<std::size_t>& shape, std::size_t rows) {
  std::vector<std::size_t> long_axes = shape;
  std::erase(long_axes, 1);
  if (long_axes.empty() ? rows == 1 : long_axes == std::vector{rows}) return;
  throw residua::io::file_error(path, "b has shape " + residua::io::format_shape(shape) +
                                          ", but A needs one vector of length " + std::to_string(rows));
}

// No text begins as a .npy file does. The other reader names whatever is neither.
inline bool starts_as_npy(const std::string& path) {
  constexpr int first_byte = 0x93;
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent) && std::ifstream(path).get() == first_byte;
}

inline right_hand_side read_right_hand_side(const std::string& name, std::size_t rows) {
  using element = residua::complex<double>;
  return support::read_rewindable(name, [&](const std::string& path) -> right_hand_side {
    if (starts_as_npy(path)) {
      residua::io::npy_reader file(path);
      require_vector(path, file.shape(), rows);
      return {file.shape(), file.type().kind == residua::io::npy_kind::complex, file.read<element>().values};
    }
    residua::io::matrix_market_reader file(path);
    const std::vector shape{file.header().rows, file.header().columns};
    require_vector(path, shape, rows);
    return {shape, file.header().field == residua::io::matrix_market_field::complex,
            file.read_vector<element>()};
  });
}

}  // namespace solve_sparse
