// Opens the files of a system, and checks their shapes against each other.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <residua/io.hpp>
#include <residua/sparse.hpp>

#include "solve_sparse/inspection.hpp"
#include "solve_sparse/options.hpp"
#include "solve_sparse/problem.hpp"
#include "support/vector_input.hpp"

namespace solve_sparse {

// A definite matrix has no empty row, and each would take room in every vector of the solve.
inline constexpr residua::io::matrix_market_limits A_limits{.max_empty_rows = 65'536};

inline void require_square(const std::string& path, const residua::io::matrix_market_header& header) {
  if (header.rows == header.columns) return;
  throw residua::io::file_error(
      path, "A must be square, not " + std::to_string(header.rows) + " x " + std::to_string(header.columns));
}

// A file of one vector of length `rows`, along any axis, or of up to `most` as the columns of a table.
class columns_input {
 public:
  // `what` starts a sentence.
  columns_input(const std::string& path, const std::string& what, std::size_t rows, std::size_t most)
      : path_(path), file_(path), count_(count_in(file_.shape(), rows)) {
    const std::string found = what + " has shape " + residua::io::format_shape(file_.shape());
    const std::string needs = "A needs one vector of length " + std::to_string(rows);
    if (count_ == 0) {
      const bool is_table = shape().size() == 2 && shape()[0] > 1 && shape()[1] > 1;
      fail(found + ", but " + needs + (is_table ? ", or several as columns" : "") +
           (is_table && shape()[1] == rows ? ". Transpose it"
                                           : file_.likely_cause(rows, /*takes_columns=*/true)));
    }
    if (const std::string cause = count_ > 1 ? file_.why_columns_are_doubtful() : ""; !cause.empty())
      fail(found + ", but " + cause);
    if (count_ > most) fail(found + ", but may have at most " + std::to_string(most) + " columns");
  }

  [[nodiscard]] const std::vector<std::size_t>& shape() const { return file_.shape(); }
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] bool is_complex() const { return file_.is_complex(); }

  // Call it after reading A, whose entries then have vouched for the length, however few this file lists.
  template <class Wide>
  [[nodiscard]] columns<Wide> read() {
    const std::vector<Wide> values = file_.read<Wide>();
    const std::size_t rows = values.size() / count_;
    // The file gives row after row, which is the Fortran order of the transpose.
    return {path_, count_, residua::io::fortran_to_c_order(values, {count_, rows})};
  }

  [[noreturn]] void fail(const std::string& problem) const { throw residua::io::file_error(path_, problem); }

 private:
  // 0 for a shape that does not fit.
  static std::size_t count_in(const std::vector<std::size_t>& shape, std::size_t rows) {
    std::vector<std::size_t> long_axes = shape;
    std::erase(long_axes, 1);
    if (rows == 1 && (shape.empty() || shape[0] == 1)) long_axes.insert(long_axes.begin(), 1);
    if (long_axes.empty() || long_axes.size() > 2 || long_axes[0] != rows) return 0;
    return long_axes.size() == 1 ? 1 : long_axes[1];
  }

  std::string path_;
  support::vector_input file_;
  std::size_t count_;
};

template <class Wide>
void warn_if_zero(const std::vector<Wide>& b) {
  if (!b.empty() && std::ranges::all_of(b, [](Wide value) { return value == Wide{}; }))
    std::cerr << "A times ones is zero, so A is singular and x = 0 solves it. Give another b with --rhs.\n";
}

// The files beside A. Opening them reads only their headers.
class side_files {
 public:
  side_files(const options& chosen, std::size_t rows) : constants_are_null_(chosen.constants_are_null()) {
    if (const unsigned size = chosen.block_size.value_or(1); rows % size != 0) {
      throw std::runtime_error("--block-size " + std::to_string(size) + " does not divide the " +
                               std::to_string(rows) + " rows of A");
    }
    constexpr std::size_t most_vectors = residua::null_space<double>::capacity;
    if (!chosen.b_path.empty()) b_.emplace(chosen.b_path, "b", rows, residua::max_columns);
    if (!chosen.guess_path.empty())
      guess_.emplace(chosen.guess_path, "the guess", rows, residua::max_columns);
    if (!chosen.near_null_path.empty())
      near_null_.emplace(chosen.near_null_path, "the near-null space", rows, most_vectors);
    if (!chosen.null_path().empty())
      null_vectors_.emplace(chosen.null_path(), "the null space", rows, most_vectors);

    const std::size_t count = b_ ? b_->count() : 1;
    if (guess_ && guess_->count() != count) {
      guess_->fail("the guess has shape " + residua::io::format_shape(guess_->shape()) + ", but b has " +
                   (count == 1 ? "one column" : std::to_string(count) + " columns"));
    }
    if (count > 1 && chosen.lowering() == residua::lowering::persistent)
      throw std::runtime_error("--lowering persistent takes a b of only one column");
  }

  [[nodiscard]] bool is_complex() const {
    return std::ranges::any_of(std::array{&b_, &guess_, &near_null_, &null_vectors_},
                               [](const auto* file) { return *file && (*file)->is_complex(); });
  }

  // `system` has its A.
  template <class Wide>
  void read_into(problem<Wide>& system) {
    if (b_) {
      system.b_shape = b_->shape();
      system.b = b_->read<Wide>();
    } else {
      system.b_shape = {system.A.rows()};
      system.b = {"A times ones", 1, system.times_ones()};
      warn_if_zero(system.b.values);
    }
    if (guess_) system.guess = guess_->read<Wide>();
    if (near_null_) system.near_null = near_null_->read<Wide>();
    if (null_vectors_) system.null_vectors = null_vectors_->read<Wide>();
    system.constants_are_null = constants_are_null_;
    // In b or the guess it fails only its column.
    for (const columns<Wide>* vectors : {&system.near_null, &system.null_vectors}) {
      if (const auto found = find_value(*vectors, is_not_finite)) throw std::runtime_error(*found);
    }
    for (std::size_t j = 0; j < system.near_null.count; ++j) {
      if (!is_zero(system.near_null[j])) continue;
      throw std::runtime_error(system.near_null.name + ": near-null vector " + std::to_string(j + 1) +
                               " (counted from 1) is zero");
    }
  }

 private:
  std::optional<columns_input> b_;
  std::optional<columns_input> guess_;
  std::optional<columns_input> near_null_;
  std::optional<columns_input> null_vectors_;
  bool constants_are_null_;
};

}  // namespace solve_sparse
