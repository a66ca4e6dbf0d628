// The pattern of a sparse matrix with sorted rows, its transpose, and its expansion into dense blocks.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <residua/core/annotations.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>
#include <residua/sparse/detail/multigrid/scan.hpp>

namespace residua::detail::amg {

/// The first place from `first` up to `last` whose item is not below `item`.
template <class V>
RESIDUA_HOST_DEVICE std::size_t lower_bound(const V* items, std::size_t first, std::size_t last, V item) {
  if (first == last) return first;
  for (std::size_t count = last - first; count > 1; count -= count / 2)
    first += items[first + count / 2 - 1] < item ? count / 2 : 0;
  return first + (items[first] < item ? 1 : 0);
}

/// Shell's sort, by one thread and in place.
template <class Index>
RESIDUA_HOST_DEVICE void sort(Index* items, std::size_t count) {
  std::size_t gap = 1;
  while (gap < count / 9) gap = 3 * gap + 1;
  for (; gap > 0; gap /= 3) {
    for (std::size_t i = gap; i < count; ++i) {
      const Index item = items[i];
      std::size_t j = i;
      for (; j >= gap && items[j - gap] > item; j -= gap) items[j] = items[j - gap];
      items[j] = item;
    }
  }
}

template <class Index>
struct pattern_view {
  const Index* offsets;
  const Index* indices;

  [[nodiscard]] RESIDUA_HOST_DEVICE std::size_t begin(std::size_t i) const {
    return static_cast<std::size_t>(offsets[i]);
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE std::size_t end(std::size_t i) const { return begin(i + 1); }
  [[nodiscard]] RESIDUA_HOST_DEVICE std::size_t length(std::size_t i) const { return end(i) - begin(i); }
  [[nodiscard]] RESIDUA_HOST_DEVICE std::size_t column(std::size_t k) const {
    return static_cast<std::size_t>(indices[k]);
  }
  /// Where entry (i, j) is or would be, in a sorted row.
  [[nodiscard]] RESIDUA_HOST_DEVICE std::size_t place(std::size_t i, std::size_t j) const {
    return lower_bound(indices, begin(i), end(i), static_cast<Index>(j));
  }
};

/// V is const in a matrix that is only read. The rows of the caller's matrix may be unsorted, with repeats.
template <class V, class Index>
struct matrix_view : pattern_view<Index> {
  V* values;
};

template <class Index>
struct pattern {
  std::size_t rows = 0;
  std::size_t columns = 0;
  buffer<Index> offsets{};
  buffer<Index> indices{};

  [[nodiscard]] std::size_t entries() const { return indices.size(); }
  [[nodiscard]] std::size_t bytes() const { return offsets.bytes() + indices.bytes(); }
  [[nodiscard]] pattern_view<Index> view() const { return {offsets.data(), indices.data()}; }
  template <class V>
  [[nodiscard]] matrix_view<V, Index> with(V* values) const {
    return {view(), values};
  }
};

/// Adds one, and returns what was there.
template <class Index>
RESIDUA_HOST_DEVICE Index count_up(Index& counter) {
#ifdef __CUDA_ARCH__
  using word = std::conditional_t<sizeof(Index) == 4, unsigned, unsigned long long>;
  return static_cast<Index>(atomicAdd(reinterpret_cast<word*>(&counter), word{1}));
#else
  return std::atomic_ref(counter).fetch_add(1, std::memory_order_relaxed);
#endif
}

template <class Index>
struct deal_to_columns {
  pattern_view<Index> from;
  Index* next;     ///< For each column.
  Index* indices;  ///< Null to count only.

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    for (std::size_t k = from.begin(i); k < from.end(i); ++k) {
      const Index place = count_up(next[from.column(k)]);
      if (indices) indices[place] = static_cast<Index>(i);
    }
  }
};

template <class Index>
struct sort_row {
  const Index* offsets;
  Index* indices;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    sort(indices + offsets[i], static_cast<std::size_t>(offsets[i + 1] - offsets[i]));
  }
};

/// Threads reach a column in any order, which the sort undoes.
template <class Index, class Side>
pattern<Index> transposed(const pattern<Index>& from, const Side& side) {
  pattern<Index> to{from.columns, from.rows, filled(from.columns + 1, Index{}, side), {from.entries(), side}};
  for_each_index(side, from.rows, deal_to_columns<Index>{from.view(), to.offsets.data(), nullptr});
  scan(to.offsets.data(), to.rows, side);
  const buffer<Index> next = uploaded(to.offsets.span(), side);
  for_each_index(side, from.rows, deal_to_columns<Index>{from.view(), next.data(), to.indices.data()});
  for_each_index(side, to.rows, sort_row<Index>{to.offsets.data(), to.indices.data()});
  return to;
}

template <class Index>
struct expand_row {
  pattern_view<Index> from;
  std::size_t height;
  std::size_t width;
  Index* offsets;
  Index* indices;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    const std::size_t node = i / height;
    std::size_t place = (from.begin(node) * height + i % height * from.length(node)) * width;
    if (i == 0) offsets[0] = 0;
    for (std::size_t k = from.begin(node); k < from.end(node); ++k) {
      for (std::size_t c = 0; c < width; ++c)
        indices[place++] = static_cast<Index>(from.column(k) * width + c);
    }
    offsets[i + 1] = static_cast<Index>(place);
  }
};

/// The pattern in which each entry has become a block. There must be a row.
template <class Index, class Side>
pattern<Index> expanded(const pattern<Index>& from, std::size_t height, std::size_t width, const Side& side) {
  if (height * width == 1) return from;
  const std::size_t rows = from.rows * height;
  pattern<Index> to{rows, from.columns * width, {rows + 1, side}, {from.entries() * height * width, side}};
  for_each_index(side, rows,
                 expand_row<Index>{from.view(), height, width, to.offsets.data(), to.indices.data()});
  return to;
}

}  // namespace residua::detail::amg
