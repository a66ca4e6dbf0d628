// The inverse of the diagonal of a matrix, as a preconditioner.
#pragma once

#include <cmath>
#include <cstddef>
#include <cuda/std/complex>
#include <optional>
#include <string>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/arithmetic.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>
#include <residua/runtime/detail/require_square.hpp>
#include <residua/sparse/csr_operator.hpp>
#include <residua/vector/detail/borrowed_vector.hpp>

namespace residua {
namespace detail {

template <class T, class Index>
struct invert_diagonal {
  csr_arrays<T, Index> matrix;
  real_t<T>* inverses;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    real_t<T> diagonal = 0;
    for (Index k = matrix.offsets[i]; k < matrix.offsets[i + 1]; ++k) {
      if (static_cast<std::size_t>(matrix.indices[k]) == i)
        diagonal += cuda::std::real(load_one(matrix.values + k));
    }
    inverses[i] = 1 / diagonal;
  }
};

template <class T>
struct invert_elements {
  const T* diagonal;
  real_t<T>* inverses;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    inverses[i] = 1 / cuda::std::real(load_one(diagonal + i));
  }
};

template <class Matrix>
void require_order(const char* caller, const Matrix& A, std::size_t order) {
  require_square(caller, A.rows(), A.columns());
  if (A.rows() == order) return;
  throw usage_error(caller + (": the matrix has " + std::to_string(A.rows())) + " rows where " +
                    std::to_string(order) + " are needed");
}

/// A vector of T, or of its real parts.
template <class V, class T>
concept diagonal_of = operand_of<V, T> || operand_of<V, real_t<T>>;

/// NaN is let through: a solve reports it as a status.
template <class T>
struct is_infinite_at {
  const T* values;

  RESIDUA_HOST_DEVICE bool operator()(std::size_t i) const {
    return std::fabs(cuda::std::real(values[i])) > limits<real_t<T>>::max;
  }
};

template <class T>
struct diagonal_rows {
  const real_t<T>* factors;  ///< Null for the identity.

  [[nodiscard]] RESIDUA_HOST_DEVICE T times(std::size_t i, T value) const {
    return factors ? factors[i] * value : value;
  }
  template <class X>
  [[nodiscard]] RESIDUA_HOST_DEVICE T row(std::size_t i, const X& x) const {
    return times(i, x[i]);
  }
};

}  // namespace detail

/// Divides by the real part of the diagonal. It keeps the values that it was built from until `refresh`;
/// stale ones cost iterations, never accuracy. Copies share their memory.
template <number T, csr_index Index = std::int32_t>
class jacobi {
 public:
  /// T, with `residua::complex` in place of `std::complex`.
  using value_type = detail::native_t<T>;

  /// Built on the side of A, which `side` must name. Waits for the stream. Throws `usage_error`, naming the
  /// row, where the diagonal is missing or cannot be inverted.
  template <class Side>
  jacobi(const csr_operator<T, Index>& A, const Side& side) : jacobi(off(A, side)) {
    inverses_ = {order_, side};
    refresh(side);
    require_finite_inverses(side);
  }

  /// The same from the diagonal itself, for an operator that is not CSR: a dual vector, or a span on `side`.
  /// It is not kept. A complex `jacobi<T>` also takes a real one.
  template <detail::diagonal_of<T> Diagonal, class Side>
  jacobi(const Diagonal& diagonal, const Side& side)
      : order_(std::size(diagonal)), side_(detail::backend_of(side)), inverses_(order_, side) {
    refresh(diagonal, side);
    require_finite_inverses(side);
  }

  /// One that does nothing and owns nothing, so that the choice needs no second type of solver.
  template <class Side>
  [[nodiscard]] static jacobi off(const csr_operator<T, Index>& A, const Side& side) {
    return jacobi(A, detail::backend_of(side));
  }

  /// Takes the matrix's current values. On a stream it only enqueues, so a zero shows as a non-finite solve.
  template <class Side>
  void refresh(const Side& side) {
    if (!A_) throw usage_error("jacobi: it was built from a diagonal, so call refresh(diagonal, side)");
    refresh(*A_, side);
  }

  /// The same from another matrix of its order, which it then follows.
  template <class Side>
  void refresh(const csr_operator<T, Index>& A, const Side& side) {
    detail::require_order("jacobi", A, order_);
    detail::require_side("the Jacobi preconditioner", side_, side);
    const detail::call_side call(side);
    const auto held = A.open(detail::side_of(side));
    for_each_index(call, inverses_.size(),
                   detail::invert_diagonal<value_type, Index>{A.view().matrix, inverses_.data()});
    A_ = A;
  }

  /// The same with the values of `diagonal`.
  template <detail::diagonal_of<T> Diagonal, class Side>
  void refresh(const Diagonal& diagonal, const Side& side) {
    using element = detail::native_element_t<Diagonal>;
    detail::require_side("the Jacobi preconditioner", side_, side);
    if (std::size(diagonal) != order_) {
      throw usage_error("jacobi: the diagonal has " + std::to_string(std::size(diagonal)) +
                        " elements where " + std::to_string(order_) + " are needed");
    }
    const detail::call_side call(side);
    const auto held = detail::borrowed_vector(diagonal).open("jacobi: the diagonal", detail::side_of(side));
    for_each_index(call, inverses_.size(),
                   detail::invert_elements<element>{held.template as<element>().data(), inverses_.data()});
  }

  /// Both are the order of A.
  [[nodiscard]] std::size_t rows() const noexcept { return order_; }
  [[nodiscard]] std::size_t columns() const noexcept { return order_; }
  /// The memory that it owns.
  [[nodiscard]] std::size_t bytes() const noexcept { return inverses_.bytes(); }
  /// Its line in a solver's `explain()`.
  [[nodiscard]] std::string explain() const { return inverses_.size() == rows() ? "Jacobi." : "None."; }

  /// Internal, like `open`: see <residua/program/operator.hpp>.
  [[nodiscard]] detail::diagonal_rows<value_type> view() const { return {inverses_.data()}; }
  template <class Side>
  [[nodiscard]] std::nullptr_t open(Side side) const {
    detail::require_side("the Jacobi preconditioner", side_, side);
    return {};
  }

 private:
  jacobi(const csr_operator<T, Index>& A, backend side) : A_(A), order_(A.rows()), side_(side) {
    detail::require_square("jacobi", A.rows(), A.columns());
  }

  template <class Side>
  void require_finite_inverses(const Side& side) const {
    const std::size_t bad =
        find_first_index(detail::in_full(side), rows(), detail::is_infinite_at<real_t<T>>{inverses_.data()});
    if (bad < rows())
      throw usage_error("jacobi: the diagonal of row " + std::to_string(bad) +
                        " (counted from 0) is missing, zero or too small to invert");
  }

  std::optional<csr_operator<T, Index>> A_;
  std::size_t order_;
  backend side_;
  detail::buffer<real_t<T>> inverses_;
};

template <detail::numbers Diagonal, class Side>
jacobi(const Diagonal&, Side) -> jacobi<detail::element_t<Diagonal>>;

}  // namespace residua
