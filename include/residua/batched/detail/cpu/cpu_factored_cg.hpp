// The CG state of block/detail/cholesky/refinement.hpp for one CPU thread.
#pragma once

#include <algorithm>
#include <cstddef>

#include <residua/batched/detail/cpu/cpu_cg.hpp>
#include <residua/batched/detail/cpu/single_thread.hpp>
#include <residua/block/detail/cholesky/elimination.hpp>
#include <residua/block/detail/cholesky/factor_view.hpp>
#include <residua/block/detail/cholesky/refinement.hpp>
#include <residua/block/detail/cholesky/substitution.hpp>

namespace residua::batched::detail {

template <class T>
class cpu_factored_cg : public cpu_cg<T> {
  using base = cpu_cg<T>;
  using factor_type = block::detail::own_factor<T, 0>;
  using base::b_;
  using base::count_;
  using base::d_;
  using base::p_;
  using base::r_;
  using base::system_;
  using base::w_;

 public:
  static constexpr bool factors_apart = false;
  static constexpr bool has_wide_factor = false;
  static constexpr std::size_t vectors = base::vectors + 1;

  // `factor` has as many elements as S.
  cpu_factored_cg(const block::detail::system_view<T>& system, T* scratch, T* factor)
      : base(system, scratch),
        factor_(factor_type::in(factor, system.size)),
        spare_(scratch + base::vectors * count_),
        sign_(block::detail::definite_sign(system.S, system.size)) {}

  void factor() {
    block::detail::factorise(single_thread{}, factor_, system_.S, sign_,
                             block::detail::elimination_in_memory{});
  }
  [[nodiscard]] int failed_knot() const { return block::detail::find_failed_knot(factor_); }

  void solve_once() {
    apply_factor(b_);
    std::copy_n(w_, count_, system_.x);
  }

  void restore_rhs() { std::copy_n(b_, count_, system_.x); }

  void watch_corrections(T weight) {
    watches_corrections_ = true;
    weight_ = weight;
  }

  void keep_last_correction() {
    for (int i = 0; i < count_; ++i) d_[i] += w_[i];
  }

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the iteration is a template, and binds to
  // these.
  template <bool WithNorm>
  block::detail::residual_products<T> precondition() {
    apply_factor(r_);
    for (int i = 0; i < count_; ++i) spare_[i] = watches_corrections_ ? weight_ * w_[i] : r_[i];
    return {this->dot(r_, w_), this->dot(spare_, spare_)};
  }

  block::detail::search_direction<T> update_direction(T beta) {
    this->advance_direction(beta);
    for (int i = 0; i < count_; ++i) {
      w_[i] = -block::detail::row_product<block::detail::wide_sum<T>>(system_.S, p_, system_.size, i)
                   .subtracted_from(0);
    }
    const T curvature = this->dot(p_, w_);
    return {curvature, std::fabs(curvature) < block::detail::check_inner_solve<T>(*this).rounding};
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  // w = S^-1 v, as the factor has it.
  void apply_factor(const T* v) {
    for (int i = 0; i < count_; ++i) w_[i] = sign_ * v[i];
    const block::detail::substitution<factor_type> solver(factor_, w_, spare_);
    solver.forward(single_thread{});
    solver.backward(single_thread{});
  }

  factor_type factor_;
  T* spare_;
  T sign_;
  T weight_ = 0;
  bool watches_corrections_ = false;
};

}  // namespace residua::batched::detail
