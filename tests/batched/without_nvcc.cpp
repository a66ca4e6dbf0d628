// The CPU solver, in a program that nvcc has no part in.
#include <atomic>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

#include <residua/batched.hpp>

#include "support/solution_checks.hpp"

namespace {

namespace batched = residua::batched;
using batched::method;
using Catch::Matchers::ContainsSubstring;
using residua::backend;

constexpr batched::shape three_systems{.state_size = 5, .knots = 9, .batch = 3};

// Random systems of that shape, one after another.
struct host_batch {
  std::vector<tridiag::problem> problems;
  std::vector<double> S, b;
  std::vector<double> x = std::vector<double>(three_systems.batch * three_systems.unknowns());
  std::vector<residua::solve_result<double>> results =
      std::vector<residua::solve_result<double>>(three_systems.batch);

  explicit host_batch(unsigned seed) {
    for (unsigned i = 0; i < three_systems.batch; ++i) {
      const auto& system = problems.emplace_back(tridiag::random_problem(5, 9, seed + i));
      S.insert(S.end(), system.S.begin(), system.S.end());
      b.insert(b.end(), system.b.begin(), system.b.end());
    }
  }

  batched::systems<double> memory() { return {.S = S, .b = b, .x = x, .results = results}; }

  void check_solved() const {
    const auto count = static_cast<std::ptrdiff_t>(three_systems.unknowns());
    auto first = x.begin();
    for (std::size_t i = 0; i < problems.size(); ++i, first += count)
      tridiag::check_solved(problems[i], tridiag::outcome::of<double>({first, first + count}, results[i]),
                            1e-12);
  }
};

TEST_CASE("the CPU solver needs no options") {
  host_batch batch(1);
  const batched::shape shape = three_systems;
  residua::batched::cpu_solver<double> solver(shape);
  solver.solve(batch.memory(), {.relative = 1e-12});
  batch.check_solved();
  CHECK(solver.chosen_method() == method::cholesky);
  CHECK(solver.path_name() == "cpu");
}

TEST_CASE("a solver for Cholesky alone keeps its factors") {
  host_batch batch(4);
  batched::cpu_solver<double, method::cholesky> solver(three_systems,
                                                       {.backend = backend::cpu, .keep_factors = true});
  solver.solve(batch.memory(), {.relative = 1e-12});
  batch.check_solved();
  host_batch next(7);
  solver.solve_with_kept_factors(next.memory(), {.relative = 1e-12});
  next.check_solved();
}

TEST_CASE("a solver for PCG alone takes it unasked, and builds its preconditioner") {
  host_batch batch(10);
  batched::cpu_solver<double, method::pcg> solver(three_systems);
  CHECK_THAT(solver.explain(), ContainsSubstring("PCG, as asked"));
  solver.solve(batch.memory(), {.relative = 1e-12});
  batch.check_solved();

  std::vector<double> Pinv(batch.S.size());
  solver.build_preconditioner(batched::preconditioner::jacobi, Pinv, batch.S);
  Pinv.resize(three_systems.matrix_elements());
  CHECK(tridiag::relative_error(Pinv, tridiag::block_jacobi(batch.problems[0])) <= 1e-6);
}

TEST_CASE("a cancelled solver forgets its factors, and can be called again") {
  host_batch batch(13);
  std::atomic<bool> cancel = false;
  batched::cpu_solver<double> solver(three_systems, residua::on_host{.cancel = &cancel},
                                     {.keep_factors = true});
  solver.factor(batch.S);
  cancel = true;
  CHECK_THROWS_AS(solver.solve(batch.memory()), residua::cancelled);
  cancel = false;
  CHECK_THROWS_WITH(solver.solve_factored(batch.memory()), ContainsSubstring("must follow factor"));
  solver.solve(batch.memory(), {.relative = 1e-12});
  batch.check_solved();
}

TEST_CASE("another thread cancels a system between its iterations") {
  constexpr std::uint32_t knots = 100'000;  // PCG takes half as many iterations on this chain.
  std::vector<double> S(std::size_t{3} * knots, -1), x(knots);
  for (std::size_t k = 0; k < knots; ++k) S[3 * k + 1] = 2;
  const std::vector<double> b(knots, 1);
  std::vector<residua::solve_result<double>> results(1);
  std::atomic<bool> cancel = false;
  batched::cpu_solver<double, method::pcg> solver({1, knots}, residua::on_host{.cancel = &cancel},
                                                  {.preconditioner = batched::preconditioner::jacobi});
  const std::jthread other([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    cancel = true;
  });
  CHECK_THROWS_AS(solver.solve({.S = S, .b = b, .x = x, .results = results}), residua::cancelled);
}

TEST_CASE("asking for what the type leaves out is a usage error that names the cause") {
  using only_cholesky = batched::cpu_solver<double, method::cholesky>;
  using only_pcg = batched::cpu_solver<double, method::pcg>;
  constexpr batched::options pcg{.backend = backend::cpu, .method = method::pcg};
  constexpr batched::options cholesky{.backend = backend::cpu, .method = method::cholesky};
  constexpr batched::options jacobi{.backend = backend::cpu,
                                    .preconditioner = batched::preconditioner::jacobi};
  constexpr batched::options keeping{.backend = backend::cpu, .keep_factors = true};
  CHECK_THROWS_AS(only_cholesky(three_systems, pcg), residua::usage_error);
  CHECK_THROWS_WITH(only_cholesky(three_systems, pcg),
                    ContainsSubstring("method::cholesky alone, but the options ask for method::pcg"));
  CHECK_THROWS_WITH(only_cholesky(three_systems, jacobi),
                    ContainsSubstring("a preconditioner asks for method::pcg"));
  CHECK_THROWS_WITH(only_pcg(three_systems, cholesky), ContainsSubstring("method::pcg alone"));
  CHECK_THROWS_WITH(only_pcg(three_systems, keeping),
                    ContainsSubstring("keep_factors needs method::cholesky"));
  CHECK_THROWS_WITH(only_pcg(three_systems, {.backend = backend::gpu}), ContainsSubstring("has no GPU side"));
}

}  // namespace
