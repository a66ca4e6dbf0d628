// Systems from model-predictive control and Kalman smoothing, whose condition numbers reach 1e10.
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <filesystem>
#include <set>
#include <string>

#include "solve_tridiag/workspace.hpp"
#include "support/data.hpp"

namespace {

// Points `files` at each case in turn, and calls `check` with its systems.
void for_each_case(workspace& files, const auto& check) {
  std::set<std::filesystem::path> cases;
  for (const auto& entry : std::filesystem::directory_iterator(require_data("tridiag"))) {
    if (entry.is_directory()) cases.insert(entry.path());
  }
  REQUIRE_FALSE(cases.empty());
  for (const std::filesystem::path& folder : cases) {
    INFO(folder.filename());
    files.S = folder / "S.npy";
    files.b = folder / "b.npy";
    const auto read = [](const std::filesystem::path& path) { return residua::io::read_npy<double>(path); };
    const auto [shape, S] = read(files.S);
    check(systems{shape.at(0), shape.at(1), shape.at(2), S, read(files.b).values,
                  read(folder / "x.npy").values});
  }
}

}  // namespace

TEMPLATE_TEST_CASE("in double, every real system is solved to six digits", "", on_cpu, on_gpu) {
  workspace files{TestType::device()};
  const std::string method = GENERATE("cholesky", "pcg");
  for_each_case(files, [&](const systems& given) {
    CHECK(files.run({"--method", method, "--precision", "double", "--tol", "1e-10"}).status == 0);
    CHECK(given.residual(files.solution()) <= 1e-10);
    CHECK(given.error(files.solution()) <= 1e-6);
  });
}

TEMPLATE_TEST_CASE("in float, no real system claims a tolerance out of reach", "", on_cpu, on_gpu) {
  workspace files{TestType::device()};
  const std::string method = GENERATE("cholesky", "pcg");
  for_each_case(files, [&](const systems& given) {
    const outcome ended = files.run({"--method", method, "--precision", "float", "--tol", "1e-10", "--json"});
    CHECK(ended.status == 1);
    CHECK(ended.json().at("status") == "stalled");
    const std::string batch = std::to_string(given.batch);
    CHECK_THAT(ended.err, ContainsSubstring("stalled in " + batch + " of " + batch));
    CHECK_THAT(ended.json().at("residual").get<double>(),
               Catch::Matchers::WithinRel(given.residual(files.solution()), 1e-3));
  });
}

TEMPLATE_TEST_CASE("PCG with no tolerance succeeds on every real system", "", on_cpu, on_gpu) {
  workspace files{TestType::device()};
  for_each_case(files, [&](const systems& given) {
    const outcome ended = files.run({"--method", "pcg", "--json"});
    CHECK(ended.status == 0);
    CHECK_THAT(ended.json().at("residual").get<double>(),
               Catch::Matchers::WithinRel(given.residual(files.solution()), 1e-3));
  });
}

TEMPLATE_TEST_CASE("default options solve every real system to six digits, in float", "", on_cpu, on_gpu) {
  workspace files{TestType::device()};
  for_each_case(files, [&](const systems& given) {
    const nlohmann::json report = files.report({}, 0);
    CHECK(report.at("status") == "converged");
    CHECK(files.solution_type() == "float32");
    CHECK(given.error(files.solution()) <= 1e-6);
    CHECK_THAT(report.at("residual").get<double>(),
               Catch::Matchers::WithinRel(given.residual(files.solution()), 1e-3));
  });
}
