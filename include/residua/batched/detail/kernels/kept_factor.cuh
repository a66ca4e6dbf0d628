// What the direct solver's kernels need to keep a factor from one launch to the next.
#pragma once

#include <cstddef>

#include <residua/batched/detail/batch_view.hpp>
#include <residua/block/detail/cholesky/refinement.hpp>
#include <residua/block/detail/simt/vec.hpp>
#include <residua/core/annotations.hpp>

namespace residua::batched::detail {

// What to do with the factor that the CG state finds in its memory.
template <class CgState, class Group>
RESIDUA_DEVICE block::detail::factor_use use_of_factor(const CgState& cg, Group group, job asked) {
  using block::detail::factor_use;
  if (asked != job::solve_with_kept_factors)
    return asked == job::solve_factored ? factor_use::current : factor_use::fresh;
  const bool usable = cg.failed_knot() == no_knot;
  group.sync();  // Everyone has decided before anyone overwrites it.
  return usable ? factor_use::stale_first : factor_use::fresh;
}

// Between shared memory and a workspace, in whole vecs of 16 bytes. No barrier.
RESIDUA_DEVICE void copy_by_block(void* to, const void* from, std::size_t bytes) {
  using vec_type = block::detail::vec<float, 4>;
  const auto vecs = static_cast<int>(bytes / sizeof(vec_type));
  RESIDUA_UNROLL_BY(4)
  for (auto i = static_cast<int>(threadIdx.x); i < vecs; i += static_cast<int>(blockDim.x))
    static_cast<vec_type*>(to)[i] = static_cast<const vec_type*>(from)[i];
}

}  // namespace residua::batched::detail
