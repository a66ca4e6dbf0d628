#include "solve_tridiag/solve.hpp"

#include <cstddef>
#include <cuda/stream_ref>
#include <string>

#include <residua/dual_vector.hpp>

#include "support/cuda_handles.hpp"
#include "support/precompiled/batched.cuh"
#include "support/timing.hpp"

namespace solve_tridiag {

template <class T>
solution solve(const problem& systems, const residua::batched::options& choices,
               const residua::stop_rule<T>& stop, int runs) {
  using residua::batched::method;
  const residua::backend backend = choices.backend;
  const support::owned_stream owned_stream = support::make_stream(backend);
  const cuda::stream_ref stream{owned_stream.get()};
  // PCG's preconditioner is built by a call of its own, so that the two times can be told apart.
  const bool has_setup = choices.method == method::pcg;
  residua::batched::options planned = choices;
  if (has_setup) planned.preconditioner = residua::batched::preconditioner::given;
  residua::batched::solver<T> solver(systems.shape, planned);

  solution solved;
  solved.direct = solver.chosen_method() == method::cholesky;
  solved.path = solver.path_name(stop);
  solved.explanation = solver.explain();
  if (systems.shape.batch == 0) return solved;

  const residua::dual_vector<T> S(systems.S.values);
  const residua::dual_vector<T> b(systems.b.values);
  const residua::dual_vector<T> guess(systems.guess.values);
  residua::dual_vector<T> Pinv(has_setup ? S.size() : 0);
  residua::dual_vector<T> x(b.size());
  residua::dual_vector<residua::solve_result<T>> results(systems.shape.batch);

  // The guards are taken before the timing starts, so no transfer is timed. The guess is kept apart from x,
  // so every run has the same start.
  const auto run_on = [&](auto side) {
    const auto S_in = S.read(side);
    const auto b_in = b.read(side);
    const auto guess_in = guess.read(side);
    const auto Pinv_out = Pinv.overwrite(side);
    const auto x_out = x.overwrite(side);
    const auto results_out = results.overwrite(side);
    const residua::batched::systems<T> memory{.S = S_in.span(),
                                              .b = b_in.span(),
                                              .x = x_out.span(),
                                              .results = results_out.span(),
                                              .guess = guess_in.span(),
                                              .Pinv = Pinv_out.span()};

    if (has_setup) {
      solved.setup_us = support::median_microseconds(
          backend, stream.get(), runs, "Building the preconditioner",
          [&] { solver.build_preconditioner(choices.preconditioner, Pinv_out.span(), memory.S, stream); });
    }
    solved.solve_us = support::median_microseconds(backend, stream.get(), runs, "Solving",
                                                   [&] { solver.solve(memory, stop, stream); });
  };
  if (backend == residua::backend::gpu) {
    run_on(stream);
  } else {
    run_on(residua::host);
  }

  const auto x_on_host = x.read(residua::host);
  solved.x.assign(x_on_host.begin(), x_on_host.end());
  for (const auto& [status, iterations, residual, relative_residual, knot] : results.read(residua::host)) {
    solved.results.push_back({status, iterations, residual, relative_residual, knot});
  }
  return solved;
}

template solution solve(const problem&, const residua::batched::options&, const residua::stop_rule<float>&,
                        int);
template solution solve(const problem&, const residua::batched::options&, const residua::stop_rule<double>&,
                        int);

}  // namespace solve_tridiag
