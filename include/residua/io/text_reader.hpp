// Reads plain text that holds a table of numbers, as numpy.savetxt or a spreadsheet saves it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <residua/core/number.hpp>
#include <residua/io/detail/describe_content.hpp>
#include <residua/io/detail/line_reader.hpp>
#include <residua/io/detail/text_cells.hpp>
#include <residua/io/input_file.hpp>
#include <residua/io/max_bytes.hpp>

namespace residua::io {

/// Rows of equal length. Text declares no size, so compare these with what you expect.
template <number T>
struct text_table {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<T> values;  ///< Row by row.
  bool has_heading = false;
  /// Every row is like 2,5: it may be one number with a decimal comma, and not the two that it was read as.
  bool fits_decimal_commas = true;
};

namespace detail {

inline bool fits_decimal_comma(const std::vector<std::string_view>& cells) {
  if (cells.size() != 2 || cells[0].empty() || cells[1].empty()) return false;
  const std::string_view both(cells[0].begin(), cells[1].end());  // They lie in one line.
  return both.size() == cells[0].size() + 1 + cells[1].size() && both[cells[0].size()] == ',' &&
         cells[1].find_first_of("0123456789") == 0 && cells[1].find('.') == std::string_view::npos &&
         cells[0].find_first_not_of("+-0123456789") == std::string_view::npos;
}

template <number T>
void append_row(text_table<T>& table, const std::vector<std::string_view>& cells, const line_reader& lines) {
  if (table.rows++ == 0) table.columns = cells.size();
  table.fits_decimal_commas = table.fits_decimal_commas && fits_decimal_comma(cells);
  for (const std::string_view cell : cells) table.values.push_back(parse_cell<T>(cell, lines));
  if (cells.size() == table.columns) return;
  lines.fail("a row of length " + std::to_string(cells.size()) + " follows rows of length " +
             std::to_string(table.columns) + " (a comma parts two numbers; decimals need a point)");
}

}  // namespace detail

/// Reads a whole file or pipe, of which nothing has been read. Values are rounded to T. Whatever is wrong
/// throws `file_error`: an empty cell, a word that is not wholly a number, a value that would overflow, a
/// complex one for a real T, rows of unequal length, no number at all, or a result of over `max_bytes`.
///
/// Line ends and values are as for `matrix_market_reader`, and `1+2j`, `(1+2j)`, `2j` and `1+2i` are complex
/// values. Spaces, tabs, commas or semicolons separate the cells, which may be in double quotes. These are
/// passed over:
///
/// - A first line that begins with a name, which is a heading. `nan`, `inf`, `NA` and the like are not names.
/// - A line that begins with a hash sign, unless that starts a spreadsheet's error, such as its N/A or
///   DIV/0!.
/// - Empty cells at the end of a row, and a row of them.
///
/// A missing value is refused: an empty cell before a full one, empty quotes, `NA` or such an error.
template <number T>
[[nodiscard]] text_table<T> read_text_table(input_file file, std::size_t max_bytes = default_max_bytes) {
  constexpr const char* wanted = "an array of numbers";
  if (!detail::is_text(file.start()) || detail::recognise_format(file.start()))
    detail::refuse_content(file, wanted);
  detail::line_reader lines(std::move(file));
  text_table<T> table;
  std::vector<std::string_view> cells;
  try {
    while (const std::optional<std::string_view> line = lines.next()) {
      detail::split_into_cells(*line, cells);
      if (cells.empty()) continue;
      if (table.rows == 0 && !table.has_heading && detail::is_heading(cells.front())) {
        table.has_heading = true;
      } else if (table.values.size() + cells.size() > max_bytes / sizeof(T)) {
        lines.fail("the numbers are over the limit of " + std::to_string(max_bytes) + " bytes");
      } else {
        detail::append_row(table, cells, lines);
      }
    }
  } catch (const std::bad_alloc&) {
    lines.fail("not enough memory for the numbers");
  }
  if (table.rows == 0) detail::refuse_content(lines.file(), wanted);
  return table;
}

/// As above, for the file at `path`.
template <number T>
[[nodiscard]] text_table<T> read_text_table(const std::filesystem::path& path,
                                            std::size_t max_bytes = default_max_bytes) {
  return read_text_table<T>(input_file(path), max_bytes);
}

}  // namespace residua::io
