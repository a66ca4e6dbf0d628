// CG with a null space on both sides, through the precompiled solvers.
#include <algorithm>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <cmath>
#include <cstddef>
#include <iomanip>
#include <iterator>
#include <limits>
#include <memory>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include <residua/sparse.hpp>

#include "null_space/floating.hpp"
#include "support/backends.hpp"
#include "support/cuda_handles.hpp"
#include "support/graph.hpp"
#include "support/precompiled/sparse_plan.hpp"
#include "support/refusal.hpp"

namespace {

using Catch::Matchers::WithinRel;
using floating::grids;
using residua::solve_status;
using support::sparse_preconditioner;

constexpr auto all_preconditioners = {sparse_preconditioner::none, sparse_preconditioner::jacobi,
                                      sparse_preconditioner::block_jacobi, sparse_preconditioner::amg};

template <class T>
struct request {
  sparse_preconditioner preconditioner = sparse_preconditioner::jacobi;
  std::vector<T> null_vectors{};  // None for the constants.
  residua::stop_rule<residua::real_t<T>> stop{};
  std::vector<T> guess{};
  residua::null_space_options options{};
  std::vector<T> later_values{};  // They replace those of A once the solver is built.
};

template <class T>
struct answer : residua::projected_result<residua::real_t<T>> {  // That of the first column.
  std::vector<T> x;
  std::vector<residua::projected_result<residua::real_t<T>>> columns;
};

// On the GPU the solve is captured, and replayed.
template <class T>
answer<T> solve(residua::backend backend, const sparse::entries<T>& A, const std::vector<T>& b,
                const request<T>& asked = {}) {
  const std::size_t n = A.rows.size();
  const support::owned_stream stream = support::make_stream(backend);
  const auto matrix = A.csr();
  residua::dual_vector<T> values = matrix.values(),
                          x(asked.guess.empty() ? std::vector<T>(b.size()) : asked.guess);
  const residua::dual_vector<T> loads(b), vectors(asked.null_vectors), later(asked.later_values);
  std::vector<residua::projected_result<residua::real_t<T>>> results;

  const auto run_on = [&](const auto& side) {
    const auto offsets = matrix.offsets().read(side), indices = matrix.indices().read(side);
    const auto b_in = loads.read(side), vectors_in = vectors.read(side), later_in = later.read(side);
    const auto values_in = values.modify(side), x_out = x.modify(side);
    const bool has_blocks = asked.preconditioner == sparse_preconditioner::block_jacobi;
    const auto plan =
        support::sparse_plan<T>::on(side, {n, n, offsets.span(), indices.span(), values_in.span()},
                                    {.preconditioner = asked.preconditioner,
                                     .block_size = has_blocks ? 4U : 1U,
                                     .near_null = vectors_in.span().first(std::min(n, vectors.size())),
                                     .constants_are_null = asked.null_vectors.empty(),
                                     .null_vectors = vectors_in.span(),
                                     .null_options = asked.options});
    plan->compile(n == 0 ? 1 : b.size() / n);
    residua::detail::enqueue_copy(values_in.span().data(), later_in.span().data(), later.size(),
                                  residua::detail::side_of(side));
    const auto start = [&] { plan->start(b_in.span(), x_out.span(), asked.stop, {}, {}); };
    backend == residua::backend::gpu ? support::captured_graph(stream.get(), start)() : start();
    results = plan->results();
  };
  backend == residua::backend::gpu ? run_on(residua::on_device{stream.get()}) : run_on(residua::on_host{});
  return {results.front(), x.to_vector(), results};
}

template <class T>
void check_solved(const grids<T>& system, const answer<T>& found, double error) {
  constexpr double epsilon = std::numeric_limits<residua::real_t<T>>::epsilon();
  CHECK(found.status == solve_status::converged);
  CHECK(system.error(found.x) < error);
  CHECK(system.null_share_of(found.x) < 4 * epsilon);
  CHECK(found.imbalance < 4 * epsilon);
  CHECK_THAT(found.relative_residual, WithinRel(system.residual(found.x).in_range, 0.01));
}

}  // namespace

