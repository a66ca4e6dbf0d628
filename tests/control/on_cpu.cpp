// The batched solver's cases on the CPU.
#include <atomic>

#include "control/answer_cases.hpp"
#include "control/lent_cases.hpp"
#include "control/loop_cases.hpp"
#include "control/misuse_cases.hpp"
#include "control/rounding_cases.hpp"
#include "control/soak_cases.hpp"

namespace control_test {

TEST_CASE("control: a cancelled solver forgets its factors, and can be called again") {
  const instance problem = planted(kind::plain, {3, 2, 0, 5}, 1);
  const placed<float> memory({problem, problem, problem});
  std::atomic<bool> cancel = false;
  control::solver<float> solver(memory.shape(), residua::on_host{.cancel = &cancel}, {.keep_factors = true});
  const auto run = [&] {
    solver.solve(memory.problem(), memory.limits(), memory.solution(), memory.result_span());
  };
  run();
  cancel = true;
  CHECK_THROWS_AS(run(), residua::cancelled);
  cancel = false;
  CHECK_THROWS_WITH(solver.resolve({}, memory.solution(), memory.result_span()),
                    ContainsSubstring("must follow a solve"));
  CHECK_NOTHROW(run());
}

}  // namespace control_test
