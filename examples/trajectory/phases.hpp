// The planner's work on a whole batch, cut into phases whose items are independent: a GPU runs each phase as
// one kernel with a thread an item, and a CPU as one loop.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cuda/std/span>

#include <residua/core/annotations.hpp>
#include <residua/core/solve_result.hpp>

#include "trajectory/schur.hpp"
#include "trajectory/sqp.hpp"

namespace trajectory {

/// The memory of a batch, all on one side. The problem is the outermost axis of every array.
struct batch_view {
  trajectory::horizon horizon;
  int max_steps;
  cuda::std::span<const task> tasks;
  cuda::std::span<knot> knots;
  cuda::std::span<real> S, b, dlambda;
  cuda::std::span<residua::solve_result<real>> solves;
  cuda::std::span<std::uint8_t>
      finished;  ///< The solver's skip mask: nonzero unless the outcome is `running`.
  cuda::std::span<outcome> outcomes;

  [[nodiscard]] RESIDUA_HOST_DEVICE std::size_t knot_index(std::size_t problem, int k) const {
    return problem * horizon.knots + k;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE iterate iterate_of(std::size_t problem) const {
    return {horizon, &tasks[problem], knots.subspan(knot_index(problem, 0), horizon.knots)};
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE const real* dlambda_of(std::size_t problem) const {
    return &dlambda[knot_index(problem, 0) * state_size];
  }
};

/// In the order in which they run. The linear solve comes between `form_system` and `recover_step`.
enum class phase : std::uint8_t { initialise, linearise, assess, form_system, recover_step, take_step };

/// Phases that look at a whole trajectory have an item a problem; the others have an item a knot.
RESIDUA_HOST_DEVICE int items_per_problem(phase current, const horizon& grid) {
  return current == phase::assess || current == phase::take_step ? 1 : grid.knots;
}

RESIDUA_HOST_DEVICE std::size_t item_count(phase current, const batch_view& batch) {
  return batch.tasks.size() * items_per_problem(current, batch.horizon);
}

/// Does one item of a phase, unless its problem has finished.
template <phase Phase>
RESIDUA_HOST_DEVICE void run_item(const batch_view& batch, std::size_t item) {
  const std::size_t per_problem = items_per_problem(Phase, batch.horizon);
  const std::size_t problem = item / per_problem;
  [[maybe_unused]] const auto k = static_cast<int>(item % per_problem);
  if (batch.finished[problem] != 0) return;
  const iterate current = batch.iterate_of(problem);

  if constexpr (Phase == phase::initialise) {
    initialise_knot(current, k);
  } else if constexpr (Phase == phase::linearise) {
    linearise_knot(current, k);
  } else if constexpr (Phase == phase::form_system) {
    form_strip(&batch.S[item * strip_size], current, k);
    form_right_side(&batch.b[item * state_size], current, k);
  } else if constexpr (Phase == phase::recover_step) {
    recover_step(current, k, batch.dlambda_of(problem));
  } else {
    outcome& progress = batch.outcomes[problem];
    if constexpr (Phase == phase::assess) {
      assess(progress, current, batch.max_steps);
    } else {
      take_step(progress, current, batch.dlambda_of(problem), batch.solves[problem]);
    }
    batch.finished[problem] = progress.status == plan_status::running ? 0 : 1;
  }
}

}  // namespace trajectory
