// Between an image and the grids of its coils: maps, deapodisation, zero padding and the sum over coils.
#pragma once

#include <algorithm>
#include <cstddef>

#include <residua/core/annotations.hpp>
#include <residua/core/number.hpp>
#include <residua/mri/detail/box.hpp>

namespace residua::detail {

/// Consecutive coils, in each set of maps. Without maps it is one coil whose map is 1.
template <class Real>
struct coil_range {
  const complex<Real>* maps = nullptr;
  std::size_t pixels = 0;
  std::size_t count = 1;
  std::size_t sets = 1;
  std::size_t set_stride = 0;

  [[nodiscard]] coil_range chunk(std::size_t first, std::size_t most) const {
    return {maps + first * pixels, pixels, std::min(most, count - first), sets, set_stride};
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE coil_range of_set(std::size_t set) const {
    return {maps + set * set_stride, pixels, count};
  }

  /// This and `power` are of the first set.
  [[nodiscard]] RESIDUA_HOST_DEVICE complex<Real> map(std::size_t coil, std::size_t pixel) const {
    return maps == nullptr ? complex<Real>(1) : maps[coil * pixels + pixel];
  }
  /// sum_c |s_c|^2
  [[nodiscard]] RESIDUA_HOST_DEVICE double power(std::size_t pixel) const {
    double sum = 0;
    for (std::size_t coil = 0; coil < count; ++coil)
      sum += squared_magnitude(convert<complex<double>>(map(coil, pixel)));
    return sum;
  }
};

template <class T>
struct set_to_one {
  T* values;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const { values[i] = T(1); }
};

/// Pixel n lies at cell (n - origin) mod the grid's extent, and is scaled by one factor for each axis.
template <class Real>
struct image_embedding {
  box image;
  box grid;
  box_point origin{};
  const Real* factors = nullptr;  ///< Those along x, then y, then z; null if all are 1.

  [[nodiscard]] RESIDUA_HOST_DEVICE Real factor(const box_point& pixel) const {
    if (factors == nullptr) return 1;
    return factors[pixel.at[0]] * factors[image.extent[0] + pixel.at[1]] *
           factors[image.extent[0] + image.extent[1] + pixel.at[2]];
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE std::size_t cell_of(box_point place) const {
    for (int axis = 0; axis < box_axes; ++axis)
      place.at[axis] += (place.at[axis] < origin.at[axis] ? grid.extent[axis] : 0) - origin.at[axis];
    return grid.index(place);
  }

  /// Turns a cell into its pixel, and says whether the image has that pixel.
  RESIDUA_HOST_DEVICE bool move_to_image(box_point& place) const {
    bool inside = true;
    for (int axis = 0; axis < box_axes; ++axis) {
      place.at[axis] += origin.at[axis];
      if (place.at[axis] >= grid.extent[axis]) place.at[axis] -= grid.extent[axis];
      inside = inside && place.at[axis] < image.extent[axis];
    }
    return inside;
  }
};

/// The pixel that has phase 0 at every frequency.
inline box_point centre_of(const box& image) {
  return {{image.extent[0] / 2, image.extent[1] / 2, image.extent[2] / 2}};
}

/// For each cell: grid_c = pad(factor s_c x), summed over the sets, each of which has its own image in x.
template <class Real>
struct embed_coils {
  image_embedding<Real> embedding;
  coil_range<Real> coils;
  const complex<Real>* x;  ///< Null for an image of ones, if there is one set.
  complex<Real>* grids;

  RESIDUA_HOST_DEVICE void operator()(std::size_t cell) const {
    const std::size_t cells = embedding.grid.size();
    box_point place = embedding.grid.point(cell);
    if (!embedding.move_to_image(place)) {
      for (std::size_t coil = 0; coil < coils.count; ++coil) grids[coil * cells + cell] = {};
      return;
    }
    const std::size_t pixel = embedding.image.index(place);
    const complex<Real> value = (x == nullptr ? complex<Real>(1) : x[pixel]) * embedding.factor(place);
    for (std::size_t coil = 0; coil < coils.count; ++coil)
      grids[coil * cells + cell] = product(coils.map(coil, pixel), value);
    for (std::size_t set = 1; set < coils.sets; ++set) {
      const complex<Real> of_set = x[set * coils.pixels + pixel] * embedding.factor(place);
      for (std::size_t coil = 0; coil < coils.count; ++coil)
        grids[coil * cells + cell] += product(coils.of_set(set).map(coil, pixel), of_set);
    }
  }
};

/// diag(gains) x, which the last step of a product adds to it.
template <class Real>
struct diagonal_term {
  const Real* gains = nullptr;  ///< Null for no such term.
  const complex<Real>* x = nullptr;

  [[nodiscard]] RESIDUA_HOST_DEVICE complex<Real> added_to(complex<Real> sum, std::size_t pixel) const {
    return gains == nullptr ? sum : sum + x[pixel] * gains[pixel];
  }
};

/// For each pixel of one set: x = factor sum_c conj(s_c) crop(grid_c), added to what earlier chunks of coils
/// left, or else to the diagonal term.
template <class Real>
struct combine_coils {
  image_embedding<Real> embedding;
  coil_range<Real> coils;
  const complex<Real>* grids;
  complex<Real>* x;
  bool after_other_chunks;
  diagonal_term<Real> diagonal{};

  RESIDUA_HOST_DEVICE void operator()(std::size_t pixel) const {
    const std::size_t cells = embedding.grid.size();
    const box_point place = embedding.image.point(pixel);
    const std::size_t cell = embedding.cell_of(place);
    complex<Real> sum{};
    RESIDUA_UNROLL_BY(4)
    for (std::size_t coil = 0; coil < coils.count; ++coil)
      sum += product(conjugate(coils.map(coil, pixel)), grids[coil * cells + cell]);
    sum *= embedding.factor(place);
    x[pixel] = after_other_chunks ? x[pixel] + sum : diagonal.added_to(sum, pixel);
  }
};

}  // namespace residua::detail
