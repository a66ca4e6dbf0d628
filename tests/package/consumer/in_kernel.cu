// Solves a system inside a C++17 kernel, which needs only residua::block, and prints x.
#include <cstdio>

#include <residua/block.cuh>

namespace {

namespace block = residua::block;
constexpr unsigned n = 1, knots = 3, threads = 32;

struct problem {
  float S[block::strips_size<n, knots>];
  float b[block::padded_size<n, knots>];
};

__global__ void solve(const problem given) {
  extern __shared__ float scratch[];
  __shared__ problem system;
  __shared__ float Pinv[block::strips_size<n, knots>], x[block::padded_size<n, knots>];
  if (threadIdx.x == 0) {
    system = given;
    for (float& value : x) value = 0;
  }

  block::form_block_jacobi<float, n, knots>(Pinv, system.S);
  const auto result = residua::pcg<float, n, knots>(x, system.S, Pinv, system.b, scratch, /*max_iters=*/10,
                                                    /*rel_tol=*/1e-10F, /*abs_tol=*/0, /*iters=*/nullptr);
  if (threadIdx.x == 0) printf("%s %f %f %f\n", residua::to_string(result.status), x[1], x[2], x[3]);
}

}  // namespace

int main() {
  const problem given{{0, 4, -1, -1, 4, -1, -1, 4, 0}, {0, 2, 4, 10, 0}};
  solve<<<1, threads, residua::pcg_scratch_bytes<float, n, knots>(threads)>>>(given);
  cudaError_t error = cudaGetLastError();
  if (error == cudaSuccess) error = cudaDeviceSynchronize();
  if (error != cudaSuccess) std::fprintf(stderr, "needs a working GPU: %s\n", cudaGetErrorString(error));
  return error == cudaSuccess ? 0 : 2;
}
