// Systems that the tool solves, on each device.
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "solve_tridiag/workspace.hpp"

using Catch::Matchers::WithinRel;

TEMPLATE_TEST_CASE("either method solves a batch and reports it truly", "", on_cpu, on_gpu) {
  const workspace files{TestType::device()};
  const auto [knots, n] =
      GENERATE(table<std::size_t, std::size_t>({{1, 1}, {1, 5}, {9, 3}, {33, 14}, {4, 70}}));
  const systems given = random_systems(3, knots, n);
  files.save<float>(given);

  const std::string method = GENERATE("cholesky", "pcg");
  const outcome ended = files.run({"--method", method, "--json"});
  REQUIRE(ended.status == 0);
  CHECK(ended.err.empty());
  const nlohmann::json report = ended.json();
  CHECK(report.size() == 7);
  CHECK(report.at("device") == files.device);
  CHECK_FALSE(report.at("path").get<std::string>().empty());
  CHECK(report.at("status") == "converged");
  if (method == "pcg") {
    CHECK(report.at("iterations") >= 1);
    CHECK(report.at("setup_us") > 0);
  } else {
    CHECK(report.at("setup_us") == 0);
  }
  CHECK(report.at("solve_us") > 0);
  CHECK(report.at("residual") <= 1e-5);
  CHECK_THAT(report.at("residual").get<double>(), WithinRel(given.residual(files.solution()), 1e-3));
  CHECK(given.error(files.solution()) < 1e-4);
  CHECK(files.solution_shape() == given.vector_shape());
  CHECK(files.solution_type() == "float32");
}

TEMPLATE_TEST_CASE("each preconditioner reaches the tolerance, and the stair soonest", "", on_cpu, on_gpu) {
  const workspace files{TestType::device()};
  // Rows and columns of unequal scale are what a preconditioner is for.
  systems given = scalar_system(2.5, -1, std::vector<double>(60, 1));
  const auto scale = [](std::size_t knot) { return static_cast<double>(1 + knot % 7); };
  for (std::size_t entry = 1; entry < given.S.size(); ++entry) {
    given.S[entry] *= scale(entry / 3) * scale(entry / 3 + entry % 3 - 1);
  }
  files.save<double>(given);
  const auto iterations = [&](const std::string& preconditioner) {
    const nlohmann::json report =
        files.report({"--method", "pcg", "--precond", preconditioner, "--tol", "1e-12"}, 0);
    CHECK(given.residual(files.solution()) <= 1e-12);
    return report.at("iterations").get<int>();
  };
  const int jacobi = iterations("jacobi");
  CHECK(iterations("stair") < jacobi);
  CHECK(iterations("none") > jacobi);
}

TEMPLATE_TEST_CASE("every repeat of PCG starts from the guess", "", on_cpu, on_gpu) {
  const workspace files{TestType::device()};
  const systems given = random_systems(2, 20, 4);
  files.save<float>(given);
  workspace::save<double>(files.guess, given.vector_shape(), std::vector<double>(given.x.size(), 5));

  const nlohmann::json once = files.report({"--method", "pcg", "--guess", files.guess}, 0);
  const std::string x_once = contents_of(files.x);
  const nlohmann::json repeated =
      files.report({"--method", "pcg", "--guess", files.guess, "--repeat", "4"}, 0);
  CHECK(once.at("iterations") > 0);
  CHECK(repeated.at("iterations") == once.at("iterations"));
  CHECK((contents_of(files.x) == x_once));

  CHECK(files.report({"--method", "pcg", "--guess", files.x}, 0).at("iterations") == 0);
  CHECK((contents_of(files.x) == x_once));
}

TEMPLATE_TEST_CASE("a fixed budget runs out with exit status 0", "", on_cpu, on_gpu) {
  const workspace files{TestType::device()};
  files.save<float>(scalar_system(2, -1, std::vector<double>(200, 1)));
  const nlohmann::json report = files.report({"--tol", "0", "--max-iters", "7"}, 0);
  CHECK(report.at("status") == "iteration_limit");
  CHECK(report.at("iterations") == 7);
}

TEMPLATE_TEST_CASE("a negative definite system has the same solution", "", on_cpu, on_gpu) {
  const workspace files{TestType::device()};
  systems given = random_systems(2, 6, 3);
  for (double& value : given.S) value = -value;
  for (double& value : given.b) value = -value;
  files.save<float>(given);
  REQUIRE(files.run({"--method", GENERATE("cholesky", "pcg")}).status == 0);
  CHECK(given.error(files.solution()) < 1e-4);
}

TEMPLATE_TEST_CASE("the first L and the last R change nothing", "", on_cpu, on_gpu) {
  const workspace files{TestType::device()};
  systems given = random_systems(2, GENERATE(1U, 4U), 3);
  files.save<double>(given);
  const arguments flags{"--precision", "float", "--method", GENERATE("cholesky", "pcg")};
  REQUIRE(files.run(flags).status == 0);
  const std::vector<double> with_zeros = files.solution();

  for (std::size_t system = 0; system < given.batch; ++system) {
    given.S[given.at(system, 0, 2, 2)] = std::numeric_limits<double>::quiet_NaN();
    given.S[given.at(system, 0, 0, 0)] = 0.1;
    given.S[given.at(system, given.knots - 1, 0, 6)] = 1e300;
  }
  files.save<double>(given);
  const outcome ended = files.run(flags);
  CHECK(ended.status == 0);
  CHECK(ended.err.empty());
  CHECK(files.solution() == with_zeros);
}

TEMPLATE_TEST_CASE("an empty batch and a zero b need no work", "", on_cpu, on_gpu) {
  const workspace files{TestType::device()};
  systems given = random_systems(GENERATE(0U, 2U), 5, 3);
  std::ranges::fill(given.b, 0);
  files.save<float>(given);
  const nlohmann::json report = files.report({"--method", GENERATE("cholesky", "pcg")}, 0);
  CHECK(report.at("status") == "converged");
  CHECK(report.at("residual") == 0);
  CHECK(report.at("iterations") == 0);
  CHECK(files.solution() == given.b);
  CHECK(files.solution_shape() == given.vector_shape());
}

TEMPLATE_TEST_CASE("rounding the input to float is announced, and counted in the residual", "", on_cpu,
                   on_gpu) {
  const workspace files{TestType::device()};
  systems given = random_systems(2, 8, 3);
  for (double& value : given.S) value /= 3;
  files.save<double>(given);
  arguments flags = GENERATE(arguments{"--precision", "float", "--json"},
                             arguments{"--precision", "float", "--json", "--tol", "1e-6"});
  flags.insert(flags.end(), {"--method", GENERATE("cholesky", "pcg")});
  const outcome ended = files.run(flags);
  REQUIRE(ended.status == 0);
  CHECK_THAT(ended.err, ContainsSubstring("rounds the input"));
  CHECK_THAT(ended.json().at("residual").get<double>(), WithinRel(given.residual(files.solution()), 1e-6));
  CHECK(files.solution_type() == "float32");
}
