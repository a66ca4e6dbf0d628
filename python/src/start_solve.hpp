// The `solve` method of the solvers that are programs: CG and SENSE.
#pragma once

#include <cstdint>
#include <optional>

#include <residua/sparse.hpp>

#include "plan.hpp"

namespace binding {

template <class Solver, class T>
void start_solve(plan<Solver>& self, stream_handle stream, const input& b, const output& x,
                 const output& report, std::optional<residua::real_t<T>> tolerance,
                 std::optional<std::uint32_t> limit, bool has_guess) {
  const residua::solve_options<residua::real_t<T>> options{
      has_guess ? residua::start::from_x : residua::start::from_zero,
      span_of<residua::solve_result<residua::real_t<T>>>(report)};
  self.run([&](Solver& planned) {
    planned.start(span_of<const T>(b), span_of<T>(x), stop_rule_of(tolerance, limit), options,
                  stream_of(stream));
  });
}

}  // namespace binding
