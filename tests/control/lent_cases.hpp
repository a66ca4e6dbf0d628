// A solver that works in its caller's bytes.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstddef>
#include <string>
#include <vector>

#include "control/checks.hpp"
#include "control/planted.hpp"
#include "control/solving.hpp"

namespace control_test {

inline cuda::std::span<std::byte> span_of(const device_array<std::byte>& bytes) {
  return {bytes.data(), bytes.size()};
}

inline void solve_in(control::solver<double>& solver, const placed<double>& memory,
                     const control::batch_settings<double>& chosen = {}) {
  solver.solve(memory.problem(), memory.limits(), memory.solution(), memory.result_span(), chosen);
}

TEST_CASE("control: junk in a lent workspace changes no bit, and its factors travel with it",
          "[lent][long]") {
  const kind which = GENERATE(kind::no_limits, kind::plain, kind::terminal_equality, kind::soft);
  const auto junk = static_cast<std::byte>(GENERATE(0x3f, 0xff));
  const unsigned segments = GENERATE(0U, 3U);
  CAPTURE(name_of(which), junk, segments);
  const auto problem = [&](unsigned seed) { return planted(which, {5, 3, 2, 12}, seed); };

  for (const unsigned seed : {1U, 2U, 3U}) {
    placed<double> expected({problem(seed)}), found({problem(seed)});
    const control::shape shape = found.shape();
    control::solver<double> owner(shape, side, {.segments = segments, .keep_factors = true});
    solve_in(owner, expected);
    const outcome solved = expected.read()[0];
    REQUIRE(solved.result.converged());
    owner.resolve({.q = expected["q"]}, expected.solution(), expected.result_span());

    std::vector<std::byte> kept;
    for (const bool keep_factors : {false, true}) {
      control::solver<double> first(shape, side, {segments, keep_factors, true});
      device_array<std::byte> bytes(first.workspace_bytes() + 16, junk);
      first.use_workspace(span_of(bytes).subspan(16));
      solve_in(first, found);
      CHECK(found.read()[0].solved == solved.solved);
      kept.assign(bytes.read().begin() + 16, bytes.read().end());
    }

    control::solver<double> second(shape, side, {segments, true, true});
    const device_array<std::byte> copy(kept);
    for (int pass = 0; pass < 2; ++pass) {
      second.use_factored_workspace(span_of(copy), problem(seed).has_terminal_rows);
      second.resolve({.q = found["q"]}, found.solution(), found.result_span());
      CHECK(found.read()[0].solved == expected.read()[0].solved);
    }
  }
}

TEST_CASE("control: a member that is skipped finds no factor in a workspace that is lent anew", "[lent]") {
  const instance problem = planted(kind::no_limits, {3, 2, 0, 5}, 1);
  placed<double> memory({problem, problem});
  const device_array<control::settings<double>> each(
      std::vector<control::settings<double>>{{}, {.skip = true}});
  control::solver<double> solver(memory.shape(), side, {.keep_factors = true, .borrows_workspace = true});
  const device_array<std::byte> bytes(solver.workspace_bytes());
  const auto resolve = [&] { solver.resolve(memory.terms(), memory.solution(), memory.result_span()); };
  solver.use_workspace(span_of(bytes));
  solve_in(solver, memory);
  solver.use_workspace(span_of(bytes));
  CHECK_THROWS_WITH(resolve(), Catch::Matchers::ContainsSubstring("must follow a solve"));
  solve_in(solver, memory, {.each = {each.data(), each.size()}});
  resolve();
  check_answer(problem, memory.read()[0]);
  CHECK(memory.read()[1].result.status == solve_status::skipped);
}

TEST_CASE("control: a workspace that will not do is refused", "[lent]") {
  using Catch::Matchers::ContainsSubstring;
  const placed<double> memory({planted(kind::no_limits, {3, 2, 0, 5}, 1)});
  control::solver<double> solver(memory.shape(), side, {.keep_factors = true, .borrows_workspace = true});
  const std::size_t needed = solver.workspace_bytes();
  const device_array<std::byte> bytes(needed + 16);
  CHECK_THROWS_WITH(control::solver<double>(memory.shape(), side).use_workspace(span_of(bytes)),
                    ContainsSubstring("not planned with borrows_workspace"));
  CHECK_THROWS_WITH(solve_in(solver, memory), ContainsSubstring("use_workspace must come first"));
  CHECK_THROWS_WITH(solver.use_workspace(span_of(bytes).first(needed - 1)),
                    ContainsSubstring("but it needs " + std::to_string(needed)));
  CHECK_THROWS_WITH(solver.use_workspace(span_of(bytes).subspan(8)), ContainsSubstring("not aligned to 16"));
  solver.use_workspace(span_of(bytes));
  CHECK_THROWS_WITH(solver.solve(memory.problem(), {}, {.x = reinterpret_cast<double*>(bytes.data())},
                                 memory.result_span()),
                    ContainsSubstring("the workspace overlaps x"));
}

}  // namespace control_test
