// The CPU back end with one instruction set, against the oracle. These need no test framework, so that a
// cross compiler builds them quickly. Each returns what it found wrong, a line at a time.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <limits>
#include <random>
#include <sstream>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <residua/batched.hpp>

#include "support/tridiag.hpp"

namespace cpu_checks {

namespace batched = residua::batched;
using batched::method;
using batched::preconditioner;
using batched::detail::instruction_set;
using residua::solve_status;
using tridiag::outcome;
using tridiag::problem;
using tridiag::values;

// States on either side of a panel, a register of each width, a tile and a segment. 64 has a padded pitch.
inline constexpr std::pair<int, int> shapes[] = {
    {1, 1}, {1, 9},  {2, 1},  {2, 5},  {3, 1},  {3, 4},  {4, 3},  {5, 1},  {5, 4},  {7, 3},  {8, 2}, {9, 1},
    {9, 3}, {12, 3}, {14, 4}, {16, 3}, {17, 1}, {17, 3}, {23, 2}, {26, 3}, {35, 2}, {51, 2}, {64, 2}};

// CUDA 12.4 does not convert a vector.
template <class Vector>
auto span_of(Vector& elements) {
  return cuda::std::span<std::remove_pointer_t<decltype(elements.data())>>(elements.data(), elements.size());
}

class findings {
 public:
  void at(const problem& system) {
    place_ = std::to_string(system.knots) + " knots of " + std::to_string(system.n) + " states: ";
  }
  void expect(bool holds, const char* what) {
    if (!holds) text_ << place_ << "expected " << what << '\n';
  }
  void expect_at_most(double value, double bound, const char* what) {
    if (!(value <= bound)) text_ << place_ << what << " is " << value << ", over " << bound << '\n';
  }
  [[nodiscard]] std::string text() const { return text_.str(); }

 private:
  std::string place_;
  std::ostringstream text_;
};

// Every array is an allocation of exactly its size, so that a sanitizer sees any access outside.
template <class T>
class batch {
 public:
  batch(const std::vector<problem>& members, instruction_set set, batched::options choices)
      : shape_{static_cast<std::uint32_t>(members[0].n), static_cast<std::uint32_t>(members[0].knots),
               members.size()},
        backend_(shape_, choices, {}, set),
        S_(joined(members, &problem::S)),
        b_(joined(members, &problem::b)),
        guess_(joined(members, &problem::guess)) {}

  std::vector<outcome> solve(residua::stop_rule<T> stop = {}, bool warm = false,
                             const std::vector<std::uint8_t>& skip = {}) {
    std::vector<T> x(b_.size(), 7);
    std::vector<residua::solve_result<T>> results(shape_.batch);
    batched::systems<T> memory{.S = span_of(S_),
                               .b = span_of(b_),
                               .x = span_of(x),
                               .results = span_of(results),
                               .skip = span_of(skip)};
    if (warm) memory.guess = span_of(guess_);
    backend_.solve({shape_, memory, stop}, {});
    std::vector<outcome> found;
    const auto count = static_cast<std::ptrdiff_t>(shape_.unknowns());
    for (auto first = x.begin(); const auto& result : results) {
      found.push_back(outcome::of<T>({first, first + count}, result));
      first += count;
    }
    return found;
  }

  [[nodiscard]] std::string reason() const { return backend_.reason(); }

  values formed(preconditioner kind) {
    std::vector<T> Pinv(S_.size(), 7);
    backend_.build_preconditioner(kind, span_of(Pinv), span_of(S_), {});
    return {Pinv.begin(), Pinv.end()};
  }

 private:
  static std::vector<T> joined(const std::vector<problem>& members, values problem::* array) {
    std::vector<T> all(members.size() * (members[0].*array).size());
    for (std::size_t i = 0; const problem& member : members) {
      for (const double value : member.*array) all[i++] = static_cast<T>(value);
    }
    return all;
  }

