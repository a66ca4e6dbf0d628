// The batched solver among streams and graphs, and the memory that it takes there.
#pragma once

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <vector>

#include <residua/dual_vector.hpp>

#include "batched/batch_fixture.cuh"
#include "support/graph.hpp"
#include "support/solution_checks.hpp"
#include "support/stall.cuh"

namespace batch_tests {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::WithinRel;
using residua::check_cuda;
using residua::dual_vector;

/// `scale` times tridiag(-1, 4, -1), for which x is (1, 2, 3) / scale.
struct three_knots {
  explicit three_knots(float factor) : scale(factor) {
    for (float& entry : S.modify(residua::host)) entry *= scale;
  }

  void check_x(float times = 1) const {
    CHECK(results.to_vector().front().converged());
    for (float knot = 1; const float found : x.to_vector())
      CHECK_THAT(found, WithinRel(times * knot++ / scale, 1e-4F));
  }

  float scale;
  dual_vector<float> S{0, 4, -1, -1, 4, -1, -1, 4, 0};
  dual_vector<float> b{2, 4, 10};
  dual_vector<float> x = dual_vector<float>(3);
  dual_vector<residua::solve_result<float>> results = dual_vector<residua::solve_result<float>>(1);
};

TEST_CASE("a call that names no stream is safe whichever stream is busy") {
  batched::options options = direct_gpu::options();
  options.keep_factors = true;
  batched::solver<float> solver({1, 3}, options);
  const auto owner = support::make_stream(backend::gpu);
  const cuda::stream_ref side = owner.get();
  const cuda::stream_ref busy = GENERATE(false, true) ? side : cuda::stream_ref{cudaStream_t{}};

  // Each round has other values, so memory that an earlier one left cannot pass.
  for (const float scale : {1.0F, 2.0F, 4.0F, 8.0F}) {
    three_knots system(scale);
    const auto solve = [&](const batched::systems<float>& memory) {
      scale < 3 ? solver.solve(memory) : solver.solve_with_kept_factors(memory);
    };
    stall_stream(busy);
    solve({.S = system.S.read(side).span(),
           .b = system.b.read(side).span(),
           .x = system.x.overwrite(side).span(),
           .results = system.results.overwrite(side).span()});
    system.check_x();

    const three_knots other(3 * scale);
    dual_vector<float> Pinv(9);
    stall_stream(busy);
    solver.build_preconditioner(batched::preconditioner::jacobi, Pinv.overwrite(side).span(),
                                other.S.read(side).span());
    CHECK_THAT(Pinv.to_vector()[4], WithinRel(1 / (12 * scale), 1e-4F));
  }
}

TEST_CASE("a call that names the stream of its guards is ordered by it") {
  REQUIRE_GPU();
  const auto owner = support::make_stream(backend::gpu);
  const cuda::stream_ref stream = owner.get();
  three_knots system(1);
  auto& [scale, S, b, x, results] = system;
  stall_stream(stream);
  residua::batched::solver<float> solver({.state_size = 1, .knots = 3});
  solver.solve({.S = S.read(stream).span(),
                .b = b.read(stream).span(),
                .x = x.overwrite(stream).span(),
                .results = results.overwrite(stream).span()},
               {}, stream);
  system.check_x();
}

TEST_CASE("a call that names no stream does not pass for part of a capture") {
  batch_fixture<float> batch(backend::gpu, {tridiag::t4()});
  batched::solver<float> solver(batch.shape);
  const auto stream = support::make_stream(backend::gpu);
  const auto capture = [&] {
    return support::captured_graph(stream.get(), [&] { solver.solve(batch.required()); });
  };
  CHECK_THROWS_WITH(capture(), ContainsSubstring("names no stream"));
  cudaGetLastError();  // That of ending the capture.
  CHECK(batch.x.read() == std::vector<float>(4, 7));
}

TEST_CASE("a captured solve follows its vectors after their guards have ended") {
  batched::solver<float> solver({1, 3}, direct_gpu::options());
  const auto owner = support::make_stream(backend::gpu);
  const cuda::stream_ref stream = owner.get();
  three_knots system(1);
  const auto replay = [&] {
    const auto S = system.S.read(stream);
    const auto b = system.b.read(stream);
    const auto x = system.x.overwrite(stream);
    const auto results = system.results.overwrite(stream);
    const batched::systems<float> memory{
        .S = S.span(), .b = b.span(), .x = x.span(), .results = results.span()};
    return support::captured_graph(stream.get(), [&] {
      stall_stream(stream);
      solver.solve(memory, {}, stream);
    });
  }();
  for (const float times : {2.0F, 4.0F, 8.0F}) {
    for (float& entry : system.b.modify(residua::host)) entry *= 2;
    replay();
    system.check_x(times);
  }
  CHECK(system.S.transfers() == residua::transfer_counts{1, 0, 36, 0});
}

TEST_CASE("host memory is refused by name unless the GPU reads it, and freed memory always") {
  batch_fixture<float> batch(backend::gpu, {tridiag::t4()});
  batched::solver<float> solver(batch.shape);
  const auto stream = support::make_stream(backend::gpu);
  batched::systems<float> memory = batch.required();
  const std::vector<float> on_host = batch.b.read();
  memory.b = {on_host.data(), on_host.size()};
  if (batched::detail::device_attribute(cudaDevAttrPageableMemoryAccess, 0) != 0) {
    solver.solve(memory);
    check_solved(tridiag::t4(), batch.read()[0], 1e-5);
  } else {
    CHECK_THROWS_WITH(solver.solve(memory), ContainsSubstring("b points to host memory"));
    const support::captured_graph replay(stream.get(), [&] {
      CHECK_THROWS_WITH(solver.solve(memory, {}, stream.get()), ContainsSubstring("b points to host memory"));
      solver.solve(batch.required(), {}, stream.get());
    });
    replay();
    check_solved(tridiag::t4(), batch.read()[0], 1e-5);
  }
  memory.b = residua::detail::buffer<float>(1 << 22, residua::on_device{}).span().first(4);
  CHECK_THROWS_WITH(solver.solve(memory),
                    ContainsSubstring("b points to") && ContainsSubstring("freed memory"));
}

static __global__ void copy_floats(float* to, const float* from) { to[threadIdx.x] = from[threadIdx.x]; }

TEST_CASE("a capture takes memory that its graph or another will allocate") {
  batch_fixture<float> batch(backend::gpu, {tridiag::t4()});
  if (batched::detail::device_attribute(cudaDevAttrMemoryPoolsSupported, 0) == 0)
    SKIP("needs a GPU with memory pools");
  batched::solver<float> solver(batch.shape);
  const auto owner = support::make_stream(backend::gpu);
  cudaStream_t stream = owner.get();
  const auto allocate = [&] {
    void* memory = nullptr;
    check_cuda(cudaMallocAsync(&memory, 4 * sizeof(float), stream), "allocating in a graph");
    return static_cast<float*>(memory);
  };

  float* b = nullptr;
  const support::captured_graph first(stream, [&] {
    b = allocate();
    copy_floats<<<1, 4, 0, stream>>>(b, batch.b.span().data());
  });
  const support::captured_graph second(stream, [&] {
    float* const x = allocate();
    batched::systems<float> memory = batch.required();
    memory.b = {b, 4};
    memory.x = {x, 4};
    solver.solve(memory, {}, stream);
    copy_floats<<<1, 4, 0, stream>>>(batch.x.span().data(), x);
    check_cuda(cudaFreeAsync(x, stream), "freeing in a graph");
  });
  first();
  second();
  check_cuda(cudaFreeAsync(b, stream), "freeing a graph's memory");
  check_solved(tridiag::t4(), batch.read()[0], 1e-5);
}

}  // namespace batch_tests
