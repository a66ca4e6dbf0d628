#include "trajectory/controller.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <cuda/stream_ref>
#include <optional>
#include <stdexcept>

#include <residua/batched.cuh>
#include <residua/dual_vector.hpp>

#include "support/cuda_handles.hpp"
#include "trajectory/phases.hpp"
#include "trajectory/processor.cuh"

namespace trajectory {
namespace {

using batch_solver = residua::batched::solver<real, state_size>;

// The clock's readings around each step's solve, in nanoseconds.
struct solve_clock {
  cuda::std::span<std::int64_t> before, after;
};

// On a GPU the host only launches a graph for each step: it copies nothing and waits for nothing.
template <class Processor>
void close_the_loop(const Processor& processor, batch_solver& solver, const batch_view& batch,
                    const solve_clock& clock, const controller_options& options) {
  const residua::batched::systems<real> systems{
      .S = batch.S, .b = batch.b, .x = batch.lambda, .results = batch.solves, .guess = batch.guess};

  const auto control_step = [&](bool keeps_factor) {
    processor.run(linearise{}, batch);
    processor.run(form_system{}, batch);
    processor.note_time(clock.before, batch);
    if (keeps_factor) {
      solver.solve_with_kept_factors(systems, options.stop, processor.stream);
    } else {
      solver.solve(systems, options.stop, processor.stream);
    }
    processor.note_time(clock.after, batch);
    processor.run(improve{}, batch);
    processor.run(advance{}, batch);
    processor.count_step(batch);
  };
  const auto full_step = processor.record([&] { control_step(false); });
  std::optional<typename Processor::recording> kept_step;
  if (options.strategy == strategy::kept_factor) kept_step = processor.record([&] { control_step(true); });

  const auto fly_for = [&](int steps) {
    processor.run(initialise{}, batch);
    for (int step = 0; step < steps; ++step) {
      const bool keeps_factor = kept_step && step % factor_lifetime != 0;
      (keeps_factor ? *kept_step : full_step)();
    }
  };
  fly_for(std::min(options.steps, 2));  // A rehearsal, so that no first launch is among the times.
  fly_for(options.steps);
}

template <class Processor>
run fly_on(const Processor& processor, std::span<const task> task_list, const controller_options& options) {
  using residua::batched::method;
  const residua::batched::shape shape{.state_size = state_size,
                                      .knots = static_cast<std::uint32_t>(options.knots),
                                      .batch = task_list.size()};
  batch_solver solver(shape,
                      {.backend = options.backend,
                       .method = options.strategy == strategy::warm_pcg ? method::pcg : method::cholesky,
                       .keep_factors = options.strategy == strategy::kept_factor});

  const auto steps = static_cast<std::size_t>(options.steps);
  const residua::dual_vector<task> tasks(task_list);
  residua::dual_vector<int> step(1);
  residua::dual_vector<knot> knots(shape.batch * shape.knots);
  residua::dual_vector<real> S(shape.batch * shape.matrix_elements());
  residua::dual_vector<real> b(shape.batch * shape.unknowns()), lambda(b.size()), guess(b.size());
  residua::dual_vector<residua::solve_result<real>> solves(shape.batch);
  residua::dual_vector<sample> samples(shape.batch * steps);
  residua::dual_vector<std::int64_t> before(steps), after(steps);

  // These guards are temporaries, so they are held from before the capture until after the last launch.
  const auto side = processor.side();
  close_the_loop(processor, solver,
                 {.knot_count = options.knots,
                  .step_count = options.steps,
                  .tasks = tasks.read(side).span(),
                  .step = step.overwrite(side).span(),
                  .knots = knots.overwrite(side).span(),
                  .S = S.overwrite(side).span(),
                  .b = b.overwrite(side).span(),
                  .lambda = lambda.overwrite(side).span(),
                  .guess = guess.overwrite(side).span(),
                  .solves = solves.overwrite(side).span(),
                  .samples = samples.overwrite(side).span()},
                 {.before = before.overwrite(side).span(), .after = after.overwrite(side).span()}, options);

  run flown{.strategy = options.strategy, .solver_path = std::string(solver.path_name())};
  const auto log = samples.read(residua::host);
  for (std::size_t problem = 0; problem < shape.batch; ++problem) {
    const auto own = log.slice(problem * steps, steps);
    flown.flights.push_back({task_list[problem], {own.data(), own.data() + steps}});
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
