// Plans how to bring a cart of 1 kg to rest at the origin, from 3 m away, with at most 2 N and 1.5 m/s.
#include <cstddef>
#include <cstdio>
#include <exception>
#include <limits>
#include <vector>

#include <residua/control.hpp>

namespace control = residua::control;

int main() try {
  constexpr std::size_t n = 2, m = 1, knots = 41;  // x is the position and the speed, and u is the force.
  constexpr double dt = 0.1, inf = std::numeric_limits<double>::infinity();
  const std::vector<double> A{1, dt, 0, 1}, B{dt * dt / 2, dt};
  const std::vector<double> Q{10, 0, 0, 1}, R{0.1}, x0{-3, 0};
  const std::vector<double> u_min{-2}, u_max{2}, x_min{-inf, -1.5}, x_max{inf, 1.5};

  constexpr control::strides constant{.knot = 0};  // One matrix serves every knot.
  const control::problem<double> problem{
      .A = {A, constant}, .B = {B, constant}, .Q = {Q, constant}, .R = {R, constant}, .x0 = x0};
  const control::limits<double> limits{.u_min = {u_min, constant},
                                       .u_max = {u_max, constant},
                                       .x_min = {x_min, constant},
                                       .x_max = {x_max, constant}};

  std::vector<double> x(knots * n), u((knots - 1) * m);
  control::result<double> result{};
  control::cpu_solver<double> solver({.states = n, .inputs = m, .knots = knots}, residua::on_host{});
  solver.solve(problem, limits, {.x = x, .u = u}, {&result, 1});

  std::printf("%s, cost %.3f\n", to_string(result.status), result.cost);
  for (const std::size_t k : {0, 7, 15, 25})
    std::printf("%.1f s: %.3f m, %.3f m/s, %.3f N\n", static_cast<double>(k) * dt, x[k * n], x[k * n + 1],
                u[k]);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "mpc: %s\n", failure.what());
  return 2;
}
