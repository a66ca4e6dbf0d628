// What the algorithms ask of a processor. They are written once, against a *group* of threads that shares a
// member, and its *teams*, each of which works on dense blocks. On the CPU both are one thread.
//
// Every call below is made by all the threads of its group or team, and ends on their barrier.
//
//   Group::storage                      grain, the multiple that sizes are padded to, and index(i, j, pitch)
//   group.for_each(count, f)            f(i)
//   group.for_each(knots, width, f)     f(k, i)
//   group.for_each_knot(count, f)       f(team, k), side by side on small teams
//   group.for_each_segment(count, f)    f(team, s), the same; a single segment gets the whole group
//   group.combine(tally)                the sum of all the threads' tallies, by their operator+
//
//   team.for_each(count, f)             f(i)
//   team.for_each(rows, columns, f)     f(i, j)
//   team.multiply(product)              a `product`
//
//   team.multiply(y, start, sign, A, x)              y = start + sign A x
//   team.multiply_transposed(y, start, sign, A, x)   y = start + sign A'x
//   team.invert_factor(Z, Zt, A, scratch)            Z = G^-T and Zt = G^-1, where A = G G'
//
// A null `start` is zero, and `start` may be y. Only the lower triangle of the A to be factored counts.
// A pivot that fails leaves NaN or Inf on the diagonal of Z. `scratch` holds a copy of A, and one block of
// the grain's size.
#pragma once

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
  [[nodiscard]] RESIDUA_HOST_DEVICE double* end() const { return data + rows * columns; }
};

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

}  // namespace residua::control::detail
