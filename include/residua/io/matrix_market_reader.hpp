// Reads Matrix Market files, as sparse matrices or as vectors.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <new>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <residua/core/number.hpp>
#include <residua/io/detail/csr_assembly.hpp>
#include <residua/io/detail/line_reader.hpp>
#include <residua/io/detail/matrix_market_entries.hpp>
#include <residua/io/detail/matrix_market_preamble.hpp>
#include <residua/io/input_file.hpp>
#include <residua/io/matrix_market_header.hpp>
#include <residua/io/max_bytes.hpp>
#include <residua/runtime/error.hpp>
#include <residua/sparse/csr_matrix.hpp>

namespace residua::io {

/// What a header may ask for. Both limits are checked before anything is allocated.
struct matrix_market_limits {
  /// The memory for the result, and for the list of entries from which it is built.
  std::size_t max_bytes = default_max_bytes;
  /// The rows, or elements of a vector, beyond those that the entries could fill. They take memory but no
  /// room in the file, so its length does not bound them.
  std::size_t max_empty_rows = std::size_t{1} << 24;
};

/// Whether the file begins with a percent sign, as a Matrix Market file does and a table of numbers does not.
[[nodiscard]] inline bool is_matrix_market(const input_file& file) {
  std::string_view start = file.start();
  if (start.starts_with(detail::byte_order_mark)) start.remove_prefix(detail::byte_order_mark.size());
  return start.substr(std::min(start.find_first_not_of(" \t\r\n"), start.size())).starts_with('%');
}

/// Reads a Matrix Market file in two steps, so that the caller can choose types after seeing the header. It
/// reads each byte once, so a pipe serves as well as a file. Whatever is wrong with it throws `file_error`.
///
/// Call one of the `read_` functions, once. They round values to T and add up repeated entries. They refuse a
/// value that would overflow, and complex data for a real T.
///
/// The text may have LF, CRLF or CR line ends, a UTF-8 byte-order mark, tabs, indentation, blank lines,
/// either letter case and no final newline. It is read as follows:
///
/// - The object `vector` is one column. Its sizes are the length, and for `coordinate` the number of entries,
///   each with one index. Without that number every element is listed, as Lis does. The symmetry may be left
///   out.
/// - In `coordinate` format, entries come in any order. Repeats add up in the order of the file, and a listed
///   zero is stored.
/// - The `array` format has one entry per line, down the columns, and with a symmetry over the lower
///   triangle. A matrix does not store its zeros.
/// - The fields `float` and `double` mean `real`, and `int` and `unsigned-integer` mean `integer`. Each value
///   is rounded once, and one that is too small becomes zero. `.45`, `12.`, `+1.5`, `1E+02`, `1.5D+02`, `inf`
///   and `nan` are all values.
/// - `unsymmetric` and `asymmetric` mean `general`. With any other symmetry, an entry on either side of the
///   diagonal also gives its mirror, and the diagonal is taken as written.
/// - A line that begins with a percent sign is a comment, anywhere after the banner.
///
/// These are refused:
///
/// - An entry listed together with its mirror, in a file that declares a symmetry.
/// - Fewer or more entries than declared, an index of 0 or beyond the size, a line with too few or too many
///   numbers, and a word that is not wholly a number, such as `1,5`.
/// - A sum of repeats that overflows T, and more rows, columns or entries than Index can count.
/// - A skew-symmetric matrix with a diagonal entry that is not zero.
///
/// The file is streamed. At its peak the reader holds the result, and two indices and a value for each listed
/// entry.
class matrix_market_reader {
 public:
  /// Reads the header, and checks it against the length of the file where that is known.
  explicit matrix_market_reader(std::filesystem::path path)
      : matrix_market_reader(input_file(std::move(path))) {}

  /// As above, for a file of which nothing has been read.
  explicit matrix_market_reader(input_file file)
      : lines_(std::move(file)), header_(detail::read_matrix_market_preamble(lines_)) {}

  /// What the file declares.
  [[nodiscard]] const matrix_market_header& header() const { return header_; }

  /// The whole matrix, on the host: symmetry is expanded, and the columns of each row ascend strictly.
  template <number T, csr_index Index = std::int32_t>
  [[nodiscard]] csr_matrix<T, Index> read_matrix(matrix_market_limits limits = {}) {
    return read_rows<T, Index>(0, header_.rows, limits);
  }

