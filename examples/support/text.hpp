// Figures and rows, for people.
#pragma once

#include <iomanip>
#include <ostream>
#include <sstream>
#include <string>

namespace support {

/// Prints one labelled line of a summary.
template <class... Parts>
void print_row(std::ostream& out, const char* label, const Parts&... parts) {
  std::ostringstream row;
  row << std::left << std::setw(12) << label << std::setprecision(3);
  (row << ... << parts);
  out << row.str() << '\n';
}

/// Prints one line of a table: a label, then cells aligned to the right, with two decimals where they have
/// any.
template <class... Cells>
void print_cells(std::ostream& out, const char* label, const Cells&... cells) {
  std::ostringstream row;
  row << std::left << std::setw(22) << label << std::right << std::fixed << std::setprecision(2);
  ((row << std::setw(14) << cells), ...);
  out << row.str() << '\n';
}

/// A time in the unit that suits it, such as "41.3 us" or "2.5 s".
inline std::string format_duration(double microseconds) {
  std::ostringstream text;
  text << std::setprecision(4);
  if (microseconds < 1e3) {
    text << microseconds << " us";
  } else if (microseconds < 1e6) {
    text << microseconds / 1e3 << " ms";
  } else {
    text << microseconds / 1e6 << " s";
  }
  return text.str();
}

}  // namespace support
