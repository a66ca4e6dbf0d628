// Reconstructions with sets of maps, off-resonance, each penalty and batches, against dense minimisers.
#pragma once

#include <algorithm>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "mri/reconstruction_harness.hpp"
#include "support/cuda_handles.hpp"
#include "support/data.hpp"
#include "support/graph.hpp"
#include "support/refusal.hpp"

namespace reconstruction_test {

/// Data that no image explains, so that the penalty and the weights both matter.
inline mri_oracle::pwls_problem noisy_problem(const mri_oracle::acquisition& scan, unsigned seed = 4) {
  return {scan, mri_oracle::random_vector(scan.coils() * scan.samples(), seed), 0.2, std::nullopt};
}

inline exact_image slot_of(const exact_image& images, std::size_t slot, std::size_t length) {
  const auto first = images.begin() + static_cast<std::ptrdiff_t>(slot * length);
  return {first, first + static_cast<std::ptrdiff_t>(length)};
}

TEMPLATE_TEST_CASE("sets, off-resonance and each penalty reach the dense minimiser", "[while]", on_cpu,
                   on_gpu) {
  const backend side = TestType::backend();
  const auto [kind, sets, hertz, tikhonov] =
      GENERATE(table<int, std::size_t, double, bool>({{0, 2, 0, false},
                                                      {1, 2, 0, false},
                                                      {2, 2, 0, true},
                                                      {0, 1, 150, false},
                                                      {1, 2, 150, true},
                                                      {2, 1, 150, false},
                                                      {0, 1, 0, true}}));
  CAPTURE(kind, sets, hertz, tikhonov);
  mri_oracle::acquisition model =
      kind == 2 ? mri_oracle::cartesian({5, 7, 1}, 4)
                : mri_oracle::scattered(
                      kind == 0 ? mri_oracle::extents{7, 5, 1} : mri_oracle::extents{3, 3, 3}, 35, 4);
  model.sets = sets;
  if (hertz > 0) model = mri_oracle::off_resonant(model, hertz, 5);
  auto problem = noisy_problem(model);
  problem.tikhonov = tikhonov;
  const exact_image expected = problem.minimiser();

  const auto check = [&]<class Real>(Real tolerance, double accuracy, double field_accuracy, double bound) {
    const auto scan = case_of<Real>(problem, kind == 2);
    const auto solver = plan(side, scan,
                             {.beta = problem.beta,
                              .circulant = true,
                              .history = 500,
                              .accuracy = accuracy,
                              .tikhonov = tikhonov,
                              .field_accuracy = field_accuracy});
    CHECK(distance(from_zero(*solver, scan, {.relative = tolerance}), expected) < bound);
    CHECK(solver->result().converged());
    CHECK_THAT(solver->costs().back(), WithinRel(problem.cost(expected), bound));
    CHECK(solver->preconditioned() == (sets == 1));
    CHECK((solver->explain().find("several sets of maps") != std::string::npos) == (sets > 1));
    CHECK((solver->segments() > 0) == (hertz > 0));
  };
  check(2e-6F, 1e-5, 1e-4, 2e-4);
  check(1e-11, 1e-11, 1e-10, 1e-8);
}

TEMPLATE_TEST_CASE("the hyperbola does not couple sets", "[while]", on_cpu, on_gpu) {
  mri_oracle::acquisition model = mri_oracle::scattered({3, 5, 3}, 40, 4);
  model.sets = 2;
  auto problem = noisy_problem(model);
  problem.delta = 0.3;
  const auto scan = case_of<double>(problem);
  const auto solver =
      plan(TestType::backend(), scan, {.beta = problem.beta, .delta = 0.3, .accuracy = 1e-11});
  CHECK(distance(from_zero(*solver, scan, budget<double>(5)), problem.iterates(5)[5]) < 1e-9);
}

TEMPLATE_TEST_CASE("a relative beta gives the same image whatever the scale of maps and weights", "[while]",
                   on_cpu, on_gpu) {
  const bool tikhonov = GENERATE(false, true);
  auto problem = noisy_problem(mri_oracle::cropped(mri_oracle::scattered({7, 5, 1}, 30, 2), 0));
  problem.tikhonov = tikhonov;
  problem.beta = 0.05 * problem.scan.mean_diagonal();
  const exact_image expected = problem.minimiser();
  auto scan = case_of<float>(problem);
  const auto solver = plan(TestType::backend(), scan,
                           {.beta = 0.05, .circulant = true, .tikhonov = tikhonov, .relative_beta = true});
  CHECK_THAT(solver->beta(0), WithinRel(problem.beta, 1e-5));
  CHECK(distance(from_zero(*solver, scan, {.relative = 2e-6F}), expected) < 2e-4);

  solver->set_maps(narrowed<float>(problem.scan.maps, 1e5), 0);
  for (float& weight : scan.weights) weight /= 1000;
  solver->set_sampling({}, scan.weights);
  CHECK_THAT(solver->data_curvature(0), WithinRel(1e7 * problem.scan.mean_diagonal(), 1e-5));
  CHECK(distance(from_zero(*solver, scan, {.relative = 2e-6F}, 1e-5), expected) < 2e-4);
  CHECK(solver->preconditioned());
}

TEMPLATE_TEST_CASE("each frame of a batch has its own status, and the bits that it has alone", "[while]",
                   on_cpu, on_gpu) {
  const backend side = TestType::backend();
  // On the device, the second size takes the fused kernels.
  const mri_oracle::extents image = GENERATE(mri_oracle::extents{7, 5, 1}, mri_oracle::extents{35, 33, 1});
  const auto problem = noisy_problem(mri_oracle::scattered(image, 30, 2));
  auto frame = case_of<float>(problem);
  support::sense_choices choices{.beta = problem.beta, .circulant = true};
  const auto alone = plan(side, frame, choices);
  choices.batch = 5;
  const auto together = plan(side, frame, choices);

  auto frames = frame;
  const std::size_t rows = frame.kspace.size();
  frames.kspace = narrowed<float>(mri_oracle::random_vector(4 * rows, 9));
  std::fill_n(frames.kspace.begin() + static_cast<std::ptrdiff_t>(rows), rows, 0.0F);
  frames.kspace[2 * rows + 1] = NAN;
  const exact_image images = from_zero(*together, frames, {.relative = 1e-4F});
  for (std::size_t slot = 0; slot < 4; ++slot) {
    CAPTURE(image, slot);
    std::copy_n(frames.kspace.begin() + static_cast<std::ptrdiff_t>(slot * rows), rows, frame.kspace.begin());
    const exact_image expected = from_zero(*alone, frame, {.relative = 1e-4F});
    CHECK(together->result(slot).converged() == (slot != 2));
    CHECK(together->result(slot).iterations == alone->result().iterations);
    CHECK((slot == 2 || slot_of(images, slot, expected.size()) == expected));
  }
  CHECK_REFUSED(together->result(4), "no reconstruction was started in slot 4");
}

TEMPLATE_TEST_CASE("a kept plan takes other maps in each slot, other sampling and another field", "[while]",
                   on_cpu, on_gpu) {
  const bool cartesian = GENERATE(false, true);
  CAPTURE(cartesian);
  const mri_oracle::extents image{5, 7, 1};
  const auto first = mri_oracle::off_resonant(
      cartesian ? mri_oracle::cartesian(image, 2) : mri_oracle::scattered(image, 35, 2), 20, 1);
  std::vector slices{noisy_problem(first), noisy_problem(first, 5)};
  auto scan = case_of<float>(slices[0], cartesian);
  const auto solver =
      plan(TestType::backend(), scan, {.beta = 0.2, .circulant = true, .batch = 2, .maps_vary = true});
  for (const auto value : narrowed<float>(slices[1].kspace)) scan.kspace.push_back(value);
  const auto check = [&] {
    const exact_image images = from_zero(*solver, scan, {.relative = 2e-6F});
    for (std::size_t slot = 0; slot < 2; ++slot)
      CHECK(distance(slot_of(images, slot, first.pixels()), slices[slot].minimiser()) < 2e-4);
  };

  slices[1].scan.maps = mri_oracle::random_vector(first.maps.size(), 12);
  solver->set_maps(narrowed<float>(slices[1].scan.maps), 1);
  check();

  for (auto& slice : slices) {
    std::ranges::reverse(slice.scan.weights);
    for (double& k : slice.scan.trajectory) k = cartesian ? k : -k / 2;
  }
  auto next = case_of<float>(slices[0], cartesian);
  solver->set_sampling(next.trajectory, next.weights);
  next.weights[0] = -1;
  CHECK_REFUSED(solver->set_sampling(scan.trajectory, next.weights), "negative");
  CHECK_REFUSED(solver->set_field(scan.field_map, std::vector{20.0F}), "milliseconds");
  check();

  const std::size_t segments = solver->segments();
  for (auto& slice : slices) slice.scan = mri_oracle::off_resonant(slice.scan, 200, 7);
  next = case_of<float>(slices[0], cartesian);
  solver->set_field(next.field_map, next.times);
  CHECK(solver->segments() > segments);
  check();
}

TEMPLATE_TEST_CASE("full Cartesian data that a field folds are not preconditioned", "[while]", on_cpu,
                   on_gpu) {
  // The field moves pixel 2 onto pixel 3, so only their sum is measured.
  mri_oracle::acquisition model = mri_oracle::cartesian({9, 1, 1}, 1);
  model.field_map.assign(9, 0);
  model.field_map[2] = 1024.0 / 9;
  for (std::size_t m = 0; m < 9; ++m) {
    model.maps[m] = 1;
    model.weights[m] = 1 + static_cast<double>(m);
    model.times.push_back(model.trajectory[3 * m] / 1024);
  }
  const auto scan = case_of<float>(problem_on(model, std::nullopt), true);
  const auto solver = plan(TestType::backend(), scan, {.circulant = true});
  const exact_image image = from_zero(*solver, scan, {.relative = 1e-3F});
  CHECK_FALSE(solver->preconditioned());
  CHECK(std::abs(image[2] - image[3]) < 1e-3);
}

/// Every other line and the central ones, of one coil with a map of ones, moved by up to `jitter` cycles. A
/// line takes 10 ms, under a smooth field that spans `hertz`.
inline mri_oracle::acquisition half_of_the_lines(double jitter, double hertz) {
  constexpr std::size_t size = 17;
  mri_oracle::acquisition scan = mri_oracle::cartesian({size, size, 1}, 1);
  scan.maps.assign(scan.pixels(), 1);
  const exact_image shifts = mri_oracle::random_vector(scan.samples(), 6);
  for (std::size_t m = 0; m < scan.samples(); ++m) {
    double* const k = &scan.trajectory[3 * m];
    if (hertz > 0) scan.field_map.push_back(static_cast<float>(hertz * (k[0] / 20 + k[1] * k[1] / 320)));
    if (hertz > 0 && m < size) scan.times.push_back(static_cast<float>(0.01 * static_cast<double>(m) / size));
    scan.weights[m] = m / size % 2 == 0 || std::abs(k[1]) < 2 ? 1 : 0;
    k[0] = static_cast<float>(k[0] + jitter * std::sin(9 * shifts[m].real()));
    k[1] = static_cast<float>(k[1] + jitter * std::sin(9 * shifts[m].imag()));
  }
  return scan;
}

TEMPLATE_TEST_CASE("undersampled data with no penalty give the least image that fits, however long the solve",
                   "[while]", on_cpu, on_gpu) {
  const auto [cartesian, jitter, hertz] = GENERATE(
      table<bool, double, double>({{true, 0, 200}, {false, 0, 200}, {false, 0.1, 200}, {false, 0.1, 0}}));
  CAPTURE(cartesian, jitter, hertz);
  const mri_oracle::acquisition model = half_of_the_lines(jitter, hertz);
  exact_image object(model.pixels());
  for (std::size_t i = 0; i < object.size(); ++i) object[i] = mri_oracle::in_object(model.image, i) ? 1 : 0;
  // As Tikhonov's beta vanishes, the minimiser becomes the least one.
  const mri_oracle::pwls_problem problem{model, model.forward(object), 1e-8, std::nullopt, true};
  const exact_image expected = problem.minimiser();
  const double bound = cartesian ? 1e-3 : 1e-2;

  const auto check = [&]<class Real>(Real tolerance) {
    const auto scan = case_of<Real>(problem, cartesian);
    const auto solver = plan(TestType::backend(), scan, {});
    for (const std::uint32_t iterations : {100U, 2000U}) {
      CAPTURE(tolerance, iterations);
      CHECK(distance(from_zero(*solver, scan, budget<Real>(iterations)), expected) < bound);
      CHECK((solver->result().converged() || solver->result().iterations == iterations));
    }
    CHECK(distance(from_zero(*solver, scan, {.relative = tolerance}), expected) < bound);
    CHECK(solver->result().converged());
    CHECK(distance(from_zero(*solver, scan, {.relative = tolerance / 10000}), expected) < bound);
    CHECK(solver->result().status == residua::solve_status::stalled);
  };
  check(1e-6F);
  check(1e-14);
}

TEMPLATE_TEST_CASE("coarse time segments do not blow up the spiral's null space", "[slow]", on_cpu, on_gpu) {
  const backend side = TestType::backend();
  const auto folder = require_data("mri/offres64");
  const auto scan = bench::read_mri_case<float>(folder);
  const auto error_at = [&](double accuracy, std::uint32_t iterations) {
    return distance(
        from_zero(*plan(side, scan, {.field_accuracy = accuracy}), scan, budget<float>(iterations)),
        read_image(folder / "truth"));
  };
  CHECK(error_at(0.01, 500) < 1.1 * error_at(1e-4, 60));
}

TEMPLATE_TEST_CASE("the spiral with off-resonance reaches its exact minimiser at the default accuracy",
                   "[slow]", on_cpu, on_gpu) {
  const backend side = TestType::backend();
  const auto folder = require_data("mri/offres64");
  const auto scan = bench::read_mri_case<float>(folder);
  const auto solver = plan(side, scan, {.beta = 0.01, .circulant = GENERATE(false, true)});
  CHECK(distance(from_zero(*solver, scan, {.relative = 1e-6F}), read_image(folder / "minimiser_quad")) <=
        2e-4);
  CHECK(solver->result().converged());
}

TEST_CASE("a captured batch replays with its set-up, and leaves each result on the device", "[while]") {
  REQUIRE_GPU();
  const auto problem =
      noisy_problem(mri_oracle::off_resonant(mri_oracle::scattered({7, 5, 1}, 30, 2), 100, 3));
  const auto scan = case_of<float>(problem);
  const support::owned_stream owned = support::make_stream(backend::gpu);
  const cuda::stream_ref stream{owned.get()};
  const auto solver =
      support::sense_reconstruction<float>::on(residua::on_device{stream}, bench::acquisition_of(scan),
                                               {.beta = problem.beta, .circulant = true, .batch = 3});
  exact_image frames;
  for (const double factor : {0, 1, 2}) {
    for (const auto value : problem.kspace) frames.push_back(factor * value);
  }
  const auto kspace = residua::detail::uploaded(narrowed<float>(frames), stream);
  const residua::detail::buffer<residua::complex<float>> images(3 * scan.shape.pixels(), stream);
  const residua::detail::buffer<residua::solve_result<float>> results(3, stream);
  const support::captured_graph replay(owned.get(), [&] {
    solver->grid();
    solver->start(kspace.span(), images.span(), {.relative = 2e-6F},
                  {residua::start::from_zero, results.span()}, stream);
  });
  replay();
  solver->set_sampling(scan.trajectory, scan.weights);  // Into the memory that the graph reads.
  replay();
  CHECK(solver->result(2).iterations == residua::detail::downloaded(results.span(), stream)[2].iterations);
  CHECK((solver->result(0).iterations == 0 && solver->result(1).converged()));
  const exact_image found = widened(dual_vector(residua::detail::downloaded(images.span(), stream)), 2);
  CHECK(distance(slot_of(found, 2, scan.shape.pixels()), problem.minimiser()) < 2e-4);
}

}  // namespace reconstruction_test
