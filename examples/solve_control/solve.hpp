// The timed solve.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <cuda/stream_ref>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <residua/control.hpp>
#include <residua/dual_vector.hpp>

#include "solve_control/format.hpp"
#include "solve_control/options.hpp"
#include "solve_control/problem.hpp"
#include "support/cuda_handles.hpp"
#include "support/precompiled/control_solvers.hpp"
#include "support/timing.hpp"

namespace solve_control {

struct solution {
  array_set arrays;  // Those of `output_arrays`.
  std::vector<residua::control::result<double>> results;
  std::string explanation;
  double solve_us = 0;
};

// Where arrays lie, end to end, in one vector.
class packing {
 public:
  void add(const std::string& name, std::size_t count, bool is_shared = false) {
    parts_.emplace(name, part{size_, count, is_shared});
    size_ += count;
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  // Empty for an array that was not added.
  template <class T>
  [[nodiscard]] std::span<T> span(T* whole, const std::string& name) const {
    const auto found = parts_.find(name);
    return found == parts_.end() ? std::span<T>()
                                 : std::span(whole + found->second.first, found->second.count);
  }

  template <class T>
  [[nodiscard]] residua::control::view<T> view(T* whole, const std::string& name) const {
    const bool is_shared = parts_.contains(name) && parts_.at(name).is_shared;
    return {span(whole, name), {.batch = is_shared ? 0 : residua::control::strides::dense}};
  }

 private:
  struct part {
    std::size_t first;
    std::size_t count;
    bool is_shared;
  };

  std::map<std::string, part> parts_;
  std::size_t size_ = 0;
};

// Repeats an array that is shared until it fills its place. The place of an absent one is zero.
template <class T>
residua::dual_vector<T> pack(const packing& places, const array_set& arrays) {
  residua::dual_vector<T> packed(places.size(), T{0});
  const auto whole = packed.modify(residua::host);
  for (const auto& [name, each] : arrays) {
    const std::span<T> place = places.span(whole.begin(), name);
    for (std::size_t first = 0; first < place.size(); first += each.values.size())
      std::ranges::transform(each.values, &place[first], [](double value) { return static_cast<T>(value); });
  }
  return packed;
}

// A budget, which `--tol 0` asks for, ends early once the default tolerance is met.
template <class T>
residua::control::settings<T> settings_of(const options& chosen, bool warm_start) {
  residua::control::settings<T> settings{.regularisation = static_cast<T>(chosen.regularisation),
                                         .warm_start = warm_start};
  if (chosen.common.tolerance && !chosen.common.fixed_budget())
    settings.tolerance = support::make_stop_rule<T>(chosen.common).relative;
  settings.max_iterations = chosen.common.max_iterations.value_or(settings.max_iterations);
  return settings;
}

template <class T>
residua::control::problem<T> problem_in(const packing& places, const T* whole) {
  const auto in = [&](const char* name) { return places.view(whole, name); };
  return {.A = in("A"),
          .B = in("B"),
          .c = in("c"),
          .Q = in("Q"),
          .R = in("R"),
          .M = in("M"),
          .q = in("q"),
          .r = in("r"),
          .x0 = in("x0")};
}

template <class T>
residua::control::limits<T> limits_in(const packing& places, const T* whole, bool has_terminal_rows) {
  const auto in = [&](const char* name) { return places.view(whole, name); };
  return {.u_min = in("u_min"),
          .u_max = in("u_max"),
          .x_min = in("x_min"),
          .x_max = in("x_max"),
          .C = in("C"),
          .D = in("D"),
          .g_min = in("g_min"),
          .g_max = in("g_max"),
          .x_l1 = in("x_l1"),
          .x_l2 = in("x_l2"),
          .g_l1 = in("g_l1"),
          .g_l2 = in("g_l2"),
          .has_terminal_rows = has_terminal_rows};
}

template <class T>
residua::control::solution<T> solution_in(const packing& places, T* whole) {
  const auto in = [&](const char* name) { return places.view(whole, name); };
  return {.x = in("x"),
          .u = in("u"),
          .costate = in("costate"),
          .K = in("K"),
          .u_multipliers = in("u_multipliers"),
          .x_multipliers = in("x_multipliers"),
          .g_multipliers = in("g_multipliers")};
}

// Solves at least `--repeat` times, in float or double. An empty `guess` is a cold start.
template <class T>
solution solve(const problem& given, const array_set& guess, const options& chosen,
               residua::backend backend) {
  namespace control = residua::control;
  const bool on_gpu = backend == residua::backend::gpu;
  const support::owned_stream owned_stream = support::make_stream(backend);
  const cuda::stream_ref stream{owned_stream.get()};
  const control::shape shape = given.size.for_solver();
  const control::options planned{.segments = chosen.segments};
  control::solver<T> solver = on_gpu
                                  ? control::solver<T>(shape, residua::on_device{.stream = stream}, planned)
                                  : control::solver<T>(shape, residua::on_host{}, planned);

  solution solved;
  solved.explanation = solver.explain();
  const bool warm_start = !guess.empty() && given.has_limits();
  packing input_places;
  packing output_places;
  packing start_places;  // Like the end of the outputs, where their multipliers are.
  for (const auto& [name, each] : given.arrays) input_places.add(name, each.values.size(), each.is_shared);
  for (const array_format& format : output_arrays) {
    const std::size_t count = shape.batch * product(given.size.of(format));
    solved.arrays[format.name].shape = given.size.of(format);
    output_places.add(format.name, count);
    if (warm_start && is_multiplier(format)) start_places.add(format.name, count);
  }
  if (shape.batch == 0) return solved;

  const residua::dual_vector<T> inputs = pack<T>(input_places, given.arrays);
  const residua::dual_vector<T> start = pack<T>(start_places, guess);
  residua::dual_vector<T> outputs(output_places.size());
  residua::dual_vector<control::result<T>> results(shape.batch);

  // The guards are taken before the timing starts, so no transfer is timed.
  const auto run_on = [&](auto side) {
    const auto inputs_in = inputs.read(side);
    const auto start_in = start.read(side);
    const auto outputs_out = outputs.overwrite(side);
    const auto results_out = results.overwrite(side);
    const auto costs = problem_in(input_places, inputs_in.span().data());
    const auto limits = limits_in(input_places, inputs_in.span().data(), given.size.has_terminal_rows());
    const auto written = solution_in(output_places, outputs_out.span().data());
    const auto outcomes = results_out.span();
    const control::batch_settings<T> settings{.common = settings_of<T>(chosen, warm_start)};
    const T* const guessed = start_in.span().data();
    T* const multipliers = outputs_out.span().last(start.size()).data();

    solved.solve_us =
        support::median_microseconds(backend, stream.get(), chosen.common.repeat, "Solving", [&] {
          // A solve replaces the multipliers that it starts from, and every run must have the same start.
          if (warm_start && on_gpu) {
            residua::check_cuda(cudaMemcpyAsync(multipliers, guessed, start.size() * sizeof(T),
                                                cudaMemcpyDeviceToDevice, stream.get()),
                                "copying the guess");
          } else if (warm_start) {
            std::copy_n(guessed, start.size(), multipliers);
          }
          solver.solve(costs, limits, written, outcomes, settings, stream);
        });
  };
  if (on_gpu) {
    run_on(stream);
  } else {
    run_on(residua::host);
  }

  const auto on_host = outputs.read(residua::host);
  for (auto& [name, each] : solved.arrays) {
    const std::span<const T> place = output_places.span(on_host.begin(), name);
    each.values.assign(place.begin(), place.end());
  }
  for (const auto& [status, iterations, knot, cost, residual, violation] : results.read(residua::host))
    solved.results.push_back({status, iterations, knot, cost, residual, violation});
  return solved;
}

}  // namespace solve_control
