// The `Factorisation` of block/detail/cholesky/factored_cg.cuh for a cluster, with one chunk of knots per
// block.
//
// A block eliminates its chunk down to the last knot, its separator, and sends every other block what that
// did to the separators on either side. Each block then reduces all the separators itself, on the same bits.
// So a factorisation or a solve takes one exchange, and the way back down takes none.
//
// Nothing that a message overwrites is still in use, as totals are exchanged between any two solves.
#pragma once

#include <residua/batched/detail/multi_block/chunk_places.hpp>
#include <residua/block/detail/cholesky/factor_view.hpp>
#include <residua/block/detail/cholesky/knot_lanes.cuh>
#include <residua/block/detail/cholesky/lane_elimination.cuh>
#include <residua/block/detail/cholesky/lane_substitution.cuh>
#include <residua/block/detail/cholesky/load_factor.hpp>
#include <residua/block/detail/cholesky/reduction_order.hpp>
#include <residua/block/detail/simt/vec.hpp>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/core/annotations.hpp>

namespace residua::batched::detail {

// The system has more than one chunk, and `PaddedN` `fits_lanes`.
template <class T, int PaddedN, class Exchange>
class cluster_reduction {
  using factor_type = block::detail::own_factor<T, PaddedN, false, chunk_places>;
  using lane_type = block::detail::knot_lane<PaddedN>;
  using level = block::detail::level;
  using group_type = block::detail::warps_group;
  using vec_type = block::detail::vec<T, 16 / sizeof(T)>;
  static constexpr int slot_vecs =
      factor_type::shape_for({}).elements(/*knots=*/1, /*slots=*/1) * sizeof(T) / sizeof(vec_type);

 public:
  static constexpr int padded_n = PaddedN;
  static constexpr bool caller_factors = false;
  static constexpr bool fuses_forward = true;
  static constexpr bool gains_by_parking = false;

  // `factor`, and each of the `solve_vectors`, has room for the places' `count`.
  RESIDUA_DEVICE cluster_reduction(block::detail::extent size, chunk_places places, T* factor,
                                   T* solve_memory, Exchange& exchange)
      : factor_(factor_type::in(factor, size, places)),
        vectors_{solve_memory, solve_memory + places.count(size.knots) * size.state_size},
        exchange_(exchange) {}

  [[nodiscard]] RESIDUA_DEVICE T* vector() const { return vectors_.v + places().chunk * states(); }

  // A separator's update from its right comes from the next chunk's block, and may be here already.
  RESIDUA_DEVICE void begin_row(int row, T value) const {
    const int n = states();
    vector()[row] = value;
    T* from_right = vectors_.from_right + row;
    if (row < (places().length() - 1) * n) from_right[places().chunk * n] = 0;
    if (row >= n) return;
    if (places().chunk > 0) from_right[(places().chunk - 1) * n] = 0;
    if (places().is_separator(knots() - 1)) from_right[places().of(knots() - 1) * n] = 0;
  }

  RESIDUA_DEVICE void factor(group_type caller, const T* S, T sign) const {
    const group_type group = caller.with_opaque_rank();
    const level own = at_level(0);
    block::detail::load_factor<chunk_places::shortest>(group, factor_, S, sign, own.first, own.end);
    __syncthreads();
    RESIDUA_UNROLL_BY(1)
    for (int index = 0; index < block::detail::level_count(knots()); ++index) {
      if (index == places().levels) exchange_separators</*WithFactor=*/true>(group.with_opaque_rank());
      block::detail::elimination_in_lanes<T, true, true>{vectors_}(group, factor_, at_level(index));
    }
  }

  [[nodiscard]] RESIDUA_DEVICE int failed_knot() const {
    const int seen = block::detail::find_failed_knot(factor_);
    if (seen == no_knot) return no_knot;  // Every block has the root, so all agree on this.
    __syncthreads();
    const int turn = block::detail::level_of(seen) * knots() + seen;  // Under 2^24, so exact in T.
    return static_cast<int>(exchange_.minimum(static_cast<T>(turn))) % knots();
  }

