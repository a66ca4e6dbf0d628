// One S for a batch of right-hand sides.
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <cstddef>
#include <limits>
#include <string>
#include <vector>

#include "solve_tridiag/workspace.hpp"

namespace {

// Three systems of five knots, each with the matrix of the first.
systems with_one_matrix(std::size_t n) {
  systems made = random_systems(3, 5, n);
  for (std::size_t i = made.S.size() / 3; i < made.S.size(); ++i) made.S[i] = made.S[i - made.S.size() / 3];
  made.b.clear();
  for (std::size_t system = 0; system < 3; ++system) {
    for (const long double value : made.product(made.x, system)) made.b.push_back(static_cast<double>(value));
  }
  return made;
}

void save_with_one_matrix(const workspace& files, const systems& given, bool has_batch_axis = false) {
  std::vector<std::size_t> shape{given.knots, given.n, 3 * given.n};
  if (has_batch_axis) shape.insert(shape.begin(), 1);
  std::vector<double> first = given.S;
  first.resize(given.S.size() / given.batch);
  workspace::save<double>(files.S, shape, first);
  workspace::save<double>(files.b, given.vector_shape(), given.b);
}

}  // namespace

TEMPLATE_TEST_CASE("one matrix serves a batch of right-hand sides", "", on_cpu, on_gpu) {
  const workspace files{TestType::device()};
  const auto [n, has_batch_axis] = GENERATE(table<std::size_t, bool>({{3, true}, {19, false}}));
  const std::string method = GENERATE("cholesky", "pcg");
  const systems given = with_one_matrix(n);
  save_with_one_matrix(files, given, has_batch_axis);
  workspace::save<double>(files.guess, {3, 5 * n}, std::vector<double>(given.b.size(), 1));

  const outcome ended = files.run({"--method", method, "--guess", files.guess, "--tol", "1e-12"});
  REQUIRE(ended.status == 0);
  CHECK_THAT(ended.out, ContainsSubstring("batch 3") && ContainsSubstring("one matrix"));
  CHECK(files.solution_shape() == given.vector_shape());
  CHECK(given.residual(files.solution()) <= 1e-12);

  // Float rounds b, so the tool measures these residuals itself.
  const nlohmann::json report = files.report({"--method", method, "--precision", "float"}, 0);
  CHECK_THAT(report.at("residual").get<double>(),
             Catch::Matchers::WithinRel(given.residual(files.solution()), 1e-3));
  CHECK(given.error(files.solution()) < (method == "pcg" ? 1e-4 : 1e-6));
}

TEMPLATE_TEST_CASE("a fault in a shared matrix fails every system, and one in b only its own", "", on_cpu,
                   on_gpu) {
  const workspace files{TestType::device()};
  systems given = with_one_matrix(3);
  const auto failure = [&](const std::string& method) {
    save_with_one_matrix(files, given);
    const outcome ended = files.run({"--method", method});
    CHECK(ended.status == 1);
    return ended.err;
  };
  SECTION("NaN in b") {
    given.b[16] = std::numeric_limits<double>::quiet_NaN();
    CHECK_THAT(failure(GENERATE("cholesky", "pcg")),
               ContainsSubstring("non_finite in 1 of 3") && ContainsSubstring("b.npy: element (1, 0, 1)"));
    CHECK(given.error(files.solution(), 2) < 1e-6);
  }
  SECTION("NaN in S") {
    given.S[given.at(0, 1, 0, 3)] = std::numeric_limits<double>::quiet_NaN();
    CHECK_THAT(failure(GENERATE("cholesky", "pcg")),
               ContainsSubstring("non_finite in 3 of 3") &&
                   ContainsSubstring("system 2: " + files.S + ": element (1, 0, 3)"));
  }
  SECTION("a pivot of the wrong sign") {
    given.S[given.at(0, 3, 2, 5)] *= -1;
    CHECK_THAT(failure("cholesky"), ContainsSubstring("breakdown in 3 of 3") &&
                                        ContainsSubstring("system 2: a pivot failed at knot 3"));
  }
}

TEST_CASE("vectors that do not match a shared matrix are refused with both shapes") {
  const workspace files;
  const systems given = with_one_matrix(2);
  save_with_one_matrix(files, given);
  workspace::save<double>(files.guess, {5, 2}, std::vector<double>(10));
  CHECK_THAT(files.refusal({"--guess", files.guess}),
             ContainsSubstring("the guess has shape (5, 2)") && ContainsSubstring("(3, 5, 2)"));

  using axes = std::vector<std::size_t>;
  const axes shape = GENERATE(axes{30}, axes{30, 1}, axes{10, 3}, axes{5, 2, 3}, axes{3, 2, 5});
  workspace::save<double>(files.b, shape, given.b);
  CHECK_THAT(files.refusal(), ContainsSubstring("b has shape " + residua::io::format_shape(shape)) &&
                                  ContainsSubstring("(5, 2, 6)"));
}
