// What every algebra must do. `side` is where the algebra works: `residua::host`, or its stream.
#pragma once

#include <algorithm>
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include <residua/algebra.hpp>

#include "support/refusal.hpp"
#include "support/samples.hpp"

namespace algebra_cases {

using residua::dual_vector;
using residua::real_t;
using samples::exact;
using samples::exact_vector;
using samples::random_vector;
using samples::unwritten;
using samples::values_of;
using samples::widen;

/// Empty, less than a vec, a few tiles and a ragged end.
inline constexpr std::size_t sizes[] = {0, 1, 3, 2048, 9001};

struct weighted_mean {
  template <class T, class Real>
  RESIDUA_HOST_DEVICE T operator()(T x, T y, Real weight) const {
    return weight * x + (1 - weight) * y;
  }
};

template <class T, class Algebra>
void check_maps(Algebra& ops, std::size_t size) {
  CAPTURE(size);
  const auto x = random_vector<T>(size, 1);
  const auto y = random_vector<T>(size, 2);
  const auto w = random_vector<real_t<T>>(size, 3);
  const T a = samples::narrow<T>({0.75, -0.5});
  auto z = unwritten<T>(size);
  auto r = unwritten<real_t<T>>(size);

  const exact_vector xs = values_of(x), ys = values_of(y), ws = values_of(w);
  using formula = exact (*)(exact x, exact y, exact w, exact a);
  const auto error = [&](const auto& found, formula expected) {
    exact_vector reference(size);
    for (std::size_t i = 0; i < size; ++i) reference[i] = expected(xs[i], ys[i], ws[i], widen(a));
    return samples::worst_error(values_of(found), reference) / samples::epsilon<T>;
  };
#define EQUALS(found, expression, ulps)                                                               \
  CHECK(error(found, []([[maybe_unused]] exact X, [[maybe_unused]] exact Y, [[maybe_unused]] exact W, \
                        [[maybe_unused]] exact A) { return exact(expression); }) <= (ulps))

  ops.fill(z, a);
  EQUALS(z, A, 0);
  ops.copy(x, z);
  EQUALS(z, X, 0);
  ops.scale(a, z);
  EQUALS(z, A * X, 2);
  ops.scale(dual_vector<real_t<T>>{-2}, z);
  EQUALS(z, -2.0L * A * X, 2);
  ops.copy(y, z);
  ops.axpy(0.5, x, z);
  EQUALS(z, 0.5L * X + Y, 1);
  ops.axpy(dual_vector<T>{a}, x, z);
  EQUALS(z, (A + 0.5L) * X + Y, 4);
  ops.multiply(x, y, z);
  EQUALS(z, X * Y, 2);
  ops.multiply(w, x, z);
  EQUALS(z, W * X, 1);
  ops.multiply_conjugate(x, y, z);
  EQUALS(z, std::conj(X) * Y, 2);
  ops.divide(x, y, z);
  EQUALS(z, X / Y, 4);
  ops.conjugate(x, z);
  EQUALS(z, std::conj(X), 0);
  ops.abs(x, r);
  EQUALS(r, std::abs(X), 3);
  ops.real_part(x, r);
  EQUALS(r, X.real(), 0);
  ops.transform(weighted_mean{}, z, x, y, w);
  EQUALS(z, W * X + (1.0L - W) * Y, 4);
  if constexpr (residua::complex_number<T>) {
    ops.to_complex(w, z);
    EQUALS(z, W, 0);
  }

  // An output may be an input.
  ops.copy(x, z);
  ops.copy(z, z);
  ops.axpy(a, z, z);
  EQUALS(z, (1.0L + A) * X, 3);
  ops.copy(x, z);
  ops.multiply(z, z, z);
  EQUALS(z, X * X, 2);
#undef EQUALS
}

template <class T, class Algebra>
void check_reductions(Algebra& ops, std::size_t size) {
  CAPTURE(size);
  const auto x = random_vector<T>(size, 4);
  const auto y = random_vector<T>(size, 5);
  exact_vector xs = values_of(x);
  const exact_vector ys = values_of(y);
  const long double norm = std::sqrt(samples::inner(xs, xs).real());

  // Rounding errors of random sign grow like the norm, far more slowly than a term that was left out would
  // show.
  const long double tolerance = 32 * samples::epsilon<T> * norm;
  CHECK(std::abs(widen(ops.dot(x, y)) - samples::inner(xs, ys)) <= tolerance);
  CHECK(std::abs(widen(ops.sum(x)) - samples::inner(exact_vector(size, 1), xs)) <= tolerance);
  CHECK(std::abs(ops.norm(x) - norm) <= tolerance);
  for (exact& element : xs) element = std::conj(element);
  CHECK(std::abs(widen(ops.dot_unconjugated(x, y)) - samples::inner(xs, ys)) <= tolerance);

  // The stored form gives the same bits.
  auto stored = unwritten<T>(1);
  ops.dot(x, y, stored);
  CHECK(values_of(stored)[0] == widen(ops.dot(x, y)));
  ops.sum(x, stored);
  CHECK(values_of(stored)[0] == widen(ops.sum(x)));
}

template <class T, class Algebra>
void check_extreme_norms(Algebra& ops) {
  using limits = std::numeric_limits<real_t<T>>;
  for (const real_t<T> unit : {limits::max() / 8, limits::min() * 8}) {
    const dual_vector<T> x{T(3 * unit), T(0), T(-4 * unit)};
    CHECK(std::abs(ops.norm(x) / unit - 5) <= 20 * limits::epsilon());
  }
  CHECK(ops.norm(dual_vector<T>(3, T(0))) == 0);
  CHECK(std::isnan(ops.norm(dual_vector<T>{T(0), T(limits::quiet_NaN())})));
  CHECK_FALSE(std::isfinite(ops.norm(dual_vector<T>{T(1), T(limits::infinity())})));
}

template <class T, class Algebra>
void check_type(Algebra& ops) {
  for (const std::size_t size : sizes) {
    check_maps<T>(ops, size);
    check_reductions<T>(ops, size);
  }
  check_extreme_norms<T>(ops);
}

/// Slices that start off a 16-byte boundary, and leave their neighbours alone.
template <class Algebra, class Side>
void check_slices(Algebra& ops, Side side) {
  constexpr std::size_t size = 9001;
  const auto x = random_vector<float>(size + 4, 6);
  const exact_vector xs = values_of(x);
  for (std::size_t offset = 0; offset < 4; ++offset) {
    CAPTURE(offset);
    dual_vector<float> z(size + 2, 7.0F);
    exact_vector expected = values_of(z);
    exact total;
    for (std::size_t i = 0; i < size; ++i) {
      expected[1 + i] = 7.0L * xs[offset + i];
      total += xs[offset + i];
    }
    {
      const auto from = x.read(side);
      const auto to = z.modify(side);
      ops.multiply(from.slice(offset, size), to.slice(1, size), to.slice(1, size));
      CHECK(std::abs(widen(ops.sum(from.slice(offset, size))) - total) <= 1e-5L);
      CHECK_REFUSED(ops.copy(to.slice(0, 4), to.slice(1, 4)), "copy: the output overlaps part of an input");
      CHECK_REFUSED(ops.scale(to.slice(2, 1), to.span()), "overlaps");
    }
    CHECK(samples::worst_error(values_of(z), expected) <= samples::epsilon<float>);
  }
}

/// Elements whose size lets no vec be formed, and ones that fill a vec sixteen times.
template <class Algebra>
void check_other_elements(Algebra& ops) {
  const auto check = [&]<class T>(T value) {
    dual_vector<T> x(9001), y(9001);
    ops.fill(x, value);
    ops.copy(x, y);
    CHECK(std::ranges::count(y.read(residua::host), value) == 9001);
  };
  check(std::array<std::int32_t, 3>{1, 2, 3});
  check(std::uint8_t{7});
}

template <class Algebra>
void check_refusals(Algebra& ops) {
  const dual_vector<float> three{1, 2, 3};
  dual_vector<float> four{1, 2, 3, 4};
  dual_vector<float> one{5};
  CHECK_REFUSED(ops.dot(three, four), "dot: an operand has 4 elements where 3 are needed");
  CHECK_REFUSED(ops.axpy(2, three, four), "axpy: an operand has 4 elements where 3");
  CHECK_REFUSED(ops.multiply(three, three, four), "multiply: an operand has 4");
  CHECK_REFUSED(ops.scale(three, four), "scale: the factor has 3 elements where 1");
  CHECK_REFUSED(ops.norm(three, four), "norm: the result has 4 elements where 1");
  CHECK_REFUSED(ops.sum(one, one), "sum: the output must not be an input");
  CHECK_REFUSED(ops.copy(dual_vector<float>(4), four), "never written");
  {
    const auto view = four.read(residua::host);
    CHECK_REFUSED(ops.fill(four, 0), "1 guard reads");
  }
  CHECK(four.to_vector() == std::vector<float>{1, 2, 3, 4});
}

/// The first operand of a dot product is the conjugated one.
template <class Algebra>
void check_conjugated_side(Algebra& ops) {
  using complex = std::complex<float>;
  const dual_vector<complex> i{complex(0, 1)};
  const dual_vector<complex> one{complex(1, 0)};
  CHECK(ops.dot(i, i) == complex(1, 0));
  CHECK(ops.dot(i, one) == complex(0, -1));
  CHECK(ops.dot_unconjugated(i, i) == complex(-1, 0));
}

}  // namespace algebra_cases
