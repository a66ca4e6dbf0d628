// Reads b from a .npy or a Matrix Market file, whatever its name.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <residua/io/input_file.hpp>
#include <residua/io/matrix_market_reader.hpp>
#include <residua/io/npy_reader.hpp>

namespace solve_sparse {

class right_hand_side {
 public:
  // Reads only the header, and refuses all but one vector of length `rows`.
  right_hand_side(const std::string& path, std::size_t rows) : rows_(rows) {
    residua::io::input_file file(path);
    if (residua::io::is_npy(file)) {
      shape_ = npy_.emplace(std::move(file)).shape();
      is_complex_ = npy_->type().kind == residua::io::npy_kind::complex;
    } else {
      const residua::io::matrix_market_header& header = text_.emplace(std::move(file)).header();
      shape_ = {header.rows, header.columns};
      is_complex_ = header.field == residua::io::matrix_market_field::complex;
    }
    std::vector<std::size_t> long_axes = shape_;
    std::erase(long_axes, 1);
    if (long_axes.empty() ? rows == 1 : long_axes == std::vector{rows}) return;
    throw residua::io::file_error(path, "b has shape " + residua::io::format_shape(shape_) +
                                            ", but A needs one vector of length " + std::to_string(rows));
  }

  [[nodiscard]] const std::vector<std::size_t>& shape() const { return shape_; }
  [[nodiscard]] bool is_complex() const { return is_complex_; }

  // Call it once, after reading A. Its entries have then vouched for the length, however few b lists.
  template <class Wide>
  [[nodiscard]] std::vector<Wide> read() {
    if (text_) return text_->read_vector<Wide>({.max_empty_rows = rows_});
    return npy_->read<Wide>().values;  // NOLINT(bugprone-unchecked-optional-access): there is one of the two.
  }

 private:
  std::size_t rows_;
  std::optional<residua::io::npy_reader> npy_;
  std::optional<residua::io::matrix_market_reader> text_;
  std::vector<std::size_t> shape_;
  bool is_complex_ = false;
};

}  // namespace solve_sparse
