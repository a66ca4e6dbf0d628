// Runs cycles of iteration.hpp until the recomputed residual meets a stop_rule, or stops improving.
#pragma once

#include <cmath>
#include <cstdint>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/iteration.hpp>
#include <residua/core/annotations.hpp>
#include <residua/core/detail/rule_judge.hpp>
#include <residua/core/solve_result.hpp>
#include <residua/core/stop_rule.hpp>

namespace residua::block::detail {

using residua::detail::keep_going;
using residua::detail::resolve;
using residua::detail::resolved_rule;
using residua::detail::rule_judge;

// Ends a cycle when the updated residual's norm is under a bound. A bound of zero is never met.
template <class T>
struct norm_goal {
  static constexpr bool needs_norm = true;
  T squared_bound;

  static RESIDUA_HOST_DEVICE void note_step(T /*alpha*/) {}
  [[nodiscard]] RESIDUA_HOST_DEVICE bool met(const residual_products<T>& products) const {
    return products.rr < squared_bound;
  }
};

RESIDUA_CALLS_EITHER_SIDE
template <class Engine, class T>
RESIDUA_HOST_DEVICE solve_result<T> solve_to_rule(Engine& engine, const stop_rule<T>& stop, int unknowns) {
  rule_judge<T> judge{resolve(stop, unknowns)};
  for (;;) {
    const residual_norms<T> norms = engine.recompute_residual();
    if (const solve_status status = judge.verdict(norms); status != keep_going)
      return judge.conclude(engine, status, norms);
    const T scale = power_of_two_below(norms.residual);
    judge.record(run_cycle(engine, norm_goal<T>{judge.squared_bound(norms, scale)}, scale, judge.iterations),
                 norms);
    engine.commit(scale);
  }
}

}  // namespace residua::block::detail
