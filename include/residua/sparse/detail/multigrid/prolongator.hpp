// The prolongator P = (I - omega W A) Q of smoothed aggregation, where B = Q C on each aggregate, Q has
// orthonormal columns, and the triangles C are the near-null vectors of the next level: P. Vanek, J. Mandel
// and M. Brezina, "Algebraic multigrid by smoothed aggregation for second and fourth order elliptic
// problems", Computing 56 (1996), 179-196.
#pragma once

#include <cmath>
#include <cstddef>

#include <residua/core/annotations.hpp>
#include <residua/sparse/detail/multigrid/aggregation.hpp>
#include <residua/sparse/detail/multigrid/near_null.hpp>

namespace residua::detail::amg {

/// The source of P's pattern: a node's own aggregate, and those of the nodes that pull it. A node with more
/// than `widest` neighbours keeps to its own, as a hub would join all that it touches into a dense block.
template <class Index>
struct reached_aggregates {
  graph_view<Index> graph;
  const Index* aggregates;
  std::size_t widest;

  [[nodiscard]] RESIDUA_HOST_DEVICE std::size_t most(std::size_t i) const {
    return 1 + (graph.length(i) > widest ? 0 : graph.length(i));
  }
  RESIDUA_HOST_DEVICE void visit(std::size_t i, index_set<Index>& emit) const {
    if (aggregates[i] == no_aggregate<Index>) return;
    emit(static_cast<std::size_t>(aggregates[i]));
    if (graph.length(i) > widest) return;
    for (std::size_t k = graph.begin(i); k < graph.end(i); ++k) {
      const Index other = aggregates[graph.column(k)];
      if (graph.links[k] >= link::pulls && other != no_aggregate<Index>)
        emit(static_cast<std::size_t>(other));
    }
  }
};

/// Q and C. Aggregate I has the coarse unknowns from I * vectors on.
template <class T, class Index>
struct tentative_view {
  std::size_t rows;
  std::size_t coarse_rows;
  Index block;
  std::size_t vectors;
  const Index* aggregates;
  T* q;
  T* c;

