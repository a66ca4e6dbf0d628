// Runs the MRI operators on the oracle's vectors. The including file names `test_side` and `start_side`
// first.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstddef>
#include <cuda/std/span>
#include <string>
#include <type_traits>
#include <vector>

#include <residua/mri.hpp>

#include "mri/oracle.hpp"

namespace mri_test {

using mri_oracle::acquisition;
using mri_oracle::distance;
using mri_oracle::extents;
using mri_oracle::random_vector;
using residua::complex;

/// What rounding alone may add to a transform's error.
template <class Real>
inline constexpr double rounding = std::is_same_v<Real, float> ? 2e-6 : 1e-13;
inline constexpr double default_accuracy = residua::nufft_options{}.accuracy;

inline residua::image_shape shape_of(extents image) {
  return residua::image_shape(image[0], image[1], image[2]);
}

inline bool mentions(const std::string& text, const char* words) {
  return text.find(words) != std::string::npos;
}

template <class Real>
std::vector<Real> rounded(const std::vector<double>& values) {
  return {values.begin(), values.end()};
}

template <class Real>
std::vector<complex<Real>> rounded(const mri_oracle::vector& values) {
  std::vector<complex<Real>> result;
  result.reserve(values.size());
  for (const auto value : values)
    result.emplace_back(static_cast<Real>(value.real()), static_cast<Real>(value.imag()));
  return result;
}

/// Values in the memory of the side under test.
template <class Real>
class resident {
 public:
  explicit resident(const mri_oracle::vector& values)
      : memory_(residua::detail::uploaded(rounded<Real>(values), start_side())) {}
  /// Filled with NaN, so that an element which is read before it is written shows.
  explicit resident(std::size_t length) : resident(mri_oracle::vector(length, NAN)) {}

  [[nodiscard]] cuda::std::span<complex<Real>> span() const { return memory_.span(); }

  [[nodiscard]] mri_oracle::vector read() const {
    mri_oracle::vector values;
    for (const auto value : residua::detail::downloaded(span(), start_side()))
      values.emplace_back(value.real(), value.imag());
    return values;
  }

 private:
  residua::detail::buffer<complex<Real>> memory_;
};

template <class Operator>
using resident_for = resident<residua::real_t<typename Operator::value_type>>;

template <class Operator>
mri_oracle::vector applied(const Operator& A, const mri_oracle::vector& x) {
  const resident_for<Operator> input(x), output(A.rows());
  A.apply(input.span(), output.span(), start_side());
  return output.read();
}

template <class Operator>
mri_oracle::vector adjoint_applied(const Operator& A, const mri_oracle::vector& y) {
  const resident_for<Operator> input(y), output(A.columns());
  A.apply_adjoint(input.span(), output.span(), start_side());
  return output.read();
}

template <class Real>
residua::nufft<Real, test_side> make_nufft(const acquisition& scan, double accuracy = default_accuracy) {
  return {shape_of(scan.image), rounded<Real>(scan.trajectory), start_side(), {.accuracy = accuracy}};
}

/// Its mask is the scan's weights.
template <class Real>
residua::cartesian_fft<Real, test_side> make_cartesian(const acquisition& scan) {
  return {shape_of(scan.image), rounded<Real>(scan.weights), start_side()};
}

template <class Real>
auto make_sense(const residua::fourier_operator<Real, test_side>& encoding, const acquisition& scan,
                residua::sense_options options = {}) {
  return residua::sense(encoding, rounded<Real>(scan.maps), start_side(), options);
}

template <class Real>
auto make_normal(const residua::fourier_operator<Real, test_side>& A, const acquisition& scan,
                 residua::normal_options options = {}) {
  return residua::normal_operator(A, rounded<Real>(scan.weights), start_side(), options);
}

inline acquisition without_maps(acquisition scan) {
  scan.maps.assign(scan.pixels(), 1);
  return scan;
}

/// |<A x, y> - <x, A^H y>| / |<A x, y>|. Half of y is A x, so that the product is no accident of
/// cancellation.
template <class Operator>
double adjointness_error(const Operator& A) {
  const auto x = random_vector(A.columns(), 11);
  const auto Ax = applied(A, x);
  const auto noise = random_vector(A.rows(), 12);
  const auto y = mri_oracle::plus(Ax, mri_oracle::norm(Ax) / mri_oracle::norm(noise), noise);
  const auto product = mri_oracle::dot(Ax, y);
  return std::abs(product - mri_oracle::dot(x, adjoint_applied(A, y))) / std::abs(product);
}

}  // namespace mri_test
