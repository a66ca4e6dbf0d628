// The inverse of the coarsest matrix as V S V', where S holds signs and V'A V = S. A product of that form is
// definite whatever the rounding.
//
// Column p of V is the unit vector, made A-orthogonal to those before it. If its energy is then rounding
// error, it is a null vector of A. It is replaced by the unit vector over the root of its mass, which leaves
// the null space unamplified.
#pragma once

#include <cmath>
#include <cstddef>

#include <residua/core/annotations.hpp>
#include <residua/sparse/detail/multigrid/smoother.hpp>

namespace residua::detail::amg {

/// While it is factored, the Schur complement is on and below the diagonal, and V is above.
template <class T>
struct dense_view {
  std::size_t order;
  T* values;

  [[nodiscard]] RESIDUA_HOST_DEVICE T& operator()(std::size_t i, std::size_t j) const {
    return values[i * order + j];
  }
};

template <class T, class Index>
struct densify_row {
  matrix_view<const T, Index> A;
  dense_view<T> E;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    for (std::size_t j = 0; j < E.order; ++j) E(i, j) = T{};
    for (std::size_t k = A.begin(i); k < A.end(i); ++k) {
      if (A.column(k) <= i) E(i, A.column(k)) += load_one(A.values + k);
    }
  }
};

/// Sets a pivot that is rounding error to zero.
template <class T>
struct judge_pivot {
  dense_view<T> E;
  const real_t<T>* masses;
  std::size_t p;

  RESIDUA_HOST_DEVICE void operator()(std::size_t /*only*/) const {
    real_t<T> mass = masses[p];
    for (std::size_t i = 0; i < p; ++i) mass += magnitude(E(i, p)) * masses[i] * magnitude(E(i, p));
    if (!is_significant(cuda::std::real(E(p, p)), mass)) E(p, p) = T{};
  }
};

/// One entry of a column after p. Column p is only read.
template <class T>
struct eliminate_entry {
  dense_view<T> E;
  std::size_t p;

  RESIDUA_HOST_DEVICE void operator()(std::size_t entry) const {
    const std::size_t i = entry / (E.order - p - 1);
    const std::size_t j = p + 1 + entry % (E.order - p - 1);
    const real_t<T> pivot = cuda::std::real(E(p, p));
    if (pivot == 0 || (p < i && i < j)) return;
    const T factor = conjugate(E(j, p)) / pivot;
    E(i, j) -= i == p ? factor : product(E(i, p), factor);
  }
};

template <class T>
struct scale_entry {
  dense_view<T> E;
  const real_t<T>* masses;
  bool finest;  ///< There a diagonal of zero is to show as an infinity.
  dense_view<T> V;
  dense_view<T> SVh;

  RESIDUA_HOST_DEVICE void operator()(std::size_t entry) const {
    const std::size_t i = entry / E.order;
    const std::size_t j = entry % E.order;
    const real_t<T> pivot = cuda::std::real(E(j, j));
    const real_t<T> energy = pivot == 0 ? masses[j] : pivot;
    const T unit(i == j ? 1 : 0);
    const T unscaled = i < j && pivot != 0 ? E(i, j) : unit;
    V(i, j) = energy == 0 && !finest ? T{} : unscaled / std::sqrt(std::fabs(energy));
    SVh(j, i) = energy < 0 ? -conjugate(V(i, j)) : conjugate(V(i, j));
  }
};

/// V and S V' are stored by rows. E is scratch.
template <class T, class Index, class Side>
void factor_inverse(matrix_view<const T, Index> A, const real_t<T>* masses, bool finest, dense_view<T> E,
                    T* V, T* SVh, const Side& side) {
  const std::size_t order = E.order;
  for_each_index(side, order, densify_row<T, Index>{A, E});
  for (std::size_t p = 0; p < order; ++p) {
    for_each_index(side, 1, judge_pivot<T>{E, masses, p});
    for_each_index(side, order * (order - p - 1), eliminate_entry<T>{E, p});
  }
  for_each_index(side, order * order, scale_entry<T>{E, masses, finest, {order, V}, {order, SVh}});
}

}  // namespace residua::detail::amg
