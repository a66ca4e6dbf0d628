// Symmetric matrices on any pattern, with each ailment: a sum of outer products, plus a multiple of I.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "soak/systems/pattern.hpp"
#include "soak/systems/random_source.hpp"
#include "soak/systems/trial.hpp"

namespace soak {

/// Bounds both the condition of a healthy matrix and | |A| |x| | / |A x|.
inline constexpr double healthy_condition = 101;

struct term_style {
  bool balanced;       ///< Each vector is (v, -v), as in a difference, so a constant is in the null space.
  bool whole = false;  ///< Small integers, so that no sum is rounded.
  double decades = 0;  ///< Over which the lengths of the vectors are spread.
};

inline void draw_term(values& term, const term_style& style, random_source& random) {
  const double length = style.decades > 0 ? random.power_of_ten(-style.decades, 0) : 1;
  for (double& value : term) value = style.whole ? random.integer(-2, 2) : length * random.real(-1, 1);
  if (!style.balanced) return;
  const std::size_t half = term.size() / 2;
  term.back() = 0;
  for (std::size_t i = 0; i < half; ++i) term[half + i] = -term[i];
}

inline values semidefinite_matrix(const pattern& layout, const term_style& style, random_source& random) {
  values A(layout.columns.size());
  values term;
  values sum;
  for (const pattern::clique& clique : layout.cliques) {
    term.resize(clique.size);
    sum.assign(clique.entries.size(), 0);
    for (int count = 0; count < clique.terms; ++count) {
      draw_term(term, style, random);
      for (int i = 0; i < clique.size; ++i) {
        const double factor = term[i];
        for (int j = 0; j < clique.size; ++j) sum[i * clique.size + j] += factor * term[j];
      }
    }
    for (std::size_t i = 0; i < sum.size(); ++i) A[clique.entries[i]] += sum[i];
  }
  return A;
}

/// Adds a fraction of the largest absolute row sum, which no eigenvalue exceeds, to the diagonal. Returns
/// what it added.
inline double shift_diagonal(values& A, const pattern& layout, double fraction) {
  double largest = 0;
  for (std::size_t row = 0; row < layout.order(); ++row) {
    double sum = 0;
    layout.for_each_in_row(row, [&](int /*column*/, int entry) { sum += std::abs(A[entry]); });
    largest = std::max(largest, sum);
  }
  const double shift = fraction * (largest > 0 ? largest : 1);
  for (const int entry : layout.diagonal) A[entry] += shift;
  return shift;
}

/// A = diag(factors) A diag(factors).
inline void scale_both_sides(values& A, const pattern& layout, const values& factors) {
  for (std::size_t row = 0; row < layout.order(); ++row)
    layout.for_each_in_row(row, [&](int column, int entry) { A[entry] *= factors[row] * factors[column]; });
}

/// Pins some unknowns, as a boundary condition by penalty does.
inline void penalise_rows(values& A, const pattern& layout, double penalty, random_source& random) {
  const int last = static_cast<int>(layout.order()) - 1;
  for (int count = random.by_octaves(1, last + 1); count > 0; --count)
    A[layout.diagonal[random.integer(0, last)]] += penalty * random.real(1, 2);
}

/// Makes a clique stiff, with a matrix whose condition is under 4.
inline void penalise_clique(values& A, const pattern& layout, double penalty, random_source& random) {
  const pattern::clique& clique =
      layout.cliques[random.integer(0, static_cast<int>(layout.cliques.size()) - 1)];
  for (int i = 0; i < clique.size; ++i) {
    for (int j = 0; j < clique.size; ++j)
      A[clique.entries[i * clique.size + j]] += penalty * ((i == j ? 1.5 : 0) - 1.0 / clique.size);
  }
}

/// Adds penalty (e(i) - e(j)) (e(i) - e(j))' for some pairs, which lowers no eigenvalue. The penalty is a
/// power of two, so each entry is rounded once.
inline void tie_unknowns(trial& system, const pattern& layout, double penalty, random_source& random) {
  const int cliques = static_cast<int>(layout.cliques.size());
  values ties(system.A.size());
  for (int count = cliques == 0 ? 0 : random.by_octaves(1, cliques); count > 0; --count) {
    const pattern::clique& clique = layout.cliques[random.integer(0, cliques - 1)];
    if (clique.size < 2) continue;
    const int first = random.integer(0, clique.size - 1);
    const int second = (first + random.integer(1, clique.size - 1)) % clique.size;
    for (const int i : {first, second}) {
      for (const int j : {first, second}) ties[clique.entries[i * clique.size + j]] += i == j ? 1 : -1;
      system.tied_rows.push_back(layout.columns[clique.entries[i * clique.size + i]]);
    }
  }
  for (std::size_t entry = 0; entry < ties.size(); ++entry) system.A[entry] += penalty * ties[entry];
}

/// Sets A, which is finite, near 1 in size but for a penalty, and not yet rounded to the type. Sets `null`
/// too, and returns whether the system may also be put in other units.
inline bool draw_matrix(trial& system, const pattern& layout, const precision& type, random_source& random) {
  const ailment kind = system.kind;
  values& A = system.A;
  const double digits = -std::log10(type.epsilon);
  const bool balanced = kind == ailment::floating || random.chance(0.5);
  if (kind == ailment::ill_conditioned) {
    A = semidefinite_matrix(layout, {balanced, false, random.real(-2, digits / 2)}, random);
    shift_diagonal(A, layout, random.power_of_ten(-digits - 2, -2));
    return false;
  }
  A = semidefinite_matrix(layout, {balanced, kind == ailment::singular}, random);
  if (balanced && (kind == ailment::singular || kind == ailment::floating)) {
    system.null.assign(layout.order(), 1);
    return true;
  }
  if (balanced && kind == ailment::indefinite) {
    shift_diagonal(A, layout, -random.power_of_ten(-digits, 0));
    return false;
  }

  const double shift = shift_diagonal(A, layout, random.power_of_ten(-std::log10(healthy_condition - 1), 0));
  if (kind == ailment::tied) {
    system.least_eigenvalue = shift;
    tie_unknowns(system, layout, std::ldexp(1, std::ilogb(shift * random.power_of_ten(2, digits + 1))),
                 random);
    return true;
  }
  if (kind == ailment::penalised) {
    const double penalty = A[layout.diagonal[0]] * random.power_of_ten(1, 2 * digits);
    const bool by_rows = layout.cliques.empty() || random.chance(0.7);
    (by_rows ? penalise_rows : penalise_clique)(A, layout, penalty, random);
    return by_rows;
  }
  const int row = random.integer(0, static_cast<int>(layout.order()) - 1);
  values factors(layout.order(), 1);
  if (kind == ailment::indefinite) A[layout.diagonal[row]] *= -1;
  if (kind == ailment::singular) {
    factors[row] = 0;
    system.null.assign(layout.order(), 0);
    system.null[row] = 1;
  }
  if (kind == ailment::badly_scaled) {
    const int octaves = random.integer(0, static_cast<int>(2 * digits));
    for (double& factor : factors) factor = std::ldexp(1, random.integer(-octaves, octaves));
  }
  scale_both_sides(A, layout, factors);
  return kind == ailment::rescaled;
}

}  // namespace soak
