// Deals the members of a batch over MPI's ranks. Each member smooths a track at a strength w of its own: its
// rows are [-w | 1 + 2 w | -w]. The members share nothing, so any number of ranks prints the same lines.
#include <mpi.h>

#include <cmath>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <vector>

#include <residua/batched.hpp>
#include <residua/distributed.hpp>

namespace {

namespace batched = residua::batched;
constexpr unsigned knots = 100;

void smooth(const residua::communicator& ranks, const std::vector<double>& strengths) {
  const residua::index_range own = ranks.share_of(strengths.size());
  std::vector<double> S, b;
  for (std::size_t member = own.first; member < own.end(); ++member) {
    const double w = strengths[member];
    for (unsigned k = 0; k < knots; ++k) {
      S.insert(S.end(), {-w, k == 0 || k == knots - 1 ? 1 + w : 1 + 2 * w, -w});  // An end has one neighbour.
      b.push_back(std::cos(0.2 * k));
    }
  }

  std::vector<double> x(b.size());
  std::vector<residua::solve_result<double>> results(own.count);
  batched::cpu_solver<double, batched::method::cholesky> solver(
      {.state_size = 1, .knots = knots, .batch = own.count});
  solver.solve({.S = {S.data(), S.size()},
                .b = {b.data(), b.size()},
                .x = {x.data(), x.size()},
                .results = {results.data(), results.size()}});

  results = residua::gather(ranks, results);  // Rank 0 gets all, and the others none.
  x = residua::gather(ranks, x);
  for (std::size_t member = 0; member < results.size(); ++member)
    std::printf("w = %g: %s, starts at %.12f\n", strengths[member], to_string(results[member].status),
                x[member * knots]);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, status = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  try {
    const residua::communicator ranks(MPI_COMM_WORLD);
    ranks.together([&] { smooth(ranks, {1, 10, 100, 1000}); });
  } catch (const std::exception& failure) {  // Every rank gets here, or none.
    if (rank == 0) std::fprintf(stderr, "batch_mpi: %s\n", failure.what());
    status = 2;
  }
  MPI_Finalize();
  return status;
}
