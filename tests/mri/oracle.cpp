#include "mri/oracle.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numbers>
#include <random>

#include <residua/io/cfl_reader.hpp>
#include <residua/io/npy_reader.hpp>

#include "support/data.hpp"
#include "support/npy_image.hpp"

namespace mri_oracle {
namespace {

constexpr double turn = 2 * std::numbers::pi;

double as_float(double value) { return static_cast<float>(value); }

double centred(std::size_t n, std::size_t extent) {
  const std::size_t centre = extent / 2;
  return static_cast<double>(n) - static_cast<double>(centre);
}

extents position(extents image, std::size_t pixel) {
  return {pixel % image[0], pixel / image[0] % image[1], pixel / image[0] / image[1]};
}

/// N^(-1/2) exp(-2 pi i k . (n - centre) / N) for each pixel n.
vector plane_wave(extents image, const double* k) {
  vector wave{1};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto extent = static_cast<double>(image[axis]);
    vector longer;
    for (std::size_t n = 0; n < image[axis]; ++n) {
      const number factor =
          std::polar(1 / std::sqrt(extent), -turn * k[axis] * centred(n, image[axis]) / extent);
      for (const number value : wave) longer.push_back(value * factor);
    }
    wave = longer;
  }
  return wave;
}

/// One row of A, for one coil whose map is 1.
vector encoding_row(const acquisition& scan, std::size_t sample) {
  vector wave = plane_wave(scan.image, &scan.trajectory[3 * sample]);
  for (std::size_t n = 0; n < scan.field_map.size(); ++n)
    wave[n] *= std::polar(1.0, -turn * scan.field_map[n] * scan.times[sample % scan.times.size()]);
  return wave;
}

std::vector<double> random_weights(std::size_t samples) {
  std::vector<double> weights;
  for (const number value : random_vector(samples, 7)) weights.push_back(as_float(1 + value.real()));
  return weights;
}

std::vector<double> real_parts(const vector& values) {
  std::vector<double> parts;
  for (const number value : values) parts.push_back(value.real());
  return parts;
}

}  // namespace

vector acquisition::forward(const vector& x) const {
  vector y(coils() * samples());
  for (std::size_t m = 0; m < samples(); ++m) {
    const vector wave = encoding_row(*this, m);
    for (std::size_t map = 0; map < sets * coils(); ++map) {
      number& sum = y[map % coils() * samples() + m];
      const number* const pixel = &x[map / coils() * pixels()];
      for (std::size_t n = 0; n < pixels(); ++n) sum += wave[n] * maps[map * pixels() + n] * pixel[n];
    }
  }
  return y;
}

vector acquisition::adjoint(const vector& y) const {
  vector x(unknowns());
  for (std::size_t m = 0; m < samples(); ++m) {
    const vector wave = encoding_row(*this, m);
    for (std::size_t map = 0; map < sets * coils(); ++map) {
      const number value = y[map % coils() * samples() + m];
      number* const sum = &x[map / coils() * pixels()];
      for (std::size_t n = 0; n < pixels(); ++n)
        sum[n] += std::conj(wave[n] * maps[map * pixels() + n]) * value;
    }
  }
  return x;
}

double acquisition::mean_diagonal() const {
  double sum = 0;
  double count = 0;
  for (std::size_t i = 0; i < unknowns(); ++i) {
    vector unit(unknowns());
    unit[i] = 1;
    const double element = normal(unit)[i].real();
    sum += element;
    count += element > 0 ? 1 : 0;
  }
  return sum / count;
}

vector acquisition::weighted(vector y) const {
  for (std::size_t i = 0; i < y.size(); ++i) y[i] *= weights[i % samples()];
  return y;
}

vector random_vector(std::size_t length, unsigned seed) {
  std::mt19937 bits(seed);
  const auto next = [&] { return std::ldexp(static_cast<double>(bits() >> 8), -23) - 1; };
  vector values(length);
  for (number& value : values) value = {next(), next()};
  return values;
}

acquisition scattered(extents image, std::size_t samples, std::size_t coils) {
  acquisition scan{image, real_parts(random_vector(3 * samples, 5)), random_weights(samples), {}};
  scan.maps = random_vector(scan.pixels() * coils, 6);
  const std::array special{0.0, 1.0, -1.0, 0.3, 0.3};
  for (std::size_t i = 0; i < 3 * samples; ++i) {
    const double fraction = i / 3 < special.size() ? special[i / 3] : scan.trajectory[i];
    scan.trajectory[i] = as_float(fraction * static_cast<double>(image[i % 3]) / 2);
  }
  for (std::size_t m = 9; m < samples; m += 10) scan.weights[m] = 0;
  return scan;
}

