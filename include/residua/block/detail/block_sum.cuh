// Sums and norms over a block of any size, through one slot of T for each warp.
#pragma once

#include <type_traits>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/warp.cuh>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// A reduction is a post, a barrier and a read, and gives every thread the same bits. The caller places that
// barrier, so that several reductions can share it, and another between a read and the next post.
template <class T>
class block_sum {
 public:
  RESIDUA_DEVICE block_sum(block_team team, T* slots) : team_(team), slots_(slots) {}

  RESIDUA_DEVICE void post(T share) const { store(warp_total(share)); }
  RESIDUA_DEVICE void post(const square_sum<T>& share) const { store(warp_total(share).root()); }

  [[nodiscard]] RESIDUA_DEVICE T sum() const {
    return gather([](T slot) { return slot; });
  }
  [[nodiscard]] RESIDUA_DEVICE T norm() const {
    const auto square = [](T slot) {
      square_sum<T> one;
      one.add(slot);
      return one;
    };
    return gather(square).root();
  }

 private:
  template <class Value>
  [[nodiscard]] RESIDUA_DEVICE Value warp_total(const Value& share) const {
    if (team_.warp() < team_.full_warps()) return lane_sum(share);
    return ragged_lane_sum(share, team_.size % warp_size);
  }

  RESIDUA_DEVICE void store(T total) const {
    if (team_.lane() == 0) slots_[team_.warp()] = total;
  }

  // A ragged warp cannot run the butterfly, and all warps must add in one order, so then none does.
  template <class Term>
  [[nodiscard]] RESIDUA_DEVICE std::invoke_result_t<Term, T> gather(Term term) const {
    if (team_.size % warp_size == 0) {
      return lane_sum(term(team_.lane() < team_.warps() ? slots_[team_.lane()] : 0));
    }
    auto total = term(0);
    RESIDUA_UNROLL_BY(1)
    for (int warp = 0; warp < team_.warps(); ++warp) total = total + term(slots_[warp]);
    return total;
  }

  block_team team_;
  T* slots_;
};

}  // namespace residua::block::detail
