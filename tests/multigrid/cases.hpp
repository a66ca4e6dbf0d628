// The cases that both sides pass. The file that includes them defines `tested_side()`, which may
// skip a case, and so comes before its checks.
#pragma once

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <optional>
#include <string>
#include <utility>

#include <residua/io/matrix_market_reader.hpp>

#include "multigrid/harness.hpp"
#include "support/counting_resource.hpp"
#include "support/data.hpp"
#include "support/refusal.hpp"

namespace multigrid_test {

using Catch::Matchers::ContainsSubstring;
using side_type = decltype(tested_side());
using real_cycle = cycle<double, int, side_type>;
using float_cycle = cycle<float, unsigned, side_type>;
using complex_cycle = cycle<residua::complex<double>, std::int64_t, side_type>;

/// By the library's CG, from zero.
inline residua::solve_result<double> solve(const real_cycle& system, const numbers& b) {
  auto solver = residua::compile(residua::cg(system.A, system.M), system.side);
  CHECK_THAT(solver.explain(), ContainsSubstring(system.M.explain()));
  auto x = dual<double>(numbers(b.size()));
  const auto result = solver.solve(dual<double>(b), x, {.relative = 1e-8, .max_iterations = 500});
  if (result.converged() && !b.empty()) CHECK(system.source.relative_residual(b, plain(x)) < 1.1e-8);
  return result;
}

TEST_CASE("the cycle is Hermitian and definite") {
  const auto side = tested_side();
  const double sign = GENERATE(1, -1);
  const auto check = [&](const auto& system, double tolerance) {
    CHECK(system.M.levels().size() > 1);
    system.check_hermitian_and_definite(sign, tolerance);
  };
  const entries grid = entries(bench::poisson(10, 2)).scaled(sign);
  check(real_cycle(entries(bench::poisson(170, 1)).scaled(sign), side), 1e-12);  // Three levels.
  check(real_cycle(entries(bench::poisson(10, 2, /*insulated=*/true)).scaled(sign), side), 1e-12);
  check(real_cycle(grid_with_hub(10).scaled(sign), side), 1e-12);
  check(real_cycle(entries(bench::elasticity(7)).scaled(sign), side, {2}, modes_of_elasticity(7)), 1e-12);
  check(complex_cycle(grid.scaled(1, random_scales(100, 5, 3)), side), 1e-12);
  check(float_cycle(grid, side), 1e-5);
}

TEST_CASE("the iterations do not grow with the grid", "[while]") {
  const auto side = tested_side();
  for (const std::size_t points : {16, 48, 128}) {
    const real_cycle system(bench::poisson(points, 2), side);
    const auto result = solve(system, random_load(points * points));
    CHECK(result.converged());
    CHECK(result.iterations <= 15);
    CHECK(system.M.warning().empty());
  }
  CHECK(real_cycle(bench::poisson(16, 3), side).iterations() <= 15);
  CHECK(real_cycle(bench::stencil_27(10), side).iterations() <= 15);
}

TEST_CASE("anisotropy, jumps and hubs take few iterations") {
  const auto side = tested_side();
  CHECK(real_cycle(bench::anisotropic(64), side).iterations() <= 20);
  CHECK(real_cycle(bench::jumps(64), side).iterations() <= 20);
  CHECK(real_cycle(grid_with_hub(66), side).iterations() <= 20);
  // With no threshold, aggregates reach across the weak direction.
  CHECK(real_cycle(bench::anisotropic(48), side, {.strength = 0}).iterations() > 40);

  // Bilinear elements, 30 times as long as wide: the mass along one axis times the stiffness along the other.
  entries stretched;
  stretched.order = 48 * 48;
  const std::vector<entry> line = entries(bench::poisson(48, 1)).list;
  for (const entry& x : line) {
    for (const entry& y : line) {
      stretched.list.push_back({x.row + 48 * y.row, x.column + 48 * y.column,
                                x.value * (y.value + 2.0) + 1e-3 * y.value * (x.value + 2.0)});
    }
  }
  for (const double factor : {1.0, -1e-200})
    CHECK(real_cycle(stretched.scaled(factor), side).iterations() <= 20);
}

TEST_CASE("blocks and rigid-body modes each help elasticity") {
  const auto side = tested_side();
  const entries A = bench::elasticity(48);
  const int in_blocks = real_cycle(A, side, {.block_size = 2}).iterations();
  numbers modes = modes_of_elasticity(48);
  const int with_modes = real_cycle(A, side, {.block_size = 2}, modes).iterations();
  CHECK(with_modes < in_blocks);
  CHECK(in_blocks <= 15);
  CHECK(in_blocks < real_cycle(A, side).iterations());

  modes.resize(4 * A.order);  // A fourth that depends on the others is dropped.
  for (std::size_t i = 0; i < A.order; ++i) modes[3 * A.order + i] = modes[i] - modes[2 * A.order + i];
  CHECK(real_cycle(A, side, {.block_size = 2}, modes).iterations() <= 15);
}

TEST_CASE("the manual's elastic plate solves", "[while]") {
  const auto side = tested_side();
  const residua::csr_matrix<double> stiffness = bench::elasticity(32);
  const residua::dual_vector<double> modes(bench::rigid_body_modes(32));
  const residua::dual_vector<double> load(stiffness.rows(), 1.0);
  residua::dual_vector<double> displacement(stiffness.rows(), 0.0);

  const residua::csr_operator A(stiffness, side);
  const residua::multigrid M(A, side, {.block_size = 2}, modes);
  auto solver = residua::compile(residua::cg(A, M), side);
  const auto result = solver.solve(load, displacement);

  CHECK(result.converged());
  CHECK(entries(stiffness).relative_residual(plain(load), plain(displacement)) < 1e-10);
}

TEST_CASE("the units of the matrix, its unknowns and its near-null vectors do not matter") {
  const auto side = tested_side();
  const entries A = bench::poisson(32, 2);
  const numbers b = random_load(A.order);
  const int unscaled = real_cycle(A, side).iterations();
  for (const double factor : {-1e-160, 1e160})
    CHECK(real_cycle(A.scaled(factor), side).iterations() == unscaled);
  for (const double factor : {1e-20, -1e20})
    CHECK(float_cycle(A.scaled(factor), side).iterations(b, 1e-5) <= unscaled);

  for (const double size : {1e-200, 1e200})
    CHECK(real_cycle(A, side, {}, numbers(A.order, size)).iterations() == unscaled);

  const auto rescaled = [&](const numbers& E, const numbers& near_null) {
    numbers Eb = b;
    for (std::size_t i = 0; i < A.order; ++i) Eb[i] *= std::conj(E[i]);
    return complex_cycle(A.scaled(1, E), side, {}, near_null).iterations(Eb);
  };
  CHECK(rescaled(random_scales(A.order, 6), {}) <= unscaled + 1);
  const numbers phases = random_scales(A.order, 2, 3);
  numbers inverses = phases;
  for (number& value : inverses) value = 1.0 / value;
  CHECK(rescaled(phases, inverses) <= unscaled + 1);
}

TEST_CASE("a null space is not amplified", "[while]") {
  const auto side = tested_side();
  // An insulated grid, beside pairs of nodes that float by themselves and so vanish from the coarse matrices.
  const std::size_t points = GENERATE(5, 40);
  entries A = entries(bench::poisson(points, 2, /*insulated=*/true)).scaled(0.1);
  numbers b = random_load(A.order);
  for (int pair = 0; pair < 10; ++pair, A.order += 2) {
    const std::size_t i = A.order;
    const double k = 0.3 + pair;
    A.list.insert(A.list.end(), {{i, i, k}, {i, i + 1, -k}, {i + 1, i, -k}, {i + 1, i + 1, k}});
    b.insert(b.end(), {1, -1});
  }
  const real_cycle system(A, side);
  const auto result = solve(system, b);
  CHECK(result.converged());
  CHECK(result.iterations <= 15);
  // The least eigenvalue that is not zero is 0.1 (pi / 40)^2.
  const numbers ones(A.order, 1);
  CHECK(norm(system(ones)) < 1e5 * norm(ones));
  CHECK(norm(float_cycle(A, side)(ones)) < 1e5 * norm(ones));
}

TEST_CASE("a load out of balance ends on an iterate from before the divergence", "[while]") {
  const auto side = tested_side();
  const std::size_t points = GENERATE(20, 27, 40, 53);
  const real_cycle system(bench::poisson(points, 2, /*insulated=*/true), side);
  auto solver = residua::compile(residua::cg(system.A, system.M), side);
  for (const double offset : {0.003, 0.1, 0.3}) {
    CAPTURE(points, offset);
    numbers b = random_load(points * points);
    for (number& load : b) load += offset;
    auto x = dual<double>(numbers(b.size()));
    CHECK(solver.solve(dual<double>(b), x).status == residua::solve_status::breakdown);
    CHECK(system.source.relative_residual(b, plain(x)) <= 1);
    CHECK(norm(plain(x)) < 1e6);
  }
}

TEST_CASE("pinned rows, unsorted rows and repeats are taken") {
  const auto side = tested_side();
  entries A = bench::poisson(32, 2);
  const int tidy = real_cycle(A, side).iterations();
  const std::vector<entry> once = A.scaled(0.25).list;
  A = A.scaled(0.75);
  A.list.insert(A.list.begin(), once.rbegin(), once.rend());
  CHECK(real_cycle(A, side).iterations() == tidy);

  for (std::size_t i = 0; i < 32; ++i) {
    A.list.push_back({i, i, 1e30});             // A penalty.
    A.list.push_back({A.order, A.order, 1});    // A row by itself,
    A.list.push_back({A.order++, 500 + i, 0});  // with a stored zero that has no mirror.
  }
  CHECK(real_cycle(A, side).iterations() <= tidy + 1);
}

TEST_CASE("a small matrix is solved directly, and a dominant one is only smoothed", "[while]") {
  const auto side = tested_side();
  CHECK(solve(real_cycle(entries(), side), {}).converged());
  CHECK(real_cycle(bench::poisson(1, 1), side)({6}).front().real() == Catch::Approx(3));
  const complex_cycle small(entries(bench::poisson(6, 2)).scaled(-1, random_scales(36, 1, 3)), side);
  CHECK(small.iterations() == 1);
  CHECK_THAT(small.M.explain(), ContainsSubstring("      0         36         156  solved directly"));

  entries A = bench::poisson(16, 2);
  for (std::size_t i = 0; i < A.order; ++i) A.list.push_back({i, i, 100});
  const real_cycle dominant(A, side);
  CHECK(dominant.M.levels().size() == 1);
  CHECK(dominant.M.warning().empty());
  CHECK(dominant.iterations() <= 8);
}

TEST_CASE("a matrix at the end of the range is coarsened like any other") {
  entries A = bench::poisson(40, 2);
  const real_cycle usual(A, tested_side());
  for (auto& entry : A.list) entry.value *= 4e307;
  CHECK(real_cycle(A, tested_side()).M.explain() == usual.M.explain());
}

TEST_CASE("where coarsening fails it says so and still solves", "[while]") {
  const auto side = tested_side();
  const entries A = bench::poisson(20, 2);
  const real_cycle too_many(A, side, {}, random_scales(8 * A.order, 1));
  CHECK_THAT(too_many.M.warning(),
             ContainsSubstring("failed at level 0, of 400 rows, as the next would be hardly"));
  const real_cycle too_dense(A, side, {}, random_scales(4 * A.order, 1));
  CHECK_THAT(too_dense.M.explain(), ContainsSubstring("would pass the cap on complexity"));
  for (const real_cycle* system : {&too_many, &too_dense})
    CHECK(solve(*system, random_load(A.order)).converged());

  const real_cycle graph(bench::power_law_graph(2000), side);
  CHECK_THAT(graph.M.explain(), ContainsSubstring("unsmoothed"));
  CHECK(graph.M.complexity() <= 2);
  CHECK(graph.iterations() <= 15);
}

TEST_CASE("a matrix that is not definite or not finite ends in a status", "[while]") {
  const auto side = tested_side();
  const std::size_t points = GENERATE(4, 16);
  entries A = bench::poisson(points, 2);
  const numbers b = random_load(A.order);
  for (const double bad : {NAN, INFINITY}) {
    for (const std::size_t place : {0, 7}) {
      entries spoilt = A;
      spoilt.list[place].value = bad;
      CHECK(solve(real_cycle(spoilt, side), b).status == residua::solve_status::non_finite);
    }
  }
  // `solve` checks that neither succeeds falsely.
  for (std::size_t i = 0; i < A.order; ++i) A.list.push_back({i, i, -2.1});
  CHECK(solve(real_cycle(A, side), b).status != residua::solve_status::non_finite);
  std::erase_if(A.list, [](const entry& e) { return e.column > e.row; });
  CHECK(solve(real_cycle(A, side), b).status != residua::solve_status::non_finite);
}

TEST_CASE("new values wait for a refresh, which allocates nothing", "[while]") {
  auto side = tested_side();
  counting_resource memory(residua::detail::backend_of(side));
  side.memory = &memory;
  const entries first = bench::poisson(32, 2);
  const entries second = entries(bench::diffusion(32, 2, [](double x, double y, std::size_t) {
                           return std::exp(9 * x * y);
                         })).scaled(-1e3);
  real_cycle system(first, side);
  const numbers b = random_load(first.order);
  const numbers before = system(b);
  CHECK(real_cycle(first, side)(b) == before);

  const auto first_values = first.matrix<double>().values();
  {
    const std::vector<double> values = second.matrix<double>().values().to_vector();
    const auto changed = system.matrix.modify_values(residua::host);
    std::ranges::copy(values, changed.begin());
  }
  system.source = second;
  CHECK(system(b) == before);
  const std::size_t allocations = memory.allocations;
  system.M.refresh(side);
  CHECK(memory.allocations == allocations);
  CHECK(system.iterations() <= 15);
  system.M.refresh(system.A.with_values(first_values, side), side);
  CHECK(system(b) == before);

  {
    const auto changed = system.matrix.modify_values(residua::host);
    changed[0] = 0;
  }
  system.M.refresh(system.A, side);
  CHECK(solve(system, b).status == residua::solve_status::non_finite);
}

TEST_CASE("a refresh in other units only scales the cycle") {
  const auto side = tested_side();
  const entries A = bench::jumps(32);
  real_cycle system(A, side);
  const numbers b = random_load(A.order);
  const numbers before = system(b);
  for (const double factor : {0x1p-40, -0x1p40}) {
    const auto values = A.scaled(factor).matrix<double>().values();
    system.M.refresh(system.A.with_values(values, side), side);
    numbers change = system(b);
    for (std::size_t i = 0; i < A.order; ++i) change[i] = factor * change[i] - before[i];
    CHECK(norm(change) < 1e-12 * norm(before));
  }
}

TEST_CASE("memory comes from the resource, is all reported, and goes back when a set-up fails") {
  auto side = tested_side();
  counting_resource memory(residua::detail::backend_of(side));
  side.memory = &memory;
  {
    const real_cycle system(bench::poisson(64, 2), side);
    CHECK(system.M.bytes() == memory.bytes);
  }
  for (const std::size_t allowed : {0, 25, 70}) {
    memory.allowed = memory.allocations + allowed;
    CHECK_THROWS_AS(real_cycle(bench::poisson(16, 2), side), std::bad_alloc);
    CHECK(memory.bytes == 0);
  }

  // Smoothed prolongators would take a chain past the cap.
  const real_cycle chain(bench::poisson(10000, 1), tested_side());
  CHECK(chain.M.bytes() <= 4 * chain.A.bytes_read());
  CHECK(chain.M.warning().empty());
}

TEST_CASE("bad input is refused by name") {
  const auto side = tested_side();
  const entries A = bench::poisson(9, 2);
  CHECK_REFUSED(real_cycle(A, side, {.block_size = 2}), "block size 2 does not divide the 81 rows");
  CHECK_REFUSED(real_cycle(A, side, {.block_size = 0}), "from 1 to 8, not 0");
  CHECK_REFUSED(real_cycle(A, side, {.block_size = 9}), "from 1 to 8, not 9");
  CHECK_REFUSED(real_cycle(A, side, {.strength = NAN}), "strength threshold");
  CHECK_REFUSED(real_cycle(A, side, {}, numbers(80, 1)), "near-null vectors have 80 elements");
  CHECK_REFUSED(real_cycle(A, side, {}, numbers(9 * 81, 1)), "not 1 to 8 times the 81 rows");
  numbers vectors(81, 1);
  vectors.resize(2 * 81);
  CHECK_REFUSED(real_cycle(A, side, {}, vectors), "vector 1 (counted from 0) is zero");
  vectors[84] = INFINITY;
  CHECK_REFUSED(real_cycle(A, side, {}, vectors), "vector 1 (counted from 0) is not finite in row 3");

  entries spoilt = A;
  spoilt.list.push_back({7, 7, -4});
  CHECK_REFUSED(real_cycle(spoilt, side), "row 7 (counted from 0) is missing, zero");
  spoilt.list.push_back({7, 7, -4});
  CHECK_REFUSED(real_cycle(spoilt, side), "row 7 (counted from 0) differs in sign");
  spoilt = A;
  ++spoilt.order;
  CHECK_REFUSED(real_cycle(spoilt, side), "row 81 (counted from 0) is missing");

  const auto square = A.matrix<double>();
  const residua::csr_matrix<double> wide(81, 82, square.offsets(), square.indices(), square.values());
  CHECK_REFUSED(residua::multigrid(residua::csr_operator(wide, side), side), "must be square");

  std::optional<real_cycle> system(std::in_place, A, side);
  CHECK_REFUSED((*system)(numbers(80)), "b has 80 elements");
  CHECK_REFUSED(system->M.refresh(residua::csr_operator(square, side), side), "use with_values");
  const residua::multigrid<double> orphan = system->M;
  system.reset();
  const auto where = residua::detail::side_of(side);
  auto x = dual<double>(numbers(81));
  CHECK_REFUSED(orphan.apply(dual<double>(numbers(81)).read(where).span(), x.modify(where).span(), where),
                "array of offsets was resized, assigned to or destroyed");
}

TEST_CASE("every real matrix of the data sets solves, in fewer iterations than with Jacobi", "[while]") {
  const auto side = tested_side();
  const auto [name, with_jacobi] = GENERATE(table<std::string, unsigned>({{"494_bus", 393},
                                                                          {"Trefethen_2000", 8},
                                                                          {"bcsstk01", 47},
                                                                          {"bcsstk14", 297},
                                                                          {"bcsstk18", 947},
                                                                          {"gr_30_30", 41},
                                                                          {"nos7", 98},
                                                                          {"graph/rajat01", 53}}));
  CAPTURE(name);
  entries A = residua::io::read_matrix_market<double>(require_data("sparse/" + name + ".mtx"));
  if (name == "graph/rajat01") {
    std::vector<std::pair<std::size_t, std::size_t>> edges;
    edges.reserve(A.list.size());
    for (const entry& e : A.list) edges.emplace_back(e.row, e.column);
    A = bench::graph_laplacian(A.order, edges);
  }
  const real_cycle system(A, side);
  // Rounding keeps nos7 from the tolerance where the solution is constant.
  const auto result = solve(system, A.times(name == "nos7" ? random_load(A.order) : numbers(A.order, 1)));
  CHECK(result.converged());
  CHECK(result.iterations < with_jacobi);
  CHECK(system.M.complexity() <= 2);
  CHECK(system.M.bytes() <= std::max<std::size_t>(4 * system.A.bytes_read(), 1 << 20));
}

TEST_CASE("so does the complex one") {
  const auto side = tested_side();
  const entries A =
      residua::io::read_matrix_market<residua::complex<double>>(require_data("sparse/mhd1280b.mtx"));
  CHECK(complex_cycle(A, side).iterations(A.times(numbers(A.order, 1))) < 45);
}

}  // namespace multigrid_test
