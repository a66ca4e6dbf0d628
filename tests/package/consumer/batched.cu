// Solves a block-tridiagonal system from the host, on the CPU where there is no GPU, and prints x.
#include <cuda/stream_ref>
#include <exception>
#include <iostream>

#include <residua/batched.cuh>
#include <residua/dual_vector.hpp>

namespace {

using residua::dual_vector;

template <class Side>
void solve(residua::backend backend, Side side) {
  const dual_vector<float> S{0, 4, -1, -1, 4, -1, -1, 4, 0};
  const dual_vector<float> b{2, 4, 10};
  dual_vector<float> x(3);
  dual_vector<residua::solve_result<float>> results(1);

  residua::batched::solver<float, 1> solver({.state_size = 1, .knots = 3}, {.backend = backend});
  solver.solve({.S = S.read(side).span(),
                .b = b.read(side).span(),
                .x = x.overwrite(side).span(),
                .results = results.overwrite(side).span()});

  std::cout << to_string(results.to_vector().front().status);
  for (const float value : x.read(residua::host)) std::cout << ' ' << value;
  std::cout << '\n';
}

}  // namespace

int main() try {
  if (int gpus = 0; cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 0) {
    solve(residua::backend::gpu, cuda::stream_ref{cudaStream_t{}});
  } else {
    solve(residua::backend::cpu, residua::host);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
