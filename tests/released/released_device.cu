// The released manual's calls that need nvcc and a GPU.
#include <algorithm>

#include <residua/algebra.cuh>
#include <residua/block.cuh>
#include <residua/program.cuh>
#include <residua/sparse.cuh>

#include "released/either_side.hpp"
#include "support/gpu.hpp"
#include "support/precompiled/sparse_solvers.cuh"

#ifdef RELEASED_WITH_CUFFT
#include <residua/mri.cuh>
#include <residua/pwls.cuh>

#include "released/mri_on_either_side.hpp"
#endif

namespace block = residua::block;
namespace glass = residua;

namespace released {

using residua::check_cuda;

struct own_stream {
  cudaStream_t handle{};
  own_stream() { check_cuda(cudaStreamCreate(&handle), "creating a stream"); }
  ~own_stream() { cudaStreamDestroy(handle); }
};

constexpr unsigned n = 1, knots = 3, threads = 32;
constexpr std::size_t padded = block::padded_size<n, knots>;

// The system whose x is {1, 2, 3}, and a guess of zero.
__device__ void build(float* S, float* b, float* x) {
  const float one[] = {1};
  for (unsigned k = 0; k < knots; ++k) {
    block::store_block<float, n>(S, k, block::slot::left, one, block::orientation::as_is, -1.0F);
    block::store_block<float, n>(S, k, block::slot::diagonal, one, block::orientation::as_is, 4.0F);
    block::store_block<float, n>(S, k, block::slot::right, one, block::orientation::transposed, -1.0F);
  }
  const float given[padded] = {0, 2, 4, 10, 0};
  for (unsigned i = threadIdx.x; i < padded; i += blockDim.x) {
    b[i] = given[i];
    x[i] = 0;
  }
}

// Each kernel leaves the solution in x, and 1 in its first pad if all else went
// well.
__global__ void solve_as_in_glass(float* x) {
  extern __shared__ float scratch[];
  __shared__ float S[block::strips_size<n, knots>], Pinv[block::strips_size<n, knots>];
  __shared__ float b[padded], y1[padded], y2[padded], diagonal[n * n];
  __shared__ int fail;
  build(S, b, x);

  block::form_symmetric_stair<float, n, knots>(Pinv, S);
  const auto result = residua::pcg<float, n, knots>(x, S, Pinv, b, scratch, /*max_iters=*/100,
                                                    /*rel_tol=*/1e-10F, /*abs_tol=*/0, /*iters=*/nullptr);
  block::load_block<float, n>(diagonal, S, 1, block::slot::diagonal);
  glass::bdmv<float, knots, n>(y1, y2, S, x);
  glass::bdmv<float, knots, n>(b, S, x);
  glass::bdsv<float, knots, n, true>(S, b, scratch, &fail);
  if (threadIdx.x == 0)
    x[0] = result.converged() && diagonal[0] == 4 && fail == 0 && y1[3] == y2[3] && fabsf(b[3] - 3) < 1e-3F;
}

using cholesky = block::cholesky_solver<float, n, knots>;

__global__ void __launch_bounds__(cholesky::threads, 1) solve_directly(float* x) {
  alignas(16) __shared__ std::byte scratch[cholesky::scratch_bytes];
  alignas(16) __shared__ std::byte storage[cholesky::storage_bytes];
  __shared__ float S[block::strips_size<n, knots>], b[padded];
  build(S, b, x);

  const cholesky solver{scratch, storage};
  const bool factored = solver.factor(S) == residua::no_knot;
  const auto result = solver.solve(S, b, x);
  const auto refined = solver.refine(S, b, x, {.relative = 1e-5F});
  if (threadIdx.x == 0) x[0] = factored && result.converged() && refined.converged();
}

// [pcg_solver]
using iterative = block::pcg_solver<float, n, knots, 0, 48 * 1024>;
static_assert(iterative::is_resident && iterative::workspace_bytes == 0);

__global__ void __launch_bounds__(iterative::threads, 1) solve_from_a_guess(float* x) {
  alignas(16) __shared__ std::byte scratch[iterative::scratch_bytes];
  __shared__ float S[block::strips_size<n, knots>], Pinv[block::strips_size<n, knots>], b[padded];
  build(S, b, x);

  block::form_block_jacobi<float, n, knots>(Pinv, S);
  const auto result = iterative{scratch}.solve(S, Pinv, b, x, {.relative = 1e-5F});
  if (threadIdx.x == 0) x[0] = result.converged();
}
// [pcg_solver]

TEST_CASE("solvers in a kernel") {
  REQUIRE_GPU();
  const auto solves = [](void (*kernel)(float*), unsigned block_size, std::size_t shared_bytes) {
    const own_stream stream;
    dual_vector<float> x(padded);
    {
      const auto device = x.overwrite(stream.handle);
      kernel<<<1, block_size, shared_bytes, stream.handle>>>(device.span().data());
      check_cuda(cudaGetLastError(), "launching");
    }
    return holds(x, {1, 1, 2, 3, 0});
  };
  CHECK(solves(
      solve_as_in_glass, threads,
      std::max(glass::pcg_scratch_bytes<float, n, knots>(threads), glass::bdsv_scratch_bytes<float, n>())));
  CHECK(solves(solve_directly, cholesky::threads, 0));
  CHECK(solves(solve_from_a_guess, iterative::threads, 0));
}

__global__ void square(cuda::std::span<float> x) { x[threadIdx.x] *= x[threadIdx.x]; }

TEST_CASE("a dual vector on streams and in a graph") {
  REQUIRE_GPU();
  const own_stream owner;
  const cuda::stream_ref stream{owner.handle};
  residua::dual_vector<float> x(4);
  std::ranges::fill(x.overwrite(residua::host), 3.0F);
  {
    const auto device = x.modify(stream);
    square<<<1, 4, 0, stream.get()>>>(device.span());
  }
  CHECK(x.state() == residua::coherence::device);
  CHECK(x.read(residua::host)[0] == 9);
  CHECK(x.state() == residua::coherence::both);
  CHECK(dual_vector<float>(x, stream).validate(stream).ok());

  x.prefetch(owner.handle);
  cudaGraph_t graph{};
  cudaGraphExec_t replay{};
  check_cuda(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal), "capturing");
  const auto enqueue = [&](cuda::std::span<float> values) { square<<<1, 4, 0, stream.get()>>>(values); };
  enqueue(x.modify(stream).span());
  check_cuda(cudaStreamEndCapture(stream.get(), &graph), "capturing");
  check_cuda(cudaGraphInstantiate(&replay, graph), "instantiating");
  CHECK(x.captured());
  x.replay_on(stream);
  x.assign(floats{1, 2, 3, 4}, stream);
  check_cuda(cudaGraphLaunch(replay, stream.get()), "replaying");
  CHECK(x.to_vector(stream) == floats{1, 4, 9, 16});
  x.end_replays(stream);
  CHECK_FALSE(x.captured());
  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
}

