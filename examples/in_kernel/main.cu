// A chain of springs, built, preconditioned and solved inside one kernel: one block for each stiffness.
#include <cstdio>

#include <residua/block.cuh>

namespace block = residua::block;

namespace {

constexpr unsigned n = 2, knots = 32, threads = 128;

__global__ void solve_chain() {
  extern __shared__ float scratch[];
  __shared__ float S[block::strips_size<n, knots>], Pinv[block::strips_size<n, knots>];
  __shared__ float b[block::padded_size<n, knots>], x[block::padded_size<n, knots>];

  const float spring[n * n] = {2, 1, 1, 2};
  const auto stiffness = static_cast<float>(blockIdx.x + 1);
  for (unsigned k = 0; k < knots; ++k) {  // S = tridiag(-1, 2, -1) times the spring.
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

  block::form_symmetric_stair<float, n, knots>(Pinv, S);
  const auto result = residua::pcg<float, n, knots>(x, S, Pinv, b, scratch, /*max_iters=*/100,
                                                    /*rel_tol=*/1e-10F, /*abs_tol=*/0, /*iters=*/nullptr);

  if (threadIdx.x == 0) {
    printf("stiffness %g: %s after %u iterations, relative residual %.1e, the middle sags by %.2f\n",
           stiffness, residua::to_string(result.status), result.iterations, result.relative_residual,
           x[(1 + knots / 2) * n]);
  }
}

}  // namespace

int main() {
  solve_chain<<<4, threads, residua::pcg_scratch_bytes<float, n, knots>(threads)>>>();
  cudaError_t error = cudaGetLastError();
  if (error == cudaSuccess) error = cudaDeviceSynchronize();
  if (error != cudaSuccess)
    std::fprintf(stderr, "in_kernel needs a working GPU: %s\n", cudaGetErrorString(error));
  return error == cudaSuccess ? 0 : 2;
}
