// The work around each solve, cut into phases whose items are independent: a GPU runs each phase as one
// kernel with a thread an item, and a CPU as one loop. No item reads what another of its phase writes.
//
// The controller is a real-time iteration. For each measurement it makes one Gauss-Newton step: it linearises
// the dynamics about its last plan, and the solution of that QP is the new plan.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cuda/std/array>
#include <cuda/std/span>

#include <residua/control.hpp>

#include "trajectory/plant.hpp"
#include "trajectory/problem.hpp"
#include "trajectory/sample.hpp"

namespace trajectory {

/// The memory of a batch, all on one side. The names are those of <residua/control.hpp>.
struct batch_view {
  std::size_t quadrotors;
  std::uint32_t knots;
  std::size_t steps;
  bool shifts_multipliers;
  cuda::std::span<const task> tasks;
  cuda::std::span<const real> Q, R, r, u_min, u_max;  ///< One of each, for all knots and quadrotors.
  cuda::std::span<real> A, B, c, q, x0;               ///< A and B are column-major.
  cuda::std::span<real> x, u, multipliers;            ///< The plan.
  cuda::std::span<residua::control::result<real>> results;
  cuda::std::span<int> step;  ///< Each quadrotor's. It is in memory so that the same graph serves every step.
  cuda::std::span<sample> samples;

  /// Which vector of q or x belongs to knot k.
  [[nodiscard]] RESIDUA_HOST_DEVICE std::size_t knot(std::size_t member, int k) const {
    return member * knots + k;
  }
  /// Likewise for the arrays that the last knot has no part in.
  [[nodiscard]] RESIDUA_HOST_DEVICE std::size_t stage(std::size_t member, int k) const {
    return member * stages() + k;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE int stages() const { return static_cast<int>(knots) - 1; }
};

/// One of the vectors of that size which an array holds in a row.
template <std::size_t Size>
RESIDUA_HOST_DEVICE cuda::std::array<real, Size> load(cuda::std::span<real> array, std::size_t index) {
  cuda::std::array<real, Size> vector{};
  for (std::size_t i = 0; i < Size; ++i) vector[i] = array[index * Size + i];
  return vector;
}

template <std::size_t Size>
RESIDUA_HOST_DEVICE void store(cuda::std::span<real> array, std::size_t index,
                               const cuda::std::array<real, Size>& vector) {
  for (std::size_t i = 0; i < Size; ++i) array[index * Size + i] = vector[i];
}

/// As if a step had gone before the first, and had planned to hover along the track. An item is a quadrotor.
struct initialise {
  static std::size_t items(const batch_view& batch) { return batch.quadrotors; }

  static RESIDUA_HOST_DEVICE void run(const batch_view& batch, std::size_t member) {
    constexpr real hover = quadrotor::hover_thrust;
    const task& given = batch.tasks[member];
    for (int k = 0; k <= batch.stages(); ++k) {
      store(batch.x, batch.knot(member, k), target_at(given, k - 1));
      store(batch.q, batch.knot(member, k), state<>{});  // It stays so at knot 0, whose x is no unknown.
    }
    for (int k = 0; k < batch.stages(); ++k) {
      store(batch.u, batch.stage(member, k), thrusts<>{hover, hover, hover, hover});
      store(batch.multipliers, batch.stage(member, k), thrusts<>{});
    }
    store(batch.x0, member, given.start);
    batch.step[member] = 0;
  }
};

/// Poses the QP. An item is a column of one stage's [A B c].
struct linearise {
  static std::size_t items(const batch_view& batch) {
    return batch.quadrotors * batch.stages() * quadrotor::model_columns;
  }

  static RESIDUA_HOST_DEVICE void run(const batch_view& batch, std::size_t item) {
    const std::size_t stage = item / quadrotor::model_columns, member = stage / batch.stages();
    const auto column = static_cast<int>(item % quadrotor::model_columns);
    const auto k = static_cast<int>(stage % batch.stages());

    // The plan is one period old, so what is now knot k was its knot k + 1. Its last thrusts serve twice.
    const state<> x =
        k == 0 ? load<state_size>(batch.x0, member) : load<state_size>(batch.x, batch.knot(member, k + 1));
    const thrusts<> u = load<rotors>(batch.u, k + 1 < batch.stages() ? stage + 1 : stage);

    const state<> entries = quadrotor::model_column(column, x, u, control_period);
    if (column < state_size) {
      store(batch.A, stage * state_size + column, entries);
    } else if (column < state_size + rotors) {
      store(batch.B, stage * rotors + (column - state_size), entries);
    } else {
      store(batch.c, stage, entries);
      state<> q = target_at(batch.tasks[member], batch.step[member] + k + 1);
      for (int i = 0; i < state_size; ++i) q[i] *= -state_weight(i);  // q = -Q target
      store(batch.q, batch.knot(member, k + 1), q);
    }
  }
};

/// Applies the plan's first thrusts for one period, and measures the outcome. Whatever a solve's status, they
/// are finite and within their limits. An item is a quadrotor.
struct advance {
  static std::size_t items(const batch_view& batch) { return batch.quadrotors; }

  static RESIDUA_HOST_DEVICE void run(const batch_view& batch, std::size_t member) {
    const task& given = batch.tasks[member];
    const int step = batch.step[member]++;
    const state<> x = load<state_size>(batch.x0, member);
    const thrusts<> u = load<rotors>(batch.u, batch.stage(member, 0));
    const residua::control::result<real> solved = batch.results[member];

    batch.samples[member * batch.steps + step] = {x, target_at(given, step), u, solved.status,
                                                  solved.iterations};
    store(batch.x0, member, simulate(given, step, x, u));
    for (int k = 1; batch.shifts_multipliers && k < batch.stages(); ++k)
      store(batch.multipliers, batch.stage(member, k - 1),
            load<rotors>(batch.multipliers, batch.stage(member, k)));
  }
};

}  // namespace trajectory
