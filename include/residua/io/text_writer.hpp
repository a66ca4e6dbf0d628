// Writes a column of numbers as plain text, whose values read back bit for bit, whatever the locale.
#pragma once

#include <filesystem>
#include <ranges>
#include <string>

#include <residua/core/number.hpp>
#include <residua/io/detail/conversions.hpp>
#include <residua/io/output_file.hpp>

namespace residua::io {

/// Writes `values` as the whole of `file`, one to a line and with no heading, which is also a CSV file. A
/// complex value is written as 1.5-2j. The caller commits it. The digits are those of `write_matrix_market`,
/// and `numpy.loadtxt(path, dtype=complex)` reads complex values back.
template <std::ranges::input_range Values>
  requires number<std::ranges::range_value_t<Values>>
void write_text_column(output_file& file, const Values& values) {
  using T = std::ranges::range_value_t<Values>;
  // A float is written as the double of the same value, so that a reader in either precision gets it exactly.
  constexpr auto format = detail::format_number<double>;
  for (const T value : values) {
    if constexpr (real_number<T>) {
      file.write(format(value) + '\n');
    } else {
      const std::string imaginary = format(value.imag());
      file.write(format(value.real()) + (imaginary.starts_with('-') ? "" : "+") + imaginary + "j\n");
    }
  }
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