  /// The same for `count` rows from `first` on, with all the columns. It reads the whole file, and keeps only
  /// what reaches those rows. So `max_bytes` is checked against their share at first, and then as they grow.
  /// An overflow, or an entry listed with its mirror, is found only within them.
  template <number T, csr_index Index = std::int32_t>
  [[nodiscard]] csr_matrix<T, Index> read_rows(std::size_t first, std::size_t count,
                                               matrix_market_limits limits = {}) {
    require_unread();
    if (first > header_.rows || count > header_.rows - first) {
      throw usage_error("matrix_market_reader: " + std::to_string(count) + " rows from row " +
                        std::to_string(first) + " on lie outside a matrix of " +
                        detail::format_size(header_));
    }
    const bool is_whole = count == header_.rows;
    detail::check_index_holds<Index>(header_.rows, "rows", lines_.line_number(), lines_);
    detail::check_index_holds<Index>(header_.columns, "columns", lines_.line_number(), lines_);
    if (is_whole) detail::check_index_holds<Index>(header_.entries, "entries", lines_.line_number(), lines_);
    const std::size_t entry_bytes =
        sizeof(detail::triplet<T, Index>) + copies() * (sizeof(Index) + sizeof(T));
    const double share = is_whole ? 1 : static_cast<double>(count) / static_cast<double>(header_.rows);
    const double bytes = bytes_of(count, sizeof(Index)) + share * bytes_of(header_.entries, entry_bytes);
    return read_within<T>(limits, header_.rows, bytes, [&] {
      const std::size_t max_entries = (limits.max_bytes - count * sizeof(Index)) / entry_bytes;
      return detail::assemble_csr<T, Index>(lines_, header_, {first, count, max_entries});
    });
  }

  /// The elements of a vector, or of a matrix of one column or one row. Those that the file does not list are
  /// zero.
  template <number T>
  [[nodiscard]] std::vector<T> read_vector(matrix_market_limits limits = {}) {
    require_unread();
    if (header_.rows != 1 && header_.columns != 1) {
      lines_.fail("expected one column or one row, found a matrix of " + detail::format_size(header_));
    }
    const std::size_t size = header_.rows * header_.columns;
    const bool is_array = header_.format == matrix_market_format::array;
    const double bytes = bytes_of(size, sizeof(T)) +
                         bytes_of(is_array ? 0 : header_.entries, sizeof(detail::triplet<T, std::size_t>));
    return read_within<T>(limits, size, bytes,
                          [&] { return is_array ? read_array<T>(size) : read_coordinates<T>(size); });
  }

 private:
  // In floating point, where a header's claims cannot wrap around.
  static double bytes_of(std::size_t count, std::size_t each) {
    return static_cast<double>(count) * static_cast<double>(each);
  }

  // The most entries of the matrix that one entry of the file stands for.
  [[nodiscard]] std::size_t copies() const { return detail::is_mirrored(header_) ? 2 : 1; }

  void require_unread() const {
    if (consumed_) throw usage_error("matrix_market_reader: the entries may be read only once");
  }

  template <class T, class Read>
  auto read_within(matrix_market_limits limits, std::size_t rows, double bytes, Read read) {
    if (header_.field == matrix_market_field::complex && !complex_number<T>) {
      lines_.file().fail("expected real numbers, found a complex matrix");
    }
    const std::string matrix = "a matrix of " + detail::format_size(header_) + " with " +
                               std::to_string(header_.entries) + " entries";
    if (bytes > static_cast<double>(std::min<std::size_t>(limits.max_bytes, PTRDIFF_MAX / 2))) {
      lines_.fail(matrix + " is over the limit of " + std::to_string(limits.max_bytes) + " bytes");
    }
    if (rows - std::min(rows, copies() * header_.entries) > limits.max_empty_rows) {
      lines_.fail(matrix + " is over the limit of " + std::to_string(limits.max_empty_rows) + " empty rows");
    }
    consumed_ = true;
    try {
      return read();
    } catch (const std::bad_alloc&) {
      lines_.file().fail("not enough memory for " + matrix);
    }
  }

  template <class T>
  std::vector<T> read_array(std::size_t size) {
    std::vector<T> values;
    if (lines_.remaining()) values.reserve(size);
    detail::read_entries<T>(lines_, header_,
                            [&](detail::matrix_position, T value) { values.push_back(value); });
    values.resize(size);  // A skew-symmetric array of 1 x 1 lists nothing.
    return values;
  }

  // The vector is allocated last, when the entries have borne out the header.
  template <class T>
  std::vector<T> read_coordinates(std::size_t size) {
    const auto triplets = detail::read_triplets<T, std::size_t>(lines_, header_, {0, header_.rows});
    std::vector<T> values(size);
    for (const auto& [row, column, value] : triplets) {
      values[row + column] = detail::add_repeat(values[row + column], value, {row, column}, lines_);
    }
    return values;
  }

  detail::line_reader lines_;
  matrix_market_header header_;
  bool consumed_ = false;
};

/// Reads a whole Matrix Market file, as `matrix_market_reader::read_matrix` does.
template <number T, csr_index Index = std::int32_t>
[[nodiscard]] csr_matrix<T, Index> read_matrix_market(const std::filesystem::path& path,
                                                      matrix_market_limits limits = {}) {
  return matrix_market_reader(path).read_matrix<T, Index>(limits);
}

/// Reads a whole Matrix Market file of one column or one row, as `matrix_market_reader::read_vector` does.
template <number T>
[[nodiscard]] std::vector<T> read_matrix_market_vector(const std::filesystem::path& path,
                                                       matrix_market_limits limits = {}) {
  return matrix_market_reader(path).read_vector<T>(limits);
}

}  // namespace residua::io
