// The steps that form a preconditioner, over a range of knots. With S = L + D + R in blocks:
//
//   block Jacobi      Pinv = D^-1
//   symmetric stair   Pinv = D^-1 - D^-1 (L + R) D^-1
//
// Bu and Plancher, "Symmetric stair preconditioning of linear systems for parallel trajectory optimization",
// arXiv:2309.06427 (2023).
//
// A thread takes a column, and Pinv's own L slots serve as scratch.
#pragma once

#include <cmath>

#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/interfaces.hpp>
#include <residua/block/detail/system.hpp>
#include <residua/core/annotations.hpp>

namespace residua::block::detail {

// Calls work(offset of the knot's strip, knot, column) for each column of a block, at each knot.
RESIDUA_CALLS_EITHER_SIDE
template <class Group, class Work>
RESIDUA_HOST_DEVICE void for_each_column(Group group, extent size, knot_range range, Work work) {
  static_assert(is_group<Group>, "the group lacks a member that is_group lists");
  const int n = size.state_size;
  RESIDUA_UNROLL_BY(1)
  for (int item = group.with_opaque_rank().rank; item < range.count * n; item += group.size) {
    const int knot = range.first + item / n;
    work(knot * n * size.strip_width(), knot, item % n);
  }
}

// One column of a symmetric Gauss-Jordan step on pivot p, times `sign`. All the steps turn D into -D^-1.
//   a_pp -> -1 / a_pp,   a_ip and a_pi -> a_ip / a_pp,   a_ij -> a_ij - a_ip a_jp / a_pp.
// Splitting 1 / a_pp between the two factors keeps the block exactly symmetric and their product in range.
// A zero pivot counts as 1, so the preconditioner stays regular and the solve reports on S itself.
template <class T>
RESIDUA_HOST_DEVICE void gauss_jordan_column(T* __restrict__ to, const T* __restrict__ from, extent size,
                                             int p, int j, T sign) {
  const int pitch = size.strip_width();
  const T pivot = from[p * pitch + p] == 0 ? 1 : from[p * pitch + p];
  const T inverse = 1 / pivot;
  const T root = inverse_root(std::fabs(pivot));
  const T across = from[j * pitch + p];
  const T multiplier = across * std::copysign(root, pivot);
  RESIDUA_UNROLL_BY(4)
  for (int i = 0; i < size.state_size; ++i) {
    const T down = from[i * pitch + p];
    const T updated = from[i * pitch + j] - (down * root) * multiplier;
    to[i * pitch + j] = sign * (j == p ? down * inverse : updated);
  }
  to[p * pitch + j] = sign * (j == p ? -inverse : across * inverse);
}

// Pinv's D = D^-1, without pivoting, as D is definite. Ends on a barrier.
RESIDUA_CALLS_EITHER_SIDE
template <class Group, class T>
RESIDUA_HOST_DEVICE void invert_diagonal_in_memory(Group group, T* Pinv, const T* S, extent size,
                                                   knot_range range) {
  const int n = size.state_size;
  const T* from = S + n;
  RESIDUA_UNROLL_BY(1)
  for (int p = 0; p < n; ++p) {
    T* to = Pinv + ((n - 1 - p) % 2 == 0 ? n : 0);  // Alternates between L and D, and ends in D.
    const T sign = p == n - 1 ? -1 : 1;
    for_each_column(group, size, range, [=](int strip, int, int j) {
      gauss_jordan_column(to + strip, from + strip, size, p, j, sign);
    });
    group.sync();
    from = to;
  }
}

// Pinv's L = R = 0, and with `unit_diagonal` its D = I.
template <class Group, class T>
RESIDUA_HOST_DEVICE void clear_couplings(Group group, T* Pinv, extent size, knot_range range,
                                         bool unit_diagonal = false) {
  const int n = size.state_size;
  for_each_column(group, size, range, [=](int strip, int, int j) {
    for (int i = 0; i < n; ++i) {
      T* left = Pinv + strip + i * size.strip_width() + j;
      left[0] = left[2 * n] = 0;
      if (unit_diagonal) left[n] = i == j ? 1 : 0;
    }
  });
}

// Column j of to = sign * A B, for blocks within strips. B's column is held in registers, unless `PaddedN`
// is 0.
template <int PaddedN, class T>
RESIDUA_HOST_DEVICE void multiply_column(T* __restrict__ to, const T* __restrict__ A, const T* __restrict__ B,
                                         extent size, int j, T sign) {
  const int n = size.state_size;
  const int pitch = size.strip_width();
  if constexpr (PaddedN > 0) {
    T column[PaddedN];
    RESIDUA_UNROLL
    for (int c = 0; c < PaddedN; ++c) column[c] = c < n ? B[c * pitch + j] : 0;
    // A row's loads wait for memory, so several rows are under way at once, and none waits on a test of n.
    RESIDUA_UNROLL_BY(4)
    for (int i = 0; i < n; ++i) {
      T sum = 0;
      RESIDUA_UNROLL
      for (int c = 0; c < PaddedN; ++c) sum += A[i * pitch + min_of(c, n - 1)] * column[c];
      to[i * pitch + j] = sign * sum;
    }
  } else {
    RESIDUA_UNROLL_BY(1)
    for (int i = 0; i < n; ++i) {
      T sum = 0;
      RESIDUA_UNROLL_BY(8)
      for (int c = 0; c < n; ++c) sum += A[i * pitch + c] * B[c * pitch + j];
      to[i * pitch + j] = sign * sum;
    }
  }
}

// With the inverses in place, Pinv's R(k) = -D(k)^-1 R(k) D(k+1)^-1, and L(k+1) is its exact transpose. The
// last knot, which has no successor, zeroes the two unused corners instead.
RESIDUA_CALLS_EITHER_SIDE
template <int PaddedN, class Group, class T>
RESIDUA_HOST_DEVICE void couple_neighbours(Group group, T* Pinv, const T* S, extent size, knot_range range) {
  const int n = size.state_size;
  const int pitch = size.strip_width();
  for_each_column(group, size, range, [=](int strip, int knot, int j) {
    if (knot == size.knots - 1) return;
    T* next = Pinv + strip + n * pitch;
    multiply_column<PaddedN>(next, S + strip + 2 * n, next + n, size, j, T(1));
    multiply_column<PaddedN>(Pinv + strip + 2 * n, Pinv + strip + n, next, size, j, T(-1));
  });
  group.sync();
  for_each_column(group, size, range, [=](int strip, int knot, int j) {
    T* right = Pinv + strip + 2 * n;
    for (int i = 0; i < n; ++i) {
      if (knot == size.knots - 1) {
        right[i * pitch + j] = Pinv[i * pitch + j] = 0;
      } else {
        Pinv[strip + (n + i) * pitch + j] = right[j * pitch + i];
      }
    }
  });
}

}  // namespace residua::block::detail
