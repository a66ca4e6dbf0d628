// SENSE reconstruction by PWLS, against exact sums and against the references of the data sets.
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <cmath>
#include <fstream>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "mri/reconstruction_harness.hpp"
#include "mri/whole_scan_solves.hpp"
#include "support/data.hpp"
#include "support/graph_inspection.hpp"

namespace {

using namespace reconstruction_test;

/// The k-space of an image, with 0 where the weight is.
exact_image measured_part(const mri_oracle::acquisition& scan, const exact_image& image) {
  exact_image kspace = scan.forward(image);
  for (std::size_t m = 0; m < kspace.size(); ++m) kspace[m] *= scan.weights[m] > 0 ? 1 : 0;
  return kspace;
}

/// A scan of an object that is uneven, and dark outside.
bench::mri_case<float> case_of_object(const mri_oracle::acquisition& scan, bool cartesian = false) {
  exact_image image = mri_oracle::random_vector(scan.pixels(), 3);
  for (std::size_t i = 0; i < image.size(); ++i)
    image[i] = mri_oracle::in_object(scan.image, i) ? 1.0 + image[i] / 4.0 : 0;
  return case_of<float>({scan, scan.forward(image), 0, std::nullopt}, cartesian);
}

/// A converged solve with the preconditioner, beside one without it.
struct comparison {
  comparison(backend side, const bench::mri_case<float>& scan, support::sense_choices choices,
             float tolerance) {
    const auto plain = plan(side, scan, choices);
    choices.circulant = true;
    const auto solver = plan(side, scan, choices);
    const exact_image expected = from_zero(*plain, scan, {.relative = tolerance});
    difference = distance(from_zero(*solver, scan, {.relative = tolerance}), expected);
    CHECK((plain->result().converged() && solver->result().converged()));
    preconditioned = solver->preconditioned();
    iteration_ratio = static_cast<double>(solver->result().iterations) / plain->result().iterations;
  }

  double difference = 0;
  bool preconditioned = false;
  double iteration_ratio = 0;
};

void check_iterates(backend side, lowering form) {
  const auto delta = GENERATE(std::optional<double>{}, std::optional(0.3));
  const int kind = GENERATE(0, 1, 2);
  CAPTURE(delta.has_value(), kind);
  const auto problem = problem_on(
      kind == 2 ? mri_oracle::cartesian({6, 5, 1}, 2)
                : mri_oracle::scattered(
                      kind == 0 ? mri_oracle::extents{7, 6, 1} : mri_oracle::extents{3, 4, 3}, 40, 2),
      delta);
  const std::vector<exact_image> iterates = problem.iterates(5);
  const double gradient =
      mri_oracle::norm(problem.descent(iterates[5])) / mri_oracle::norm(problem.descent(iterates[0]));

  const auto check = [&]<class Real>(Real tolerance, double accuracy) {
    const auto scan = case_of<Real>(problem, kind == 2);
    const auto solver =
        plan(side, scan, {.beta = problem.beta, .delta = delta, .history = 9, .accuracy = accuracy}, form);
    CHECK(distance(from_zero(*solver, scan, budget<Real>(5)), iterates[5]) < tolerance);
    CHECK(solver->result().status == residua::solve_status::iteration_limit);
    CHECK_THAT(solver->result().relative_residual, WithinAbs(gradient, tolerance));
    const std::vector<double> costs = solver->costs();
    REQUIRE(costs.size() == 6);
    for (std::size_t k = 0; k < costs.size(); ++k)
      CHECK_THAT(costs[k], WithinRel(problem.cost(iterates[k]), double{tolerance}));
  };
  check(1e-4F, 1e-5);
  check(1e-9, 1e-11);
}

}  // namespace

TEMPLATE_TEST_CASE("iterates, costs and gradients are those of the exact sums", "[while]", on_cpu, on_gpu) {
  check_iterates(TestType::backend(), lowering::automatic);
}

TEST_CASE("the gated lowering follows the exact sums too", "[gated]") {
  check_iterates(on_gpu::backend(), lowering::gated);
}

