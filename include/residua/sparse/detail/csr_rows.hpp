// A CSR matrix as kernels see it, and the choice of how its rows are partitioned among threads.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/core/detail/vec.hpp>
#include <residua/program/detail/lowering/block_range.hpp>
#include <residua/program/detail/lowering/columns/column_pack.hpp>

namespace residua::detail {

/// Each row goes to a subgroup of lanes. A long row would hold its warp up, so a first pass sums it in
/// pieces, a warp to each, and its subgroup only adds those up.
struct csr_strategy {
  static constexpr unsigned never = 63;
  /// A lane loads up to this many entries before it waits for the first.
  static constexpr unsigned entries_in_flight = 8;
  /// With several columns, it gathers the operands of only so many bytes at once.
  static constexpr unsigned operand_bytes_in_flight = 192;

  unsigned lane_bits = 0;      ///< A subgroup has 2^lane_bits lanes.
  unsigned long_bits = never;  ///< A row of more than 2^long_bits entries is long.

  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_long(std::uint64_t entries) const {
    return entries > std::uint64_t{1} << long_bits;
  }

  /// A piece holds at least twice the entries that make a row long. So the partial sums of a row that starts
  /// at entry e can be kept from index e >> long_bits on: they end before those of the next long row, and
  /// need no table.
  [[nodiscard]] RESIDUA_HOST_DEVICE unsigned piece_bits() const {
    return long_bits < 10 ? 10 : long_bits + 1;
  }
};

template <class Index>
struct csr_piece {
  Index first_entry;
  Index partial;  ///< Where its sum goes in the workspace.
  std::uint32_t entries;
};

template <class T, class Index>
struct csr_arrays {
  std::size_t rows;
  const Index* offsets;
  const Index* indices;
  const T* values;
};

/// The rows that a group of threads works on: all of them, or one block's copy in its shared memory.
template <class T, class Index>
struct csr_slice {
  csr_arrays<T, Index> arrays;
  std::size_t first_row = 0;
  Index first_entry = 0;

  /// The values come first, then the indices and then the offsets.
  static RESIDUA_HOST_DEVICE std::size_t value_bytes(std::size_t entries) {
    return (entries * sizeof(T) + 15) / 16 * 16;
  }
};

/// `Sum` accumulates a row; see product_sums.hpp. csr_product.cuh has the product by many threads.
template <class T, class Index, class Sum>
struct csr_rows {
  static constexpr bool residua_cooperative_product = true;  // See program/detail/lowering/thread_work.cuh.
  static constexpr bool takes_column_packs = true;
  static constexpr bool may_be_cached = sizeof(Sum) == sizeof(T);  // Precise sums are too rare to deserve it.

  csr_arrays<T, Index> matrix;
  csr_strategy strategy;
  const csr_piece<Index>* pieces;
  std::size_t piece_count;
  std::size_t partial_count;
  const Index* granule_offsets;      ///< On the host: the offset of each granule of rows, and the last.
  std::size_t scattered_length = 0;  ///< See column_pack.hpp.
  csr_slice<T, Index> own{matrix};
  std::byte* workspace = nullptr;
  unsigned cache_offset = 0;

