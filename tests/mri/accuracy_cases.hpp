// The Fourier operators and their normal operators against the exact sums.
#pragma once

#include <algorithm>
#include <array>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <string>
#include <vector>

#include "mri/harness.hpp"

namespace mri_test {

inline constexpr std::array<extents, 8> small_images{
    {{15, 22, 1}, {16, 16, 1}, {7, 10, 5}, {8, 4, 12}, {37, 1, 1}, {1, 9, 6}, {5, 1, 2}, {1, 1, 1}}};

template <class Real>
void check_against_sums(const residua::fourier_operator<Real, test_side>& A, const acquisition& scan,
                        double accuracy) {
  const auto x = random_vector(scan.unknowns(), 1);
  const auto y = random_vector(A.rows(), 2);
  const auto normal_x = applied(make_normal(A, scan), x);
  CHECK(distance(applied(A, x), scan.forward(x)) <= accuracy);
  CHECK(distance(adjoint_applied(A, y), scan.adjoint(y)) <= accuracy);
  CHECK(distance(normal_x, scan.normal(x)) <= accuracy);
  CHECK(distance(normal_x, adjoint_applied(A, scan.weighted(applied(A, x)))) <= accuracy);
  CHECK(adjointness_error(A) <= rounding<Real>);
}

TEMPLATE_TEST_CASE("NUFFT and SENSE match the exact sums at any shape", "[slow]", float, double) {
  for (const extents image : small_images) {
    CAPTURE(image);
    const acquisition scan = mri_oracle::scattered(image, 70, 3);
    const auto F = make_nufft<TestType>(scan);
    check_against_sums(F, without_maps(scan), default_accuracy);
    check_against_sums(make_sense(F, scan), scan, default_accuracy);
  }
}

TEMPLATE_TEST_CASE("Every requested accuracy is met, also at the worst pixel and on grid points", "[slow]",
                   float, double) {
  const extents image = GENERATE(extents{32, 1, 1}, extents{16, 12, 1}, extents{8, 8, 8});
  const bool on_grid_points = GENERATE(false, true);
  acquisition scan = without_maps(mri_oracle::scattered(image, 30, 1));
  for (double& k : scan.trajectory) k = on_grid_points ? std::trunc(k) : k;
  mri_oracle::vector corner(scan.pixels());
  corner[0] = 1;
  const auto column = scan.forward(corner);

  // A wider window gains about a factor of 8, so these reach nearly every width.
  std::vector<double> accuracies{residua::detail::finest_accuracy<TestType>};
  for (int step = 0; 0.1 * std::pow(0.125, step) > accuracies[0]; ++step)
    accuracies.push_back(0.1 * std::pow(0.125, step));
  for (const double accuracy : accuracies) {
    CAPTURE(image, on_grid_points, accuracy);
    const auto F = make_nufft<TestType>(scan, accuracy);
    check_against_sums(F, scan, accuracy);
    const auto found = applied(F, corner);
    double worst_element = 0;
    for (std::size_t m = 0; m < found.size(); ++m)
      worst_element = std::max(worst_element, std::abs(found[m] / column[m] - 1.0));
    CHECK(worst_element <= accuracy);
    CHECK(distance(applied(make_normal(F, scan), corner), adjoint_applied(F, scan.weighted(found))) <=
          accuracy);
  }
}

TEMPLATE_TEST_CASE("Samples a little past N / 2 match the exact sums, checked or not", "", float, double) {
  const extents image = GENERATE(extents{20, 15, 1}, extents{2, 3, 5}, extents{101, 1, 1});
  CAPTURE(image);
  acquisition scan = mri_oracle::scattered(image, 70, 2);  // Its edges go to the limit.
  for (std::size_t i = 0; i < scan.trajectory.size(); ++i) {
    const auto extent = static_cast<double>(image[i % 3]);
    if (extent > 1) scan.trajectory[i] = static_cast<float>(scan.trajectory[i] * (1.1 + 2 / extent));
  }
  check_against_sums(make_sense(make_nufft<TestType>(scan), scan), scan, default_accuracy);

  residua::nufft<TestType, test_side> unchecked(shape_of(image), scan.samples(), start_side());
  const auto trajectory = residua::detail::uploaded(rounded<TestType>(scan.trajectory), start_side());
  unchecked.set_trajectory_async(trajectory.span(), start_side());
  check_against_sums(make_sense(unchecked, scan), scan, default_accuracy);
}

TEST_CASE("A crowded centre of k-space is gathered in full") {
  const acquisition scan =
      GENERATE(mri_oracle::radial({10, 12, 1}, 50, 2), mri_oracle::radial({4, 4, 3}, 90, 2));
  check_against_sums(make_sense(make_nufft<float>(scan), scan), scan, default_accuracy);
}

TEST_CASE("Many equal samples at one point add up without drift", "[slow]") {
  constexpr std::size_t samples = 20000;
  const acquisition scan =
      without_maps({{6, 5, 1}, std::vector(3 * samples, 0.25), std::vector(samples, 1.0), {}});
  const mri_oracle::vector y(samples, {0.7F, 0.3F});
  const auto F = make_nufft<float>(scan);
  CHECK(distance(adjoint_applied(F, y), scan.adjoint(y)) <= default_accuracy);
}

TEMPLATE_TEST_CASE("The Cartesian operators match the exact sums at any shape", "", float, double) {
  for (const extents image : small_images) {
    CAPTURE(image);
    const acquisition scan = mri_oracle::cartesian(image, 2);
    const residua::cartesian_fft<TestType, test_side> full(shape_of(image), start_side());
    check_against_sums(full, without_maps(scan), rounding<TestType>);
    check_against_sums(make_sense(full, scan), scan, rounding<TestType>);
  }
}

TEST_CASE("A mask zeroes samples, and hides them from the adjoint and the normal operator") {
  acquisition scan = mri_oracle::cartesian({9, 6, 1}, 2);
  const auto A = make_sense(make_cartesian<float>(scan), scan);
  for (double& weight : scan.weights) weight = weight > 0 ? 1 : 0;
  const auto x = random_vector(A.columns(), 1);
  const auto measured = scan.weighted(scan.forward(x));
  auto y = measured;
  std::ranges::replace(y, mri_oracle::number{}, mri_oracle::number{NAN});

  CHECK(distance(applied(A, x), measured) <= rounding<float>);
  CHECK(distance(adjoint_applied(A, y), scan.adjoint(measured)) <= rounding<float>);
  CHECK(distance(applied(residua::normal_operator(A, {}, start_side()), x), scan.normal(x)) <=
        rounding<float>);
}

TEMPLATE_TEST_CASE("Cartesian sizes with a large prime factor match the exact sums", "", float, double) {
  const extents image =
      GENERATE(extents{230, 1, 1}, extents{2, 85, 1}, extents{1, 1, 244}, extents{34, 3, 1});
  CAPTURE(image);
  acquisition scan = mri_oracle::cartesian(image, 1);
  std::ranges::replace(scan.weights, 0.0, 0.5);
  check_against_sums(make_sense(make_cartesian<TestType>(scan), scan), scan, rounding<TestType>);
}

TEMPLATE_TEST_CASE("Chunks of coils give the results of one batch", "", float, double) {
  const acquisition scan = mri_oracle::scattered({8, 12, 1}, 40, 11);
  const auto F = make_nufft<TestType>(scan);
  const auto whole = make_sense(F, scan);
  const auto x = random_vector(whole.columns(), 1);
  const auto y = random_vector(whole.rows(), 2);
  check_against_sums(whole, scan, default_accuracy);

  constexpr std::size_t bytes_per_coil = 2 * 16 * 24 * sizeof(complex<TestType>);
  const auto [affordable, chunks] = GENERATE(table<std::size_t, const char*>(
      {{0, "11 in chunks of 1"}, {5, "11 in chunks of 4"}, {10, "11 in chunks of 6"}}));
  const auto A = make_sense(F, scan, {.memory_budget = affordable * bytes_per_coil});
  const auto normal = make_normal(A, scan, {.memory_budget = affordable * bytes_per_coil});
  CHECK(mentions(A.explain(), chunks));
  CHECK(mentions(normal.explain(), chunks));
  CHECK(A.bytes() < whole.bytes());
  CHECK(distance(applied(A, x), applied(whole, x)) <= rounding<TestType>);
  CHECK(distance(adjoint_applied(A, y), adjoint_applied(whole, y)) <= rounding<TestType>);
  CHECK(distance(applied(normal, x), applied(make_normal(whole, scan), x)) <= rounding<TestType>);
}

TEST_CASE("Data, maps and weights may be in any units") {
  const double scale = GENERATE(1e-12, 1e12);
  acquisition scan = mri_oracle::scattered({9, 8, 3}, 50, 2);
  const auto x = mri_oracle::times(scale, random_vector(scan.pixels(), 1));
  const auto y = scan.forward(x);
  const auto A = make_sense(make_nufft<float>(scan), scan);
  CHECK(distance(applied(A, x), y) <= default_accuracy);
  CHECK(distance(adjoint_applied(A, y), scan.adjoint(y)) <= default_accuracy);
  CHECK(distance(applied(make_normal(A, scan), x), scan.normal(x)) <= default_accuracy);

  scan.maps = mri_oracle::times(scale, scan.maps);
  for (double& weight : scan.weights) weight /= scale;
  check_against_sums(make_sense(make_nufft<float>(scan), scan), scan, default_accuracy);
}

TEMPLATE_TEST_CASE("SENSE matches the reference data", "", float, double) {
  const std::string name = GENERATE("tiny2d", "tiny3d");
  CAPTURE(name);
  const auto data = mri_oracle::read_reference(name);
  const double accuracy = std::is_same_v<TestType, float> ? default_accuracy : 1e-10;
  const auto A = make_sense(make_nufft<TestType>(data.scan, accuracy), data.scan);
  CHECK(distance(applied(A, data.truth), data.forward) <= accuracy);
  CHECK(distance(adjoint_applied(A, data.kspace), data.adjoint) <= accuracy);
  CHECK(distance(applied(make_normal(A, data.scan), data.truth), data.normal) <= accuracy);
}

}  // namespace mri_test
