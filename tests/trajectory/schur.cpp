// The Schur system against the optimality conditions that it stands for.
#include "trajectory/schur.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <cmath>
#include <cstddef>
#include <random>
#include <vector>

#include "trajectory/scenario.hpp"

using Catch::Matchers::WithinAbs;
using namespace trajectory;

namespace {

// The system of a plan far from the optimum, and the step that a random lambda gives.
struct random_system {
  static constexpr int count = 9;
  static constexpr int unknowns = count * state_size;

  std::vector<knot> knots = std::vector<knot>(count);
  std::vector<real> strips = std::vector<real>(std::size_t{unknowns} * strip_width, NAN);
  std::vector<real> b = std::vector<real>(unknowns, NAN);
  std::vector<real> lambda = std::vector<real>(unknowns);

  explicit random_system(unsigned seed) {
    std::mt19937 random(seed);
    std::uniform_real_distribution<real> uniform(-0.3F, 0.3F);
    for (int k = 0; k < count; ++k) {
      knot& here = knots[k];
      here.target = target_at(thrown_quadrotors(3)[1], k);
      for (int i = 0; i < state_size; ++i) here.z.x[i] = here.target[i] + uniform(random);
      for (int i = 0; i < control_size; ++i) here.z.u[i] = quadrotor::hover_control(i) + uniform(random);
      for (int column = 0; column < quadrotor::model_columns; ++column) {
        quadrotor::linearise(here.model, column, here.z.x, here.z.u, control_period);
      }
    }
    for (real& entry : lambda) entry = 10 * uniform(random);
    for (int row = 0; row < unknowns; ++row) {
      form_row(&strips[row * strip_width], knots, row / state_size, row % state_size);
      b[row] = right_side(knots, row / state_size, row % state_size);
    }
    for (int k = 0; k < count; ++k) knots[k].improved = recover_stage(knots, k, lambda.data());
  }

  [[nodiscard]] double S(int row, int column) const {
    const int in_strip = column - (row / state_size - 1) * state_size;
    return in_strip >= 0 && in_strip < strip_width ? strips[row * strip_width + in_strip] : 0;
  }

  // x_k[i], as the measurement or the linear model of the knot before has it after the step.
  [[nodiscard]] double predicted(int k, int i) const {
    if (k == 0) return knots[0].z.x[i];
    const knot& before = knots[k - 1];
    double sum = before.model.next[i];
    for (int j = 0; j < state_size; ++j)
      sum += double{before.model.A[i][j]} * (before.improved.x[j] - before.z.x[j]);
    for (int j = 0; j < control_size; ++j)
      sum += double{before.model.B[i][j]} * (before.improved.u[j] - before.z.u[j]);
    return sum;
  }
};

}  // namespace

TEST_CASE("S is exactly symmetric") {
  const random_system system(1);
  for (int i = 0; i < random_system::unknowns; ++i) {
    for (int j = 0; j < i; ++j) REQUIRE(system.S(i, j) == system.S(j, i));
  }
}

TEST_CASE("b - S lambda is the defect that the linear model predicts after the step") {
  const random_system system(2);
  for (int row = 0; row < random_system::unknowns; ++row) {
    const int k = row / state_size, i = row % state_size;
    double residual = system.b[row];
    for (int column = 0; column < random_system::unknowns; ++column) {
      residual -= system.S(row, column) * system.lambda[column];
    }
    CAPTURE(k, i);
    CHECK_THAT(residual, WithinAbs(system.knots[k].improved.x[i] - system.predicted(k, i), 1e-5));
  }
}
