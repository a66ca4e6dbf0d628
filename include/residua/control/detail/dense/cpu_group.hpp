// One thread of the CPU, as both the group and the team of matrix.hpp.
#pragma once

#include <residua/control/detail/dense/cpu_kernels.hpp>
#include <residua/control/detail/dense/matrix.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// Its members are marked for both sides only because the algorithms that call them are.
struct cpu_team {
  const cpu_kernels* kernels;

  template <class Visit>
  static RESIDUA_HOST_DEVICE void for_each(int count, Visit visit) {
    for (int i = 0; i < count; ++i) visit(i);
  }
  template <class Visit>
  static RESIDUA_HOST_DEVICE void for_each(int rows, int columns, Visit visit) {
    for (int j = 0; j < columns; ++j) {
      for (int i = 0; i < rows; ++i) visit(i, j);
    }
  }
  RESIDUA_HOST_DEVICE void multiply(const product<by_columns>& p) const { kernels->multiply_matrices(&p); }
  RESIDUA_HOST_DEVICE void multiply(double* y, const double* start, double sign, const cpu_matrix& A,
                                    const double* x) const {
    kernels->multiply(y, start, sign, A.data, A.rows, A.columns, A.pitch, x);
  }
  RESIDUA_HOST_DEVICE void multiply_transposed(double* y, const double* start, double sign,
                                               const cpu_matrix& A, const double* x) const {
    kernels->multiply_transposed(y, start, sign, A.data, A.rows, A.columns, A.pitch, x);
  }
  RESIDUA_HOST_DEVICE void invert_factor(const cpu_matrix& Z, const cpu_matrix& Zt, const cpu_matrix& A,
                                         double* scratch) const {
    kernels->invert_factor(&Z, &Zt, &A, scratch);
  }
};

struct cpu_group {
  using storage = by_columns;

  cpu_team thread;

  template <class Visit>
  static RESIDUA_HOST_DEVICE void for_each(int count, Visit visit) {
    cpu_team::for_each(count, visit);
  }
  template <class Visit>
  static RESIDUA_HOST_DEVICE void for_each(int knots, int width, Visit visit) {
    for (int k = 0; k < knots; ++k) {
      for (int i = 0; i < width; ++i) visit(k, i);
    }
  }
  template <class Visit>
  RESIDUA_HOST_DEVICE void for_each_knot(int count, Visit visit) const {
    for (int k = 0; k < count; ++k) visit(thread, k);
  }
  template <class Visit>
  RESIDUA_HOST_DEVICE void for_each_segment(int count, Visit visit) const {
    for_each_knot(count, visit);
  }
  template <class Tally>
  static RESIDUA_HOST_DEVICE Tally combine(const Tally& tally) {
    return tally;
  }
};

}  // namespace residua::control::detail
