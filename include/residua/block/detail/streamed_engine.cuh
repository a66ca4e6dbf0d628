// The engine of iteration.hpp for any thread count: vectors in scratch, matrices read where they lie.
#pragma once

#include <cmath>
#include <cstddef>
#include <type_traits>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/block_sum.cuh>
#include <residua/block/detail/iteration.hpp>
#include <residua/block/detail/streamed_product.cuh>
#include <residua/block/detail/system.hpp>
#include <residua/block/detail/warp.cuh>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// The engine's scratch is this many unpadded vectors, in shared or global memory.
inline constexpr int streamed_vectors = 5;

template <class T, class Tiling>
class streamed_engine {
 public:
  // `slots` has one T for each warp, or two if `precondition<true>` is called.
  RESIDUA_DEVICE streamed_engine(const system_view<T>& system, T* vectors, T* slots)
      : system_(system), vectors_(vectors), slots_(slots) {
    __syncthreads();  // The inputs, and the scratch's last use, may be other threads' work.
    for_each_row([&](int i) {
      b()[i] = system.b[i];  // Saved first, as x may be b.
      if (system.guess != system.x) system.x[i] = system.guess != nullptr ? system.guess[i] : 0;
    });
  }

  RESIDUA_DEVICE residual_norms<T> recompute_residual() {
    replace_residual();
    return {residual_norm(), rhs_norm(), norm_of(w())};
  }

  // r = b - S x and w = |S| |x| + |b|, for a caller that needs only some of the norms.
  RESIDUA_DEVICE void replace_residual() {
    // Wide sums take three times the room.
    using narrow =
        std::conditional_t<limits<T>::single, tiling<2, Tiling::lanes, 6>, tiling<1, Tiling::lanes, 3>>;
    __syncthreads();  // x is complete.
    streamed_product<narrow, wide_sum<T>>(team_, system_.S, system_.x, system_.size,
                                          [&](int i, const wide_sum<T>& row) {
                                            r()[i] = row.subtracted_from(b()[i]);
                                            w()[i] = row.magnitude + std::fabs(b()[i]);
                                          });
  }

  RESIDUA_DEVICE T residual_norm() { return norm_of(r()); }
  RESIDUA_DEVICE T rhs_norm() { return norm_of(b()); }

  RESIDUA_DEVICE void restart(T factor) {
    for_each_row([&](int i) {
      r()[i] *= factor;
      d()[i] = p()[i] = 0;
    });
  }

  template <bool WithNorm>
  RESIDUA_DEVICE residual_products<T> precondition() {
    const block_sum<T> rz(team_, slots_);
    const block_sum<T> rr(team_, slots_ + team_.warps());
    const residual_products<T> share = multiply(system_.Pinv, r());
    rz.post(share.rz);
    if constexpr (WithNorm) rr.post(share.rr);
    __syncthreads();
    return {rz.sum(), WithNorm ? rr.sum() : 0};
  }

  RESIDUA_DEVICE T search(T beta) {
    for_each_row([&](int i) { p()[i] = w()[i] + beta * p()[i]; });
    const block_sum<T> curvature(team_, slots_);
    curvature.post(multiply(system_.S, p()).rz);
    __syncthreads();
    return curvature.sum();
  }

  RESIDUA_DEVICE void step(T alpha) {
    for_each_row([&](int i) {
      d()[i] += alpha * p()[i];
      r()[i] -= alpha * w()[i];
    });
  }

  RESIDUA_DEVICE void commit(T factor) {
    for_each_row([&](int i) { system_.x[i] += factor * d()[i]; });
  }

  RESIDUA_DEVICE void clear_solution() {
    for_each_row([&](int i) { system_.x[i] = 0; });
  }

 private:
  [[nodiscard]] RESIDUA_DEVICE T* vector(int index) const {
    return vectors_ + std::ptrdiff_t{index} * system_.size.unknowns();
  }
  [[nodiscard]] RESIDUA_DEVICE T* b() const { return vector(0); }
  [[nodiscard]] RESIDUA_DEVICE T* d() const { return vector(1); }
  [[nodiscard]] RESIDUA_DEVICE T* r() const { return vector(2); }
  [[nodiscard]] RESIDUA_DEVICE T* p() const { return vector(3); }
  // The latest product: z and w are never needed at once.
  [[nodiscard]] RESIDUA_DEVICE T* w() const { return vector(4); }

  // A row always falls to the same thread, so one such pass needs no barrier against the next.
  template <class Update>
  RESIDUA_DEVICE void for_each_row(Update update) const {
    RESIDUA_UNROLL_BY(1)
    for (int i = team_.unhoisted().rank; i < system_.size.unknowns(); i += team_.size) update(i);
  }

  // w = A v. Returns this thread's shares of v.w and v.v.
  RESIDUA_DEVICE residual_products<T> multiply(const T* A, const T* v) {
    residual_products<T> share{0, 0};
    __syncthreads();  // v is complete, and the last w and the slots have been read.
    streamed_product<Tiling, plain_sum<T>>(team_, A, v, system_.size, [&](int i, plain_sum<T> row) {
      const T factor = v[i];
      w()[i] = row.value;
      share.rz += factor * row.value;
      share.rr += factor * factor;
    });
    return share;
  }

  RESIDUA_DEVICE T norm_of(const T* v) {
    __syncthreads();  // v is complete, and the slots have been read.
    square_sum<T> share;
    for_each_row([&](int i) { share.add(v[i]); });
    const block_sum<T> squares(team_, slots_);
    squares.post(share);
    __syncthreads();
    return squares.norm();
  }

  block_team team_;
  system_view<T> system_;
  T* vectors_;
  T* slots_;
};

// Solves with two slots for each warp. There is no barrier at the end.
template <class Tiling, class T>
RESIDUA_DEVICE solve_result<T> solve_streamed(const system_view<T>& system, const stop_rule<T>& stop,
                                              T* vectors, T* slots) {
  streamed_engine<T, Tiling> engine(system, vectors, slots);
  return solve_to_rule(engine, stop, system.size.unknowns());
}

}  // namespace residua::block::detail
