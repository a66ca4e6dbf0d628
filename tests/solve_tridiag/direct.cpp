// The direct solver through the tool: refinement, its limits and failed pivots.
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <cstddef>
#include <limits>
#include <string>
#include <vector>

#include "solve_tridiag/workspace.hpp"

namespace {

constexpr double float_epsilon = std::numeric_limits<float>::epsilon();

// tridiag(-3, 6, -3) x = 1, whose condition number is 4e5. Its solution is a parabola that float cannot hold.
systems hanging_chain() {
  constexpr std::size_t knots = 1000;
  systems chain = scalar_system(6, -3, std::vector<double>(knots, 1));
  for (std::size_t k = 0; k < knots; ++k) chain.x.push_back(static_cast<double>((k + 1) * (knots - k)) / 6);
  return chain;
}

}  // namespace

TEMPLATE_TEST_CASE("an x as good as float can hold is success, whatever its residual", "", on_cpu, on_gpu) {
  const workspace files{TestType::device()};
  const systems given = hanging_chain();
  files.save<float>(given);
  const nlohmann::json report = files.report({}, 0);
  CHECK(report.at("status") == "converged");
  CHECK(report.at("residual") > 1e-3);
  CHECK(given.error(files.solution()) < float_epsilon);
}

TEMPLATE_TEST_CASE("A lone --refine is a budget, and each step gains digits", "", on_cpu, on_gpu) {
  const workspace files{TestType::device()};
  const systems given = hanging_chain();
  files.save<float>(given);
  const outcome one_pass = files.run({"--refine", "0", "--json"});
  CHECK(one_pass.status == 0);
  CHECK(one_pass.err.empty());
  CHECK(one_pass.json().at("status") == "iteration_limit");
  CHECK(one_pass.json().at("iterations") == 0);
  const double unrefined = given.error(files.solution());
  CHECK(unrefined < 0.05);

  CHECK(files.report({"--refine", "1"}, 0).at("iterations") == 1);
  CHECK(given.error(files.solution()) < unrefined / 10);
  CHECK(files.report({"--refine", "50"}, 0).at("status") == "converged");
}

TEMPLATE_TEST_CASE("any other end of refinement is a failure that names its limit", "", on_cpu, on_gpu) {
  const workspace files{TestType::device()};
  files.save<float>(hanging_chain());
  const auto [flags, limit] = GENERATE(table<arguments, std::string>({
      {{"--json", "--refine", "0", "--tol", "1e-4"}, "--refine"},
      {{"--json", "--max-iters", "0"}, "--max-iters"},
      {{"--json", "--refine", "5", "--max-iters", "0"}, "--max-iters"},
  }));
  const outcome ended = files.run(flags);
  CHECK(ended.status == 1);
  CHECK(ended.json().at("status") == "iteration_limit");
  CHECK(ended.json().at("iterations") == 0);
  CHECK_THAT(ended.err, ContainsSubstring("Raise " + limit));
}

TEMPLATE_TEST_CASE("a guess matters only where it meets a given tolerance", "", on_cpu, on_gpu) {
  const workspace files{TestType::device()};
  const systems given = random_systems(2, 9, 3);
  files.save<float>(given);
  std::vector<double> rough = given.x;
  for (double& value : rough) value = std::round(value * 1024) / 1024;
  workspace::save<float>(files.guess, given.vector_shape(), rough);

  CHECK(files.report({"--guess", files.guess, "--tol", "1e-2"}, 0).at("iterations") == 0);
  CHECK(files.solution() == rough);
  REQUIRE(files.run({"--guess", files.guess}).status == 0);
  CHECK(given.error(files.solution()) < 1e-6);
}

TEMPLATE_TEST_CASE("a system that float cannot factor asks for double, which solves it", "", on_cpu, on_gpu) {
  const workspace files{TestType::device()};
  // Definite, but singular once it is rounded to float.
  const systems given = scalar_system(1, 1 - 1e-10, {1, 2});
  files.save<double>(given);
  const outcome ended = files.run({"--precision", "float", "--refine", "3", "--json"});
  CHECK(ended.status == 1);
  CHECK(ended.json().at("status") == "needs_double");
  CHECK_THAT(ended.err, ContainsSubstring("system 0: a pivot failed at knot ") &&
                            ContainsSubstring("Use --precision double"));
  CHECK(files.solution() == std::vector<double>{0, 0});

  workspace::save<float>(files.x, {2}, {5, 7});
  CHECK_THAT(files.run({"--precision", "float", "--guess", files.x}).err,
             ContainsSubstring("keeps the guess"));
  CHECK(files.solution() == std::vector<double>{5, 7});

  CHECK(files.report({}, 0).at("status") == "converged");
  CHECK(given.residual(files.solution()) < 1e-5);
}

TEMPLATE_TEST_CASE("an indefinite system is named with its knot, and harms no other", "", on_cpu, on_gpu) {
  const workspace files{TestType::device()};
  systems given = random_systems(3, 9, 3);
  given.S[given.at(1, 5, 2, 5)] *= -1;
  files.save<float>(given);
  const outcome ended = files.run({"--precision", GENERATE("float", "double"), "--json"});
  CHECK(ended.status == 1);
  CHECK(ended.json().at("status") == "breakdown");
  CHECK_THAT(ended.err, ContainsSubstring("breakdown in 1 of 3") &&
                            ContainsSubstring("system 1: a pivot failed at knot 5"));
  CHECK(given.error(files.solution(), 0) < 1e-6);
  CHECK(given.error(files.solution(), 2) < 1e-6);
}
