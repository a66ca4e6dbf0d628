// PWLS with the circulant preconditioner, as the penalty and the weights change under a compiled solver. The
// including file names `test_target` first. solvers/sense_test.cpp has the roughness penalties.
#pragma once

#include <catch2/generators/catch_generators.hpp>
#include <optional>
#include <utility>
#include <vector>

#include <residua/pwls.hpp>

#include "mri/harness.hpp"

namespace mri_test {

template <class Side>
struct ridge_operators {
  acquisition scan;
  Side side;
  residua::penalty_strengths strengths;
  residua::sense<float, Side> A{residua::cartesian_fft<float, Side>(shape_of(scan.image), side),
                                rounded<float>(scan.maps), side};
  residua::normal_operator<float, Side> N{A, rounded<float>(scan.weights), side};
  residua::circulant_preconditioner<float, Side> M{N, strengths, side};

  [[nodiscard]] auto method(double beta, bool preconditioned) const {
    return residua::pwls(A, residua::tikhonov_penalty(beta))
        .with_normal(N)
        .with_preconditioner(preconditioned ? std::optional(M) : std::nullopt);
  }
};

/// The Cartesian grid, with one smooth map that is 0 outside the object. Half of the weights are 0.
inline acquisition half_sampled() {
  acquisition scan = mri_oracle::cartesian({12, 10, 1}, 1);
  scan.maps = mri_oracle::radial(scan.image, 1, 1).maps;
  return mri_oracle::cropped(scan, 0);
}

/// The image that a solver converges to from a random one, and whether it was preconditioned.
template <class Solver>
std::pair<mri_oracle::vector, bool> solved(Solver& solver, const acquisition& scan) {
  const resident<float> y(scan.forward(random_vector(scan.pixels(), 1))), x(random_vector(scan.pixels(), 2));
  auto pending = solver.solve_async(y.span(), x.span(), {.relative = 1e-5F, .max_iterations = 500});
  CHECK(pending.get().converged());
  return {x.read(), pending.preconditioned()};
}

TEST_CASE("The solver's own penalty decides whether the preconditioner is applied", "[while]") {
  acquisition scan = half_sampled();
  for (std::size_t m = 0; m < scan.samples(); m += 2) scan.weights[m] = 0;  // Fewer samples than unknowns.
  const ridge_operators<test_side> given{scan, start_side(), {.tikhonov = GENERATE(0.0, 0.02)}};
  const double first_beta = GENERATE(0.0, 0.02);
  auto plain = residua::compile(given.method(first_beta, false), test_target());
  auto solver = residua::compile(given.method(first_beta, true), test_target());
  CHECK(mentions(solver.explain(), "not applied by pwls if the penalty is 0"));
  for (const double beta : {0.0, 0.02, 1e-9}) {
    CAPTURE(given.strengths.tikhonov, first_beta, beta);
    plain.set_penalty(residua::tikhonov_penalty(beta));
    solver.set_penalty(residua::tikhonov_penalty(beta));
    const auto [expected, plain_preconditioned] = solved(plain, scan);
    const auto [image, preconditioned] = solved(solver, scan);
    CHECK_FALSE(plain_preconditioned);
    CHECK(preconditioned == (beta == 0.02));
    CHECK(distance(image, expected) <= 2e-3);
  }
}

TEST_CASE("Without a penalty, the preconditioner is applied while every sample has weight", "[while]") {
  acquisition scan = half_sampled();
  for (double& weight : scan.weights) weight += 0.25;
  ridge_operators<test_side> given{scan, start_side(), {}};
  auto solver = residua::compile(given.method(0, true), test_target());
  auto expected = random_vector(scan.pixels(), 2);  // Unseen pixels stay as they started.
  const auto truth = random_vector(scan.pixels(), 1);
  for (std::size_t i = 0; i < truth.size(); ++i)
    if (mri_oracle::in_object(scan.image, i)) expected[i] = truth[i];

  for (const double weight : {1.0, 0.0, 1e-6, 0.5}) {
    CAPTURE(weight);
    scan.weights[17] = weight;
    given.N.set_weights(rounded<float>(scan.weights), start_side());
    given.M.update_async(start_side());
    const auto [image, preconditioned] = solved(solver, scan);
    CHECK(preconditioned == (weight >= 0.5));
    CHECK(distance(image, expected) <= 1e-3);
  }
}

TEST_CASE("A fixed budget that diverges is a failure", "[while]") {
  const acquisition scan = mri_oracle::cartesian({12, 10, 1}, 1);
  const residua::cartesian_fft<float, test_side> F(shape_of(scan.image), start_side());
  // N is A^H W A for maps of 1 / 2, so each inner solve goes four times too far.
  const residua::sense<float, test_side> halved(F, std::vector(scan.pixels(), complex<float>(0.5F)),
                                                start_side());
  const residua::normal_operator<float, test_side> N(halved, std::vector(scan.pixels(), 1.0F), start_side());
  auto solver =
      residua::compile(residua::pwls(F, residua::tikhonov_penalty(0)).with_normal(N), test_target());
  const resident<float> y(random_vector(scan.pixels(), 1)), x(scan.pixels());
  const auto result =
      solver.solve(y.span(), x.span(), {.relative = 0, .max_iterations = 60}, {residua::start::from_zero});
  CHECK(result.status == residua::solve_status::stalled);
  CHECK(result.iterations < 60);
}

}  // namespace mri_test
