// The one operation of which a cycle consists, and how the host runs it. step_runner.cuh has the kernels.
#pragma once

#include <cstddef>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/product_sums.hpp>
#include <residua/core/detail/vec.hpp>
#include <residua/runtime/gate.hpp>
#include <residua/sparse/detail/csr_rows.hpp>

namespace residua::detail::amg {

template <class T, class Index>
using rows_of = csr_rows<T, Index, working_sum<T>>;

/// y = base + factor W (b - M x). A null `base` or `b` is zero, and null `weights` are ones.
template <class T, class Index>
struct step {
  rows_of<T, Index> M;
  const T* x = nullptr;  ///< If null, both x and the base are `first_factor` W b, a step from zero.
  T* y = nullptr;        ///< It may be the base, but not x.
  const T* base = nullptr;
  const T* b = nullptr;
  const real_t<T>* weights = nullptr;
  real_t<T> factor = -1;
  real_t<T> first_factor = 0;
};

/// A step as a product takes it: `[j]` is x, and `(i, sum)` finishes a row.
template <class T, class Index, bool FromZero>
struct step_operands {
  const step<T, Index>& s;

  RESIDUA_HOST_DEVICE T operator[](std::size_t j) const {
    if constexpr (FromZero) {
      return s.first_factor * s.weights[j] * load_one(s.b + j);
    } else {
      return load_one(s.x + j);
    }
  }

  RESIDUA_HOST_DEVICE void operator()(std::size_t i, T sum) const {
    T y = (s.weights ? s.factor * s.weights[i] : s.factor) * (s.b ? load_one(s.b + i) - sum : -sum);
    if constexpr (FromZero) {
      y += (*this)[i];
    } else if (s.base) {
      y += load_one(s.base + i);
    }
    store_one(s.y + i, y);
  }
};

template <bool FromZero, class T, class Index>
void run_rows(const step<T, Index>& given) {
  constexpr std::size_t chunk = 256;
  const std::size_t rows = given.M.matrix.rows;
#ifdef _OPENMP
#pragma omp parallel for schedule(static) if (given.M.matrix.offsets[rows] >= 32768)
#endif
  for (std::size_t first = 0; first < rows; first += chunk) {
    const step<T, Index> s = given;  // No store can alias a local, so it stays in registers.
    const step_operands<T, Index, FromZero> operands{s};
    for (std::size_t i = first; i < min_of(rows, first + chunk); ++i) operands(i, s.M.row(i, operands));
  }
}

/// Runs steps on the host. step_runner.cuh specialises it for a stream, and can also fuse them.
template <class T, class Index, class Side>
struct step_runner {
  static constexpr bool fuses = false;

  static void run(const step<T, Index>& s, Side /*side*/, gate /*open*/) {
    s.x ? run_rows<false>(s) : run_rows<true>(s);
  }
};

}  // namespace residua::detail::amg
