// The circulant matrix nearest to A^H W A in the Frobenius norm, with penalties added, inverted.
// T. F. Chan, "An optimal circulant preconditioner for Toeplitz systems", SIAM J. Sci. Stat. Comput. 9
// (1988), 766-771.
//
// Element (n + r, n) of A^H W A is t[r] sum_c conj(s_c[n + r]) s_c[n]. Its mean along that diagonal is t[r]
// times the conjugate of the maps' autocorrelation. Diagonals r and r - N make one diagonal of the circulant,
// and its eigenvalues are the Rayleigh quotients of the Fourier modes, so none is negative.
//
// That circulant C takes every pixel for one that the coils see, and would spread each step over those that
// they do not. So M = P C^-1 P + (I - P) / (C's mean eigenvalue), where P zeroes the dim pixels.
#pragma once

#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <memory>
#include <numbers>
#include <utility>

#include <residua/mri/detail/toeplitz/coil_coverage.hpp>
#include <residua/mri/detail/toeplitz/convolution.hpp>
#include <residua/mri/detail/toeplitz/data_strength.hpp>
#include <residua/mri/detail/toeplitz/normal_plan.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>

namespace residua::detail {

/// For each cell: power += sum_c |scale grid_c|^2. Scaling first keeps large maps from overflowing.
template <class Real>
struct add_coil_power {
  const complex<Real>* grids;
  std::size_t cells;
  std::size_t coils;
  Real scale;
  bool after_other_chunks;
  complex<Real>* power;

  RESIDUA_HOST_DEVICE void operator()(std::size_t cell) const {
    Real sum = after_other_chunks ? power[cell].real() : 0;
    for (std::size_t coil = 0; coil < coils; ++coil)
      sum += squared_magnitude(grids[coil * cells + cell] * scale);
    power[cell] = sum;
  }
};

template <class Real>
struct copy_as_complex {
  const Real* from;
  complex<Real>* to;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const { to[i] = from[i]; }
};

/// For each pixel r: the circulant's first column.
template <class Real>
struct fold_diagonals {
  box image;
  box grid;
  const complex<Real>* t;
  const complex<Real>* autocorrelation;
  complex<Real>* column;

  RESIDUA_HOST_DEVICE void operator()(std::size_t pixel) const {
    const box_point offset = image.point(pixel);
    complex<Real> sum{};
    for (int negative_axes = 0; negative_axes < 1 << box_axes; ++negative_axes) {
      box_point place = offset;
      bool exists = true;
      for (int axis = 0; axis < box_axes; ++axis) {
        if ((negative_axes >> axis) % 2 == 0) continue;
        exists = exists && offset.at[axis] > 0 && grid.extent[axis] > image.extent[axis];
        place.at[axis] += grid.extent[axis] - image.extent[axis];
      }
      if (exists) sum += product(t[grid.index(place)], conjugate(autocorrelation[grid.index(place)]));
    }
    column[pixel] = sum;
  }
};

/// For each frequency: 1 / (N eigenvalue). For the pixel of the same index: its part of the diagonal.
template <class Real>
struct invert_eigenvalues {
  /// Frequencies that nothing measures or penalises are lifted to this fraction of the mean eigenvalue. That
  /// keeps the inverse positive definite in spite of rounding.
  static constexpr double floor_fraction = 1e-3;

  box image;
  const complex<Real>* data_term;
  const complex<Real>* t;
  const complex<Real>* autocorrelation;
  double roughness;
  double tikhonov;
  Real* spectrum;
  const complex<Real>* mask;  ///< Null, like `diagonal`, if no pixel is dim.
  Real* diagonal;
  data_strength<Real>* strength;
  bool may_be_complete;

  RESIDUA_HOST_DEVICE void operator()(std::size_t frequency) const {
    const box_point k = image.point(frequency);
    double eigenvalue = data_term[frequency].real() + tikhonov;
    const double data_mean = static_cast<double>(t[0].real()) * autocorrelation[0].real();
    if (frequency == 0) *strength = {image.size(), data_mean, data_term[0].real(), may_be_complete};
    double mean = data_mean + tikhonov;
    for (int axis = 0; axis < box_axes; ++axis) {
      // An axis has N - 1 differences, as none wraps.
      const auto extent = static_cast<double>(image.extent[axis]);
      const double mean_penalty = 2 * roughness * (extent - 1) / extent;
      eigenvalue += mean_penalty * (1 - cos(2 * std::numbers::pi * static_cast<double>(k.at[axis]) / extent));
      mean += mean_penalty;
    }
    if (eigenvalue < floor_fraction * mean) eigenvalue = floor_fraction * mean;
    if (mean == 0) eigenvalue = mean = 1;
    spectrum[frequency] = static_cast<Real>(1 / (eigenvalue * static_cast<double>(image.size())));
    if (mask != nullptr) diagonal[frequency] = static_cast<Real>((1 - mask[frequency].real()) / mean);
  }
};

/// For each Cartesian sample: the data are not complete if it has next to no weight.
template <class Real>
struct find_gaps {
  const Real* spectrum;  ///< The weights over their number.
  std::size_t samples;
  const complex<Real>* mean_weight;
  data_strength<Real>* strength;

