// Sums and norms over a block of any size, through one partial of T per warp in shared memory.
#pragma once

#include <type_traits>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// A reduction is `store_partial`, a barrier and a read, and gives every thread the same bits. The caller
// places that barrier, so that several reductions can share it, and another between a read and the next
// store.
template <class T, class Group>
class block_sum {
 public:
  // Reductions that share a barrier take different rows of the partials.
  RESIDUA_DEVICE block_sum(Group group, T* partials, int row = 0)
      : group_(group), partials_(partials + row * group.warps()) {}

  RESIDUA_DEVICE void store_partial(T partial) const { store(warp_total(partial)); }
  RESIDUA_DEVICE void store_partial(const square_sum<T>& partial) const { store(warp_total(partial).root()); }

  [[nodiscard]] RESIDUA_DEVICE T sum() const {
    return gather([](T of_warp) { return of_warp; });
  }
  [[nodiscard]] RESIDUA_DEVICE T norm() const {
    return gather([](T of_warp) { return square_of(of_warp); }).root();
  }

  // Four norms at once, through four rows. They travel side by side, each in a quarter of a warp.
  RESIDUA_DEVICE void store_partial(square_sum<T> (&own_partials)[4]) const {
    if (!group_.has_whole_warps()) {
      RESIDUA_UNROLL
      for (int row = 0; row < 4; ++row) block_sum(group_, partials_, row).store_partial(own_partials[row]);
      return;
    }
    row_fold<4, 4, quarter>::fold(own_partials, group_.lane());
    const T total = lane_sum<quarter>(own_partials[0]).root();
    if (group_.lane() % quarter == 0)
      partials_[group_.lane() / quarter * group_.warps() + group_.warp()] = total;
  }

  RESIDUA_DEVICE void norms(T (&four)[4]) const {
    if (!group_.has_whole_warps()) {
      RESIDUA_UNROLL
      for (int row = 0; row < 4; ++row) four[row] = block_sum(group_, partials_, row).norm();
      return;
    }
    norms_of_rows(four, partials_, group_.warps(), group_.lane());
  }

  // The norm of each of four rows of `count` elements. A full warp calls it.
  static RESIDUA_DEVICE void norms_of_rows(T (&four)[4], const T* rows, int count, int lane) {
    square_sum<T> partial;
    RESIDUA_UNROLL_BY(1)
    for (int i = lane % quarter; i < count; i += quarter) partial.add(rows[lane / quarter * count + i]);
    const T norm = lane_sum<quarter>(partial).root();
    RESIDUA_UNROLL
    for (int row = 0; row < 4; ++row) four[row] = __shfl_sync(all_lanes, norm, row * quarter);
  }

 private:
  static constexpr int quarter = warp_size / 4;

  template <class Value>
  [[nodiscard]] RESIDUA_DEVICE Value warp_total(const Value& partial) const {
    if (group_.in_full_warp()) return lane_sum(partial);
    return ragged_lane_sum(partial, group_.size % warp_size);
  }

  RESIDUA_DEVICE void store(T total) const {
    if (group_.lane() == 0) partials_[group_.warp()] = total;
  }

  // A ragged warp cannot run the butterfly, and all warps must add in one order, so then none does.
  template <class Term>
  [[nodiscard]] RESIDUA_DEVICE std::invoke_result_t<Term, T> gather(Term term) const {
    if (group_.has_whole_warps()) {
      return lane_sum(term(group_.lane() < group_.warps() ? partials_[group_.lane()] : 0));
    }
    auto total = term(0);
    RESIDUA_UNROLL_BY(1)
    for (int warp = 0; warp < group_.warps(); ++warp) total = total + term(partials_[warp]);
    return total;
  }

  Group group_;
  T* partials_;
};

// The reduction that suits a group.
template <class T, bool WholeWarps>
RESIDUA_DEVICE block_sum<T, basic_block_group<WholeWarps>> group_sum(basic_block_group<WholeWarps> group,
                                                                     T* partials, int row = 0) {
  return {group, partials, row};
}

}  // namespace residua::block::detail
