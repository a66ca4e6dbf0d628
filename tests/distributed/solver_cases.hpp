// CG over ranks, on the side that `test_side()` gives. The file that includes this defines that.
#pragma once

#include <cmath>
#include <fstream>
#include <sstream>

#include <residua/io.hpp>

#include "distributed/harness.hpp"
#include "support/data.hpp"
#include "support/misleading_checks.hpp"
#include "support/mpi/rank_solve_steps.hpp"

SUPPORT_EXTERN_MULTIGRID(residua::on_host, double);
SUPPORT_EXTERN_MULTIGRID(residua::on_device, double);

namespace over_ranks {

template <class T>
solution<T> solve(const communicator& ranks, const entries<T>& whole, const std::vector<T>& b,
                  const residua::stop_rule<residua::real_t<T>>& stop = {}, const std::vector<T>& guess = {},
                  const residua::distributed_options& options = {}) {
  const auto side = test_side();
  const residua::distributed_csr A(ranks, rows_of(whole, ranks.share_of(b.size())), side, options);
  auto solver = compile(cg(A, jacobi_of(A, side)), side);
  return solve_with(solver, A, b, stop, guess);
}

/// Solves strips as CSR, for the checks that every solver must pass.
struct as_distributed {
  bool takes_guess = false;

  template <class T, int n, int knots>
  [[nodiscard]] tridiag::outcome solve(tridiag::problem system, residua::stop_rule<T> stop) const {
    entries<T> A;
    for (int i = 0; i < n * knots; ++i) {
      auto& row = A.rows.emplace_back();
      for (int j = std::max(i / n - 1, 0) * n; j < std::min(i / n + 2, knots) * n; ++j) {
        const auto value = static_cast<T>(matrix_entry(system, i, j));
        if (value != 0) row.push_back({static_cast<std::size_t>(j), value});
      }
    }
    if (!takes_guess) system.guess.clear();
    const solution<T> found = over_ranks::solve<T>(world(), A, {system.b.begin(), system.b.end()}, stop,
                                                   {system.guess.begin(), system.guess.end()});
    return tridiag::outcome::of<T>(found.x, found);
  }
};

template <class T>
void check_like_one_process(const entries<T>& A, const std::vector<T>& b, double tolerance) {
  const residua::stop_rule<residua::real_t<T>> stop{.relative = static_cast<residua::real_t<T>>(tolerance)};
  const solution<T> alone = solve(MPI_COMM_SELF, A, b, stop);
  const solution<T> found = solve(world(), A, b, stop);
  CAPTURE(alone.iterations, found.iterations);
  CHECK(found.converged());
  CHECK(std::abs(static_cast<double>(found.iterations) - alone.iterations) <= 1 + 0.03 * alone.iterations);
  const double residual = A.relative_residual(b, found.x);
  CHECK(residual <= tolerance);
  CHECK(std::abs(found.relative_residual - residual) < 1e-3 * residual);
  CHECK(solve(world(), A, b, stop).x == found.x);
}

TEST_CASE("ranks agree with one process, and repeat their bits") {
  check_like_one_process(grid<double>(24), sparse::random_values<double>(576, 1), 1e-10);
  check_like_one_process(grid<float>(9), sparse::random_values<float>(81, 2), 1e-5);
  using complex = residua::complex<double>;  // Every rank is a neighbour of the first, and rows are long.
  check_like_one_process(sparse::with_hubs<complex>(1500), sparse::random_values<complex>(1500, 3), 1e-9);
}

TEST_CASE("a product is right when its halo is long and its rows fill many chunks") {
  constexpr std::size_t order = 30'000;
  entries<double> A = sparse::tridiagonal<double>(order, 8, -1);
  for (std::size_t i = 0; i < order; ++i) {
    if (i % 3 > 0) A.rows[i].push_back({(i + order / 2) % order, -1});
  }
  const std::vector<double> b = sparse::random_values<double>(order, 4);
  const solution<double> found =
      solve(world(), A, b, {.relative = 1e-6}, {}, {.halo = residua::halo_route::pinned_memory});
  CHECK(found.converged());
  CHECK(A.relative_residual(b, found.x) <= 1e-6);
}

TEST_CASE("more ranks than rows, and no rows at all") {
  CHECK(solve<double>(world(), {{{{0, 2}}}}, {6}).x == std::vector<double>{3});
  CHECK(sparse::worst_error(solve(world(), sparse::T4(), sparse::b4()).x, {1, 2, 3, 4}) < 1e-5);
  const solution<double> empty = solve<double>(world(), {}, {});
  CHECK((empty.converged() && empty.iterations == 0));
}

TEST_CASE("the safeguards hold over all ranks") {
  misleading::check_penalties(as_distributed{});
  misleading::check_heavy_block(as_distributed{});
  misleading::check_tie(as_distributed{});
  misleading::check_residual_above_b(as_distributed{});
  misleading::check_singular_systems(as_distributed{});
  misleading::check_best_iterate(as_distributed{});
  misleading::check_divergence(as_distributed{});
  misleading::check_long_plateau(as_distributed{});
  const auto found = as_distributed{true}.solve<double, 1, 10>(misleading::lone_load(), {});
  misleading::check_lone_load(found.status, found.x);
}

TEST_CASE("the residual is precise across ranks") {
  // Each row cancels to 1e-6 of its terms, so sums in float would get none of its digits right.
  const entries<float> A = sparse::tridiagonal<float>(5, 0.2F, -0.1F);
  const std::vector<float> x{1000.1F, 2000.2F, 3000.3F, 4000.4F, 5000.5F};
  const std::vector<float> b{0, 0, 0, 0, static_cast<float>(A.row_times(4, x).real())};
  const solution<float> found = solve(world(), A, b, {.relative = 0, .max_iterations = 0}, x);
  CHECK(std::abs(found.relative_residual / A.relative_residual(b, x) - 1) < 1e-5);
}

TEST_CASE("a NaN on one rank, and a load on one rank, count for all") {
  std::vector<double> b(16);
  CHECK(solve(world(), grid<double>(4), b).iterations == 0);
  b.back() = 1e-200;
  const solution<double> tiny = solve(world(), grid<double>(4), b);
  CHECK((tiny.converged() && tiny.x.front() > 0));
  b.back() = NAN;
  CHECK(solve(world(), grid<double>(4), b).status == solve_status::non_finite);
}

TEST_CASE("the limit of iterations comes from the whole matrix") {
  // Without a preconditioner this spectrum takes CG far longer than its limit, and the budget never stalls.
  constexpr std::size_t order = 100;
  entries<double> whole;
  for (std::size_t i = 0; i < order; ++i) whole.rows.push_back({{i, std::pow(1.3, static_cast<double>(i))}});
  const auto side = test_side();
  const residua::distributed_csr A(world(), rows_of(whole, uneven_share(world(), order)), side);
  const auto none =
      A.on_own_block([&](const auto& block) { return residua::jacobi<double>::off(block, side); });
  auto solver = compile(cg(A, none), side);
  const solution<double> found = solve_with(solver, A, std::vector<double>(order, 1), {.relative = 0});
  CHECK(found.status == solve_status::iteration_limit);
  CHECK(found.iterations == 1000 + 20 * order);
}

TEST_CASE("a solver keeps its history, takes new values, and outlasts refusals") {
  const communicator ranks = world();
  const auto side = test_side();
  entries<double> whole = grid<double>(6);
  const index_range own = uneven_share(ranks, 36);
  residua::distributed_csr A(ranks, rows_of(whole, own), side);
  auto solver = compile(cg(A, jacobi_of(A, side), {.history = 100}), side);
  const std::vector<double> b = whole.times_ones();
  const solution<double> first = solve_with(solver, A, b);
  const std::vector<double> history = solver.history();
  CHECK(history.size() == first.iterations + 1);
  CHECK((history.front() == 1 && history.back() == first.relative_residual));

  const dual_vector<double> own_b(own.count, 1.0);
  const dual_vector<double> long_b(own.count + (is_last(ranks) ? 1 : 0), 1.0);
  dual_vector<double> x(own.count, 7.0);
  CHECK_FAILS_ON_ALL(solver.solve(long_b, x), "are needed" + on_last_rank());
  CHECK_FAILS_ON_ALL(solver.solve(own_b, x, {.absolute = is_last(ranks) ? -1.0 : 1.0}),
                     "not negative" + on_last_rank());
  if (ranks.size() > 1)
    CHECK_FAILS_ON_ALL(solver.solve(own_b, x, {.max_iterations = is_last(ranks) ? 3U : 4U}),
                       "different stop rules");
  CHECK(x.to_vector() == std::vector<double>(own.count, 7));

  for (auto& row : whole.rows) {
    for (auto& entry : row) entry.value *= 2;
  }
  entries<double> other = whole;
  other.rows.back().front().column = 0;
  CHECK_FAILS_ON_ALL(A.refresh(rows_of(other, own)), "pattern of the old" + on_last_rank());
  CHECK(solve_with(solver, A, b).x == first.x);
  A.refresh(rows_of(whole, own));
  CHECK(sparse::worst_error(solve_with(solver, A, b).x, std::vector<double>(36, 0.5)) < 1e-9);
}

TEST_CASE("multigrid refuses blocks of opposite signs") {
  const auto side = test_side();
  const auto build = [&](const auto& block) { return residua::multigrid(block, side); };
  entries<double> whole;
  for (std::size_t i = 0; i < 30; ++i) whole.rows.push_back({{i, -2}});
  const index_range own = uneven_share(world(), 30);
  CHECK(residua::distributed_csr(world(), rows_of(whole, own), side).on_own_block(build).rows() == own.count);

  const std::size_t first = world().size() == 1 ? 20 : all_gather(world(), own.first).back();
  for (std::size_t i = first; i < 30; ++i) whole.rows[i].front().value = 2;
  CHECK_FAILS_ON_ALL(residua::distributed_csr(world(), rows_of(whole, own), side).on_own_block(build),
                     "row " + std::to_string(first) + " (counted from 0) differs in sign from that of row 0");
  const residua::distributed_csr mixed(world(), rows_of(whole, own), side);
  CHECK_FAILS_ON_ALL(
      mixed.on_own_block([&](const auto& block) { return residua::any_preconditioner(build(block), side); }),
      "differs in sign");
  CHECK_NOTHROW(mixed.on_own_block(
      [&](const auto& block) { return residua::any_preconditioner(residua::jacobi(block, side), side); }));
  CHECK_THROWS_WITH(mixed.on_own_block([&](const auto& block) {
    return residua::multigrid(block, side, {.block_size = 9});
  }),
                    "multigrid: the block size must be from 1 to 8, not 9");
}

TEST_CASE("the memory of a rank is its share") {
  const auto side = test_side();
  const entries<double> whole = grid<double>(60);
  const auto bytes_on = [&](const communicator& ranks) {
    const residua::distributed_csr A(ranks, rows_of(whole, ranks.share_of(3600)), side);
    return static_cast<double>(A.bytes() + compile(cg(A, jacobi_of(A, side)), side).workspace_bytes());
  };
  CHECK(bytes_on(world()) < 1.15 * bytes_on(MPI_COMM_SELF) / world().size());
}

template <class T>
void check_real_matrix(const std::filesystem::path& path, double scipy_iterations) {
  const auto side = test_side();
  residua::io::matrix_market_reader file(path);
  const index_range own = world().share_of(file.header().rows);
  const residua::distributed_csr A(world(), file.read_rows<T>(own.first, own.count), side);
  CHECK_FALSE(find_asymmetry(A));
  const auto whole = entries<T>::of(residua::io::read_matrix_market<T>(path));
  const std::vector<T> b = whole.times_ones();
  auto solver = compile(cg(A, jacobi_of(A, side)), side);
  const solution<T> found = solve_with(solver, A, b, {.relative = 1e-8});
  const double residual = whole.relative_residual(b, found.x);
  CAPTURE(found.status, found.iterations, residual);
  CHECK(found.converged() == (residual <= 1e-8));
  CHECK(std::abs(found.relative_residual - residual) < 1e-3 * residual);
  if (path.stem() == "nos7") return;  // Rounding holds its residual near the tolerance.
  CHECK(found.converged());
  CHECK(std::abs(found.iterations - scipy_iterations) <= 1 + 0.03 * scipy_iterations);
}

TEST_CASE("real matrices take SciPy's iterations", "[data][slow]") {
  std::ifstream table(require_data("sparse/expected.tsv"));
  std::string line;
  std::getline(table, line);
  while (std::getline(table, line)) {
    std::string name, skipped, field;
    double iterations = 0;
    std::istringstream(line) >> name >> skipped >> skipped >> field >> skipped >> skipped >> iterations;
    CAPTURE(name);
    (field == "complex" ? check_real_matrix<residua::complex<double>>
                        : check_real_matrix<double>)(require_data("sparse/" + name), iterations);
  }
}

}  // namespace over_ranks
