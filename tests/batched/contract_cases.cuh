// What the batched solver refuses, and how it behaves on streams and in graphs.
#pragma once

#include <array>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <optional>
#include <utility>

#include "batched/batch_fixture.cuh"
#include "support/graph.hpp"
#include "support/solution_checks.hpp"

namespace batch_tests {

using Catch::Matchers::ContainsSubstring;
using residua::check_cuda;

TEST_CASE("shapes beyond the limits are refused before anything is allocated") {
  const auto plan = [](batched::shape sizes) { return batched::solver<float>(sizes, cpu::options()); };
  CHECK_THROWS_WITH(plan({0, 4}), ContainsSubstring("needs a state and a knot"));
  CHECK_THROWS_WITH(plan({4, 0}), ContainsSubstring("needs a state and a knot"));
  CHECK_THROWS_WITH(plan({1025, 1}), ContainsSubstring("limit of 1024 states"));
  CHECK_THROWS_WITH(plan({1024, 683}), ContainsSubstring("matrix elements in a system"));
  CHECK_THROWS_WITH(plan({1, 1, std::size_t{1} << 31}), ContainsSubstring("limit of 2147483647 systems"));
  CHECK_THROWS_WITH(plan({1024, 600, std::size_t{1} << 30}), ContainsSubstring("matrix elements in all"));
  CHECK_THROWS_WITH(batched::solver<float>({1, 1}, {.backend = backend::cpu, .path = batched::path::spilled}),
                    ContainsSubstring("only on the GPU"));
}

TEMPLATE_TEST_CASE("a bad call is refused by name, and changes nothing", "", cpu, gpu) {
  batch_fixture<float> batch(TestType::side, {tridiag::t4(), tridiag::t4()});
  batched::solver<float> solver(batch.shape, TestType::options());
  const auto refused = [&](const char* cause, auto spoil, residua::stop_rule<float> stop = {}) {
    batched::systems<float> memory = batch.required();
    spoil(memory);
    CHECK_THROWS_WITH(solver.solve(memory, stop), ContainsSubstring(cause));
  };
  const std::array<std::uint8_t, 3> mask{};
  refused("S has 23 elements, but a batch of 2 with 4 knots of 1 states needs 24",
          [](auto& m) { m.S = m.S.first(23); });
  refused("b has 0 elements", [](auto& m) { m.b = {}; });
  refused("x has 4 elements", [](auto& m) { m.x = m.x.first(4); });
  refused("results has 1 elements", [](auto& m) { m.results = m.results.first(1); });
  refused("guess has 4 elements", [](auto& m) { m.guess = m.b.first(4); });
  refused("skip has 3 elements", [&](auto& m) { m.skip = {mask.data(), mask.size()}; });
  refused("not planned with preconditioner::given", [](auto& m) { m.Pinv = m.S; });
  refused("x overlaps S", [&](auto& m) { m.x = batch.S.span().last(8); });
  refused("x overlaps b", [&](auto& m) {
    m.b = batch.Pinv.span().first(8);
    m.x = batch.Pinv.span().subspan(1, 8);
  });
  refused("relative tolerance", [](auto&) {}, {.relative = -1e-6F});
  refused("relative tolerance", [](auto&) {}, {.relative = NAN});
  refused("absolute tolerance", [](auto&) {}, {.absolute = -1});
  CHECK_THROWS_WITH(
      solver.build_preconditioner(batched::preconditioner::stair, batch.S.span(), batch.S.span()),
      ContainsSubstring("Pinv overlaps S"));
  CHECK_THROWS_WITH(
      solver.build_preconditioner(batched::preconditioner::given, batch.Pinv.span(), batch.S.span()),
      ContainsSubstring("no preconditioner to build"));
  CHECK_THROWS_WITH(batched::solver<float>(batch.shape, TestType::options(batched::preconditioner::given))
                        .solve(batch.required()),
                    ContainsSubstring("Pinv has 0 elements"));
  CHECK(batch.x.read() == std::vector<float>(8, 7));

  batched::solver<float> moved = std::move(solver);
  // NOLINTNEXTLINE(bugprone-use-after-move): that misuse is the subject.
  CHECK_THROWS_WITH(solver.solve(batch.required()), ContainsSubstring("moved from"));
  moved.solve(batch.required());
  check_solved(tridiag::t4(), batch.read()[1], 1e-5);
}

TEMPLATE_TEST_CASE("every byte of a result is written, also for a skipped system", "", cpu, gpu, direct_gpu) {
  batch_fixture<double> batch(TestType::side, {tridiag::t4(), tridiag::t4()});
  backend_array<std::uint8_t> skip(TestType::side, std::vector<std::uint8_t>{0, 1});
  batched::solver<double> solver(batch.shape, TestType::options());
  const auto bytes_over = [&](std::uint8_t filler) {
    using result = residua::solve_result<double>;
    backend_array<std::uint8_t> bytes(TestType::side, std::vector(2 * sizeof(result), filler));
    batched::systems<double> memory = batch.required();
    memory.results = {reinterpret_cast<result*>(bytes.span().data()), 2};
    memory.skip = skip.span();
    solver.solve(memory);
    return bytes.read();
  };
  CHECK(bytes_over(0x00) == bytes_over(0xFF));
}

TEMPLATE_TEST_CASE("an empty batch does nothing", "", cpu, gpu) {
  batched::solver<float> solver({14, 32, 0}, TestType::options());
  CHECK_NOTHROW(solver.solve({}));
  CHECK_NOTHROW(solver.build_preconditioner(batched::preconditioner::stair, {}, {}));
  CHECK(solver.workspace_bytes() == 0);
}

TEST_CASE("without a GPU, planning for one fails with the cause") {
  if (residua::gpu_available()) SKIP("needs a machine without a CUDA device");
  CHECK_THROWS_WITH(batched::solver<float>({14, 32}), ContainsSubstring("looking for a CUDA device"));
}

TEST_CASE("the method is Cholesky unless a preconditioner is chosen") {
  const auto plan = [](batched::options choices) {
    choices.backend = backend::cpu;
    return batched::solver<float>({3, 5}, choices);
  };
  using enum batched::method;
  constexpr auto given = batched::preconditioner::given;
  CHECK(plan({}).chosen_method() == cholesky);
  CHECK(plan({.preconditioner = batched::preconditioner::jacobi}).chosen_method() == pcg);
  CHECK(plan({.preconditioner = given}).chosen_method() == pcg);
  CHECK_THAT(plan({.preconditioner = given}).explain(),
             ContainsSubstring("PCG, as a preconditioner was chosen"));
  CHECK_THROWS_WITH(plan({.method = cholesky, .preconditioner = given}),
                    ContainsSubstring("takes no preconditioner"));
  CHECK_THROWS_WITH(plan({.method = pcg, .keep_factors = true}), ContainsSubstring("keep_factors needs"));
  CHECK_THROWS_WITH(plan({}).solve_with_kept_factors({}), ContainsSubstring("not planned with keep_factors"));
}

TEST_CASE("a solver explains its path, and counts its workspace") {
  const batched::solver<double> small({14, 8, 3}, gpu::options(batched::preconditioner::given));
  CHECK(small.path_name() == "resident");
  CHECK(small.workspace_bytes() == 0);
  const batched::solver<double> large({14, 2000, 200}, gpu::options());
  CHECK_THAT(large.explain(), ContainsSubstring("spilled path: the vectors need 1121248 bytes"));
  CHECK(large.workspace_bytes() == sizeof(double) * 200 * 14 * 2000 * (3 * 14 + 5));
}

TEST_CASE("too little device memory is an error that leaves the device usable") {
  const batched::options options = gpu::options();
  CHECK_THROWS_WITH(batched::solver<float>({64, 1000, 1'000'000}, options),
                    ContainsSubstring("allocating a workspace"));
  check_solved(tridiag::t4(), gpu::solve<float>(tridiag::t4(), {}), 1e-5);
}

TEST_CASE("planning a solver and destroying one spare a capture that is under way") {
  batched::options options = direct_grid::options();
  options.keep_factors = true;
  const tridiag::problem system = tridiag::random_problem(6, 70, 1);
  batch_fixture<float> batch(backend::gpu, {system});
  std::optional<batched::solver<float>> solver(std::in_place, batch.shape, options);
  const auto stream = support::make_stream(backend::gpu);
  const support::captured_graph replay(stream.get(), [&] {
    solver.emplace(batch.shape, options);
    solver->solve(batch.required(), {}, stream.get());
  });
  replay();
  check_solved(system, batch.read()[0], 1e-5);
}

TEMPLATE_TEST_CASE("a solve is captured as kernels alone, and replays on new values", "", resident, spilled,
                   cluster, grid, direct_gpu, direct_grid, direct_cluster) {
  const tridiag::problem first = tridiag::random_problem(6, 70, 1);
  const tridiag::problem second = tridiag::random_problem(6, 70, 2);
  batch_fixture<float> batch(backend::gpu, {first});
  batch_fixture<float> next(backend::gpu, {second});
  batched::solver<float> solver(batch.shape, TestType::options());

  // In global mode, an allocation or a wait would fail the capture.
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "starting a capture");
  solver.solve(batch.required(), {}, stream);
  check_cuda(cudaStreamEndCapture(stream, &graph), "ending a capture");
  CHECK(batch.x.read() == std::vector<float>(420, 7));

