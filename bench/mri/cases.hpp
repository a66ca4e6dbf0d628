// MRI acquisitions in host memory: the data sets of RESIDUA_DATA, and synthetic radial ones. Plain C++.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <numbers>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include <residua/core/number.hpp>
#include <residua/image/image_shape.hpp>
#include <residua/io/cfl_reader.hpp>

namespace bench {

template <residua::real_number Real>
struct mri_case {
  using values = std::vector<residua::complex<Real>>;

  residua::image_shape shape;
  std::vector<Real> trajectory{};  ///< Empty for Cartesian data.
  std::vector<Real> weights{};     ///< One for each sample of a coil. For Cartesian data, also the mask.
  values maps{};
  values kspace{};
  std::size_t sets = 1;
  std::vector<Real> field_map{};  ///< In Hz. Empty for none.
  std::vector<Real> times{};      ///< In seconds.

  [[nodiscard]] std::size_t coils() const { return maps.size() / (sets * shape.pixels()); }
  [[nodiscard]] std::size_t samples() const { return weights.size(); }
  [[nodiscard]] std::size_t frames() const { return kspace.size() / (coils() * samples()); }
};

/// The folder of a data set, such as "phantom256", if RESIDUA_DATA has it.
inline std::optional<std::filesystem::path> mri_folder(const std::string& name) {
  const char* root = std::getenv("RESIDUA_DATA");
  if (root == nullptr || *root == '\0') return std::nullopt;
  auto folder = std::filesystem::path(root) / "mri" / name;
  return std::filesystem::exists(folder) ? std::optional(folder) : std::nullopt;
}

/// s_c[i, j] = sum_pq coefficient[p, q, c] exp(pi i ((p - 2)(i - N / 2) + (q - 2)(j - N / 2)) / N), as
/// floats.
template <class Real>
auto maps_from_coefficients(const std::vector<std::complex<double>>& coefficients, std::size_t extent) {
  constexpr std::size_t terms = 5;
  const auto size = static_cast<double>(extent);
  std::vector<std::complex<double>> waves;
  for (std::size_t n = 0; n < extent; ++n) {
    for (const double harmonic : {-2, -1, 0, 1, 2})
      waves.push_back(
          std::polar(1.0, std::numbers::pi * harmonic * (static_cast<double>(n) - size / 2) / size));
  }
  typename mri_case<Real>::values maps;
  for (std::size_t first = 0; first < coefficients.size(); first += terms * terms) {
    for (std::size_t j = 0; j < extent; ++j) {
      std::complex<double> along_row[terms]{};
      for (std::size_t pq = 0; pq < terms * terms; ++pq)
        along_row[pq % terms] += coefficients[first + pq] * waves[j * terms + pq / terms];
      for (std::size_t i = 0; i < extent; ++i) {
        std::complex<double> sum = 0;
        for (std::size_t p = 0; p < terms; ++p) sum += along_row[p] * waves[i * terms + p];
        maps.emplace_back(static_cast<float>(sum.real()), static_cast<float>(sum.imag()));
      }
    }
  }
  return maps;
}

/// Reads any of the data sets. Without a file of weights they are 1, or for Cartesian data 0 where no coil
/// has a value.
template <residua::real_number Real>
mri_case<Real> read_mri_case(const std::filesystem::path& folder) {
  const auto has = [&](const std::string& stem) { return std::filesystem::exists(folder / (stem + ".hdr")); };
  const auto read = [&](const char* stem) {
    return residua::io::read_cfl<residua::complex<Real>>(folder / stem);
  };
  const auto read_reals = [&](const char* stem) {
    std::vector<Real> reals;
    for (const auto value : read(stem).values) reals.push_back(value.real());
    return reals;
  };

  const auto image = read(has("sens") ? "sens" : "truth");
  mri_case<Real> scan{residua::image_shape(image.extent(0), image.extent(1), image.extent(2))};
  scan.maps = has("sens") ? image.values
                          : maps_from_coefficients<Real>(
                                residua::io::read_cfl<std::complex<double>>(folder / "sens_coef").values,
                                image.extent(0));
  scan.kspace = read("kspace").values;
  if (has("traj")) scan.trajectory = read_reals("traj");
  if (has("fieldmap")) {
    scan.field_map = read_reals("fieldmap");
    scan.times = read_reals("times");
  }
  if (has("weights")) {
    scan.weights = read_reals("weights");
  } else {
    scan.weights.assign(scan.kspace.size() / scan.coils(), has("traj") ? 1 : 0);
    for (std::size_t i = 0; i < scan.kspace.size(); ++i)
      if (scan.kspace[i] != Real{0}) scan.weights[i % scan.samples()] = 1;
  }
  return scan;
}

/// Golden-angle spokes through the centre, over a disc or a ball; smooth maps; and noise for data.
template <residua::real_number Real>
mri_case<Real> radial_mri_case(residua::image_shape shape, std::size_t spokes, std::size_t readout,
                               std::size_t coils) {
  constexpr double turn = 2 * std::numbers::pi;
  const auto fraction = [](std::size_t n, std::size_t count) {
    return static_cast<double>(n) / static_cast<double>(count);
  };
  mri_case<Real> scan{shape};
  for (std::size_t spoke = 0; spoke < spokes; ++spoke) {
    const bool flat = shape.extent(2) == 1;
    const double height = flat ? 0 : fraction(spoke, spokes);
    const auto across = std::polar(std::sqrt(1 - height * height),
                                   static_cast<double>(spoke) * (flat ? turn / 2 : turn) / std::numbers::phi);
    const double direction[] = {across.real(), across.imag(), height};
    for (std::size_t i = 0; i < 3 * readout; ++i) {
      const auto extent = static_cast<double>(shape.extent(i % 3));
      scan.trajectory.push_back(
          static_cast<Real>((fraction(i / 3, readout) - 0.5) * direction[i % 3] * extent));
    }
  }
  scan.weights.assign(spokes * readout, 1);

  for (std::size_t coil = 0; coil < coils; ++coil) {
    const auto position = std::polar(1.5, turn * fraction(coil, coils));
    for (std::size_t n = 0; n < shape.pixels(); ++n) {
      const std::complex<double> place(
          fraction(n % shape.extent(0), shape.extent(0)) - 0.5,
          fraction(n / shape.extent(0) % shape.extent(1), shape.extent(1)) - 0.5);
      const auto map = std::conj(place - position) / std::norm(place - position);
      scan.maps.emplace_back(static_cast<Real>(map.real()), static_cast<Real>(map.imag()));
    }
  }
  std::minstd_rand bits(static_cast<unsigned>(spokes));
  std::uniform_real_distribution<Real> noise(-1, 1);
  scan.kspace.resize(coils * scan.samples());
  for (auto& value : scan.kspace) value = {noise(bits), noise(bits)};
  return scan;
}

}  // namespace bench
