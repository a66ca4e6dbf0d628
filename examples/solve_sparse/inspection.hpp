// Finds the entries that make a system unfit for the solver, and names them counting from 1, as its file
// does.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cuda/std/complex>
#include <iomanip>
#include <optional>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include <residua/sparse.hpp>

#include "solve_sparse/options.hpp"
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

template <class Wide>
bool is_zero(std::span<const Wide> values) {
  return std::ranges::all_of(values, [](Wide value) { return value == Wide{}; });
}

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

// The library refuses the same rows, but counts them from 0, within a rank's block, and knows no flags. Over
// ranks this is collective.
template <class Real, class Wide>
void require_usable_diagonal(const problem<Wide>& system, const options& chosen) {
  if (chosen.uses(sparse_preconditioner::none)) return;
  std::vector<double> diagonal(system.A.rows());
  std::vector<bool> is_empty(system.A.rows(), true);
  system.for_each_entry([&](std::size_t i, std::size_t j, Wide value) {
    if (i == j) diagonal[i] += cuda::std::real(value);
    if (value != Wide{}) is_empty[i] = false;
  });
  const double first =
      cuda::std::real(system.from_all(Wide(diagonal.empty() ? 0 : diagonal.front())).front());
  for (std::size_t i = 0; i < diagonal.size(); ++i) {
    const std::size_t row = system.in_file(i);
    const auto refuse_entry = [&](const std::string& cause) {
      throw std::runtime_error(system.A_path + ": entry " + format_position(row, row) + " is " +
                               format_value(diagonal[i]) + cause);
    };
    if (is_empty[i]) {
      throw std::runtime_error(system.A_path + ": row " + std::to_string(row + 1) +
                               " (counted from 1) is empty, which the preconditioner cannot invert. If its "
                               "unknown is unused, put 1 on its "
                               "diagonal and leave it out of any --null-space, or use --precond none");
    }
    if (std::isinf(1 / static_cast<Real>(diagonal[i]))) {
      refuse_entry(std::string(", which the preconditioner cannot invert") +
                   (diagonal[i] == 0 ? ". A is not definite; --precond none tries all the same"
                                     : " at this precision. Rescale the system, or use --precond none"));
    }
    if (chosen.uses(sparse_preconditioner::amg) && std::copysign(1.0, diagonal[i]) * first < 0 &&
        !std::isnan(diagonal[i]))
      refuse_entry(" but entry (1, 1) is " + format_value(first) +
                   ", so A is not definite, as multigrid needs");
  }
}

}  // namespace solve_sparse
