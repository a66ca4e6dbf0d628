// Deals a whole system over the ranks, solves it, and gives every rank the whole answer.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_exception.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include <residua/distributed.hpp>

#include "solvers/systems.hpp"
#include "support/mpi/distributed_solvers.hpp"

#define CHECK_FAILS_ON_ALL(expression, cause)           \
  CHECK_THROWS_MATCHES(expression, residua::rank_error, \
                       Catch::Matchers::MessageMatches(Catch::Matchers::ContainsSubstring(cause)))

namespace over_ranks {

using residua::communicator;
using residua::dual_vector;
using residua::index_range;
using residua::solve_status;
using sparse::entries;

inline communicator world() { return MPI_COMM_WORLD; }
inline bool is_last(const communicator& ranks) { return ranks.rank() == ranks.size() - 1; }

/// How a failure of the last rank alone ends its message.
inline std::string on_last_rank() {
  return world().size() == 1 ? "" : " (on rank " + std::to_string(world().size() - 1) + ")";
}

/// Later ranks have more rows. But of three or more, rank 1 has none.
inline index_range uneven_share(const communicator& ranks, std::size_t rows) {
  const auto start_of = [&](int rank) {
    const auto square = [](int k) { return static_cast<std::size_t>(k) * static_cast<std::size_t>(k); };
    return rows * square(rank == 1 && ranks.size() > 2 ? 2 : rank) / square(ranks.size());
  };
  return {start_of(ranks.rank()), start_of(ranks.rank() + 1) - start_of(ranks.rank())};
}

template <class T>
std::vector<T> slice(const std::vector<T>& all, index_range own) {
  const auto first = all.begin() + static_cast<std::ptrdiff_t>(own.first);
  return {first, first + static_cast<std::ptrdiff_t>(own.count)};
}

template <class Index = std::int32_t, class T>
residua::csr_matrix<T, Index> rows_of(const entries<T>& A, index_range own) {
  const auto rows = entries<T>{slice(A.rows, own)}.template csr<Index>();
  return {own.count, A.rows.size(), rows.offsets(), rows.indices(), rows.values()};
}

/// The 5-point Laplacian.
template <class T>
entries<T> grid(std::size_t side) {
  entries<T> A;
  for (std::size_t i = 0; i < side * side; ++i) {
    auto& row = A.rows.emplace_back();
    if (i >= side) row.push_back({i - side, -1});
    if (i % side > 0) row.push_back({i - 1, -1});
    row.push_back({i, 4});
    if (i % side + 1 < side) row.push_back({i + 1, -1});
    if (i + side < side * side) row.push_back({i + side, -1});
  }
  return A;
}

/// The same with no boundary condition, so that the constants are null.
template <class T>
entries<T> free_grid(std::size_t side) {
  entries<T> A = grid<T>(side);
  for (std::size_t i = 0; i < A.rows.size(); ++i) {
    for (auto& entry : A.rows[i]) {
      if (entry.column == i) entry.value = static_cast<T>(A.rows[i].size() - 1);
    }
  }
  return A;
}

template <class T>
struct solution : residua::solve_result<residua::real_t<T>> {
  std::vector<T> x;  ///< Whole.
  residua::load_balance<residua::real_t<T>> balance{};
};

/// Checks that all ranks have the same result, to the last bit. An empty guess is zero.
template <class T, class Solver>
solution<T> solve_with(Solver& solver, const residua::distributed_csr<T>& A, const std::vector<T>& b,
                       const residua::stop_rule<residua::real_t<T>>& stop = {},
                       const std::vector<T>& guess = {}) {
  const dual_vector<T> own_b(slice(b, A.own_range()));
  dual_vector<T> x =
      guess.empty() ? dual_vector<T>(own_b.size()) : dual_vector<T>(slice(guess, A.own_range()));
  const auto result =
      solver.solve(own_b, x, stop, {guess.empty() ? residua::start::from_zero : residua::start::from_x});
  for (const auto& other : all_gather(A.ranks(), result)) {
    CHECK(other.status == result.status);
    CHECK(other.iterations == result.iterations);
    CHECK((other.residual == result.residual || (std::isnan(other.residual) && std::isnan(result.residual))));
  }
  std::vector<std::size_t> everywhere(b.size());
  std::iota(everywhere.begin(), everywhere.end(), 0);
  solution<T> found{result, fetch(A.ranks(), x.to_vector(), everywhere)};
  if constexpr (requires { result.imbalance; }) found.balance = result;
  return found;
}

template <class T, class Side>
auto jacobi_of(const residua::distributed_csr<T>& A, const Side& side) {
  return A.on_own_block([&](const auto& block) { return residua::jacobi(block, side); });
}

}  // namespace over_ranks
