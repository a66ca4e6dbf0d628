// The dense kernels of the CPU, on matrices that are stored by columns. Each is compiled for every
// instruction set; see batched/detail/cpu/dense/instruction_set.hpp.
#pragma once

#include <algorithm>
#include <cmath>

#include <residua/batched/detail/cpu/dense/instruction_set.hpp>
#include <residua/batched/detail/cpu/dense/matrix_vector.hpp>
#include <residua/batched/detail/cpu/dense/simd.hpp>
#include <residua/control/detail/dense/matrix.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

struct by_columns {
  static constexpr int grain = 4;
  static RESIDUA_HOST_DEVICE constexpr int pitch(int rows, int /*columns*/) { return rows; }
  static RESIDUA_HOST_DEVICE constexpr int index(int i, int j, int pitch) { return i + j * pitch; }
};

using cpu_matrix = matrix<by_columns>;

// The widest register of a set that a multiple of the grain fills.
template <class Set>
using grain_register = batched::detail::simd<double, std::min(Set::bytes, by_columns::grain * 8)>;

// `Height` registers by four columns of a product, from that row and column.
template <class V, int Height>
RESIDUA_SIMD_INLINE void multiply_panel(const product<by_columns>& p, int row, int column) {
  constexpr int width = by_columns::grain;
  V sums[width][Height] = {};
  for (int k = 0; k < p.A.columns; ++k) {
    V down[Height];
    RESIDUA_SIMD_UNROLL
    for (int i = 0; i < Height; ++i) down[i] = V::load(&p.A(row, k) + i * V::lanes);
    const double* const across = &p.B(column, k);
    RESIDUA_SIMD_UNROLL
    for (int j = 0; j < width; ++j) {
      RESIDUA_SIMD_UNROLL
      for (int i = 0; i < Height; ++i) sums[j][i].add_product(down[i], across[j]);
    }
  }
  RESIDUA_SIMD_UNROLL
  for (int j = 0; j < width; ++j) {
    RESIDUA_SIMD_UNROLL
    for (int i = 0; i < Height; ++i) {
      V entry = p.start.data != nullptr ? V::load(&p.start(row, column + j) + i * V::lanes) : V{};
      entry.add_product(sums[j][i], p.sign);
      entry.store(&p.to(row, column + j) + i * V::lanes);
    }
  }
}

template <class Set>
RESIDUA_SIMD_INLINE void multiply_matrices(const product<by_columns>* given) {
  using V = typename Set::doubles;
  const product<by_columns> p = *given;
  for (int column = 0; column < p.to.columns; column += by_columns::grain) {
    int row = p.part == part::all ? 0 : column;
    // Three registers' sums fill the 16 that AVX2 has, and those of a single one wait for each other.
    for (; p.to.rows - row >= 3 * V::lanes && (p.to.rows - row) / V::lanes != 4; row += 3 * V::lanes)
      multiply_panel<V, 3>(p, row, column);
    for (; row + 2 * V::lanes <= p.to.rows; row += 2 * V::lanes) multiply_panel<V, 2>(p, row, column);
    if (row + V::lanes <= p.to.rows) {
      multiply_panel<V, 1>(p, row, column);
      row += V::lanes;
    }
    if constexpr (V::lanes > by_columns::grain) {
      if (row < p.to.rows) multiply_panel<grain_register<Set>, 1>(p, row, column);
    }
  }
  for (int i = 0; p.diagonal != nullptr && i < p.to.rows; ++i) p.to(i, i) += p.diagonal[i];
  for (int j = 0; p.part == part::symmetric && j < p.to.columns; ++j) {
    for (int i = j + 1; i < p.to.rows; ++i) p.to(j, i) = p.to(i, j);
  }
}

// `Height` registers of A x, from that row. Alternate columns go to sums of their own, to shorten the chains.
template <class V, int Height>
RESIDUA_SIMD_INLINE void multiply_rows(double* y, const double* start, double sign, const cpu_matrix& A,
                                       const double* x, int row) {
  V sums[2][Height] = {};
  for (int k = 0; k < A.columns; k += 2) {
    RESIDUA_SIMD_UNROLL
    for (int i = 0; i < 2 * Height; ++i)
      sums[i % 2][i / 2].add_product(V::load(&A(row, k + i % 2) + i / 2 * V::lanes), x[k + i % 2]);
  }
  RESIDUA_SIMD_UNROLL
  for (int i = 0; i < Height; ++i) {
    V entry = start != nullptr ? V::load(start + row + i * V::lanes) : V{};
    entry.add_product(sums[0][i] + sums[1][i], sign);
    entry.store(y + row + i * V::lanes);
  }
}

