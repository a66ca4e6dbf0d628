// A head made of ellipses, in continuous space and in continuous k-space.
#pragma once

#include <array>
#include <cmath>
#include <complex>
#include <numbers>

namespace recon_sense {

// x + i y: a position in fields of view from the centre, or a frequency in cycles per field of view.
using point = std::complex<double>;

// exp(2 pi i k . r)
inline std::complex<double> plane_wave(point k, point r) {
  return std::polar(1.0, 2 * std::numbers::pi * (k.real() * r.real() + k.imag() * r.imag()));
}

struct ellipse {
  double density;  // Adds to that of the ellipses beneath.
  point centre;
  double half_length;
  double half_width;
  double angle;  // Of the length, from the x axis.

  [[nodiscard]] double at(point r) const {
    const point own = (r - centre) * std::polar(1.0, -angle);
    return std::hypot(own.real() / half_length, own.imag() / half_width) <= 1 ? density : 0;
  }

  // The unit disc has the transform J1(2 pi q) / q at radius q, and an ellipse is a stretched disc.
  [[nodiscard]] std::complex<double> transform(point k) const {
    const point own = k * std::polar(1.0, -angle);
    const double q = std::hypot(own.real() * half_length, own.imag() * half_width);
    const double disc = q == 0 ? std::numbers::pi : ::j1(2 * std::numbers::pi * q) / q;
    return density * half_length * half_width * disc * plane_wave(-k, centre);
  }
};

inline constexpr std::array<ellipse, 9> head{{
    {1.0, {0, 0}, 0.45, 0.36, 0},               // Scalp
    {-0.6, {0, 0}, 0.41, 0.32, 0},              // Brain
    {-0.3, {-0.04, -0.08}, 0.16, 0.045, 0.25},  // Ventricles
    {-0.3, {-0.04, 0.08}, 0.14, 0.04, -0.25},
    {0.2, {-0.29, 0}, 0.06, 0.11, 0},
    {0.4, {0.12, 0.19}, 0.055, 0.035, 0.8},  // Lesions
    {0.3, {0.27, -0.1}, 0.035, 0.035, 0},
    {0.3, {0.29, 0}, 0.022, 0.022, 0},
    {0.3, {0.28, 0.08}, 0.012, 0.012, 0},
}};

inline double phantom_at(point r) {
  double density = 0;
  for (const ellipse& part : head) density += part.at(r);
  return density;
}

// The integral of phantom_at(r) exp(-2 pi i k . r) over the plane.
inline std::complex<double> phantom_transform(point k) {
  std::complex<double> sum;
  for (const ellipse& part : head) sum += part.transform(k);
  return sum;
}

}  // namespace recon_sense
