// What a program asks of an operator. Every operator has a `value_type`, `rows()` and `columns()`, and is
// cheap to copy. It may also have:
//
//   std::string explain() const     sentences for `explain()`
//   std::size_t bytes() const       the memory that it owns, which guides the choice of a lowering
//   std::size_t bytes_read() const  the memory that a product reads, where that is the better guide
//   auto open(side) const           called before each launch; what it returns is kept until that is enqueued
//   auto view() const               what kernels get in place of a row operator that owns memory
#pragma once

#include <concepts>
#include <cstddef>
#include <cuda/std/span>
#include <cuda/stream_ref>
#include <type_traits>

#include <residua/core/detail/vec.hpp>
#include <residua/core/number.hpp>
#include <residua/runtime/coherence.hpp>
#include <residua/runtime/gate.hpp>

namespace residua {
namespace detail {

template <class Operator>
using operator_value_t = native_t<typename Operator::value_type>;

template <class Operator>
concept sized_operator = requires(const Operator& A) {
  typename Operator::value_type;
  { A.rows() } -> std::convertible_to<std::size_t>;
  { A.columns() } -> std::convertible_to<std::size_t>;
};

/// What is copied into kernels: the operator, or the `view()` of one that owns memory.
template <class Operator>
auto view_of(const Operator& A) {
  if constexpr (requires { A.view(); }) {
    return A.view();
  } else {
    return A;
  }
}

template <class Operator>
using view_t = decltype(view_of(std::declval<const Operator&>()));

/// An array as the x of `row(i, x)`.
template <class T>
struct array_vector {
  const T* values;

  RESIDUA_HOST_DEVICE T operator[](std::size_t j) const { return load_one(values + j); }
};

/// Stands for any x of `row(i, x)`.
template <class T>
struct any_vector {
  RESIDUA_HOST_DEVICE T operator[](std::size_t /*j*/) const { return {}; }
};

}  // namespace detail

/// An operator that gives one row of its product at a time: `row(i, x)` is a template that reads `x[j]`. It
/// is fused with the statements around it, and runs on every lowering. `row` must be callable on the host and
/// the device. An operator that owns memory has `row` on a trivially copyable `view()`.
template <class Operator>
concept row_operator =
    detail::sized_operator<Operator> && std::is_trivially_copyable_v<detail::view_t<Operator>> &&
    requires(const detail::view_t<Operator> A, detail::any_vector<detail::operator_value_t<Operator>> x) {
      A.row(std::size_t{}, x);
    };

/// A row operator that also has `times(i, value)`, as row i reads only element i.
template <class Operator>
concept diagonal_operator = row_operator<Operator> && requires(const detail::view_t<Operator> A,
                                                               detail::operator_value_t<Operator> value) {
  A.times(std::size_t{}, value);
};

/// An operator that makes its whole product in one call, `apply(x, y, side)`, as an FFT does. `Side` is
/// `host_t` or `cuda::stream_ref`. On a stream it must only enqueue kernels, memsets and copies within the
/// device.
template <class Operator, class Side>
concept enqueued_operator =
    detail::sized_operator<Operator> &&
    requires(const Operator& A, cuda::std::span<const detail::operator_value_t<Operator>> x,
             cuda::std::span<detail::operator_value_t<Operator>> y, Side side) { A.apply(x, y, side); };

/// An enqueued operator with `apply(x, y, stream, gate)`, which leaves y alone while the gate is closed.
template <class Operator>
concept gated_operator =
    enqueued_operator<Operator, cuda::stream_ref> &&
    requires(const Operator& A, cuda::std::span<const detail::operator_value_t<Operator>> x,
             cuda::std::span<detail::operator_value_t<Operator>> y,
             cuda::stream_ref stream) { A.apply(x, y, stream, gate{}); };

}  // namespace residua
