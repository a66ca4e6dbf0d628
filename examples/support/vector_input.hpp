// Reads the vectors of a system from a .npy, Matrix Market or plain text file, whatever its name.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <residua/algebra.hpp>
#include <residua/io.hpp>

namespace support {

/// An array that is read in two steps, so that its shape can be checked before memory is spent on it.
class vector_input {
 public:
  /// Reads only the header. Plain text has none, and so makes no claim either: it is read whole.
  explicit vector_input(const std::string& path) : path_(path) {
    namespace io = residua::io;
    io::input_file file(path);
    bool holds_complex = false;
    if (io::is_npy(file)) {
      shape_ = npy_.emplace(std::move(file)).shape();
      type_ = npy_->type();
    } else if (io::is_matrix_market(file)) {
      const io::matrix_market_header& header = market_.emplace(std::move(file)).header();
      shape_ = {header.rows, header.columns};
      if (header.object == io::matrix_market_object::vector) shape_.pop_back();
      holds_complex = header.field == io::matrix_market_field::complex;
    } else {
      text_ = io::read_text_table<complex>(std::move(file));
      shape_ = {text_.rows, text_.columns};
      std::erase(shape_, 1);  // As numpy.loadtxt does, but for a single number.
      if (shape_.empty()) shape_ = {1};
      holds_complex = std::ranges::any_of(text_.values, [](complex value) { return value.imag() != 0; });
    }
    if (holds_complex) type_ = io::npy_type_of<complex>;
  }

  [[nodiscard]] const std::vector<std::size_t>& shape() const { return shape_; }

  /// Numbers in text count as float64 or complex128.
  [[nodiscard]] residua::io::npy_type type() const { return type_; }
  [[nodiscard]] bool is_complex() const { return type_.kind == residua::io::npy_kind::complex; }

  /// To end the message that refuses the shape: how a column of `length` numbers may have come to have it.
  [[nodiscard]] std::string likely_cause(std::size_t length, bool takes_columns = false) const {
    if (!takes_columns && text_.columns > 1 && (text_.rows == length || text_.rows == length + 1))
      return ". Keep one column, with no index beside it, decimal points and no commas";
    if (text_.rows == length + 1 && !text_.has_heading) {
      return text_.columns > 1
                 ? ". If its first line is a heading, as the 0,1,2 that pandas writes, remove it"
                 : ". If its first number is a heading, as the 0 that pandas writes, remove it";
    }
    return text_.rows + 1 == length && text_.has_heading ? ". Its first line was taken as a heading" : "";
  }

  /// Why a table of text may not be the several columns that it seems, as the rest of a sentence, or nothing.
  [[nodiscard]] std::string why_columns_are_doubtful() const {
    if (text_.rows < 2 || text_.columns < 2) return "";
    const complex first = text_.values[0];
    bool is_index = first == 0.0 || first == 1.0;
    for (std::size_t row = 0; row < text_.rows && is_index; ++row)
      is_index = text_.values[row * text_.columns] == first + static_cast<double>(row);
    if (is_index)
      return "its first column counts the rows. Remove that index, or if it is data use .npy or .mtx";
    if (text_.fits_decimal_commas) {
      return "each line may be one number with a decimal comma. Write decimal points, also for whole numbers "
             "if there are two columns";
    }
    return "";
  }

  /// The values in C order, as double or its complex. Call it once, when the matrix has vouched for the
  /// shape.
  template <class Wide>
  [[nodiscard]] std::vector<Wide> read() {
    if (npy_) return npy_->read<Wide>().values;
    if (market_) return read_market<Wide>(*market_);
    if constexpr (residua::complex_number<Wide>) {
      return std::move(text_.values);
    } else {
      if (is_complex()) throw residua::io::file_error(path_, "expected real numbers, found complex ones");
      const std::vector<complex> values = std::move(text_.values);
      std::vector<Wide> real(values.size());
      std::ranges::transform(values, real.begin(), [](complex value) { return value.real(); });
      return real;
    }
  }

 private:
  using complex = residua::complex<double>;

  template <class Wide>
  std::vector<Wide> read_market(residua::io::matrix_market_reader& file) const {
    const residua::io::matrix_market_limits limits{.max_empty_rows = std::ranges::max(shape_)};
    if (shape_.size() == 1 || std::ranges::min(shape_) == 1) return file.read_vector<Wide>(limits);
    const auto table = file.read_matrix<Wide>(limits);
    const auto offsets = table.offsets().read(residua::host), indices = table.indices().read(residua::host);
    const auto entries = table.values().read(residua::host);
    std::vector<Wide> values(table.rows() * table.columns());
    for (std::size_t row = 0; row < table.rows(); ++row) {
      for (auto k = offsets[row]; k < offsets[row + 1]; ++k)
        values[row * table.columns() + static_cast<std::size_t>(indices[k])] = entries[k];
    }
    return values;
  }

  std::string path_;
  std::optional<residua::io::npy_reader> npy_;
  std::optional<residua::io::matrix_market_reader> market_;
  residua::io::text_table<complex> text_;  // Has no rows unless the file is plain text.
  std::vector<std::size_t> shape_;
  residua::io::npy_type type_;
};

}  // namespace support
