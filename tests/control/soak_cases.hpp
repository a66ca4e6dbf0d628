// Many planted problems. `tests/run --soak` runs 100,000, and the suite a few.
#pragma once

#include <iostream>
#include <map>
#include <string>

#include "control/checks.hpp"
#include "control/planted.hpp"
#include "control/solving.hpp"

namespace control_test {

// A solve may fail to reach a verdict, rarely, but no verdict may be false.
template <class T>
void soak_batch(kind which, unsigned first_seed, unsigned count, std::map<std::string, unsigned>& statuses) {
  const instance model = planted(which, first_seed);
  std::vector<instance> members;
  for (unsigned seed = first_seed * 1000; members.size() < count; ++seed) {
    const instance problem = planted(which, {model.n, model.m, model.rows, model.knots}, seed);
    if (problem.has_terminal_rows == model.has_terminal_rows)
      members.push_back(rescaled(problem, seed % 2 == 0 ? 0 : 14, seed));
  }
  const unsigned segments = std::min(first_seed % 5, static_cast<unsigned>(model.knots));
  const std::vector<outcome> found = solve_all<T>(members, {}, {.segments = segments});
  for (std::size_t index = 0; index < count; ++index) {
    CAPTURE(name_of(which), first_seed, index);
    const solve_status status = found[index].result.status;
    ++statuses[to_string(status)];
    const figures measured = figures_of(members[index], found[index]);
    REQUIRE(is_finite(found[index]));
    REQUIRE(measured.outside_box == 0);
    if (status == solve_status::stalled || status == solve_status::iteration_limit) continue;
    REQUIRE(status == (members[index].is_infeasible ? solve_status::infeasible : solve_status::converged));
    if (members[index].is_infeasible) continue;
    REQUIRE(error_of(members[index], found[index]) < 1e-4);
    REQUIRE(measured.relative_violation < 1e-5);
  }
}

inline void soak(unsigned problems) {
  constexpr unsigned batch = 20;
  std::map<std::string, unsigned> statuses;
  for (unsigned seed = 0; seed < problems / batch; ++seed) {
    const kind which = kinds[seed % std::size(kinds)];
    (seed % 2 == 0 ? soak_batch<float> : soak_batch<double>)(which, seed, batch, statuses);
  }
  for (const auto& [name, count] : statuses) std::cout << name << ": " << count << '\n';
  CHECK(statuses["stalled"] + statuses["iteration_limit"] <= problems / 1000);
}

TEST_CASE("control: 700 planted problems get no false verdict", "[slow]") { soak(700); }
TEST_CASE("control: 100,000 planted problems get no false verdict", "[.soak][slow]") { soak(100'000); }

}  // namespace control_test
