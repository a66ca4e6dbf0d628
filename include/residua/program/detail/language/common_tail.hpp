// A `when` and a `loop` that end in the same stages. A graph shares their kernels anyway, but a kernel that
// runs the whole program would hold them twice, so `interpret` enters the loop's copy from the `when`.
#pragma once

#include <cstddef>

#include <residua/core/annotations.hpp>
#include <residua/program/stages.hpp>

namespace residua::program::detail {

template <class Test, std::size_t Tail>
struct joining_test : Test {
  static constexpr std::size_t tail = Tail;
};

/// `entry`, which is a `when`, and then the loop, each with `tail` at the end of its body.
template <class Entry, class Loop, class Tail>
constexpr auto with_common_tail(const Entry& entry, const Loop& repeated, const Tail& tail) {
  const auto extended = [&]<class Test>(const Test& test, const auto& body) {
    return loop_stage<Test, decltype(sequence(body, tail))>{test, sequence(body, tail)};
  };
  using joining = joining_test<decltype(Entry::test), decltype(flattened(tail))::size>;
  return sequence(extended(joining{entry.test}, entry.body), extended(repeated.test, repeated.body));
}

template <class Chain>
concept starts_with_common_tail = requires(Chain stages) { stages.first.test.tail; };

/// Runs the last `Tail` stages of a chain, or else all the others.
RESIDUA_CALLS_EITHER_SIDE
template <std::size_t Tail, bool InTail, class Chain, class... Machine>
RESIDUA_HOST_DEVICE void interpret_part([[maybe_unused]] const Chain& stages,
                                        [[maybe_unused]] Machine&... machine) {
  if constexpr (!Chain::empty) {
    if constexpr ((Chain::size <= Tail) == InTail) interpret(stages.first, machine...);
    interpret_part<Tail, InTail>(stages.rest, machine...);
  }
}

RESIDUA_CALLS_EITHER_SIDE
template <class Entry, class Loop, class Scope, class RunPass>
RESIDUA_HOST_DEVICE void interpret_joined(const Entry& entry, const Loop& repeated, const Scope& scope,
                                          RunPass& run_pass) {
  constexpr std::size_t tail = decltype(Entry::test)::tail;
  bool joins = entry.test.proceeds(scope, true);
  if (joins) interpret_part<tail, false>(entry.body.stages, scope, run_pass);
  for (bool entering = true;; joins = false) {
    if (!joins) {
      if (!repeated.test.proceeds(scope, entering)) break;
      entering = false;
      interpret_part<tail, false>(repeated.body.stages, scope, run_pass);
    }
    interpret_part<tail, true>(repeated.body.stages, scope, run_pass);
  }
}

}  // namespace residua::program::detail
