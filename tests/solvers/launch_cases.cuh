// One compiled solver, launched again: with new values, in captures, and beside another.
#pragma once

#include <algorithm>
#include <cstdint>
#include <future>
#include <limits>
#include <optional>

#include "solvers/harness.cuh"
#include "support/graph.hpp"
#include "support/graph_inspection.hpp"
#include "support/stall.cuh"

namespace sparse {

ON_EVERY_LOWERING("each launch is as if fresh", "") {
  const auto matrix = with_hubs<float>(600).csr();
  auto solver = solver_for(where, matrix);
  const auto good = random_values<float>(600, 8);
  const auto first = solve_with(solver, good);
  CHECK(first.converged());
  CHECK(solve_with(solver, std::vector<float>(600, NAN)).status == solve_status::non_finite);
  CHECK(solve_with(solver, good, {.relative = 0.1F}).iterations < first.iterations);
  const auto zero = solve_with(solver, std::vector<float>(600, 0));
  CHECK((zero.converged() && zero.iterations == 0));
  const auto again = solve_with(solver, good);
  CHECK(again.iterations == first.iterations);
  CHECK(again.residual == first.residual);
  CHECK(again.x == first.x);
}

ON_EVERY_LOWERING("new values are used, and Jacobi keeps its own until a refresh", "") {
  std::optional matrix = tridiagonal<float>(4, 1, 0).csr();
  where.with([&](auto side, const auto& target) {
    const residua::csr_operator A(*matrix, side);
    residua::jacobi M(A, side);
    auto solver = residua::compile(residua::cg(A, M), target);
    CHECK(solve_with(solver, b4()).x == b4());
    matrix->modify_values(residua::host)[0] = 2;
    const auto stale = solve_with(solver, b4());
    CHECK(stale.iterations == 2);
    CHECK(worst_error(stale.x, {1, 4, 6, 13}) < 1e-6);
    M.refresh(side);
    CHECK(solve_with(solver, b4()).iterations == 1);
    *matrix = T4().csr();
    CHECK_THROWS_WITH(solve_with(solver, b4()),
                      ContainsSubstring("\"A\"") && ContainsSubstring("was resized, assigned to"));
    matrix.reset();
    CHECK_THROWS_WITH(solve_with(solver, b4()), ContainsSubstring("destroyed"));
  });
}

ON_EVERY_LOWERING("a refused solve leaves x as it was", "") {
  const auto matrix = T4().csr();
  auto solver = solver_for(where, matrix);
  dual_vector<float> x(x4);
  dual_vector<float> unwritten(4);
  CHECK_THROWS_WITH(solver.solve(x, x), ContainsSubstring("\"x\" is written, and shares memory with \"b\""));
  CHECK_THROWS_WITH(solver.solve(unwritten, x, {}, {.start = residua::start::from_zero}),
                    ContainsSubstring("\"b\": "));
  CHECK(x.to_vector() == x4);
  CHECK_THROWS_WITH(solver.solve(x, unwritten), ContainsSubstring("\"x\": "));
  const dual_vector<float> too_short{1, 2};
  CHECK_THROWS(solver.solve(too_short, unwritten, {}, {.start = residua::start::from_zero}));
  CHECK(unwritten.state() == residua::coherence::empty);
}

ON_EVERY_LOWERING("every byte of the caller's result is written", "") {
  using result = residua::solve_result<double>;
  where.capacity = 8;
  const auto matrix = tridiagonal<double>(4, 4, -1).csr();
  auto solver = solver_for(where, matrix);
  const auto bytes_over = [&](std::uint8_t filler) {
    dual_vector<std::uint8_t> bytes(sizeof(result), filler);
    dual_vector<double> x(4, 0.0);
    where.with([&](auto side, const auto& /*target*/) {
      const auto memory = bytes.modify(side);
      const cuda::std::span<result> place(reinterpret_cast<result*>(memory.span().data()), 1);
      CHECK(solver.solve(dual_vector<double>{2, 4, 6, 13}, x, {}, {.result = place}).converged());
    });
    return bytes.to_vector();
  };
  CHECK(bytes_over(0x00) == bytes_over(0xFF));
}

ON_EVERY_LOWERING("two solvers share a matrix from two threads", "") {
  const auto matrix = with_hubs<double>(3000).csr();
  where.with([&](auto side, auto target) {
    const residua::csr_operator A(matrix, side, {.lanes = 1, .long_row = 32});
    const auto method = residua::cg(A, residua::jacobi(A, side));
    const auto run = [&](unsigned seed) {
      auto own = target;
      const auto stream =
          support::make_stream(where.on_gpu() ? residua::backend::gpu : residua::backend::cpu);
      if constexpr (requires { own.stream; }) own.stream = stream.get();
      auto solver = residua::compile(method, own);
      std::vector<std::vector<double>> solutions(3);
      for (std::vector<double>& x : solutions) x = solve_with(solver, random_values<double>(3000, seed)).x;
      return solutions;
    };
    auto first = std::async(std::launch::async, run, 1);
    auto second = std::async(std::launch::async, run, 2);
    CHECK((first.get() == run(1)));
    CHECK((second.get() == run(2)));
  });
}

TEST_CASE("the two graph lowerings give the same bits, and a graph stays bounded", "[while]") {
  REQUIRE_GPU();
  const route native{residua::lowering::graph_loop};
  const route gated{residua::lowering::gated, 0, 1024};
  const auto A = tridiagonal<float>(3000, 2.01F, -1);
  const auto b = random_values<float>(3000, 9);
  for (const float tolerance : {1e-3F, 1e-9F}) {  // The second restarts.
    const auto looped = solve(native, A, b, {.relative = tolerance, .max_iterations = 1000});
    const auto unrolled = solve(gated, A, b, {.relative = tolerance, .max_iterations = 1000});
    CHECK(looped.iterations > 32);
    CHECK(looped.iterations == unrolled.iterations);
    CHECK(looped.status == unrolled.status);
    CHECK(looped.x == unrolled.x);
  }
  CHECK(solve(gated, T4(), b4(), {.max_iterations = 128}).iterations == 4);
  CHECK(solve(native, T4(), b4(), {.max_iterations = 1000000}).iterations == 4);
  CHECK_THROWS_WITH(solve(gated, T4(), b4(), {.max_iterations = 1000000}),
                    ContainsSubstring("capacity of 1024"));
  const auto capped = solve({residua::lowering::gated, 0, 40}, A, b);
  CHECK(capped.status == solve_status::iteration_limit);
  CHECK(capped.iterations == 40);
}

// Few enough kernels for racecheck, which sees those of the graph lowerings here.
TEST_CASE("a short gated solve over several blocks takes the host's steps") {
  REQUIRE_GPU();
  const auto A = with_hubs<double>(2501);
  const auto b = random_values<double>(2501, 4);
  const auto two_steps = [&](const route& where) {
    return solve(where, A, b, {.relative = 0, .max_iterations = 2}, {},
                 {.product = {.lanes = 2, .long_row = 64}});
  };
  const auto found = two_steps({residua::lowering::gated, 0, 2});
  CHECK(found.iterations == 2);
  CHECK_THAT(found.residual, WithinRel(two_steps({residua::lowering::host}).residual, 1e-10));
}

TEST_CASE("a compiled graph holds only kernels and loops, three kernels per iteration", "[while]") {
  REQUIRE_GPU();
  constexpr std::size_t order = 400000;
  const auto matrix = tridiagonal<double>(order, 4, -1).csr();
  const auto looped = solver_for({residua::lowering::graph_loop}, matrix, {.history = 10});
  const node_counts counts = count_nodes(looped.graphs());
  CHECK(counts.others == 0);
  CHECK(counts.loops == 9);  // The inner solves, the iterations and seven conditions.
  CHECK(innermost_kernels(looped.graphs()) == 4 * 3);
  CHECK_THAT(looped.explain(), ContainsSubstring("graph_loop, as asked") &&
                                   ContainsSubstring("w = A p, p.w: ") &&
                                   ContainsSubstring("blocks of 256 threads"));
  CHECK(looped.workspace_bytes() < order * sizeof(double) * 41 / 10);  // Jacobi is the fifth vector.
  const node_counts gated = count_nodes(solver_for({residua::lowering::gated}, matrix).graphs());
  CHECK(gated.others + gated.loops == 0);
}

TEST_CASE("a solve is recorded into the caller's graph", "[while]") {
  route where = next_gpu_route();
  const auto stream = support::make_stream(residua::backend::gpu);
  where.stream = stream.get();
  const auto matrix = T4().csr();
  auto solver = solver_for(where, matrix);
  dual_vector<float> b(b4());
  dual_vector<float> x(x4);
  b.prefetch(where.stream);
  x.prefetch(where.stream);

  auto pending = solver.solve_async(b, x);
  const support::captured_graph replay(where.stream, [&] {
    pending = solver.solve_async(b, x, {}, {.start = residua::start::from_zero});
    CHECK_THROWS_WITH(pending.get(), ContainsSubstring("a capture cannot"));
  });
  CHECK_THROWS_WITH(pending.get(), ContainsSubstring("has not been replayed"));
  for (const float scale : {1.0F, 0.0F, 3.0F}) {
    const std::vector<float> values = b4(scale);
    b.assign({values.data(), values.size()}, where.stream);
    replay();
    CHECK(pending.get().iterations == (scale == 0 ? 0 : 4));
    if (scale != 0)
      CHECK(worst_error(x.to_vector(where.stream), {scale, 2 * scale, 3 * scale, 4 * scale}) < 1e-5);
  }
}

static __global__ void repeat_until_converged(cudaGraphConditionalHandle flag,
                                              const residua::solve_result<float>* result, int* rounds) {
  cudaGraphSetConditional(flag, ++*rounds < 100 && !result->converged() ? 1 : 0);
}

TEST_CASE("a solve runs in the body of the caller's WHILE node", "[while][callers_while]") {
  namespace detail = residua::program::detail;
  route where = next_gpu_route();
  const auto outer = support::make_stream(residua::backend::gpu);
  const auto inner = support::make_stream(residua::backend::gpu);
  where.stream = inner.get();
  const auto matrix = T4().csr();
  auto solver = solver_for(where, matrix);
  const dual_vector<float> b(b4());
  dual_vector<float> x(4, 0.0F);
  dual_vector<residua::solve_result<float>> result(1);
  dual_vector<int> rounds{0};
  b.prefetch(where.stream);
  x.prefetch(where.stream);
  const auto result_memory = result.overwrite(outer.get());
  auto counter = rounds.modify(outer.get());

  const support::captured_graph replay(outer.get(), [&] {
    cudaGraphConditionalHandle flag = 0;
    REQUIRE(cudaGraphConditionalHandleCreate(&flag, detail::capture_front::of(outer.get()).graph, 1,
                                             cudaGraphCondAssignDefault) == cudaSuccess);
    detail::capture_into(detail::append_while_node(outer.get(), flag), inner.get(), [&] {
      solver.solve_async(b, x, {.max_iterations = 2}, {.result = result_memory.span()});
      repeat_until_converged<<<1, 1, 0, inner.get()>>>(flag, result_memory.span().data(),
                                                       counter.span().data());
    });
  });
  replay();
  counter.release();
  const int count = rounds.to_vector()[0];
  CHECK((count > 2 && count < 100));
  CHECK(worst_error(x.to_vector(where.stream), x4) < 1e-4);
}

TEST_CASE("a solve makes no transfer, and follows a change of stream", "[while]") {
  const route where = next_gpu_route();
  const auto matrix = T4().csr();
  auto solver = solver_for(where, matrix);
  const dual_vector<float> b(b4());
  dual_vector<float> x(4);
  auto overwritten = solver.solve_async(b, x, {.max_iterations = 1}, {.start = residua::start::from_zero});
  const auto other = support::make_stream(residua::backend::gpu);
  solver.use_stream(other.get());
  CHECK(solver.solve(b, x).converged());
  CHECK_THROWS_WITH(overwritten.get(), ContainsSubstring("overwritten"));
  CHECK(b.transfers() == residua::transfer_counts{1, 0, 16, 0});
  CHECK(x.transfers() == residua::transfer_counts{});
  CHECK(matrix.values().transfers().uploads == 1);
}

TEST_CASE("a solver that names no stream is safe whichever stream is busy", "[while]") {
  const route where = next_gpu_route();
  const auto owner = support::make_stream(residua::backend::gpu);
  const cuda::stream_ref side = owner.get();
  const auto matrix = T4().csr();
  const residua::csr_operator A(matrix, side);
  const residua::on_device unnamed{.lowering = where.form, .capacity = 8, .blocks = where.blocks};
  auto solver = residua::compile(residua::cg(A, residua::jacobi(A, side)), unnamed);
  for (const float scale : {1.0F, 2.0F, 3.0F, 4.0F}) {
    const dual_vector<float> b(b4(scale));
    dual_vector<float> x(4, 0.0F);
    stall_stream(scale < 3 ? side : cuda::stream_ref{cudaStream_t{}});
    solver.solve_async(b.read(side).span(), x.modify(side).span());
    CHECK(worst_error(x.to_vector(), {scale, 2 * scale, 3 * scale, 4 * scale}) < 1e-4);
  }
}

TEST_CASE("a solve that was captured over spans follows their vectors", "[while]") {
  route where = next_gpu_route();
  const auto stream = support::make_stream(residua::backend::gpu);
  where.stream = stream.get();
  where.capacity = 8;
  const auto matrix = T4().csr();
  auto solver = solver_for(where, matrix);
  dual_vector<float> b(b4());
  dual_vector<float> x(4, 0.0F);
  const auto replay = [&] {
    const auto b_in = b.read(where.stream);
    const auto x_out = x.modify(where.stream);
    return support::captured_graph(where.stream, [&, from = b_in.span(), to = x_out.span()] {
      solver.solve_async(from, to, {}, {.start = residua::start::from_zero});
    });
  }();
  for (const float scale : {2.0F, 3.0F}) {
    std::ranges::copy(b4(scale), b.overwrite(residua::host).begin());
    replay();
    CHECK(worst_error(x.to_vector(), {scale, 2 * scale, 3 * scale, 4 * scale}) < 1e-4);
  }
}

// The larger system exceeds the L2 cache of most GPUs.
TEST_CASE("a captured automatic solve can be cloned, be a child graph and have two instances", "[slow]") {
  REQUIRE_GPU();
  using residua::check_cuda;
  const std::size_t order = GENERATE(100, 1'000'000);
  const auto owner = support::make_stream(residua::backend::gpu);
  cudaStream_t stream = owner.get();
  const auto matrix = tridiagonal<double>(order, 4, -1).csr();
  auto solver = solver_for({.form = residua::lowering::automatic, .stream = stream}, matrix);
  const std::vector<double> zeros(order);
  const dual_vector<double> b(order, 1.0);
  dual_vector<double> x(zeros);
  b.prefetch(stream);
  x.prefetch(stream);
  const auto captured =
      residua::program::detail::capture(stream, [&] { solver.solve_async(b, x, {.relative = 1e-12}); });
  REQUIRE(count_nodes({captured.get()}).loops == 0);

  cudaGraph_t made = nullptr;
  check_cuda(cudaGraphClone(&made, captured.get()), "cloning");
  const support::owned_graph clone(made);
  check_cuda(cudaGraphCreate(&made, 0), "creating a graph");
  const support::owned_graph parent(made);
  cudaGraphNode_t child = nullptr;
  check_cuda(cudaGraphAddChildGraphNode(&child, parent.get(), nullptr, 0, captured.get()), "adding a child");

  std::vector<support::owned_graph_exec> instances;
  for (cudaGraph_t graph : {captured.get(), captured.get(), clone.get(), parent.get()}) {
    cudaGraphExec_t instance = nullptr;
    check_cuda(cudaGraphInstantiate(&instance, graph, 0), "instantiating");
    instances.emplace_back(instance);
  }
  for (const auto& instance : instances) {
    x.assign({zeros.data(), zeros.size()}, stream);
    check_cuda(cudaGraphLaunch(instance.get(), stream), "launching");
    CHECK_THAT(x.to_vector(stream)[order / 2], WithinRel(0.5, 1e-8));
  }
}

TEST_CASE("memory of the wrong side is refused by name", "[while]") {
  const route where = next_gpu_route();
  const auto matrix = T4().csr();
  auto solver = solver_for(where, matrix);
  dual_vector<float> x(x4);
  const std::vector<float> on_host = b4();
  CHECK_THROWS_WITH(solver.solve(on_host, x), ContainsSubstring("\"b\" points to host memory"));
  const auto stream = support::make_stream(residua::backend::gpu);
  solver.use_stream(stream.get());
  residua::program::detail::capture(stream.get(), [&] {
    CHECK_THROWS_WITH(solver.solve_async(on_host, x), ContainsSubstring("\"b\" points to host memory"));
  });
  const cuda::std::span<float> freed =
      residua::detail::buffer<float>(1 << 22, residua::on_device{}).span().first(4);
  CHECK_THROWS_WITH(solver.solve(freed, x), ContainsSubstring("\"b\" points to host memory or freed memory"));
  const residua::csr_operator A(matrix, residua::host);
  CHECK_THROWS_WITH(residua::compile(residua::cg(A, residua::jacobi(A, residua::host)), where.device()),
                    ContainsSubstring("was built for the host"));
}

}  // namespace sparse
