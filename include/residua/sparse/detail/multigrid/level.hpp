// A level of the hierarchy: its patterns, which are fixed, and how its values follow from those of its
// matrix.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include <residua/sparse/csr_operator.hpp>
#include <residua/sparse/detail/multigrid/direct.hpp>
#include <residua/sparse/detail/multigrid/product.hpp>
#include <residua/sparse/detail/multigrid/prolongator.hpp>

namespace residua::detail::amg {

/// A matrix of the hierarchy's own, with a plan for its product.
template <class T, class Index>
struct stored_matrix {
  pattern<Index> shape;
  buffer<T> values;
  csr_operator<T, Index> planned;

  template <class Side>
  stored_matrix(const pattern<Index>& given, const Side& side)
      : shape(given),
        values(given.entries(), side),
        planned(csr_view<T, Index>{given.rows, given.columns, given.offsets.span(), given.indices.span(),
                                   values.span()},
                in_full(side)) {}

  [[nodiscard]] matrix_view<const T, Index> view() const {
    return shape.template with<const T>(values.data());
  }
  [[nodiscard]] std::size_t bytes() const { return shape.bytes() + values.bytes() + planned.bytes(); }
};

/// What leads from a level to the next.
template <class T, class Index>
struct transfer {
  std::size_t block;
  buffer<Index> aggregates;
  buffer<T> Q;
  buffer<T> C;
  bool smoothed;
  stored_matrix<T, Index> P;
  stored_matrix<T, Index> R;  ///< P'
  pattern<Index> AP;
  stored_matrix<T, Index> coarse;  ///< R A P
  buffer<real_t<T>> coarse_masses;

  [[nodiscard]] tentative_view<T, Index> tentative() const {
    const std::size_t rows = P.shape.rows;
    return {rows,     R.shape.rows, static_cast<Index>(block), Q.size() / rows, aggregates.data(),
            Q.data(), C.data()};
  }
  [[nodiscard]] std::size_t bytes() const {
    return aggregates.bytes() + Q.bytes() + C.bytes() + P.bytes() + R.bytes() + AP.bytes() + coarse.bytes() +
           coarse_masses.bytes();
  }
};

/// The coarsest matrix's inverse is the product of these; see direct.hpp.
template <class T, class Index>
struct inverse_factors {
  stored_matrix<T, Index> V;
  stored_matrix<T, Index> SVh;

  /// `scratch` has room for a dense matrix.
  template <class Side>
  void factor(matrix_view<const T, Index> A, bool finest, const real_t<T>* masses, T* scratch,
              const Side& side) const {
    factor_inverse(A, masses, finest, dense_view<T>{V.shape.rows, scratch}, V.values.data(),
                   SVh.values.data(), side);
  }
};

/// The last level has no transfer. It has an inverse if it is small, and otherwise is only smoothed.
template <class T, class Index>
struct level {
  std::size_t rows;
  std::size_t entries;
  buffer<real_t<T>> weights;  ///< W; see smoother.hpp.
  double radius = 1;          ///< Of W A, as estimated.
  std::optional<transfer<T, Index>> down{};
  std::optional<inverse_factors<T, Index>> inverse{};

  [[nodiscard]] std::size_t bytes() const {
    return weights.bytes() + (down ? down->bytes() : 0) +
           (inverse ? inverse->V.bytes() + inverse->SVh.values.bytes() : 0);
  }

  /// The masses of the finest level are written, and those of the others read. `scales` has room for two
  /// vectors, and gets the first.
  template <class Side>
  void weigh(matrix_view<const T, Index> A, bool finest, real_t<T>* masses, real_t<T>* scales,
             const Side& side) const {
    for_each_index(side, rows, find_scale<T, Index>{A, finest, masses, scales});
    for_each_index(side, rows, find_balance<T, Index>{A, scales, scales + rows});
    for_each_index(side, rows, find_weight<T, Index>{A, scales + rows, masses, weights.data()});
  }

  /// The values of P, R and the coarse matrix. Those of A P go to `scratch`, once the masses have been read.
  template <class Side>
  void project(const transfer<T, Index>& to, matrix_view<const T, Index> A, const real_t<T>* masses,
               T* scratch, const Side& side) const {
    // 4 / 3 over the radius, without the margin of its estimate.
    const auto omega = static_cast<real_t<T>>(to.smoothed ? 1.4 / radius : 0);
    for_each_index(
        side, to.R.shape.rows,
        find_coarse_mass<T, Index>{to.tentative(), to.R.shape.view(), masses, to.coarse_masses.data()});
    for_each_index(side, rows,
                   smooth_row<T, Index>{A, to.tentative(), weights.data(), masses, to.coarse_masses.data(),
                                        omega, to.P.shape.with(to.P.values.data())});
    form_adjoint(to.P.view(), to.R.shape, to.R.values.data(), side);
    multiply(A, to.P.view(), to.AP, scratch, side);
    multiply(to.R.view(), to.AP.template with<const T>(scratch), to.coarse.shape, to.coarse.values.data(),
             side);
  }
};

/// The elements of the one workspace. A refresh keeps its scratch there. Between refreshes it holds a copy of
/// the finest matrix's values, a spare vector, and b and x for each coarser level.
template <class T, class Index>
std::size_t workspace_size(const std::vector<level<T, Index>>& levels) {
  std::size_t for_cycle = levels.front().entries + levels.front().rows;
  std::size_t for_refresh = 0;
  for (const level<T, Index>& each : levels) {
    if (&each != &levels.front()) for_cycle += 2 * each.rows;
    for_refresh = std::max({for_refresh, each.rows * (each.inverse ? each.rows + 3 : 3),
                            each.down ? each.down->AP.entries() : 0});
  }
  return std::max(for_cycle, for_refresh);
}

}  // namespace residua::detail::amg