TEMPLATE_TEST_CASE("each preconditioner finds the solution that has no null component", "[while]", on_cpu,
                   on_gpu) {
  const residua::backend backend = TestType::backend();
  for (const sparse_preconditioner M : all_preconditioners) {
    CAPTURE(M);
    const grids<double> plain({.side = 24});
    check_solved(plain, solve(backend, plain.A, plain.b, {M}), 1e-8);
    const grids<float> parts({.parts = 3});
    check_solved(parts, solve(backend, parts.A, parts.b, {M, parts.null_vectors()}), 3e-4);
    const grids<residua::complex<double>> turned({.parts = 2, .has_phases = true});
    check_solved(turned, solve(backend, turned.A, turned.b, {M, turned.null_vectors()}), 1e-8);
  }
}

TEMPLATE_TEST_CASE("neither the units of the rows nor heavy rows hide an error or an imbalance", "[while]",
                   on_cpu, on_gpu) {
  const residua::backend backend = TestType::backend();
  grids<double> rescaled({.parts = 2, .decades = 8});
  check_solved(rescaled, solve(backend, rescaled.A, rescaled.b, {.null_vectors = rescaled.null_vectors()}),
               1e-8);
  rescaled.load(0, 144, 0.01);
  for (const double tolerance : {residua::stop_rule<double>::no_tolerance, 1e-8}) {
    const auto found = solve(backend, rescaled.A, rescaled.b,
                             {.null_vectors = rescaled.null_vectors(), .stop = {tolerance}});
    CHECK(found.status == solve_status::infeasible);
    CHECK(found.null_share < 1e-12);
    CHECK(found.imbalance > 0.01);
  }

  for (const sparse_preconditioner M : all_preconditioners) {
    CAPTURE(M);
    const grids<double> heavy({.contrast = 1e8});
    check_solved(heavy, solve(backend, heavy.A, heavy.b, {M}), 1e-6);
  }
}

TEMPLATE_TEST_CASE("a b out of balance is infeasible, and gets the least-squares solution", "[while]", on_cpu,
                   on_gpu) {
  const residua::backend backend = TestType::backend();
  grids<double> system({});
  system.load(0, 144, 1e-3);
  double gross = 0;
  for (const double value : system.b) gross += std::abs(value);

  const auto found = solve(backend, system.A, system.b);
  CHECK(found.status == solve_status::infeasible);
  CHECK(system.error(found.x) < 1e-8);
  CHECK_THAT(found.null_share, WithinRel(system.residual(found.x).in_null_space, 1e-9));
  CHECK_THAT(found.relative_residual, WithinRel(system.residual(found.x).in_range, 1e-6));
  CHECK_THAT(found.imbalance, WithinRel(144e-3 / gross, 1e-9));

  const auto status_with = [&](const request<double>& asked) {
    return solve(backend, system.A, system.b, asked).status;
  };
  CHECK(status_with({.stop = {0, 0, 5}}) == solve_status::infeasible);
  CHECK(status_with({.stop = {.max_iterations = 5}}) == solve_status::iteration_limit);
  for (const double factor : {0.99, 1.01}) {
    const solve_status expected = factor < 1 ? solve_status::infeasible : solve_status::converged;
    CHECK(status_with({.options = {.max_imbalance = factor * found.imbalance}}) == expected);
    CHECK(status_with({.stop = {.relative = factor * found.imbalance}}) == expected);
    CHECK(status_with({.stop = {.absolute = factor * 12e-3}}) == expected);
  }
  CHECK(solve(backend, system.A, std::vector(144, 1.1), {.options = {.max_imbalance = 1}}).converged());
}

