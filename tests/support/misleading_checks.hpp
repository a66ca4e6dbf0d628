// What every solver must make of the systems of misleading_systems.hpp. A `Solver` offers
//   template <class T, int n, int knots> tridiag::outcome solve(const tridiag::problem&, stop_rule<T>) const;
// and may ignore the problem's guess and Pinv.
#pragma once

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <limits>
#include <vector>

#include <residua/stop/stop_rule.hpp>

#include "support/misleading_systems.hpp"

namespace misleading {

using residua::solve_status;
using tridiag::outcome;
using tridiag::problem;
using tridiag::relative_error;
using tridiag::rounded_to;
using tridiag::values;

/// The default tolerance, times the condition of a short chain.
template <class T>
inline constexpr double accuracy = 10 * residua::stop_rule<T>::default_relative;

inline double largest(const values& x) {
  return std::abs(std::ranges::max(x, {}, [](double value) { return std::abs(value); }));
}

inline bool says_singular(const outcome& found) {
  return found.status == solve_status::breakdown || found.status == solve_status::needs_double;
}

template <class T, int order = 10, class Solver>
void check_right_in_any_units(const Solver& solver, const problem& system, const values& expected) {
  for (const int octaves : {0, 10}) {
    CAPTURE(sizeof(T), octaves);
    const values units = tridiag::scattered_units(order, octaves);
    const outcome found = solver.template solve<T, 1, order>(rounded_to<T>(in_units(system, units)), {});
    CHECK(found.status == solve_status::converged);
    CHECK(relative_error(tridiag::times_units(found.x, units), expected) < accuracy<T>);
  }
}

template <class Solver>
void check_penalties(const Solver& solver) {
  values line;
  for (int i = 0; i < 10; ++i) line.push_back(1 + i / 9.0);
  check_right_in_any_units<float>(solver, tridiag::pinned_chain(10, 1e30), line);
  check_right_in_any_units<float>(solver, tridiag::pinned_chain(10, 1e6), line);
  check_right_in_any_units<double>(solver, tridiag::pinned_chain(10, 1e30), line);
  check_right_in_any_units<double>(solver, tridiag::pinned_chain(10, 1e9),
                                   dense_solution(tridiag::pinned_chain(10, 1e9)));

  // A tolerance is about the residual alone, and the first step meets this one.
  const problem system = rounded_to<double>(tridiag::pinned_chain(10, 1e30));
  const outcome loose = solver.template solve<double, 1, 10>(system, {.relative = 1e-10});
  CHECK(loose.status == solve_status::converged);
  CHECK(loose.iterations <= 1);
}

/// Even loads on a chain, in which a penalty holds the fifth unknown at 1 above the sixth. What moves the
/// pair is 1e-11 of their rows.
inline problem tied_chain(double at_ends) {
  constexpr double penalty = 0x1p36;
  problem system = tridiag::scalar_chain(-1, 2, values(10, 1));
  matrix_entry(system, 0, 0) = matrix_entry(system, 9, 9) = at_ends;
  add_spring(system, 4, 5, penalty);
  system.b[4] += penalty;
  system.b[5] -= penalty;
  return system;
}

/// A chain whose solution is `wanted`, with a tie from each of `firsts` to the next unknown. No sum rounds
/// while the penalty is under 1 / (16 epsilon).
inline problem chain_with_ties(const values& wanted, const std::vector<int>& firsts, double penalty) {
  problem system = tridiag::scalar_chain(-1, 2, values(10));
  for (const int i : firsts) add_spring(system, i, i + 1, penalty);
  for (int i = 0; i < 10; ++i) {
    for (int j = std::max(i - 1, 0); j < std::min(i + 2, 10); ++j)
      system.b[i] += matrix_entry(system, i, j) * wanted[j];
  }
  return system;
}

/// The ties are stretched, so they fill b, and the tolerance lets off all that moves them. With five of them
/// no light row is left. The error must be what the condition allows, or the solve must fail.
template <class T, class Solver>
void check_stretched_ties(const Solver& solver) {
  constexpr double epsilon = std::numeric_limits<T>::epsilon();
  const values wanted{1, 2, 3, 4, 5, 6, 5, 4, 3, 1};
  for (const std::vector<int>& firsts : {std::vector{0, 5}, {3, 4, 6}, {0, 2, 4, 6, 8}}) {
    for (const double share : {0x1p-10, 0x1p-5}) {
      const problem system = rounded_to<T>(chain_with_ties(wanted, firsts, share / epsilon));
      const outcome found = solver.template solve<T, 1, 10>(system, {});
      CAPTURE(sizeof(T), firsts, share, found.status, found.iterations);
      if (share < 0.01) CHECK(found.status == solve_status::converged);
      if (found.status == solve_status::converged) CHECK(relative_error(found.x, wanted) < 4 * share);
    }
  }
}

/// What rounding leaves in the pinned rows is far more than the force on the tied pair.
template <class Solver>
void check_tie_between_pins(const Solver& solver) {
  problem system = tridiag::pinned_chain(10, 1e50);
  system.b[0] *= 1.7702992193310104;
  system.b[9] *= 0.9541263047655948;
  add_spring(system, 4, 5, 0x1p40);
  system.b[4] += 0x1p40;
  system.b[5] -= 0x1p40;
  const double first = system.b[0] / 1e50, slope = (system.b[9] / 1e50 + 1 - first) / 8;
  values expected;
  for (int i = 0; i < 10; ++i) expected.push_back(first + (i < 5 ? i * slope : (i - 1) * slope - 1));
  const outcome found = solver.template solve<double, 1, 10>(rounded_to<double>(system), {});
  CHECK(found.status == solve_status::converged);
  CHECK(relative_error(found.x, expected) < 0x1p-10);
}

/// CG ends in one step on a free complete graph. What is then left of this b is a null vector.
template <class Solver>
void check_abrupt_end(const Solver& solver) {
  const values no_strips(std::size_t{3} * 256 * 16);
  problem system{16, 16, no_strips, no_strips, values(256), values(256)};
  problem jacobi = system;
  for (int i = 0; i < 256; ++i) {
    if (i >= 12) matrix_entry(system, i, i) = 1;
    for (int j = i + 1; j < 12; ++j) add_spring(system, i, j, 1);
    matrix_entry(jacobi, i, i) = i < 12 ? 1.0 / 11 : 1;
  }
  system.Pinv = jacobi.S;
  for (int i = 0; i < 12; ++i) system.b[i] = std::cos(i) - std::cos((i + 5) % 12) + 1e-11;
  const outcome found = solver.template solve<double, 16, 16>(system, {});
  CHECK(found.status == solve_status::converged);
  CHECK(largest(found.x) < 0.2);
}

template <class Solver>
void check_tie(const Solver& solver) {
  check_tie_between_pins(solver);
  check_abrupt_end(solver);
  check_stretched_ties<float>(solver);
  check_stretched_ties<double>(solver);
  const outcome held = solver.template solve<double, 1, 10>(rounded_to<double>(tied_chain(2)), {});
  CHECK(held.status == solve_status::converged);
  // Rounding x leaves the pair's rows a residual of 1e-4.
  CHECK(relative_error(held.x, {5.1, 9.2, 12.3, 14.4, 15.5, 14.5, 13.6, 11.7, 8.8, 4.9}) < 1e-4);
  CHECK(says_singular(solver.template solve<double, 1, 10>(rounded_to<double>(tied_chain(1)), {})));
}

/// The first three unknowns are a stiff body of their own, which a load holds at 1.
template <class Solver>
void check_heavy_block(const Solver& solver) {
  problem system = tridiag::scalar_chain(-1, 2, values(10));
  for (const int i : {0, 1, 2}) matrix_entry(system, i, i) += system.b[i] = 0x1p60;
  for (const int i : {0, 1}) add_spring(system, i, i + 1, 0x1p60);
  values expected(10, 1);
  for (int i = 3; i < 10; ++i) expected[i] = (10 - i) / 8.0;
  const outcome found = solver.template solve<float, 1, 10>(rounded_to<float>(system), {});
  CHECK(found.status == solve_status::converged);
  CHECK(relative_error(found.x, expected) < accuracy<float>);
}

/// The load is where the units are small, so that rounding x leaves a residual far above |b|.
template <class Solver>
void check_residual_above_b(const Solver& solver) {
  problem system = tridiag::scalar_chain(-1, 2, values(10));
  system.b[0] = 1;
  values units(10, 0x1p20);
  units[0] = 0x1p-20;
  const outcome found = solver.template solve<float, 1, 10>(rounded_to<float>(in_units(system, units)), {});
  CHECK(found.status == solve_status::converged);
  CHECK(found.relative_residual > 1);
  CHECK(relative_error(tridiag::times_units(found.x, units), dense_solution(system)) < accuracy<float>);
}

template <class T, class Solver>
void check_free_chains(const Solver& solver) {
  for (int draw = 0; draw < 12; ++draw) {
    values springs;
    for (int i = 0; i < 9; ++i) springs.push_back(1.1 + std::sin(i * (draw + 1.0)));
    const double fraction = draw % 2 == 0 ? 1 : 0.01;
    const problem system = tridiag::free_chain(springs, tridiag::load_out_of_balance(10, fraction));
    const problem scaled = rounded_to<T>(in_units(system, tridiag::scattered_units(10, draw / 6 * 10)));
    const outcome found = solver.template solve<T, 1, 10>(scaled, {});
    CAPTURE(sizeof(T), draw, found.status, found.iterations);
    CHECK(says_singular(found));
    CHECK(found.iterations <= 20);
    CHECK(found.relative_residual <= 1 + accuracy<T>);
  }
}

/// Nine unknowns float, and a penalty pins the tenth.
template <class T, class Solver>
void check_floating_beside_pin(const Solver& solver) {
  for (int draw = 0; draw < 12; ++draw) {
    values springs(9);
    for (int i = 0; i < 8; ++i) springs[i] = 1.1 + std::sin(i * (draw + 1.0));
    problem system = tridiag::free_chain(springs, values(10));
    system.b[0] = 1;
    matrix_entry(system, 9, 9) = system.b[9] = 1e30;
    const outcome found = solver.template solve<T, 1, 10>(rounded_to<T>(system), {});
    CAPTURE(sizeof(T), draw, found.status);
    CHECK(says_singular(found));
  }
}

template <class Solver>
void check_singular_systems(const Solver& solver) {
  const outcome found =
      solver.template solve<double, 1, 3>(rounded_to<double>(tridiag::free_chain({0.1, 0.3}, {1, 0, 0})), {});
  CHECK(found.status == solve_status::breakdown);
  CHECK(largest(found.x) < 100);
  check_free_chains<float>(solver);
  check_free_chains<double>(solver);
  check_floating_beside_pin<float>(solver);
  check_floating_beside_pin<double>(solver);
}

/// Under springs from 0.003 to 300 and Jacobi, the residual stays above |b| for over 1800 iterations, and CG
/// is sound all along.
template <class Solver>
void check_long_plateau(const Solver& solver) {
  const values no_strips(std::size_t{3} * 256 * 16);
  problem system{16, 16, no_strips, no_strips, values(256, 1), values(256)};
  problem jacobi = system;
  matrix_entry(system, 0, 0) = 1;
  for (int i = 0; i < 255; ++i) add_spring(system, i, i + 1, std::pow(10, 2.5 * std::sin(1.0 + i * i)));
  for (int i = 0; i < 256; ++i) matrix_entry(jacobi, i, i) = 1 / matrix_entry(system, i, i);
  system.Pinv = jacobi.S;
  const outcome found = solver.template solve<double, 16, 16>(system, {});
  CHECK(found.status == solve_status::converged);
  CHECK(found.iterations > 1800);
  CHECK(relative_error(found.x, dense_solution(system)) < 1e-7);
}

/// Only the first unknown is loaded, and it is coupled to no other. The guess is 1 everywhere.
inline problem lone_load() {
  problem system = tridiag::scalar_chain(-1, 2.125, values(10));
  matrix_entry(system, 0, 1) = matrix_entry(system, 1, 0) = 0;
  system.b[0] = 2.125;
  system.guess = values(10, 1);
  return rounded_to<double>(system);
}

inline void check_lone_load(solve_status status, const values& x) {
  CHECK(status == solve_status::converged);
  CHECK(relative_error(x, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0}) < accuracy<double>);
}