  std::array<cudaGraphNode_t, 8> nodes{};
  std::size_t count = nodes.size();
  check_cuda(cudaGraphGetNodes(graph, nodes.data(), &count), "listing nodes");
  CHECK(count == (solver.chosen_method() == batched::method::pcg ? 3 : 1));
  for (std::size_t i = 0; i < count; ++i) {
    cudaGraphNodeType type{};
    check_cuda(cudaGraphNodeGetType(nodes.at(i), &type), "inspecting a node");
    CHECK(type == cudaGraphNodeTypeKernel);
  }

  cudaGraphExec_t replay = nullptr;
  check_cuda(cudaGraphInstantiate(&replay, graph), "instantiating");
  check_cuda(cudaGraphLaunch(replay, stream), "launching");
  check_solved(first, batch.read()[0], 1e-5);
  for (auto [to, from] :
       {std::pair{batch.S.span(), next.S.span()}, std::pair{batch.b.span(), next.b.span()}}) {
    check_cuda(cudaMemcpyAsync(to.data(), from.data(), to.size_bytes(), cudaMemcpyDefault, stream),
               "copying");
  }
  check_cuda(cudaGraphLaunch(replay, stream), "launching");
  check_solved(second, batch.read()[0], 1e-5);

  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(stream);
}

}  // namespace batch_tests