TEMPLATE_TEST_CASE("the scale of the data does not matter", "[while]", on_cpu, on_gpu) {
  const backend side = TestType::backend();
  const double scale = GENERATE(1e-24, 1e-12, 1e12, 1e20);
  const auto problem = problem_on(mri_oracle::scattered({7, 6, 1}, 40, 2), 0.3);
  const auto scan = case_of<float>(problem, false, scale);
  const auto solver = plan(side, scan, {.beta = problem.beta, .delta = 0.3 * scale, .history = 200});
  const exact_image image = from_zero(*solver, scan, {}, scale);
  CHECK(solver->result().converged());
  CHECK(mri_oracle::norm(problem.descent(image)) <
        2e-5 * mri_oracle::norm(problem.descent(exact_image(image.size()))));
  CHECK_THAT(solver->costs().back(), WithinRel(problem.cost(image) * scale * scale, 1e-4));
}

TEMPLATE_TEST_CASE("a fixed budget does not blow up the null space of undersampled data", "[while]", on_cpu,
                   on_gpu) {
  const backend side = TestType::backend();
  auto problem = problem_on(mri_oracle::cartesian({12, 10, 1}, 1), std::nullopt);
  problem.scan.maps.assign(problem.scan.pixels(), 1);
  const auto scan = case_of<float>(problem, true);
  const auto solver = plan(side, scan, {});
  const exact_image image = from_zero(*solver, scan, budget<float>(200));
  CHECK(solver->result().converged());
  const exact_image unseen =
      mri_oracle::plus(image, -1, problem.scan.adjoint(measured_part(problem.scan, image)));
  CHECK(mri_oracle::norm(unseen) < 1e-4 * mri_oracle::norm(image));
}

TEMPLATE_TEST_CASE("a tolerance that rounding forbids stalls, even with a penalty", "[while]", on_cpu,
                   on_gpu) {
  const backend side = TestType::backend();
  const auto delta = GENERATE(std::optional<double>{}, std::optional(0.3));
  auto problem = problem_on(mri_oracle::scattered({7, 6, 1}, 40, 2), delta);
  problem.beta = GENERATE(0.2, 20.0);
  const auto scan = case_of<float>(problem);
  const auto solver = plan(side, scan, {.beta = problem.beta, .delta = delta});
  const residua::stop_rule<float> stop{.relative = 1e-10F, .max_iterations = 1000};
  dual_vector image(narrowed<float>(from_zero(*solver, scan, stop)));
  CHECK(solver->result().status == residua::solve_status::stalled);
  CHECK(solver->result().relative_residual < 1e-5);
  solver->start(dual_vector(scan.kspace), image, stop, residua::start::from_x);
  CHECK(solver->result().status == residua::solve_status::stalled);
}

TEMPLATE_TEST_CASE("a plan serves many frames, and the preconditioner shortens each", "[while]", on_cpu,
                   on_gpu) {
  const backend side = TestType::backend();
  auto scan = bench::radial_mri_case<float>(residua::image_shape(32, 32), 24, 64, 3);
  const auto plain = plan(side, scan, {.beta = 0.01});
  const auto preconditioned = plan(side, scan, {.beta = 0.01, .circulant = true});
  for (int frame = 0; frame < 2; ++frame) {
    const exact_image image = from_zero(*plain, scan, {.relative = 1e-5F});
    CHECK(distance(from_zero(*preconditioned, scan, {.relative = 1e-5F}), image) < 2e-3);
    CHECK((plain->result().converged() && preconditioned->result().converged()));
    CHECK(preconditioned->result().iterations < plain->result().iterations * 2 / 3);
    std::ranges::reverse(scan.kspace);
    preconditioned->grid();
  }
}

