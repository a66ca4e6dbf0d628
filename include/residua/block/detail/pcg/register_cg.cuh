// The CG state of cg.hpp for systems that fit on chip. A thread keeps its tiles and a few rows of each
// vector; only the v of a product A v passes through shared memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/interfaces.hpp>
#include <residua/block/detail/pcg/cg.hpp>
#include <residua/block/detail/pcg/no_exchange.cuh>
#include <residua/block/detail/pcg/resident_matrices.cuh>
#include <residua/block/detail/pcg/resident_plan.hpp>
#include <residua/block/detail/pcg/restarted_cg.hpp>
#include <residua/block/detail/simt/async_copy.cuh>
#include <residua/block/detail/simt/block_sum.cuh>
#include <residua/block/detail/simt/parking.cuh>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/block/detail/system.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// The block has the plan's `block_threads`, or else the `warps_for` its own knots.
template <class T, class Plan, class Exchange = no_exchange>
class register_cg {
  static_assert(is_eager_exchange<Exchange, T>, "the exchange lacks a member that is_eager_exchange lists");
  using matrices = resident_matrices<T, Plan>;
  using vec_type = typename matrices::vec_type;
  using folding = row_fold<Plan::get().rows, Plan::get().lanes>;
  static constexpr int width = Plan::get().vec_size();
  static constexpr int rows = Plan::get().rows;
  static constexpr int lanes = Plan::get().lanes;
  static constexpr int threads_per_knot = Plan::get().threads_per_knot();
  static constexpr int kept = folding::kept;
  static constexpr int knot_vecs = Plan::get().knot_vecs();
  static constexpr int partial_vecs = Plan::get().partial_vecs();
  static constexpr int max_warps = Plan::get().warps_for(Plan::get().knots);
  static constexpr bool has_spare_warps = Plan::get().warps() > max_warps;

 public:
  // `scratch` is 16-byte aligned and has the plan's `scratch_bytes`, and if it `prefetches`, its
  // `prefetch_bytes` too. `system` must outlive this object.
  RESIDUA_DEVICE register_cg(const system_view<T>& system, void* scratch, bool prefetches,
                             Exchange exchange = {})
      : system_(system),
        exchange_(exchange),
        scratch_(static_cast<vec_type*>(scratch)),
        matrices_(scratch_ + Plan::get().tiles_offset(exchange.own_knots(system.size).count) + group_.lane() +
                  group_.warp() * warp_size * Plan::get().shared_vecs()) {
    const extent size = system.size;
    const knot_range own = exchange.own_knots(size);
    const bool in_system = own_knot() < own.count && own.first + own_knot() < size.knots;
    const tile_place place{in_system ? own.first + own_knot() : size.knots,
                           group_.rank % threads_per_knot / lanes * rows, group_.rank % lanes};
    const auto held = folding::rows_of(place.lane);
    const int first_row = place.first_row + held.first;
    owned_ = in_system ? min_of(held.count, size.state_size - first_row) : 0;
    first_owned_ = owned_ > 0 ? place.knot * size.state_size + first_row : 0;

    vec_type* previous_knot =
        scratch_ + Plan::get().vector_offset() + (in_system ? own_knot() : 0) * knot_vecs;
    window_ = previous_knot + place.lane;

    __syncthreads();  // The inputs, and the scratch's last use, may be other threads' work.
    RESIDUA_UNROLL
    for (int i = 0; i < kept; ++i) {
      shared_v_[i] = reinterpret_cast<T*>(previous_knot + knot_vecs) +
                     matrices::position_in_knot(i < owned_ ? first_row + i : 0);
      b_[i] = i < owned_ ? system.b[first_owned_ + i] : 0;
      x_[i] = i < owned_ && system.guess != nullptr ? system.guess[first_owned_ + i] : 0;
    }
    load_matrices(system, own, place, prefetches);
    // Pads, and the partials of absent warps, stay zero from here on.
    for (int i = group_.rank; i < Plan::get().tiles_offset(own.count); i += group_.size)
      scratch_[i] = vec_type{};
    exchange_.open();
  }

  RESIDUA_DEVICE residual_norms<T> recompute_residual() {
    wide_sum<T> products[rows];
    T x[kept];
    RESIDUA_UNROLL
    for (int i = 0; i < kept; ++i) x[i] = x_[i];
    multiply<matrix::S>(x, products);
    square_sum<T> squares[3];
    RESIDUA_UNROLL
    for (int i = 0; i < kept; ++i) {
      const T b = b_[i];
      r_[i] = products[i].subtracted_from(b);
      w_[i] = products[i].magnitude();
      squares[0].add(r_[i]);
      squares[1].add(b);
      squares[2].add(w_[i] + std::fabs(b));
    }
    T norms[3];
    total_norms(squares, norms);
    return {norms[0], norms[1], norms[2], 0};
  }

  RESIDUA_DEVICE void restart(T scale) {
    RESIDUA_UNROLL
    for (int i = 0; i < kept; ++i) {
      r_[i] *= scale;
      d_[i] = p_[i] = 0;
    }
  }

