// Finds the entry that keeps a distributed matrix from being symmetric or, if it is complex, Hermitian.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <residua/distributed/collectives.hpp>
#include <residua/distributed/distributed_csr.hpp>
#include <residua/sparse/csr_symmetry.hpp>

namespace residua {
namespace detail {

template <class T>
struct placed_entry {
  std::size_t row;
  std::size_t column;
  wide_t<T> value;

  [[nodiscard]] std::pair<std::size_t, std::size_t> place() const { return {row, column}; }
};

template <class T>
void sort_by_place(std::vector<placed_entry<T>>& entries) {
  std::ranges::sort(entries, {}, &placed_entry<T>::place);
}

/// The coupling in global positions, sorted, and with its repeats added up.
template <class T>
std::vector<placed_entry<T>> coupling_entries(const rank_part<T>& part) {
  const row_split<T>& split = part.split;
  const auto offsets = split.coupling.offsets().read(host);
  const auto indices = split.coupling.indices().read(host);
  const auto values = split.coupling.values().read(host);
  std::vector<placed_entry<T>> listed;
  for (std::size_t i = 0, k = 0; i < split.boundary.size(); ++i) {
    for (; std::cmp_less(k, offsets[i + 1]); ++k) {
      listed.push_back({part.own().first + static_cast<std::size_t>(split.boundary[i]),
                        split.ghosts[static_cast<std::size_t>(indices[k])], convert<wide_t<T>>(values[k])});
    }
  }
  sort_by_place(listed);
  std::vector<placed_entry<T>> merged;
  for (const placed_entry<T>& entry : listed) {
    if (merged.empty() || merged.back().place() != entry.place())
      merged.push_back({entry.row, entry.column, {}});
    merged.back().value += entry.value;
  }
  return merged;
}

/// Collective. Each rank's entries go to the owners of their columns, and so come to lie at their mirrors.
template <class T>
std::vector<placed_entry<T>> transposed(const rank_part<T>& part, std::vector<placed_entry<T>> entries) {
  for (placed_entry<T>& entry : entries) std::swap(entry.row, entry.column);
  sort_by_place(entries);
  std::vector<std::size_t> rows(entries.size());
  std::ranges::transform(entries, rows.begin(), &placed_entry<T>::row);
  entries = all_to_all(part.ranks, entries, counts_by_owner(rows, part.starts)).values;
  sort_by_place(entries);
  return entries;
}

/// Collective. The test of `find_asymmetry`, for the entries whose mirrors other ranks hold.
template <class T>
std::optional<asymmetry<T>> first_asymmetry_of_coupling(const rank_part<T>& part, double tolerance) {
  const csr_source<T, local_index> block(part.split.block, host);
  const std::vector<double> roots = roots_of_diagonal(block.arrays());
  const std::vector<std::size_t>& ghosts = part.split.ghosts;
  const std::vector<double> ghost_roots = fetch(part.ranks, roots, ghosts);
  const std::vector<placed_entry<T>> entries = coupling_entries(part);
  const std::vector<placed_entry<T>> mirrors = transposed(part, entries);

  for (const placed_entry<T>& entry : entries) {
    const auto found = std::ranges::lower_bound(mirrors, entry.place(), {}, &placed_entry<T>::place);
    const auto mirror =
        found != mirrors.end() && found->place() == entry.place() ? found->value : wide_t<T>{};
    const auto ghost =
        static_cast<std::size_t>(std::ranges::lower_bound(ghosts, entry.column) - ghosts.begin());
    if (are_asymmetric(entry.value, mirror, roots[entry.row - part.own().first] * ghost_roots[ghost],
                       tolerance))
      return asymmetry<T>{entry.row, entry.column, convert<T>(entry.value), convert<T>(mirror)};
  }
  return std::nullopt;
}

}  // namespace detail

/// Collective. As for a matrix in one process, with the same answer on every rank. It is that of one process
/// if the columns of each row ascend, and else lies in the same row. Only entries outside the blocks travel.
template <number T>
[[nodiscard]] auto find_asymmetry(const distributed_csr<T>& A,
                                  double tolerance = default_symmetry_tolerance) {
  using finding = std::optional<asymmetry<detail::native_t<T>>>;
  return A.ranks().together([&] {
    const auto part = A.rank_operator().part;
    finding first = find_asymmetry(part->split.block, tolerance);
    if (first) {
      first->row += part->own().first;
      first->column += part->own().first;
    }
    const finding across = first_asymmetry_of_coupling(*part, tolerance);
    if (across && (!first || std::pair(across->row, across->column) < std::pair(first->row, first->column)))
      first = across;
    for (const finding& found : all_gather(A.ranks(), first)) {
      if (found) return found;
    }
    return finding{};
  });
}

}  // namespace residua
