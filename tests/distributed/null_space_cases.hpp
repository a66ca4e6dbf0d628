// CG with a null space over ranks, on the side that `test_side()` gives.
#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <vector>

#include "distributed/harness.hpp"
#include "null_space/floating.hpp"

namespace over_ranks {

using vectors = std::vector<std::vector<double>>;

inline dual_vector<double> parts_of(const vectors& whole, index_range own) {
  std::vector<double> parts;
  for (const std::vector<double>& v : whole) std::ranges::copy(slice(v, own), std::back_inserter(parts));
  return dual_vector<double>(parts);
}

inline auto projected_solver(const residua::distributed_csr<double>& A,
                             const residua::null_space<double>& N) {
  const auto side = test_side();
  return compile(cg(A, residua::any_preconditioner(jacobi_of(A, side), side), N), side);
}

/// No vectors stand for the constants.
inline solution<double> solve_singular(const communicator& ranks, const entries<double>& whole,
                                       const vectors& null, const std::vector<double>& b,
                                       const std::vector<double>& guess = {}) {
  const auto side = test_side();
  const index_range own = uneven_share(ranks, b.size());
  const residua::distributed_csr A(ranks, rows_of(whole, own), side);
  auto solver = projected_solver(A, null.empty() ? residua::null_space<double>(A, side)
                                                 : residua::null_space<double>(A, parts_of(null, own), side));
  return solve_with(solver, A, b, {}, guess);
}

inline std::vector<double> without_mean(std::vector<double> v) {
  const double mean = std::accumulate(v.begin(), v.end(), 0.0) / static_cast<double>(v.size());
  for (double& value : v) value -= mean;
  return v;
}

inline std::vector<double> times(const entries<double>& A, const std::vector<double>& x) {
  std::vector<double> b(x.size());
  for (std::size_t i = 0; i < b.size(); ++i) b[i] = static_cast<double>(A.row_times(i, x).real());
  return b;
}

TEST_CASE("the constants are projected out over all ranks") {
  const entries<double> A = free_grid<double>(12);
  const std::vector<double> x = without_mean(sparse::random_values<double>(144, 1));
  std::vector<double> b = times(A, x);
  const solution<double> alone = solve_singular(MPI_COMM_SELF, A, {}, b);
  const solution<double> found = solve_singular(world(), A, {}, b, std::vector<double>(144, 1000));
  CHECK(found.converged());
  CHECK(std::abs(static_cast<double>(found.iterations) - alone.iterations) <= 1 + 0.03 * alone.iterations);
  CHECK(sparse::worst_error(found.x, x) < 1e-7);

  double gross = 0;
  for (double& value : b) gross += std::abs(value += 0.25);
  const solution<double> unbalanced = solve_singular(world(), A, {}, b);
  CHECK(unbalanced.status == solve_status::infeasible);
  CHECK(std::abs(unbalanced.balance.imbalance - 0.25 * 144 / gross) < 1e-12);
  CHECK(sparse::worst_error(unbalanced.x, x) < 1e-7);
}

/// Two chains with free ends, of the even and of the odd rows.
inline entries<double> two_chains(std::size_t order) {
  entries<double> A;
  for (std::size_t i = 0; i < order; ++i) {
    auto& row = A.rows.emplace_back();
    if (i >= 2) row.push_back({i - 2, -1});
    if (i + 2 < order) row.push_back({i + 2, -1});
    row.push_back({i, static_cast<double>(row.size())});
  }
  return A;
}

TEST_CASE("null vectors are made orthogonal over all ranks, some of which have no rows") {
  const std::vector<double> x{1, -5, 2, 1, -3, 4};
  const entries<double> A = two_chains(6);
  const solution<double> found =
      solve_singular(world(), A, {{1, 3, 1, 3, 1, 3}, {2, 1, 2, 1, 2, 1}}, times(A, x));
  CHECK(found.converged());
  CHECK(sparse::worst_error(found.x, x) < 1e-9);
}

TEST_CASE("vectors that are no null space are refused on all ranks") {
  const auto side = test_side();
  const index_range own = world().share_of(6);
  const residua::distributed_csr A(world(), rows_of(two_chains(6), own), side);
  const auto space_of = [&](const vectors& null) {
    return residua::null_space(A, parts_of(null, own), side);
  };
  CHECK_FAILS_ON_ALL(space_of({{1, 1, 1, 1, 1, 2}}), "is not null: in row 3 ");
  CHECK_FAILS_ON_ALL(space_of({{1, 1, 1, 1, 1, NAN}}), "NaN or Inf in row 5 ");
  CHECK_FAILS_ON_ALL(space_of({{0, 0, 0, 0, 0, 0}}), "is zero");
  CHECK_FAILS_ON_ALL(space_of({{1, 0, 1, 0, 1, 0}, {2, 0, 2, 0, 2, 0}}), "depends on those before it");
  if (world().size() == 1) return;
  CHECK_FAILS_ON_ALL(residua::null_space(A, dual_vector<double>(is_last(world()) ? 6 : 0, 1.0), side),
                     "0 elements are not 1 times the rank's");
  CHECK_FAILS_ON_ALL(residua::null_space(A, side, {.max_imbalance = is_last(world()) ? 1 : 0.5}),
                     "differs from that of rank 0" + on_last_rank());
  const auto of_block = A.on_own_block(
      [&](const auto& block) { return residua::null_space(block, dual_vector<double>(), side); });
  CHECK_FAILS_ON_ALL(projected_solver(A, of_block), "must be built on the distributed matrix");
}

TEST_CASE("neither a leak in some ranks nor a smooth vector passes as null") {
  const std::vector<double> b = floating::end_to_end<double>(40);
  CHECK(solve_singular(world(), floating::rod<double>(40), {}, b).converged());
  CHECK(solve_singular(world(), floating::leaking_rod<double>(40, 2e-5), {}, b).status ==
        solve_status::breakdown);
  CHECK_FAILS_ON_ALL(solve_singular(world(), floating::rod<double>(1000), {floating::rod_mode(1000, 0, 1)},
                                    std::vector<double>(1000)),
                     "is not null: v'A v is 2.5e-06");
}

TEST_CASE("a solve finds that new values have lost the null space, even in the coupling alone") {
  const auto side = test_side();
  entries<double> whole = two_chains(6);
  const index_range own = world().share_of(6);
  residua::distributed_csr A(world(), rows_of(whole, own), side);
  auto solver = projected_solver(A, {A, parts_of({{1, 0, 1, 0, 1, 0}, {0, 1, 0, 1, 0, 1}}, own), side});
  const std::vector<double> b{1, 1, 0, 0, -1, -1};
  CHECK(solve_with(solver, A, b).converged());
  whole.rows[2][1].value = whole.rows[4][0].value = -0.9;
  A.refresh(rows_of(whole, own));
  CHECK(solve_with(solver, A, b).status == solve_status::breakdown);
}

}  // namespace over_ranks
