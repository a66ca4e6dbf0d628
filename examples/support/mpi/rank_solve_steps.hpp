// What stands behind rank_solve.hpp, on either side.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "support/mpi/distributed_solvers.hpp"
#include "support/mpi/rank_solve.hpp"

// residua_sparse_plans holds these.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SUPPORT_EXTERN_MULTIGRID(Side, T)                                                        \
  extern template residua::multigrid<T>::multigrid(const residua::csr_operator<T>&, const Side&, \
                                                   const residua::multigrid_options&,            \
                                                   cuda::std::span<const T>)
// NOLINTEND(bugprone-macro-parentheses)

namespace support {
namespace internal {

// A collective call returns once every rank has done its part, so one rank's clock times them all.
template <class Work>
double microseconds(const residua::communicator& ranks, const Work& work) {
  ranks.together([] {});
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

// `N` is a null space or nothing.
template <class T, class Side, class Build, class... NullSpace>
void solve_with(const residua::distributed_csr<T>& A, const Side& side, const rank_request<T>& asked,
                const Build& build, rank_answer<T>& answer, const NullSpace&... N) {
  std::optional<decltype(build())> M;
  for (int run = 0; run < asked.runs; ++run) {
    M.reset();
    answer.setup_us.push_back(microseconds(A.ranks(), [&] { M.emplace(build()); }));
  }
  const residua::cg_options options{.history = asked.history};
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): there is at least one run.
  auto solver = residua::compile(residua::cg(A, *M, N..., options), side);
  answer.explanation = solver.explain();

  const std::size_t rows = asked.rows.rows;
  const residua::start from = asked.has_guess ? residua::start::from_x : residua::start::from_zero;
  answer.results.resize(asked.columns);
  answer.solve_us.resize(answer.setup_us.size());
  for (std::size_t j = 0; j < asked.columns; ++j) {
    const residua::dual_vector<T> b(std::span(asked.b).subspan(j * rows, rows));
    residua::dual_vector<T> x(rows, T{});
    for (double& time : answer.solve_us) {
      if (asked.has_guess) x = residua::dual_vector<T>(std::span(asked.guess).subspan(j * rows, rows));
      // No transfer is timed.
      const auto b_in = b.read(side);
      const auto x_in = x.modify(side);
      // Without a null space there is no balance, and that of the answer stays zero.
      decltype(solver.solve(b, x))& result = answer.results[j];
      time += microseconds(A.ranks(),
                           [&] { result = solver.solve(b_in.span(), x_in.span(), asked.stop, {from}); });
    }
    answer.histories.push_back(solver.history());
    const auto solved = x.read(residua::host);
    answer.x.insert(answer.x.end(), solved.begin(), solved.end());
  }
}

}  // namespace internal

template <class T, class Side>
rank_answer<T> solve_on_side(const residua::communicator& ranks, const Side& side,
                             const rank_request<T>& asked) {
  using enum sparse_preconditioner;
  using block = residua::csr_operator<T>;
  const residua::distributed_csr<T> A(ranks, asked.rows, side);
  const residua::dual_vector<T> near_null(asked.near_null);
  rank_answer<T> answer;

  const bool is_diagonal = asked.preconditioner == jacobi || asked.preconditioner == none;
  const auto diagonal = [&] {
    return A.on_own_block([&](const block& own) {
      return asked.preconditioner == jacobi ? residua::jacobi<T>(own, side)
                                            : residua::jacobi<T>::off(own, side);
    });
  };
  const auto as_any = [&](const auto& M) {
    return ranks.together([&] { return residua::any_preconditioner<T>(M, side); });
  };
  const auto any = [&] {
    if (is_diagonal) return as_any(diagonal());
    if (asked.preconditioner == block_jacobi)
      return as_any(A.on_own_block(
          [&](const block& own) { return residua::block_jacobi<T>(own, asked.block_size, side); }));
    const auto M = A.on_own_block([&](const block& own) {
      return residua::multigrid<T>(own, side, {.block_size = asked.block_size}, near_null);
    });
    answer.warning = M.warning();
    return as_any(M);
  };
  if (asked.null_options) {
    const auto N = asked.constants_are_null
                       ? residua::null_space<T>(A, side, *asked.null_options)
                       : residua::null_space<T>(A, residua::dual_vector<T>(asked.null_vectors), side,
                                                *asked.null_options);
    internal::solve_with(A, side, asked, any, answer, N);
  } else if (is_diagonal) {
    internal::solve_with(A, side, asked, diagonal, answer);
  } else {
    internal::solve_with(A, side, asked, any, answer);
  }
  return answer;
}

}  // namespace support

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SUPPORT_RANK_SOLVE(Side, T)                                                                  \
  SUPPORT_EXTERN_MULTIGRID(Side, T);                                                                 \
  template support::rank_answer<T> support::solve_on_side(const residua::communicator&, const Side&, \
                                                          const support::rank_request<T>&)
// NOLINTEND(bugprone-macro-parentheses)
