// The circulant preconditioner: its eigenvalues, and what it does for CG.
#pragma once

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "mri/harness.hpp"

namespace mri_test {

/// The iterations that CG takes to shrink the residual 10,000 times.
template <class Matrix, class Preconditioner>
int cg_iterations(const Matrix& H, const Preconditioner& M, const mri_oracle::vector& b) {
  mri_oracle::vector r = b;
  mri_oracle::vector p(b.size());
  double previous_rho = 1;
  int iterations = 0;
  for (; mri_oracle::norm(r) > 1e-4 * mri_oracle::norm(b) && iterations < 500; ++iterations) {
    const auto z = M(r);
    const double rho = mri_oracle::dot(r, z).real();
    p = mri_oracle::plus(z, rho / previous_rho, p);
    const auto Hp = H(p);
    r = mri_oracle::plus(r, -rho / mri_oracle::dot(p, Hp).real(), Hp);
    previous_rho = rho;
  }
  REQUIRE(mri_oracle::norm(r) <= 1e-4 * mri_oracle::norm(b));
  return iterations;
}

template <class Real>
void check_fourier_modes(extents image, bool cartesian, std::size_t budget) {
  CAPTURE(image, cartesian, budget);
  const acquisition scan = cartesian ? mri_oracle::cartesian(image, 3) : mri_oracle::scattered(image, 40, 3);
  const auto A =
      cartesian ? make_sense(make_cartesian<Real>(scan), scan) : make_sense(make_nufft<Real>(scan), scan);
  const residua::penalty_strengths beta{.roughness = 0.3, .tikhonov = 0.1};
  const residua::circulant_preconditioner M(make_normal(A, scan, {.memory_budget = budget}), beta,
                                            start_side());

  for (std::size_t frequency = 0; frequency < scan.pixels(); frequency += 5) {
    const auto mode = mri_oracle::fourier_mode(image, frequency);
    const auto product =
        mri_oracle::plus(scan.normal(mode), beta.roughness, mri_oracle::roughness(image, mode));
    const double quotient = mri_oracle::dot(mode, product).real() + beta.tikhonov;
    CHECK(distance(applied(M, mode), mri_oracle::times(1 / quotient, mode)) <= default_accuracy);
  }
}

TEMPLATE_TEST_CASE("The preconditioner divides each Fourier mode by its Rayleigh quotient", "", float,
                   double) {
  check_fourier_modes<TestType>({7, 6, 1}, true, residua::default_coil_budget);
  check_fourier_modes<TestType>({4, 3, 5}, false, 0);
}

TEMPLATE_TEST_CASE("The preconditioner has those eigenvalues for every sampling and budget", "[slow]", float,
                   double) {
  const extents image = GENERATE(extents{7, 6, 1}, extents{4, 3, 5});
  const bool cartesian = GENERATE(false, true);
  check_fourier_modes<TestType>(image, cartesian, GENERATE(std::size_t{0}, residua::default_coil_budget));
}

TEST_CASE("The preconditioner only scales the pixels that no coil sees") {
  const extents image =
      GENERATE(extents{12, 10, 1}, extents{64, 64, 1});  // On the device, the second is fused.
  const double outside = GENERATE(0.0, 1e-3);
  CAPTURE(image, outside);
  const acquisition scan = mri_oracle::cropped(mri_oracle::radial(image, 8, 3), outside);
  constexpr double beta = 0.05;
  const auto made_in = [&]<class Real>(Real /*precision*/) {
    return residua::circulant_preconditioner(make_normal(make_sense(make_nufft<Real>(scan), scan), scan),
                                             {.tikhonov = beta}, start_side());
  };
  const auto M = made_in(0.0F);
  const auto pixels = static_cast<double>(scan.pixels());
  const double mean_eigenvalue =
      static_cast<double>(scan.samples()) * std::pow(mri_oracle::norm(scan.maps) / pixels, 2) + beta;

  const auto x = random_vector(scan.pixels(), 1);
  auto unseen = x;
  for (std::size_t i = 0; i < x.size(); ++i) unseen[i] *= mri_oracle::in_object(image, i) ? 0 : 1;
  CHECK(distance(applied(M, unseen), mri_oracle::times(1 / mean_eigenvalue, unseen)) <= default_accuracy);
  const auto seen = mri_oracle::plus(x, -1, unseen);
  CHECK(std::abs(mri_oracle::dot(unseen, applied(M, seen))) == 0);
  CHECK(distance(applied(M, x), applied(made_in(0.0), x)) <= 1e-3);
}

TEST_CASE("The preconditioner is positive definite where the matrix is singular") {
  acquisition scan = without_maps(mri_oracle::cartesian({6, 5, 1}, 1));
  if (GENERATE(false, true)) scan.weights.assign(scan.samples(), 0);
  const residua::circulant_preconditioner M(make_normal(make_cartesian<float>(scan), scan), {}, start_side());
  for (std::size_t frequency = 0; frequency < scan.pixels(); ++frequency) {
    const auto mode = mri_oracle::fourier_mode(scan.image, frequency);
    const auto eigenvalue = mri_oracle::dot(mode, applied(M, mode));
    CHECK(eigenvalue.real() > 0.4);  // No weight is above 2.
    CHECK(std::abs(eigenvalue.imag()) <= 1e-3 * eigenvalue.real());
  }
}

TEST_CASE("The preconditioner halves CG's iterations on radial data, in any units", "[slow]") {
  const double scale = GENERATE(1.0, 1e-12, 1e12);
  acquisition scan = mri_oracle::radial({40, 40, 1}, 36, 4);
  scan.maps = mri_oracle::times(scale, scan.maps);
  const double beta = 0.01 * scale * scale;
  const auto normal = make_normal(make_sense(make_nufft<float>(scan), scan), scan);
  const residua::circulant_preconditioner M(normal, {.roughness = beta}, start_side());
  const auto H = [&](const mri_oracle::vector& x) {
    return mri_oracle::plus(applied(normal, x), beta, mri_oracle::roughness(scan.image, x));
  };
  const auto b = H(mri_oracle::times(1 / scale, random_vector(scan.pixels(), 1)));

  const int plain =
      cg_iterations(H, [&](const auto& r) { return mri_oracle::times(1 / scale / scale, r); }, b);
  const int preconditioned = cg_iterations(H, [&](const auto& r) { return applied(M, r); }, b);
  CHECK(2 * preconditioned <= plain);
}

}  // namespace mri_test
