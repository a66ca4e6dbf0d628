// What the released manual shows for both the host and the device. A side is `residua::host` or a stream.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <type_traits>
#include <vector>

#include <residua/dual_vector.hpp>
#include <residua/penalties.hpp>
#include <residua/program.hpp>
#include <residua/sparse.hpp>

namespace power {

using namespace residua::program;

inline constexpr linear_operator<"A", double> A;
inline constexpr inout<"x", double> x;
inline constexpr parameter<"tolerance", double> tolerance;
inline constexpr parameter<"limit", std::uint32_t> limit;
inline constexpr scalar<"eigenvalue", double> eigenvalue;
inline constexpr scalar<"error", double> error;
inline constexpr scalar<"steps", std::uint32_t> steps;

inline auto iteration() {
  constexpr scratch<"v", double> v;
  constexpr scratch<"w", double> w;
  constexpr scalar<"squares", double> squares;

  const auto multiply =
      sequence(map(v = w / sqrt(squares)), apply(w, A, v, eigenvalue = dot(v, w), squares = dot(w, w)),
               map(error = sum(squared(w - eigenvalue * v))).then(error = sqrt(error)));

  return sequence(map(w = x, squares = dot(x, x)), multiply,
                  loop(steps, limit, error > tolerance * abs(eigenvalue), multiply), map(x = v));
}

}  // namespace power

namespace released {

using residua::dual_vector;
using floats = std::vector<float>;

template <class T>
bool holds(const dual_vector<T>& x, const std::vector<double>& expected) {
  const std::vector<T> found = x.to_vector();
  for (std::size_t i = 0; i < found.size(); ++i)
    if (!(abs(residua::complex<double>(found[i]) - expected.at(i)) < 1e-3)) return false;
  return found.size() == expected.size();
}

struct second_difference {
  using value_type = double;
  std::size_t order;

  [[nodiscard]] std::size_t rows() const { return order; }
  [[nodiscard]] std::size_t columns() const { return order; }

  template <class X>
  [[nodiscard]] RESIDUA_HOST_DEVICE double row(std::size_t i, const X& x) const {
    return 2 * x[i] - (i > 0 ? x[i - 1] : 0) - (i + 1 < order ? x[i + 1] : 0);
  }
};

struct huber {
  float delta;

