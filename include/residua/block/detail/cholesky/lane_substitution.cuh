// The substitution of substitution.hpp for a factor that `fits_lanes`, with one barrier per level each way.
#pragma once

#include <residua/block/detail/cholesky/factor_view.hpp>
#include <residua/block/detail/cholesky/knot_lanes.cuh>
#include <residua/block/detail/cholesky/reduction_order.hpp>
#include <residua/block/detail/simt/vec.hpp>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// The group's blocks have at least one full warp.
template <class Factor>
class lane_substitution {
  using T = typename Factor::value_type;
  static constexpr int size = Factor::padded_n;
  using lane_type = knot_lane<size>;

 public:
  RESIDUA_DEVICE lane_substitution(const Factor& factor, T* v, T* spare)
      : factor_(factor), vectors_{v, spare} {}

  // v must be visible to the group.
  template <class Group>
  RESIDUA_DEVICE void forward(Group group) const {
    for_each_level(group, factor_.system.knots, [&](level at) {
      lane_type::for_each(group.own_block(), factor_.system, at,
                          [&](const lane_type& lane) { forward_at(lane); });
      __syncthreads();
    });
  }

  // Ends on the group's barrier.
  template <class Group>
  RESIDUA_DEVICE void backward(Group group) const {
    for_each_level_backwards(group, factor_.system.knots, [&](level at) {
      lane_type::for_each(group.own_block(), factor_.system, at,
                          [&](const lane_type& lane) { backward_at(lane); });
      __syncthreads();
    });
  }

  // y(j) = G^-1 v(j); v(l) -= Wl' y(j); v(r) -= Wr' y(j)
  RESIDUA_DEVICE void forward_at(const lane_type& lane) const {
    const forward_step<T> step(vectors_, factor_, lane);
    T inverse[size];
    T coupling[size];
    load<false>(inverse, lane, slot::diagonal);
    load<true>(coupling, lane, lane.has_neighbour ? lane.side() : slot::diagonal);
    const T y = times_lanes<2 * lane_type::half>(inverse, step.value());
    step.finish(y, times_lanes<2 * lane_type::half>(coupling, y));
  }

  // v(j) = G^-T (y(j) - Wl v(l) - Wr v(r))
  RESIDUA_DEVICE void backward_at(const lane_type& lane) const {
    const bool has_own = lane.has_row && !lane.right;
    const T y = has_own ? vectors_.v[factor_.row(lane.knot, lane.c)] : 0;
    const T neighbours =
        lane.has_row && lane.has_neighbour ? vectors_.v[factor_.row(lane.neighbour, lane.c)] : 0;
    T coupling[size];
    T inverse[size];
    load<false>(coupling, lane, lane.has_neighbour ? lane.side() : slot::diagonal);
    load<true>(inverse, lane, slot::diagonal);
    const T update = times_lanes<lane_type::half>(coupling, neighbours);
    const T x =
        times_lanes<2 * lane_type::half>(inverse, y - update - from_partner_lane(update, lane_type::half));
    if (has_own) vectors_.v[factor_.row(lane.knot, lane.c)] = x;
  }

 private:
  // The lane's column of a block, or its row.
  template <bool Column>
  RESIDUA_DEVICE void load(T (&entries)[size], const lane_type& lane, slot which) const {
    if constexpr (Column) {
      load_vecs<Factor::width>(entries, factor_.column(lane.knot, which, lane.c));
    } else {
      RESIDUA_UNROLL
      for (int i = 0; i < size; ++i) entries[i] = factor_.column(lane.knot, which, i)[lane.c];
    }
  }

  // `entries` times the vector whose element i is `element` in lane i of each subwarp of `Width` lanes.
  template <int Width>
  static RESIDUA_DEVICE T times_lanes(const T (&entries)[size], T element) {
    T sums[2] = {};
    RESIDUA_UNROLL
    for (int i = 0; i < size; ++i) sums[i % 2] += entries[i] * __shfl_sync(all_lanes, element, i, Width);
    return sums[0] + sums[1];
  }

  Factor factor_;
  forward_vectors<T> vectors_;
};

}  // namespace residua::block::detail
