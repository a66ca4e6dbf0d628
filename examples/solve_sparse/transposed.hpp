// Between the order of the files, row after row, and that of the solver, column after column.
#pragma once

#include <cstddef>
#include <vector>

namespace solve_sparse {

// Of a table of `lines` that each have `length` values.
template <class T>
std::vector<T> transposed(std::vector<T> values, std::size_t lines, std::size_t length) {
  if (lines == 1 || length == 1) return values;
  std::vector<T> result(values.size());
  for (std::size_t i = 0; i < lines; ++i) {
    for (std::size_t j = 0; j < length; ++j) result[j * lines + i] = values[i * length + j];
  }
  return result;
}

}  // namespace solve_sparse
