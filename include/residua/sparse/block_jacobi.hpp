// The inverses of the diagonal blocks of a CSR matrix, as a preconditioner.
#pragma once

#include <cstddef>
#include <cuda/std/complex>
#include <string>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>
#include <residua/runtime/detail/require_square.hpp>
#include <residua/sparse/csr_operator.hpp>
#include <residua/sparse/jacobi.hpp>

namespace residua {
namespace detail {

/// Entry k of row i of its block is at `k * rows + i`, so that neighbouring rows load together.
template <class T>
struct block_diagonal_rows {
  T* entries;
  std::size_t rows;
  unsigned block_size;

  [[nodiscard]] RESIDUA_HOST_DEVICE unsigned order_from(std::size_t first) const {
    return static_cast<unsigned>(min_of<std::size_t>(block_size, rows - first));
  }

  template <class X>
  [[nodiscard]] RESIDUA_HOST_DEVICE T row(std::size_t i, const X& x) const {
    const std::size_t first = i - i % block_size;
    T sum{};
    for (unsigned k = 0; k < order_from(first); ++k)
      sum += product(entries[k * rows + i], static_cast<T>(x[first + k]));
    return sum;
  }
};

/// Gauss-Jordan elimination in place. A definite block needs no pivoting, and its pivots are real.
template <class T, class Index>
struct invert_block {
  csr_arrays<T, Index> matrix;
  block_diagonal_rows<T> inverse;

  RESIDUA_HOST_DEVICE void operator()(std::size_t block) const {
    const std::size_t first = block * inverse.block_size;
    const unsigned order = inverse.order_from(first);
    const auto at = [&](unsigned i, unsigned j) -> T& {
      return inverse.entries[j * inverse.rows + first + i];
    };
    for (unsigned i = 0; i < order; ++i) {
      for (unsigned j = 0; j < order; ++j) at(i, j) = T{};
      for (Index k = matrix.offsets[first + i]; k < matrix.offsets[first + i + 1]; ++k) {
        const std::size_t j = static_cast<std::size_t>(matrix.indices[k]) - first;
        if (j < order) at(i, static_cast<unsigned>(j)) += load_one(matrix.values + k);
      }
    }
    for (unsigned pivot = 0; pivot < order; ++pivot) {
      const real_t<T> reciprocal = 1 / cuda::std::real(at(pivot, pivot));
      if (std::fabs(reciprocal) > limits<real_t<T>>::max) {
        at(0, 0) = reciprocal;  // An infinity marks the block as singular.
        return;
      }
      eliminate(at, order, pivot, reciprocal);
    }
    // CG needs the preconditioner to be exactly Hermitian.
    for (unsigned i = 0; i < order; ++i) {
      for (unsigned j = 0; j <= i; ++j) {
        at(i, j) = real_t<T>(0.5) * (at(i, j) + conjugate(at(j, i)));
        at(j, i) = conjugate(at(i, j));
      }
    }
  }

  template <class At>
  static RESIDUA_HOST_DEVICE void eliminate(const At& at, unsigned order, unsigned pivot,
                                            real_t<T> reciprocal) {
    at(pivot, pivot) = 1;
    for (unsigned j = 0; j < order; ++j) at(pivot, j) *= reciprocal;
    for (unsigned i = 0; i < order; ++i) {
      if (i == pivot) continue;
      const T factor = at(i, pivot);
      at(i, pivot) = T{};
      for (unsigned j = 0; j < order; ++j) at(i, j) -= product(factor, at(pivot, j));
    }
  }
};

}  // namespace detail

/// Inverts each run of `block_size` rows, such as the unknowns of one node; the last run may be shorter. It
/// takes that many vectors of memory. As with `jacobi`, it keeps its values until `refresh`.
template <number T, csr_index Index = std::int32_t>
class block_jacobi {
 public:
  /// T, with `residua::complex` in place of `std::complex`.
  using value_type = detail::native_t<T>;
  /// A larger block is refused.
  static constexpr unsigned max_block_size = 32;

  /// Waits for the stream. Throws `usage_error`, naming the row, where a block meets a zero pivot.
  template <class Side>
  block_jacobi(const csr_operator<T, Index>& A, unsigned block_size, const Side& side)
      : A_(A), block_size_(block_size), side_(detail::backend_of(side)) {
    detail::require_square("block_jacobi", A.rows(), A.columns());
    if (block_size == 0 || block_size > max_block_size)
      throw usage_error("block_jacobi: the block size must be from 1 to 32, not " +
                        std::to_string(block_size));
    inverses_ = {A.rows() * block_size, side};
    refresh(side);
    const std::size_t bad =
        find_first_index(detail::in_full(side), rows(), detail::is_infinite_at<value_type>{inverses_.data()});
    if (bad < rows()) {
      throw usage_error("block_jacobi: the block that starts at row " +
                        std::to_string(bad - bad % block_size) +
                        " (counted from 0) is singular or not definite");
    }
  }

  /// As `jacobi::refresh`.
  template <class Side>
  void refresh(const Side& side) {
    refresh(A_, side);
  }
  template <class Side>
  void refresh(const csr_operator<T, Index>& A, const Side& side) {
    detail::require_order("block_jacobi", A, rows());
    detail::require_side("the block-Jacobi preconditioner", side_, side);
    const detail::call_side call(side);
    const auto held = A.open(detail::side_of(side));
    for_each_index(call, detail::ceil_div<std::size_t>(rows(), block_size_),
                   detail::invert_block<value_type, Index>{A.view().matrix, view()});
    A_ = A;
  }

  /// Both are the order of A.
  [[nodiscard]] std::size_t rows() const noexcept { return A_.rows(); }
  [[nodiscard]] std::size_t columns() const noexcept { return A_.rows(); }
  /// The memory that it owns.
  [[nodiscard]] std::size_t bytes() const noexcept { return inverses_.bytes(); }
  /// Its line in a solver's `explain()`.
  [[nodiscard]] std::string explain() const {
    return "Block-Jacobi, with blocks of " + std::to_string(block_size_) + " rows.";
  }

  /// Internal, like `open`: see <residua/program/operator.hpp>.
  [[nodiscard]] detail::block_diagonal_rows<value_type> view() const {
    return {inverses_.data(), rows(), block_size_};
  }
  template <class Side>
  [[nodiscard]] std::nullptr_t open(Side side) const {
    detail::require_side("the block-Jacobi preconditioner", side_, side);
    return {};
  }

 private:
  csr_operator<T, Index> A_;
  unsigned block_size_;
  backend side_;
  detail::buffer<value_type> inverses_;
};

}  // namespace residua