  RESIDUA_DEVICE void forward(group_type group) const {
    RESIDUA_UNROLL_BY(1)
    for (int index = 0; index < block::detail::level_count(knots()); ++index) {
      if (index == places().levels) exchange_separators</*WithFactor=*/false>(group.with_opaque_rank());
      lane_type::for_each(group, factor_.system, at_level(index),
                          [&](const lane_type& lane) { steps().forward_at(lane); });
      __syncthreads();
    }
  }

  RESIDUA_DEVICE void backward(group_type group) const {
    RESIDUA_UNROLL_BY(1)
    for (int index = block::detail::level_count(knots()) - 1; index >= 0; --index) {
      lane_type::for_each(group, factor_.system, at_level(index),
                          [&](const lane_type& lane) { steps().backward_at(lane); });
      __syncthreads();
    }
  }

 private:
  [[nodiscard]] RESIDUA_DEVICE const chunk_places& places() const { return factor_.places; }
  [[nodiscard]] RESIDUA_DEVICE int states() const { return factor_.system.state_size; }
  [[nodiscard]] RESIDUA_DEVICE int knots() const { return factor_.system.knots; }

  [[nodiscard]] RESIDUA_DEVICE block::detail::lane_substitution<factor_type> steps() const {
    return {factor_, vectors_.v, vectors_.from_right};
  }

  [[nodiscard]] RESIDUA_DEVICE level at_level(int index) const {
    if (index >= places().levels) return {index, 0, knots()};
    const int first = places().chunk << places().levels;
    return {index, first, block::detail::min_of(first + places().length(), knots())};
  }

  // A block sends its own separator's v and its left and diagonal slots, and for the separator before, the
  // updates from the right: of v, and in the right slot of D. Follows a barrier.
  template <bool WithFactor>
  RESIDUA_DEVICE void exchange_separators(group_type group) const {
    const int chunk = places().chunk;
    const int separators = places().separators(knots());
    const int n = states();
    const bool has_own = chunk < separators;
    const bool has_previous = chunk > 0;

    const int from_top = group.size - 1 - group.rank;  // The first threads have the factor to send.
    if (from_top < 2 * n && (from_top < n ? has_own : has_previous)) {
      T* element = from_top < n ? vectors_.v + from_top : vectors_.from_right + (from_top - n);
      send_to_all(from_top < n ? chunk : chunk - 1, element, n);
    }
    constexpr int slots = WithFactor ? 3 : 0;
    RESIDUA_UNROLL_BY(1)
    for (int i = group.rank; i < slots * slot_vecs; i += group.size) {
      const bool of_own = i < 2 * slot_vecs;
      if (of_own ? has_own : has_previous)
        send_to_all(of_own ? chunk : chunk - 1, reinterpret_cast<vec_type*>(factor_.base) + i,
                    slots * slot_vecs);
    }
    __syncthreads();  // The next level overwrites what is being sent.

    const int from_left = separators - int{has_own};
    const int from_right = exchange_.blocks() - 1 - int{has_previous};
    const int slots_due = WithFactor ? 2 * from_left + from_right : 0;
    exchange_.await_parts(static_cast<int>((from_left + from_right) * n * sizeof(T) +
                                           slots_due * slot_vecs * sizeof(vec_type)));
  }

  // Sends one part of a separator. `part` is where it would be at place 0, and places are `pitch` apart.
  template <class Part>
  RESIDUA_DEVICE void send_to_all(int separator, Part* part, int pitch) const {
    const Part value = part[places().of_separator(separator) * pitch];
    RESIDUA_UNROLL_BY(1)
    for (int chunk = 0; chunk < exchange_.blocks(); ++chunk) {
      const chunk_places theirs{places().levels, chunk};
      if (chunk != places().chunk)
        exchange_.send_part(chunk, part + theirs.of_separator(separator) * pitch, value);
    }
  }

  factor_type factor_;
  block::detail::forward_vectors<T> vectors_;
  Exchange& exchange_;
};

}  // namespace residua::batched::detail