TEMPLATE_TEST_CASE("the preconditioner does not change the image of undersampled data", "[while]", on_cpu,
                   on_gpu) {
  const backend side = TestType::backend();
  // On the device, the second size takes the fused kernels.
  const auto [extent, outside] = GENERATE(table<std::size_t, double>({{24, 0}, {24, 1e-4}, {64, 0}}));
  CAPTURE(extent, outside);
  const auto scan =
      case_of_object(mri_oracle::cropped(mri_oracle::radial({extent, extent, 1}, extent / 4, 3), outside));
  using choices = support::sense_choices;
  for (const choices& weak : {choices{}, choices{.beta = 1e-7}, choices{.beta = 0.02, .delta = 1e-7}}) {
    CAPTURE(weak.beta);
    const comparison found(side, scan, weak, 1e-3F);
    CHECK_FALSE(found.preconditioned);
    CHECK(found.difference < 5e-3);
  }
  for (const choices& firm : {choices{.beta = 0.02}, choices{.beta = 0.05, .delta = 0.2}}) {
    CAPTURE(firm.beta);
    const comparison found(side, scan, firm, 1e-5F);
    CHECK(found.preconditioned);
    CHECK(found.difference < 1e-2);
    CHECK(found.iteration_ratio < 0.9);
  }
}

TEMPLATE_TEST_CASE("full Cartesian data are preconditioned without a penalty, unless maps are faint",
                   "[while]", on_cpu, on_gpu) {
  const backend side = TestType::backend();
  mri_oracle::acquisition scan = mri_oracle::cartesian({24, 20, 1}, 1);
  scan.maps = mri_oracle::radial(scan.image, 1, 3).maps;
  for (std::size_t m = 0; m < scan.samples(); ++m)
    scan.weights[m] = 1 / (1 + std::hypot(scan.trajectory[3 * m], scan.trajectory[3 * m + 1]) * 4);
  const double outside = GENERATE(1.0, 0.0, 1e-4);
  CAPTURE(outside);
  const comparison found(side, case_of_object(mri_oracle::cropped(scan, outside), true), {}, 1e-5F);
  CHECK(found.difference < 1e-3);
  CHECK(found.preconditioned == (outside != 1e-4));
  CHECK((found.iteration_ratio < 0.6) == found.preconditioned);
}

TEMPLATE_TEST_CASE("an offset that neither data nor roughness fix is not changed", "[while]", on_cpu,
                   on_gpu) {
  // The map is 1 on the first half of a line, whose sum over any even frequency but 0 vanishes.
  mri_oracle::acquisition scan = mri_oracle::cartesian({16, 1, 1}, 1);
  for (std::size_t n = 0; n < 16; ++n) {
    scan.maps[n] = n < 8 ? 1 : 0;
    scan.weights[n] = n % 2 == 0 && n != 8 ? 1 : 0;
  }
  const comparison found(TestType::backend(), case_of_object(scan, true), {.beta = 0.1}, 1e-5F);
  CHECK_FALSE(found.preconditioned);
  CHECK(found.difference < 1e-3);
}

TEST_CASE("the gated lowering applies the preconditioner as the host does", "[gated]") {
  REQUIRE_GPU();
  const auto scan = case_of_object(mri_oracle::cropped(mri_oracle::radial({24, 24, 1}, 6, 3), 0));
  const support::sense_choices choices{.beta = GENERATE(0.0, 0.02), .circulant = true};
  const auto solver = plan(backend::gpu, scan, choices, lowering::gated);
  CHECK(distance(from_zero(*solver, scan, budget<float>(5)),
                 from_zero(*plan(backend::cpu, scan, choices), scan, budget<float>(5))) < 1e-3);
  CHECK(solver->preconditioned() == (choices.beta > 0));
}

TEMPLATE_TEST_CASE("the preconditioner does not change the image of a brain", "[slow]", on_cpu, on_gpu) {
  const backend side = TestType::backend();
  const auto scan = bench::read_mri_case<float>(require_data("mri/brain_cartesian"));
  CHECK(comparison(side, scan, {}, 1e-3F).difference < 5e-3);
  const comparison penalised(side, scan, {.beta = 0.005}, 1e-5F);
  CHECK(penalised.difference < 1e-3);
  CHECK(penalised.iteration_ratio < 0.9);
}

