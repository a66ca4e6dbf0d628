// The entries of a Matrix Market file, as it lists them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <residua/core/number.hpp>
#include <residua/io/detail/line_parser.hpp>
#include <residua/io/detail/line_reader.hpp>
#include <residua/io/detail/matrix_market_preamble.hpp>
#include <residua/io/matrix_market_header.hpp>
#include <residua/vector/detail/find_non_finite.hpp>

namespace residua::io::detail {

// Counted from 0.
struct matrix_position {
  std::size_t row = 0;
  std::size_t column = 0;
};

// Counted from 1, as in the file.
inline std::string format_position(matrix_position at) {
  return "(" + std::to_string(at.row + 1) + ", " + std::to_string(at.column + 1) + ")";
}

inline matrix_position parse_position(line_parser& line, const matrix_market_header& header,
                                      const line_reader& lines) {
  // An index of 0 wraps around, so one comparison tests both ends.
  const matrix_position at{line.count("a row index") - 1,
                           is_vector(header) ? 0 : line.count("a column index") - 1};
  if (at.row >= header.rows || at.column >= header.columns) {
    lines.fail("entry " + format_position(at) + " is outside the matrix of " + format_size(header) +
               ", whose indices count from 1");
  }
  return at;
}

// Walks down the columns of an array, over the entries that its file lists.
class array_cursor {
 public:
  explicit array_cursor(const matrix_market_header& header) : header_(&header), next_(top_of(0)) {}

  matrix_position advance() {
    const matrix_position at = next_;
    if (++next_.row == header_->rows) next_ = top_of(at.column + 1);
    return at;
  }

 private:
  [[nodiscard]] matrix_position top_of(std::size_t column) const {
    if (header_->symmetry == matrix_market_symmetry::skew_symmetric) return {column + 1, column};
    return {is_mirrored(*header_) ? column : 0, column};
  }

  const matrix_market_header* header_;
  matrix_position next_;
};

template <number T>
T parse_value(line_parser& line, matrix_market_field field) {
  if (field == matrix_market_field::pattern) return T(1);
  const auto real = line.real<real_t<T>>("a value");
  if constexpr (complex_number<T>) {
    if (field == matrix_market_field::complex) return T(real, line.real<real_t<T>>("an imaginary part"));
  }
  return T(real);
}

// Calls `visit(position, value)` for each entry, and checks that the file ends after the last.
template <number T, class Visit>
void read_entries(line_reader& lines, const matrix_market_header& header, Visit visit) {
  const std::string declared = std::to_string(header.entries) + " entries that line " +
                               std::to_string(lines.line_number()) + " declares";
  array_cursor cursor(header);
  for (std::size_t done = 0; done < header.entries; ++done) {
    std::optional<line_parser> line = next_uncommented(lines);
    if (!line) lines.fail("truncated: the file ends after " + std::to_string(done) + " of the " + declared);
    const matrix_position at = header.format == matrix_market_format::array
                                   ? cursor.advance()
                                   : parse_position(*line, header, lines);
    const T value = parse_value<T>(*line, header.field);
    line->expect_end();
    if (header.symmetry == matrix_market_symmetry::skew_symmetric && at.row == at.column && value != T{}) {
      lines.fail("entry " + format_position(at) +
                 " is on the diagonal of a skew-symmetric matrix, but not zero");
    }
    visit(at, value);
  }
  if (next_uncommented(lines)) lines.fail("more than the " + declared);
}

// The entry (j, i) that goes with (i, j).
template <number T>
T mirror_value(T value, matrix_market_symmetry symmetry) {
  if (symmetry == matrix_market_symmetry::skew_symmetric) return -value;
  if constexpr (complex_number<T>) {  // T may be std::complex, which no function for both sides can take.
    if (symmetry == matrix_market_symmetry::hermitian) value.imag(-value.imag());
  }
  return value;
}

// The sum of two entries at one position. Adding to a zero would lose the sign of a negative zero.
template <number T>
T add_repeat(T total, T value, matrix_position at, const line_reader& lines) {
  if (total == T{}) return value;
  const auto is_finite = [](T x) { return residua::detail::non_finite_name(x) == nullptr; };
  if (is_finite(total) && is_finite(value) && !is_finite(total + value)) {
    lines.file().fail("the sum of the entries at " + format_position(at) + " overflows");
  }
  return total + value;
}

}  // namespace residua::io::detail
