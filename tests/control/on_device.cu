// The batched solver's cases on the GPU, the in-kernel solvers', and what only a GPU has.
#include <catch2/catch_test_macros.hpp>

#include <residua/control.cuh>

#include "control/answer_cases.hpp"
#include "control/in_kernel_cases.cuh"
#include "control/lent_cases.hpp"
#include "control/loop_cases.hpp"
#include "control/misuse_cases.hpp"
#include "control/rounding_cases.hpp"
#include "control/soak_cases.hpp"
#include "support/cuda_handles.hpp"
#include "support/graph.hpp"

namespace control_test {

TEST_CASE("control: a solver for fixed sizes is captured in a graph, and replayed", "[long]") {
  const instance problem = planted(kind::plain, {5, 3, 2, 200}, 1);
  placed<float> memory({problem, problem});
  const support::owned_stream stream = support::make_stream(residua::backend::gpu);
  control::solver<float, 5, 3> solver({.rows = 2, .knots = 200, .batch = 2},
                                      residua::on_device{stream.get()});
  CHECK_THAT(solver.explain(), ContainsSubstring("segments"));
  const support::captured_graph replay(stream.get(), [&] {
    solver.solve_async(memory.problem(), memory.limits(), memory.solution(), memory.result_span(),
                       {{.warm_start = true}});
  });
  CHECK(memory.read()[0].result.status == solve_status::unset);
  replay();
  check_answer(problem, memory.read()[0]);
  replay();
  const outcome warm = memory.read()[1];
  check_answer(problem, warm);
  CHECK(warm.result.iterations == 1);
}

TEST_CASE("control: large knots of each shape need no refinement, and take limits") {
  const sizes size =
      GENERATE(sizes{17, 1, 24, 4}, sizes{39, 16, 0, 3}, sizes{48, 17, 9, 3}, sizes{10, 40, 1, 3});
  CAPTURE(size.n, size.m);
  const instance free = planted(kind::no_limits, size, 1), limited = planted(kind::plain, size, 1);
  const outcome found = solve<double>(free);
  CHECK(found.result.iterations == 1);
  CHECK(error_of(free, found) < 1e-11);
  check_answer(limited, solve<double>(limited));
}

namespace {

// Any kernel of this build will tell.
void require_clusters() {
  REQUIRE_GPU();
  const auto* const kernel = reinterpret_cast<const void*>(control::detail::solve_batch<float, 5, 3>);
  if (residua::detail::load_kernel(kernel).ptxVersion < 90) SKIP("needs code for sm_90 or later");
}

}  // namespace

TEST_CASE("control: the smallest problems that take a cluster, for a few iterations") {
  require_clusters();
  const auto [size, segments] =
      GENERATE(table<sizes, unsigned>({{{13, 6, 2, 88}, 0}, {{30, 9, 0, 24}, 4}, {{60, 20, 3, 7}, 1}}));
  CAPTURE(size.n);
  const instance free = planted(kind::no_limits, size, 1), limited = planted(kind::plain, size, 1);
  const control::options choices{.segments = segments};
  for (const instance& problem : {free, limited}) {
    const control::solver<float> solver(placed<float>({problem}).shape(), side, choices);
    CHECK_THAT(solver.explain(), ContainsSubstring("cluster"));
  }
  check_answer(free, solve<float>(free, {}, choices));
  const outcome early = solve<float>(limited, {.max_iterations = 3}, choices);
  CHECK(early.result.iterations == 3);
  check_exit(limited, early);
}

TEST_CASE("control: a cluster proves that there is no solution") {
  require_clusters();
  const instance problem = planted(kind::infeasible, {60, 20, 3, 7}, 1);
  check_answer(problem, solve<float>(problem));
}

TEST_CASE("control: a long or a large problem is spread over a cluster", "[long]") {
  require_clusters();
  const sizes size = GENERATE(sizes{13, 6, 2, 120}, sizes{30, 9, 0, 100}, sizes{60, 20, 3, 8});
  const kind which = GENERATE(kind::no_limits, kind::plain, kind::infeasible);
  CAPTURE(size.n, name_of(which));
  const instance problem = planted(which, size, 1);
  placed<float> memory({problem, problem});
  control::solver<float> solver(memory.shape(), side);
  CHECK_THAT(solver.explain(), ContainsSubstring("cluster"));
  solver.solve(memory.problem(), memory.limits(), memory.solution(), memory.result_span());
  const std::vector<outcome> found = memory.read();
  check_answer(problem, found[0]);
  CHECK(found[1].solved == found[0].solved);
}

TEST_CASE("control: host memory is refused by name") {
  placed<float> memory({planted(kind::plain, small, 1)});
  if (residua::detail::device_attribute(cudaDevAttrPageableMemoryAccess,
                                        residua::cuda_memory::current_device()) != 0)
    SKIP("this GPU reads host memory");
  control::problem<float> given = memory.problem();
  const std::vector<float> x0(small.n);
  given.x0 = x0;
  CHECK_THROWS_WITH(control::solver<float>(memory.shape(), side).solve(given, {}, {}, memory.result_span()),
                    ContainsSubstring("x0 points to host memory"));
}

}  // namespace control_test
