// The operators with several sets of maps, with off-resonance, and with parts that are shared or replaced.
#pragma once

#include <algorithm>
#include <array>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <optional>
#include <vector>

#include "mri/accuracy_cases.hpp"
#include "mri/contract_cases.hpp"
#include "mri/harness.hpp"
#include "mri/pwls_oracle.hpp"
#include "mri/singular_cases.hpp"

namespace mri_test {

inline constexpr double default_field_accuracy = residua::off_resonance_options{}.accuracy;

template <class Real>
auto with_field(const residua::fourier_operator<Real, test_side>& encoding, const acquisition& scan,
                double accuracy = default_field_accuracy) {
  return residua::off_resonance(encoding, rounded<Real>(scan.field_map), rounded<Real>(scan.times),
                                start_side(), {.accuracy = accuracy});
}

TEMPLATE_TEST_CASE("Several sets of maps match the exact sums, also in chunks of coils", "", float, double) {
  // On the device, the last size takes the fused kernels.
  const extents image = GENERATE(extents{9, 7, 1}, extents{5, 3, 7}, extents{35, 33, 1});
  const std::size_t budget = GENERATE(residua::default_coil_budget, 0);
  CAPTURE(image, budget);
  acquisition scan = mri_oracle::scattered(image, 30, 6);
  scan.sets = image[2] == 1 ? 2 : 3;
  const auto A = make_sense(make_nufft<TestType>(scan), scan, {.memory_budget = budget, .sets = scan.sets});
  CHECK((A.sets() == scan.sets && A.coils() * A.sets() == 6));
  check_against_sums(A, scan, default_accuracy);
  const auto x = random_vector(scan.unknowns(), 3);
  const auto normal = make_normal(A, scan, {.memory_budget = budget});
  CHECK(distance(applied(normal, x), scan.normal(x)) <= default_accuracy);
  CHECK_REFUSED(residua::circulant_preconditioner(normal, {}, start_side()), "one set of maps");
  CHECK_REFUSED(make_sense(make_nufft<TestType>(scan), scan, {.sets = 4}), "6 maps do not make 4 equal sets");
}

TEMPLATE_TEST_CASE("Off-resonance matches the exact sums in both forms of the normal operator", "", float,
                   double) {
  const std::size_t kind = GENERATE(0U, 1U, 2U, 3U);
  CAPTURE(kind);
  const bool cartesian = kind == 3;
  const extents image = std::array<extents, 4>{{{9, 7, 1}, {3, 5, 7}, {35, 33, 1}, {9, 7, 1}}}.at(kind);
  acquisition scan = cartesian ? mri_oracle::cartesian(image, 2) : mri_oracle::scattered(image, 30, 4);
  if (cartesian) std::ranges::replace(scan.weights, 0.0, 0.5);
  scan = mri_oracle::off_resonant(scan, 150, kind == 0 ? 1 : 3);
  scan.sets = kind == 1 ? 2 : 1;
  using fourier = residua::fourier_operator<TestType, test_side>;
  const fourier F = cartesian ? fourier(make_cartesian<TestType>(scan)) : make_nufft<TestType>(scan);
  const auto A = make_sense(with_field(F, scan), scan, {.sets = scan.sets});
  check_against_sums(A, scan, default_field_accuracy);

  const auto x = random_vector(scan.unknowns(), 3);
  const auto direct = make_normal(A, scan, {.memory_budget = 0});
  CHECK(mentions(direct.explain(), "A, W and A^H in turn"));
  CHECK(mentions(make_normal(A, scan).explain(), cartesian ? "save no gridding" : "a convolution for each"));
  CHECK(distance(applied(direct, x), scan.normal(x)) <= default_field_accuracy);
}

TEST_CASE("With a field, the preconditioner still divides each Fourier mode by its Rayleigh quotient") {
  const acquisition scan = mri_oracle::off_resonant(mri_oracle::scattered({7, 5, 1}, 30, 3), 150, 3);
  const auto A = make_sense(with_field(make_nufft<float>(scan), scan), scan);
  const auto quotient = [&](const mri_oracle::vector& mode) {
    return mri_oracle::dot(mode, scan.normal(mode)).real();
  };
  const residua::circulant_preconditioner M(make_normal(A, scan), {.tikhonov = 0.1}, start_side());
  for (std::size_t frequency = 0; frequency < scan.pixels(); frequency += 4) {
    const auto mode = mri_oracle::fourier_mode(scan.image, frequency);
    CHECK(distance(applied(M, mode), mri_oracle::times(1 / (quotient(mode) + 0.1), mode)) <=
          default_field_accuracy);
  }
  // Without segments it leaves the field out, but not from its decision whether to be applied.
  const residua::circulant_preconditioner rough(make_normal(A, scan, {.memory_budget = 0}), {}, start_side());
  const double on_constant = residua::detail::downloaded(rough.data_strength(), start_side())[0].on_constant;
  CHECK(std::abs(on_constant / quotient(mri_oracle::fourier_mode(scan.image, 0)) - 1) <=
        default_field_accuracy);
}

TEST_CASE("The accuracy asked for bounds every factor of a field, and sets the number of segments") {
  const double hertz = GENERATE(0.0, 3.0, 170.0, 1000.0);
  const acquisition scan =
      mri_oracle::off_resonant(without_maps(mri_oracle::scattered({11, 3, 1}, 200, 1)), hertz, 1);
  const auto F = make_nufft<double>(scan, 1e-12);
  std::vector<std::size_t> segments;
  for (const double accuracy : {1e-2, 1e-6, 1e-11}) {
    CAPTURE(hertz, accuracy);
    const auto A = with_field(F, scan, accuracy);
    segments.push_back(A.segments());
    double worst = 0;
    for (std::size_t pixel = 0; pixel < scan.pixels(); pixel += 4) {
      mri_oracle::vector x(scan.pixels());
      x[pixel] = std::sqrt(static_cast<double>(scan.pixels()));
      for (const auto error : mri_oracle::plus(applied(A, x), -1, scan.forward(x)))
        worst = std::max(worst, std::abs(error));
    }
    CHECK(worst <= accuracy + 1e-12);
  }
  // Sampling the readout takes one segment for each cycle, and no fit can do with fewer.
  const double cycles = hertz * mri_oracle::readout_seconds;
  CHECK((static_cast<double>(segments[0]) > cycles && static_cast<double>(segments[0]) < 1.1 * cycles + 6));
  CHECK((hertz == 0 ? segments[2] == 1 : segments[0] < segments[1] && segments[1] < segments[2]));
}

TEST_CASE("A field map or times that cannot be meant are refused, with the cause") {
  const auto F = make_nufft<float>(mri_oracle::scattered({3, 1, 1}, 4, 1));
  const auto make = [&](const reals& field_map, const reals& times, double accuracy = 1e-3) {
    return residua::off_resonance(F, field_map, times, start_side(), {.accuracy = accuracy});
  };
  const reals field{-40, 0, 60};
  const reals shot{0, 0.01F};
  CHECK_REFUSED(make(field, {0, 10}), "seem to be in milliseconds: give them in seconds");
  CHECK_REFUSED(make(field, {-0.4F, 0}), "seem to be in milliseconds");
  CHECK_REFUSED(make(field, {0, 1e4F}), "seem to be in microseconds");
  CHECK_REFUSED(make(field, {0, NAN}), "the time of sample 1 is NaN");
  CHECK_REFUSED(make(field, {0, 0, 0}), "there are 3 times, but the 4 samples");
  CHECK_REFUSED(make(field, {}), "there are 0 times");
  CHECK_REFUSED(make({0, 0, INFINITY}, shot), "at pixel 2");
  CHECK_REFUSED(make({0, 0}, shot), "the field map has 2 elements, not 3");
  CHECK_REFUSED(make({0, 0, 3e38F}, shot), "the limit is 128");
  CHECK_REFUSED(make(field, shot, 1e-9), "the accuracy must be from");
  CHECK_REFUSED(residua::off_resonance(make(field, shot), field, shot, start_side()),
                "already has a field map");
  CHECK(make(field, {0.003F}).segments() == 1);
}

TEST_CASE("New maps keep the kernel, and give the bits of a new plan") {
  const acquisition first = mri_oracle::radial({9, 7, 1}, 8, 3);
  const acquisition next = mri_oracle::cropped(first, 0);
  operator_set set{first};
  const auto twin = set.A.with_own_scratch(start_side());
  const auto twin_normal = set.normal.for_operator(twin, start_side());
  set.A.set_maps(rounded<float>(next.maps), start_side());
  CHECK_REFUSED(applied(set.M, set.x), "call update_async");
  set.M.update_async(start_side());
  const auto expected = operator_set{next}.results();
  CHECK((set.results() == expected));
  CHECK((applied(twin, set.x) == expected[0] && applied(twin_normal, set.x) == expected[2]));
  CHECK_REFUSED(set.A.set_maps(std::vector<complex<float>>(63), start_side()), "has 63 elements, not 189");
}

TEST_CASE("Normal operators with different maps share one kernel, if they share the encoding") {
  operator_set set{mri_oracle::radial({9, 7, 1}, 8, 3)};
  acquisition other = set.scan;
  other.maps = random_vector(2 * other.pixels(), 8);
  const auto normal = set.normal.for_operator(make_sense(set.F, other), start_side());
  other.weights[3] = 5;
  set.normal.set_weights(rounded<float>(other.weights), start_side());
  CHECK(distance(applied(normal, set.x), other.normal(set.x)) <= default_accuracy);
  CHECK_REFUSED(normal.for_operator(make_nufft<float>(other), start_side()), "one encoding");
  CHECK_REFUSED(normal.for_operator(with_field(set.F, mri_oracle::off_resonant(other, 50, 1)), start_side()),
                "one encoding");
}

TEST_CASE("The mean diagonal is that of the exact sums, over the unknowns that a coil sees") {
  acquisition scan = mri_oracle::cropped(mri_oracle::scattered({7, 5, 1}, 30, 4), 0);
  scan.sets = GENERATE(1U, 2U);
  const auto normal = make_normal(make_sense(make_nufft<float>(scan), scan, {.sets = scan.sets}), scan);
  CHECK(std::abs(normal.mean_diagonal(start_side()) / scan.mean_diagonal() - 1) <= default_accuracy);
}

TEST_CASE("The manual's sets of maps and field map give the operators that it says") {
  acquisition scan = mri_oracle::off_resonant(mri_oracle::scattered({7, 5, 1}, 30, 4), 100, 3);
  const auto side = test_target();
  const auto F = make_nufft<float>(scan);
  const auto shape = F.shape();
  const auto maps = rounded<float>(scan.maps);
  const reals field_map = rounded<float>(scan.field_map), times = rounded<float>(scan.times);
  {
    const residua::sense A(F, maps, side, {.sets = 2});
    const residua::penalty_for_each R(residua::roughness_penalty(shape, 0.01), A.sets());
    CHECK_NOTHROW(residua::detail::require_suitable_penalty(R, A.columns()));
    CHECK_REFUSED(residua::detail::require_suitable_penalty(R, F.columns()), "2 images of 7 x 5 x 1");
  }
  const residua::off_resonance corrected(F, field_map, times, side);
  const residua::sense A(corrected, maps, side);
  CHECK(A.segments() == 8);
}

TEST_CASE("A batch of slices on one kernel minimises each slice's cost", "[while]") {
  std::vector<mri_oracle::pwls_problem> problems;
  mri_oracle::vector data;
  mri_oracle::vector expected;
  for (const unsigned seed : {21U, 22U}) {
    acquisition scan = mri_oracle::scattered({5, 3, 1}, 20, 2);
    scan.maps = random_vector(scan.maps.size(), seed);
    problems.push_back({scan, random_vector(40, seed + 2), 0.1, std::nullopt, true});
    std::ranges::copy(problems.back().kspace, std::back_inserter(data));
    std::ranges::copy(problems.back().minimiser(), std::back_inserter(expected));
  }
  const auto side = test_target();
  const auto F = make_nufft<float>(problems[0].scan);
  const auto N = make_normal(F, problems[0].scan);
  const auto first_maps = rounded<float>(problems[0].scan.maps),
             second_maps = rounded<float>(problems[1].scan.maps);
  const residua::dual_vector kspaces(rounded<float>(data));
  residua::dual_vector<complex<float>> images(expected.size(), complex<float>{});

  const auto slot = [&](const auto& maps) {
    const residua::sense A(F, maps, side);
    const auto normal = N.for_operator(A, side);
    const residua::circulant_preconditioner M(normal, {.tikhonov = 0.1}, side);
    return residua::pwls(A, residua::tikhonov_penalty(0.1)).with_normal(normal).with_preconditioner(M);
  };
  residua::pwls_batch batch(std::vector{slot(first_maps), slot(second_maps)}, side);
  auto slices = batch.solve_async(kspaces, images, {.relative = 1e-6F});
  const bool converged = slices[0].get().converged() && slices[1].get().converged();

  CHECK(converged);
  CHECK_REFUSED(batch.solve_async(kspaces, images, {.relative = NAN}, {residua::start::from_zero}),
                "relative");
  mri_oracle::vector found;  // The refusal has left the images as they were.
  for (const auto value : images.to_vector()) found.emplace_back(value.real(), value.imag());
  CHECK(distance(found, expected) <= 1e-4);
}

TEST_CASE("A batch refuses operators that share scratch, and lengths that are no whole problems", "[while]") {
  const ridge_operators<test_side> first{half_sampled(), start_side(), {}};
  const ridge_operators<test_side> second{half_sampled(), start_side(), {}};
  auto method = second.method(0.1, true);
  const auto make = [&] {
    return residua::pwls_batch(std::vector{first.method(0.1, true), method}, test_target());
  };
  auto batch = make();
  const resident<float> y(360), x(360);
  CHECK_REFUSED(batch.solve_async(y.span(), x.span()), "it takes 1 to 2 problems of 120 and 120");
  CHECK_REFUSED(batch.solve_async(y.span().first(240), x.span().first(120)), "y has 240 elements and x 120");
  CHECK_REFUSED(batch.solve_async(y.span().first(240), y.span().last(240)), "x overlaps y");
  method.M = first.M;
  CHECK_REFUSED(make(), "methods 0 and 1 have copies of one operator");
  method = second.method(0.1, true);
  method.N = first.N;
  CHECK_REFUSED(make(), "share their scratch");
}

}  // namespace mri_test
