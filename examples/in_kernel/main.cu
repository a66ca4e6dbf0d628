// A chain of springs, built and solved inside one kernel: one block for each stiffness, by PCG and then
// directly.
#include <cstddef>
#include <cstdio>

#include <residua/block.cuh>

namespace block = residua::block;

namespace {

constexpr unsigned n = 2, knots = 32, threads = 128;

// S = tridiag(-1, 2, -1) times the spring, and a unit load on every knot.
__device__ void build_chain(float* S, float* b, float* x) {
  const float spring[n * n] = {2, 1, 1, 2};
  const auto stiffness = static_cast<float>(blockIdx.x + 1);
  for (unsigned k = 0; k < knots; ++k) {
    block::store_block<float, n>(S, k, block::slot::left, spring, block::orientation::as_is, -stiffness);
    block::store_block<float, n>(S, k, block::slot::diagonal, spring, block::orientation::as_is,
                                 2 * stiffness);
    block::store_block<float, n>(S, k, block::slot::right, spring, block::orientation::transposed,
                                 -stiffness);
  }
  for (unsigned i = threadIdx.x; i < block::padded_size<n, knots>; i += blockDim.x) {
    b[i] = 1;
    x[i] = 0;
  }
}

__device__ void report(const char* method, const residua::solve_result<float>& result, const float* x) {
  if (threadIdx.x != 0) return;
  printf("%s, stiffness %u: %s after %u iterations, relative residual %.1e, the middle sags by %.2f\n",
         method, blockIdx.x + 1, residua::to_string(result.status), result.iterations,
         result.relative_residual, x[(1 + knots / 2) * n]);
}

__global__ void solve_by_pcg() {
  extern __shared__ float scratch[];
  __shared__ float S[block::strips_size<n, knots>], Pinv[block::strips_size<n, knots>];
  __shared__ float b[block::padded_size<n, knots>], x[block::padded_size<n, knots>];
  build_chain(S, b, x);

  block::form_symmetric_stair<float, n, knots>(Pinv, S);
  const auto result = residua::pcg<float, n, knots>(x, S, Pinv, b, scratch, /*max_iters=*/100,
                                                    /*rel_tol=*/1e-10F, /*abs_tol=*/0, /*iters=*/nullptr);
  report("PCG", result, x);
}

using cholesky = block::cholesky_solver<float, n, knots>;

__global__ void __launch_bounds__(cholesky::threads, 1) solve_directly() {
  alignas(16) __shared__ std::byte scratch[cholesky::scratch_bytes];
  alignas(16) __shared__ std::byte storage[cholesky::storage_bytes];
  __shared__ float S[block::strips_size<n, knots>];
  __shared__ float b[block::padded_size<n, knots>], x[block::padded_size<n, knots>];
  build_chain(S, b, x);

  const cholesky solver{scratch, storage};
  solver.factor(S);
  const auto result = solver.solve(S, b, x);
  report("Cholesky", result, x);
}

}  // namespace

int main() {
  solve_by_pcg<<<4, threads, residua::pcg_scratch_bytes<float, n, knots>(threads)>>>();
  solve_directly<<<4, cholesky::threads>>>();
  cudaError_t error = cudaGetLastError();
  if (error == cudaSuccess) error = cudaDeviceSynchronize();
  if (error != cudaSuccess)
    std::fprintf(stderr, "in_kernel needs a working GPU: %s\n", cudaGetErrorString(error));
  return error == cudaSuccess ? 0 : 2;
}
