// The CG state of cg.hpp for any group of threads: vectors in scratch, matrices read where they lie.
#pragma once

#include <cmath>
#include <cstddef>
#include <type_traits>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/interfaces.hpp>
#include <residua/block/detail/pcg/cg.hpp>
#include <residua/block/detail/pcg/no_exchange.cuh>
#include <residua/block/detail/pcg/restarted_cg.hpp>
#include <residua/block/detail/pcg/streamed_product.cuh>
#include <residua/block/detail/simt/block_sum.cuh>
#include <residua/block/detail/simt/warp.cuh>
#include <residua/block/detail/system.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// The scratch of `streaming_cg` is this many unpadded vectors, in shared or global memory.
inline constexpr int streamed_vectors = 5;

// Its partial sums, in shared memory, are this many rows of one T for each warp of a block. `pcg` gets by
// with one row, as it calls neither `recompute_residual` nor `precondition<true>`.
inline constexpr int partial_rows = 4;

RESIDUA_HOST_DEVICE constexpr int partial_count(int threads) {
  return partial_rows * ceil_div(threads, warp_size);
}

// Sums in higher precision take three times the room, so with few registers they need a smaller tile.
template <class T, class Tiling>
using narrow_tiling = std::conditional_t<limits<T>::single && !residua::detail::double_is_slow,
                                         tiling<2, Tiling::lanes, 6>, tiling<1, Tiling::lanes, 3>>;

// With an `Exchange`, it has only its own knots of each vector, and the system's b, guess and x start
// there. Only its products in higher precision then reach across.
template <class T, class Tiling, class Group = block_group, class WideTiling = narrow_tiling<T, Tiling>,
          class Exchange = no_exchange>
class streaming_cg {
  static_assert(is_group<Group>, "the group lacks a member that is_group lists");
  static_assert(is_exchange<Exchange, T>, "the exchange lacks a member that is_exchange lists");

 public:
  RESIDUA_DEVICE streaming_cg(Group group, const system_view<T>& system, T* vectors, T* partials)
      : streaming_cg(group, system, vectors,
                     vectors + std::ptrdiff_t{streamed_vectors - 1} * system.size.unknowns(), partials) {}

  // The last of the vectors may lie apart, at `product`.
  RESIDUA_DEVICE streaming_cg(Group group, const system_view<T>& system, T* vectors, T* product, T* partials,
                              Exchange exchange = {})
      : group_(group),
        system_(system),
        exchange_(exchange),
        vectors_(vectors),
        product_(product),
        partials_(partials) {
    __syncthreads();  // The inputs, and the scratch's last use, may be other threads' work.
    corner_ = system.S[system.size.state_size];
    for_each_row([&](int i) {
      b()[i] = system.b[i];  // Saved first, as x may be b.
      if (system.guess != system.x) system.x[i] = system.guess != nullptr ? system.guess[i] : 0;
    });
  }

  RESIDUA_DEVICE residual_norms<T> recompute_residual() {
    square_sum<T> squares[4];
    replace_residual([&](int i, T residual, T magnitude) {
      squares[0].add(residual);
      squares[1].add(b()[i]);
      squares[2].add(magnitude + std::fabs(b()[i]));
      squares[3].add(system_.x[i]);
      w()[i] = magnitude;
    });
    T norms[4];
    total_norms(squares, norms);
    return {norms[0], norms[1], norms[2], norms[3]};
  }

  // r = b - S x. Calls observe(row, r, that row of |S| |x|) from the thread that wrote it.
  template <class Observe>
  RESIDUA_DEVICE void replace_residual(Observe observe) {
    wide_product(system_.x, [&](int i, const wide_sum<T>& sum) {
      const T residual = sum.subtracted_from(b()[i]);
      r()[i] = residual;
      observe(i, residual, sum.magnitude());
    });
  }

  RESIDUA_DEVICE T residual_norm() { return norm_of(r()); }
  RESIDUA_DEVICE T rhs_norm() { return norm_of(b()); }

  RESIDUA_DEVICE void restart(T scale) {
    for_each_row([&](int i) {
      r()[i] *= scale;
      d()[i] = p()[i] = 0;
    });
  }

  template <bool WithNorm>
  RESIDUA_DEVICE residual_products<T> precondition() {
    const auto [rz, rr] = total<WithNorm>(multiply(system_.Pinv, r()));
    return {rz, rr};
  }

  RESIDUA_DEVICE search_direction<T> update_direction(T beta) {
    for_each_row([&](int i) { p()[i] = w()[i] + beta * p()[i]; });
    return {total<false>(multiply(system_.S, p())).first};
  }

  RESIDUA_DEVICE void update_residual(T alpha) {
    for_each_row([&](int i) {
      d()[i] += alpha * p()[i];
      r()[i] -= alpha * w()[i];
    });
  }

  RESIDUA_DEVICE void apply_correction(T scale) {
    for_each_row([&](int i) { system_.x[i] += scale * d()[i]; });
  }

  RESIDUA_DEVICE void clear_solution() {
    for_each_row([&](int i) { system_.x[i] = 0; });
  }

  template <class Terms>
  RESIDUA_DEVICE sum_pair<T> sum_rows(Terms terms) {
    sum_pair<T> partial{0, 0};
    for_each_row([&](int i) { partial = partial + terms(row(i)); });
    group_.sync();  // The partials have been read.
    return total<true>(partial);
  }

