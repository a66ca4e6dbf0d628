// residua::residua gives both compilers C++20, libcu++ and the CUDA runtime.
#include <exception>
#include <iostream>
#include <vector>

#include "fill.hpp"

int main() try {
  residua::dual_vector<int> values(3);
  fill(values, 7);
  return values.to_vector() == std::vector{7, 7, 7} ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
