// The system as its files give it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <residua/algebra.hpp>
#include <residua/sparse.hpp>

namespace solve_sparse {

// Vectors of the length of A. A file that was not given has none.
template <class Wide>
struct columns {
  std::string name;  // The path, or how they were made.
  std::size_t count = 0;
  std::vector<Wide> values{};  // One column after another.

  [[nodiscard]] std::span<const Wide> operator[](std::size_t column) const {
    return std::span(values).subspan(column * (values.size() / count), values.size() / count);
  }
};

// `Wide` is double or its complex, so that a float solve can be checked against the files.
template <class Wide>
struct problem {
  std::string A_path;
  residua::csr_matrix<Wide> A;
  columns<Wide> b{};
  std::vector<std::size_t> b_shape{};
  columns<Wide> guess{};
  columns<Wide> near_null{};
  columns<Wide> null_vectors{};
  bool constants_are_null = false;
  // Where a row or column of A lies in the file. A rank of solve_sparse_mpi has only some.
  std::function<std::size_t(std::size_t)> in_file = std::identity();
  // What every holder of rows has for a value, such as its part of a sum. Over ranks it is collective.
  std::function<std::vector<Wide>(Wide)> from_all = [](Wide own) { return std::vector{own}; };

  // Calls `visit(row, column, value)`, row by row.
  void for_each_entry(const auto& visit) const {
    const auto offsets = A.offsets().read(residua::host);
    const auto indices = A.indices().read(residua::host);
    const auto values = A.values().read(residua::host);
    for (std::size_t row = 0; row < A.rows(); ++row) {
      for (std::int32_t k = offsets[row]; k < offsets[row + 1]; ++k)
        visit(row, static_cast<std::size_t>(indices[k]), values[k]);
    }
  }

  // b - A x for any b, in twice the precision: the rows of a stiffness matrix cancel almost wholly.
  [[nodiscard]] std::vector<Wide> subtract_product(std::vector<Wide> from, std::span<const Wide> x) const {
    std::vector<residua::precise_sum<Wide>> sums(A.rows());
    for_each_entry([&](std::size_t i, std::size_t j, Wide value) { sums[i].add_product(value, x[j]); });
    for (std::size_t i = 0; i < from.size(); ++i) from[i] = sums[i].subtracted_from(from[i]);
    return from;
  }

  [[nodiscard]] std::vector<Wide> times_ones() const {
    return subtract_product(std::vector<Wide>(A.rows()), std::vector<Wide>(A.columns(), Wide(-1)));
  }
};

}  // namespace solve_sparse