TEMPLATE_TEST_CASE("a system that was stored in float32 converges in double", "[while]", on_cpu, on_gpu) {
  grids<double> system({.parts = 2, .decades = 1});
  const auto round = [](double& value) { value = static_cast<float>(value); };
  for (auto& row : system.A.rows) {
    for (auto& entry : row) round(entry.value);
  }
  std::ranges::for_each(system.b, round);
  std::vector<double> vectors = system.null_vectors();
  std::ranges::for_each(vectors, round);
  const auto found =
      solve(TestType::backend(), system.A, system.b, {.null_vectors = vectors, .stop = {1e-12}});
  CHECK(found.converged());
  CHECK(system.error(found.x) < 1e-5);
  CHECK_THAT(found.null_share, WithinRel(system.A.relative_residual(system.b, found.x), 1e-3));
}

TEMPLATE_TEST_CASE("a definite matrix does not pass as singular", "[while]", on_cpu, on_gpu) {
  const residua::backend backend = TestType::backend();
  using floating::end_to_end, floating::leaking_rod;
  for (const sparse_preconditioner M : all_preconditioners) {
    CAPTURE(M);
    // A link of 1e-6 is no larger than a rounding error of A could be, but x is 2% off.
    for (const double link : {2e-5, 1e-6})
      CHECK(solve(backend, leaking_rod<double>(600, link), end_to_end<double>(600), {M}).status ==
            solve_status::breakdown);
  }
  CHECK(solve(backend, leaking_rod<float>(200, 1e-5), end_to_end<float>(200)).status ==
        solve_status::breakdown);

  const auto A = leaking_rod<double>(40, 2e-5);
  const auto status_with = [&](const request<double>& asked, double scale = 1) {
    std::vector<double> b = end_to_end<double>(40);
    for (double& value : b) value *= scale;
    return solve(backend, A, b, asked).status;
  };
  for (const double scale : {1.0, 1e-200, 1e200}) CHECK(status_with({}, scale) == solve_status::breakdown);
  CHECK(status_with({.stop = {0, 0, 30}}) == solve_status::breakdown);
  CHECK(status_with({.options = {.max_imbalance = 1}}) == solve_status::breakdown);
  const double whole =
      A.relative_residual(end_to_end<double>(40), solve(backend, A, end_to_end<double>(40)).x);
  CHECK(status_with({.stop = {0.99 * whole}}) == solve_status::breakdown);
  CHECK(status_with({.stop = {1.01 * whole}}) == solve_status::converged);
}

TEMPLATE_TEST_CASE("rounding errors of A that do not average out are accepted while x is right", "[while]",
                   on_cpu, on_gpu) {
  const auto in_seven_digits = [](double value) {
    std::ostringstream text;
    text << std::setprecision(7) << value;
    return std::stod(text.str());
  };
  const auto solve_rounded = [&](std::size_t cells, double scale) {
    // All rows of the first half have the same error.
    auto A = floating::rod<double>(cells, 2.0 / 3);
    for (auto& row : A.rows) {
      for (auto& entry : row) entry.value = in_seven_digits(entry.value) * scale;
    }
    std::vector<double> b = floating::end_to_end<double>(cells);
    const auto found = solve(TestType::backend(), A, b, {.stop = {1e-12}});
    const auto links = static_cast<double>(cells) / 2;
    return std::pair(found, std::abs((found.x.front() - found.x.back()) * scale / (2.5 * links - 1) - 1));
  };
  for (const double scale : {1.0, -1e-150}) {
    const auto [found, error] = solve_rounded(60, scale);
    CHECK(found.converged());
    CHECK(found.null_share > 1e-5);
    CHECK(error < 1e-3);
  }
  const auto [found, error] = solve_rounded(1000, 1);
  CHECK(found.status == solve_status::breakdown);
  CHECK(error > 1e-2);
}

