// The Fourier transform of an image at arbitrary frequencies.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include <residua/core/number.hpp>
#include <residua/image/image_shape.hpp>
#include <residua/mri/detail/gridding/gridding_sampler.hpp>
#include <residua/mri/detail/requirements.hpp>
#include <residua/mri/fourier_operator.hpp>
#include <residua/mri/trajectory.hpp>

namespace residua {

/// The choices of `nufft`.
struct nufft_options {
  /// Bounds the relative error of every element of the matrix, so the error of a product is usually far
  /// smaller. At most 0.1; at least 2e-6 in float and 1e-12 in double. The window widens by about one cell
  /// for each digit.
  double accuracy = 1e-5;
};

/// A `fourier_operator` of one coil along a trajectory, computed by gridding.
template <real_number Real, operator_side Side>
class nufft : public fourier_operator<Real, Side> {
 public:
  /// Allocates and plans for any trajectory of `samples` samples. Give it one before applying it.
  nufft(const image_shape& shape, std::size_t samples, const detail::call_side<Side>& side,
        nufft_options options = {})
      : nufft(std::make_shared<sampler_type>(detail::transformable_box("nufft", shape), samples,
                                             options.accuracy, side),
              side) {}

  /// Allocates, plans and calls `set_trajectory`.
  nufft(const image_shape& shape, const detail::operand_ref<const Real>& trajectory,
        const detail::call_side<Side>& side, nufft_options options = {})
      : nufft(shape, detail::samples_in(trajectory.size()), side, options) {
    set_trajectory(trajectory, side);
  }

  /// Copies and sorts a trajectory, for all copies of this operator, and waits. On the device it may come
  /// from either side. Throws `usage_error`, and changes nothing, if it fails `check_trajectory`.
  void set_trajectory(const detail::operand_ref<const Real>& trajectory,
                      const detail::call_side<Side>& side) {
    require_length(trajectory);
    const auto values = trajectory.read(side, [&](auto given) { return detail::downloaded(given, side); });
    check_trajectory<Real>(this->shape(), {values.data(), values.size()});
    set_trajectory_async(trajectory, side);
    detail::finish_work(side);
  }

  /// The same work, only enqueued, so it can be captured. It cannot refuse a sample that is out of range or
  /// not finite: results are NaN instead.
  void set_trajectory_async(const detail::operand_ref<const Real>& trajectory,
                            const detail::call_side<Side>& side) {
    require_length(trajectory);
    trajectory.read(side, [&](auto given) { sampler_->set_trajectory(given, side); });
  }

 private:
  using sampler_type = detail::gridding_sampler<Real, Side>;

  nufft(std::shared_ptr<sampler_type> sampler, const detail::call_side<Side>& side)
      : fourier_operator<Real, Side>({sampler, default_coil_budget}, side), sampler_(std::move(sampler)) {}

  void require_length(const detail::operand_ref<const Real>& trajectory) const {
    detail::require_elements("nufft", "the trajectory", trajectory.size(),
                             this->samples() * trajectory_components);
  }

  std::shared_ptr<sampler_type> sampler_;
};

template <detail::operand Trajectory, class Side>
nufft(const image_shape&, const Trajectory&, const Side&, nufft_options = {})
    -> nufft<detail::element_t<Trajectory>, detail::side_t<Side>>;

}  // namespace residua
