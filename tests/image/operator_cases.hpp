// What finite differences and penalties must do, on any algebra.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstddef>

#include <residua/penalties.hpp>

#include "image/oracle.hpp"
#include "image/references.hpp"
#include "support/refusal.hpp"
#include "support/samples.hpp"

namespace operator_cases {

using residua::dual_vector;
using samples::exact;
using samples::exact_vector;
using samples::random_vector;
using samples::unwritten;
using samples::values_of;
using samples::worst_error;

/// Odd and non-square; with axes of extent 1 in every place; with rows that vecs do and do not divide;
/// within one tile and over several along each axis.
inline constexpr oracle::extents images[] = {
    {1, 1, 1},    {7, 1, 1},    {1, 7, 1},    {1, 1, 8},    {5, 7, 1},   {5, 1, 7},
    {1, 8, 3},    {2, 2, 2},    {3, 7, 5},    {12, 5, 9},   {4, 3, 301}, {2500, 1, 1},
    {2501, 1, 1}, {1028, 6, 1}, {301, 19, 1}, {132, 11, 6}, {35, 9, 10}, {4, 0, 3}};

inline residua::image_shape shape_of(oracle::extents image) {
  return residua::image_shape(image[0], image[1], image[2]);
}

template <class T, class Algebra>
exact_vector difference(Algebra& ops, oracle::extents image, std::size_t axis, const dual_vector<T>& x) {
  auto y = unwritten<T>(x.size());
  residua::finite_difference(shape_of(image), axis).apply(ops, x, y);
  return values_of(y);
}

template <class T, class Algebra>
exact_vector adjoint(Algebra& ops, oracle::extents image, std::size_t axis, const dual_vector<T>& v) {
  auto y = unwritten<T>(v.size());
  residua::finite_difference(shape_of(image), axis).apply_adjoint(ops, v, y);
  return values_of(y);
}

/// Three mistakes hide from easier tests. An adjoint that keeps v[i] on the first face is right on input from
/// C, a flat test i >= stride keeps C and C^H adjoint, and ny as the second axis's stride suits square
/// images. So the input is arbitrary, the reference is an explicit matrix, and the images are not square.
template <class T, class Algebra>
void check_differences(Algebra& ops) {
  for (const oracle::extents image : images) {
    const auto x = random_vector<T>(oracle::pixels(image), 1);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      CAPTURE(image, axis);
      const oracle::matrix C = oracle::differences(image, axis);
      CHECK(worst_error(difference(ops, image, axis, x), C * values_of(x)) <= samples::epsilon<T>);
      CHECK(worst_error(adjoint(ops, image, axis, x), transposed(C) * values_of(x)) <= samples::epsilon<T>);
    }
  }
}

/// The first face of v is NaN here, so the least use of it would show.
template <class Algebra>
void check_first_face(Algebra& ops) {
  constexpr oracle::extents image{3, 7, 5};
  constexpr oracle::extents strides{1, 3, 21};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto on_first_face = [&](std::size_t i) { return i / strides[axis] % image[axis] == 0; };
    exact_vector v = values_of(random_vector<float>(oracle::pixels(image), 2));
    for (std::size_t i = 0; i < v.size(); ++i)
      if (on_first_face(i)) v[i] = std::nanl("");
    const exact_vector result = adjoint(ops, image, axis, samples::vector_of<float>(v));
    for (std::size_t i = 0; i < v.size(); ++i)
      if (on_first_face(i)) CHECK(result[i] == 0.0L - v[i + strides[axis]]);
  }
}

template <class T, class Algebra, class Penalty>
void check_terms(Algebra& ops, const Penalty& R, const dual_vector<T>& x, const dual_vector<T>& p,
                 const oracle::penalty_terms& expected) {
  constexpr long double tolerance = 16 * samples::epsilon<T>;
  auto g = unwritten<T>(x.size());
  R.gradient(ops, x, g);
  CHECK(worst_error(values_of(g), expected.gradient) <= tolerance);
  CHECK(std::abs(R.value(ops, x) - expected.value) <= tolerance * expected.value);
  CHECK(std::abs(R.curvature(ops, x, p) - expected.curvature) <= tolerance * expected.curvature);
}

