// The CSR product by a group of threads. The order of every sum is fixed by the strategy alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/core/detail/lanes.cuh>
#include <residua/core/detail/vec.hpp>
#include <residua/program/detail/lowering/block_range.hpp>
#include <residua/program/detail/lowering/columns/column_pack.hpp>
#include <residua/sparse/detail/csr_rows.hpp>

namespace residua::detail {

/// Adds up to `Batch` entries, `stride` apart, of the `left` that remain. All loads are issued before a
/// product.
template <unsigned Batch, class Sum, class T, class Index, class Stride, class X>
RESIDUA_DEVICE void add_batch(Sum& sum, const Index* indices, const T* values, unsigned left, Stride stride,
                              const X& x) {
  std::make_unsigned_t<Index> columns[Batch]{};
  T entries[Batch]{};
  RESIDUA_UNROLL
  for (unsigned k = 0; k < Batch; ++k) {
    if (k * stride < left) columns[k] = static_cast<std::make_unsigned_t<Index>>(indices[k * stride]);
    if (k * stride < left) entries[k] = load_one(values + k * stride);
  }
  // No column has its top bit set. The assembler cannot know that, so it must ask for all before the first
  // gather; left to itself, it waits for each before it asks for the next.
  std::make_unsigned_t<Index> any = 0;
  RESIDUA_UNROLL
  for (const auto column : columns) any |= column;
  left -= static_cast<unsigned>(any >> (8 * sizeof(Index) - 1));
  // The operands of several columns leave registers for only a few entries' at a time.
  using operand = packed_t<T, X>;
  constexpr auto at_once = min_of<unsigned>(Batch, csr_strategy::operand_bytes_in_flight / sizeof(operand));
  RESIDUA_UNROLL
  for (unsigned first = 0; first < Batch; first += at_once) {
    const unsigned count = min_of(+at_once, Batch - first);
    operand operands[at_once]{};
    RESIDUA_UNROLL
    for (unsigned k = 0; k < count; ++k) {
      if ((first + k) * stride < left) operands[k] = static_cast<operand>(x[columns[first + k]]);
    }
    RESIDUA_UNROLL
    for (unsigned k = 0; k < count; ++k) sum.add_product(entries[first + k], operands[k]);
  }
}

/// A stride that is known when compiling, which makes it part of each load instruction.
template <unsigned Lanes>
struct fixed_lanes {
  RESIDUA_HOST_DEVICE constexpr operator unsigned() const { return Lanes; }
};

/// One lane's partial sum of `count` entries.
template <class Sum, class T, class Index, class Lanes, class X>
RESIDUA_DEVICE packed_t<Sum, X> sum_entries(const csr_arrays<T, Index>& matrix, Index first, unsigned count,
                                            unsigned lane, Lanes lanes, const X& x) {
  // Wide values and sums leave registers for fewer.
  constexpr unsigned batch =
      csr_strategy::entries_in_flight / (sizeof(Sum) > 8 ? 2 : 1) / (sizeof(Sum) > 16 ? 2 : 1);
  packed_t<Sum, X> sum{};
  RESIDUA_UNROLL_BY(1)
  for (unsigned start = lane; start < count; start += batch * lanes) {
    const Index at = first + static_cast<Index>(start);
    // The rows may be cached in shared memory.
    add_batch<batch>(sum, opaque_address(matrix.indices + at), opaque_address(matrix.values + at),
                     count - start, lanes, x);
  }
  return sum;
}

/// Copies this block's rows to `cache`. A barrier must pass before they are used.
template <class T, class Index, class Sum>
RESIDUA_DEVICE void cache_rows(csr_rows<T, Index, Sum>& A, std::byte* cache) {
  using slice = csr_slice<T, Index>;
  const element_range<std::size_t> own = range_of_block(A.matrix.rows, blockIdx.x, gridDim.x);
  const std::size_t first_row = own.first;
  const auto rows = static_cast<unsigned>(own.count);
  const Index first_entry = A.matrix.offsets[first_row];
  const auto entries = static_cast<unsigned>(A.matrix.offsets[first_row + rows] - first_entry);
  auto* const values = reinterpret_cast<T*>(cache);
  auto* const indices = reinterpret_cast<Index*>(cache + slice::value_bytes(entries));
  Index* const offsets = indices + entries;
  const auto copy = [](auto* __restrict__ to, const auto* __restrict__ from, unsigned count, auto less) {
    RESIDUA_UNROLL_BY(8)
    for (unsigned k = threadIdx.x; k < count; k += blockDim.x) to[k] = load_one(from + k) - less;
  };
  copy(values, A.matrix.values + first_entry, entries, T{});
  copy(indices, A.matrix.indices + first_entry, entries, Index{});
  copy(offsets, A.matrix.offsets + first_row, rows + 1, first_entry);
  A.own = {{rows, offsets, indices, values}, first_row, first_entry};
}

/// The first pass: sums each piece of the long rows into the workspace.
template <class T, class Index, class Sum, class Size, class X>
RESIDUA_DEVICE void prepare_rows(const csr_rows<T, Index, Sum>& A, thread_group<Size> group, const X& x) {
  const auto lane = static_cast<unsigned>(group.rank % warp_lanes);
  for (std::size_t k = group.rank / warp_lanes; k < A.piece_count; k += group.size / warp_lanes) {
    const csr_piece<Index> piece = A.pieces[k];
    const packed_t<Sum, X> sum = lane_sum(
        sum_entries<Sum>(A.matrix, piece.first_entry, piece.entries, lane, fixed_lanes<warp_lanes>{}, x));
    if (lane != 0) continue;
    Sum* const place = reinterpret_cast<Sum*>(A.workspace) + piece.partial;
    if constexpr (packs_columns<X>) {
      x.put_in_each_workspace(place, sum);
    } else {
      *place = sum;
    }
  }
}

template <class T, class Index, class Sum, class Size, class X, class Finish>
RESIDUA_DEVICE void for_each_row(const csr_rows<T, Index, Sum>& A, thread_group<Size> group, const X& x,
                                 const Finish& finish) {
  using count = std::make_unsigned_t<Index>;
  const csr_strategy strategy = A.strategy;
  const csr_arrays<T, Index>& matrix = A.own.arrays;
  const auto rows = static_cast<Size>(matrix.rows);
  const unsigned lanes = 1U << strategy.lane_bits;
  const auto lane = static_cast<unsigned>(group.rank & (lanes - 1));
  const unsigned subgroups = group.size >> strategy.lane_bits;
  const auto subgroup_in_warp = static_cast<unsigned>(group.rank % warp_lanes) >> strategy.lane_bits;
  const count max_in_one_pass = A.piece_count > 0 ? count{1} << strategy.long_bits : ~count{0};

  // A warp stays together for its shuffles: rows past the last are empty.
  Index begin = 0;
  Index end = 0;
  const auto fetch_offsets = [&](Size row) {
    begin = row < rows ? matrix.offsets[row] : 0;
    end = row < rows ? (matrix.offsets + row)[1] : 0;
  };
  Size i = group.rank >> strategy.lane_bits;
  fetch_offsets(i);
  RESIDUA_UNROLL_BY(1)
  for (; i - subgroup_in_warp < rows; i += subgroups) {
    const Index first = begin;
    const auto entries = static_cast<count>(end - begin);
    fetch_offsets(i + subgroups);  // They travel while this row is summed.

    packed_t<Sum, X> sum{};
    if (entries > max_in_one_pass) {
      const Sum* const sums =
          reinterpret_cast<const Sum*>(A.workspace) + ((A.own.first_entry + first) >> strategy.long_bits);
      RESIDUA_UNROLL_BY(1)
      for (count k = lane; k <= (entries - 1) >> strategy.piece_bits(); k += lanes) {
        if constexpr (packs_columns<X>) {
          sum = sum + x.in_each_workspace(sums + k);
        } else {
          sum = sum + sums[k];
        }
      }
    } else if (sizeof sum == sizeof(T) && lanes == 1) {  // Wider sums are too rare to compile twice.
      sum = sum_entries<Sum>(matrix, first, static_cast<unsigned>(entries), 0, fixed_lanes<1>{}, x);
    } else {
      sum = sum_entries<Sum>(matrix, first, static_cast<unsigned>(entries), lane, lanes, x);
    }
    sum = lane_sum(sum, lanes);
    if (lane == 0 && i < rows) finish(static_cast<Size>(A.own.first_row) + i, sum.result());
  }
}

}  // namespace residua::detail