  template <bool WithNorm>
  RESIDUA_DEVICE residual_products<T> precondition() {
    sum_pair<T> partial{multiply_and_dot<matrix::Pinv>(r_), 0};
    RESIDUA_UNROLL
    for (int i = 0; i < kept; ++i) partial.second += r_[i] * r_[i];
    const auto [rz, rr] = total(partial);
    return {rz, rr};
  }

  RESIDUA_DEVICE search_direction<T> update_direction(T beta) {
    RESIDUA_UNROLL
    for (int i = 0; i < kept; ++i) p_[i] = w_[i] + beta * p_[i];
    store_partial<warp_size>(prompt_lane_sum(multiply_and_dot<matrix::S>(p_)));
    T curvature[1] = {sum(0)};
    exchange_.add_up(curvature);
    return {curvature[0]};
  }

  RESIDUA_DEVICE void update_residual(T alpha) {
    RESIDUA_UNROLL
    for (int i = 0; i < kept; ++i) {
      r_[i] -= alpha * w_[i];
      d_[i] += alpha * p_[i];
    }
  }

  RESIDUA_DEVICE void apply_correction(T scale) {
    RESIDUA_UNROLL
    for (int i = 0; i < kept; ++i) x_[i] = x_[i] + scale * d_[i];
  }

  RESIDUA_DEVICE void clear_solution() {
    RESIDUA_UNROLL
    for (auto& element : x_) element = 0;
  }

  template <class Terms>
  RESIDUA_DEVICE sum_pair<T> sum_rows(Terms terms) {
    sum_pair<T> partial{0, 0};
    for_each_row([&](const cg_row<T>& row) { partial = partial + terms(row); });
    __syncthreads();  // The partials have been read.
    return total(partial);
  }

  template <class Terms>
  RESIDUA_DEVICE void norm_rows(Terms terms, T (&norms)[4]) {
    square_sum<T> squares[4];
    for_each_row([&](const cg_row<T>& row) {
      T four[4];
      terms(row, four);
      RESIDUA_UNROLL
      for (int k = 0; k < 4; ++k) squares[k].add(four[k]);
    });
    __syncthreads();  // The partials have been read.
    total_norms(squares, norms);
  }

  template <class Scalars>
  RESIDUA_DEVICE void park(const Scalars& scalars) const {
    detail::park(scalars, spare_room(), group_.rank);
  }
  template <class Scalars>
  RESIDUA_DEVICE void unpark(Scalars& scalars) const {
    detail::unpark(scalars, spare_room());
  }

  RESIDUA_DEVICE void store_solution() const {
    RESIDUA_UNROLL
    for (int i = 0; i < kept; ++i) {
      if (i < owned_) system_.x[first_owned_ + i] = x_[i];
    }
  }

 private:
  RESIDUA_DEVICE void load_matrices(const system_view<T>& system, knot_range own, tile_place place,
                                    bool prefetches) {
    if (!holds_tiles()) return;
    const extent size = system.size;
    const int first = own.first * size.state_size * size.strip_width();
    const int begin = first_entry_of(group_.warp(), size, own);
    const int end = first_entry_of(group_.warp() + 1, size, own);
    const std::size_t scratch_vecs = Plan::get().scratch_bytes(own.count) / sizeof(vec_type);
    vec_type* area = scratch_ + scratch_vecs;
    const int vecs = Plan::get().prefetch_vecs(own.count);
    auto* signals = reinterpret_cast<std::uint64_t*>(area + 2 * vecs + group_.warp());
    async_copy<T> Pinv(system.Pinv + first);
    async_copy<T> S(system.S + first);
    if (prefetches) {
      Pinv.start(area, signals, begin, end, group_.lane());
      S.start(area + vecs, signals + 1, begin, end, group_.lane());
    }
    matrices_.template load<matrix::Pinv>(Pinv.await(), size, own.first, place);
    matrices_.template load<matrix::S>(S.await(), size, own.first, place);
  }

  // Where a warp's tiles start in the strips of the block's own knots. They end where the next warp's start.
  static RESIDUA_DEVICE int first_entry_of(int warp, extent size, knot_range own) {
    const int rank = warp * warp_size;
    const int row = rank / threads_per_knot * size.state_size +
                    min_of(rank % threads_per_knot / lanes * rows, size.state_size);
    return min_of(row, min_of(own.count, size.knots - own.first) * size.state_size) * size.strip_width();
  }

  // The diagonal is read from S again, as no thread knows when compiling which of its registers hold it.
  template <class Visit>
  RESIDUA_DEVICE void for_each_row(Visit visit) {
    RESIDUA_UNROLL
    for (int i = 0; i < kept; ++i) {
      if (i >= owned_) continue;
      const int index = opaque(first_owned_) + i;
      const T b = b_[i];
      T x = x_[i];
      visit({index, system_.S[system_.size.diagonal_entry(index)], b, x, r_[i], p_[i], d_[i], w_[i]});
      x_[i] = x;
    }
  }

