// Multigrid refuses a diagonal of both signs, but on a rank it sees only the block.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cuda/std/complex>
#include <utility>
#include <vector>

#include <residua/distributed/collectives.hpp>
#include <residua/distributed/detail/rank_part.hpp>
#include <residua/sparse/detail/multigrid/checks.hpp>

namespace residua::detail {

/// Collective. Each block has one sign, so its first row speaks for it. NaN passes, as it does there.
template <class T>
void require_one_sign(const rank_part<T>& part, bool is_needed_here) {
  if (std::ranges::max(all_gather(part.ranks, is_needed_here ? 1 : 0)) == 0) return;
  const auto offsets = part.split.block.offsets().read(host);
  const auto indices = part.split.block.indices().read(host);
  const auto values = part.split.block.values().read(host);
  real_t<T> diagonal = 0;
  for (std::size_t k = 0; part.own().count > 0 && std::cmp_less(k, offsets[1]); ++k) {
    if (indices[k] == 0) diagonal += cuda::std::real(values[k]);
  }
  real_t<T> of_row_0 = 0;
  const std::vector<real_t<T>> all = all_gather(part.ranks, diagonal);
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    if (part.starts[rank] == 0) of_row_0 = all[rank];
    if ((all[rank] < 0 && of_row_0 > 0) || (all[rank] > 0 && of_row_0 < 0))
      amg::refuse_other_sign(part.starts[rank]);
  }
}

}  // namespace residua::detail
