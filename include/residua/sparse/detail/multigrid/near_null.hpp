// The near-null vectors B, which coarse levels must reproduce. They follow each other in memory.
#pragma once

#include <cstddef>
#include <type_traits>

#include <residua/core/annotations.hpp>
#include <residua/sparse/detail/multigrid/smoother.hpp>

namespace residua::detail::amg {

/// The most near-null vectors, and so the most unknowns of a node.
inline constexpr unsigned max_block = 8;

template <class T>
struct magnitude_of {
  const T* values;

  RESIDUA_HOST_DEVICE double operator()(std::size_t i) const { return magnitude(values[i]); }
};

template <class T>
struct divide_by {
  real_t<T> divisor;
  T* values;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const { values[i] /= divisor; }
};

/// Scales each of the caller's vectors to a largest element of 1. Their units then neither weigh one against
/// another, nor overflow a sum of squares.
template <class T, class Side>
void normalise_vectors(const buffer<T>& B, std::size_t rows, const Side& side) {
  for (std::size_t first = 0; first < B.size(); first += rows) {
    const double largest = reduce(reduction::maximum, rows, magnitude_of<T>{B.data() + first}, side);
    for_each_index(side, rows, divide_by<T>{static_cast<real_t<T>>(largest), B.data() + first});
  }
}

/// An aggregate whose sum of mass |B|^2 overflowed would get no coarse unknown, and a level of those would
/// pass for a diagonal one. The sums are in double. A power of two changes nothing else.
template <class T, class Side>
void keep_norms_in_range(const buffer<T>& B, const buffer<real_t<T>>& masses, const Side& side) {
  if constexpr (std::is_same_v<real_t<T>, double>) {
    if (reduce(reduction::maximum, masses.size(), magnitude_of<double>{masses.data()}, side) > 0x1p900)
      for_each_index(side, B.size(), divide_by<T>{0x1p64, B.data()});
  }
}

/// |A v| / (|A| |v|) in row i for v = 1, less the same for v = scale, within one unknown of each node. Every
/// row has the same say, whatever its units.
template <class T, class Index>
struct vote_for_scales {
  matrix_view<const T, Index> A;
  std::size_t block;
  const real_t<T>* scales;

  RESIDUA_HOST_DEVICE double operator()(std::size_t i) const {
    T sums[2]{};
    real_t<T> sizes[2]{};
    for (std::size_t k = A.begin(i); k < A.end(i); ++k) {
      const std::size_t j = A.column(k);
      if (block > 1 && j % block != i % block) continue;
      const T entry = load_one(A.values + k);
      sums[0] += entry;
      sizes[0] += magnitude(entry);
      sums[1] += entry * scales[j];
      sizes[1] += magnitude(entry) * scales[j];
    }
    return magnitude(sums[0]) / sizes[0] - magnitude(sums[1]) / sizes[1];
  }
};

template <class T>
struct set_constants {
  std::size_t rows;
  std::size_t block;
  const real_t<T>* scales;  ///< Null for ones.
  T* B;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    for (std::size_t c = 0; c < block; ++c)
      B[c * rows + i] = i % block != c ? T{} : T(scales ? scales[i] : 1);
  }
};

/// For each unknown of a node, the vector that is constant in it. If the unknowns have been rescaled, the
/// constants of the matrix with a unit diagonal are nearer to null, and are taken instead.
template <class T, class Index, class Side>
buffer<T> constant_vectors(matrix_view<const T, Index> A, std::size_t rows, std::size_t block,
                           const real_t<T>* scales, const Side& side) {
  const bool rescaled = reduce(reduction::sum, rows, vote_for_scales<T, Index>{A, block, scales}, side) > 0;
  buffer<T> B(rows * block, side);
  for_each_index(side, rows, set_constants<T>{rows, block, rescaled ? scales : nullptr, B.data()});
  return B;
}

/// Smooths B against A B = 0, which fits it to the boundary conditions, and leaves a null vector as it is.
template <class T, class Index, class Side>
void relax_vectors(matrix_view<const T, Index> A, std::size_t rows, const real_t<T>* weights,
                   const buffer<T>& B, const Side& side) {
  const buffer<T> other(B.size(), side);
  relax_row<T, Index> there{A, rows, B.size() / rows, weights, 1, real_t<T>{4} / 3, B.data(), other.data()};
  relax_row<T, Index> back = there;
  back.from = other.data();
  back.to = B.data();
  for (int pair = 0; pair < 2; ++pair) {
    for_each_index(side, rows, there);
    for_each_index(side, rows, back);
  }
}

}  // namespace residua::detail::amg
