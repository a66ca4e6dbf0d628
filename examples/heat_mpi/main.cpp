// The steady temperature of an evenly heated square plate with cold edges, on any number of MPI's ranks.
#include <mpi.h>

#include <cstdio>
#include <exception>
#include <vector>

#include <residua/distributed.hpp>

namespace {

constexpr int side = 41, order = side * side;

// The 5-point Laplacian, with the columns of the whole matrix.
residua::csr_matrix<double> laplacian_rows(residua::index_range own) {
  std::vector<int> offsets{0}, columns;
  std::vector<double> values;
  for (auto i = static_cast<int>(own.first); i < static_cast<int>(own.end()); ++i) {
    for (const int j : {i - side, i - 1, i, i + 1, i + side}) {
      if (j < 0 || j >= order || (j / side != i / side && j % side != i % side)) continue;
      columns.push_back(j);
      values.push_back(j == i ? 4 : -1);
    }
    offsets.push_back(static_cast<int>(columns.size()));
  }
  return {own.count, order, residua::dual_vector(offsets), residua::dual_vector(columns),
          residua::dual_vector(values)};
}

void solve(const residua::communicator& ranks) {
  const residua::on_host target;
  const residua::index_range own = ranks.share_of(order);
  const residua::distributed_csr A(ranks, laplacian_rows(own), target);
  const auto M = A.on_own_block([&](const auto& block) { return residua::jacobi(block, target); });
  auto solver = residua::compile(residua::cg(A, M), target);

  std::vector<double> b(own.count, 1.0 / ((side + 1) * (side + 1))), x(own.count);
  const auto result = solver.solve(b, x);  // The same on every rank.

  const std::vector<double> plate = residua::gather(ranks, x);
  if (ranks.rank() == 0)
    std::printf("%s in %u iterations; the middle is at %.6f\n", to_string(result.status), result.iterations,
                plate[order / 2]);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, status = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  try {
    const residua::communicator ranks(MPI_COMM_WORLD);
    ranks.together([&] { solve(ranks); });
  } catch (const std::exception& failure) {  // Every rank gets here, or none.
    if (rank == 0) std::fprintf(stderr, "heat_mpi: %s\n", failure.what());
    status = 2;
  }
  MPI_Finalize();
  return status;
}
