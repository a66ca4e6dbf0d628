// Two fluids without viscosity in a closed box, 1 m wide and 2 m high, on a staggered grid: the density and
// the pressure belong to the cells, and each velocity to the faces that it crosses.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <span>
#include <vector>

namespace pressure {

// Lengths are in cells, and y points up.
struct point {
  double x;
  double y;
};

// Values at origin + (i, j), row after row.
struct field {
  int width;
  int height;
  point origin;
  std::vector<double> values = std::vector<double>(static_cast<std::size_t>(width * height));

  double& operator()(int i, int j) { return values[j * width + i]; }
  double operator()(int i, int j) const { return values[j * width + i]; }

  // Bilinear, and constant beyond the edges.
  [[nodiscard]] double at(point p) const {
    const double x = std::clamp(p.x - origin.x, 0.0, width - 1.0),
                 y = std::clamp(p.y - origin.y, 0.0, height - 1.0);
    const int i = std::min(static_cast<int>(x), width - 2), j = std::min(static_cast<int>(y), height - 2);
    const auto along = [&](int row) { return std::lerp((*this)(i, row), (*this)(i + 1, row), x - i); };
    return std::lerp(along(j), along(j + 1), y - j);
  }
};

class flow {
 public:
  static constexpr double light = 1, heavy = 3;

  // At rest, with the heavy fluid on top and a dip in the middle of their boundary.
  explicit flow(int cells)
      : density{cells, 2 * cells, {0.5, 0.5}},
        u_{cells + 1, 2 * cells, {0, 0.5}},
        v_{cells, 2 * cells + 1, {0.5, 0}} {
    for (int j = 0; j < density.height; ++j) {
      for (int i = 0; i < cells; ++i) {
        const double boundary = cells * (1.2 + 0.05 * std::cos(2 * std::numbers::pi * (i + 0.5) / cells));
        density(i, j) = std::lerp(light, heavy, std::clamp(j + 1 - boundary, 0.0, 1.0));
      }
    }
  }

  // Each value moves with the flow, and gravity acts. That leaves a velocity with sources and sinks.
  void advance(double dt) {
    const field new_density = carried(density, dt), new_u = carried(u_, dt);
    v_ = carried(v_, dt);
    u_ = new_u;
    density = new_density;
    for (int j = 1; j < density.height; ++j) {
      for (int i = 0; i < density.width; ++i) v_(i, j) -= 9.81 * density.width * dt;
    }
  }

  // Calls `visit(cell, neighbour, weight)` for each face of each cell but the walls. The weight is 1 /
  // density.
  void for_each_face(const auto& visit) const {
    const int width = density.width, cells = width * density.height;
    for (int cell = 0; cell < cells; ++cell) {
      if (cell >= width) visit(cell, cell - width, weight(cell, cell - width));
      if (cell % width > 0) visit(cell, cell - 1, weight(cell, cell - 1));
      if (cell % width < width - 1) visit(cell, cell + 1, weight(cell, cell + 1));
      if (cell < cells - width) visit(cell, cell + width, weight(cell, cell + width));
    }
  }

  // What flows into each cell: minus the divergence. No wall lets anything through, so these sum to zero.
  [[nodiscard]] std::vector<double> inflow() const {
    std::vector<double> net;
    for (int j = 0; j < density.height; ++j) {
      for (int i = 0; i < density.width; ++i)
        net.push_back(u_(i, j) - u_(i + 1, j) + v_(i, j) - v_(i, j + 1));
    }
    return net;
  }

  // velocity -= grad p / density, where p is the pressure times the time step.
  void push(std::span<const double> p) {
    const int width = density.width;
    for_each_face([&](int cell, int neighbour, double face_weight) {
      if (neighbour > cell) return;
      (neighbour == cell - 1 ? u_ : v_)(cell % width, cell / width) -= face_weight * (p[cell] - p[neighbour]);
    });
  }

  field density;

 private:
  [[nodiscard]] double weight(int cell, int neighbour) const {
    return 2 / (density.values[cell] + density.values[neighbour]);
  }

  // The semi-Lagrangian step: each value comes from where its point was. Along a wall that is the wall, so
  // the velocity through it stays zero.
  [[nodiscard]] field carried(const field& before, double dt) const {
    field after = before;
    for (int j = 0; j < before.height; ++j) {
      for (int i = 0; i < before.width; ++i) {
        const point p{i + before.origin.x, j + before.origin.y};
        after(i, j) = before.at({p.x - dt * u_.at(p), p.y - dt * v_.at(p)});
      }
    }
    return after;
  }

  field u_;
  field v_;
};

}  // namespace pressure
