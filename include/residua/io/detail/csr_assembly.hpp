// Turns the entries of a Matrix Market file into sorted rows, by counting.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <residua/io/detail/line_reader.hpp>
#include <residua/io/detail/matrix_market_entries.hpp>
#include <residua/io/detail/mirror_check.hpp>
#include <residua/io/matrix_market_header.hpp>
#include <residua/sparse/csr_matrix.hpp>

namespace residua::io::detail {

template <class T, class Index>
struct triplet {
  Index row, column;
  T value;

  [[nodiscard]] matrix_position position() const {
    return {static_cast<std::size_t>(row), static_cast<std::size_t>(column)};
  }
};

// The rows that are kept, and how many listed entries they may have.
struct row_window {
  std::size_t first;
  std::size_t count;
  std::size_t max_entries = SIZE_MAX;

  [[nodiscard]] bool contains(std::size_t row) const { return row - first < count; }
};

// The entries that reach the window, as listed, but for the zeros of an array.
template <class T, class Index>
std::vector<triplet<T, Index>> read_triplets(line_reader& lines, const matrix_market_header& header,
                                             row_window window) {
  std::vector<triplet<T, Index>> triplets;
  // Nothing vouches for the header of a pipe, so there the list grows only as entries arrive.
  if (lines.remaining() && window.count == header.rows) triplets.reserve(header.entries);
  mirror_check mirrors;
  read_entries<T>(lines, header, [&](matrix_position at, T value) {
    if (header.format == matrix_market_format::array && value == T{}) return;
    if (!window.contains(at.row) && !(is_mirrored(header) && window.contains(at.column))) return;
    if (triplets.size() == window.max_entries) {
      lines.fail("rows " + std::to_string(window.first + 1) + " to " +
                 std::to_string(window.first + window.count) + " have more than the " +
                 std::to_string(window.max_entries) + " entries that fit the limit on memory");
    }
    if (is_mirrored(header)) mirrors.note(at, lines.line_number());
    triplets.push_back({static_cast<Index>(at.row), static_cast<Index>(at.column), value});
  });
  std::move(mirrors).finish(triplets, lines);
  return triplets;
}

// Arrays under construction, on the host.
template <class T, class Index>
struct csr_arrays {
  std::span<Index> offsets, indices;
  std::span<T> values;
};

// Calls `visit(row in the window, column, value)` for each entry and its mirror, in the order of the file.
template <class T, class Index, class Visit>
void for_each_entry(const std::vector<triplet<T, Index>>& triplets, const matrix_market_header& header,
                    row_window window, Visit visit) {
  for (const auto& entry : triplets) {
    const auto [row, column] = entry.position();
    if (window.contains(row)) visit(row - window.first, entry.column, entry.value);
    if (row != column && is_mirrored(header) && window.contains(column))
      visit(column - window.first, entry.row, mirror_value(entry.value, header.symmetry));
  }
}

// Puts each entry and its mirror in their rows.
template <class T, class Index>
void scatter_to_rows(const std::vector<triplet<T, Index>>& triplets, const matrix_market_header& header,
                     row_window window, csr_arrays<T, Index> csr) {
  // offsets[i + 1] is first the length of row i, then its start, and grows to its end as the row fills.
  std::ranges::fill(csr.offsets, Index{0});
  const std::span<Index> cursors = csr.offsets.subspan(1);
  for_each_entry(triplets, header, window, [&](std::size_t row, Index, T) { ++cursors[row]; });
  std::exclusive_scan(cursors.begin(), cursors.end(), cursors.begin(), Index{0});
  for_each_entry(triplets, header, window, [&](std::size_t row, Index column, T value) {
    const auto place = static_cast<std::size_t>(cursors[row]++);
    csr.indices[place] = column;
    csr.values[place] = value;
  });
}

// Sorts each row, adds up its repeats in the order of the file, and closes the gaps. Returns the entries
// left.
template <class T, class Index>
std::size_t sort_and_merge_rows(csr_arrays<T, Index> csr, std::size_t first_row, const line_reader& lines) {
  std::vector<std::pair<Index, std::size_t>> order;  // The column of each entry of a row, and its rank there.
  std::vector<T> values;
  std::size_t source = 0, kept = 0;  // kept <= source, so no write reaches a row that is still to come.
  for (std::size_t row = 0; row + 1 < csr.offsets.size(); ++row) {
    order.clear();
    values.clear();
    for (; std::cmp_less(source, csr.offsets[row + 1]); ++source) {
      order.emplace_back(csr.indices[source], values.size());
      values.push_back(csr.values[source]);
    }
    std::sort(order.begin(), order.end());
    const std::size_t start = kept;
    for (const auto& [column, rank] : order) {
      if (kept > start && csr.indices[kept - 1] == column) {
        T& total = csr.values[kept - 1];
        total = add_repeat(total, values[rank], {first_row + row, static_cast<std::size_t>(column)}, lines);
      } else {
        csr.indices[kept] = column;
        csr.values[kept++] = values[rank];
      }
    }
    csr.offsets[row + 1] = static_cast<Index>(kept);
  }
  return kept;
}

template <class Index>
void check_index_holds(std::size_t count, const char* what, std::size_t line, const line_reader& lines) {
  if (std::in_range<Index>(count)) return;
  lines.fail_at(line, std::to_string(count) + " " + what + " are too many for " +
                          std::to_string(8 * sizeof(Index)) + "-bit indices");
}

// `lines` stands just after the line of sizes.
template <class T, class Index>
csr_matrix<T, Index> assemble_csr(line_reader& lines, const matrix_market_header& header, row_window window) {
  const std::size_t size_line = lines.line_number();
  std::vector<triplet<T, Index>> triplets = read_triplets<T, Index>(lines, header, window);
  std::size_t count = 0;
  for_each_entry(triplets, header, window, [&](std::size_t, Index, T) { ++count; });
  check_index_holds<Index>(count, "entries, mirrors included,", size_line, lines);

  dual_vector<Index> offsets(window.count + 1), indices(count);
  dual_vector<T> values(count);
  {
    const auto host_offsets = offsets.overwrite(host), host_indices = indices.overwrite(host);
    const auto host_values = values.overwrite(host);
    const csr_arrays<T, Index> csr{host_offsets, host_indices, host_values};
    scatter_to_rows(std::exchange(triplets, {}), header, window, csr);
    count = sort_and_merge_rows(csr, window.first, lines);
  }
  indices.resize(count);
  values.resize(count);
  return {window.count, header.columns, std::move(offsets), std::move(indices), std::move(values)};
}

}  // namespace residua::io::detail