  // For what is parked during an inner solve, and for norms between inner solves. A product's barrier
  // separates the two.
  [[nodiscard]] RESIDUA_DEVICE T* spare_room() const {
    return reinterpret_cast<T*>(scratch_ + 2 * partial_vecs);
  }

  [[nodiscard]] RESIDUA_DEVICE int own_knot() const { return group_.rank / threads_per_knot; }

  [[nodiscard]] RESIDUA_DEVICE bool holds_tiles() const {
    return !has_spare_warps || group_.warp() < max_warps;
  }

  // Leaves this thread's rows of A v in the first `kept` sums; those of rows that it does not own are zero.
  // A reduction's barrier follows every product, so the last v has been read when this one is written.
  template <matrix Which, class Sum>
  RESIDUA_DEVICE void multiply(const T (&v)[kept], Sum (&sums)[rows]) {
    RESIDUA_UNROLL
    for (int i = 0; i < kept; ++i) {
      if (i >= owned_) continue;
      *shared_v_[i] = v[i];
      exchange_.send_if_halo(own_knot(), shared_v_[i], v[i]);
    }
    __syncthreads();  // v is complete, and the partials have been read.
    exchange_.await_halo();
    if (!holds_tiles()) return;
    matrices_.template multiply<Which>(window_, sums);
    folding::fold(sums, group_.lane());
  }

  // w = A v. Returns this thread's part of v.w.
  template <matrix Which>
  RESIDUA_DEVICE T multiply_and_dot(const T (&v)[kept]) {
    plain_sum<T> sums[rows];
    multiply<Which>(v, sums);
    T partial = 0;
    RESIDUA_UNROLL
    for (int i = 0; i < kept; ++i) {
      w_[i] = sums[i].value;
      partial += v[i] * w_[i];
    }
    return partial;
  }

  // Stores the total of each subwarp of `Lanes` lanes in that subwarp's row of partials, and waits for all
  // warps.
  template <int Lanes>
  RESIDUA_DEVICE void store_partial(T total) {
    T* row = reinterpret_cast<T*>(scratch_ + group_.lane() / Lanes * partial_vecs);
    if (group_.lane() % Lanes == 0 && holds_tiles()) row[group_.warp()] = total;
    __syncthreads();
  }

  // Each thread adds up all the partials itself, as a tree: fewer steps than a second butterfly.
  [[nodiscard]] RESIDUA_DEVICE T sum(int row) const {
    T terms[partial_vecs * width];
    load_vecs<width>(terms, reinterpret_cast<const T*>(scratch_ + row * partial_vecs));
    return tree_sum<0, max_warps>(terms);
  }

  // One butterfly serves both sums, each in a half of the warp.
  RESIDUA_DEVICE sum_pair<T> total(sum_pair<T> partial) {
    constexpr int half = warp_size / 2;
    T own_partials[2] = {partial.first, partial.second};
    row_fold<2, 2, half>::fold(own_partials, group_.lane());
    store_partial<half>(prompt_lane_sum<half>(own_partials[0]));
    T totals[2] = {sum(0), sum(1)};
    exchange_.add_up(totals);
    return {totals[0], totals[1]};
  }

  // Up to four norms travel side by side, each in a quarter of the warp.
  template <int Count>
  RESIDUA_DEVICE void total_norms(square_sum<T> (&squares)[Count], T (&norms)[Count]) {
    constexpr int quarter = warp_size / 4;
    const int which = group_.lane() / quarter;
    T* const warp_norms = spare_room();
    const int warps = min_of(group_.warps(), int{max_warps});
    row_fold<Count, 4, quarter>::fold(squares, group_.lane());
    const T warp_norm = lane_sum<quarter>(squares[0]).root();
    if (group_.lane() % quarter == 0 && holds_tiles()) warp_norms[which * warps + group_.warp()] = warp_norm;
    __syncthreads();
    T four[4];
    block_sum<T, block_group>::norms_of_rows(four, warp_norms, warps, group_.lane());
    RESIDUA_UNROLL
    for (int i = 0; i < Count; ++i) norms[i] = four[i];
    exchange_.join_norms(norms);
  }

  block_group group_;
  const system_view<T>& system_;
  Exchange exchange_;
  vec_type* scratch_;
  matrices matrices_;
  const vec_type* window_;
  T* shared_v_[kept];  // Where this thread's rows of v go.
  int first_owned_;
  int owned_;  // How many of the `kept` rows exist.
  // No iteration reads these. Where the tiles fill the registers, `volatile` moves them to local memory.
  std::conditional_t<Plan::get().spare_registers() < 32, volatile T, T> b_[kept], x_[kept];
  T d_[kept], r_[kept], p_[kept];
  T w_[kept];  // The latest product: z and w are never needed at once.
};

// Solves on chip and stores x. There is no barrier at the end.
template <class CgState, class T>
RESIDUA_DEVICE solve_result<T> solve_resident(CgState& cg, extent size, const stop_rule<T>& stop) {
  const solve_result<T> result = solve_to_rule(cg, stop, size.unknowns());
  cg.store_solution();
  return result;
}

}  // namespace residua::block::detail
