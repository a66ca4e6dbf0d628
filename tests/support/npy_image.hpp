// The reference images of the data sets.
#pragma once

#include <complex>
#include <cstddef>
#include <filesystem>

#include <residua/io/npy_reader.hpp>

/// The reader gives the last axis fastest, and images have the first fastest.
template <class Vector>
Vector read_first_axis_fastest(const std::filesystem::path& path) {
  const auto array = residua::io::read_npy<std::complex<double>>(path);
  Vector reordered(array.values.size());
  for (std::size_t i = 0; i < reordered.size(); ++i) {
    std::size_t source = 0;
    std::size_t rest = i;
    for (const std::size_t extent : array.shape) {
      source = source * extent + rest % extent;
      rest /= extent;
    }
    reordered[i] = array.values[source];
  }
  return reordered;
}
