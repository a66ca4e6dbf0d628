// Arrays that come by DLPack, as the library's spans and views. The Python side has checked their types,
// shapes and devices, and has made contiguous those that become spans.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstddef>
#include <cuda/std/span>

#include <residua/control/view.hpp>

namespace binding {

namespace nb = nanobind;

using input = nb::ndarray<nb::ro>;
using output = nb::ndarray<>;

template <class T, class Array>
cuda::std::span<T> span_of(const Array& array) {
  return {static_cast<T*>(array.data()), array.nbytes() / sizeof(T)};
}

/// The array's axes are the last of `axes`. One that is missing, or has length 1, is shared.
template <class T>
residua::control::view<T> view_of(const input& array,
                                  cuda::std::span<std::ptrdiff_t residua::control::strides::* const> axes) {
  if (array.size() == 0) return {};
  residua::control::strides steps{0, 0, 0, 0};
  for (std::size_t i = 0; i < array.ndim(); ++i) {
    if (array.shape(i) > 1) steps.*axes[axes.size() - array.ndim() + i] = array.stride(i);
  }
  return {static_cast<T*>(array.data()), steps};
}

}  // namespace binding