  RESIDUA_HOST_DEVICE void operator()(std::size_t sample) const {
    if (spectrum[sample] * static_cast<double>(samples) > min_curvature_fraction * mean_weight->real())
      return;
#ifdef __CUDA_ARCH__
    strength->complete = false;
#else
    std::atomic_ref(strength->complete).store(false, std::memory_order_relaxed);
#endif
  }
};

template <class Real, class Side>
class circulant_plan {
 public:
  circulant_plan(std::shared_ptr<const normal_plan<Real, Side>> normal, const call_side<Side>& side)
      : normal_(std::move(normal)),
        autocorrelation_(correlate_maps(side)),
        coverage_(normal_->product().coils(), image().size(), autocorrelation_.data(), side),
        product_(image(), image_edges::periodic, coverage_.mask(), 0, true, side),
        diagonal_(coverage_.mask().pixels, side),
        strength_(1, side) {}

  [[nodiscard]] const box& image() const noexcept { return normal_->image(); }
  [[nodiscard]] const normal_plan<Real, Side>& normal() const noexcept { return *normal_; }
  [[nodiscard]] const coil_convolution<Real, Side>& product() const noexcept { return product_; }
  [[nodiscard]] bool has_dim_pixels() const noexcept { return diagonal_.size() > 0; }
  [[nodiscard]] bool may_be_complete() const { return normal_->cartesian() && !coverage_.has_faint_pixels(); }
  [[nodiscard]] cuda::std::span<const data_strength<Real>> strength() const { return strength_.span(); }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return product_.bytes() + autocorrelation_.bytes() + coverage_.bytes() + diagonal_.bytes() +
           strength_.bytes();
  }
  [[nodiscard]] bool current() const { return normal_->current() && normal_revision_ == normal_->revision(); }

  void apply(const complex<Real>* x, complex<Real>* y, Side side, gate entry) const {
    product_.apply(x, y, side, entry, diagonal_.data());
  }

  void update(double roughness, double tikhonov, Side side) {
    normal_->require_current();
    const auto& source = normal_->product();
    complex<Real>* const t = source.grids().data();
    complex<Real>* const column = product_.grids().data();
    for_each_index(side, source.grid().size(), copy_as_complex<Real>{source.spectrum(), t});
    source.grids().transform(1, fft_sign::inverse, side);
    for_each_index(side, image().size(),
                   fold_diagonals<Real>{image(), source.grid(), t, autocorrelation_.data(), column});
    product_.grids().transform(1, fft_sign::forward, side);
    for_each_index(side, image().size(),
                   invert_eigenvalues<Real>{image(), column, t, autocorrelation_.data(), roughness, tikhonov,
                                            product_.spectrum(), coverage_.mask().maps, diagonal_.data(),
                                            strength_.data(), may_be_complete()});
    if (may_be_complete())
      for_each_index(side, image().size(),
                     find_gaps<Real>{source.spectrum(), image().size(), t, strength_.data()});
    normal_revision_ = normal_->revision();
  }

 private:
  /// a[r] = 1/N sum_c sum_n s_c[n + r] conj(s_c[n]), the inverse transform of the maps' power spectrum.
  [[nodiscard]] buffer<complex<Real>> correlate_maps(const call_side<Side>& side) const {
    const auto& source = normal_->product();
    const fft_batch<Real, Side>& grids = source.grids();
    const std::size_t cells = source.grid().size();
    buffer<complex<Real>> a(cells, side);
    const auto scale =
        static_cast<Real>(1 / std::sqrt(static_cast<double>(cells) * static_cast<double>(image().size())));
    for (std::size_t first = 0; first < source.coils().count; first += grids.capacity()) {
      const coil_range<Real> chunk = source.coils().chunk(first, grids.capacity());
      for_each_index(side, cells, embed_coils<Real>{source.embedding(), chunk, nullptr, grids.data()});
      grids.transform(chunk.count, fft_sign::forward, side);
      for_each_index(side, cells,
                     add_coil_power<Real>{grids.data(), cells, chunk.count, scale, first > 0, a.data()});
    }
    enqueue_copy(grids.data(), a.data(), cells, side);
    grids.transform(1, fft_sign::inverse, side);
    enqueue_copy(a.data(), grids.data(), cells, side);
    return a;
  }

  std::shared_ptr<const normal_plan<Real, Side>> normal_;
  buffer<complex<Real>> autocorrelation_;
  coil_coverage<Real> coverage_;
  coil_convolution<Real, Side> product_;
  buffer<Real> diagonal_;
  buffer<data_strength<Real>> strength_;
  std::uint64_t normal_revision_ = 0;
};

}  // namespace residua::detail