TEMPLATE_TEST_CASE("a smooth vector does not pass as null on a fine mesh", "[while]", on_cpu, on_gpu) {
  const residua::backend backend = TestType::backend();
  const auto with = [&](std::size_t cells, const std::vector<std::pair<double, double>>& modes) {
    std::vector<double> vectors;
    for (const auto& [constant, amplitude] : modes)
      std::ranges::copy(floating::rod_mode(cells, constant, amplitude), std::back_inserter(vectors));
    return solve(backend, floating::rod<double>(cells), floating::end_to_end<double>(cells),
                 {sparse_preconditioner::amg, vectors, {}, {}, {.max_imbalance = 1}})
        .status;
  };
  CHECK(with(1000, {{1, 0}}) == solve_status::converged);
  CHECK_REFUSED(with(1000, {{1, 0}, {0, 1}}), "vector 1 (counted from 0) is not null: v'A v is 2.5e-06");
  CHECK_REFUSED(with(1000, {{1, 0}, {1, 0.01}}), "vector 1 (counted from 0) is not null: v'A v is 2.5e-06");
  // Rounding of A could explain these, so only a solve can tell.
  CHECK(with(1000, {{1, 0.5}}) == solve_status::breakdown);
  CHECK(with(4000, {{1, 0}, {0, 1}}) == solve_status::breakdown);
  // x solves A x = b all the same, so this is no lack of balance.
  CHECK(solve(backend, floating::rod<double>(1000), floating::end_to_end<double>(1000),
              {sparse_preconditioner::amg, floating::rod_mode(1000, 1, 0.5), {1e-8}})
            .status == solve_status::breakdown);
}

TEMPLATE_TEST_CASE("a null space that lacks a vector gives no false convergence", "[while]", on_cpu, on_gpu) {
  const residua::backend backend = TestType::backend();
  for (const double amount : {1.0, 1e-3, 1e-7}) {
    grids<double> system({.parts = 2});
    system.load(0, 144, amount);
    system.load(144, 288, -amount);
    for (const sparse_preconditioner M : all_preconditioners) {
      for (const double tolerance : {residua::stop_rule<double>::no_tolerance, 1e-8}) {
        CAPTURE(amount, M, tolerance);
        const auto found = solve(backend, system.A, system.b, {.preconditioner = M, .stop = {tolerance}});
        CHECK((found.status == solve_status::breakdown || found.status == solve_status::stalled));
        CHECK_THAT(found.relative_residual, WithinRel(system.A.relative_residual(system.b, found.x), 1e-3));
      }
    }
    CHECK(solve(backend, system.A, system.b, {.null_vectors = system.null_vectors()}).status ==
          (amount > 1e-5 ? solve_status::infeasible : solve_status::converged));
  }
}

TEMPLATE_TEST_CASE("a guess loses its offset, and a long budget does not diverge", "[while]", on_cpu,
                   on_gpu) {
  const residua::backend backend = TestType::backend();
  const grids<float> system({});
  const auto budget = solve(backend, system.A, system.b, {.stop = {0, 0, 1000}});
  CHECK(system.error(budget.x) < 1e-5);
  CHECK(budget.relative_residual < 1e-6);

  std::vector<float> guess = budget.x;
  for (float& value : guess) value += 1000;
  const auto warm = solve(backend, system.A, system.b, {.stop = {0.01F}, .guess = guess});
  CHECK(warm.iterations == 0);
  check_solved(system, warm, 1e-4);
  CHECK(solve(backend, system.A, std::vector<float>(144), {.guess = guess}).x == std::vector<float>(144));
}

