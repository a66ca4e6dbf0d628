// The spectrum that makes a convolution equal to F^H W F. For this Toeplitz form, see J. A. Fessler, S. Lee,
// V. T. Olafsson, H. R. Shi and D. C. Noll, "Toeplitz-based iterative image reconstruction for MRI with
// correction for magnetic field inhomogeneity", IEEE Trans. Signal Process. 53 (2005), 3393-3402.
//
// Along a trajectory, F^H W F convolves with t[r] = 1/N sum_m w_m exp(2 pi i k_m . r / N), for -N < r < N.
// Each orthant of r is one adjoint transform of phase-shifted weights, so the NUFFT's own sorted samples and
// grid serve. As t[-r] = conj(t[r]), half of the orthants are enough.
//
// A field gives element (n, k) of each sample's term the factor exp(2 pi i (f_n - f_k) t_m). Segmenting that
// in time leaves one convolution for each segment, whose weights are w times its real interpolator.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <memory>

#include <residua/mri/detail/encoding_plan.hpp>
#include <residua/mri/detail/segments/time_segments.hpp>
#include <residua/mri/trajectory.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>

namespace residua::detail {

/// For each sample: scale w b exp(2 pi i k . slope). A negative weight gives NaN.
template <class Real>
struct shift_weights {
  const Real* weights;
  diagonals<Real> b;       ///< One, or none for 1.
  const Real* trajectory;  ///< Null for no shift.
  double slope[box_axes];
  double scale;
  complex<Real>* shifted;

