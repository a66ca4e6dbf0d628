// The systems of a job: matrices of either sign and any scale, right-hand sides, guesses and stop rules.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "soak/systems/random_matrix.hpp"
#include "support/tridiag.hpp"

namespace soak {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// An absolute tolerance is drawn as a fraction of `rhs`, which is |b|.
inline rule draw_rule(const precision& type, double rhs, random_source& random) {
  const double tolerance = random.power_of_ten(std::log10(type.epsilon) - 2, -0.5);
  const double relative = type.rounded(tolerance);
  const double absolute = type.rounded(tolerance * rhs);
  rule stop = random.one_of<rule>(
      {{}, {}, {}, {relative}, {relative}, {relative}, {.absolute = absolute}, {relative, absolute}, {0}});
  if (stop.relative == 0 || random.chance(0.1)) stop.max_iterations = random.by_octaves(1, 64) - 1;
  return stop;
}

/// Whether the rule lets off a residual well above what rounding the x of a healthy system can cause.
inline bool is_within_reach(const rule& stop, const precision& type, double rhs) {
  if (has_no_tolerance(stop)) return true;
  return stop.absolute + std::max(stop.relative, 0.0) * rhs > 4 * healthy_condition * type.epsilon * rhs;
}

/// Such a matrix spans many octaves by itself.
inline bool has_weights(ailment kind) {
  return kind == ailment::rescaled || kind == ailment::penalised || kind == ailment::tied;
}

/// The guess is zero, or between almost exact and far off.
inline void draw_vectors(trial& system, const pattern& layout, const precision& type, random_source& random) {
  values solution = random.reals(layout.order());
  // Ties that hold leave no trace of their penalty in b. Others fill it.
  if (system.kind == ailment::tied && random.chance(0.5)) {
    for (const int row : system.tied_rows) solution[row] = solution[system.tied_rows.front()];
  }
  system.b = random.reals(layout.order());
  const bool is_weighted = has_weights(system.kind);
  if (is_weighted || system.kind == ailment::floating || random.chance(0.5)) {
    if (is_weighted || system.kind == ailment::none) system.solution = solution;
    for (std::size_t row = 0; row < layout.order(); ++row) {
      system.b[row] = 0;
      layout.for_each_in_row(
          row, [&](int column, int entry) { system.b[row] += system.A[entry] * solution[column]; });
    }
  }
  if (system.kind == ailment::floating) {
    const double imbalance = random.power_of_ten(std::log10(type.default_relative), 0);
    for (double& value : system.b) value += imbalance;
  }
  if (random.chance(0.02)) {
    system.b.assign(layout.order(), 0);
    system.solution.clear();
  }
  const double distance = random.power_of_ten(std::log10(type.epsilon) - 1, 6);
  system.guess = solution;
  for (double& value : system.guess) value += distance * random.real(-1, 1);
  if (random.chance(0.2)) system.guess.assign(layout.order(), 0);
}

/// A becomes E A E, and b becomes E b.
inline void draw_units(trial& system, const pattern& layout, const precision& type, random_source& random) {
  const int octaves = random.integer(0, type.safe_octaves / 2);
  values factors(layout.order());
  for (std::size_t i = 0; i < factors.size(); ++i) {
    factors[i] = std::ldexp(1, random.integer(-octaves, octaves));
    system.b[i] *= factors[i];
    system.guess[i] /= factors[i];
    system.units[i] /= factors[i];
  }
  scale_both_sides(system.A, layout, factors);
}

/// Rounds too. A is scaled by a power of two, which keeps a singular one singular.
inline void draw_scales(trial& system, const precision& type, random_source& random) {
  const int widest = system.kind == ailment::badly_scaled ? type.extreme_octaves : type.safe_octaves;
  const int octaves = has_weights(system.kind) || random.chance(0.3) ? 0 : widest;
  const double sign = random.one_of({-1.0, 1.0});
  const double A_scale = std::ldexp(sign, random.integer(-octaves, octaves));
  const double b_scale = sign * std::exp2(random.real(-octaves, octaves));
  for (double& value : system.A) value = type.rounded(value * A_scale);
  for (double& value : system.b) value = type.rounded(value * b_scale);
  for (double& value : system.guess) value = type.rounded(value * b_scale / A_scale);
  for (double& unit : system.units) unit *= b_scale / A_scale;
}

inline void plant_non_finite(trial& system, const pattern& layout, bool warm, random_source& random) {
  const double value = random.one_of({not_a_number, infinity, -infinity});
  const int row = random.integer(0, static_cast<int>(layout.order()) - 1);
  const int array = random.integer(0, warm ? 3 : 2);
  if (array >= 2) {
    (array == 2 ? system.b : system.guess)[row] = value;
    return;
  }
  const int entry = random.integer(layout.offsets[row], layout.offsets[row + 1] - 1);
  system.A[layout.columns[entry] == pattern::unused ? layout.diagonal[row] : entry] = value;
}

inline trial draw_system(const pattern& layout, const conditions& given, random_source& random) {
  using enum ailment;
  trial system{random.one_of({none, none, none, none, rescaled, penalised, penalised, tied, ill_conditioned,
                              badly_scaled, singular, floating, indefinite, non_finite})};
  const bool takes_units = draw_matrix(system, layout, given.type, random);
  draw_vectors(system, layout, given.type, random);
  system.units.assign(layout.order(), 1);
  if (takes_units && (system.kind == rescaled || random.chance(0.5)))
    draw_units(system, layout, given.type, random);
  draw_scales(system, given.type, random);
  if (system.kind == ailment::non_finite) plant_non_finite(system, layout, given.warm, random);
  const double in_corners = random.one_of({0.0, 7.0, not_a_number});
  for (std::size_t entry = 0; entry < system.A.size(); ++entry) {
    if (layout.columns[entry] == pattern::unused) system.A[entry] = in_corners;
  }
  system.x.assign(layout.order(), not_a_number);
  if (given.x_is != alias::nothing) system.x = given.x_is == alias::b ? system.b : system.guess;
  system.skip = given.masks && random.chance(0.1);
  return system;
}

inline values with_heavier_diagonal(values A, const pattern& layout, const precision& type, double fraction) {
  for (const int entry : layout.diagonal) A[entry] = type.rounded(A[entry] * (1 + fraction));
  return A;
}

inline std::vector<trial> draw_trials(std::uint64_t seed, const pattern& layout, const conditions& given) {
  constexpr std::uint32_t stale_steps = 8;  // See keep_factors in docs/batched.md.
  const std::uint32_t short_limit = std::min(given.patience, given.capacity);
  random_source random(seed, 1);
  rule shared = draw_rule(given.type, 0, random);
  shared.max_iterations = std::min(shared.max_iterations, short_limit);

  std::vector<trial> trials;
  while (trials.size() < given.count) {
    trial system = draw_system(layout, given, random);
    const double rhs = tridiag::all_finite(system.b) ? tridiag::norm(system.b) : 1;
    system.stop = given.shares_rule ? shared : draw_rule(given.type, rhs, random);
    system.must_converge = system.kind == ailment::none
                               ? is_within_reach(system.stop, given.type, rhs)
                               : system.kind != ailment::tied && !system.solution.empty() &&
                                     given.scales_rows && has_no_tolerance(system.stop);

    // A stranger's factor is replaced if iterations are left. A stranger's preconditioner never is.
    if (given.inherits != inheritance::nothing && !trials.empty() && random.chance(0.3)) {
      system.earlier_A = trials.back().A;
      if (given.inherits == inheritance::preconditioner || system.stop.max_iterations <= stale_steps)
        system.must_converge = false;
    } else if (given.inherits != inheritance::nothing) {
      system.earlier_A = with_heavier_diagonal(system.A, layout, given.type, random.power_of_ten(-8, 0));
    }
    system.stop.max_iterations =
        std::min(system.stop.max_iterations, system.must_converge ? given.capacity : short_limit);
    trials.push_back(std::move(system));
  }
  return trials;
}

}  // namespace soak
