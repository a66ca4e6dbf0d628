// The spectrum that makes a convolution equal to F^H W F. For this Toeplitz form, see J. A. Fessler, S. Lee,
// V. T. Olafsson, H. R. Shi and D. C. Noll, "Toeplitz-based iterative image reconstruction for MRI with
// correction for magnetic field inhomogeneity", IEEE Trans. Signal Process. 53 (2005), 3393-3402.
//
// Along a trajectory, F^H W F convolves with t[r] = 1/N sum_m w_m exp(2 pi i k_m . r / N), for -N < r < N.
// Each orthant of r is one adjoint transform of phase-shifted weights, so the NUFFT's own sorted samples and
// grid serve. As t[-r] = conj(t[r]), half of the orthants are enough.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <memory>
#include <numbers>
#include <utility>

#include <residua/mri/detail/encoding_plan.hpp>
#include <residua/mri/detail/toeplitz/convolution.hpp>
#include <residua/mri/trajectory.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>

namespace residua::detail {

/// For each sample: scale w exp(2 pi i k . slope). A negative weight gives NaN.
template <class Real>
struct shift_weights {
  const Real* weights;
  const Real* trajectory;  ///< Null for no shift.
  double slope[box_axes];
  double scale;
  complex<Real>* shifted;

  RESIDUA_HOST_DEVICE void operator()(std::size_t sample) const {
    const double weight = weights[sample];
    const double size = weight >= 0 ? scale * weight : NAN;
    double turns = 0;
    for (std::size_t axis = 0; trajectory != nullptr && axis < trajectory_components; ++axis)
      turns += trajectory[sample * trajectory_components + axis] * slope[axis];
    const double angle = 2 * std::numbers::pi * (turns - rint(turns));
    shifted[sample] = {static_cast<Real>(size * cos(angle)), static_cast<Real>(size * sin(angle))};
  }
};

/// For each cell: h = 2 t where the offset along `half_axis` is positive, t where it is 0, and 0 elsewhere.
/// Then Re FFT(h) = FFT(t).
template <class Real>
struct assemble_half_kernel {
  box image;
  box grid;
  int half_axis;
  const complex<Real>*
      orthants;  ///< Images; pixel n is offset n, or n - N along the orthant's negative axes.
  complex<Real>* h;

  RESIDUA_HOST_DEVICE void operator()(std::size_t cell) const {
    box_point place = grid.point(cell);
    Real factor = 1;
    std::size_t orthant = 0;
    std::size_t next_bit = 1;
    for (int axis = 0; axis < box_axes; ++axis) {
      std::size_t& at = place.at[axis];
      if (axis == half_axis && at > 0) factor *= 2;
      if (at >= image.extent[axis]) {
        const std::size_t distance = grid.extent[axis] - at;
        if (axis == half_axis || distance >= image.extent[axis]) factor = 0;
        at = image.extent[axis] - distance;
        orthant += next_bit;
      }
      if (image.extent[axis] > 1) next_bit *= 2;
    }
    h[cell] = factor == 0 ? complex<Real>{} : orthants[orthant * image.size() + image.index(place)] * factor;
  }
};

template <class Real>
struct set_to_one {
  Real* values;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const { values[i] = 1; }
};

template <class Real>
struct take_real_parts {
  const complex<Real>* from;
  Real scale;
  Real* to;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const { to[i] = from[i].real() * scale; }
};

template <class Real, class Side>
class normal_plan {
 public:
  normal_plan(std::shared_ptr<const encoding_plan<Real, Side>> encoding, std::size_t budget, bool allow_fused,
              const call_side<Side>& side)
      : encoding_(std::move(encoding)),
        product_(image(), cartesian() ? image_edges::periodic : image_edges::zero_padded, encoding_->coils(),
                 budget, allow_fused, side),
        weights_(sampler().samples(), side),
        shifted_(orthant_count() * sampler().samples(), side),
        orthants_(cartesian() ? 0 : orthant_count() * image().size(), side) {}

