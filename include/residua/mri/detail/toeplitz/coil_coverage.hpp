// Which pixels the coils see.
#pragma once

#include <cstddef>

#include <residua/core/annotations.hpp>
#include <residua/core/number.hpp>
#include <residua/mri/detail/embedding.hpp>
#include <residua/mri/detail/toeplitz/data_strength.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>

namespace residua::detail {

/// Whether a pixel's sum_c |s_c|^2 is under a fraction of its mean over the image.
template <class Real>
struct is_dim {
  coil_range<Real> coils;
  const complex<Real>* mean_power;
  double fraction;
  bool counts_unseen;  ///< Whether a power of 0 is dim.

  RESIDUA_HOST_DEVICE bool operator()(std::size_t pixel) const {
    double power = 0;
    for (std::size_t coil = 0; coil < coils.count; ++coil)
      power += squared_magnitude(convert<complex<double>>(coils.map(coil, pixel)));
    return power < fraction * mean_power->real() && (counts_unseen || power > 0);
  }
};

template <class Real>
struct mark_bright_pixels {
  is_dim<Real> dim;
  complex<Real>* mask;

  RESIDUA_HOST_DEVICE void operator()(std::size_t pixel) const {
    mask[pixel] = dim(pixel) ? Real{0} : Real{1};
  }
};

template <class Real>
class coil_coverage {
 public:
  /// `mean_power` is in the memory of the side. Waits.
  template <class Side>
  coil_coverage(coil_range<Real> coils, std::size_t pixels, const complex<Real>* mean_power,
                const Side& side) {
    constexpr double dim_fraction = 0.1;
    const is_dim<Real> dim{coils, mean_power, dim_fraction, true};
    if (find_first_index(in_full(side), pixels, dim) == pixels) return;
    mask_ = buffer<complex<Real>>(pixels, side);
    for_each_index(side, pixels, mark_bright_pixels<Real>{dim, mask_.data()});
    const is_dim<Real> faint{coils, mean_power, min_curvature_fraction, false};
    has_faint_pixels_ = find_first_index(in_full(side), pixels, faint) < pixels;
  }

  /// A coil whose map is 0 at the dim pixels and 1 at the others. It has no map if none is dim.
  [[nodiscard]] coil_range<Real> mask() const noexcept { return {mask_.data(), mask_.size(), 1}; }
  /// Whether any pixel is seen, but too weakly for the data to determine it.
  [[nodiscard]] bool has_faint_pixels() const noexcept { return has_faint_pixels_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return mask_.bytes(); }

 private:
  buffer<complex<Real>> mask_;
  bool has_faint_pixels_ = false;
};

}  // namespace residua::detail
