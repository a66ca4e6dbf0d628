// Finds the entries that make a system unfit for the solver, and names them counting from 1, as its file
// does.
#pragma once

#include <cmath>
#include <cstddef>
#include <cuda/std/complex>
#include <iomanip>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include <residua/sparse.hpp>

#include "solve_sparse/problem.hpp"

namespace solve_sparse {

inline std::string format_position(std::size_t row, std::size_t column) {
  std::ostringstream text;
  text << '(' << row + 1 << ", " << column + 1 << ')';
  return text.str();
}

template <class Wide>
std::string format_value(Wide value) {
  std::ostringstream text;
  text << std::setprecision(9) << cuda::std::real(value);
  if (cuda::std::imag(value) != 0) text << std::showpos << cuda::std::imag(value) << 'i';
  return text.str();
}

template <class Wide>
bool has_part(Wide value, bool (*test)(double)) {
  return test(cuda::std::real(value)) || test(cuda::std::imag(value));
}

inline bool is_not_finite(double part) { return !std::isfinite(part); }

// Describes the first value whose real or imaginary part passes `test`.
template <class Wide>
std::optional<std::string> find_value(const columns<Wide>& given, bool (*test)(double)) {
  for (std::size_t i = 0; i < given.values.size(); ++i) {
    if (!has_part(given.values[i], test)) continue;
    const std::size_t rows = given.values.size() / given.count;
    return given.name + ": element " + std::to_string(i % rows + 1) +
           (given.count > 1 ? " of column " + std::to_string(i / rows + 1) : "") + " (counted from 1) is " +
           format_value(given.values[i]);
  }
  return std::nullopt;
}

// Describes the first value of A that does, or else of the other files.
template <class Wide>
std::optional<std::string> find_value(const problem<Wide>& system, bool (*test)(double)) {
  std::optional<std::string> found;
  system.for_each_entry([&](std::size_t i, std::size_t j, Wide value) {
    if (!found && has_part(value, test))
      found = system.A_path + ": entry " + format_position(system.in_file(i), system.in_file(j)) + " is " +
              format_value(value);
  });
  for (const columns<Wide>* given : {&system.b, &system.guess, &system.near_null, &system.null_vectors}) {
    if (!found) found = find_value(*given, test);
  }
  return found;
}

template <class Wide>
[[noreturn]] void refuse_asymmetry(const std::string& path, const residua::asymmetry<Wide>& found) {
  const auto [row, column, value, mirror] = found;
  std::ostringstream message;
  message << path << ": entry " << format_position(row, column) << " is " << format_value(value);
  if (row == column) {
    message << " but lies on the diagonal, which must be real";
  } else {
    message << " but its mirror " << format_position(column, row) << " is " << format_value(mirror);
  }
  const bool both_real = cuda::std::imag(value) == 0 && cuda::std::imag(mirror) == 0;
  message << ", so A is not " << (both_real ? "symmetric" : "Hermitian") << ", as CG needs. ";
  if (mirror == Wide{})
    message << "If the file lists one triangle, its banner must say symmetric or hermitian. ";
  throw std::runtime_error(message.str() + "--skip-symmetry-check solves it as it stands");
}

template <class Wide>
void require_symmetric(const problem<Wide>& system) {
  if (const auto found = residua::find_asymmetry(system.A)) refuse_asymmetry(system.A_path, *found);
}

// The library refuses the same rows, but counts them from 0 and knows no flags.
template <class Real, class Wide>
void require_invertible_diagonal(const problem<Wide>& system) {
  std::vector<double> diagonal(system.A.rows());
  system.for_each_entry([&](std::size_t i, std::size_t j, Wide value) {
    if (i == j) diagonal[i] += cuda::std::real(value);
  });
  for (std::size_t i = 0; i < diagonal.size(); ++i) {
    if (!std::isinf(1 / static_cast<Real>(diagonal[i]))) continue;
    throw std::runtime_error(
        system.A_path + ": entry " + format_position(system.in_file(i), system.in_file(i)) + " is " +
        format_value(diagonal[i]) + ", which the preconditioner cannot invert" +
        (diagonal[i] == 0 ? ". A is not definite; --precond none tries all the same"
                          : " at this precision. Rescale the system, or use --precond none"));
  }
}

}  // namespace solve_sparse