  [[nodiscard]] const box& image() const noexcept { return encoding_->image(); }
  [[nodiscard]] const kspace_sampler<Real, Side>& sampler() const noexcept { return *encoding_->sampler(); }
  [[nodiscard]] bool cartesian() const { return sampler().trajectory() == nullptr; }
  [[nodiscard]] const coil_convolution<Real, Side>& product() const noexcept { return product_; }
  [[nodiscard]] cuda::std::span<const Real> weights() const noexcept { return weights_.span(); }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return product_.bytes() + weights_.bytes() + shifted_.bytes() + orthants_.bytes();
  }

  /// Whether the spectrum is that of the present trajectory.
  [[nodiscard]] bool current() const { return revision_ > 0 && sampler_revision_ == sampler().revision(); }
  /// Different after each change of the spectrum.
  [[nodiscard]] std::uint64_t revision() const noexcept { return revision_; }

  void require_current() const {
    if (revision_ == 0) throw usage_error("normal_operator: it has no weights yet; call set_weights");
    if (!current()) throw usage_error("normal_operator: the trajectory has changed; call set_weights again");
  }

  void set_weights(cuda::std::span<const Real> weights, Side side) {
    encoding_->require_trajectory();
    enqueue_copy(weights_.data(), weights.data(), weights.size(), side);
    if (weights.empty()) for_each_index(side, weights_.size(), set_to_one<Real>{weights_.data()});
    const Real* const w = weights_.data();
    complex<Real>* const grid = product_.grids().data();
    const std::size_t cells = product_.grid().size();
    if (cartesian()) {
      for_each_index(side, shifted_.size(), shift_weights<Real>{w, nullptr, {}, 1, shifted_.data()});
      sampler().spread(shifted_.data(), 1, grid, side, {});
    } else {
      for (std::size_t orthant = 0; orthant < orthant_count(); ++orthant) shift_to_orthant(orthant, w, side);
      encoding_->adjoint_of_each(orthant_count(), shifted_.data(), orthants_.data(), side);
      for_each_index(
          side, cells,
          assemble_half_kernel<Real>{image(), product_.grid(), half_axis(), orthants_.data(), grid});
      product_.grids().transform(1, fft_sign::forward, side);
    }
    for_each_index(side, cells,
                   take_real_parts<Real>{grid, 1 / static_cast<Real>(cells), product_.spectrum()});
    sampler_revision_ = sampler().revision();
    ++revision_;
  }

 private:
  [[nodiscard]] std::size_t orthant_count() const {
    return cartesian() ? 1 : std::size_t{1} << (image().rank() - 1);
  }

  [[nodiscard]] int half_axis() const {
    int axis = box_axes - 1;
    while (!image().spans(axis)) --axis;
    return axis;
  }

  /// Bit i of `orthant` says whether offsets are negative along the i-th axis that is longer than 1.
  void shift_to_orthant(std::size_t orthant, const Real* weights, Side side) const {
    const double scale = 1 / std::sqrt(static_cast<double>(image().size()));
    shift_weights<Real> shift{
        weights, sampler().trajectory(), {}, scale, shifted_.data() + orthant * sampler().samples()};
    std::size_t signs = orthant;
    for (int axis = 0; axis < box_axes; ++axis) {
      if (!image().spans(axis)) continue;
      shift.slope[axis] =
          static_cast<double>(centre_of(image()).at[axis]) / static_cast<double>(image().extent[axis]) -
          static_cast<double>(signs % 2);
      signs /= 2;
    }
    for_each_index(side, sampler().samples(), shift);
  }

  std::shared_ptr<const encoding_plan<Real, Side>> encoding_;
  coil_convolution<Real, Side> product_;
  buffer<Real> weights_;
  buffer<complex<Real>> shifted_;
  buffer<complex<Real>> orthants_;
  std::uint64_t sampler_revision_ = 0;
  std::uint64_t revision_ = 0;
};

}  // namespace residua::detail
