#include "trajectory/controller.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <stdexcept>
#include <string>
#include <vector>

#include <residua/dual_vector.hpp>

#include "support/cuda_handles.hpp"
#include "trajectory/phases.hpp"
#include "trajectory/processor.cuh"
#include "trajectory/solver.hpp"

namespace trajectory {
namespace {

namespace control = residua::control;

// The clock's readings around each step's solve, in nanoseconds.
struct solve_clock {
  cuda::std::span<std::int64_t> before, after;
};

// On a GPU the host only launches a graph for each step: it copies nothing and waits for nothing until the
// flight is over. Returns the solver's explanation.
template <class Processor>
std::string close_the_loop(const Processor& processor, const batch_view& batch, const solve_clock& clock,
                           const controller_options& options) {
  const control::settings<float> settings{.max_iterations = options.max_iterations,
                                          .warm_start = options.strategy != strategy::cold};

  // Views take the arrays as they are. A stride of 0 shares one matrix among all knots and quadrotors.
  constexpr control::strides by_columns{.row = 1, .column = 12}, shared{.batch = 0, .knot = 0};
  const control::view<const float> A{batch.A, by_columns}, B{batch.B, by_columns};
  const control::view<const float> Q{batch.Q, shared}, R{batch.R, shared}, r{batch.r, shared};
  const control::problem<float> problem{
      .A = A, .B = B, .c = batch.c, .Q = Q, .R = R, .q = batch.q, .r = r, .x0 = batch.x0};
  const control::limits<float> limits{.u_min = {batch.u_min, shared}, .u_max = {batch.u_max, shared}};
  const control::solution<float> plan{.x = batch.x, .u = batch.u, .u_multipliers = batch.multipliers};

  control::solver<float, 12, 4> solver({.knots = batch.knots, .batch = batch.quadrotors}, processor.side());
  const auto control_step = processor.record([&] {  // On a GPU, this captures a CUDA graph.
    processor.run(linearise{}, batch);
    processor.note_time(clock.before, batch);
    solver.solve_async(problem, limits, plan, batch.results, {settings});
    processor.note_time(clock.after, batch);
    processor.run(advance{}, batch);
  });

  const auto fly_for = [&](int steps) {
    processor.run(initialise{}, batch);
    for (int step = 0; step < steps; ++step) control_step();
  };
  fly_for(std::min(options.steps, 2));  // A rehearsal, so that no first launch is among the times.
  fly_for(options.steps);
  processor.wait();  // The solver must outlive the launches.
  return solver.explain();
}

std::vector<real> diagonal_matrix(std::size_t size, const auto& entry) {
  std::vector<real> matrix(size * size);
  for (std::size_t i = 0; i < size; ++i) matrix[i * size + i] = entry(static_cast<int>(i));
  return matrix;
}

template <class Processor>
run fly_on(const Processor& processor, std::span<const task> task_list, const controller_options& options) {
  using residua::dual_vector;
  constexpr std::size_t n = state_size, m = rotors;
  const std::size_t quadrotors = task_list.size(), steps = options.steps;
  const std::size_t knots = quadrotors * options.knots, stages = knots - quadrotors;

  const dual_vector<task> tasks(task_list);
  const dual_vector<real> Q(diagonal_matrix(n, [](int i) { return state_weight(i); }));
  const dual_vector<real> R(diagonal_matrix(m, [](int /*i*/) { return thrust_weight; }));
  const dual_vector<real> r(m, -thrust_weight * quadrotor::hover_thrust);
  const dual_vector<real> u_min(m, quadrotor::least_thrust), u_max(m, quadrotor::most_thrust);
  dual_vector<real> A(stages * n * n), B(stages * n * m), c(stages * n), q(knots * n), x0(quadrotors * n);
  dual_vector<real> x(knots * n), u(stages * m), multipliers(stages * m);
  dual_vector<control::result<real>> results(quadrotors);
  dual_vector<int> step(quadrotors);
  dual_vector<sample> samples(quadrotors * steps);
  dual_vector<std::int64_t> before(steps), after(steps);

  // These guards are temporaries, so they are held from before the capture until after the last launch.
  const auto side = processor.side();
  run flown{.strategy = options.strategy,
            .explanation = close_the_loop(
                processor,
                {.quadrotors = quadrotors,
                 .knots = static_cast<std::uint32_t>(options.knots),
                 .steps = steps,
                 .shifts_multipliers = options.strategy == strategy::shifted,
                 .tasks = tasks.read(side).span(),
                 .Q = Q.read(side).span(),
                 .R = R.read(side).span(),
                 .r = r.read(side).span(),
                 .u_min = u_min.read(side).span(),
                 .u_max = u_max.read(side).span(),
                 .A = A.overwrite(side).span(),
                 .B = B.overwrite(side).span(),
                 .c = c.overwrite(side).span(),
                 .q = q.overwrite(side).span(),
                 .x0 = x0.overwrite(side).span(),
                 .x = x.overwrite(side).span(),
                 .u = u.overwrite(side).span(),
                 .multipliers = multipliers.overwrite(side).span(),
                 .results = results.overwrite(side).span(),
                 .step = step.overwrite(side).span(),
                 .samples = samples.overwrite(side).span()},
                {.before = before.overwrite(side).span(), .after = after.overwrite(side).span()}, options)};

  const auto log = samples.read(residua::host);
  for (std::size_t member = 0; member < quadrotors; ++member) {
    const auto own = log.slice(member * steps, steps);
    flown.flights.push_back({task_list[member], {own.data(), own.data() + steps}});
  }
  const auto starts = before.read(residua::host), ends = after.read(residua::host);
  for (std::size_t i = 0; i < steps; ++i)
    flown.solve_us.push_back(static_cast<double>(ends[i] - starts[i]) / 1e3);
  return flown;
}

}  // namespace

run fly(std::span<const task> tasks, const controller_options& options) {
  if (tasks.empty()) throw std::invalid_argument("a run needs at least one task");
  if (options.knots < 2 || options.steps < 1)
    throw std::invalid_argument("a run needs at least two knots and one step");
  if (options.backend == residua::backend::cpu) return fly_on(cpu_processor{}, tasks, options);
  const support::owned_stream stream = support::make_stream(options.backend);
  return fly_on(gpu_processor{stream.get()}, tasks, options);
}

}  // namespace trajectory
