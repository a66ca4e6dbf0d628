// The timed solve.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <cuda/stream_ref>
#include <vector>

#include <residua/dual_vector.hpp>
#include <residua/sparse.hpp>

#include "solve_sparse/options.hpp"
#include "solve_sparse/outcome.hpp"
#include "solve_sparse/problem.hpp"
#include "support/cuda_handles.hpp"
#include "support/precompiled/sparse_plan.hpp"
#include "support/timing.hpp"

namespace solve_sparse {

template <class Wide>
struct solution : outcome {
  solve_sparse::columns<Wide> x;
};

// Each gated step costs time, whether or not it is needed, and one of multigrid has dozens of kernels.
// The graph repeats an enqueued preconditioner for each of `count` columns, so they share its room.
inline std::uint32_t capacity_for(std::uint32_t limit, const options& chosen, std::size_t count) {
  const bool uses_amg = chosen.uses(sparse_preconditioner::amg);
  const bool enqueues =
      uses_amg || chosen.uses(sparse_preconditioner::block_jacobi) || chosen.has_null_space();
  const auto room = static_cast<std::uint32_t>(residua::on_device::max_capacity / (enqueues ? count : 1));
  const std::uint32_t usual = std::min(uses_amg ? 256U : 2048U, room);
  return std::clamp(limit, 1U, chosen.common.max_iterations ? residua::on_device::max_capacity : usual);
}

// The residuals to keep of each of `count` columns.
inline std::size_t history_length(const options& chosen, std::uint32_t limit, std::size_t count) {
  constexpr std::size_t longest_history = 1'000'000;  // Of all columns together.
  return chosen.history_path.empty() ? 0 : std::min<std::size_t>(limit, longest_history / count) + 1;
}

// Where the solve runs, and the vectors that it has there.
template <class T>
struct operands {
  residua::backend backend;
  cudaStream_t stream;
  std::size_t count;
  cuda::std::span<const T> b;
  cuda::std::span<const T> guess;
  cuda::std::span<T> x;

  void start_from_guess() const {
    if (backend == residua::backend::cpu) {
      std::ranges::copy(guess, x.begin());
    } else if (!guess.empty()) {
      residua::check_cuda(
          cudaMemcpyAsync(x.data(), guess.data(), guess.size_bytes(), cudaMemcpyDeviceToDevice, stream),
          "copying the guess");
    }
  }
};

// Builds the preconditioner at least `--repeat` times, and solves as often.
template <class T>
outcome run_plan(support::sparse_plan<T>& plan, const operands<T>& at, const options& chosen,
                 residua::stop_rule<residua::real_t<T>> stop) {
  constexpr const char* building = "Building the preconditioner";
  const int runs = chosen.common.repeat;
  outcome ended{.columns = {}, .backend = at.backend};
  if (chosen.uses(sparse_preconditioner::amg)) {
    // It allocates and waits, so on either side the host's clock times it.
    ended.setup_us = support::median_microseconds(residua::backend::cpu, nullptr, runs, building,
                                                  [&] { plan.build_preconditioner(); });
  }
  plan.compile(at.count);
  const support::sparse_summary summary = plan.summary();
  if (chosen.uses(sparse_preconditioner::jacobi) || chosen.uses(sparse_preconditioner::block_jacobi)) {
    ended.setup_us = support::median_microseconds(at.backend, at.stream, runs, building,
                                                  [&] { plan.refresh_preconditioner(); });
  }
  ended.lowering = summary.lowering;
  ended.explanation = summary.explanation;
  ended.warning = summary.warning;

  const std::uint32_t limit = stop.max_iterations;
  stop.max_iterations = std::min(limit, summary.capacity);
  const auto launch = [&] {
    at.start_from_guess();
    plan.start(at.b, at.x, stop,
               {.start = at.guess.empty() ? residua::start::from_zero : residua::start::from_x}, {});
  };
  // A persistent solve is one node. The others are too costly to copy, with WHILE nodes or thousands of
  // steps.
  const int most_copies = ended.lowering == residua::lowering::persistent ? support::default_most_copies : 1;
  ended.solve_us = support::median_microseconds(at.backend, at.stream, runs, "Solving", launch, most_copies);

  for (const auto& found : plan.results()) {
    ended.columns.push_back(column_outcome::of(found));
    ended.columns.back().capped =
        found.status == residua::solve_status::iteration_limit && found.iterations < limit;
    if (!chosen.history_path.empty()) ended.columns.back().history = plan.history(ended.columns.size() - 1);
  }
  return ended;
}

// Solves in T.
template <class T, class Wide>
solution<Wide> solve(const problem<Wide>& system, const options& chosen, residua::backend backend,
                     residua::stop_rule<residua::real_t<T>> stop) {
  const std::size_t n = system.A.rows();
  if (!chosen.common.max_iterations) stop.max_iterations = stop.automatic_limit_for(n);

  const support::owned_stream owned_stream = support::make_stream(backend);
  const cuda::stream_ref stream{owned_stream.get()};
  const residua::dual_vector<std::int32_t> offsets = system.A.offsets();
  const residua::dual_vector<std::int32_t> indices = system.A.indices();
  const residua::dual_vector<T> values(system.A.values().read(residua::host));
  const residua::dual_vector<T> b(system.b.values), guess(system.guess.values);
  const residua::dual_vector<T> near_null(system.near_null.values), null_vectors(system.null_vectors.values);
  residua::dual_vector<T> x(b.size());

  // The guards are taken before the timing starts, so no transfer is timed, and they cover every replay.
  const auto run_on = [&](const auto& side) {
    const auto offsets_in = offsets.read(side), indices_in = indices.read(side);
    const auto values_in = values.read(side), b_in = b.read(side), guess_in = guess.read(side);
    const auto near_null_in = near_null.read(side), null_vectors_in = null_vectors.read(side);
    const auto x_out = x.overwrite(side);
    const auto plan = support::sparse_plan<T>::on(
        side, {n, n, offsets_in.span(), indices_in.span(), values_in.span()},
        {.preconditioner = support::sparse_preconditioner_named(chosen.preconditioner),
         .block_size = chosen.block_size.value_or(1),
         .near_null = near_null_in.span(),
         .constants_are_null = system.constants_are_null,
         .null_vectors = null_vectors_in.span(),
         .null_options = chosen.null_options(),
         .history = history_length(chosen, stop.max_iterations, system.b.count)});
    return run_plan<T>(*plan,
                       {backend, stream.get(), system.b.count, b_in.span(), guess_in.span(), x_out.span()},
                       chosen, stop);
  };
  const residua::on_device device{.stream = stream,
                                  .lowering = chosen.lowering(),
                                  .capacity = capacity_for(stop.max_iterations, chosen, system.b.count)};
  const outcome ended = backend == residua::backend::gpu ? run_on(device) : run_on(residua::on_host{});

  const auto x_on_host = x.read(residua::host);
  return {ended, {"x", system.b.count, std::vector<Wide>(x_on_host.begin(), x_on_host.end())}};
}

}  // namespace solve_sparse
