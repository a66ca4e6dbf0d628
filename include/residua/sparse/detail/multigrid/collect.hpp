// Builds a pattern from a *source*, whose `visit(i, emit)` calls `emit(j)` for the columns of row i, in any
// order and with repeats, at most `most(i)` times. The pattern of a product is one such union.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <residua/core/annotations.hpp>
#include <residua/sparse/detail/multigrid/pattern.hpp>

namespace residua::detail::amg {

/// A set as a sorted array. What would be slow to put in its place waits in a tail, which is sorted in once
/// it is the longer part. So a long row takes no quadratic time, and n distinct items need 2 n + 1 places.
template <class Index>
struct index_set {
  Index* items;
  std::size_t sorted = 0;
  std::size_t size = 0;

  RESIDUA_HOST_DEVICE void operator()(std::size_t j) {
    const auto item = static_cast<Index>(j);
    const std::size_t place = lower_bound(items, 0, sorted, item);
    if (place < sorted && items[place] == item) return;
    if (size == sorted && sorted - place <= 64) {
      for (std::size_t k = sorted; k > place; --k) items[k] = items[k - 1];
      items[place] = item;
      sorted = ++size;
    } else {
      items[size++] = item;
      if (size > 2 * sorted) settle();
    }
  }

  RESIDUA_HOST_DEVICE void settle() {
    if (size == sorted) return;
    sort(items, size);
    sorted = 1;
    for (std::size_t k = 1; k < size; ++k) {
      if (items[k] != items[sorted - 1]) items[sorted++] = items[k];
    }
    size = sorted;
  }
};

template <class Source>
struct reserve_row {
  Source source;
  std::size_t columns;
  std::size_t* places;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    places[i] = min_of(source.most(i), 2 * columns + 1);
  }
};

/// Rows take turns in the scratch memory, in batches.
struct batch_start {
  std::size_t row;
  std::size_t place;
};

struct find_batch {
  const std::size_t* places;
  std::size_t rows;
  std::size_t room;
  batch_start* starts;

  RESIDUA_HOST_DEVICE void operator()(std::size_t batch) const {
    const std::size_t row = lower_bound(places, 0, rows, batch * room);
    starts[batch] = {row, places[row]};
  }
};

template <class Source, class Index>
struct collect_row {
  Source source;
  batch_start start;
  const std::size_t* places;
  Index* scratch;
  Index* lengths;

  RESIDUA_HOST_DEVICE void operator()(std::size_t in_batch) const {
    const std::size_t i = start.row + in_batch;
    index_set<Index> row{scratch + (places[i] - start.place)};
    source.visit(i, row);
    row.settle();
    lengths[i] = static_cast<Index>(row.size);
  }
};

template <class Index>
struct pack_row {
  batch_start start;
  const std::size_t* places;
  const Index* scratch;
  const Index* offsets;  ///< Within the batch.
  Index* packed;

  RESIDUA_HOST_DEVICE void operator()(std::size_t in_batch) const {
    const Index* from = scratch + (places[start.row + in_batch] - start.place);
    for (Index k = offsets[in_batch]; k < offsets[in_batch + 1]; ++k) packed[k] = *from++;
  }
};

struct collect_limits {
  std::size_t room;                ///< The indices in the scratch memory, but for a batch's last row.
  std::size_t entries = SIZE_MAX;  ///< With more, there is no result.
};

template <class Index, class Source, class Side>
std::optional<pattern<Index>> collect(std::size_t rows, std::size_t columns, const Source& source,
                                      collect_limits limits, const Side& side) {
  pattern<Index> result{rows, columns, {rows + 1, side}};
  std::vector<buffer<Index>> parts;
  std::size_t entries = 0;
  {
    const buffer<std::size_t> places(rows + 1, side);
    for_each_index(side, rows, reserve_row<Source>{source, columns, places.data()});
    const buffer<batch_start> found(scan(places.data(), rows, side) / limits.room + 2, side);
    for_each_index(side, found.size(), find_batch{places.data(), rows, limits.room, found.data()});
    const std::vector<batch_start> starts = downloaded(found.span(), side);
    batch_start largest{};
    for (std::size_t b = 1; b < starts.size(); ++b) {
      largest = {std::max(largest.row, starts[b].row - starts[b - 1].row),
                 std::max(largest.place, starts[b].place - starts[b - 1].place)};
    }

    const buffer<Index> scratch(largest.place, side);
    const buffer<Index> offsets(largest.row + 1, side);
    for (std::size_t b = 0; b + 1 < starts.size(); ++b) {
      const std::size_t count = starts[b + 1].row - starts[b].row;
      for_each_index(side, count,
                     collect_row<Source, Index>{source, starts[b], places.data(), scratch.data(),
                                                result.offsets.data()});
      enqueue_copy(offsets.data(), result.offsets.data() + starts[b].row, count, side);
      const auto size = static_cast<std::size_t>(scan(offsets.data(), count, side));
      entries += size;
      if (entries > limits.entries) return std::nullopt;
      parts.emplace_back(size, side);
      for_each_index(
          side, count,
          pack_row<Index>{starts[b], places.data(), scratch.data(), offsets.data(), parts.back().data()});
    }
  }

  scan(result.offsets.data(), rows, side);
  result.indices = parts.size() == 1 ? parts.front() : buffer<Index>(entries, side);
  if (parts.size() == 1) return result;
  Index* next = result.indices.data();
  for (const buffer<Index>& part : parts) {
    enqueue_copy(next, part.data(), part.size(), side);
    next += part.size();
  }
  return result;
}

}  // namespace residua::detail::amg
