// The cases on the GPU, which the ranks share where there are too few.
#include <residua/distributed.hpp>

#include "support/gpu.hpp"

namespace over_ranks {
namespace {

residua::on_device test_side() {
  REQUIRE_GPU();
  static const cuda::stream_ref stream = [] {
    residua::select_local_gpu(MPI_COMM_WORLD);
    return residua::cuda_memory::create_stream();
  }();
  return {stream};
}

}  // namespace
}  // namespace over_ranks

#include "distributed/null_space_cases.hpp"
#include "distributed/solver_cases.hpp"

namespace over_ranks {

TEST_CASE("a solve over ranks refuses a lowering and a capture") {
  residua::on_device side = test_side();
  const residua::distributed_csr A(world(), rows_of(grid<double>(4), world().share_of(16)), side);
  const auto method = cg(A, jacobi_of(A, side));
  auto solver = compile(method, side);
  const dual_vector<double> b(A.own_range().count, 1.0);
  dual_vector<double> x(b.size(), 0.0);

  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamBeginCapture(side.stream.get(), cudaStreamCaptureModeRelaxed) == cudaSuccess);
  CHECK_FAILS_ON_ALL(solver.solve(b, x), "cannot be captured");
  CHECK(cudaStreamEndCapture(side.stream.get(), &graph) == cudaSuccess);
  CHECK(cudaGraphDestroy(graph) == cudaSuccess);
  CHECK(solver.solve(b, x).converged());

  side.lowering = residua::lowering::persistent;
  CHECK_FAILS_ON_ALL(compile(method, side), "persistent cannot run over ranks");
}

}  // namespace over_ranks
