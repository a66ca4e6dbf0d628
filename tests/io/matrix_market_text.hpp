// Matrix Market files given as text, and their matrices as dense arrays.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <residua/io.hpp>

#include "io/scratch_folder.hpp"

inline std::string banner(const std::string& kind = "coordinate real general") {
  return "%%MatrixMarket matrix " + kind + "\n";
}

template <class T = double, class Index = std::int32_t>
residua::csr_matrix<T, Index> read_text(const std::string& text,
                                        residua::io::matrix_market_limits limits = {}) {
  return residua::io::read_matrix_market<T, Index>(scratch_folder().put("matrice é.mtx", text), limits);
}

template <class T = double>
std::vector<T> read_vector_text(const std::string& text) {
  return residua::io::read_matrix_market_vector<T>(scratch_folder().put("b.mtx", text));
}

/// The matrix row by row, zeros included. Fails the test unless the columns of each row ascend strictly.
template <class T>
std::vector<T> dense(const residua::csr_matrix<T>& matrix) {
  const std::vector<std::int32_t> offsets = matrix.offsets().to_vector(),
                                  indices = matrix.indices().to_vector();
  const std::vector<T> values = matrix.values().to_vector();
  std::vector<T> all(matrix.rows() * matrix.columns());
  bool valid = offsets.size() == matrix.rows() + 1 && offsets.front() == 0 &&
               offsets.back() == std::ssize(indices) && indices.size() == values.size();
  for (std::size_t row = 0; valid && row < matrix.rows(); ++row) {
    const auto start = static_cast<std::size_t>(offsets[row]),
               end = static_cast<std::size_t>(offsets[row + 1]);
    for (std::size_t at = start; at < end; ++at) {
      valid = valid && (at == start || indices.at(at - 1) < indices.at(at));
      all.at(row * matrix.columns() + static_cast<std::size_t>(indices.at(at))) = values[at];
    }
  }
  REQUIRE(valid);
  return all;
}
