// The element types of the algebra, and arithmetic that reads the same for real and complex ones.
#pragma once

#include <complex>
#include <concepts>
#include <cuda/std/complex>

#include <residua/core/annotations.hpp>

namespace residua {

/// The complex type that works on both sides. Vectors of `std::complex` are accepted too.
template <class Real>
using complex = cuda::std::complex<Real>;

namespace detail {

template <class T>
struct number_traits {
  using real = T;
  using native = T;     // What element functions are given: the same bytes, in a type that the device knows.
  using wide = double;  // What sums are accumulated in.
};

template <class Real>
struct number_traits<complex<Real>> {
  using real = Real;
  using native = complex<Real>;
  using wide = complex<double>;
};

template <class Real>
struct number_traits<std::complex<Real>> : number_traits<complex<Real>> {};

template <class T>
using native_t = typename number_traits<T>::native;

template <class T>
using wide_t = typename number_traits<T>::wide;

}  // namespace detail

/// The type of the magnitude of a `T`.
template <class T>
using real_t = typename detail::number_traits<T>::real;

/// `float` or `double`.
template <class T>
concept real_number = std::same_as<T, float> || std::same_as<T, double>;

/// `residua::complex` or `std::complex`, of `float` or `double`.
template <class T>
concept complex_number = real_number<real_t<T>> && !real_number<T>;

/// A real or a complex number.
template <class T>
concept number = real_number<real_t<T>>;

namespace detail {

template <number T>
RESIDUA_HOST_DEVICE T conjugate(T x) {
  if constexpr (real_number<T>) {
    return x;
  } else {
    return {x.real(), -x.imag()};
  }
}

/// The product as BLAS forms it. `operator*` of two complex numbers also branches, to recover infinities.
template <number A, number B>
RESIDUA_HOST_DEVICE auto product(A a, B b) {
  if constexpr (complex_number<A> && complex_number<B>) {
    return A{a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  } else {
    return a * b;
  }
}

/// Re(conj(a) b)
template <number T>
RESIDUA_HOST_DEVICE real_t<T> real_product(T a, T b) {
  if constexpr (real_number<T>) {
    return a * b;
  } else {
    return a.real() * b.real() + a.imag() * b.imag();
  }
}

/// A number in another precision or another complex type.
template <number To, class From>
RESIDUA_HOST_DEVICE To convert(From x) {
  if constexpr (complex_number<From>) {
    return {static_cast<real_t<To>>(x.real()), static_cast<real_t<To>>(x.imag())};
  } else {
    return To(static_cast<real_t<To>>(x));
  }
}

template <class T>
native_t<T> to_native(const T& x) {
  if constexpr (complex_number<T>) {
    return {x.real(), x.imag()};
  } else {
    return x;
  }
}

}  // namespace detail

/// |x|^2, with no square root.
template <number T>
RESIDUA_HOST_DEVICE real_t<T> squared_magnitude(T x) {
  return detail::real_product(x, x);
}

}  // namespace residua
