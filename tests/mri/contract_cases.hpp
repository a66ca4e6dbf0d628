// What the MRI operators refuse, and how they follow a new trajectory.
#pragma once

#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <limits>
#include <vector>

#include "mri/harness.hpp"
#include "support/counting_resource.hpp"
#include "support/refusal.hpp"

namespace mri_test {

using float_nufft = residua::nufft<float, test_side>;
using reals = std::vector<float>;

/// Every operator on one problem.
struct operator_set {
  acquisition scan;
  float_nufft F = make_nufft<float>(scan);
  residua::sense<float, test_side> A = make_sense(F, scan);
  residua::normal_operator<float, test_side> normal = make_normal(A, scan);
  residua::circulant_preconditioner<float, test_side> M{normal, {.roughness = 0.1}, start_side()};
  mri_oracle::vector x = random_vector(A.columns(), 1);
  mri_oracle::vector y = random_vector(A.rows(), 2);

  [[nodiscard]] std::vector<mri_oracle::vector> results() const {
    return {applied(A, x), adjoint_applied(A, y), applied(normal, x), applied(M, x)};
  }
};

TEST_CASE("The same call gives the same bits, also from a new plan") {
  const acquisition scan = mri_oracle::radial({12, 10, 1}, 40, 3);
  const operator_set first{scan};
  const auto expected = first.results();
  CHECK((first.results() == expected));
  CHECK((operator_set{scan}.results() == expected));
}

TEST_CASE("A plan serves another trajectory, and nothing stale is applied") {
  const acquisition next = mri_oracle::radial({9, 8, 1}, 12, 2);
  acquisition earlier = mri_oracle::scattered(next.image, next.samples(), 2);
  earlier.maps = next.maps;
  operator_set set{earlier};
  const auto copy = set.M;

  set.F.set_trajectory(rounded<float>(next.trajectory), start_side());
  CHECK_REFUSED(applied(set.normal, set.x), "the trajectory has changed");
  CHECK_REFUSED(set.M.update_async(start_side()), "the trajectory has changed");
  set.normal.set_weights({}, start_side());
  CHECK_REFUSED(applied(copy, set.x), "call update_async");
  set.M.update_async(start_side());
  CHECK((set.results() == operator_set{next}.results()));
  CHECK((applied(copy, set.x) == applied(set.M, set.x)));
}

TEST_CASE("A plan cannot be applied before it has its trajectory and weights") {
  const float_nufft F(residua::image_shape(4, 4), 5, start_side());
  residua::normal_operator normal(F, start_side());
  const residua::circulant_preconditioner M(normal, {}, start_side());
  CHECK_REFUSED(applied(F, random_vector(16, 1)), "call set_trajectory");
  CHECK_REFUSED(adjoint_applied(F, random_vector(5, 1)), "call set_trajectory");
  CHECK_REFUSED(normal.set_weights({}, start_side()), "call set_trajectory");
  CHECK_REFUSED(applied(normal, random_vector(16, 1)), "call set_weights");
  CHECK_REFUSED(applied(M, random_vector(16, 1)), "call update_async");
}

TEST_CASE("All the memory of the operators comes from a resource, and they take dual vectors") {
  const operator_set plain{mri_oracle::radial({12, 10, 1}, 40, 3)};
  counting_resource pool(residua::detail::backend_of(start_side()));
  auto side = test_target();
  side.memory = &pool;
  {
    const residua::nufft F(shape_of(plain.scan.image), rounded<float>(plain.scan.trajectory), side);
    CHECK(pool.bytes == F.bytes());
    const residua::cartesian_fft masked(F.shape(), reals(F.columns(), 1.0F), side);
    CHECK(pool.bytes == F.bytes() + masked.bytes());
    const residua::sense A(F, residua::dual_vector(rounded<float>(plain.scan.maps)), side);
    const std::size_t before = pool.bytes;
    const residua::normal_operator normal(A, rounded<float>(plain.scan.weights), side);
    const residua::circulant_preconditioner M(normal, {.roughness = 0.1}, side);
    CHECK(pool.bytes == before + normal.bytes() + M.bytes());

    pool.allowed = pool.allocations;
    const residua::dual_vector<complex<float>> x(rounded<float>(plain.x));
    const auto product = [&](const auto& each) {
      residua::dual_vector<complex<float>> y(each.rows());
      each.apply(x, y, side);
      return y.to_vector();
    };
    CHECK((product(A) == rounded<float>(applied(plain.A, plain.x))));
    CHECK((product(normal) == rounded<float>(applied(plain.normal, plain.x))));
    CHECK((product(M) == rounded<float>(applied(plain.M, plain.x))));
  }
  CHECK(pool.bytes == 0);
}

TEST_CASE("Wrong lengths and overlaps are refused") {
  const operator_set set{mri_oracle::scattered({4, 5, 1}, 6, 2)};
  const resident<float> memory(40);
  const auto part = [&](std::size_t first, std::size_t length) {
    return memory.span().subspan(first, length);
  };
  const test_side side = start_side();
  CHECK_REFUSED(set.A.apply(part(0, 19), part(20, 12), side), "the input has 19 elements, not 20");
  CHECK_REFUSED(set.A.apply(part(0, 20), part(20, 6), side), "the output has 6 elements, not 12");
  CHECK_REFUSED(set.A.apply_adjoint(part(0, 20), part(20, 12), side), "the input has 20 elements, not 12");
  CHECK_REFUSED(set.A.apply(part(0, 20), part(19, 12), side), "overlaps");
  CHECK_REFUSED(set.A.apply_adjoint(part(19, 12), part(0, 20), side), "overlaps");
  CHECK_REFUSED(set.normal.apply(part(0, 20), part(0, 20), side), "overlaps");
  CHECK_REFUSED(set.M.apply(part(0, 20), part(1, 20), side), "overlaps");
  CHECK_REFUSED(set.M.apply(part(0, 20), part(20, 0), side), "the output has 0 elements");
  CHECK_NOTHROW(set.normal.apply(part(0, 20), part(20, 20), side));
}

TEST_CASE("Plans that make no sense are refused") {
  const test_side side = start_side();
  const residua::image_shape shape(4, 5);
  const operator_set set{mri_oracle::scattered({4, 5, 1}, 6, 2)};
  using float_cartesian = residua::cartesian_fft<float, test_side>;
  using maps = std::vector<complex<float>>;
  CHECK_REFUSED(float_nufft(residua::image_shape(4, 0), 5, side), "the image is 4 x 0 x 1");
  CHECK_REFUSED(float_nufft(residua::image_shape(std::size_t{1} << 32), 5, side), "each extent");
  CHECK_REFUSED(float_nufft(shape, reals{}, side), "no samples");
  CHECK_REFUSED(float_nufft(shape, std::numeric_limits<std::size_t>::max(), side), "too many");
  CHECK_REFUSED(float_nufft(shape, reals(4), side), "not 3 for each sample");
  for (const double accuracy : {1e-7, 0.5, double{NAN}})
    CHECK_REFUSED(float_nufft(shape, 5, side, {.accuracy = accuracy}), "the accuracy must be from");
  CHECK_REFUSED(float_cartesian(shape, reals(19), side), "the mask has 19 elements, not 20");
  CHECK_REFUSED(residua::sense(set.F, maps(30), side), "not one or more images of 4 x 5 x 1");
  CHECK_REFUSED(residua::sense(set.F, maps(), side), "not one or more images");
  CHECK_REFUSED(residua::sense(set.A, maps(20), side), "already has maps");
  CHECK_REFUSED(residua::circulant_preconditioner(set.normal, {.roughness = -1}, side), "not negative");
  CHECK_REFUSED(residua::circulant_preconditioner(set.normal, {.tikhonov = NAN}, side), "finite");
}

TEST_CASE("A bad trajectory or weight is named, and changes nothing") {
  const test_side side = start_side();
  operator_set set{mri_oracle::scattered({4, 5, 1}, 2, 1)};
  const auto before = set.results();
  CHECK_REFUSED(set.F.set_trajectory(reals{0, 0, 0, 0, NAN, 0}, side), "ky is NaN at sample 1");
  CHECK_REFUSED(set.F.set_trajectory(reals{-3.3F, 0, 0, 0, 0, 0}, side),
                "out of range: kx is -3.3 at sample 0");
  CHECK_REFUSED(set.F.set_trajectory(reals{0, 0, 0, 0, 0, 1}, side), "out of range: kz is 1");
  CHECK_REFUSED(set.F.set_trajectory(reals(9), side), "9 elements, not 6");
  CHECK_REFUSED(set.normal.set_weights(reals{1, -1}, side), "sample 1 is negative");
  CHECK_REFUSED(set.normal.set_weights(reals{INFINITY, 1}, side), "sample 0 is Inf");
  CHECK_REFUSED(set.normal.set_weights(reals(3), side), "3 elements, not 2");
  CHECK((set.results() == before));
}

TEST_CASE("What an enqueued set-up cannot refuse gives NaN") {
  operator_set set{mri_oracle::scattered({4, 5, 1}, 2, 1)};
  const reals weights{1, -1};
  set.normal.set_weights_async(weights, start_side());
  CHECK(std::isnan(applied(set.normal, set.x)[0].real()));

  const reals trajectory{0, 0, 0, 0, GENERATE(3.8F, -1e30F, NAN), 0};
  set.F.set_trajectory_async(trajectory, start_side());
  CHECK(std::isfinite(applied(set.A, set.x)[0].real()));
  CHECK(std::isnan(applied(set.A, set.x)[1].real()));
  CHECK(std::isnan(adjoint_applied(set.A, set.y)[0].real()));
}

}  // namespace mri_test