  RESIDUA_HOST_DEVICE void operator()(std::size_t sample) const {
    const double weight = weights[sample];
    double size = weight >= 0 ? scale * weight : NAN;
    if (b.count > 0) size *= b.at(sample)->real();
    double turns = 0;
    for (std::size_t axis = 0; trajectory != nullptr && axis < trajectory_components; ++axis)
      turns += trajectory[sample * trajectory_components + axis] * slope[axis];
    shifted[sample] = turned<Real>(size, turns);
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
struct take_real_parts {
  const complex<Real>* from;
  Real scale;
  Real* to;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const { to[i] = from[i].real() * scale; }
};

/// The weights and their spectra. They do not depend on the maps, and a product only reads them.
template <class Real, class Side>
class toeplitz_kernel {
 public:
  /// It has no segments if their tables would exceed `budget`. Nor has it for Cartesian data, where they
  /// would save no gridding, take more FFTs than A and A^H do, and be less exact.
  toeplitz_kernel(const encoding_plan<Real, Side>& encoding, const box& grid, std::size_t budget,
                  const call_side<Side>& side)
      : sampler_(encoding.parts().sampler),
        image_(encoding.image()),
        grid_(grid),
        segments_(affordable_segments(encoding, budget, side)),
        weights_(sampler_->samples(), side),
        spectra_((1 + segments_.count()) * grid.size(), side),
        shifted_(orthant_count() * sampler_->samples(), side),
        orthants_(sampler_->cartesian() ? 0 : orthant_count() * image_.size(), side) {}

  [[nodiscard]] cuda::std::span<const Real> weights() const noexcept { return weights_.span(); }
  [[nodiscard]] const time_segments<Real>& segments() const noexcept { return segments_; }
  /// As if there were no field.
  [[nodiscard]] const Real* spectrum() const noexcept { return spectra_.data(); }
  [[nodiscard]] Real* spectrum_of_segment(std::size_t l) const {
    return spectra_.data() + (1 + l) * grid_.size();
  }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return segments_.bytes() + weights_.bytes() + spectra_.bytes() + shifted_.bytes() + orthants_.bytes();
  }

  /// Whether the spectra are those of the present trajectory.
  [[nodiscard]] bool current() const { return revision_ > 0 && sampler_revision_ == sampler_->revision(); }
  /// Different after each change of the spectra.
  [[nodiscard]] std::uint64_t revision() const noexcept { return revision_; }

  void require_current() const {
    if (revision_ == 0) throw usage_error("normal_operator: it has no weights yet; call set_weights");
    if (!current()) {
      throw usage_error(joined("normal_operator: the ", sampler_->cartesian() ? "mask" : "trajectory",
                               " has changed; call set_weights again"));
    }
  }

  /// It works in the scratch of `encoding`, and in the first of `grids`.
  void set_weights(cuda::std::span<const Real> weights, const encoding_plan<Real, Side>& encoding,
                   const fft_batch<Real, Side>& grids, Side side) {
    encoding.require_trajectory();
    enqueue_copy(weights_.data(), weights.data(), weights.size(), side);
    if (weights.empty()) for_each_index(side, weights_.size(), set_to_one<Real>{weights_.data()});
    find_spectrum({}, spectra_.data(), encoding, grids, side);
    for (std::size_t l = 0; l < segments_.count(); ++l)
      find_spectrum(segments_.interpolators().only(l), spectrum_of_segment(l), encoding, grids, side);
    sampler_revision_ = sampler_->revision();
    ++revision_;
  }

 private:
  [[nodiscard]] time_segments<Real> affordable_segments(const encoding_plan<Real, Side>& encoding,
                                                        std::size_t budget,
                                                        const call_side<Side>& side) const {
    const auto& field = encoding.parts().field;
    if (!field || sampler_->cartesian()) return {};
    const segment_fit fit = field->fit_differences();
    const std::size_t bytes_per_segment =
        grid_.size() * sizeof(Real) +
        (image_.size() + field->times.size() + encoding.columns()) * sizeof(complex<Real>);
    if (fit.times.size() > budget / bytes_per_segment) return {};
    return {*field, fit, 0, side};
  }

  void find_spectrum(diagonals<Real> b, Real* spectrum, const encoding_plan<Real, Side>& encoding,
                     const fft_batch<Real, Side>& grids, Side side) const {
    const std::size_t cells = grid_.size();
    if (sampler_->cartesian()) {
      for_each_index(side, shifted_.size(),
                     shift_weights<Real>{weights_.data(), b, nullptr, {}, 1, shifted_.data()});
      sampler_->spread(shifted_.data(), 1, grids.data(), nullptr, side, {});
    } else {
      for (std::size_t orthant = 0; orthant < orthant_count(); ++orthant) shift_to_orthant(orthant, b, side);
      encoding.adjoint_of_each(orthant_count(), shifted_.data(), orthants_.data(), side);
      for_each_index(side, cells,
                     assemble_half_kernel<Real>{image_, grid_, half_axis(), orthants_.data(), grids.data()});
      grids.transform(1, fft_sign::forward, side);
    }
    for_each_index(side, cells, take_real_parts<Real>{grids.data(), 1 / static_cast<Real>(cells), spectrum});
  }

  [[nodiscard]] std::size_t orthant_count() const {
    return sampler_->cartesian() ? 1 : std::size_t{1} << (image_.rank() - 1);
  }

  [[nodiscard]] int half_axis() const {
    int axis = box_axes - 1;
    while (!image_.spans(axis)) --axis;
    return axis;
  }

  /// Bit i of `orthant` says whether offsets are negative along the i-th axis that is longer than 1.
  void shift_to_orthant(std::size_t orthant, diagonals<Real> b, Side side) const {
    const double scale = 1 / std::sqrt(static_cast<double>(image_.size()));
    shift_weights<Real> shift{weights_.data(),
                              b,
                              sampler_->trajectory(),
                              {},
                              scale,
                              shifted_.data() + orthant * sampler_->samples()};
    std::size_t signs = orthant;
    for (int axis = 0; axis < box_axes; ++axis) {
      if (!image_.spans(axis)) continue;
      shift.slope[axis] =
          static_cast<double>(centre_of(image_).at[axis]) / static_cast<double>(image_.extent[axis]) -
          static_cast<double>(signs % 2);
      signs /= 2;
    }
    for_each_index(side, sampler_->samples(), shift);
  }

  std::shared_ptr<const kspace_sampler<Real, Side>> sampler_;
  box image_;
  box grid_;
  time_segments<Real> segments_;
  buffer<Real> weights_;
  buffer<Real> spectra_;
  buffer<complex<Real>> shifted_;
  buffer<complex<Real>> orthants_;
  std::uint64_t sampler_revision_ = 0;
  std::uint64_t revision_ = 0;
};

}  // namespace residua::detail
