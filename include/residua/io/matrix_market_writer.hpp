// Writes Matrix Market files whose values read back bit for bit, whatever the locale.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

#include <residua/core/number.hpp>
#include <residua/io/detail/conversions.hpp>
#include <residua/io/output_file.hpp>
#include <residua/runtime/error.hpp>
#include <residua/sparse/csr_matrix.hpp>

namespace residua::io {
namespace detail {

template <number T>
std::string format_banner(std::string_view format) {
  return "%%MatrixMarket matrix " + std::string(format) + (real_number<T> ? " real" : " complex") +
         " general\n";
}

// A float is written as the double of the same value, so that a reader in either precision gets it exactly.
template <number T>
std::string format_value(T value) {
  if constexpr (real_number<T>) {
    return format_number<double>(value);
  } else {
    return format_value(value.real()) + ' ' + format_value(value.imag());
  }
}

template <class T, class Index>
void check_writable(const csr_view<T, Index>& matrix) {
  const auto& [rows, columns, offsets, indices, values] = matrix;
  if (offsets.empty() || offsets.size() - 1 != rows || indices.size() != values.size()) {
    throw usage_error("write_matrix_market: expected an offset more than rows, and an index for each value");
  }
  if (offsets.front() != 0 || !std::is_sorted(offsets.begin(), offsets.end()) ||
      std::cmp_not_equal(offsets.back(), values.size())) {
    throw usage_error("write_matrix_market: the offsets must ascend from 0 to the number of values");
  }
  for (const Index column : indices) {
    if (std::cmp_less(column, 0) || std::cmp_greater_equal(column, columns)) {
      throw usage_error("write_matrix_market: column index " + std::to_string(column) + " is out of range");
    }
  }
}

}  // namespace detail

/// Writes a matrix in host memory as the whole of `file`, in coordinate format with no symmetry. The caller
/// commits it. Throws `usage_error` if the arrays make no matrix, and `file_error` where writing fails.
///
/// Each value has the fewest digits that give it exactly as a `double`, so it reads back bit for bit in its
/// own precision. Only the payload of a NaN is lost.
template <number T, csr_index Index>
void write_matrix_market(output_file& file, const csr_view<T, Index>& matrix) {
  detail::check_writable(matrix);
  file.write(detail::format_banner<T>("coordinate") + std::to_string(matrix.rows) + ' ' +
             std::to_string(matrix.columns) + ' ' + std::to_string(matrix.values.size()) + '\n');
  std::string line;
  for (std::size_t row = 0, at = 0; row < matrix.rows; ++row) {
    for (; std::cmp_less(at, matrix.offsets[row + 1]); ++at) {
      line.clear();
      line += std::to_string(row + 1) + ' ';
      line += std::to_string(static_cast<std::size_t>(matrix.indices[at]) + 1) + ' ';
      line += detail::format_value(matrix.values[at]) + '\n';
      file.write(line);
    }
  }
}

/// As above, for a matrix that owns its arrays. They are brought to the host if need be.
template <number T, csr_index Index>
void write_matrix_market(output_file& file, const csr_matrix<T, Index>& matrix) {
  const auto offsets = matrix.offsets().read(host), indices = matrix.indices().read(host);
  const auto values = matrix.values().read(host);
  write_matrix_market(file, csr_view<T, Index>{matrix.rows(), matrix.columns(), offsets.span(),
                                               indices.span(), values.span()});
}

/// As either of the above, to a file at `path` that appears whole or not at all.
template <class Matrix>
void write_matrix_market(const std::filesystem::path& path, const Matrix& matrix) {
  output_file file(path);
  write_matrix_market(file, matrix);
  file.commit();
}

/// Writes `values` as the whole of `file`, as an array of one column, or of several that lie one after
/// another. The caller commits it.
template <std::ranges::sized_range Values>
  requires number<std::ranges::range_value_t<Values>>
void write_matrix_market_vector(output_file& file, const Values& values, std::size_t columns = 1) {
  using T = std::ranges::range_value_t<Values>;
  const std::size_t size = std::ranges::size(values);
  if (columns == 0 || size % columns != 0)
    throw usage_error("write_matrix_market_vector: the values do not fill " + std::to_string(columns) +
                      " columns");
  file.write(detail::format_banner<T>("array") + std::to_string(size / columns) + ' ' +
             std::to_string(columns) + '\n');
  for (const T value : values) file.write(detail::format_value(value) + '\n');
}

/// As above, to a file at `path` that appears whole or not at all.
template <std::ranges::sized_range Values>
  requires number<std::ranges::range_value_t<Values>>
void write_matrix_market_vector(const std::filesystem::path& path, const Values& values) {
  output_file file(path);
  write_matrix_market_vector(file, values);
  file.commit();
}

}  // namespace residua::io
