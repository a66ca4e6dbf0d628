#include "solve_sparse/solve.hpp"

#include <algorithm>
#include <cstddef>
#include <cuda/stream_ref>
#include <optional>

#include <residua/dual_vector.hpp>

#include "support/cuda_handles.hpp"
#include "support/precompiled/sparse_solvers.cuh"
#include "support/timing.hpp"

namespace solve_sparse {
namespace {

constexpr std::uint32_t default_capacity = 2048;  // Each gated step costs time, whether or not it is needed.
constexpr std::uint32_t longest_history = 1'000'000;

// The caller's `limit` where the gated lowering can hold it.
std::uint32_t capacity_for(std::uint32_t limit, bool limit_was_given) {
  return std::clamp(limit, 1U, limit_was_given ? residua::on_device::max_capacity : default_capacity);
}

// `side` holds the memory.
template <class T, class Side>
outcome solve_on(const Side& side, cudaStream_t stream, const residua::csr_view<T>& matrix,
                 cuda::std::span<const T> b, cuda::std::span<T> x, const method& how,
                 residua::stop_rule<residua::real_t<T>> stop) {
  const std::uint32_t limit = stop.max_iterations;
  const residua::csr_operator<T> A(matrix, side);
  auto M = how.uses_jacobi ? residua::jacobi<T>(A, side) : residua::jacobi<T>::off(A, side);
  const std::size_t history = how.keeps_history ? std::min(limit, longest_history) + 1 : 0;
  support::sparse_solver<T> solver(residua::cg(A, M, {.history = history}), side);
  stop.max_iterations = std::min(limit, solver.capacity());

  outcome ended;
  ended.lowering = solver.chosen_lowering();
  ended.explanation = solver.explain();
  if (how.uses_jacobi) {
    ended.setup_us = support::median_microseconds(how.backend, stream, how.runs,
                                                  "Building the preconditioner", [&] { M.refresh(side); });
  }

  const auto launch = [&] { return solver.solve_async(b, x, stop, {.start = residua::start::from_zero}); };
  std::optional<decltype(launch())> latest;
  // A persistent solve is one node. The others are too costly to copy, with WHILE nodes or thousands of
  // steps.
  const int most_copies = ended.lowering == residua::lowering::persistent ? support::default_most_copies : 1;
  ended.solve_us = support::median_microseconds(
      how.backend, stream, how.runs, "Solving", [&] { latest.emplace(launch()); }, most_copies);

  auto& pending = *latest;  // NOLINT(bugprone-unchecked-optional-access): it was launched at least once.
  const auto [status, iterations, residual, relative_residual, knot] = pending.get();
  ended.result = {status, iterations, residual, relative_residual, knot};
  ended.capped = status == residua::solve_status::iteration_limit && iterations < limit;
  if (how.keeps_history) ended.history = pending.history();
  return ended;
}

}  // namespace

template <class T, class Wide>
solution<Wide> solve(const problem<Wide>& system, const method& how,
                     const residua::stop_rule<residua::real_t<T>>& stop) {
  const std::size_t n = system.A.rows();
  const bool limit_was_given = stop.max_iterations != residua::stop_rule<float>::automatic_limit;
  auto limited = stop;
  if (!limit_was_given) limited.max_iterations = limited.automatic_limit_for(n);

  const support::owned_stream owned_stream = support::make_stream(how.backend);
  const cuda::stream_ref stream{owned_stream.get()};
  const residua::dual_vector<std::int32_t> offsets = system.A.offsets();
  const residua::dual_vector<std::int32_t> indices = system.A.indices();
  const residua::dual_vector<T> values(system.A.values().read(residua::host));
  const residua::dual_vector<T> b(system.b);
  residua::dual_vector<T> x(n);

  // The guards are taken before the timing starts, so no transfer is timed, and they cover every replay.
  const auto run_on = [&](const auto& side) {
    const auto offsets_in = offsets.read(side);
    const auto indices_in = indices.read(side);
    const auto values_in = values.read(side);
    const auto b_in = b.read(side);
    const auto x_out = x.overwrite(side);
    return solve_on<T>(side, stream.get(), {n, n, offsets_in.span(), indices_in.span(), values_in.span()},
                       b_in.span(), x_out.span(), how, limited);
  };
  const residua::on_device device{.stream = stream,
                                  .lowering = how.lowering,
                                  .capacity = capacity_for(limited.max_iterations, limit_was_given)};
  const outcome ended = how.backend == residua::backend::gpu ? run_on(device) : run_on(residua::on_host{});

  const auto x_on_host = x.read(residua::host);
  return {ended, std::vector<Wide>(x_on_host.begin(), x_on_host.end())};
}

using complex_double = residua::complex<double>;
template solution<double> solve<float>(const problem<double>&, const method&,
                                       const residua::stop_rule<float>&);
template solution<double> solve<double>(const problem<double>&, const method&,
                                        const residua::stop_rule<double>&);
template solution<complex_double> solve<residua::complex<float>>(const problem<complex_double>&,
                                                                 const method&,
                                                                 const residua::stop_rule<float>&);
template solution<complex_double> solve<complex_double>(const problem<complex_double>&, const method&,
                                                        const residua::stop_rule<double>&);

}  // namespace solve_sparse
