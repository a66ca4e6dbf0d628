// The CG state of block/detail/pcg/cg.hpp for one CPU thread. With a factor as its preconditioner, it is also
// that of block/detail/cholesky/refinement.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include <residua/batched/detail/cpu/cpu_kernels.hpp>
#include <residua/batched/detail/cpu/dense/simd.hpp>
#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/pcg/cg.hpp>
#include <residua/block/detail/pcg/row_tests.hpp>
#include <residua/block/detail/system.hpp>
#include <residua/runtime/detail/cancellation.hpp>

namespace residua::batched::detail {

// From one vector to the next: whole cache lines, with the room that kernels need past its end.
template <class T>
constexpr std::size_t cpu_vector_pitch(std::size_t unknowns) {
  constexpr int line = max_simd_bytes / sizeof(T);
  return round_up(unknowns, line) + line;
}

inline constexpr std::size_t cpu_cg_vectors = 8;

// `Preconditioner` is one of cpu_preconditioners.hpp.
template <class T, class Preconditioner>
class cpu_cg {
 public:
  static constexpr bool caller_factors = false;

  // `vectors` has room for `cpu_cg_vectors`. The caller's x stays as it is until `store_solution`.
  cpu_cg(const cpu_kernels<T>& kernels, const block::detail::system_view<T>& system,
         Preconditioner preconditioner, T* vectors, const on_host& side)
      : kernels_(kernels),
        side_(side),
        system_(system),
        preconditioner_(preconditioner),
        count_(system.size.unknowns()),
        pitch_(cpu_vector_pitch<T>(static_cast<std::size_t>(count_))),
        diagonal_(vectors) {
    const int n = system.size.state_size;
    for (int first = 0; first < count_; first += n) {
      for (int i = 0; i < n; ++i) diagonal_[first + i] = system.S[(first + i) * 3 * n + n + i];
    }
    std::copy_n(system.b, count_, b_);
    if (system.guess == nullptr) {
      clear_solution();
    } else {
      std::copy_n(system.guess, count_, x_);
    }
  }

  void store_solution() const { std::copy_n(x_, count_, system_.x); }

  block::detail::residual_norms<T> recompute_residual() {
    kernels_.residual(system_.S, system_.size, x_, {r_, b_, w_});
    T residual = norm(r_);
    if (may_be_false_overflow(residual)) {
      multiply_by_rows_widely<T>(system_.S, system_.size, x_, {r_, b_, w_});
      residual = norm(r_);
    }
    kernels_.add_absolute(spare_, w_, b_, count_);
    return {residual, norm(b_), norm(spare_), norm(x_)};
  }

  void restart(T scale) {
    kernels_.scale(r_, scale, r_, count_);
    std::fill_n(d_, pitch_, T(0));
    std::fill_n(p_, pitch_, T(0));
  }

  template <bool WithNorm>
  block::detail::residual_products<T> precondition() {
    residua::detail::throw_if_cancelled(side_);
    preconditioner_.apply(kernels_, system_, r_, w_);
    if (!watches_corrections_) return {dot(r_, w_), dot(r_, r_)};
    kernels_.scale(spare_, weight_, w_, count_);
    return {dot(r_, w_), dot(spare_, spare_)};
  }

  block::detail::search_direction<T> update_direction(T beta) {
    kernels_.add_multiple(p_, w_, beta, p_, count_);
    if constexpr (Preconditioner::is_factor) {
      kernels_.multiply_widely(system_.S, system_.size, p_, {w_, nullptr, nullptr});
      T curvature = dot(p_, w_);
      if (may_be_false_overflow(curvature)) {
        multiply_by_rows_widely<T>(system_.S, system_.size, p_, {w_, nullptr, nullptr});
        curvature = dot(p_, w_);
      }
      return {curvature, std::fabs(curvature) < block::detail::check_inner_solve<T>(*this).rounding};
    } else {
      kernels_.multiply(system_.S, system_.size, p_, w_);
      return {dot(p_, w_)};
    }
  }

  void update_residual(T alpha) {
    kernels_.add_multiple(d_, d_, alpha, p_, count_);
    kernels_.add_multiple(r_, r_, -alpha, w_, count_);
  }

  void apply_correction(T scale) { kernels_.add_multiple(x_, x_, scale, d_, count_); }

  void clear_solution() { std::fill_n(x_, count_, T(0)); }

  template <class Terms>
  block::detail::sum_pair<T> sum_rows(Terms terms) {
    block::detail::sum_pair<double> sums{0, 0};
    for (int i = 0; i < count_; ++i) {
      const auto [first, second] = terms(row(i));
      sums = sums + block::detail::sum_pair<double>{first, second};
    }
    return {static_cast<T>(sums.first), static_cast<T>(sums.second)};
  }

  template <class Terms>
  void norm_rows(Terms terms, T (&norms)[4]) {
    block::detail::square_sum<T> squares[4];
    for (int i = 0; i < count_; ++i) {
      T four[4];
      terms(row(i), four);
      for (int k = 0; k < 4; ++k) squares[k].add(four[k]);
    }
    for (int k = 0; k < 4; ++k) norms[k] = squares[k].root();
  }

  template <class Scalars>
  static void park(const Scalars& /*scalars*/) {}
  template <class Scalars>
  static void unpark(Scalars& /*scalars*/) {}

  // The rest is for a factor.

  void factor() { preconditioner_.factor(kernels_, system_); }
  [[nodiscard]] int failed_knot() const { return *preconditioner_.failed_knot; }
  void solve_once() { preconditioner_.apply(kernels_, system_, b_, x_); }
  void restore_rhs() { std::copy_n(b_, count_, x_); }

  void watch_corrections(T weight) {
    watches_corrections_ = true;
    weight_ = weight;
  }

  void keep_last_correction() { kernels_.add_multiple(d_, d_, 1, w_, count_); }

 private:
  // `extracted_product` gives NaN where four times a row's |S| |v| overflows, though the row may not.
  static bool may_be_false_overflow(T sum) { return !block::detail::limits<T>::single && std::isnan(sum); }

  [[nodiscard]] block::detail::cg_row<T> row(int i) const {
    return {i, diagonal_[i], b_[i], x_[i], r_[i], p_[i], d_[i], w_[i]};
  }

  [[nodiscard]] T dot(const T* u, const T* v) const { return static_cast<T>(kernels_.dot(u, v, count_)); }

  [[nodiscard]] RESIDUA_COMPILED_ONCE T norm(const T* v) const {
    const double squares = kernels_.dot(v, v, count_);
    // Within these bounds no square has overflowed, and none that underflowed counts.
    if (block::detail::limits<T>::single || (squares > 0x1p-900 && squares < 0x1p900))
      return static_cast<T>(std::sqrt(squares));
    block::detail::square_sum<T> in_range;
    for (int i = 0; i < count_; ++i) in_range.add(v[i]);
    return in_range.root();
  }

  const cpu_kernels<T>& kernels_;
  const on_host& side_;
  block::detail::system_view<T> system_;
  Preconditioner preconditioner_;
  int count_;
  std::size_t pitch_;
  T* diagonal_;
  T* b_ = diagonal_ + pitch_;
  T* x_ = b_ + pitch_;
  T* d_ = x_ + pitch_;
  T* r_ = d_ + pitch_;
  T* p_ = r_ + pitch_;
  T* w_ = p_ + pitch_;  // The latest product: z and w are never needed at once.
  T* spare_ = w_ + pitch_;
  T weight_ = 0;
  bool watches_corrections_ = false;
};

}  // namespace residua::batched::detail
