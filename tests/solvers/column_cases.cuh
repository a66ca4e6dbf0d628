// Several right-hand sides in one solve. Each column must get the very bits that it gets alone, so all that
// the other cases show of a solve holds for a column too.
#pragma once

#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cuda/std/mdspan>
#include <set>
#include <vector>

#include "solvers/harness.cuh"
#include "solvers/operator_cases.cuh"
#include "support/graph.hpp"
#include "support/graph_inspection.hpp"
#include "support/refusal.hpp"

namespace sparse {

template <class T>
using columns = std::vector<std::vector<T>>;

/// Solves the columns together and each alone, from zero or from the guesses. `method_for(side)` makes the
/// CG.
template <class T, class Method>
std::vector<solution<T>> solve_as_alone(const route& where, const Method& method_for, const columns<T>& loads,
                                        const residua::stop_rule<residua::real_t<T>>& stop = {},
                                        const columns<T>& guesses = {}) {
  const std::size_t order = loads.front().size();
  const residua::start start = guesses.empty() ? residua::start::from_zero : residua::start::from_x;
  const dual_vector<T> B(joined(loads));
  dual_vector<T> X = guesses.empty() ? dual_vector<T>(B.size()) : dual_vector<T>(joined(guesses));
  auto together = where.with([&](auto side, const auto& target) {
    return residua::compile(method_for(side), residua::in_columns(loads.size(), target));
  });
  auto single =
      where.with([&](auto side, const auto& target) { return residua::compile(method_for(side), target); });
  auto pending = together.solve_async(B, X, stop, {.start = start});
  const auto results = pending.get();
  REQUIRE(results.size() == loads.size());

  std::vector<solution<T>> found;
  for (std::size_t c = 0; c < loads.size(); ++c) {
    CAPTURE(c);
    found.push_back({results[c], column_of(X.to_vector(), c, order)});
    const dual_vector<T> b(loads[c]);
    dual_vector<T> x = guesses.empty() ? dual_vector<T>(order) : dual_vector<T>(guesses[c]);
    auto alone = single.solve_async(b, x, stop, {.start = start});
    CHECK(results[c].status == alone.get().status);
    CHECK(results[c].iterations == alone.get().iterations);
    if (results[c].status == solve_status::non_finite) continue;
    CHECK(results[c].residual == alone.get().residual);
    CHECK((found[c].x == x.to_vector()));
    CHECK(pending.history(c) == alone.history());
  }
  return found;
}

template <class T>
auto jacobi_on(const residua::csr_matrix<T>& matrix, residua::csr_options product = {}) {
  return [&matrix, product](auto side) {
    const residua::csr_operator A(matrix, side, product);
    return residua::cg(A, residua::jacobi(A, side), {.history = 20});
  };
}

template <class T>
void check_many_loads(const route& where, const entries<T>& A, unsigned count, residua::csr_options product) {
  const std::size_t order = A.rows.size();
  const auto matrix = A.csr();
  columns<T> loads;
  for (unsigned c = 0; c < count; ++c) loads.push_back(random_values<T>(order, c));
  const auto found = solve_as_alone(where, jacobi_on(matrix, product), loads, {.relative = 0x1p-12F});
  for (std::size_t c = 0; c < count; ++c) {
    CHECK(found[c].converged());
    CHECK_THAT(found[c].relative_residual, WithinRel(A.relative_residual(loads[c], found[c].x), 1e-4));
  }
}

ON_EVERY_LOWERING("any number of columns of any type are solved, with true residuals", "") {
  check_many_loads(where, with_hubs<double>(300), 1, {});
  check_many_loads(where, with_hubs<double>(21'000), 9, {});  // Enough chunks for the CPU's threads.
  check_many_loads(where, with_hubs<float>(1500), 17, {.lanes = 4, .long_row = 64});
  check_many_loads(where, with_hubs<residua::complex<float>>(300), 2, {.lanes = 32});
  check_many_loads(where, with_hubs<residua::complex<double>>(300), 5, {.lanes = 1, .long_row = 32});
}

ON_EVERY_LOWERING("columns whose reads are scattered get the same bits as alone", "") {
  const auto is_interleaved = [](const entries<double>& A) {
    const auto matrix = A.csr();
    return residua::csr_operator(matrix, residua::host, {.lanes = 1}).view().scattered_length > 0;
  };
  CHECK(!is_interleaved(tridiagonal<double>(3000, 4, -1)));
  CHECK(is_interleaved(shuffled(tridiagonal<double>(3000, 4, -1))));
  check_many_loads(where, shuffled(tridiagonal<double>(3000, 4, -1)), 4, {});
  check_many_loads(where, shuffled(with_hubs<float>(5000)), 9, {});
  check_many_loads(where, shuffled(with_hubs<residua::complex<double>>(2000)), 5, {.lanes = 4});
}

// Few enough kernels for racecheck, which sees those that the columns share here.
TEST_CASE("a short gated solve of columns takes the steps of each alone") {
  REQUIRE_GPU();
  const auto check = []<class T>(const entries<T>& A, unsigned count, residua::csr_options product) {
    const auto matrix = A.csr();
    columns<T> loads;
    for (unsigned c = 0; c < count; ++c) loads.push_back(random_values<T>(A.rows.size(), c));
    const route two_steps{residua::lowering::gated, 0, 2};
    for (const auto& column :
         solve_as_alone(two_steps, jacobi_on(matrix, product), loads, {.relative = 0, .max_iterations = 2}))
      CHECK(column.iterations == 2);
  };
  check(with_hubs<double>(1500), 3, {.lanes = 2, .long_row = 64});
  check(shuffled(with_hubs<float>(5000)), 5, {.lanes = 4, .long_row = 64});
  check(shuffled(tridiagonal<residua::complex<double>>(3000, 4, -1)), 2, {.lanes = 1});
}

// A chain that floats beside one that is held. A load on the first is solved only if it is in balance.
ON_EVERY_LOWERING("columns that fail, each in its own way, leave the others alone", "") {
  constexpr std::size_t order = 80;
  where.capacity = 1024;
  auto A = tridiagonal<float>(order, 2, -1);
  A.rows[0] = {{0, 1}, {1, -1}};
  A.rows[19] = {{18, -1}, {19, 1}};
  A.rows[20] = {{20, 2}, {21, -1}};
  const auto matrix = A.csr();
  columns<float> loads(9, std::vector<float>(order, 0));
  loads[0][40] = NAN;
  loads[2][3] = 1;
  loads[3][3] = 1, loads[3][12] = -1;
  for (std::size_t i = 20; i < order; ++i) loads[4][i] = std::sin(static_cast<float>(i) / 30);
  loads[5][50] = 1e-25F;
  loads[6][50] = 1e25F;
  loads[7][79] = INFINITY;
  loads[8] = A.times_ones();

  std::set<solve_status> seen;
  const auto solve_by = [&](const residua::stop_rule<float>& stop, const columns<float>& guesses = {}) {
    const auto found = solve_as_alone(where, jacobi_on(matrix), loads, stop, guesses);
    for (const auto& column : found) seen.insert(column.status);
    return found;
  };
  const auto by_default = solve_by({});
  CHECK(by_default[0].status == solve_status::non_finite);
  CHECK((by_default[1].converged() && by_default[1].iterations == 0 && by_default[1].x == loads[1]));
  CHECK(by_default[2].status == solve_status::breakdown);
  for (const std::size_t c : {3, 4, 5, 6, 8}) {
    CHECK(by_default[c].converged());
    CHECK(A.relative_residual(loads[c], by_default[c].x) < 2e-4);
  }
  CHECK(solve_by({.relative = 1e-8F})[4].status == solve_status::stalled);
  CHECK(solve_by({.relative = 0, .max_iterations = 7})[4].iterations == 7);

  columns<float> guesses(9, std::vector<float>(order, 1));
  guesses[4][30] = NAN;
  const auto warm = solve_by({}, guesses);
  CHECK(warm[1].x == loads[1]);
  CHECK(warm[4].status == solve_status::non_finite);
  CHECK((warm[8].converged() && warm[8].iterations == 0));
  CHECK(seen.size() == 5);
}

ON_EVERY_LOWERING("columns take preconditioners by rows and enqueued ones", "[while]") {
  const auto A = tridiagonal<float>(700, 2.0625, -1);
  const columns<float> loads{random_values<float>(700, 7), std::vector<float>(700, 0), A.times_ones(),
                             std::vector<float>(700, NAN), random_values<float>(700, 8)};
  const auto check = [&](const auto& method) {
    const auto found =
        solve_as_alone(where, [&](auto /*side*/) { return method; }, loads, {.relative = 1e-5F});
    for (const std::size_t c : {0, 2, 4}) CHECK(A.relative_residual(loads[c], found[c].x) <= 1.1e-5);
  };
  const stencil matrix{700, 2.0625, 2.0625, -1};
  const stencil M{700, 1, 1, 0.375};
  check(residua::cg(matrix, M));
  INFO("enqueued");
  if (where.form != residua::lowering::persistent)
    check(residua::cg(enqueued_stencil{matrix}, enqueued_stencil{M}));
}

ON_EVERY_LOWERING("columns of order 0 converge, and a solver of columns takes another matrix", "") {
  const auto empty = tridiagonal<float>(0, 1, 0).csr();
  for (const auto& column : solve_as_alone(where, jacobi_on(empty), columns<float>(3)))
    CHECK(column.converged());

  const auto first = T4().csr();
  const auto second = T4(2).csr();
  where.with([&](auto side, const auto& target) {
    auto solver = residua::compile(jacobi_on(first)(side), residua::in_columns(2, target));
    solver.rebind(jacobi_on(second, {.lanes = 1, .long_row = 2})(side));
    dual_vector<float> X(8, 0.0F);
    CHECK(solver.solve(dual_vector<float>(joined<float>({b4(2), b4(4)})), X)[1].converged());
    CHECK(worst_error(X.to_vector(), {1, 2, 3, 4, 2, 4, 6, 8}) < 1e-5);
  });
}

TEST_CASE("operands that are not the columns are refused") {
  using shape = cuda::std::dextents<std::size_t, 2>;
  using by_columns = cuda::std::mdspan<float, shape, cuda::std::layout_left>;
  const auto matrix = T4().csr();
  auto solver =
      residua::compile(jacobi_on(matrix)(residua::host), residua::in_columns(2, residua::on_host{}));
  CHECK_THAT(solver.explain(), ContainsSubstring("Columns: 2, in lockstep"));
  std::vector<float> B = joined<float>({b4(), b4(0)});
  std::vector<float> X(8);
  std::vector<residua::solve_result<float>> results(5);
  CHECK_REFUSED(solver.solve(b4(), X), "\"b\" has 4 elements where 8 are needed");
  CHECK_REFUSED(solver.solve(cuda::std::mdspan<float, shape>(B.data(), 4, 2), X),
                "\"b\" must have 2 columns");
  CHECK_REFUSED(solver.solve(B, by_columns(X.data(), 2, 4)), "\"x\" must have 2 columns");
  CHECK_REFUSED(solver.solve(B, X, {}, {.result = {results.data(), 1}}), "1 elements where 2 are needed");

  auto pending = solver.solve_async(by_columns(B.data(), 4, 2), X, {}, {.result = {results.data(), 5}});
  CHECK((results[0].iterations == 4 && results[1].converged() && results[1].iterations == 0));
  CHECK(results[2].status == solve_status::unset);
  CHECK_REFUSED(pending.history(2), "there is no column 2");
  auto overwritten = solver.solve_async(B, X);
  solver.solve_async(B, X);
  CHECK_REFUSED(overwritten.get(), "a later launch has overwritten");
}

TEST_CASE("a solve on the CPU can be cancelled, and its solver then solves right") {
  std::atomic<bool> cancel = true;
  const residua::on_host target{.cancel = &cancel};
  const auto matrix = T4().csr();
  auto single = residua::compile(jacobi_on(matrix)(residua::host), target);
  auto several = residua::compile(jacobi_on(matrix)(residua::host), residua::in_columns(2, target));
  const dual_vector<float> b(b4());
  const dual_vector<float> B(joined<float>({b4(), b4(2)}));
  dual_vector<float> x(4, 0.0F);
  dual_vector<float> X(8);
  CHECK_THROWS_AS(single.solve(b, x), residua::cancelled);
  CHECK_THROWS_AS(several.solve(B, X, {}, {.start = residua::start::from_zero}), residua::cancelled);
  cancel = false;
  CHECK(single.solve(b, x).converged());
  CHECK(several.solve(B, X, {}, {.start = residua::start::from_zero})[1].converged());
  CHECK(worst_error(x.to_vector(), x4) < 1e-5);
  CHECK(worst_error(X.to_vector(), {1, 2, 3, 4, 2, 4, 6, 8}) < 1e-5);
}

TEST_CASE("a solve of columns is captured, and each replay has its own results", "[while]") {
  route where = next_gpu_route();
  const auto stream = support::make_stream(residua::backend::gpu);
  where.stream = stream.get();
  const auto matrix = T4().csr();
  auto solver = residua::compile(jacobi_on(matrix)(cuda::stream_ref{where.stream}),
                                 residua::in_columns(2, where.device()));
  CHECK(count_nodes(solver.graphs()).others == 0);
  if (where.form == residua::lowering::graph_loop) CHECK(innermost_kernels(solver.graphs()) == 4 * 5 + 1);
  dual_vector<float> B(8, 0.0F);
  dual_vector<float> X(8, 0.0F);
  B.prefetch(where.stream);
  X.prefetch(where.stream);
  auto pending = solver.solve_async(B, X);
  const support::captured_graph replay(
      where.stream, [&] { pending = solver.solve_async(B, X, {}, {.start = residua::start::from_zero}); });
  for (const std::size_t loaded : {0, 1}) {
    columns<float> loads(2, b4(0));
    loads[loaded] = b4();
    const std::vector<float> values = joined(loads);
    B.assign({values.data(), values.size()}, where.stream);
    replay();
    CHECK(pending.get()[loaded].iterations == 4);
    CHECK(pending.get()[1 - loaded].iterations == 0);
    CHECK(worst_error(column_of(X.to_vector(where.stream), loaded, 4), x4) < 1e-5);
  }
}

}  // namespace sparse
