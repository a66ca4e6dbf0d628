// Splits a rank's rows into the block on the diagonal, whose columns are the rank's own, and the coupling,
// whose columns are ghosts: elements of x that other ranks own. Only boundary rows have any coupling.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <residua/distributed/communicator.hpp>
#include <residua/sparse/csr_matrix.hpp>
#include <residua/sparse/detail/csr_source.hpp>

namespace residua::detail {

/// Within a rank, rows, ghosts and entries are counted in this.
using local_index = std::int32_t;

template <class T>
struct row_split {
  csr_matrix<T, local_index> block;
  csr_matrix<T, local_index> coupling;  ///< A row for each boundary row, and a column for each ghost.
  std::vector<local_index> boundary;    ///< Ascending.
  std::vector<std::size_t> ghosts;      ///< Their global positions, ascending.
};

/// The entries of `rows` rows of A, namely `row_at(0)` and on, that `column_of` gives a column below
/// `columns`.
template <class T, class Index, class RowAt, class ColumnOf>
csr_matrix<T, local_index> submatrix(const csr_arrays<T, Index>& A, std::size_t rows, std::size_t columns,
                                     std::size_t entries, const RowAt& row_at, const ColumnOf& column_of) {
  dual_vector<local_index> offsets(rows + 1);
  dual_vector<local_index> indices(entries);
  dual_vector<T> values(entries);
  {
    const auto offset = offsets.overwrite(host);
    const auto index = indices.overwrite(host);
    const auto value = values.overwrite(host);
    std::size_t kept = 0;
    offset[0] = 0;
    for (std::size_t i = 0; i < rows; ++i) {
      for (Index k = A.offsets[row_at(i)]; k < A.offsets[row_at(i) + 1]; ++k) {
        const std::size_t column = column_of(static_cast<std::size_t>(A.indices[k]));
        if (column >= columns) continue;
        index[kept] = static_cast<local_index>(column);
        value[kept++] = load_one(A.values + k);
      }
      offset[i + 1] = static_cast<local_index>(kept);
    }
  }
  return {rows, columns, std::move(offsets), std::move(indices), std::move(values)};
}

/// A is valid, and holds the rows `own`. Each row keeps the order of its entries.
template <class T, class Index>
row_split<T> split_rows(const csr_arrays<T, Index>& A, index_range own) {
  const auto entries = static_cast<std::size_t>(A.offsets[A.rows]);
  if (const std::size_t most = std::max(A.rows, entries); !std::in_range<local_index>(most))
    refuse_csr(std::to_string(most) + " rows or entries are too many for one rank; use more ranks");

  std::vector<local_index> boundary;
  std::vector<std::size_t> ghosts;
  for (std::size_t i = 0; i < A.rows; ++i) {
    const std::size_t before = ghosts.size();
    for (Index k = A.offsets[i]; k < A.offsets[i + 1]; ++k) {
      if (const auto j = static_cast<std::size_t>(A.indices[k]); !own.contains(j)) ghosts.push_back(j);
    }
    if (ghosts.size() > before) boundary.push_back(static_cast<local_index>(i));
  }
  const std::size_t coupled = ghosts.size();
  std::ranges::sort(ghosts);
  ghosts.erase(std::ranges::unique(ghosts).begin(), ghosts.end());
  ghosts.shrink_to_fit();

  const auto ghost_at = [&](std::size_t j) {
    return own.contains(j) ? SIZE_MAX
                           : static_cast<std::size_t>(std::ranges::lower_bound(ghosts, j) - ghosts.begin());
  };
  auto block = submatrix(
      A, A.rows, A.rows, entries - coupled, [](std::size_t i) { return i; },
      [&](std::size_t j) { return j - own.first; });  // An earlier column wraps around.
  auto coupling = submatrix(
      A, boundary.size(), ghosts.size(), coupled, [&](std::size_t i) { return boundary[i]; }, ghost_at);
  return {std::move(block), std::move(coupling), std::move(boundary), std::move(ghosts)};
}

/// Whether the two differ only in their values.
template <class T>
bool same_pattern(const row_split<T>& a, const row_split<T>& b) {
  const auto same = [](const csr_matrix<T, local_index>& first, const csr_matrix<T, local_index>& second) {
    return std::ranges::equal(first.offsets().read(host), second.offsets().read(host)) &&
           std::ranges::equal(first.indices().read(host), second.indices().read(host));
  };
  return a.boundary == b.boundary && a.ghosts == b.ghosts && same(a.block, b.block) &&
         same(a.coupling, b.coupling);
}

}  // namespace residua::detail
