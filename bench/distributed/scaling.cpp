// Strong scaling of CG over the ranks that mpirun gives it: a row of a Markdown table for each matrix. The
// only argument is cpu or gpu. bench/distributed/run calls it.
#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

#include <residua/distributed.hpp>

#include "distributed/petsc_cg.hpp"
#include "distributed/stencils.hpp"
#include "support/mpi/rank_solve.hpp"

namespace bench::over_ranks {
namespace {

constexpr std::uint32_t budget = 100;
constexpr int rounds = 3;

// The least of several times, as another process can only add to one.
void measure(const residua::communicator& ranks, const stencil& grid, residua::backend backend) {
  const stencil_rows rows(grid, ranks);
  support::rank_request<double> asked{
      .rows = rows.view(), .stop = {.relative = 0, .max_iterations = budget}, .runs = 2};
  for (std::size_t i = rows.own.first; i < rows.own.end(); ++i)
    asked.b.push_back(std::sin(static_cast<double>(i * i)));

#ifdef RESIDUA_WITH_PETSC
  petsc_cg petsc(rows, asked.b, budget);
#endif
  double ours = INFINITY;
  double theirs = INFINITY;
  for (int round = 0; round < rounds; ++round) {
    const auto answer = solve_over_ranks(ranks, backend, asked);
    if (answer.results.front().iterations != budget) throw std::runtime_error("the budget was not run");
    ours = std::min(ours, std::ranges::min(answer.solve_us));
#ifdef RESIDUA_WITH_PETSC
    theirs = std::min({theirs, petsc.solve_microseconds(), petsc.solve_microseconds()});
    if (!std::ranges::equal(answer.x, petsc.x(), [](double a, double b) { return std::abs(a - b) < 1e-6; }))
      throw std::runtime_error("PETSc has another iterate");
#endif
  }

  asked.stop = {.relative = 1e-8};
  asked.runs = 1;
  const auto jacobi = solve_over_ranks(ranks, backend, asked);
  asked.preconditioner = support::sparse_preconditioner::amg;
  const auto multigrid = solve_over_ranks(ranks, backend, asked);
  if (!jacobi.results.front().converged() || !multigrid.results.front().converged())
    throw std::runtime_error("a solve did not converge");

  if (ranks.rank() != 0) return;
  const std::string peer = std::isfinite(theirs) ? std::to_string(std::lround(theirs / budget)) : "";
  std::printf("| %s | %d | %.0f | %s | %u | %.0f | %u | %.0f |\n", grid.name, ranks.size(), ours / budget,
              peer.c_str(), jacobi.results.front().iterations,
              (jacobi.setup_us.front() + jacobi.solve_us.front()) / 1e3, multigrid.results.front().iterations,
              (multigrid.setup_us.front() + multigrid.solve_us.front()) / 1e3);
}

}  // namespace
}  // namespace bench::over_ranks

int main(int argc, char** argv) {
  using bench::over_ranks::stencil;
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  try {
    const residua::communicator ranks(MPI_COMM_WORLD);
    const bool on_gpu = argc > 1 && std::string(argv[1]) == "gpu";
    if (on_gpu) residua::select_local_gpu(ranks);
    for (const stencil grid : {stencil{"5 points, 128²", 128, false}, stencil{"5 points, 1024²", 1024, false},
                               stencil{"27 points, 80³", 80, true}})
      bench::over_ranks::measure(ranks, grid, on_gpu ? residua::backend::gpu : residua::backend::cpu);
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "distributed_bench: %s\n", failure.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
