// Copies one member of the caller's arrays into its workspace, in double, and checks it on the way.
#pragma once

#include <cmath>

#include <residua/control/detail/arrays.hpp>
#include <residua/control/detail/out_of_line.hpp>
#include <residua/control/detail/workspace.hpp>
#include <residua/control/problem.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// Fills a block of every knot with entry(k, i, j). `first` is that of knot 0. Returns the fault that this
// thread has found. No barrier.
template <class Workspace, class Entry>
RESIDUA_HOST_DEVICE fault fill_knots(const Workspace& ws, const typename Workspace::dense& first,
                                     Entry entry) {
  const int knot = ws.group.fill_knots(ws.knots(), first, ws.size().knot(), entry);
  return knot < ws.knots() ? fault{solve_status::non_finite, knot} : fault{};
}

template <class Workspace, class T>
RESIDUA_CONTROL_OUT_OF_LINE fault load_block(const Workspace ws, const typename Workspace::dense first,
                                             const member_array<const T> from) {
  return fill_knots(ws, first, from);
}

// The symmetric part of Q or R. `shift` is added to the diagonal entries that exist, and `padding` to the
// rest. Any difference between mirrors counts as `not_symmetric`.
template <class Workspace, class T>
RESIDUA_CONTROL_OUT_OF_LINE fault load_weights(const Workspace ws, const typename Workspace::dense first,
                                               const member_array<const T> from, extents size, double shift,
                                               double padding) {
  bool is_symmetric = true;
  fault found = fill_knots(ws, first, [&](int k, int i, int j) {
    const double entry = from(k, i, j), mirror = from(k, j, i);
    is_symmetric &= entry == mirror;
    const double on_diagonal = entry + (k < size.knots && i < size.rows ? shift : padding);
    return i == j ? on_diagonal : entry / 2 + mirror / 2;
  });
  found.note(!is_symmetric, solve_status::not_symmetric, no_knot);
  return found;
}

// Whether mirrors differ by more than rounding. `size` is the padded one.
template <class Workspace, class T>
RESIDUA_HOST_DEVICE fault test_symmetry(const Workspace& ws, const member_array<const T>& weights, int size) {
  fault found;
  ws.group.for_each_knot(ws.knots(), [&](const auto& team, int k) {
    const auto root = [&](int i) { return std::sqrt(std::fabs(weights(k, i, i))); };
    team.for_each(size, size, [&](int i, int j) {
      const double difference = std::fabs(weights(k, i, j) - weights(k, j, i));
      found.note(difference != 0 && difference > max_asymmetry * root(i) * root(j),
                 solve_status::not_symmetric, k);
    });
  });
  return found;
}

// Also clears the vectors of the factor.
template <class Workspace, class T>
RESIDUA_HOST_DEVICE fault load_matrices(const Workspace& ws, const problem<T>& given, const limits<T>& bounds,
                                        std::size_t index, double regularisation) {
  const dimensions d = ws.given();
  const layout s = ws.size();
  const member own{d, index};
  const extents of_Q{d.knots, d.n, d.n}, of_R{d.steps(), d.m, d.m};
  const auto B = own.of(given.B, {d.steps(), d.n, d.m}), M = own.of(given.M, {d.steps(), d.m, d.n});
  const auto Q = own.of(given.Q, of_Q), R = own.of(given.R, of_R);
  const auto to = ws.stage_at(0);

  fault found = load_block(ws, to.B, B);
  const auto load = [&](const typename Workspace::dense& block, const member_array<const T>& from) {
    found = found + load_block(ws, block, from);
  };
  load(to.Bt(), B.transposed());
  load(to.At(), own.of(given.A, {d.steps(), d.n, d.n}).transposed());
  load(to.H.block(0, s.m, s.m, s.n), M);
  load(to.H.block(s.m, 0, s.n, s.m), M.transposed());
  if (s.rows > 0) {
    load(to.Et.block(0, 0, s.m, s.rows), own.of(bounds.D, {d.steps(), d.rows, d.m}).transposed());
    load(to.Et.block(s.m, 0, s.n, s.rows),
         own.of(bounds.C, {d.row_knots(bounds.has_terminal_rows), d.rows, d.n}).transposed());
  }
  found = found + load_weights(ws, to.H.block(0, 0, s.m, s.m), R, of_R, regularisation, 1);
  found = found + load_weights(ws, to.H.block(s.m, s.m, s.n, s.n), Q, of_Q, regularisation, 0);
  double* const after_last = ws.cost_to_go(d.knots).data;
  ws.group.for_each(s.n * s.n, [&](int i) { after_last[i] = 0; });
  ws.clear_all(vector_name{}, lasting_vectors);
  found = ws.group.combine(found);
  if (found.status != solve_status::not_symmetric) return found;
  const fault in_Q = test_symmetry(ws, Q, s.n);
  return ws.group.combine(in_Q + test_symmetry(ws, R, s.m));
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