TEMPLATE_TEST_CASE("each column has its own verdict", "[while]", on_cpu, on_gpu) {
  const residua::backend backend = TestType::backend();
  const grids<double> system({});
  std::vector<double> B;
  for (int column = 0; column < 4; ++column) B.insert(B.end(), system.b.begin(), system.b.end());
  B[144] += 1;
  B[288] = NAN;
  std::fill_n(B.begin() + 432, 144, 0);
  for (const sparse_preconditioner M : all_preconditioners) {
    const auto found = solve(backend, system.A, B, {M});
    CHECK(std::vector(found.x.begin(), found.x.begin() + 144) == solve(backend, system.A, system.b, {M}).x);
    CHECK(found.converged());
    CHECK(found.columns[1].status == solve_status::infeasible);
    CHECK(found.columns[1].null_share > 0.01);
    CHECK(found.columns[2].status == solve_status::non_finite);
    CHECK((found.columns[3].converged() && found.columns[3].imbalance == 0));
  }
}

TEMPLATE_TEST_CASE("new values of A are used, unless the vectors are no longer null", "[while]", on_cpu,
                   on_gpu) {
  const residua::backend backend = TestType::backend();
  const grids<double> before({}), after({.contrast = 100});
  std::vector<double> values = after.A.csr().values().to_vector();
  check_solved(after, solve(backend, before.A, after.b, {.later_values = values}), 1e-8);
  values.back() *= 1.01;
  CHECK(solve(backend, before.A, after.b, {.later_values = values}).status == solve_status::breakdown);
}

TEMPLATE_TEST_CASE("the smallest singular systems", "[while]", on_cpu, on_gpu) {
  const residua::backend backend = TestType::backend();
  const request<double> plain{sparse_preconditioner::none};
  CHECK(solve<double>(backend, {}, {}, plain).converged());
  CHECK(solve<double>(backend, sparse::tridiagonal(1, 0.0, 0.0), {0}, plain).converged());
  CHECK(solve<double>(backend, sparse::tridiagonal(1, 0.0, 0.0), {1}, plain).status ==
        solve_status::infeasible);
  for (const double scale : {1.0, -1.0, 1e-200, 1e200}) {
    const auto found = solve<double>(backend, sparse::tridiagonal(2, scale, -scale), {scale, -scale});
    CHECK(found.converged());
    CHECK(sparse::worst_error(found.x, {0.5, -0.5}) < 1e-15);
  }
}

TEMPLATE_TEST_CASE("vectors that make no null space are refused by name", "", on_cpu, on_gpu) {
  const residua::backend backend = TestType::backend();
  grids<double> system({.side = 4, .parts = 2});
  const auto with = [&](const std::vector<double>& vectors) {
    return solve(backend, system.A, system.b, {.null_vectors = vectors});
  };
  const auto and_third = [&](const auto& element) {
    std::vector<double> vectors = system.null_vectors();
    for (int i = 0; i < 32; ++i) vectors.push_back(element(i));
    return vectors;
  };
  const std::string third = "vector 2 (counted from 0) ";
  CHECK_REFUSED(with(and_third([](int) { return 0; })), third + "is zero");
  CHECK_REFUSED(with(and_third([](int i) { return i == 5 ? NAN : 1; })), third + "has NaN or Inf in row 5");
  CHECK_REFUSED(with(and_third([](int i) { return i == 31 ? 1.01 : 1; })), third + "is not null: in row 27");
  CHECK_REFUSED(with(and_third([](int i) { return i < 16 ? 0.3 : -7; })),
                third + "depends on those before it");
  CHECK_REFUSED(with(and_third([](int i) { return 1 + 1e-7 * std::sin(i); })),
                third + "depends on those before it");
  CHECK_REFUSED(with(std::vector(33, 1.0)), "33 elements are no whole number of vectors of length 32");
  CHECK_REFUSED(with(std::vector(288, 1.0)), "there are 9 vectors, and room for 8");
  CHECK_REFUSED(solve(backend, system.A, system.b, {.options = {.max_imbalance = NAN}}),
                "max_imbalance must be");
  system.A.rows[9].back().value *= 1.001;
  CHECK_REFUSED(solve(backend, system.A, system.b), "the constant vector is not null: in row 9");
}