// The matrix comes in pieces, which travel in registers.
template <class Set, bool Transposed>
RESIDUA_SIMD_INLINE void multiply_vector(double* y, const double* start, double sign, double* entries,
                                         int rows, int columns, int pitch, const double* x) {
  using V = grain_register<Set>;
  const cpu_matrix A{entries, rows, columns, pitch};
  if constexpr (Transposed) {
    // The batched solver's kernel takes a matrix by rows, so to it this one is the transpose.
    for (int j = 0; j < columns; j += V::lanes) {
      V entry = start != nullptr ? V::load(start + j) : V{};
      entry.add_product(batched::detail::rows_times<V, double>({&A(0, j), pitch}, x, rows), sign);
      entry.store(y + j);
    }
  } else {
    int row = 0;
    using wide = typename Set::doubles;
    if constexpr (wide::lanes > V::lanes) {
      for (; row + 4 * wide::lanes <= rows; row += 4 * wide::lanes)
        multiply_rows<wide, 4>(y, start, sign, A, x, row);
    }
    for (; row + 4 * V::lanes <= rows; row += 4 * V::lanes) multiply_rows<V, 4>(y, start, sign, A, x, row);
    const int left = (rows - row) / V::lanes;
    if (left == 3) multiply_rows<V, 3>(y, start, sign, A, x, row);
    if (left == 2) multiply_rows<V, 2>(y, start, sign, A, x, row);
    if (left == 1) multiply_rows<V, 1>(y, start, sign, A, x, row);
  }
}

// Left-looking Cholesky on [A; I], which becomes [G; G^-T].
template <class Set>
RESIDUA_SIMD_INLINE void invert_factor(const cpu_matrix* to_Z, const cpu_matrix* to_Zt,
                                       const cpu_matrix* of_A, double* scratch) {
  using V = grain_register<Set>;
  const cpu_matrix Z = *to_Z, Zt = *to_Zt, A = *of_A;
  const int size = A.rows;
  const cpu_matrix G = cpu_matrix::in(scratch, size, size);
  for (int p = 0; p < size; ++p) {
    double pivot = A(p, p);
    for (int k = 0; k < p; ++k) pivot -= G(p, k) * G(p, k);
    const double root = pivot > 0 && std::isfinite(pivot) ? 1 / std::sqrt(pivot) : NAN;
    for (int i = 0; i < size; i += V::lanes) {
      V z{};
      for (int k = i; k < p; ++k) z.subtract_product(V::load(&Z(i, k)), G(p, k));
      (z * root).store(&Z(i, p));
      if (i + V::lanes <= p) continue;
      V g = V::load(&A(i, p));
      for (int k = 0; k < p; ++k) g.subtract_product(V::load(&G(i, k)), G(p, k));
      (g * root).store(&G(i, p));
    }
    Z(p, p) = root;
  }
  for (int j = 0; j < size; ++j) {
    for (int i = 0; i < size; ++i) Zt(i, j) = Z(j, i);
  }
}

// Those of one instruction set. The algorithms call through the table, so they compile once.
struct cpu_kernels {
  using vector_kernel = void (*)(double*, const double*, double, double*, int, int, int, const double*);

  void (*multiply_matrices)(const product<by_columns>*);
  vector_kernel multiply;
  vector_kernel multiply_transposed;
  void (*invert_factor)(const cpu_matrix*, const cpu_matrix*, const cpu_matrix*, double*);

  static cpu_kernels of(batched::detail::instruction_set set) {
    return batched::detail::with_instruction_set(set, []<class Set>(Set /*set*/) {
      cpu_kernels kernels{};
      batched::detail::bind_kernel<detail::multiply_matrices<Set>>(Set{}, kernels.multiply_matrices);
      batched::detail::bind_kernel<multiply_vector<Set, false>>(Set{}, kernels.multiply);
      batched::detail::bind_kernel<multiply_vector<Set, true>>(Set{}, kernels.multiply_transposed);
      batched::detail::bind_kernel<detail::invert_factor<Set>>(Set{}, kernels.invert_factor);
      return kernels;
    });
  }
};

}  // namespace residua::control::detail