template <class T, class Algebra, class Potential>
void check_roughness(Algebra& ops, Potential potential, const oracle::potential& same) {
  constexpr double beta = 0.75;
  for (const oracle::extents image : images) {
    CAPTURE(image);
    const auto x = random_vector<T>(oracle::pixels(image), 3);
    const auto p = random_vector<T>(x.size(), 4);
    check_terms(ops, residua::roughness_penalty(shape_of(image), beta, potential), x, p,
                oracle::roughness(image, beta, same, values_of(x), values_of(p)));
  }
}

/// An image that vecs divide, in memory that they cannot be loaded from.
template <class Algebra, class Side>
void check_unaligned_image(Algebra& ops, Side side) {
  constexpr oracle::extents image{12, 5, 9};
  const auto x = random_vector<float>(1 + oracle::pixels(image), 5);
  auto g = unwritten<float>(oracle::pixels(image));
  const residua::roughness_penalty R(shape_of(image), 1, residua::hyperbola(0.5));
  R.gradient(ops, x.read(side).slice(1, g.size()), g);
  exact_vector xs = values_of(x);
  xs.erase(xs.begin());
  CHECK(worst_error(values_of(g), oracle::roughness(image, 1, oracle::hyperbola(0.5), xs, xs).gradient) <=
        16 * samples::epsilon<float>);
}

template <class T, class Algebra>
void check_tikhonov(Algebra& ops) {
  const auto x = random_vector<T>(3001, 6);
  const auto p = random_vector<T>(3001, 7);
  const exact_vector xs = values_of(x), ps = values_of(p);
  oracle::penalty_terms expected{1.5L * samples::inner(xs, xs).real(), 3 * samples::inner(ps, ps).real(), xs};
  for (exact& element : expected.gradient) element *= 3;
  check_terms(ops, residua::tikhonov_penalty(3), x, p, expected);
}

template <class T, class Algebra>
void check_reference(Algebra& ops, const mri_reference& reference) {
  const auto truth = samples::vector_of<T>(reference.truth);
  const auto probe = samples::vector_of<T>(reference.probe);
  REQUIRE(reference.difference.size() >= 2);
  for (std::size_t axis = 0; axis < reference.difference.size(); ++axis) {
    CAPTURE(axis);
    CHECK(worst_error(difference(ops, reference.image, axis, probe), reference.difference[axis]) <=
          samples::epsilon<T>);
    CHECK(worst_error(adjoint(ops, reference.image, axis, probe), reference.adjoint.at(axis)) <=
          samples::epsilon<T>);
  }
  const auto shape = shape_of(reference.image);
  const auto& [beta, delta, terms] = reference.hyperbola;
  check_terms(ops, residua::roughness_penalty(shape, beta, residua::hyperbola(delta)), truth, probe, terms);
  check_terms(ops, residua::roughness_penalty(shape, reference.quadratic.beta), truth, probe,
              reference.quadratic.terms);
}

/// Huber's potential, as a user would supply it.
struct huber {
  float delta;

  [[nodiscard]] RESIDUA_HOST_DEVICE float value(float t) const {
    return fabsf(t) <= delta ? t * t / 2 : delta * (fabsf(t) - delta / 2);
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE float weight(float t) const { return delta / fmaxf(fabsf(t), delta); }
};

template <class Algebra>
void check_own_potential(Algebra& ops) {
  check_roughness<float>(ops, huber{0.5F},
                         {[](long double t) { return t <= 0.5L ? t * t / 2 : t / 2 - 0.125L; },
                          [](long double t) { return t <= 0.5L ? 1 : 0.5L / t; }});
}

}  // namespace operator_cases