/// The load was in balance until it was stored as floats, so CG gets within 1e-8 and then diverges.
template <class Solver>
void check_best_iterate(const Solver& solver) {
  const problem system =
      rounded_to<double>(tridiag::free_grid(16, tridiag::scaled(tridiag::load_out_of_balance(256, 0), 1)));
  using rule = residua::stop_rule<double>;
  for (const rule& stop : {rule{}, rule{.relative = 1e-12}, rule{.relative = 0, .max_iterations = 200}}) {
    const outcome found = solver.template solve<double, 16, 16>(system, stop);
    CAPTURE(stop.relative, found.iterations);
    CHECK(found.status == solve_status::breakdown);
    CHECK(found.iterations < 80);
    CHECK(residual_norm(system, found.x) < 2e-8 * tridiag::norm(system.b));
    CHECK(largest(found.x) < 100);
  }
}

inline problem convected_chain() {
  problem system = tridiag::scalar_chain(1, 2, values(10, 1));
  for (int i = 1; i < 10; ++i) matrix_entry(system, i, i - 1) = -3;
  return rounded_to<double>(system);
}

template <class Solver>
void check_divergence(const Solver& solver) {
  using rule = residua::stop_rule<double>;
  for (const rule& stop : {rule{}, rule{.relative = 0, .max_iterations = 100}}) {
    const outcome found = solver.template solve<double, 1, 10>(convected_chain(), stop);
    CAPTURE(stop.relative);
    CHECK(found.status == solve_status::stalled);
    CHECK(found.iterations < 20);
    CHECK(found.relative_residual <= 1);
  }
}

}  // namespace misleading
