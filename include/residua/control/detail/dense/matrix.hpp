// What the algorithms ask of a processor. They are written once, against a *group* of threads that shares a
// member, and its *teams*, each of which works on dense blocks. On the CPU both are one thread.
//
// Every call below is made by all the threads of its group or team. Unless marked *, it ends on their
// barrier.
//
//   Group::storage                 grain, the multiple that sizes are padded to, and index(i, j, pitch)
//   Group::states, Group::inputs   the padded sizes, or 0 where they are known only at run time
//   group.where()                  * the member's `placement`
//   group.with_fixed_sizes(f)      * f(group), with a group that knows the sizes, if there is one
//   group.scratch_of(s)            * which of the group's scratches the team of segment s has
//
//   group.for_each(count, f)                   f(i)
//   group.for_each(knots, width, f)            f(k, i)
//   group.for_each_knot(count, f)              f(team, k), side by side
//   group.for_each_segment(count, f)           f(team, s), side by side, on the largest teams possible
//   group.fill_knots(count, A, step, f)        * A(i, j) = f(k, i, j), where each knot's A lies a step after
//                                              the last. Returns the first knot in which the thread met a
//                                              NaN or Inf, or `count`. f may be called more than once.
//   group.for_each_record(all, count, f)       f(record), for those given to put_record(all, i, record)
//   group.sum_columns(knots, width, term, f)   f(i, the sum of the tallies term(k, i))
//   group.combine(tally)                       the sum of all the threads' tallies, by their operator+
//
//   team.for_each(count, f)           f(i)
//   team.for_each(rows, columns, f)   f(i, j)
//   team.fill(A, f)                   A(i, j) = f(i, j), which may be called more than once
//   team.for_joins()                  * the same threads, for knots with as many inputs as states
//   team.in_turn(count, f)            f(team, i) in order, each of which makes one `riccati_step`
//
//   team.multiply(product)                          a `product`
//   team.multiply(y, start, sign, A, x)             y = start + sign A x, where A may be `transposed`
//   team.fetch(A)                                   * that A, on its way to the team; see `small_team`
//   team.recur<Transposed>(chain)                   a `chain`, in a segment
//   team.invert_factor(Z, Zt, A, pivots, scratch)   Z = G^-T and Zt = G^-1, where A = G G'
//
// A null `start` is zero, and `start` may be y, but x may not. Only the lower triangle of the A to be
// factored counts, and past `pivots` rows it is the identity. A pivot that fails leaves NaN or Inf on the
// diagonal of Z. `scratch` holds a copy of A, and one block of the grain's size.
#pragma once

#include <cstddef>

#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// Its sizes, and the corners of its blocks, are multiples of the grain.
template <class Storage>
struct matrix {
  double* data = nullptr;
  int rows = 0;
  int columns = 0;
  int pitch = 0;

  static RESIDUA_HOST_DEVICE matrix in(double* memory, int height, int width) {
    return {memory, height, width, Storage::pitch(height, width)};
  }

  RESIDUA_HOST_DEVICE double& operator()(int i, int j) const { return data[Storage::index(i, j, pitch)]; }
  [[nodiscard]] RESIDUA_HOST_DEVICE matrix block(int i, int j, int height, int width) const {
    return {&(*this)(i, j), height, width, pitch};
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE matrix shifted(std::ptrdiff_t elements) const {
    return {data + elements, rows, columns, pitch};
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE double* end() const { return data + rows * columns; }
};

// A', as it is multiplied by a vector.
template <class Storage>
struct transpose {
  matrix<Storage> of;
};
template <class Storage>
RESIDUA_HOST_DEVICE transpose<Storage> transposed(const matrix<Storage>& A) {
  return {A};
}

// Both halves are stored, and a team may read either.
template <class Storage>
struct symmetric_matrix : matrix<Storage> {};
template <class Storage>
RESIDUA_HOST_DEVICE symmetric_matrix<Storage> symmetric(const matrix<Storage>& A) {
  return {A};
}

enum class part : int {
  all,
  lower,      // What lies above the diagonal is neither read from `start` nor of use afterwards.
  symmetric,  // The lower triangle, mirrored.
};

// to = start + diag(diagonal) + sign A B'. Both of the first two may be absent, and `start` may be `to`.
template <class Storage>
struct product {
  matrix<Storage> to;
  matrix<Storage> start;
  double sign;
  matrix<Storage> A;
  matrix<Storage> B;
  detail::part part = detail::part::all;
  const double* diagonal = nullptr;
};

// The recurrence  to(i) = start(i) + A(i) to(i - 1),  or with A(i)', from to(-1) = x. Each link's vectors and
// matrix lie a step after those before. A has the states' size.
template <class Storage>
struct chain {
  int links;
  const double* x;
  double* to;
  const double* start;
  int vector_step;
  matrix<Storage> A;
  int matrix_step;
  double* scratch;  // The team's. Two vectors of it are overwritten.

  [[nodiscard]] RESIDUA_HOST_DEVICE chain from(int link) const {
    chain rest = *this;
    rest.links -= link;
    rest.to += link * vector_step;
    rest.start += link * vector_step;
    rest.A = A.shifted(std::ptrdiff_t{link} * matrix_step);
    if (link > 0) rest.x = rest.to - vector_step;
    return rest;
  }
};

}  // namespace residua::control::detail
