// Writes a column or a table of numbers as plain text, whose values read back bit for bit, whatever the
// locale.
#pragma once

#include <cstddef>
#include <filesystem>
#include <ranges>
#include <string>

#include <residua/core/number.hpp>
#include <residua/io/detail/conversions.hpp>
#include <residua/io/output_file.hpp>
#include <residua/runtime/error.hpp>

namespace residua::io {

/// Writes `values` as the whole of `file`, `columns` to a line and with no heading. A
/// complex value is written as 1.5-2j. The caller commits it. The digits are those of `write_matrix_market`,
/// and `numpy.loadtxt(path, dtype=complex)` reads complex values back.
template <std::ranges::input_range Values>
  requires number<std::ranges::range_value_t<Values>>
void write_text_table(output_file& file, const Values& values, std::size_t columns, char separator = ',') {
  using T = std::ranges::range_value_t<Values>;
  // A float is written as the double of the same value, so that a reader in either precision gets it exactly.
  constexpr auto format = detail::format_number<double>;
  if (columns == 0) throw usage_error("write_text_table: there must be at least one column");
  std::size_t written = 0;
  for (const T value : values) {
    const char end = ++written % columns == 0 ? '\n' : separator;
    if constexpr (real_number<T>) {
      file.write(format(value) + end);
    } else {
      const std::string imaginary = format(value.imag());
      file.write(format(value.real()) + (imaginary.starts_with('-') ? "" : "+") + imaginary + 'j' + end);
    }
  }
}

/// The same for one column, which is also a CSV file.
template <std::ranges::input_range Values>
  requires number<std::ranges::range_value_t<Values>>
void write_text_column(output_file& file, const Values& values) {
  write_text_table(file, values, 1);
}

/// As above, to a file at `path` that appears whole or not at all.
template <std::ranges::input_range Values>
  requires number<std::ranges::range_value_t<Values>>
void write_text_column(const std::filesystem::path& path, const Values& values) {
  output_file file(path);
  write_text_column(file, values);
  file.commit();
}

}  // namespace residua::io
