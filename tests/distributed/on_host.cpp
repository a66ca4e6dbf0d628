// The cases on the CPU.
#include <unistd.h>

#include <atomic>
#include <complex>
#include <filesystem>
#include <fstream>

#include <residua/distributed.hpp>

namespace over_ranks {
namespace {
residua::on_host test_side() { return {}; }
}  // namespace
}  // namespace over_ranks

#include "distributed/communicator_cases.hpp"
#include "distributed/null_space_cases.hpp"
#include "distributed/solver_cases.hpp"
#include "support/mpi/shared_inputs.hpp"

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

TEST_CASE("the tools compare an input by its contents only where ranks have copies of it") {
  const std::string shared = std::filesystem::temp_directory_path() /
                             ("residua-ranks-" + std::to_string(all_gather(world(), getpid()).front()));
  const std::string copy = shared + "-" + std::to_string(world().rank());
  world().together([&] {
    std::ofstream(copy) << "fresh";
    if (world().rank() == 0) std::ofstream(shared) << "fresh";
  });
  CHECK(support::is_one_file(world(), shared));
  CHECK(support::is_one_file(world(), copy) == (world().size() == 1));
  const auto compare = [&] { world().together([&] { support::require_same_file(world(), copy); }); };
  CHECK_NOTHROW(compare());
  if (is_last(world())) std::ofstream(copy) << "stale";
  if (world().size() > 1) CHECK_FAILS_ON_ALL(compare(), "rank 0 has by that name" + on_last_rank());
  std::filesystem::remove(copy);
  if (world().rank() == 0) std::filesystem::remove(shared);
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
