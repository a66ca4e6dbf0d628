// What the algebra does to one element, on either side.
#pragma once

#include <cuda/std/cmath>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/vec.hpp>
#include <residua/core/number.hpp>

namespace residua::detail {

/// A number that is given by value, or that lies at `address` on the side where the operation runs.
template <class T>
struct scalar {
  T value;
  const T* address = nullptr;

  [[nodiscard]] RESIDUA_HOST_DEVICE T get() const { return address != nullptr ? load_one(address) : value; }
};

namespace element {

template <class T>
struct constant {
  T value;
  RESIDUA_HOST_DEVICE T operator()() const { return value; }
};

struct identity {
  template <class T>
  RESIDUA_HOST_DEVICE T operator()(T x) const {
    return x;
  }
};

template <class Factor>
struct scale {
  scalar<Factor> a;
  template <class T>
  RESIDUA_HOST_DEVICE T operator()(T x) const {
    return product(a.get(), x);
  }
};

template <class Factor>
struct axpy {
  scalar<Factor> a;
  template <class T>
  RESIDUA_HOST_DEVICE T operator()(T x, T y) const {
    return product(a.get(), x) + y;
  }
};

template <bool ConjugateFirst>
struct multiply {
  template <class X, class Y>
  RESIDUA_HOST_DEVICE auto operator()(X x, Y y) const {
    return product(ConjugateFirst ? detail::conjugate(x) : x, y);
  }
};

struct divide {
  template <class X, class Y>
  RESIDUA_HOST_DEVICE auto operator()(X x, Y y) const {
    return x / y;
  }
};

struct conjugate {
  template <class T>
  RESIDUA_HOST_DEVICE T operator()(T x) const {
    return detail::conjugate(x);
  }
};

struct real_part {
  template <class T>
  RESIDUA_HOST_DEVICE real_t<T> operator()(T x) const {
    return cuda::std::real(x);
  }
};

struct magnitude {
  template <class T>
  RESIDUA_HOST_DEVICE real_t<T> operator()(T x) const {
    if constexpr (real_number<T>) {
      return cuda::std::fabs(x);
    } else {
      return cuda::std::hypot(x.real(), x.imag());
    }
  }
};

struct square_root {
  RESIDUA_HOST_DEVICE double operator()(double x) const { return cuda::std::sqrt(x); }
};

/// |x / unit|^2, in double precision.
struct scaled_square {
  double unit = 1;
  template <class T>
  RESIDUA_HOST_DEVICE double operator()(T x) const {
    return squared_magnitude(convert<wide_t<T>>(x) / unit);
  }
};

/// |x|^2, in double precision.
struct square {
  template <class T>
  RESIDUA_HOST_DEVICE double operator()(T x) const {
    return squared_magnitude(convert<wide_t<T>>(x));
  }
};

}  // namespace element
}  // namespace residua::detail
