// Which pixels the coils see.
#pragma once

#include <cstddef>

#include <residua/core/annotations.hpp>
#include <residua/core/number.hpp>
#include <residua/mri/detail/embedding.hpp>
#include <residua/mri/detail/toeplitz/data_strength.hpp>

namespace residua::detail {

/// Compares a pixel's sum_c |s_c|^2 with its mean over the image.
template <class Real>
struct coil_coverage {
  coil_range<Real> coils;
  const complex<Real>* mean_power;  ///< In the memory of the side.

  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_dim(std::size_t pixel) const {
    constexpr double dim_fraction = 0.1;
    return coils.power(pixel) < dim_fraction * mean_power->real();
  }

  /// Whether it is seen, but too weakly for the data to determine it.
  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_faint(std::size_t pixel) const {
    const double power = coils.power(pixel);
    return power > 0 && power < min_curvature_fraction * mean_power->real();
  }
};

template <class Real>
struct mark_bright_pixels {
  coil_coverage<Real> coverage;
  complex<Real>* mask;

  RESIDUA_HOST_DEVICE void operator()(std::size_t pixel) const {
    mask[pixel] = coverage.is_dim(pixel) ? Real{0} : Real{1};
  }
};

}  // namespace residua::detail
