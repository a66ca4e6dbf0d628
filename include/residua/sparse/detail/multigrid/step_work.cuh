// The steps of a cycle as groups of threads run them: one over a grid, or many in one block.
#pragma once

#include <cstddef>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/lanes.cuh>
#include <residua/sparse/detail/csr_product.cuh>
#include <residua/sparse/detail/multigrid/step.hpp>

namespace residua::detail::amg {

/// With `first_pass`, it only sums the pieces of the long rows.
template <bool FromZero, class T, class Index>
RESIDUA_DEVICE void run_step(const step<T, Index>& s, thread_group<std::size_t> group, bool first_pass) {
  const step_operands<T, Index, FromZero> operands{s};
  if (first_pass) {
    prepare_rows(s.M, group, operands);
  } else {
    for_each_row(s.M, group, operands, operands);
  }
}

/// Replans a step for a block of so many threads: rows get the lanes that would be idle, and none is cut up.
template <class T, class Index>
void fit_to_block(step<T, Index>& s, unsigned threads) {
  const std::size_t rows = s.M.matrix.rows;
  const auto entries =
      static_cast<std::size_t>(s.M.granule_offsets[ceil_div<std::size_t>(rows, range_granule)]);
  unsigned bits = 0;
  while (bits < 5 && (entries > (rows * csr_strategy::entries_in_flight << bits) ||
                      (entries > 2 * rows << bits && 2 * rows << bits <= threads)))
    ++bits;
  s.M.strategy = {.lane_bits = bits};
  s.M.piece_count = 0;
}

/// Each step reads what the last wrote, which the barrier orders.
template <class T, class Index>
RESIDUA_DEVICE void run_steps_in_block(const step<T, Index>* steps, unsigned count) {
  const thread_group<std::size_t> block{threadIdx.x, blockDim.x};
  RESIDUA_UNROLL_BY(1)
  for (unsigned k = 0; k < count; ++k) {
    const step<T, Index> s = steps[k];
    s.x ? run_step<false>(s, block, false) : run_step<true>(s, block, false);
    __syncthreads();
  }
}

}  // namespace residua::detail::amg
