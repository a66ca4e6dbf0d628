// The CG state of refinement.hpp on the GPU: a `streaming_cg` whose preconditioner is a factorisation.
#pragma once

#include <cstddef>

#include <residua/block/detail/cholesky/factor_view.hpp>
#include <residua/block/detail/cholesky/knot_lanes.cuh>
#include <residua/block/detail/cholesky/refinement.hpp>
#include <residua/block/detail/interfaces.hpp>
#include <residua/block/detail/pcg/no_exchange.cuh>
#include <residua/block/detail/pcg/streaming_cg.cuh>
#include <residua/block/detail/simt/parking.cuh>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

inline constexpr int cg_vectors = streamed_vectors - 1;  // The CG state's own.
inline constexpr int solve_vectors = 2;                  // The factorisation's.
inline constexpr int factored_vectors = cg_vectors + solve_vectors;

// Where the solve vectors lie, if they follow the others.
template <class T>
RESIDUA_DEVICE T* solve_memory_after(T* vectors, extent size) {
  return vectors + std::ptrdiff_t{cg_vectors} * size.unknowns();
}

// The tile of the products in higher precision, for threads that have 128 registers.
template <class T, int PaddedN, class Plain = tiling_for<T, PaddedN == 0 ? 64 : PaddedN>>
using wide_tiling =
    tiling<Plain::rows, Plain::lanes, 2, true, limits<T>::single && fits_lanes(PaddedN) ? PaddedN : 0>;

template <class T, class Factorisation, class Group, class Exchange = no_exchange,
          class Tiling = wide_tiling<T, Factorisation::padded_n>>
class factored_cg : public streaming_cg<T, Tiling, Group, Tiling, Exchange> {
  static_assert(is_factorisation<Factorisation, T, Group>,
                "the factorisation lacks a member that is_factorisation lists");
  using base = streaming_cg<T, Tiling, Group, Tiling, Exchange>;
  using base::b;
  using base::d;
  using base::for_each_row;
  using base::group_;
  using base::p;
  using base::r;
  using base::system_;
  using base::w;

 public:
  static constexpr bool caller_factors = Factorisation::caller_factors;

  // `vectors` has the `cg_vectors`. `partials` is in shared memory, 16-byte aligned, and is followed by
  // `parking_elements`.
  RESIDUA_DEVICE factored_cg(Group group, const system_view<T>& system, const Factorisation& factorisation,
                             T* vectors, T* partials, Exchange exchange = {})
      : base(group, system, vectors, factorisation.vector(), partials, exchange),
        factorisation_(factorisation),
        sign_(definite_sign(this->corner_)) {}

  RESIDUA_DEVICE void factor() {
    if constexpr (Factorisation::fuses_forward) begin_solve(b());
    factorisation_.factor(group_, system_.S, sign_);
    has_factored_ = true;
    // Otherwise what refinement derives from the rank is computed early, and takes the factorisation's
    // registers.
    group_ = group_.with_opaque_rank();
  }
  // Where the caller has just factored, and done the forward substitution of b.
  RESIDUA_DEVICE void note_factored() { has_factored_ = true; }
  [[nodiscard]] RESIDUA_DEVICE bool has_factored() const { return has_factored_; }
  [[nodiscard]] RESIDUA_DEVICE int failed_knot() const { return factorisation_.failed_knot(); }

  RESIDUA_DEVICE void solve_once() {
    if (!(Factorisation::fuses_forward && has_factored_)) solve_forward(b());
    factorisation_.backward(group_.with_opaque_rank());
    for_each_row([&](int i) { system_.x[i] = w()[i]; });
  }

  RESIDUA_DEVICE void restore_rhs() {
    for_each_row([&](int i) { system_.x[i] = b()[i]; });
  }

  // Where x is not the caller's.
  RESIDUA_DEVICE void copy_solution(T* to) const {
    for_each_row([&](int i) { to[i] = system_.x[i]; });
  }

  RESIDUA_DEVICE void watch_corrections(T weight) {
    watches_corrections_ = true;
    weight_ = weight;
  }

  RESIDUA_DEVICE void keep_last_correction() {
    for_each_row([&](int i) { d()[i] += w()[i]; });
  }

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): the iteration is a template, and binds to
  // these.
  template <bool WithNorm>
  RESIDUA_DEVICE residual_products<T> precondition() {
    solve_forward(r());
    factorisation_.backward(group_.with_opaque_rank());
    sum_pair<T> partial{0, 0};
    for_each_row([&](int i) {
      const T watched = watches_corrections_ ? weight_ * w()[i] : r()[i];
      partial.first += r()[i] * w()[i];
      partial.second += watched * watched;
    });
    const auto [rz, rr] = this->template total<WithNorm>(partial);
    return {rz, rr};
  }

  // In T, S p would be as wrong as the factor, and a step would gain nothing.
  RESIDUA_DEVICE search_direction<T> update_direction(T beta) {
    sum_pair<T> partial{0, 0};
    for_each_row([&](int i) { p()[i] = w()[i] + beta * p()[i]; });
    this->wide_product(p(), [&](int i, const wide_sum<T>& sum) {
      const T product = -sum.subtracted_from(0);
      w()[i] = product;
      partial.first += p()[i] * product;
      partial.second += rounding_curvature(this->row(i).diagonal(), p()[i]);  // The row is in the cache now.
    });
    const auto [curvature, rounding] = this->template total<true>(partial);
    return {curvature, std::fabs(curvature) < rounding};
  }

  template <class Scalars>
  RESIDUA_DEVICE void park([[maybe_unused]] const Scalars& scalars) {
    if constexpr (Factorisation::gains_by_parking) {
      detail::park(scalars, this->end_of_partials(), group_.own_block().rank);
      group_ = group_.with_opaque_rank();
    }
  }
  template <class Scalars>
  RESIDUA_DEVICE void unpark([[maybe_unused]] Scalars& scalars) {
    if constexpr (Factorisation::gains_by_parking) {
      group_ = group_.with_opaque_rank();
      detail::unpark(scalars, this->end_of_partials());
    }
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  RESIDUA_DEVICE void begin_solve(const T* v) {
    for_each_row([&](int i) { factorisation_.begin_row(i, sign_ * v[i]); });
  }

  RESIDUA_DEVICE void solve_forward(const T* v) {
    begin_solve(v);
    group_.sync();
    factorisation_.forward(group_.with_opaque_rank());
  }

  Factorisation factorisation_;
  T sign_;
  T weight_ = 0;
  bool watches_corrections_ = false;
  bool has_factored_ = false;
};

}  // namespace residua::block::detail
