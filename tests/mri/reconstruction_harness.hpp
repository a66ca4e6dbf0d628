// Runs the precompiled SENSE reconstruction on the oracle's problems.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "mri/acquisition_of.hpp"
#include "mri/cases.hpp"
#include "mri/pwls_oracle.hpp"
#include "support/backends.hpp"
#include "support/precompiled/sense_reconstruction.hpp"

namespace reconstruction_test {

using Catch::Matchers::WithinAbs;
using Catch::Matchers::WithinRel;
using mri_oracle::distance;
using residua::backend;
using residua::dual_vector;
using residua::lowering;
using exact_image = mri_oracle::vector;

template <class Real>
std::vector<residua::complex<Real>> narrowed(const exact_image& values, double scale = 1) {
  std::vector<residua::complex<Real>> narrow;
  for (const auto value : values)
    narrow.emplace_back(static_cast<Real>(scale * value.real()), static_cast<Real>(scale * value.imag()));
  return narrow;
}

template <class Real>
exact_image widened(const dual_vector<residua::complex<Real>>& image, double scale = 1) {
  exact_image wide;
  for (const auto value : image.to_vector()) wide.emplace_back(value.real() / scale, value.imag() / scale);
  return wide;
}

template <class Real>
bench::mri_case<Real> case_of(const mri_oracle::pwls_problem& problem, bool cartesian = false,
                              double scale = 1) {
  const mri_oracle::acquisition& scan = problem.scan;
  return {residua::image_shape(scan.image[0], scan.image[1], scan.image[2]),
          cartesian ? std::vector<Real>{} : std::vector<Real>(scan.trajectory.begin(), scan.trajectory.end()),
          {scan.weights.begin(), scan.weights.end()},
          narrowed<Real>(scan.maps),
          narrowed<Real>(problem.kspace, scale),
          scan.sets,
          {scan.field_map.begin(), scan.field_map.end()},
          {scan.times.begin(), scan.times.end()}};
}

inline mri_oracle::pwls_problem problem_on(const mri_oracle::acquisition& scan, std::optional<double> delta) {
  return {scan, scan.forward(mri_oracle::random_vector(scan.pixels(), 3)), 0.2, delta};
}

template <class Real>
auto plan(backend side, const bench::mri_case<Real>& scan, const support::sense_choices& choices,
          lowering form = lowering::automatic) {
  using reconstruction = support::sense_reconstruction<Real>;
  const support::acquisition<Real> given = bench::acquisition_of(scan);
  if (side == backend::gpu) return reconstruction::on({.lowering = form, .capacity = 5}, given, choices);
#ifndef RESIDUA_WITH_FFTW
  SKIP("needs FFTW");
#endif
  return reconstruction::on(residua::on_host{}, given, choices);
}

template <class Real>
exact_image from_zero(support::sense_reconstruction<Real>& solver, const bench::mri_case<Real>& scan,
                      const residua::stop_rule<Real>& stop, double scale = 1) {
  dual_vector<residua::complex<Real>> image(scan.frames() * scan.sets * scan.shape.pixels());
  solver.start(dual_vector(scan.kspace), image, stop, residua::start::from_zero);
  return widened(image, scale);
}

template <class Real>
residua::stop_rule<Real> budget(std::uint32_t iterations) {
  return {.relative = 0, .max_iterations = iterations};
}

inline exact_image read_image(const std::filesystem::path& stem) {
  return residua::io::read_cfl<std::complex<double>>(stem).values;
}

}  // namespace reconstruction_test
