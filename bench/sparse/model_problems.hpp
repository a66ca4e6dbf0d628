// Elliptic problems on grids, by which multigrid is judged. pyamg_iterations.py builds the same ones.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <map>
#include <vector>

#include "sparse/matrices.hpp"

namespace bench {

/// Finite volumes for -div(k grad u) on a grid of side^dimensions cells, where `k(x, y, axis)` is a cell's
/// conductivity at the centre (x, y) in the unit square. The boundary is held at zero, or else insulated.
template <class Conductivity>
residua::csr_matrix<double> diffusion(std::size_t side, std::size_t dimensions, const Conductivity& k,
                                      bool insulated = false) {
  const std::array<std::size_t, 4> strides{1, side, side * side, side * side * side};
  const auto in_cell = [&](std::size_t i, std::size_t axis) {
    const auto centre = [&](std::size_t place) {
      return (static_cast<double>(place % side) + 0.5) / static_cast<double>(side);
    };
    return k(centre(i), centre(i / side), axis);
  };
  row_builder rows;
  for (std::size_t i = 0; i < strides.at(dimensions); ++i) {
    std::map<std::size_t, double> row;
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
      const std::size_t place = i / strides.at(axis) % side;
      for (const bool up : {false, true}) {
        if (place == (up ? side - 1 : 0)) {
          row[i] += insulated ? 0 : in_cell(i, axis);
          continue;
        }
        const std::size_t j = up ? i + strides.at(axis) : i - strides.at(axis);
        row[j] = -2 / (1 / in_cell(i, axis) + 1 / in_cell(j, axis));
        row[i] -= row[j];
      }
    }
    for (const auto& [j, value] : row) rows.add(j, value);
    rows.end_row();
  }
  return rows.matrix();
}

inline residua::csr_matrix<double> poisson(std::size_t side, std::size_t dimensions, bool insulated = false) {
  return diffusion(side, dimensions, [](double, double, std::size_t) { return 1.0; }, insulated);
}

/// The conductivity along y is 1e-3 of that along x.
inline residua::csr_matrix<double> anisotropic(std::size_t side) {
  return diffusion(side, 2, [](double, double, std::size_t axis) { return axis == 0 ? 1 : 1e-3; });
}

/// A chessboard of 8 x 8 squares, with conductivities of 1 and 1e6.
inline residua::csr_matrix<double> jumps(std::size_t side) {
  return diffusion(side, 2, [](double x, double y, std::size_t) {
    return std::fmod(std::floor(8 * x) + std::floor(8 * y), 2) == 0 ? 1 : 1e6;
  });
}

/// Plane strain with a Poisson's ratio of 0.3, on bilinear squares. There are side x side free nodes, each
/// with two displacements, inside a ring of clamped ones.
inline residua::csr_matrix<double> elasticity(std::size_t side) {
  constexpr double lambda = 0.3 / (1.3 * 0.4);
  constexpr double mu = 1 / 2.6;
  // The integrals of the hat functions in one dimension, for a neighbour at -1, 0 and 1: u v, u' v' and u' v.
  constexpr std::array<double, 3> mass{1. / 6, 4. / 6, 1. / 6};
  constexpr std::array<double, 3> stiffness{-1, 2, -1};
  constexpr std::array<double, 3> slope{0.5, 0, -0.5};
  row_builder rows;
  for (std::size_t i = 0; i < 2 * side * side; ++i) {
    for (std::size_t k = 0; k < 9; ++k) {
      const std::size_t x = i / 2 % side + k % 3 - 1;  // Below 0 they wrap to huge values.
      const std::size_t y = i / 2 / side + k / 3 - 1;
      if (x >= side || y >= side) continue;
      const std::array<double, 2> along{stiffness.at(k % 3) * mass.at(k / 3),
                                        mass.at(k % 3) * stiffness.at(k / 3)};
      for (std::size_t c = 0; c < 2; ++c) {
        rows.add(2 * (x + side * y) + c, c == i % 2 ? (lambda + 2 * mu) * along.at(c) + mu * along.at(1 - c)
                                                    : -(lambda + mu) * slope.at(k % 3) * slope.at(k / 3));
      }
    }
    rows.end_row();
  }
  return rows.matrix();
}

/// Its two translations and its rotation, one after another.
inline std::vector<double> rigid_body_modes(std::size_t side) {
  const std::size_t rows = 2 * side * side;
  std::vector<double> modes(3 * rows);
  for (std::size_t node = 0; node < side * side; ++node) {
    const std::size_t y = node / side;
    modes[2 * node] = modes[rows + 2 * node + 1] = 1;
    modes[2 * rows + 2 * node] = -static_cast<double>(y);
    modes[2 * rows + 2 * node + 1] = static_cast<double>(node % side);
  }
  return modes;
}

}  // namespace bench