  batched::shape shape_;
  batched::detail::cpu_backend<T, method::automatic> backend_;
  std::vector<T> S_, b_, guess_;
};

inline constexpr batched::options direct{.backend = residua::backend::cpu, .method = method::cholesky};
inline constexpr batched::options iterative{.backend = residua::backend::cpu, .method = method::pcg};

template <class T>
inline constexpr double epsilon = std::numeric_limits<T>::epsilon();

inline problem negated(problem system) {
  system.S = tridiag::scaled(system.S, -1);
  system.b = tridiag::scaled(system.b, -1);
  return system;
}

// One pass is checked too, as refinement would hide a wrong factor.
template <class T>
std::string cholesky_solves(instruction_set set) {
  findings found;
  for (const auto& [n, knots] : shapes) {
    const problem system = with_corners(tridiag::random_problem(n, knots, 1), NAN);
    const values exact = dense_solution(system);
    found.at(system);
    batch<T> both({system, negated(system)}, set, direct);
    for (const outcome& pass : both.solve({.max_iterations = 0}))
      found.expect_at_most(tridiag::relative_error(pass.x, exact), 32 * epsilon<T>, "the error of one pass");
    for (const outcome& refined : both.solve()) {
      found.expect(refined.status == solve_status::converged && refined.iterations <= 1, "one step at most");
      found.expect_at_most(tridiag::relative_error(refined.x, exact), std::max(epsilon<T> / 2, 1e-14),
                           "the refined error");
    }
  }
  return found.text();
}

template <class T>
std::string pcg_solves(instruction_set set) {
  findings found;
  for (const auto& [n, knots] : shapes) {
    const problem system = with_corners(tridiag::random_problem(n, knots, 2), NAN);
    found.at(system);
    batch<T> negative({negated(system)}, set, iterative);
    for (const auto& [kind, expected] : {std::pair{preconditioner::jacobi, block_jacobi(system)},
                                         std::pair{preconditioner::stair, symmetric_stair(system)}}) {
      const values formed = tridiag::scaled<double>(negative.formed(kind), -1);
      found.expect_at_most(tridiag::relative_error(formed, expected), 32 * epsilon<T>, "the error of Pinv");
    }
    const outcome solved = negative.solve({.relative = static_cast<T>(64 * epsilon<T>)})[0];
    found.expect(solved.status == solve_status::converged, "PCG to converge");
    found.expect_at_most(residual_norm(system, solved.x), 64 * epsilon<T> * tridiag::norm(system.b),
                         "the residual of PCG");
  }
  return found.text();
}

// S and x are integers whose products T cannot hold, and b is S x rounded. Sums of 64 bits are exact.
template <class T>
std::string residuals_are_exact(instruction_set set) {
  constexpr std::int64_t largest = std::int64_t{1} << (sizeof(T) == 4 ? 15 : 28);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run checks the same systems.
  std::uniform_int_distribution<std::int64_t> draw(-largest, largest);
  findings found;
  for (const auto& [n, knots] : shapes) {
    problem system = tridiag::random_problem(n, knots, 3);
    for (double& value : system.guess) value = static_cast<double>(draw(random));
    values residual;
    for (int row = 0; row < system.unknowns(); ++row) {
      std::int64_t sum = 0;
      for (int column = std::max(row / n - 1, 0) * n; column < std::min(row / n + 2, knots) * n; ++column) {
        const std::int64_t entry = draw(random);
        matrix_entry(system, row, column) = static_cast<double>(entry);
        sum += entry * static_cast<std::int64_t>(system.guess[column]);
      }
      system.b[row] = static_cast<T>(sum);
      residual.push_back(static_cast<double>(static_cast<std::int64_t>(system.b[row]) - sum));
    }
    found.at(system);
    const outcome kept = batch<T>({with_corners(system, NAN)}, set, direct).solve({.relative = 1}, true)[0];
    found.expect_at_most(std::abs(kept.residual - tridiag::norm(residual)),
                         2 * epsilon<T> * tridiag::norm(residual), "the error of the residual");
  }
  return found.text();
}

// A row's products sum to within a factor of two of overflow.
template <class T>
std::string rows_may_be_huge(instruction_set set) {
  problem system = tridiag::random_problem(9, 3, 4);
  const auto huge = static_cast<double>(std::numeric_limits<T>::max() / 8);
  matrix_entry(system, 10, 10) = huge;
  system.b[10] = static_cast<T>(3 * huge);
  const outcome solved = batch<T>({system}, set, direct).solve({.relative = T(1e-6)})[0];
  findings found;
  found.at(system);
  found.expect(solved.status == solve_status::converged, "a huge row to converge");
  found.expect_at_most(std::abs(solved.x[10] - 3), 1e-6, "its error");
  return found.text();
}

// The systems follow each other through one workspace.
template <class T>
std::string failures_stay_apart(instruction_set set) {
  findings found;
  for (const int n : {1, 3, 6, 13, 18}) {
    const problem good = tridiag::random_problem(n, 5, 5);
    problem poisoned = good;
    std::ranges::fill(poisoned.S, NAN);
    std::ranges::fill(poisoned.b, INFINITY);
    problem poisoned_late = good;
    poisoned_late.b.back() = NAN;
    problem indefinite = good;
    for (const int knot : {2, 3}) matrix_entry(indefinite, knot * n + n - 1, knot * n + n - 1) = -1;
    found.at(good);
    for (const batched::options& choices : {direct, iterative}) {
      const outcome alone = batch<T>({good}, set, choices).solve()[0];
      const auto all = batch<T>({poisoned, good, indefinite, good, poisoned_late, good, good}, set, choices)
                           .solve({}, false, {0, 0, 0, 0, 0, 0, 1});
      found.expect(alone.status == solve_status::converged, "the good system to converge");
      found.expect(all[1] == alone && all[3] == alone && all[5] == alone, "the bits of a system alone");
      found.expect(all[0].status == solve_status::non_finite && all[4].status == solve_status::non_finite,
                   "NaN to be reported");
      found.expect(all[6].status == solve_status::skipped && all[6].x == values(good.b.size(), 7),
                   "a skipped x to stay");
      if (choices.method == method::cholesky)
        found.expect(all[2].status == solve_status::breakdown && all[2].failed_knot == 2,
                     "the first bad knot");
    }
  }
  return found.text();
}

// A batch that is large enough to be factored with a system in each lane, and ends on a part of a group.
template <class T>
std::string lanes_stay_apart(instruction_set set) {
  constexpr std::size_t count = batched::detail::min_batch_in_lanes + 3;
  findings found;
  for (const int n : {2, 3, 5, 8, batched::detail::max_states_in_lanes<T>}) {
    const problem good = with_corners(tridiag::random_problem(n, 3, 6), NAN);
    const problem other = with_corners(tridiag::random_problem(n, 3, 7), NAN);
    // Seven kinds, so that each comes to every lane. The last is skipped.
    std::vector<problem> kinds{good, negated(other), good, good, good, good, other};
    matrix_entry(kinds[2], 2 * n - 1, 2 * n - 1) = -1;
    matrix_entry(kinds[3], 3 * n - 1, 3 * n - 1) = -1;
    matrix_entry(kinds[4], 0, 0) = 0;
    matrix_entry(kinds[5], n, n) = INFINITY;
    const std::pair<solve_status, int> ends[] = {{solve_status::iteration_limit, residua::no_knot},
                                                 {solve_status::iteration_limit, residua::no_knot},
                                                 {solve_status::breakdown, 1},
                                                 {solve_status::breakdown, 2},
                                                 {solve_status::breakdown, 0},
                                                 {solve_status::non_finite, 1},
                                                 {solve_status::skipped, residua::no_knot}};
    std::vector<problem> members;
    std::vector<std::uint8_t> skip;
    for (std::size_t i = 0; i < count; ++i) {
      members.push_back(kinds[i % 7]);
      skip.push_back(i % 7 == 6 ? 1 : 0);
    }
    found.at(good);
    batch<T> mixed(members, set, direct);
    found.expect(mixed.reason().find("in each lane") != std::string::npos, "a system in each lane");
    const auto all = mixed.solve({.max_iterations = 0}, false, skip);
    const outcome among_equals =
        batch<T>(std::vector(count, good), set, direct).solve({.max_iterations = 0})[9];
    found.expect_at_most(tridiag::relative_error(all[0].x, dense_solution(good)), 32 * epsilon<T>,
                         "an error");
    found.expect_at_most(tridiag::relative_error(all[1].x, dense_solution(other)), 32 * epsilon<T>,
                         "an error");
    bool ends_are_right = true;
    bool bits_are_equal = all[0] == among_equals;
    for (std::size_t i = 0; i < count; ++i) {
      ends_are_right = ends_are_right && std::pair(all[i].status, all[i].failed_knot) == ends[i % 7];
      bits_are_equal = bits_are_equal && (i % 7 > 1 || all[i] == all[i % 7]);
    }
    found.expect(ends_are_right, "each lane's own status and knot");
    found.expect(bits_are_equal, "the same bits in any lane and any company");
  }
  return found.text();
}

template <class T>
std::string all_of_them(instruction_set set) {
  return cholesky_solves<T>(set) + pcg_solves<T>(set) + residuals_are_exact<T>(set) +
         rows_may_be_huge<T>(set) + failures_stay_apart<T>(set) + lanes_stay_apart<T>(set);
}

}  // namespace cpu_checks
