// What is fixed when a batched control solver is planned.
#pragma once

#include <cstddef>
#include <cstdint>

namespace residua::control {

/// For a size in a solver's type: it is known only at run time.
inline constexpr std::uint32_t dynamic_size = 0;

/// The sizes that all the members of a batch share.
struct shape {
  static constexpr std::size_t max_values = std::size_t{1} << 25;  ///< The most knots * (n + m + rows + 32).
  static constexpr std::size_t max_batch = INT32_MAX;              ///< The most members.

  std::uint32_t states = 0;  ///< n. It may be left out where the solver's type has it.
  std::uint32_t inputs = 0;  ///< m, likewise.
  std::uint32_t rows = 0;    ///< The general rows of a knot: those of C and D.
  std::uint32_t knots = 0;   ///< N + 1.
  std::size_t batch = 1;     ///< The members.
};

namespace detail {

constexpr std::size_t max_knots(std::size_t n, std::size_t m, std::size_t rows) {
  return shape::max_values / (n + m + rows + 32);
}

}  // namespace detail

/// The choices beside the shape.
struct options {
  static constexpr std::uint32_t max_segments = 16;  ///< The most that `segments` may be.

  /// The parts of the horizon that are worked on side by side. One is the plain Riccati recursion,
  /// which is the least work. 0 lets the library choose.
  std::uint32_t segments = 0;
  /// Allows `resolve`. Each member then has a workspace of its own, where otherwise only those under way do.
  bool keep_factors = false;
  /// It works in the bytes that `use_workspace` is given.
  bool borrows_workspace = false;
};

}  // namespace residua::control