  template <class X>
  [[nodiscard]] RESIDUA_HOST_DEVICE auto row(std::size_t i, const X& x) const {
    packed_t<Sum, X> sum{};
    for (Index k = matrix.offsets[i]; k < matrix.offsets[i + 1]; ++k)
      sum.add_product(load_one(matrix.values + k), x[static_cast<std::size_t>(matrix.indices[k])]);
    return sum.result();
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE std::size_t row_threads() const {
    return matrix.rows << strategy.lane_bits;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE std::size_t first_pass_threads() const { return 32 * piece_count; }
  [[nodiscard]] std::size_t workspace_bytes() const { return partial_count * sizeof(Sum); }

  /// The shared memory that holds any block's rows.
  [[nodiscard]] std::size_t cache_bytes(unsigned blocks) const {
    using slice = csr_slice<T, Index>;
    if (!may_be_cached || matrix.rows == 0) return 0;
    const std::size_t rows = longest_range(matrix.rows, blocks);
    const auto granules = ceil_div<std::size_t>(matrix.rows, range_granule);
    std::size_t entries = 0;
    for (std::size_t first = 0; first < granules; first += rows / range_granule) {
      const std::size_t last = std::min(granules, first + rows / range_granule);
      entries = std::max(entries, static_cast<std::size_t>(granule_offsets[last] - granule_offsets[first]));
    }
    return slice::value_bytes(entries) + (entries + rows + 1) * sizeof(Index);
  }
};

template <class Index>
std::size_t longest_row(const std::vector<Index>& offsets) {
  Index longest = 0;
  for (std::size_t i = 1; i < offsets.size(); ++i)
    longest = std::max<Index>(longest, offsets[i] - offsets[i - 1]);
  return static_cast<std::size_t>(longest);
}

template <class Index>
std::vector<Index> every_nth(const std::vector<Index>& offsets, std::size_t n) {
  std::vector<Index> kept;
  for (std::size_t i = 0; i + 1 < offsets.size(); i += n) kept.push_back(offsets[i]);
  kept.push_back(offsets.back());
  return kept;
}

/// Enough lanes that a row of average length has all its entries in flight at once.
inline unsigned choose_lane_bits(std::size_t rows, std::size_t entries, std::size_t longest) {
  constexpr unsigned most = 5;
  // Up to here more lanes are free, and the longest row sets the time.
  constexpr std::size_t idle_threads = 65536;
  unsigned bits = 0;
  const auto in_flight = [&] { return std::size_t{csr_strategy::entries_in_flight} << bits; };
  // So few entries go to one block, where shuffles cost more than a second batch of loads.
  const bool tiny = entries <= 16384;
  while (bits < most && entries > rows * in_flight() * (tiny ? 2 : 1)) ++bits;
  if (tiny) return bits;
  while (bits < most && longest > in_flight() && rows << (bits + 1) <= idle_threads) ++bits;
  return bits;
}

/// Whether most of these consecutive entries have a 32-byte sector of the operand to themselves. On a mesh in
/// a good order, five or more share one.
template <class T, class Index>
bool is_scattered(std::vector<Index> indices) {
  constexpr auto in_sector = static_cast<Index>(max_of<std::size_t>(32 / sizeof(T), 1));
  for (Index& index : indices) index /= in_sector;
  std::ranges::sort(indices);
  const auto repeats = std::ranges::unique(indices);
  return 2 * repeats.size() < indices.size();
}

/// A first pass costs a kernel or a barrier, which only a row far longer than the others repays.
inline unsigned choose_long_bits(unsigned lane_bits, std::size_t longest) {
  const unsigned bits = lane_bits + 5;
  return longest > std::size_t{4} << bits ? bits : csr_strategy::never;
}

template <class Index>
std::vector<csr_piece<Index>> cut_long_rows(const std::vector<Index>& offsets, csr_strategy strategy) {
  std::vector<csr_piece<Index>> pieces;
  for (std::size_t i = 0; i + 1 < offsets.size(); ++i) {
    const auto begin = static_cast<std::uint64_t>(offsets[i]);
    const auto end = static_cast<std::uint64_t>(offsets[i + 1]);
    if (!strategy.is_long(end - begin)) continue;
    const std::uint64_t piece = std::uint64_t{1} << strategy.piece_bits();
    for (std::uint64_t first = begin, partial = begin >> strategy.long_bits; first < end;
         first += piece, ++partial) {
      pieces.push_back({static_cast<Index>(first), static_cast<Index>(partial),
                        static_cast<std::uint32_t>(std::min(piece, end - first))});
    }
  }
  return pieces;
}

}  // namespace residua::detail
