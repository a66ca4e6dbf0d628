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
//
// With a field, C is the sum of such circulants over the kernel's time segments, whose maps include their
// phases. If the kernel has no segments, the field is left out of C.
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

/// For each pixel r: the circulant's first column, added to what earlier segments left.
template <class Real>
struct fold_diagonals {
  box image;
  box grid;
  const complex<Real>* t;
  const complex<Real>* autocorrelation;
  complex<Real>* column;
  bool after_other_segments;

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
    column[pixel] = after_other_segments ? column[pixel] + sum : sum;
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
  const complex<Real>* mask;
  Real* diagonal;
  data_strength<Real>* strength;
  bool may_be_complete;

  RESIDUA_HOST_DEVICE void operator()(std::size_t frequency) const {
    const box_point k = image.point(frequency);
    double eigenvalue = data_term[frequency].real() + tikhonov;
    const double data_mean = static_cast<double>(t[0].real()) * autocorrelation[0].real();
    if (frequency == 0) *strength = {image.size(), data_mean, data_term[0].real(), may_be_complete ? 1U : 0U};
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
    diagonal[frequency] = static_cast<Real>((1 - mask[frequency].real()) / mean);
  }
};

/// For each Cartesian sample: the data are not complete if it has next to no weight, or if the pixel of the
/// same index is faint.
template <class Real>
struct find_gaps {
  const Real* spectrum;  ///< The weights over their number.
  std::size_t samples;
  const complex<Real>* mean_weight;
  coil_coverage<Real> coverage;
  data_strength<Real>* strength;

  RESIDUA_HOST_DEVICE void operator()(std::size_t sample) const {
    if (spectrum[sample] * static_cast<double>(samples) > min_curvature_fraction * mean_weight->real() &&
        !coverage.is_faint(sample))
      return;
#ifdef __CUDA_ARCH__
    strength->complete = 0;
#else
    std::atomic_ref(strength->complete).store(0, std::memory_order_relaxed);
#endif
  }
};

template <class Real>
struct note_constant_image {
  const complex<Real>* sum;  ///< Of A^H W A times an image of ones.
  data_strength<Real>* strength;

  RESIDUA_HOST_DEVICE void operator()(std::size_t /*only*/) const {
    strength->on_constant = sum->real() / static_cast<double>(strength->pixels);
  }
};

template <class Real, class Side>
class circulant_plan {
 public:
  circulant_plan(std::shared_ptr<const normal_plan<Real, Side>> normal, const call_side<Side>& side)
      : normal_(std::move(normal)),
        autocorrelation_(normal_->product().grid().size(), side),
        mask_(image().size(), side),
        product_(image(), image_edges::periodic, {mask_.data(), mask_.size(), 1}, 0, true, side),
        spectrum_(image().size(), side),
        diagonal_(image().size(), side),
        ones_(has_field() && segments().count() == 0 ? image().size() : 0, side),
        of_segment_(segments().count() > 0 ? autocorrelation_.size() : 0, side),
        strength_(1, side) {
    if (ones_.size() > 0)
      for_each_index(side_of(side), ones_.size(), set_to_one<complex<Real>>{ones_.data()});
    study_maps(side);
  }

