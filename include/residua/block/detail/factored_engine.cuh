// The engine of refinement.hpp on the GPU.
#pragma once

#include <cstddef>
#include <type_traits>

#include <residua/block/detail/elimination.hpp>
#include <residua/block/detail/factor_view.hpp>
#include <residua/block/detail/lane_chains.cuh>
#include <residua/block/detail/lane_elimination.cuh>
#include <residua/block/detail/lane_substitution.cuh>
#include <residua/block/detail/refinement.hpp>
#include <residua/block/detail/register_elimination.cuh>
#include <residua/block/detail/streamed_engine.cuh>
#include <residua/block/detail/substitution.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

inline constexpr int factored_vectors = streamed_vectors + 1;
inline constexpr int swept_vectors = 2;  // The last ones, which substitution works on.

// As `factorise`, in the fastest way that the factor's size allows.
template <class Team, class Factor, class T>
RESIDUA_DEVICE void factorise_on_device(Team team, const Factor& factor, const T* S, T sign,
                                        [[maybe_unused]] T* pivot_rows) {
  if constexpr (fits_lanes(Factor::capacity)) {
    factorise(team, factor, S, sign, elimination_in_lanes<T, false, Team::is_one_block>{});
  } else if constexpr (Factor::capacity > 0) {
    factorise(team, factor, S, sign, elimination_in_registers<T>(pivot_rows));
  } else {
    factorise(team, factor, S, sign, elimination_in_memory{});
  }
}

// The tile of the products in higher precision, for threads that have 128 registers.
template <class T, int Capacity, class Plain = tiling_for<T, Capacity == 0 ? 64 : Capacity>>
using wide_tiling =
    tiling<Plain::rows, Plain::lanes, 2, true, limits<T>::single && fits_lanes(Capacity) ? Capacity : 0>;

template <class T>
struct factored_memory {
  T* factor;
  T* vectors;
  T* swept;       // Apart from the other vectors, or else after them.
  T* slots;       // In shared memory.
  T* pivot_rows;  // In shared memory.

  static RESIDUA_DEVICE factored_memory of(extent size, T* factor, T* vectors, T* slots, T* pivot_rows) {
    return {factor, vectors, vectors + std::ptrdiff_t{factored_vectors - swept_vectors} * size.unknowns(),
            slots, pivot_rows};
  }
};

template <class T, int Capacity, class Team, bool InChains = false>
class factored_engine : public streamed_engine<T, wide_tiling<T, Capacity>, Team, wide_tiling<T, Capacity>> {
  using base = streamed_engine<T, wide_tiling<T, Capacity>, Team, wide_tiling<T, Capacity>>;
  using factor_type = own_factor<T, Capacity, InChains>;
  using base::b;
  using base::d;
  using base::for_each_row;
  using base::p;
  using base::r;
  using base::system_;
  using base::team_;
  using base::w;

 public:
  RESIDUA_DEVICE factored_engine(Team team, const system_view<T>& system, const factored_memory<T>& memory)
      : base(team, system, memory.vectors, memory.swept, memory.slots),
        factor_(factor_type::in(memory.factor, system.size)),
        pivot_rows_(memory.pivot_rows),
        sign_(definite_sign(this->corner_)) {}

  RESIDUA_DEVICE void factor() {
    if constexpr (InChains) {
      begin_solve(b());
      factorise_in_chains(team_.unhoisted(), factor_, system_.S, sign_, {w(), spare()});
    } else if constexpr (fits_lanes(Capacity)) {
      begin_solve(b());
      factorise(team_.unhoisted(), factor_, system_.S, sign_,
                elimination_in_lanes<T, true, Team::is_one_block>{{w(), spare()}});
    } else {
      factorise_on_device(team_, factor_, system_.S, sign_, pivot_rows_);
    }
    has_factored_ = true;
  }
  [[nodiscard]] RESIDUA_DEVICE bool has_factored() const { return has_factored_; }
  [[nodiscard]] RESIDUA_DEVICE int failed_knot() const { return find_failed_knot(factor_); }

  RESIDUA_DEVICE void solve_once() {
    if (!(fits_lanes(Capacity) && has_factored_)) solve_forward(b());
    solver().backward(team_.unhoisted());
    for_each_row([&](int i) { system_.x[i] = w()[i]; });
  }

  RESIDUA_DEVICE void restore_rhs() {
    for_each_row([&](int i) { system_.x[i] = b()[i]; });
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
    solver().backward(team_.unhoisted());
    residual_products<T> share{0, 0};
    for_each_row([&](int i) {
      const T watched = watches_corrections_ ? weight_ * w()[i] : r()[i];
      share.rz += r()[i] * w()[i];
      share.rr += watched * watched;
    });
    return this->template total<WithNorm>(share);
  }

  // In T, S p would be as wrong as the factor, and a step would gain nothing.
  RESIDUA_DEVICE T search(T beta) {
    this->advance_direction(beta);
    T share = 0;
    this->wide_product(p(), [&](int i, const wide_sum<T>& row) {
      const T product = -row.subtracted_from(0);
      w()[i] = product;
      share += p()[i] * product;
    });
    return this->template total<false>({share, 0}).rz;
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

 private:
  [[nodiscard]] RESIDUA_DEVICE T* spare() const { return w() + system_.size.unknowns(); }

  // Turns w into (sign * S)^-1 w. With `auto`, the host pass of CUDA 12.4 would warn that it returns void.
  using solver_type = std::conditional_t<
      InChains, chain_substitution<factor_type>,
      std::conditional_t<fits_lanes(Capacity), lane_substitution<factor_type>, substitution<factor_type>>>;
  [[nodiscard]] RESIDUA_DEVICE solver_type solver() const { return solver_type(factor_, w(), spare()); }

  RESIDUA_DEVICE void begin_solve(const T* v) {
    for_each_row([&](int i) {
      w()[i] = sign_ * v[i];
      if constexpr (fits_lanes(Capacity)) spare()[i] = 0;
    });
  }

  RESIDUA_DEVICE void solve_forward(const T* v) {
    begin_solve(v);
    team_.sync();
    solver().forward(team_.unhoisted());
  }

  factor_type factor_;
  T* pivot_rows_;
  T sign_;
  T weight_ = 0;
  bool watches_corrections_ = false;
  bool has_factored_ = false;
};

}  // namespace residua::block::detail