TEST_CASE("algebra and penalties on the device") {
  REQUIRE_GPU();
  const own_stream stream;
  residua::device_algebra on_stream(stream.handle);
  check_algebra(on_stream);
  check_penalties(on_stream);

  residua::algebra ops, started(stream.handle);
  ops.use_stream(stream.handle);
  dual_vector<float> x{3, 4};
  x.prefetch(stream.handle);
  CHECK(ops.sum(x) == 7);
  CHECK(started.norm(x) == 5);
}

TEST_CASE("power iteration on the device", "[while][gated]") {
  REQUIRE_GPU();
  using residua::lowering;
  check_power_iteration(residua::on_device{});
  for (const lowering form : {lowering::graph_loop, lowering::gated, lowering::persistent})
    check_power_iteration(residua::on_device{.lowering = form, .capacity = 1024});
}

TEST_CASE("both sides, side by side") {
  REQUIRE_GPU();
  static_assert(std::is_base_of_v<residua::error, residua::divergence_error>);
  using power::A;
  std::vector<double> start(3, 1.0);
  auto run = residua::compile(power::iteration(), residua::side_by_side({}, A = second_difference{3}),
                              A = second_difference{3});
  CHECK(run.launch(power::x = start, power::tolerance = 0.0, power::limit = 2).get(power::steps) == 2);
  CHECK(residua::side_by_side_options{}.tolerance == 1e-4);
}

TEST_CASE("sparse CG on the device") {
  REQUIRE_GPU();
  const own_stream owner;
  const cuda::stream_ref stream{owner.handle};
  check_sparse(stream, residua::on_device{stream});
  check_sparse(owner.handle, residua::on_device{owner.handle});
}

#ifdef RELEASED_WITH_CUFFT
TEST_CASE("MRI on the device", "[while]") {
  REQUIRE_GPU();
  const own_stream owner;
  const cuda::stream_ref stream{owner.handle};
  check_mri<cuda::stream_ref>(stream, residua::on_device{stream});
}
#endif

}  // namespace released
