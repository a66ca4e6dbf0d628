// Plans inside one kernel how to bring carts of 1 kg to rest at the origin, with one block for each limit on
// the force.
#include <cstddef>
#include <cstdio>

#include <residua/control.cuh>

namespace {

namespace control = residua::control;

constexpr unsigned carts = 4;
constexpr unsigned n = 2, m = 1, rows = 0,
                   knots = 41;  // x is the position and the speed, and u is the force.
using qp = residua::block::qp<float, n, m, rows, knots>;

constexpr float dt = 0.1F;
__device__ const float A[n * n] = {1, dt, 0, 1}, B[n * m] = {dt * dt / 2, dt};
__device__ const float Q[n * n] = {10, 0, 0, 1}, R[m * m] = {0.1F}, x0[n] = {-3, 0};

struct alignas(16) qp_storage {
  std::byte bytes[qp::storage_bytes];
};
__device__ qp_storage storage[carts];

__global__ void __launch_bounds__(qp::threads, 1) steer_cart() {
  __shared__ float u_min[m], u_max[m], x[knots * n], u[(knots - 1) * m];
  alignas(16) __shared__ std::byte scratch[qp::scratch_bytes];
  if (threadIdx.x == 0) {  // The solve begins with a barrier.
    u_max[0] = static_cast<float>(blockIdx.x + 1);
    u_min[0] = -u_max[0];
  }

  constexpr control::strides constant{0, 0};  // Of the batch and the knots: one matrix serves them all.
  control::problem<float> problem;
  problem.A = {A, constant};
  problem.B = {B, constant};
  problem.Q = {Q, constant};
  problem.R = {R, constant};
  problem.x0 = x0;
  control::limits<float> limits;
  limits.u_min = {u_min, constant};
  limits.u_max = {u_max, constant};

  const qp solver{scratch, &storage[blockIdx.x]};
  const auto result = solver.solve(problem, limits, {x, u});

  if (threadIdx.x == 0)
    printf("at most %.0f N: %s, cost %.1f, at %.3f m after 1.5 s\n", u_max[0],
           residua::to_string(result.status), result.cost, x[15 * n]);
}

}  // namespace

int main() {
  if (int devices = 0; cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    std::fputs("control_in_kernel needs a GPU\n", stderr);
    return 2;
  }
  steer_cart<<<carts, qp::threads>>>();
  cudaError_t error = cudaGetLastError();
  if (error == cudaSuccess) error = cudaDeviceSynchronize();
  if (error != cudaSuccess) std::fprintf(stderr, "control_in_kernel: %s\n", cudaGetErrorString(error));
  return error == cudaSuccess ? 0 : 2;
}
