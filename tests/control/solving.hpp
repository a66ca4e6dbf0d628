// The batched solver on the side that the file is compiled for: the GPU under nvcc, and otherwise the CPU.
#pragma once

#include <initializer_list>
#include <tuple>
#include <vector>

#include "control/placed.hpp"
#include "support/gpu.hpp"
#include "support/precompiled/control_solvers.hpp"

namespace control_test {

#ifdef __CUDACC__
inline constexpr residua::on_device side{};
/// A case whose first solve is inside an assertion must skip before it.
inline void require_side() { REQUIRE_GPU(); }
#else
inline constexpr residua::on_host side{};
inline void require_side() {}
#endif

template <class T>
std::vector<outcome> solve_all(const std::vector<instance>& members,
                               const control::batch_settings<T>& chosen = {},
                               const control::options& choices = {},
                               const std::vector<outcome>& guesses = {}) {
  placed<T> memory(members, guesses);
  control::solver<T>(memory.shape(), side, choices)
      .solve(memory.problem(), memory.limits(), memory.solution(), memory.result_span(), chosen);
  return memory.read();
}

template <class T>
outcome solve(const instance& problem, const control::settings<T>& chosen = {},
              const control::options& choices = {}) {
  return solve_all<T>({problem}, {chosen}, choices)[0];
}

/// Each value, with the problem that `make` makes of it and its outcome. They are solved as one batch, which
/// takes racecheck little longer than one member does.
template <class T, class Value, class Make>
auto solve_variants(std::initializer_list<Value> values, Make make, const control::settings<T>& chosen = {}) {
  std::vector<instance> members;
  for (const Value& value : values) members.push_back(make(value));
  const std::vector<outcome> found = solve_all<T>(members, {chosen});
  std::vector<std::tuple<Value, instance, outcome>> all;
  for (const Value& value : values) all.emplace_back(value, members[all.size()], found[all.size()]);
  return all;
}

template <class T>
outcome solve_from(const outcome& guess, const instance& problem, control::settings<T> chosen = {}) {
  chosen.warm_start = true;
  return solve_all<T>({problem}, {chosen}, {}, {guess})[0];
}

}  // namespace control_test