acquisition radial(extents image, std::size_t spokes, std::size_t coils) {
  acquisition scan{image, {}, {}, {}};
  const std::size_t readout = 2 * std::max(image[0], image[1]);
  for (std::size_t m = 0; m < spokes * readout; ++m) {
    const std::size_t spoke = m / readout;
    const number k = centred(m % readout, readout) / static_cast<double>(readout) *
                     std::polar(1.0, turn / 2 / std::numbers::phi * static_cast<double>(spoke));
    scan.trajectory.insert(scan.trajectory.end(), {as_float(k.real() * static_cast<double>(image[0])),
                                                   as_float(k.imag() * static_cast<double>(image[1])), 0});
  }
  scan.weights.assign(scan.samples(), 1);
  for (std::size_t c = 0; c < coils; ++c) {
    const number side = std::polar(1.0, turn * static_cast<double>(c) / static_cast<double>(coils));
    for (std::size_t n = 0; n < scan.pixels(); ++n) {
      const extents at = position(image, n);
      const number place(centred(at[0], image[0]) / static_cast<double>(image[0]),
                         centred(at[1], image[1]) / static_cast<double>(image[1]));
      const number value = 1.0 / (place - 2.0 * side);
      scan.maps.emplace_back(as_float(value.real()), as_float(value.imag()));
    }
  }
  return scan;
}

acquisition cartesian(extents image, std::size_t coils) {
  acquisition scan{image, {}, {}, {}};
  for (std::size_t m = 0; m < scan.pixels(); ++m)
    for (std::size_t axis = 0; axis < 3; ++axis)
      scan.trajectory.push_back(centred(position(image, m)[axis], image[axis]));
  scan.weights = random_weights(scan.pixels());
  for (std::size_t m = 1; m < scan.pixels(); ++m)
    if (scan.weights[m] < 1) scan.weights[m] = 0;
  scan.maps = random_vector(scan.pixels() * coils, 6);
  return scan;
}

acquisition off_resonant(acquisition scan, double hertz, std::size_t shots) {
  scan.field_map = real_parts(random_vector(scan.pixels(), 13));
  scan.field_map.front() = -1;
  scan.field_map.back() = 1;
  for (double& frequency : scan.field_map) frequency = as_float(25 + hertz * (frequency + 0.5) / 2);
  scan.times = real_parts(random_vector(scan.samples() / shots, 14));
  scan.times.front() = -1;
  scan.times.back() = 1;
  for (double& time : scan.times) time = as_float(0.004 + readout_seconds * (time + 1) / 2);
  return scan;
}

vector solve_dense(std::vector<vector> columns, vector b) {
  for (std::size_t pivot = 0; pivot < b.size(); ++pivot) {
    for (std::size_t row = 0; row < b.size(); ++row) {
      if (row == pivot) continue;
      const number factor = columns[pivot][row] / columns[pivot][pivot];
      for (std::size_t j = pivot; j < b.size(); ++j) columns[j][row] -= factor * columns[j][pivot];
      b[row] -= factor * b[pivot];
    }
  }
  for (std::size_t i = 0; i < b.size(); ++i) b[i] /= columns[i][i];
  return b;
}

bool in_object(extents image, std::size_t pixel) {
  const extents at = position(image, pixel);
  return std::hypot(centred(at[0], image[0]) / static_cast<double>(image[0]),
                    centred(at[1], image[1]) / static_cast<double>(image[1])) < 0.4;
}

acquisition cropped(acquisition scan, double factor) {
  for (std::size_t i = 0; i < scan.maps.size(); ++i) {
    number& map = scan.maps[i];
    if (!in_object(scan.image, i % scan.pixels()))
      map = {as_float(factor * map.real()), as_float(factor * map.imag())};
  }
  return scan;
}

vector roughness(extents image, const vector& x) {
  vector result(x.size());
  std::size_t stride = 1;
  for (std::size_t axis = 0; axis < 3; stride *= image[axis++]) {
    for (std::size_t n = 0; n < x.size(); ++n) {
      if (position(image, n)[axis] == 0) continue;
      result[n] += x[n] - x[n - stride];
      result[n - stride] -= x[n] - x[n - stride];
    }
  }
  return result;
}

vector fourier_mode(extents image, std::size_t frequency) {
  const extents at = position(image, frequency);
  const std::array k{static_cast<double>(at[0]), static_cast<double>(at[1]), static_cast<double>(at[2])};
  return plane_wave(image, k.data());
}

number dot(const vector& a, const vector& b) {
  number sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += std::conj(a[i]) * b.at(i);
  return sum;
}

double norm(const vector& a) { return std::sqrt(dot(a, a).real()); }

vector plus(vector a, double factor, const vector& b) {
  for (std::size_t i = 0; i < b.size(); ++i) a.at(i) += factor * b[i];
  return a;
}

vector times(double factor, const vector& a) { return plus(vector(a.size()), factor, a); }

double distance(const vector& a, const vector& reference) {
  return norm(plus(a, -1, reference)) / norm(reference);
}

reference read_reference(const std::string& name) {
  const auto folder = require_data("mri/" + name);
  const auto read = [&](const char* stem) { return residua::io::read_cfl<number>(folder / stem); };
  const auto maps = read("sens");
  return {{{maps.extent(0), maps.extent(1), maps.extent(2)},
           real_parts(read("traj").values),
           real_parts(read("weights").values),
           maps.values},
          read("truth").values,
          read("kspace").values,
          read_first_axis_fastest<vector>(folder / "forward.npy"),
          read_first_axis_fastest<vector>(folder / "adjoint.npy"),
          read_first_axis_fastest<vector>(folder / "normal.npy")};
}

}  // namespace mri_oracle
