// The centred, unitary FFT with a sampling mask.
#pragma once

#include <memory>
#include <utility>

#include <residua/core/number.hpp>
#include <residua/image/image_shape.hpp>
#include <residua/mri/detail/cartesian_sampler.hpp>
#include <residua/mri/detail/requirements.hpp>
#include <residua/mri/fourier_operator.hpp>

namespace residua {

/// A `fourier_operator` whose samples have the image's shape: sample j has k_d = j_d - floor(N_d / 2).
template <real_number Real, operator_side Side>
class cartesian_fft : public fourier_operator<Real, Side> {
 public:
  /// Where `mask` is 0, `apply` writes 0 and `apply_adjoint` ignores the sample. Any other value marks a
  /// measured sample, so weights can serve as the mask. It is copied; on the device, from either side.
  cartesian_fft(const image_shape& shape, const detail::operand_ref<const Real>& mask,
                const detail::call_side<Side>& side)
      : cartesian_fft(
            std::make_shared<sampler_type>(detail::transformable_box("cartesian_fft", shape), mask, side),
            side) {}

  /// Every sample is measured.
  cartesian_fft(const image_shape& shape, const detail::call_side<Side>& side)
      : cartesian_fft(shape, {}, side) {}

  /// Replaces the mask that it was made with, for all copies of this operator, and waits.
  void set_mask(const detail::operand_ref<const Real>& mask, const detail::call_side<Side>& side) {
    set_mask_async(mask, side);
    detail::finish_work(side);
  }
  /// The same copy, only enqueued, so it can be captured.
  void set_mask_async(const detail::operand_ref<const Real>& mask, const detail::call_side<Side>& side) {
    sampler_->set_mask(mask, side);
  }

 private:
  using sampler_type = detail::cartesian_sampler<Real, Side>;

  cartesian_fft(std::shared_ptr<sampler_type> sampler, const detail::call_side<Side>& side)
      : fourier_operator<Real, Side>({sampler, default_coil_budget}, side), sampler_(std::move(sampler)) {}

  std::shared_ptr<sampler_type> sampler_;
};

template <detail::operand Mask, class Side>
cartesian_fft(const image_shape&, const Mask&, const Side&)
    -> cartesian_fft<detail::element_t<Mask>, detail::side_t<Side>>;

}  // namespace residua