  template <class Terms>
  RESIDUA_DEVICE void norm_rows(Terms terms, T (&norms)[4]) {
    square_sum<T> squares[4];
    for_each_row([&](int i) {
      T four[4];
      terms(row(i), four);
      RESIDUA_UNROLL
      for (int k = 0; k < 4; ++k) squares[k].add(four[k]);
    });
    group_.sync();  // The partials have been read.
    total_norms(squares, norms);
  }

  // This PCG is faster without parking.
  template <class Scalars>
  static RESIDUA_DEVICE void park(const Scalars& /*scalars*/) {}
  template <class Scalars>
  static RESIDUA_DEVICE void unpark(Scalars& /*scalars*/) {}

 protected:
  [[nodiscard]] RESIDUA_DEVICE T* end_of_partials() const {
    return partials_ + partial_rows * group_.own_block().warps();
  }

  [[nodiscard]] RESIDUA_DEVICE T* vector(int index) const {
    return vectors_ + std::ptrdiff_t{index} * exchange_.vector_pitch(system_.size);
  }
  [[nodiscard]] RESIDUA_DEVICE T* b() const { return vector(0); }
  [[nodiscard]] RESIDUA_DEVICE T* d() const { return vector(1); }
  [[nodiscard]] RESIDUA_DEVICE T* r() const { return vector(2); }
  [[nodiscard]] RESIDUA_DEVICE T* p() const { return vector(3); }
  // The latest product: z and w are never needed at once.
  [[nodiscard]] RESIDUA_DEVICE T* w() const { return product_; }

  [[nodiscard]] RESIDUA_DEVICE cg_row<T> row(int i) const {
    const int index = own_knots().first * system_.size.state_size + i;
    return {
        index, system_.S[system_.size.diagonal_entry(index)], b()[i], system_.x[i], r()[i], p()[i], d()[i],
        w()[i]};
  }

  // A row always falls to the same thread, so one such pass needs no barrier against the next.
  template <class Update>
  RESIDUA_DEVICE void for_each_row(Update update) const {
    const int rows = own_knots().count * system_.size.state_size;
    RESIDUA_UNROLL_BY(1)
    for (int i = group_.with_opaque_rank().rank; i < rows; i += group_.size) update(i);
  }

  // S v in higher precision.
  template <class Emit>
  RESIDUA_DEVICE void wide_product(T* v, Emit emit) {
    group_.sync();  // v is complete, and the partials have been read.
    exchange_.exchange_halo(v);
    const knot_range own = own_knots();
    const T* strips = system_.S + own.first * system_.size.state_size * system_.size.strip_width();
    streamed_product<WideTiling, wide_sum<T>>(group_, strips, v, system_.size, own, emit);
  }

  // The partials must have been read, as a barrier since then shows.
  template <bool Both>
  RESIDUA_DEVICE sum_pair<T> total(sum_pair<T> partial) {
    auto first = group_sum(group_, partials_, 0);
    auto second = group_sum(group_, partials_, 1);
    first.store_partial(partial.first);
    if constexpr (Both) second.store_partial(partial.second);
    group_.sync();
    T totals[Both ? 2 : 1] = {first.sum()};
    if constexpr (Both) totals[1] = second.sum();
    exchange_.add_up(totals);
    return {totals[0], Both ? totals[int{Both}] : 0};
  }

  Group group_;
  system_view<T> system_;
  T corner_;  // S(0, 0), whose sign `factored_cg` needs. It is fetched along with b.

 private:
  [[nodiscard]] RESIDUA_DEVICE knot_range own_knots() const {
    const knot_range own = exchange_.own_knots(system_.size);
    return {own.first, min_of(own.count, system_.size.knots - own.first)};
  }

  // w = A v. Returns this thread's parts of v.w and v.v.
  RESIDUA_DEVICE sum_pair<T> multiply(const T* A, const T* v) {
    sum_pair<T> partial{0, 0};
    group_.sync();  // v is complete, and the last w and the partials have been read.
    streamed_product<Tiling, plain_sum<T>>(group_, A, v, system_.size, own_knots(),
                                           [&](int i, plain_sum<T> sum) {
                                             const T element = v[i];
                                             w()[i] = sum.value;
                                             partial.first += element * sum.value;
                                             partial.second += element * element;
                                           });
    return partial;
  }

  // The partials must have been read.
  RESIDUA_DEVICE void total_norms(square_sum<T> (&own_partials)[4], T (&norms)[4]) {
    auto squares = group_sum(group_, partials_);
    squares.store_partial(own_partials);
    group_.sync();
    squares.norms(norms);
    exchange_.join_norms(norms);
  }

  RESIDUA_DEVICE T norm_of(const T* v) {
    group_.sync();  // v is complete, and the partials have been read.
    square_sum<T> partial;
    for_each_row([&](int i) { partial.add(v[i]); });
    auto squares = group_sum(group_, partials_);
    squares.store_partial(partial);
    group_.sync();
    return squares.norm();
  }

  Exchange exchange_;
  T* vectors_;
  T* product_;
  T* partials_;
};

// There is no barrier at the end.
template <class Tiling, class Group, class T>
RESIDUA_DEVICE solve_result<T> solve_streamed(Group group, const system_view<T>& system,
                                              const stop_rule<T>& stop, T* vectors, T* partials) {
  streaming_cg<T, Tiling, Group> cg(group, system, vectors, partials);
  return solve_to_rule(cg, stop, system.size.unknowns());
}

}  // namespace residua::block::detail
