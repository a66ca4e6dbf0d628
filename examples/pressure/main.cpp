// A heavy fluid sinks through a light one. Each time step solves div(grad p / density) = div(velocity) for
// the pressure that keeps both incompressible. The box is closed, so p is known only up to a constant.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

#include <residua/io.hpp>
#include <residua/sparse.hpp>

#include "pressure/flow.hpp"
#include "pressure/picture.hpp"

namespace pressure {
namespace {

// A row has the diagonal, and then an entry for each face.
void fill_values(const flow& fluid, auto&& values) {
  std::size_t diagonal = 0, next = 0;
  int row = -1;
  fluid.for_each_face([&](int cell, int /*neighbour*/, double weight) {
    if (std::exchange(row, cell) != cell) values[diagonal = next++] = 0;
    values[diagonal] += weight;
    values[next++] = -weight;
  });
}

residua::csr_matrix<double> pressure_matrix(const flow& fluid) {
  std::vector<int> offsets, columns;
  fluid.for_each_face([&](int cell, int neighbour, double /*weight*/) {
    if (std::ssize(offsets) == cell) {
      offsets.push_back(static_cast<int>(columns.size()));
      columns.push_back(cell);
    }
    columns.push_back(neighbour);
  });
  const std::size_t rows = offsets.size();
  offsets.push_back(static_cast<int>(columns.size()));
  std::vector<double> values(columns.size());
  fill_values(fluid, values);
  return {rows, rows, residua::dual_vector(offsets), residua::dual_vector(columns),
          residua::dual_vector(values)};
}

double largest(const std::vector<double>& values) {
  return std::abs(std::ranges::max(values, {}, [](double value) { return std::abs(value); }));
}

bool simulate(int cells, residua::io::output_file& picture) {
  constexpr int snapshots = 5;
  const int steps_between = cells / 2;
  const double dt = 0.25 / steps_between;
  const residua::on_host side;
  flow fluid(cells);
  std::vector<field> densities{fluid.density};

  auto matrix = pressure_matrix(fluid);
  const residua::csr_operator A(matrix, side);
  residua::multigrid M(A, side);
  auto solver = residua::compile(residua::cg(A, M, residua::null_space(A, side)), side);
  std::vector<double> p(A.rows());  // Each step starts from the pressure of the last.

  for (int step = 1; step <= (snapshots - 1) * steps_between; ++step) {
    fluid.advance(dt);
    fill_values(fluid, matrix.modify_values(residua::host));
    M.refresh(side);
    const std::vector<double> b = fluid.inflow();
    const auto result = solver.solve(b, p, {.relative = 1e-8});
    fluid.push(p);

    if (result.converged() && step % steps_between != 0) continue;
    std::printf("%.2f s: %s in %u iterations, %.0e of b in the null space, %.0e of the divergence left\n",
                step * dt, to_string(result.status), result.iterations, result.null_share,
                largest(fluid.inflow()) / largest(b));
    if (!result.converged()) return false;
    densities.push_back(fluid.density);
  }
  draw(picture, densities);
  picture.commit();
  return true;
}

}  // namespace
}  // namespace pressure

int main(int argc, char** argv) try {
  constexpr const char* usage = "usage: pressure PICTURE.png [CELLS ACROSS, from 4 to 2048]";
  if (argc == 2 && (argv[1] == std::string_view("--help") || argv[1] == std::string_view("-h")))
    return std::puts(usage) < 0 ? 2 : 0;
  const std::string_view size = argc == 3 ? argv[2] : "128";
  int cells = 0;
  const bool is_number = std::from_chars(size.begin(), size.end(), cells).ptr == size.end();
  if (argc < 2 || argc > 3 || argv[1][0] == '-' || !is_number || cells < 4 || cells > 2048)
    throw std::runtime_error(usage);
  residua::io::output_file picture(argv[1]);
  return pressure::simulate(cells, picture) ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "pressure: %s\n", failure.what());
  return 2;
}
