// Finds the temperature of an evenly heated square plate whose edges are held at zero: Poisson's equation.
#include <cstdio>
#include <exception>
#include <vector>

#include <residua/sparse.cuh>

#include "support/precompiled/sparse_solvers.cuh"  // Only spares this file from compiling the kernels again.

namespace {

// The five-point stencil on a grid of m x m points.
residua::csr_matrix<double> plate_matrix(int m) {
  std::vector<int> offsets{0}, columns;
  std::vector<double> values;
  const auto add = [&](int column, double value) {
    columns.push_back(column);
    values.push_back(value);
  };
  for (int row = 0; row < m * m; ++row) {
    add(row, 4);
    if (row % m > 0) add(row - 1, -1);
    if (row % m < m - 1) add(row + 1, -1);
    if (row >= m) add(row - m, -1);
    if (row < m * m - m) add(row + m, -1);
    offsets.push_back(static_cast<int>(columns.size()));
  }
  return {offsets.size() - 1, offsets.size() - 1, residua::dual_vector<int>(offsets),
          residua::dual_vector<int>(columns), residua::dual_vector<double>(values)};
}

template <class Side>
bool solve_plate(const Side& side) {
  const auto matrix = plate_matrix(63);
  const residua::dual_vector<double> b(matrix.rows(), 1.0 / (64 * 64));  // The spacing, squared.
  residua::dual_vector<double> x(matrix.rows(), 0.0);                    // The guess.

  const residua::csr_operator A(matrix, side);
  auto solver = residua::compile(residua::cg(A, residua::jacobi(A, side)), side);
  const auto result = solver.solve(b, x);

  std::printf("%s, %.5f at the centre\n", to_string(result.status), x.to_vector()[x.size() / 2]);
  return result.converged();
}

}  // namespace

int main() try {
  const bool solved =
      residua::gpu_available() ? solve_plate(residua::on_device{}) : solve_plate(residua::on_host{});
  return solved ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "sparse_cg: %s\n", failure.what());
  return 2;
}
