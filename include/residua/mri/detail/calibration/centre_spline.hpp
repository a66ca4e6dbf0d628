// Blurred coil images from the centre of k-space, on any trajectory and with no density weights.
//
// The samples y are tapered, and fitted by a cubic spline on the grid of half cycles: min |B g - h y|. The
// image of the spline is the Fourier sum of g, times the spline's own transform. That factor, like any
// shading that the coils share, cancels from the maps, and is left out.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <numbers>
#include <utility>
#include <vector>

#include <residua/image/image_shape.hpp>
#include <residua/mri/detail/calibration/centre_samples.hpp>

namespace residua::detail {

class centre_spline {
 public:
  using values = std::vector<std::complex<double>>;

  /// Fits the samples within `radius` of k = 0, under a Hann window of that radius.
  centre_spline(const centre_samples& centre, double radius)
      : shape_(centre.shape()), grid_(centre.grid()), coils_(centre.coils()) {
    values tapered;
    for (const auto& [offset, kept] : centre.samples()) {
      if (length_of(kept.k) >= radius) continue;
      const double window = std::pow(std::cos(std::numbers::pi / 2 * length_of(kept.k) / radius), 2);
      for (const std::complex<double> sum : kept.sums) tapered.push_back(window / kept.repeats * sum);
      add_row(kept.k);
    }
    // The maps do not depend on the scale, and the squares below must stay in range.
    double largest = 0;
    for (const std::complex<double> y : tapered) largest = std::max(largest, std::abs(y));
    for (std::complex<double>& y : tapered) y /= largest > 0 ? largest : 1;
    fit(std::move(tapered));
  }

  /// sum_j g_cj exp(2 pi i k_j . r) at each pixel's position r.
  [[nodiscard]] values image(std::size_t coil) const {
    values partial(grid_.size());
    for (std::size_t j = 0; j < partial.size(); ++j) partial[j] = coefficients_[j * coils_ + coil];
    for (std::size_t axis = 0; axis < image_shape::axes; ++axis) partial = transformed(partial, axis);
    return partial;
  }

 private:
  struct entry {
    std::size_t node;
    double weight;
  };

  static double cubic_b_spline(double t) {
    const auto cube = [](double u) { return u > 0 ? u * u * u : 0; };
    return (cube(2 - std::abs(t)) - 4 * cube(1 - std::abs(t))) / 6;
  }

  void add_row(const k_point& k) {
    std::vector<entry>& row = rows_.emplace_back();
    grid_.for_nodes_near(k, 1, [&](const auto& j, const k_point& at) {
      double weight = 1;
      for (std::size_t d = 0; d < image_shape::axes; ++d) weight *= cubic_b_spline(2 * (k[d] - at[d]));
      row.push_back({grid_.offset(j), weight});
    });
  }

  // B x, or its adjoint's product. The coils are the fastest axis of both operands.
  [[nodiscard]] values product(const values& x, bool adjoint) const {
    values y((adjoint ? grid_.size() : rows_.size()) * coils_);
    for (std::size_t m = 0; m < rows_.size(); ++m) {
      for (const auto [node, weight] : rows_[m]) {
        const std::complex<double>* from = &x[(adjoint ? m : node) * coils_];
        std::complex<double>* to = &y[(adjoint ? node : m) * coils_];
        for (std::size_t c = 0; c < coils_; ++c) to[c] += weight * from[c];
      }
    }
    return y;
  }

  static double squared_norm(const values& x) {
    double sum = 0;
    for (const std::complex<double> value : x) sum += std::norm(value);
    return sum;
  }

  // S x, where S is the symmetric half-band filter (-1, 0, 9, 16, 9, 0, -1) / 16 along each axis. The grid
  // spans two fields of view, and S passes the inner one.
  [[nodiscard]] values confined(values x) const {
    std::size_t stride = coils_;
    for (std::size_t axis = 0; axis < image_shape::axes; stride *= grid_.extent(axis++)) {
      const std::size_t line = stride * grid_.extent(axis);
      values y = x;
      for (std::size_t first = 0; first < x.size(); first += line) {
        for (const auto& [shift, tap] : {std::pair(stride, 9.0 / 16), std::pair(3 * stride, -1.0 / 16)}) {
          for (std::size_t i = first; i + shift < first + line; ++i) {
            y[i] += tap * x[i + shift];
            y[i + shift] += tap * x[i];
          }
        }
      }
      x = std::move(y);
    }
    return x;
  }

  // CGLS for g = S u from u = 0. Of all fits it tends to the one with the least u, whose image keeps to the
  // field of view. The coils share their steps, so that each is filtered alike however soon it stops.
  void fit(values residual) {
    constexpr int most_steps = 20;
    constexpr double squared_tolerance = 1e-6;
    coefficients_.resize(grid_.size() * coils_);
    values direction = confined(product(residual, true));
    double rho = squared_norm(direction);
    const double enough = squared_tolerance * rho;
    for (int step = 0; step < most_steps && rho > enough; ++step) {
      const values move = confined(direction);
      const values change = product(move, false);
      const double alpha = rho / squared_norm(change);
      for (std::size_t i = 0; i < move.size(); ++i) coefficients_[i] += alpha * move[i];
      for (std::size_t i = 0; i < residual.size(); ++i) residual[i] -= alpha * change[i];
      const values gradient = confined(product(residual, true));
      const double previous = std::exchange(rho, squared_norm(gradient));
      for (std::size_t i = 0; i < direction.size(); ++i)
        direction[i] = gradient[i] + rho / previous * direction[i];
    }
  }

  // From nodes to pixels along `axis`. The axes before it hold pixels already.
  [[nodiscard]] values transformed(const values& from, std::size_t axis) const {
    const std::size_t nodes = grid_.extent(axis);
    const std::size_t pixels = shape_.extent(axis);
    const std::size_t inner = shape_.stride(axis);
    const std::size_t outer = from.size() / (inner * nodes);
    const std::size_t middle = pixels / 2;
    values to(inner * pixels * outer);
    for (std::size_t n = 0; n < pixels; ++n) {
      const double r = (static_cast<double>(n) - static_cast<double>(middle)) / static_cast<double>(pixels);
      for (std::size_t j = 0; j < nodes; ++j) {
        const double k = (static_cast<double>(j) - grid_.reach(axis)) / 2;
        const std::complex<double> wave = std::polar(1.0, 2 * std::numbers::pi * k * r);
        for (std::size_t o = 0; o < outer; ++o) {
          const std::complex<double>* source = &from[inner * (j + nodes * o)];
          std::complex<double>* target = &to[inner * (n + pixels * o)];
          for (std::size_t i = 0; i < inner; ++i) target[i] += wave * source[i];
        }
      }
    }
    return to;
  }

  image_shape shape_;
  centre_grid grid_;
  std::size_t coils_;
  std::vector<std::vector<entry>> rows_;  // Of B.
  values coefficients_;
};

}  // namespace residua::detail
