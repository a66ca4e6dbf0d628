// Under AddressSanitizer: the in-kernel solvers in the emulator, and the CPU's kernels in each instruction
// set.
#include "control/in_kernel_cases.cuh"

#include <residua/control/detail/host/cpu_backend.hpp>

namespace control_test {

TEST_CASE("control: each instruction set of the CPU, in segments that hold") {
  namespace detail = control::detail;
  const sizes size = GENERATE(sizes{2, 1, 1, 9}, sizes{11, 5, 3, 17}, sizes{22, 9, 0, 6});
  const int segments = GENERATE(1, 2, 3, 6);
  for (const auto set : residua::batched::detail::instruction_sets) {
    if (set > residua::batched::detail::widest_instruction_set()) break;
    for (const kind which : {kind::no_limits, kind::plain}) {
      CAPTURE(size.n, segments, name_of(set), name_of(which));
      const instance problem = planted(which, size, 1);
      placed<double> memory({problem});
      const detail::dimensions given{size.n, size.m, size.rows, size.knots};
      const auto layout = detail::layout::of(given, detail::by_columns::grain, segments);
      array storage(layout.storage(which != kind::no_limits), NAN), scratch(segments * layout.scratch(), NAN);
      const auto kernels = detail::cpu_kernels::of(set);
      const detail::workspace<detail::cpu_group> ws{
          {{&kernels}, detail::placement::of(given, layout, storage.data(), scratch.data())}};
      const detail::factor_state& kept = detail::factor_state::in(storage.data());
      memory.result_span()[0] = detail::solve_member(ws, detail::task::solve, kept, memory.problem(),
                                                     memory.limits(), memory.solution(), {}, 0);
      check_answer(problem, memory.read()[0]);
      if (which == kind::no_limits) CHECK(kept.form.segments == segments);
    }
  }
}

}  // namespace control_test