  [[nodiscard]] RESIDUA_HOST_DEVICE Index aggregate_of(std::size_t i) const {
    return aggregates[block == 1 ? static_cast<Index>(i) : static_cast<Index>(i) / block];
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE T& Q(std::size_t i, std::size_t column) const {
    return q[column * rows + i];
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE T& C(Index aggregate, std::size_t i, std::size_t column) const {
    return c[column * coarse_rows + static_cast<std::size_t>(aggregate) * vectors + i];
  }

  /// The product of two columns of Q on an aggregate, weighted by the masses, and so with the sign of A. The
  /// aggregate's rows are among the columns of its rows of R.
  [[nodiscard]] RESIDUA_HOST_DEVICE wide_t<T> dot(const pattern_view<Index>& R, const real_t<T>* masses,
                                                  std::size_t aggregate, std::size_t left,
                                                  std::size_t right) const {
    wide_t<T> sum{};
    for (std::size_t k = R.begin(aggregate * vectors); k < R.end(aggregate * vectors); ++k) {
      const std::size_t i = R.column(k);
      if (aggregate_of(i) != static_cast<Index>(aggregate)) continue;
      sum += product(conjugate(convert<wide_t<T>>(Q(i, left))) * double{masses[i]},
                     convert<wide_t<T>>(Q(i, right)));
    }
    return sum;
  }
};

/// Turns B into Q in place, by Gram-Schmidt twice over. A column that depends on the others becomes zero.
template <class T, class Index>
struct factor_aggregate {
  tentative_view<T, Index> t;
  pattern_view<Index> R;
  const real_t<T>* masses;

  RESIDUA_HOST_DEVICE void operator()(std::size_t aggregate) const {
    const auto own = static_cast<Index>(aggregate);
    for (std::size_t column = 0; column < t.vectors; ++column) {
      const double before = squares(aggregate, column);
      for (std::size_t i = 0; i < t.vectors; ++i) t.C(own, i, column) = T{};
      for (std::size_t turn = 0; turn < 2 * column; ++turn) {
        const std::size_t other = turn % column;
        const auto part = convert<T>(t.dot(R, masses, aggregate, other, column) * std::copysign(1.0, before));
        t.C(own, other, column) += part;
        combine(aggregate, column, 1, other, part);
      }
      const double norm = std::sqrt(std::fabs(column == 0 ? before : squares(aggregate, column)));
      const bool independent = norm > 64 * limits<real_t<T>>::epsilon * std::sqrt(std::fabs(before));
      t.C(own, column, column) = convert<T>(independent ? norm : 0);
      combine(aggregate, column, independent ? 1 / norm : 0, column, T{});
    }
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE double squares(std::size_t aggregate, std::size_t column) const {
    return cuda::std::real(t.dot(R, masses, aggregate, column, column));
  }

  /// column = factor column - part other
  RESIDUA_HOST_DEVICE void combine(std::size_t aggregate, std::size_t column, double factor,
                                   std::size_t other, T part) const {
    for (std::size_t k = R.begin(aggregate * t.vectors); k < R.end(aggregate * t.vectors); ++k) {
      const std::size_t i = R.column(k);
      if (t.aggregate_of(i) == static_cast<Index>(aggregate))
        t.Q(i, column) =
            convert<T>(convert<wide_t<T>>(t.Q(i, column)) * factor) - product(part, t.Q(i, other));
    }
  }
};

template <class T, class Index>
struct find_coarse_mass {
  tentative_view<T, Index> t;
  pattern_view<Index> R;
  const real_t<T>* masses;
  real_t<T>* coarse_masses;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    const std::size_t column = i % t.vectors;
    coarse_masses[i] =
        static_cast<real_t<T>>(cuda::std::real(t.dot(R, masses, i / t.vectors, column, column)));
  }
};

/// What falls outside P's pattern is moved to the row's own aggregate, such that P C = (I - omega W A) B
/// still.
template <class T, class Index>
struct smooth_row {
  matrix_view<const T, Index> A;
  tentative_view<T, Index> t;
  const real_t<T>* weights;
  const real_t<T>* masses;
  const real_t<T>* coarse_masses;
  real_t<T> omega;
  matrix_view<T, Index> P;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    const Index own = t.aggregate_of(i);
    if (own == no_aggregate<Index>) return;
    for (std::size_t k = P.begin(i); k < P.end(i); ++k) P.values[k] = T{};
    T outside[max_block];  // Its product with C.
    for (std::size_t column = 0; column < t.vectors; ++column) outside[column] = T{};
    for (std::size_t k = A.begin(i); k < A.end(i); ++k)
      add(i, A.column(k), -omega * weights[i] * load_one(A.values + k), outside);

    const std::size_t first = static_cast<std::size_t>(own) * t.vectors;
    T* const values = P.values + P.place(i, first);
    for (std::size_t column = 0; column < t.vectors; ++column) {
      for (std::size_t e = 0; e < column; ++e) outside[column] -= product(outside[e], t.C(own, e, column));
      outside[column] /= cuda::std::real(t.C(own, column, column));
      // No entry of Q outweighs its column. A vector that all but vanishes here cannot take so much.
      if (!(magnitude(outside[column]) * std::sqrt(std::fabs(masses[i])) <
            std::sqrt(std::fabs(coarse_masses[first + column]))))
        outside[column] = T{};
      values[column] += t.Q(i, column) + outside[column];
    }
  }

  /// Adds `factor` times row j of Q to row i of P.
  RESIDUA_HOST_DEVICE void add(std::size_t i, std::size_t j, T factor, T* outside) const {
    const Index other = t.aggregate_of(j);
    if (other == no_aggregate<Index>) return;
    const std::size_t first = static_cast<std::size_t>(other) * t.vectors;
    const std::size_t place = P.place(i, first);
    const bool inside = place < P.end(i) && P.column(place) == first;
    for (std::size_t e = 0; e < t.vectors; ++e) {
      const T term = product(factor, t.Q(j, e));
      if (inside) P.values[place + e] += term;
      for (std::size_t column = e; !inside && column < t.vectors; ++column)
        outside[column] += product(term, t.C(other, e, column));
    }
  }
};

}  // namespace residua::detail::amg
