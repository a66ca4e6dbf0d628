#include "trajectory/planner.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cuda/stream_ref>
#include <stdexcept>

#include <residua/batched.cuh>
#include <residua/dual_vector.hpp>

#include "support/cuda_handles.hpp"
#include "trajectory/phases.hpp"

namespace trajectory {
namespace {

using batch_solver = residua::batched::solver<real, state_size>;

// An inexact Newton method needs only a few digits of each step. The next step corrects the rest.
constexpr residua::stop_rule<real> step_accuracy{.relative = 1e-3F};

template <phase Phase>
__global__ void phase_kernel(batch_view batch) {
  const std::size_t item = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (item < item_count(Phase, batch)) run_item<Phase>(batch, item);
}

template <phase Phase>
void run_phase(cuda::stream_ref stream, const batch_view& batch) {
  constexpr unsigned threads = 64;
  const auto blocks = static_cast<unsigned>((item_count(Phase, batch) + threads - 1) / threads);
  phase_kernel<Phase><<<blocks, threads, 0, stream.get()>>>(batch);
  residua::check_cuda(cudaGetLastError(), "launching a phase of the planner");
}

template <phase Phase>
void run_phase(residua::host_t /*side*/, const batch_view& batch) {
  for (std::size_t item = 0; item < item_count(Phase, batch); ++item) run_item<Phase>(batch, item);
}

residua::batched::systems<real> systems_of(const batch_view& batch) {
  return {.S = batch.S, .b = batch.b, .x = batch.dlambda, .results = batch.solves, .skip = batch.finished};
}

void solve_systems(cuda::stream_ref stream, const batch_view& batch, batch_solver& solver) {
  solver.solve(systems_of(batch), step_accuracy, stream);
}

void solve_systems(residua::host_t /*side*/, const batch_view& batch, batch_solver& solver) {
  solver.solve(systems_of(batch), step_accuracy);
}

// Copies the outcomes into the flights, and returns whether any problem is still running.
bool record_progress(std::vector<flight>& flights, const residua::dual_vector<outcome>& outcomes) {
  const auto latest = outcomes.read(residua::host);
  for (std::size_t problem = 0; problem < flights.size(); ++problem) {
    flights[problem].outcome = latest[problem];
    flights[problem].defects.resize(latest[problem].steps + 1, latest[problem].defect);
  }
  return std::ranges::any_of(latest, [](const outcome& each) { return each.status == plan_status::running; });
}

void record_stages(std::vector<flight>& flights, const residua::dual_vector<knot>& knots) {
  const auto final_knots = knots.read(residua::host);
  const std::size_t per_flight = knots.size() / flights.size();
  for (std::size_t problem = 0; problem < flights.size(); ++problem) {
    for (const knot& each : final_knots.slice(problem * per_flight, per_flight)) {
      flights[problem].stages.push_back(each.z);
    }
  }
}

// `side` is `residua::host` or a stream, and selects both the memory and the processor. On a GPU, only the
// outcomes come back between steps.
template <class Side>
plan optimise(Side side, std::span<const task> task_list, const planner_options& options) {
  const residua::batched::shape shape{.state_size = state_size,
                                      .knots = static_cast<std::uint32_t>(options.horizon.knots),
                                      .batch = task_list.size()};
  batch_solver solver(shape, {.backend = options.backend});

  const residua::dual_vector<task> tasks(task_list);
  residua::dual_vector<knot> knots(shape.batch * shape.knots);
  residua::dual_vector<real> S(shape.batch * shape.matrix_elements());
  residua::dual_vector<real> b(shape.batch * shape.unknowns());
  residua::dual_vector<real> dlambda(b.size());
  residua::dual_vector<residua::solve_result<real>> solves(shape.batch);
  residua::dual_vector<std::uint8_t> finished(shape.batch, std::uint8_t{0});
  residua::dual_vector<outcome> outcomes(shape.batch, outcome{});

  plan result{.horizon = options.horizon, .solver_path = std::string(solver.path_name())};
  for (const task& each : task_list) result.flights.push_back({.task = each});

  const auto iterate_once = [&](bool first, const batch_view& batch) {
    if (first) {
      run_phase<phase::initialise>(side, batch);
    } else {
      run_phase<phase::form_system>(side, batch);
      solve_systems(side, batch, solver);
      run_phase<phase::recover_step>(side, batch);
      run_phase<phase::take_step>(side, batch);
    }
    run_phase<phase::linearise>(side, batch);
    run_phase<phase::assess>(side, batch);
  };

  for (bool first = true; first || record_progress(result.flights, outcomes); first = false) {
    // These guards are temporaries, so they are held until the call returns and cover all that it enqueues.
    iterate_once(first, {.horizon = options.horizon,
                         .max_steps = options.max_steps,
                         .tasks = tasks.read(side).span(),
                         .knots = (first ? knots.overwrite(side) : knots.modify(side)).span(),
                         .S = S.overwrite(side).span(),
                         .b = b.overwrite(side).span(),
                         .dlambda = dlambda.overwrite(side).span(),
                         .solves = solves.overwrite(side).span(),
                         .finished = finished.modify(side).span(),
                         .outcomes = outcomes.modify(side).span()});
  }
  record_stages(result.flights, knots);
  return result;
}

}  // namespace

plan make_plan(std::span<const task> tasks, const planner_options& options) {
  if (tasks.empty()) throw std::invalid_argument("a plan needs at least one task");
  if (options.horizon.knots < 2 || !(options.horizon.seconds > 0)) {
    throw std::invalid_argument("a horizon needs at least two knots and a positive duration");
  }
  if (options.backend == residua::backend::cpu) return optimise(residua::host, tasks, options);
  const support::owned_stream stream = support::make_stream(options.backend);
  return optimise(cuda::stream_ref{stream.get()}, tasks, options);
}

}  // namespace trajectory