  [[nodiscard]] const box& image() const noexcept { return normal_->image(); }
  [[nodiscard]] const normal_plan<Real, Side>& normal() const noexcept { return *normal_; }
  [[nodiscard]] const coil_convolution<Real, Side>& product() const noexcept { return product_; }
  /// A field can move two pixels onto one, even where every sample is measured.
  [[nodiscard]] bool may_be_complete() const {
    return normal_->encoding().sampler().cartesian() && !has_field();
  }
  [[nodiscard]] cuda::std::span<const data_strength<Real>> strength() const { return strength_.span(); }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return autocorrelation_.bytes() + mask_.bytes() + product_.bytes() + spectrum_.bytes() +
           diagonal_.bytes() + ones_.bytes() + of_segment_.bytes() + strength_.bytes();
  }
  [[nodiscard]] bool current() const {
    return normal_->kernel().current() && kernel_revision_ == normal_->kernel().revision() && knows_maps();
  }

  void apply(const complex<Real>* x, complex<Real>* y, Side side, gate entry) const {
    product_.apply(spectrum_.data(), x, y, side, entry, diagonal_.data());
  }

  void update(double roughness, double tikhonov, Side side) {
    normal_->kernel().require_current();
    if (!knows_maps()) study_maps(side);
    const auto& source = normal_->product();
    const Real* const kernel = normal_->kernel().spectrum();
    complex<Real>* const t = source.grids().data();
    complex<Real>* const column = product_.grids().data();
    const auto find_t = [&](const Real* spectrum) {
      for_each_index(side, source.grid().size(), copy_as_complex<Real>{spectrum, t});
      source.grids().transform(1, fft_sign::inverse, side);
    };
    const auto fold = [&](const complex<Real>* autocorrelation, bool adds) {
      for_each_index(side, image().size(),
                     fold_diagonals<Real>{image(), source.grid(), t, autocorrelation, column, adds});
    };
    for (std::size_t l = 0; l < segments().count(); ++l) {
      correlate_maps(segments().phases().only(l).values, of_segment_.data(), side);
      find_t(normal_->kernel().spectrum_of_segment(l));
      fold(of_segment_.data(), l > 0);
    }
    find_t(kernel);
    if (segments().count() == 0) fold(autocorrelation_.data(), false);
    product_.grids().transform(1, fft_sign::forward, side);
    for_each_index(side, image().size(),
                   invert_eigenvalues<Real>{image(), column, t, autocorrelation_.data(), roughness, tikhonov,
                                            spectrum_.data(), mask_.data(), diagonal_.data(),
                                            strength_.data(), may_be_complete()});
    if (may_be_complete())
      for_each_index(side, image().size(),
                     find_gaps<Real>{kernel, image().size(), t, coverage(), strength_.data()});
    if (ones_.size() > 0) {
      // Whether the data see a constant image decides whether M is applied, so here the field must count.
      normal_->apply(ones_.data(), column, side, {});
      product_.grids().transform(1, fft_sign::forward, side);
      for_each_index(side, 1, note_constant_image<Real>{column, strength_.data()});
    }
    kernel_revision_ = normal_->kernel().revision();
  }

 private:
  [[nodiscard]] bool has_field() const { return normal_->encoding().parts().field != nullptr; }
  [[nodiscard]] const time_segments<Real>& segments() const { return normal_->kernel().segments(); }
  [[nodiscard]] bool knows_maps() const { return maps_revision_ == normal_->encoding().maps_revision(); }
  [[nodiscard]] coil_coverage<Real> coverage() const {
    return {normal_->product().coils(), autocorrelation_.data()};
  }

  void study_maps(Side side) {
    correlate_maps(nullptr, autocorrelation_.data(), side);
    for_each_index(side, mask_.size(), mark_bright_pixels<Real>{coverage(), mask_.data()});
    maps_revision_ = normal_->encoding().maps_revision();
  }

  /// a[r] = 1/N sum_c sum_n s_c[n + r] conj(s_c[n]), the inverse transform of the maps' power spectrum. The
  /// maps are first multiplied by `phases`, unless that is null.
  void correlate_maps(const complex<Real>* phases, complex<Real>* a, Side side) const {
    const auto& source = normal_->product();
    const fft_batch<Real, Side>& grids = source.grids();
    const std::size_t cells = source.grid().size();
    const auto scale =
        static_cast<Real>(1 / std::sqrt(static_cast<double>(cells) * static_cast<double>(image().size())));
    for (std::size_t first = 0; first < source.coils().count; first += grids.capacity()) {
      const coil_range<Real> chunk = source.coils().chunk(first, grids.capacity());
      for_each_index(side, cells, embed_coils<Real>{source.embedding(), chunk, phases, grids.data()});
      grids.transform(chunk.count, fft_sign::forward, side);
      for_each_index(side, cells,
                     add_coil_power<Real>{grids.data(), cells, chunk.count, scale, first > 0, a});
    }
    enqueue_copy(grids.data(), a, cells, side);
    grids.transform(1, fft_sign::inverse, side);
    enqueue_copy(a, grids.data(), cells, side);
  }

  std::shared_ptr<const normal_plan<Real, Side>> normal_;
  buffer<complex<Real>> autocorrelation_;
  buffer<complex<Real>> mask_;  ///< P, as the map of one coil.
  coil_convolution<Real, Side> product_;
  buffer<Real> spectrum_;
  buffer<Real> diagonal_;
  buffer<complex<Real>> ones_;
  buffer<complex<Real>> of_segment_;  ///< The autocorrelation of one segment's maps.
  buffer<data_strength<Real>> strength_;
  std::uint64_t kernel_revision_ = 0;
  std::uint64_t maps_revision_ = 0;
};

}  // namespace residua::detail
