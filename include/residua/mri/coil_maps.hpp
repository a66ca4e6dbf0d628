// Coil maps from the centre of k-space, for a scan that comes without any.
#pragma once

#include <cmath>
#include <complex>
#include <cstddef>
#include <cuda/std/span>
#include <optional>
#include <utility>
#include <vector>

#include <residua/core/number.hpp>
#include <residua/image/image_shape.hpp>
#include <residua/mri/detail/calibration/centre_samples.hpp>
#include <residua/mri/detail/calibration/centre_spline.hpp>
#include <residua/mri/detail/requirements.hpp>
#include <residua/mri/trajectory.hpp>
#include <residua/runtime/error.hpp>

namespace residua {

/// Estimates s_c = x_c / sqrt(sum_c |x_c|^2), where x_c is coil c's image from the centre of k-space alone:
/// the largest ball about k = 0 that has no gaps, up to a radius of 12 cycles per field of view.
///
///     coil_map_estimator<float> estimator(shape, coils);
///     estimator.add(trajectory, weights, kspace);
///     const sense A(F, estimator.maps(), side);
///
/// Of several frames it takes the strongest that has such a centre by itself, as a centre pieced together
/// from frames of unlike contrast or phase is that of no image. Only if none has one do they fill each
/// other's gaps.
///
/// The maps take up the image's own smooth phase. They are not cropped to the object, and cannot describe one
/// that is larger than the field of view: ESPIRiT does both. It works on the host, and needs no FFT library.
template <real_number Real>
class coil_map_estimator {
 public:
  /// A centre needs this radius, which 7 Cartesian lines have.
  static constexpr double least_radius = 4;

  /// Throws `usage_error` if there are no pixels or no coils.
  coil_map_estimator(const image_shape& shape, std::size_t coils) : pooled_(shape, coils) {
    static_cast<void>(detail::transformable_box("coil_map_estimator", shape));
    if (coils == 0) throw usage_error("coil_map_estimator: there are no coils");
  }

  /// Adds one frame of the object, in host memory. The memory does not grow with the frames. The trajectory
  /// is empty for Cartesian data. A sample counts unless its weight is 0, and a frame unless all its samples
  /// are. Throws `usage_error` for a wrong length, a bad trajectory or weight, or a sample that is not
  /// finite.
  void add(cuda::std::span<const Real> trajectory, cuda::std::span<const Real> weights,
           cuda::std::span<const complex<Real>> kspace) {
    const image_shape& shape = pooled_.shape();
    const std::size_t samples = trajectory.empty() ? shape.pixels() : detail::samples_in(trajectory.size());
    detail::require_elements("coil_map_estimator", "the weights", weights.size(), samples);
    detail::require_elements("coil_map_estimator", "the k-space", kspace.size(), samples * pooled_.coils());
    check_trajectory(shape, trajectory);
    check_weights(weights);
    if (is_blank(weights, kspace)) return;

    const auto gather = [&](detail::centre_samples& into) {
      for (std::size_t m = 0; m < samples; ++m) {
        if (weights[m] == 0) continue;
        into.add(frequency_of(m, trajectory), [&](std::size_t coil) {
          const complex<Real> y = kspace[coil * samples + m];
          if (!std::isfinite(y.real()) || !std::isfinite(y.imag()))
            throw usage_error(detail::joined("sample ", m, " of coil ", coil, " is not finite"));
          return std::complex<double>(y.real(), y.imag());
        });
      }
    };
    detail::centre_samples frame(shape, pooled_.coils());
    gather(frame);
    if ((!strongest_ || frame.power() > strongest_->power()) && frame.covered_radius() >= least_radius)
      strongest_ = std::move(frame);
    if (!strongest_) gather(pooled_);
    has_signal_ = true;
  }

  /// Whether any frame has counted.
  [[nodiscard]] bool has_signal() const { return has_signal_; }

  /// That of the centre, in cycles per field of view. Throws `usage_error` if it is under `least_radius`.
  [[nodiscard]] double radius() const {
    const double covered = centre().covered_radius();
    if (covered >= least_radius) return covered;
    throw usage_error(detail::joined("coil maps need a centre of k-space that is fully sampled to ",
                                     least_radius, " cycles per field of view, but there is a gap at ",
                                     covered));
  }

  /// One image after another, as `sense` takes them. One coil has a map of ones, and needs no samples.
  /// Otherwise they are 0 without any signal, and it throws as `radius` does.
  [[nodiscard]] std::vector<complex<Real>> maps() const {
    const std::size_t pixels = pooled_.shape().pixels();
    if (pooled_.coils() == 1) return std::vector<complex<Real>>(pixels, Real{1});
    if (!has_signal_) return std::vector<complex<Real>>(pixels * pooled_.coils(), Real{0});
    const detail::centre_spline spline(centre(), radius());
    std::vector<complex<Real>> images;
    images.reserve(pixels * pooled_.coils());
    std::vector<double> power(pixels);
    for (std::size_t coil = 0; coil < pooled_.coils(); ++coil) {
      for (const std::complex<double> value : spline.image(coil)) {
        power[images.size() % pixels] += std::norm(value);
        images.emplace_back(static_cast<Real>(value.real()), static_cast<Real>(value.imag()));
      }
    }
    for (std::size_t i = 0; i < images.size(); ++i) {
      if (const auto root = static_cast<Real>(std::sqrt(power[i % pixels])); root > 0) images[i] /= root;
    }
    return images;
  }

 private:
  [[nodiscard]] const detail::centre_samples& centre() const { return strongest_ ? *strongest_ : pooled_; }

  static bool is_blank(cuda::std::span<const Real> weights, cuda::std::span<const complex<Real>> kspace) {
    for (std::size_t i = 0; i < kspace.size(); ++i) {
      if (kspace[i] != complex<Real>{} && weights[i % weights.size()] != 0) return false;
    }
    return true;
  }

  [[nodiscard]] detail::k_point frequency_of(std::size_t sample,
                                             cuda::std::span<const Real> trajectory) const {
    const image_shape& shape = pooled_.shape();
    detail::k_point k{};
    for (std::size_t d = 0; d < image_shape::axes; ++d) {
      const std::size_t middle = shape.extent(d) / 2;
      k[d] = trajectory.empty() ? static_cast<double>(sample / shape.stride(d) % shape.extent(d)) -
                                      static_cast<double>(middle)
                                : trajectory[sample * trajectory_components + d];
    }
    return k;
  }

  detail::centre_samples pooled_;
  std::optional<detail::centre_samples> strongest_;
  bool has_signal_ = false;
};

}  // namespace residua
