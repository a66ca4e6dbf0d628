// What every control solver must show, wherever it runs.
#pragma once

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/catch_tostring.hpp>
#include <cmath>
#include <string>

#include "control/instance.hpp"

template <>
struct Catch::StringMaker<residua::solve_status> {
  static std::string convert(residua::solve_status status) { return to_string(status); }
};

namespace control_test {

using residua::solve_status;

inline bool is_finite(const outcome& found) {
  return std::ranges::all_of(found.solved, [](const auto& entry) {
    return std::ranges::all_of(entry.second, [](double value) { return std::isfinite(value); });
  });
}

/// The promises of every exit, for a problem whose entries are of the order of 1.
inline void check_exit(const instance& problem, const outcome& found) {
  REQUIRE(is_finite(found));
  const figures expected = figures_of(problem, found);
  const auto near_to = [](double a, double b) { return std::fabs(a - b) <= 1e-6 * std::fabs(b) + 1e-10; };
  CAPTURE(found.result.cost, expected.cost, found.result.violation, expected.violation, found.result.residual,
          expected.stationarity);
  CHECK(expected.outside_box == 0);
  CHECK(near_to(found.result.cost, expected.cost));
  CHECK(near_to(found.result.violation, expected.violation));
  CHECK((found.result.residual >= expected.stationarity ||
         near_to(found.result.residual, expected.stationarity)));
}

/// For a problem whose answer is known. Entries that are zero throughout need a `floor`.
inline void check_answer(const instance& problem, const outcome& found, double floor = 0) {
  if (problem.is_infeasible) {
    CHECK(found.result.status == solve_status::infeasible);
    CHECK(is_finite(found));
    CHECK(figures_of(problem, found).outside_box == 0);
    return;
  }
  CHECK(found.result.status == solve_status::converged);
  CHECK(found.result.failed_knot == residua::no_knot);
  CHECK(error_of(problem, found, floor) < 1e-6);
  if (floor == 0) CHECK(figures_of(problem, found).relative_violation < 1e-6);
}

}  // namespace control_test