  [[nodiscard]] RESIDUA_HOST_DEVICE float value(float t) const {
    return fabsf(t) <= delta ? t * t / 2 : delta * (fabsf(t) - delta / 2);
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE float weight(float t) const { return delta / fmaxf(fabsf(t), delta); }
};

// With b = {2, 4, 10}, x is {1, 2, 3}.
inline residua::csr_matrix<double> three_rows() {
  return {3, 3, {0, 2, 5, 7}, {0, 1, 0, 1, 2, 1, 2}, {4, -1, -1, 4, -1, -1, 4}};
}

template <class Target>
void check_power_iteration(const Target& target) {
  constexpr std::size_t order = 15;
  dual_vector<double> start(order, 1.0);
  auto run =
      residua::compile(power::iteration(), target, power::A = second_difference{order}, power::x = start);
  auto outcome = run.launch(power::tolerance = 1e-9, power::limit = 1000);
  CHECK(std::abs(outcome.get(power::eigenvalue) - 2 - 2 * std::cos(std::numbers::pi / (order + 1))) < 1e-8);
  CHECK_FALSE(outcome.cut_short());
  CHECK_FALSE(run.explain().empty());
  if constexpr (!std::is_same_v<Target, residua::on_host>) run.use_stream(cudaStreamPerThread);
  run.bind(power::tolerance = 0.0, power::limit = 2);
  CHECK(run.launch().get(power::steps) == 2);
}

template <class Side, class Target>
void check_sparse(Side stream, const Target& target) {
  auto matrix = three_rows();
  const dual_vector<double> b{2, 4, 10};
  dual_vector<double> x{0, 0, 0};
  {
    const residua::csr_operator A(matrix, stream);
    auto solver = residua::compile(residua::cg(A, residua::jacobi(A, stream)), target);
    auto pending = solver.solve_async(b, x, {.relative = 1e-8, .max_iterations = 500});
    const auto result = pending.get();
    CHECK(result.status == residua::solve_status::converged);
    CHECK(result.relative_residual <= 1e-8);
    CHECK(holds(x, {1, 2, 3}));

    auto plain = residua::compile(residua::cg(A, residua::jacobi<double>::off(A, stream)), target);
    CHECK(plain.solve(b.read(stream).span(), x.modify(stream).span()).converged());
    CHECK(residua::block_jacobi(A, 2, stream).rows() == 3);
  }

  const residua::csr_operator A(matrix, stream, residua::csr_options{.lanes = 2});
  residua::jacobi M(A, stream);
  auto solver = residua::compile(residua::cg(A, M, {.history = 8}), target);
  for (double& value : matrix.modify_values(residua::host)) value *= 2;
  M.refresh(stream);
  dual_vector<residua::solve_result<double>> results(1);
  {
    const auto result = results.overwrite(stream);
    auto pending =
        solver.solve_async(b, x, {}, {.start = residua::start::from_zero, .result = result.span()});
    CHECK(pending.history().at(0) > 0);
  }
  CHECK(results.to_vector().front().converged());
  CHECK(holds(x, {0.5, 1, 1.5}));
}

template <class Algebra>
void check_algebra(Algebra& ops) {
  // [algebra]
  dual_vector<float> p_{1, 2}, q_{2, 4}, r_{1, 2}, x{0, 0}, rho_{5}, step_(1);
  ops.dot(p_, q_, step_);
  ops.divide(rho_, step_, step_);
  ops.axpy(step_, p_, x);
  ops.scale(-1, step_);
  ops.axpy(step_, q_, r_);
  // [algebra]
  CHECK(holds(x, {0.5, 1}));
  CHECK(ops.norm(r_) == 0);

  ops.fill(x, 3.0F);
  ops.copy(x, r_);
  ops.multiply(x, r_, x);
  CHECK(ops.sum(x) == 18);

  dual_vector<std::complex<float>> z(2), w(2);
  ops.to_complex(p_, z);
  ops.conjugate(z, w);
  ops.multiply_conjugate(z, w, w);
  ops.abs(w, x);
  ops.real_part(w, r_);
  CHECK((holds(x, {1, 4}) && holds(r_, {1, 4})));
  CHECK(ops.dot_unconjugated(z, w).real() == 9);
}

struct add {
  RESIDUA_HOST_DEVICE float operator()(float a, float b) const { return a + b; }
};

template <class Algebra>
void check_penalties(Algebra& ops) {
  // [roughness_penalty]
  const residua::roughness_penalty R(residua::image_shape(3, 2), 0.1, residua::hyperbola(0.5));
  dual_vector<float> x{0, 1, 0, 1, 0, 1};
  dual_vector<float> g(x.size());
  const auto before = R.value(ops, x);
  R.gradient(ops, x, g);
  ops.axpy(-ops.dot(g, g) / R.curvature(ops, x, g), g, x);
  // [roughness_penalty]
  CHECK(R.value(ops, x) < before);

  const residua::image_shape shape(3, 1, 1);
  dual_vector<float> ramp{1, 2, 4}, v(3), y(3);
  const residua::finite_difference C(shape, 0);
  C.apply(ops, ramp, v);
  C.apply_adjoint(ops, v, y);
  ops.transform(add{}, y, y, v);
  CHECK(holds(y, {-1, 0, 4}));
  CHECK(std::abs(residua::tikhonov_penalty(2).value(ops, ramp) - 21) < 1e-4);
  CHECK(residua::roughness_penalty(shape, 2, residua::quadratic{}).value(ops, ramp) == 5);
  CHECK(residua::roughness_penalty(shape, 2, huber{1}).value(ops, ramp) == 4);
}

}  // namespace released
