// The Schur system against the optimality conditions that it stands for.
#include "trajectory/schur.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <cmath>
#include <random>
#include <vector>

#include "trajectory/scenario.hpp"
#include "trajectory/sqp.hpp"

using Catch::Matchers::WithinAbs;
using namespace trajectory;

namespace {

// The system of an iterate far from the optimum, and the step that a random dlambda gives.
struct random_system {
  static constexpr int count = 9;
  static constexpr int unknowns = count * state_size;

  task given = thrown_quadrotors(3)[1];
  std::vector<knot> knots = std::vector<knot>(count);
  iterate current{.horizon = {.knots = count, .seconds = 1}, .task = &given, .knots = knots};
  std::vector<real> strips = std::vector<real>(std::size_t{count} * strip_size, NAN);
  std::vector<real> b = std::vector<real>(unknowns, NAN);
  std::vector<real> dlambda = std::vector<real>(unknowns);

  explicit random_system(unsigned seed) {
    std::mt19937 random(seed);
    std::uniform_real_distribution<real> uniform(-0.3F, 0.3F);
    for (int k = 0; k < count; ++k) {
      initialise_knot(current, k);
      for (real& entry : knots[k].z.u) entry += uniform(random);
      for (real& entry : knots[k].lambda) entry = uniform(random);
    }
    for (real& entry : dlambda) entry = uniform(random);
    for (int k = 0; k < count; ++k) linearise_knot(current, k);
    for (int k = 0; k < count; ++k) {
      form_strip(&strips[k * strip_size], current, k);
      form_right_side(&b[k * state_size], current, k);
      recover_step(current, k, dlambda.data());
    }
  }

  [[nodiscard]] double S(int row, int column) const {
    const int in_strip = column - (row / state_size - 1) * state_size;
    return in_strip >= 0 && in_strip < 3 * state_size ? strips[row * 3 * state_size + in_strip] : 0;
  }
};

}  // namespace

TEST_CASE("S is exactly symmetric") {
  const random_system system(1);
  for (int i = 0; i < random_system::unknowns; ++i) {
    for (int j = 0; j < i; ++j) REQUIRE(system.S(i, j) == system.S(j, i));
  }
}

TEST_CASE("b - S dlambda is the defect that the linear model predicts after the step") {
  const random_system system(2);
  for (int row = 0; row < random_system::unknowns; ++row) {
    const int k = row / state_size, i = row % state_size;
    double predicted = system.current.defect(k, i) + double{system.knots[k].dz.x[i]};
    if (k > 0) {
      const knot& before = system.knots[k - 1];
      for (int j = 0; j < state_size; ++j) predicted -= double{before.model.A[i][j]} * before.dz.x[j];
      for (int j = 0; j < control_size; ++j) predicted -= double{before.model.B[i][j]} * before.dz.u[j];
    }
    double residual = system.b[row];
    for (int column = 0; column < random_system::unknowns; ++column) {
      residual -= system.S(row, column) * system.dlambda[column];
    }
    CAPTURE(k, i);
    CHECK_THAT(residual, WithinAbs(predicted, 1e-5));
  }
}
