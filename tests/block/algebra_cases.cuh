// bdmv, the preconditioners, and moving single blocks.
#pragma once

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <limits>
#include <numeric>

#include "block/harness.cuh"

namespace algebra_cases {

using residua::block::orientation;
using residua::block::slot;
using tridiag::relative_error;
using tridiag::values;

template <class T>
values widened(const std::vector<T>& narrow) {
  return {narrow.begin(), narrow.end()};
}

// y1 = y2 = S v, and then y3 = S y1, which needs the first call's barrier.
template <class T, int n, int knots>
struct product_kernel {
  T *y1, *y2, *y3;
  const T *S, *v;

  __device__ void operator()(std::byte* /*shared*/) const {
    residua::bdmv<T, knots, n>(y1, y2, S, v);
    residua::bdmv<T, knots, n, false>(y3, S, y1);
  }

  static void check(dim3 block) {
    CAPTURE(n, knots, block.x, block.y, block.z);
    tridiag::problem system = with_corners(tridiag::random_problem(n, knots, 1), NAN);
    system.S[n] += 1;  // Neither symmetry nor definiteness is needed.
    system.S[2 * n - 1] = -3;
    system.S = tridiag::scaled(system.S, 1);
    const device_array<T> strips(system.S);
    const device_array<T> factor(harness::padded(system.b, n, NAN));
    device_array<T> once(factor.size(), 7);
    device_array<T> copy(factor.size(), 7);
    device_array<T> twice(factor.size(), 7);
    harness::launch(block, 0,
                    product_kernel{once.data(), copy.data(), twice.data(), strips.data(), factor.data()});

    const values first = widened(harness::unpadded(once.read(), n, 7));
    const double tolerance = 4 * std::numeric_limits<T>::epsilon();
    CHECK(relative_error(first, product(system, system.b)) < tolerance);
    CHECK(relative_error(widened(harness::unpadded(twice.read(), n, 7)), product(system, first)) < tolerance);
    CHECK(copy.read() == once.read());
  }
};

TEMPLATE_TEST_CASE("bdmv matches the dense product", "", float, double) {
  const dim3 block = GENERATE(from_range(harness::block_shapes()));
  product_kernel<TestType, 1, 1>::check(block);
  product_kernel<TestType, 5, 21>::check(block);
  product_kernel<TestType, 14, 9>::check(block);
  product_kernel<TestType, 64, 3>::check(block);
}

// Forms the stair in shared memory and copies it out, and block Jacobi in global memory.
template <class T, int n, int knots>
struct preconditioner_kernel {
  static constexpr std::size_t size = residua::block::strips_size<n, knots>;
  T *stair, *jacobi;
  const T* S;

  __device__ void operator()(std::byte* shared) const {
    T* formed = reinterpret_cast<T*>(shared);
    residua::block::form_symmetric_stair<T, n, knots>(formed, S);
    for (std::size_t i = harness::rank(); i < size; i += harness::count(blockDim)) stair[i] = formed[i];
    residua::block::form_block_jacobi<T, n, knots, false>(jacobi, S);
  }

  static void check(dim3 block, double scale) {
    CAPTURE(n, knots, block.x, block.y, block.z, scale);
    tridiag::problem system = with_corners(tridiag::random_problem(n, knots, 2), NAN);
    system.S = tridiag::scaled<T>(system.S, scale);
    const device_array<T> strips(system.S);
    device_array<T> stair_out(size, NAN);
    device_array<T> jacobi_out(size, NAN);
    harness::launch(block, size * sizeof(T),
                    preconditioner_kernel{stair_out.data(), jacobi_out.data(), strips.data()});

    const double tolerance = 20 * std::numeric_limits<T>::epsilon();
    CHECK(relative_error(widened(jacobi_out.read()), block_jacobi(system)) < tolerance);
    const values found = widened(stair_out.read());
    CHECK(relative_error(found, symmetric_stair(system)) < tolerance);

    // CG needs a symmetric Pinv. Column c of a row's strip is column (knot - 1) n + c of the matrix.
    const auto entry = [&](int i, int j) { return found[i * 3 * n + j - (i / n - 1) * n]; };
    int unsymmetric = 0;
    for (int row = 0; row < n * knots; ++row) {
      for (int column = std::max(row / n - 1, 0) * n; column < row; ++column) {
        unsymmetric += entry(row, column) == entry(column, row) ? 0 : 1;
      }
    }
    CHECK(unsymmetric == 0);
  }
};

TEMPLATE_TEST_CASE("the preconditioners match their dense formulas, and are exactly symmetric", "", float,
                   double) {
  const dim3 block = GENERATE(from_range(harness::block_shapes()));
  preconditioner_kernel<TestType, 1, 1>::check(block, 1);
  preconditioner_kernel<TestType, 14, 9>::check(block, 1);
  preconditioner_kernel<TestType, 33, 2>::check(block, 1);
  for (const double scale : {1.0, -1.0, 1e-25, 1e25})
    preconditioner_kernel<TestType, 3, 25>::check(block, scale);
}

// Stores a block as R of knot 0 and, transposed and scaled, as L of knot 1; then loads that L both ways.
struct block_kernel {
  static constexpr int n = 3;
  float *strips, *as_is, *transposed;
  const float* dense;

  __device__ void operator()(std::byte* /*shared*/) const {
    residua::block::store_block<float, n, false>(strips, 0, slot::right, dense);
    residua::block::store_block<float, n, false>(strips, 1, slot::diagonal, dense, orientation::as_is, 10);
    residua::block::store_block<float, n>(strips, 1, slot::left, dense, orientation::transposed, -1);
    residua::block::load_block<float, n, false>(as_is, strips, 1, slot::left);
    residua::block::load_block<float, n>(transposed, strips, 1, slot::left, orientation::transposed, -2);
  }
};

TEST_CASE("single blocks move in and out of strips, transposed and scaled") {
  const dim3 block = GENERATE(as<dim3>{}, 1, 4, 64, dim3(2, 2, 2));
  const device_array<float> dense(values{1, 2, 3, 4, 5, 6, 7, 8, 9});
  device_array<float> strips(residua::block::strips_size<3, 2>);
  device_array<float> as_is(9);
  device_array<float> transposed(9);
  harness::launch(block, 0, block_kernel{strips.data(), as_is.data(), transposed.data(), dense.data()});
  // clang-format off
  CHECK(widened(strips.read()) == values{ 0,  0,  0,    0,  0,  0,   1, 2, 3,
                                          0,  0,  0,    0,  0,  0,   4, 5, 6,
                                          0,  0,  0,    0,  0,  0,   7, 8, 9,
                                         -1, -4, -7,   10, 20, 30,   0, 0, 0,
                                         -2, -5, -8,   40, 50, 60,   0, 0, 0,
                                         -3, -6, -9,   70, 80, 90,   0, 0, 0});
  // clang-format on
  CHECK(widened(as_is.read()) == values{-1, -4, -7, -2, -5, -8, -3, -6, -9});
  CHECK(widened(transposed.read()) == values{2, 4, 6, 8, 10, 12, 14, 16, 18});
}

}  // namespace algebra_cases
