// The CSR product by a team of threads. The order of every sum is fixed by the strategy alone.
#pragma once

#include <cstddef>
#include <cstdint>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/lanes.cuh>
#include <residua/core/detail/pack.hpp>
#include <residua/operators/detail/csr_rows.hpp>

namespace residua::detail {

/// One lane's share of `count` entries. A batch's loads are all issued before its first product.
template <class Sum, class T, class Index, class X>
RESIDUA_DEVICE Sum sum_entries(const csr_arrays<T, Index>& matrix, Index first, unsigned count, unsigned lane,
                               unsigned lanes, const X& x) {
  // Wide values and sums leave registers for fewer.
  constexpr unsigned batch =
      csr_strategy::entries_in_flight / (sizeof(Sum) > 8 ? 2 : 1) / (sizeof(Sum) > 16 ? 2 : 1);
  const Index* const indices = matrix.indices + first;
  const T* const values = matrix.values + first;
  Sum sum{};
  RESIDUA_UNROLL_BY(1)
  for (unsigned start = lane; start < count; start += batch * lanes) {
    Index columns[batch];
    T entries[batch];
    T operands[batch];
    RESIDUA_UNROLL
    for (unsigned k = 0; k < batch; ++k) {
      const unsigned at = start + k * lanes;
      columns[k] = at < count ? indices[at] : 0;
      entries[k] = at < count ? load_one(values + at) : T{};
    }
    RESIDUA_UNROLL
    for (unsigned k = 0; k < batch; ++k)
      operands[k] = start + k * lanes < count ? static_cast<T>(x[static_cast<std::size_t>(columns[k])]) : T{};
    RESIDUA_UNROLL
    for (unsigned k = 0; k < batch; ++k) sum.add_product(entries[k], operands[k]);
  }
  return sum;
}

/// The first pass: sums each piece of the long rows into its slot.
template <class T, class Index, class Sum, class X>
RESIDUA_DEVICE void prepare_rows(const csr_rows<T, Index, Sum>& A, thread_team team, const X& x) {
  const unsigned lane = team.rank % warp_lanes;
  for (std::size_t k = team.rank / warp_lanes; k < A.piece_count; k += team.size / warp_lanes) {
    const csr_piece<Index> piece = A.pieces[k];
    const Sum sum =
        sum_over_lanes(sum_entries<Sum>(A.matrix, piece.first_entry, piece.entries, lane, warp_lanes, x));
    if (lane == 0) reinterpret_cast<Sum*>(A.workspace)[piece.slot] = sum;
  }
}

template <class T, class Index, class Sum, class X, class Finish>
RESIDUA_DEVICE void for_each_row(const csr_rows<T, Index, Sum>& A, thread_team team, const X& x,
                                 const Finish& finish) {
  const csr_strategy strategy = A.strategy;
  const unsigned lanes = 1U << strategy.lane_bits;
  const unsigned lane = team.rank & (lanes - 1);
  const unsigned groups = team.size >> strategy.lane_bits;
  const unsigned group_in_warp = team.rank % warp_lanes >> strategy.lane_bits;
  const auto offset = [&](std::size_t i) { return A.matrix.offsets[i < A.matrix.rows ? i : A.matrix.rows]; };

  // A warp stays together for its shuffles: rows past the last are empty.
  std::size_t i = team.rank >> strategy.lane_bits;
  Index begin = offset(i);
  Index end = offset(i + 1);
  RESIDUA_UNROLL_BY(1)
  for (; i - group_in_warp < A.matrix.rows; i += groups) {
    const Index first = begin;
    const auto entries = static_cast<std::uint64_t>(end - begin);
    begin = offset(i + groups);  // The next row's offsets travel while this one is summed.
    end = offset(i + groups + 1);

    Sum sum{};
    if (strategy.is_long(entries)) {
      const Sum* const sums = reinterpret_cast<const Sum*>(A.workspace) + (first >> strategy.long_bits);
      RESIDUA_UNROLL_BY(1)
      for (std::uint64_t k = lane; k << strategy.piece_bits() < entries; k += lanes) sum = sum + sums[k];
    } else {
      sum = sum_entries<Sum>(A.matrix, first, static_cast<unsigned>(entries), lane, lanes, x);
    }
    sum = sum_over_lanes(sum, lanes);
    if (lane == 0 && i < A.matrix.rows) finish(i, sum.result());
  }
}

}  // namespace residua::detail
