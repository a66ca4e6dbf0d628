// The systems as their files give them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <residua/batched.hpp>
#include <residua/io.hpp>

#include "support/vector_input.hpp"

namespace solve_tridiag {

using extents = std::vector<std::size_t>;

// One input file. Its values are held as double, so that a float solve can be checked against them.
struct input {
  std::string path;
  residua::io::npy_type type;
  extents shape;
  std::vector<double> values;

  // Such as "S.npy: element (0, 3, 1, 2)".
  [[nodiscard]] std::string name_element(std::size_t offset) const {
    return path + ": element " + index(offset);
  }
  [[nodiscard]] std::string index(std::size_t offset) const {
    return residua::io::format_shape(residua::io::unravel_index(offset, shape));
  }
  [[nodiscard]] bool is_float32_or_narrower() const {
    return type.kind == residua::io::npy_kind::floating_point && type.bytes <= sizeof(float);
  }
};

struct problem {
  residua::batched::shape shape;
  input S;  // With zeros for the first L and the last R of each system.
  input b;
  input guess;  // Has no values where none was given.

  // The offset in S of one row of a strip. `unknown` counts through the whole batch, as an offset in b does.
  [[nodiscard]] std::size_t row_offset(std::size_t unknown) const {
    return (shape.shares_matrix ? unknown % shape.unknowns() : unknown) * 3 * shape.state_size;
  }
};

inline residua::batched::shape shape_of_systems(const std::string& path, const extents& S) {
  using residua::batched::shape;
  const auto refuse = [&](const std::string& reason) {
    throw residua::io::file_error(path, "S has shape " + residua::io::format_shape(S) + ", but " + reason);
  };
  const std::size_t axes = S.size();
  if ((axes != 3 && axes != 4) || S[axes - 1] != 3 * S[axes - 2]) {
    refuse("must be (batch, knots, n, 3n) or (knots, n, 3n): one strip [L|D|R] for each knot");
  }
  const std::size_t batch = axes == 4 ? S[0] : 1;
  const std::size_t knots = S[axes - 3];
  const std::size_t n = S[axes - 2];
  if (knots == 0 || n == 0) refuse("a system needs at least one knot and one state");
  if (n > shape::max_state_size) refuse("n is limited to " + std::to_string(shape::max_state_size));
  if (knots > shape::max_matrix_elements / (3 * n * n)) {
    refuse("one system is limited to " + std::to_string(shape::max_matrix_elements) + " elements");
  }
  if (batch > shape::max_batch)
    refuse("a batch is limited to " + std::to_string(shape::max_batch) + " systems");
  return {static_cast<std::uint32_t>(n), static_cast<std::uint32_t>(knots), batch};
}

inline extents squeezed(extents axes) {
  std::erase(axes, 1);
  return axes;
}

// Axes of length 1 and merged trailing axes leave the order of the elements alone, so neither is ambiguous.
inline bool holds_vectors(const extents& found, const residua::batched::shape& shape) {
  const std::vector<extents> layouts{{shape.batch, shape.knots, shape.state_size},
                                     {shape.batch, shape.unknowns()},
                                     {shape.batch * shape.unknowns()}};
  return std::ranges::any_of(layouts,
                             [&](const extents& layout) { return squeezed(layout) == squeezed(found); });
}

// One matrix serves every right-hand side along the batch axis of b. A flat b has no such axis: one that is
// too long is a mistake, even by a whole factor.
inline residua::batched::shape with_batch_of(const extents& b, const residua::batched::shape& of_S) {
  const extents axes = squeezed(b);
  if (of_S.batch != 1 || b.size() < 2 || axes.empty() || holds_vectors(b, of_S)) return of_S;
  const residua::batched::shape shared{of_S.state_size, of_S.knots, axes.front(), true};
  return shared.batch <= residua::batched::shape::max_batch && holds_vectors(b, shared) ? shared : of_S;
}

inline input read_b(const std::string& path, problem& systems) {
  using residua::io::format_shape;
  support::vector_input file(path);
  systems.shape = with_batch_of(file.shape(), systems.shape);
  const residua::batched::shape& shape = systems.shape;
  if (!holds_vectors(file.shape(), shape)) {
    const extents& S = systems.S.shape;
    const std::string several =
        " or (batch, " + std::to_string(shape.knots) + ", " + std::to_string(shape.state_size) + ")";
    throw residua::io::file_error(
        path, "b has shape " + format_shape(file.shape()) + ", but S in " + systems.S.path + " has shape " +
                  format_shape(S) + " and needs " + format_shape({S.begin(), S.end() - 1}) +
                  (shape.batch == 1 ? several : "") + file.likely_cause(shape.batch * shape.unknowns()));
  }
  return {path, file.type(), file.shape(), file.read<double>()};
}

inline input read_guess(const std::string& path, const problem& systems) {
  using residua::io::format_shape;
  support::vector_input file(path);
  if (!holds_vectors(file.shape(), systems.shape)) {
    throw residua::io::file_error(path, "the guess has shape " + format_shape(file.shape()) + ", but b in " +
                                            systems.b.path + " has shape " + format_shape(systems.b.shape) +
                                            file.likely_cause(systems.b.values.size()));
  }
  return {path, file.type(), file.shape(), file.read<double>()};
}

// The solver never reads these two blocks. Clearing them spares every check here from skipping them.
inline void clear_unused_blocks(problem& systems) {
  const std::size_t n = systems.shape.state_size;
  const std::size_t unknowns = systems.shape.unknowns();
  for (std::size_t first = 0; first < systems.shape.matrices() * unknowns; first += unknowns) {
    for (std::size_t row = 0; row < n; ++row) {
      std::fill_n(&systems.S.values[systems.row_offset(first + row)], n, 0.0);
      std::fill_n(&systems.S.values[systems.row_offset(first + unknowns - n + row) + 2 * n], n, 0.0);
    }
  }
}

inline problem read_problem(const std::string& S_path, const std::string& b_path,
                            const std::string& guess_path) {
  problem systems;
  residua::io::npy_reader reader(S_path);
  systems.shape = shape_of_systems(S_path, reader.shape());
  systems.S = {S_path, reader.type(), reader.shape(), reader.read<double>().values};
  systems.b = read_b(b_path, systems);
  if (!guess_path.empty()) systems.guess = read_guess(guess_path, systems);
  clear_unused_blocks(systems);
  return systems;
}

}  // namespace solve_tridiag
