// The soak's own checks can fail.
#pragma once

#include <atomic>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <chrono>
#include <thread>

#include "soak/referee.hpp"
#include "soak/systems/random_trials.hpp"
#include "soak/watchdog.hpp"
#include "support/misleading_systems.hpp"

namespace soak {

TEST_CASE("the referee objects to each kind of lie") {
  const pattern layout = strip_pattern(1, 4);
  conditions given{in_float};
  trial system{.A = tridiag::t4().S, .b = tridiag::t4().b, .x = values(4), .stop = {.relative = 1e-3}};
  // |b| is 15, and the residual is that of the last column of A, (0, 0, -1, 4), times the error.
  const auto off_by = [](double error, solve_status status = solve_status::converged) {
    return outcome{{1, 2, 3, 4 + error}, status, 3, std::sqrt(17) * error, std::sqrt(17) * error / 15};
  };
  const auto accepts = [&](const outcome& found) { return complaint(layout, given, system, found).empty(); };
  const auto check_refused = [&](const outcome& found, const char* reason) {
    CHECK_THAT(complaint(layout, given, system, found), Catch::Matchers::ContainsSubstring(reason));
  };

  CHECK(accepts(off_by(0.00363)));
  check_refused(off_by(0.00364), "claims a convergence");
  CHECK(accepts(off_by(0.00364, solve_status::stalled)));
  check_refused(off_by(not_a_number), "in x");
  check_refused(off_by(0, solve_status::unset), "no result");
  check_refused(off_by(0, solve_status::skipped), "mask");
  outcome understated = off_by(0.001);
  understated.residual *= 0.9999;
  check_refused(understated, "not that of x");

  system.stop = {};
  CHECK(accepts(off_by(3e-5)));
  check_refused(off_by(4e-5), "claims a convergence");
  given.direct = true;
  CHECK(accepts(off_by(4e-6)));
  check_refused(off_by(6e-6), "claims a convergence");
  system.stop = {.relative = 0, .max_iterations = 3};
  CHECK(accepts(off_by(1e-6)));
  check_refused(off_by(2e-6), "claims a convergence");

  system.must_converge = true;
  CHECK(accepts(off_by(1, solve_status::iteration_limit)));
  check_refused(off_by(1, solve_status::breakdown), "did not converge");
  system.stop.max_iterations = 2;
  check_refused(off_by(0), "iteration limit");
  system.stop = {};
  system.A[1] = infinity;
  check_refused(off_by(0), "in the input");
  system.skip = true;
  check_refused(off_by(0, solve_status::skipped), "was changed");
}

TEST_CASE("the referee objects to a wrong x whose residual is small") {
  const auto complaint_of = [](const tridiag::problem& exact, trial system, const values& x) {
    system.A = exact.S;
    system.b = exact.b;
    system.units.assign(x.size(), 1);
    const double residual = residual_norm(exact, x);
    return complaint(strip_pattern(1, exact.knots), {in_double}, system,
                     {x, solve_status::converged, 1, residual, 0});
  };
  using Catch::Matchers::ContainsSubstring;
  const trial pinned{.solution = {1, 1.5, 2}};
  CHECK(complaint_of(tridiag::pinned_chain(3, 0x1p60), pinned, {1, 1.5, 2}).empty());
  CHECK_THAT(complaint_of(tridiag::pinned_chain(3, 0x1p60), pinned, {1, 0, 2}),
             ContainsSubstring("x is wrong"));

  const trial floating{.null = {1, 1}};
  CHECK(complaint_of(tridiag::free_chain({1}, {1, -1}), floating, {1, 0}).empty());
  CHECK_THAT(complaint_of(tridiag::free_chain({1}, {1, 0}), floating, {0x1p53, 0x1p53}),
             ContainsSubstring("singular"));
}

TEST_CASE("the referee allows a tied pair the error that its condition explains, and no more") {
  // A = I + p (1, -1)(1, -1)'. A shift of both unknowns by e leaves the residual e in each row.
  constexpr double p = 0x1p20;
  const trial tied{.kind = ailment::tied,
                   .A = {0, 1 + p, -p, -p, 1 + p, 0},
                   .b = {1 + 2 * p, -1 - 2 * p},
                   .units = {1, 1},
                   .solution = {1, -1},
                   .least_eigenvalue = 1};
  const auto accepts = [&](double e, bool direct) {
    return objection_to_x(strip_pattern(1, 2), {.type = in_double, .direct = direct}, tied,
                          {1 + e, -1 + e}) == nullptr;
  };
  const double condition = 1 + 2 * p;
  CHECK(accepts(5.9 * 1e-10 * condition, false));
  CHECK_FALSE(accepts(6.1 * 1e-10 * condition, false));
  CHECK(accepts(11 * in_double.epsilon * condition, true));
  CHECK_FALSE(accepts(13 * in_double.epsilon * condition, true));
}

TEST_CASE("the watchdog raises the alarm only for work that is late") {
  using std::chrono::milliseconds;
  std::atomic<int> alarms = 0;
  {
    const watchdog in_time(std::chrono::hours(1), [&] { ++alarms; });
  }
  CHECK(alarms == 0);
  const watchdog late(milliseconds(1), [&] { ++alarms; });
  for (int wait = 0; wait < 10'000 && alarms == 0; ++wait) std::this_thread::sleep_for(milliseconds(1));
  CHECK(alarms == 1);
}

}  // namespace soak
