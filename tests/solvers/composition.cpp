// Compiled programs, solvers and differences as the operators of others, on the host.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_vector.hpp>
#include <complex>
#include <cstddef>
#include <cuda/std/mdspan>
#include <cuda/std/span>
#include <future>
#include <optional>
#include <vector>

#include <residua/penalties.hpp>
#include <residua/pwls.hpp>
#include <residua/sparse.hpp>

#include "solvers/systems.hpp"
#include "support/counting_resource.hpp"
#include "support/refusal.hpp"

namespace composition {
namespace {

using namespace residua::program;
using residua::dual_vector;
using residua::host;
using residua::on_host;
using values = std::vector<double>;

constexpr input<"u", double> u;
constexpr input<"weights", double> weights;
constexpr output<"y", double> y;
constexpr scratch<"t", double> t;
constexpr linear_operator<"C", double> C;
constexpr linear_operator<"C^H", double> CH;

template <class Operator>
values product(const Operator& A, const values& x) {
  values result(A.rows());
  A.apply({x.data(), x.size()}, {result.data(), result.size()}, host);
  return result;
}

auto smoothing(residua::image_shape shape, const values& example) {
  const residua::difference_operator<double> D(shape, 0);
  const auto text = sequence(apply(t, C, u), apply(y, CH, t, y += u));  // y = (I + C^H C) u
  return residua::compile(text, on_host{}, C = D, CH = D.adjoint(), u = example);
}

TEST_CASE("a difference operator is the matrix of finite_difference") {
  const residua::image_shape shape(3, 4, 2);
  const values x = sparse::random_values<double>(shape.pixels(), 1);
  residua::host_algebra ops;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const residua::difference_operator<double> D(shape, axis);
    values forward(x.size());
    values backward(x.size());
    residua::finite_difference(shape, axis).apply(ops, x, forward);
    residua::finite_difference(shape, axis).apply_adjoint(ops, x, backward);
    for (std::size_t i = 0; i < x.size(); ++i) {
      CHECK(D.row(i, x) == forward[i]);
      CHECK(D.adjoint().row(i, x) == backward[i]);
    }
  }
}

TEST_CASE("a compiled program is a matrix and a preconditioner") {
  constexpr std::size_t order = 50;
  auto exact = sparse::tridiagonal<double>(order, 3, -1);
  exact.rows.front().push_back({0, -1});
  exact.rows.back().push_back({order - 1, -1});
  const values b = sparse::random_values<double>(order, 2);

  dual_vector<double> scales(order, 1.0);
  const auto A = smoothing(residua::image_shape(order), b);
  const auto M = residua::compile(map(y = weights * u), on_host{}, weights = scales);
  auto solver = residua::compile(residua::cg(A, M), on_host{});
  values x(order);
  CHECK(solver.solve(b, x, {.relative = 1e-12}).converged());
  CHECK(exact.relative_residual(b, x) <= 1.1e-12);

  // What is bound to M is read at each solve.
  for (double& scale : scales.modify(host)) scale = 0;
  CHECK(solver.solve(b, x, {}, {.start = residua::start::from_zero}).status ==
        residua::solve_status::breakdown);
  scales.resize(order + 1);
  CHECK_REFUSED(solver.solve(b, x), "\"weights\" was resized");
}

TEST_CASE("a compiled program applies itself, or says why it cannot") {
  const values factors{2, 3};
  auto A = residua::compile(map(y = weights * u), on_host{}, weights = factors);
  CHECK(A.columns() == 2);
  CHECK(product(A, {5, 7}) == values{10, 21});
  CHECK_REFUSED(product(A, {5, 7, 9}), "\"u\" has 3 elements where 2 are needed");
  CHECK_REFUSED(A.open(cuda::stream_ref{cudaStream_t{}}), "was built for the host");
  A.bind(u = factors);
  CHECK_REFUSED(A.rows(), "all its inputs bound but the one");
}

TEST_CASE("solvers on two threads take turns with the program that they share") {
  const values diagonal(20'000, 2.0);
  auto A = residua::compile(map(y = weights * u), on_host{}, weights = diagonal);
  const auto wrong_solves = [&](double load) {
    auto solver = residua::compile(residua::cg(A), on_host{});
    const values b(diagonal.size(), load);
    const values right(diagonal.size(), load / 2);
    int wrong = 0;
    for (int i = 0; i < 20; ++i) {
      values x(b.size());
      if (!solver.solve(b, x, {.relative = 1e-8, .max_iterations = 5}).converged() || x != right) ++wrong;
    }
    return wrong;
  };
  auto other = std::async(std::launch::async, wrong_solves, 3.0);
  CHECK(wrong_solves(1.0) == 0);
  CHECK(other.get() == 0);
}

TEST_CASE("the stream of a program cannot change under a copy of it") {
  const values factors{2, 3};
  auto A = residua::compile(map(y = weights * u), on_host{}, weights = factors);
  const cuda::stream_ref stream{cudaStream_t{}};
  std::optional copy = A;
  CHECK_REFUSED(copy->use_stream(stream), "a copy of it shares its stream");
  copy.reset();
  CHECK_NOTHROW(A.use_stream(stream));
}

TEST_CASE("a resource that misaligns its memory is refused, and gets it back") {
  counting_resource pool(residua::backend::cpu);
  pool.offset = 16;
  CHECK_REFUSED(residua::jacobi(values{1, 2}, on_host{&pool}), "not aligned to 256 bytes");
  CHECK(pool.allocations == 1);
  CHECK(pool.bytes == 0);
}

TEST_CASE("a program takes other operators of the same types and sizes") {
  const residua::image_shape shape(2, 2);
  const residua::difference_operator<double> across(shape, 0);
  const residua::difference_operator<double> down(shape, 1);
  auto D = residua::compile(apply(y, C, u), on_host{}, C = across);
  CHECK(product(D, {1, 2, 4, 8}) == values{0, 1, 0, 4});
  D.rebind(C = down);
  CHECK(product(D, {1, 2, 4, 8}) == values{0, 0, 3, 6});

  CHECK_REFUSED(D.rebind(C = residua::difference_operator<double>(residua::image_shape(5), 0)),
                "\"C\" is 5 x 5, but was compiled as 4 x 4");
  CHECK_REFUSED(D.rebind(C = residua::no_preconditioner<double>{4}), "the types that it was compiled with");
  const auto copy = D;
  CHECK_REFUSED(D.rebind(C = across), "a copy of it shares its operators");
  CHECK(product(copy, {1, 2, 4, 8}) == values{0, 0, 3, 6});
}

// (C^H C + beta I) x = C^H y, where C has the one row (-1, 1) along its axis.
TEST_CASE("PWLS takes another matrix and penalty") {
  const residua::image_shape shape(2, 2);
  const auto method = [&](std::size_t axis, double beta) {
    return residua::pwls(residua::difference_operator<double>(shape, axis), residua::tikhonov_penalty(beta));
  };
  auto solver = residua::compile(method(0, 1), on_host{});
  solver.rebind(method(1, 2));
  values x(4);
  CHECK(solver.solve(values{0, 0, 4, 8}, x).converged());
  CHECK_THAT(x, Catch::Matchers::Approx(values{-1, -2, 1, 2}));
}

TEST_CASE("mdspans and dual vectors are operands of programs and of the algebra") {
  using grid = cuda::std::dextents<std::size_t, 2>;
  const values given{1, 2, 3, 4};
  values result(4);
  const cuda::std::mdspan<const double, grid> from(given.data(), 2, 2);
  const cuda::std::mdspan<double, grid, cuda::std::layout_left> to(result.data(), 2, 2);
  const auto squares = residua::compile(map(y = weights * u), on_host{},
                                        weights = cuda::std::mdspan<const double, grid>(given.data(), 4, 1));
  squares.apply(from, to, on_host{});
  CHECK(result == values{1, 4, 9, 16});
  residua::host_algebra ops(on_host{});
  ops.axpy(-1, from, to);
  CHECK(result == values{0, 2, 6, 12});
  dual_vector<double> fresh(4);
  squares.apply(to, fresh, on_host{});
  CHECK(fresh.to_vector() == values{0, 4, 18, 48});
}

TEST_CASE("Jacobi takes the real part of a complex diagonal, or a real one") {
  using number = residua::complex<double>;
  const std::vector<std::complex<double>> diagonal{{2, 1}, {4, -1}};
  CHECK(residua::jacobi(diagonal, host).view().times(1, number(8, 4)) == number(2, 1));
  CHECK(residua::jacobi<number>(values{2, 4}, host).view().times(0, number(8, 4)) == number(4, 2));
}

}  // namespace
}  // namespace composition