TEMPLATE_TEST_CASE("iterate 20 of each data set is the reference", "[slow]", on_cpu, on_gpu) {
  const backend side = TestType::backend();
  const auto folder =
      require_data(std::string("mri/") + GENERATE("tiny2d", "tiny3d", "spiral_acr", "brain_cartesian"));
  const auto scan = bench::read_mri_case<float>(folder);
  const auto expected = nlohmann::json::parse(std::ifstream(folder / "expected.json"));
  REQUIRE(!expected["runs"].empty());
  for (const auto& [potential, run] : expected["runs"].items()) {
    CAPTURE(folder, potential);
    const auto delta =
        run["delta"].is_null() ? std::nullopt : std::optional(run["delta"].template get<double>());
    const auto solver = plan(side, scan, {.beta = run["beta"], .delta = delta, .history = 21});
    const double error =
        distance(from_zero(*solver, scan, budget<float>(20)), read_image(folder / ("ref_" + potential)));
    CHECK(error <= 5e-4);
    CHECK_THAT(solver->costs().at(20), WithinRel(run["cost"][20].template get<double>(), 1e-4));
  }
}

TEMPLATE_TEST_CASE("the phantom's early iterate and minimiser are the references", "[slow]", on_cpu, on_gpu) {
  const backend side = TestType::backend();
  const auto folder = require_data("mri/phantom256");
  const auto scan = bench::read_mri_case<float>(folder);
  const auto solver = plan(side, scan, {.beta = 0.01});
  CHECK(distance(from_zero(*solver, scan, budget<float>(5)), read_image(folder / "early_quad")) <= 5e-4);
  const exact_image image = from_zero(*solver, scan, budget<float>(300));
  CHECK(distance(image, read_image(folder / "minimiser_quad")) <= 5e-4);
  CHECK_THAT(distance(image, read_image(folder / "truth")), WithinAbs(0.196304, 1e-4));
}

TEST_CASE("the phantom's error is the CPU's wherever the inputs start, with no transfer in a solve",
          "[slow]") {
  REQUIRE_GPU();
  const auto folder = require_data("mri/phantom256");
  const auto scan = bench::read_mri_case<float>(folder);
  const exact_image truth = read_image(folder / "truth");
  const double on_host =
      distance(from_zero(*plan(backend::cpu, scan, {.beta = 0.01}), scan, budget<float>(300)), truth);
  const auto solver = plan(backend::gpu, scan, {.beta = 0.01});
  const cuda::stream_ref stream{cudaStream_t{}};

  for (const auto place : {residua::coherence::host, residua::coherence::device, residua::coherence::both}) {
    CAPTURE(to_string(place));
    dual_vector kspace(scan.kspace, {.checked = true});  // A stale side is filled with NaN.
    dual_vector<residua::complex<float>> image(truth.size(), {}, {.checked = true});
    for (auto* vector : {&kspace, &image}) {
      vector->prefetch(stream);
      if (place == residua::coherence::host) vector->modify(residua::host).release();
      if (place == residua::coherence::device) vector->modify(stream).release();
      REQUIRE(vector->state() == place);
    }
    solver->start(kspace, image, budget<float>(300), residua::start::from_x);
    CHECK(solver->result().iterations > 100);
    for (const auto* vector : {&kspace, &image}) {
      CHECK(vector->transfers().uploads == (place == residua::coherence::host ? 2 : 1));
      CHECK(vector->transfers().downloads == 0);
    }
    CHECK_THAT(distance(widened(image), truth), WithinAbs(on_host, 1e-4));
  }
}

TEST_CASE("a reconstruction's graph holds only kernels and loops", "[while]") {
  REQUIRE_GPU();
  const auto scan = bench::radial_mri_case<float>(residua::image_shape(GENERATE(32, 45), 32), 24, 64, 3);
  const auto solver = plan(backend::gpu, scan, {.beta = 0.01, .delta = 1, .circulant = true, .history = 5});
  CHECK(solver->chosen_lowering() == lowering::graph_loop);
  const node_counts counts = count_nodes(solver->graphs());
  CHECK(counts.others == 0);
  CHECK(counts.loops == 3);
}
