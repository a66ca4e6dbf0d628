// Copies one member of the caller's arrays into its workspace, in double, and checks it on the way.
#pragma once

#include <cmath>

#include <residua/control/detail/arrays.hpp>
#include <residua/control/detail/workspace.hpp>
#include <residua/control/problem.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// Fills a block with entry(i, j), and returns whether those that this thread took are finite.
template <class Team, class Storage, class Entry>
RESIDUA_HOST_DEVICE bool fill(const Team& team, const matrix<Storage>& to, Entry entry) {
  bool all_finite = true;
  team.for_each(to.rows, to.columns, [&](int i, int j) {
    const double value = entry(i, j);
    to(i, j) = value;
    all_finite &= is_finite(value);
  });
  return all_finite;
}

// The symmetric part of Q or R, with `shift` added to its first `count` diagonal entries and `padding` to the
// rest.
template <class Team, class Storage, class T>
RESIDUA_HOST_DEVICE fault load_weights(const Team& team, const matrix<Storage>& to,
                                       const member_array<const T>& from, int k, int count, double shift,
                                       double padding) {
  bool is_symmetric = true;
  const bool all_finite = fill(team, to, [&](int i, int j) {
    const double entry = from(k, i, j), mirror = from(k, j, i);
    if (i == j) return entry + (i < count ? shift : padding);
    if (entry != mirror) {
      is_symmetric &= std::fabs(entry - mirror) <= max_asymmetry * std::sqrt(std::fabs(from(k, i, i))) *
                                                       std::sqrt(std::fabs(from(k, j, j)));
    }
    return entry / 2 + mirror / 2;
  });
  fault found;
  found.note(!all_finite, solve_status::non_finite, k);
  found.note(!is_symmetric, solve_status::not_symmetric, k);
  return found;
}

// Also clears the vectors, whose padding stays zero from here on. Out of line, it would need a kernel to copy
// all the views to its stack.
template <class Workspace, class T>
RESIDUA_HOST_DEVICE fault load_matrices(const Workspace& ws, const problem<T>& given, const limits<T>& bounds,
                                        std::size_t index, double regularisation) {
  const dimensions d = ws.given();
  const layout s = ws.size();
  const member own{d, index};
  const auto A = own.of(given.A, {d.steps(), d.n, d.n});
  const auto B = own.of(given.B, {d.steps(), d.n, d.m});
  const auto Q = own.of(given.Q, {d.knots, d.n, d.n});
  const auto R = own.of(given.R, {d.steps(), d.m, d.m});
  const auto M = own.of(given.M, {d.steps(), d.m, d.n});
  const auto C = own.of(bounds.C, {d.row_knots(bounds.has_terminal_rows), d.rows, d.n});
  const auto D = own.of(bounds.D, {d.steps(), d.rows, d.m});

  fault found;
  ws.group.for_each_knot(d.knots, [&](const auto& team, int k) {
    const auto to = ws.stage_at(k);
    bool all_finite = fill(team, to.B, [&](int i, int j) { return B(k, i, j); });
    fill(team, to.Wt.block(0, 0, s.m, s.n), [&](int i, int j) { return to.B(j, i); });
    all_finite &= fill(team, to.Wt.block(s.m, 0, s.n, s.n), [&](int i, int j) { return A(k, j, i); });
    all_finite &= fill(team, to.H.block(s.m, 0, s.n, s.m), [&](int i, int j) { return M(k, j, i); });
    fill(team, to.H.block(0, s.m, s.m, s.n), [&](int i, int j) { return to.H(s.m + j, i); });
    all_finite &= fill(team, to.Et, [&](int i, int j) { return i < s.m ? D(k, j, i) : C(k, j, i - s.m); });
    found.note(!all_finite, solve_status::non_finite, k);
    found = found +
            load_weights(team, to.H.block(0, 0, s.m, s.m), R, k, k < d.steps() ? d.m : 0, regularisation, 1);
    found = found + load_weights(team, to.H.block(s.m, s.m, s.n, s.n), Q, k, d.n, regularisation, 0);
  });
  double* const after_last = ws.cost_to_go(d.knots).data;
  ws.group.for_each(s.n * s.n, [&](int i) { after_last[i] = 0; });
  double* const vectors = ws[vector_name{}].data;
  ws.group.for_each(static_cast<int>(s.vectors()), [&](int i) { vectors[i] = 0; });
  return ws.group.combine(found);
}

template <class Workspace, class T>
RESIDUA_HOST_DEVICE fault load_terms(const Workspace& ws, const linear_terms<T>& given, std::size_t index) {
  const dimensions d = ws.given();
  const member own{d, index};
  const auto c = own.of(given.c, {d.steps(), d.n});
  const auto q = own.of(given.q, {d.knots, d.n});
  const auto r = own.of(given.r, {d.steps(), d.m});
  const auto x0 = own.of(given.x0, {1, d.n});
  const knot_vector terms = ws[vector_name::terms];

  fault found;
  const auto put = [&](double& place, double value, int k) {
    place = value;
    found.note(!is_finite(value), solve_status::non_finite, k);
  };
  ws.group.for_each(d.knots, max_of(d.n, d.m), [&](int k, int i) {
    if (i < d.m) put(terms.u(k)[i], r(k, i), k);
    if (i >= d.n) return;
    put(terms.x(k)[i], q(k, i), k);
    put(terms.costate(k)[i], k == 0 ? x0(0, i) : c(k - 1, i), max_of(k - 1, 0));
  });
  return ws.group.combine(found);
}

}  // namespace residua::control::detail
