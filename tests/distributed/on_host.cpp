// The cases on the CPU.
#include <atomic>
#include <complex>

#include <residua/distributed.hpp>

namespace over_ranks {
namespace {
residua::on_host test_side() { return {}; }
}  // namespace
}  // namespace over_ranks

#include "distributed/communicator_cases.hpp"
#include "distributed/solver_cases.hpp"

namespace over_ranks {

TEST_CASE("one rank gives the bits of the solver of one process") {
  const entries<double> whole = grid<double>(70);
  const std::vector<double> b = sparse::random_values<double>(4900, 1);
  const auto matrix = whole.csr();
  const residua::csr_operator A(matrix, residua::host);
  std::vector<double> x(b.size());
  const auto alone =
      compile(cg(A, residua::jacobi(A, residua::host)), test_side()).solve(b, x, {.relative = 0.1});
  const solution<double> found = solve(MPI_COMM_SELF, whole, b, {.relative = 0.1});
  CHECK(found.x == x);
  CHECK(found.residual == alone.residual);
}

TEST_CASE("ranks need no preconditioner, and take std::complex and wide indices") {
  using complex = std::complex<double>;
  const index_range own = world().share_of(2);
  const std::vector<std::int64_t> offsets{0, 2, 4}, indices{0, 1, 0, 1};
  const std::vector<complex> values{2, {0, 1}, {0, -1}, 2};
  const residua::csr_view<complex, std::int64_t> rows{own.count,
                                                      2,
                                                      {offsets.data(), own.count + 1},
                                                      {indices.data(), 2 * own.count},
                                                      {values.data() + 2 * own.first, 2 * own.count}};
  std::vector<complex> x(own.count);
  auto solver = compile(cg(residua::distributed_csr(world(), rows, residua::host)), test_side());
  CHECK(solver.solve(slice<complex>({{2, 1}, {2, -1}}, own), x).converged());
  for (const complex element : x) CHECK(std::abs(element - 1.0) < 1e-10);
}

TEST_CASE("cancelling one rank ends the solve on all") {
  std::atomic<bool> cancel = is_last(world());
  const residua::on_host side{.cancel = &cancel};
  const entries<double> whole = grid<double>(4);
  const residua::distributed_csr A(world(), rows_of(whole, world().share_of(16)), side);
  auto solver = compile(cg(A, jacobi_of(A, side)), side);
  // From a guess, the first pass has no sum, and a halo exchange follows it.
  CHECK_FAILS_ON_ALL(solve_with(solver, A, whole.times_ones(), {}, std::vector<double>(16)), "cancelled");
  cancel = false;
  CHECK(solve_with(solver, A, whole.times_ones()).converged());
}

}  // namespace over_ranks
