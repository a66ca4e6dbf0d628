// Solves a sparse system on the CPU, with no CUDA compiler, and prints x.
#include <exception>
#include <iostream>

#include <residua/sparse.hpp>

int main() try {
  const residua::csr_matrix<double> matrix(3, 3, {0, 2, 5, 7}, {0, 1, 0, 1, 2, 1, 2},
                                           {4, -1, -1, 4, -1, -1, 4});
  const residua::dual_vector<double> b{2, 4, 10};
  residua::dual_vector<double> x{0, 0, 0};

  const residua::csr_operator A(matrix, residua::host);
  auto solver = residua::compile(residua::cg(A), residua::on_host{});

  std::cout << to_string(solver.solve_async(b, x).get().status);
  for (const double value : x.read(residua::host)) std::cout << ' ' << value;
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
