// One thread of the CPU, as both the group and the team of matrix.hpp.
#pragma once

#include <cstddef>

#include <residua/control/detail/dense/cpu_kernels.hpp>
#include <residua/control/detail/dense/matrix.hpp>
#include <residua/control/detail/layout.hpp>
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
  template <class Entry>
  static RESIDUA_HOST_DEVICE void fill(const cpu_matrix& to, Entry entry) {
    for_each(to.rows, to.columns, [&](int i, int j) { to(i, j) = entry(i, j); });
  }
  template <class Operand>
  static RESIDUA_HOST_DEVICE Operand fetch(const Operand& A) {
    return A;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE cpu_team for_joins() const { return *this; }
  template <class Visit>
  RESIDUA_HOST_DEVICE void in_turn(int count, Visit visit) const {
    for (int index = 0; index < count; ++index) visit(*this, index);
  }

  RESIDUA_HOST_DEVICE void multiply(const product<by_columns>& p) const { kernels->multiply_matrices(&p); }
  RESIDUA_HOST_DEVICE void multiply(double* y, const double* start, double sign, const cpu_matrix& A,
                                    const double* x) const {
    kernels->multiply(y, start, sign, A.data, A.rows, A.columns, A.pitch, x);
  }
  RESIDUA_HOST_DEVICE void multiply(double* y, const double* start, double sign,
                                    const transpose<by_columns>& A, const double* x) const {
    kernels->multiply_transposed(y, start, sign, A.of.data, A.of.rows, A.of.columns, A.of.pitch, x);
  }
  template <bool Transposed>
  RESIDUA_HOST_DEVICE void recur(const chain<by_columns>& own) const {
    const cpu_kernels::vector_kernel kernel = Transposed ? kernels->multiply_transposed : kernels->multiply;
    for (int link = 0; link < own.links; ++link) {
      const chain<by_columns> rest = own.from(link);
      kernel(rest.to, rest.start, 1, rest.A.data, rest.A.rows, rest.A.columns, rest.A.pitch, rest.x);
    }
  }
  RESIDUA_HOST_DEVICE void invert_factor(const cpu_matrix& Z, const cpu_matrix& Zt, const cpu_matrix& A,
                                         int /*pivots*/, double* scratch) const {
    kernels->invert_factor(&Z, &Zt, &A, scratch);
  }
};

struct cpu_group {
  using storage = by_columns;
  static constexpr int states = 0;
  static constexpr int inputs = 0;

  cpu_team thread;
  placement member;

  [[nodiscard]] RESIDUA_HOST_DEVICE const placement& where() const { return member; }
  template <class Work>
  RESIDUA_HOST_DEVICE void with_fixed_sizes(Work work) const {
    work(*this);
  }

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
  template <class Term, class Finish>
  static RESIDUA_HOST_DEVICE void sum_columns(int knots, int width, Term term, Finish finish) {
    for (int i = 0; i < width; ++i) {
      decltype(term(0, 0)) sum{};
      for (int k = 0; k < knots; ++k) sum = sum + term(k, i);
      finish(i, sum);
    }
  }
  template <class Entry>
  static RESIDUA_HOST_DEVICE int fill_knots(int count, const cpu_matrix& first, int step, Entry entry) {
    int first_fault = count;
    for (int k = 0; k < count; ++k) {
      bool all_finite = true;
      cpu_team::fill(first.shifted(std::ptrdiff_t{k} * step), [&](int i, int j) {
        const double value = entry(k, i, j);
        all_finite &= is_finite(value);
        return value;
      });
      if (!all_finite) first_fault = min_of(first_fault, k);
    }
    return first_fault;
  }
  template <class Record, class Visit>
  static RESIDUA_HOST_DEVICE void for_each_record(Record* all, int count, Visit visit) {
    for (int index = 0; index < count; ++index) visit(all[index]);
  }
  template <class Record>
  static RESIDUA_HOST_DEVICE void put_record(Record* all, int index, const Record& own) {
    all[index] = own;
  }
  template <class Visit>
  RESIDUA_HOST_DEVICE void for_each_knot(int count, Visit visit) const {
    for (int k = 0; k < count; ++k) visit(thread, k);
  }
  template <class Visit>
  RESIDUA_HOST_DEVICE void for_each_segment(int count, Visit visit) const {
    for_each_knot(count, visit);
  }
  static RESIDUA_HOST_DEVICE int scratch_of(int /*segment*/) { return 0; }
  template <class Tally>
  static RESIDUA_HOST_DEVICE Tally combine(const Tally& tally) {
    return tally;
  }
};

}  // namespace residua::control::detail
