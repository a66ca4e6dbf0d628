// A^H W A from a Toeplitz kernel, with the scratch of one stream.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cuda/std/span>
#include <limits>
#include <memory>
#include <string>
#include <utility>

#include <residua/mri/detail/encoding_plan.hpp>
#include <residua/mri/detail/toeplitz/convolution.hpp>
#include <residua/mri/detail/toeplitz/host_convolution.hpp>
#include <residua/mri/detail/toeplitz/mean_diagonal.hpp>
#include <residua/mri/detail/toeplitz/toeplitz_kernel.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>

namespace residua::detail {

/// For each sample of each coil: y *= w. A negative weight gives NaN.
template <class Real>
struct weigh_samples {
  const Real* weights;
  std::size_t samples;
  complex<Real>* y;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    const Real weight = weights[i % samples];
    y[i] *= weight >= 0 ? weight : Real{NAN};
  }
};

template <class Real, class Side>
class normal_plan {
 public:
  using encoding_type = encoding_plan<Real, Side>;
  using kernel_type = toeplitz_kernel<Real, Side>;

  /// With no kernel to share, it makes one.
  normal_plan(std::shared_ptr<const encoding_type> encoding, std::size_t budget, bool allow_fused,
              std::shared_ptr<kernel_type> shared, const call_side<Side>& side)
      : encoding_(std::move(encoding)),
        budget_(budget),
        allow_fused_(allow_fused),
        product_(image(), encoding_->sampler().cartesian() ? image_edges::periodic : image_edges::zero_padded,
                 encoding_->coils(), budget, allow_fused, side),
        kernel_(shared ? std::move(shared)
                       : std::make_shared<kernel_type>(*encoding_, product_.grid(), budget, side)),
        scratch_(scratch_length(), side),
        // Enough threads to fill a GPU's memory pipeline; a CPU is fastest walking straight through.
        sums_(std::same_as<Side, host_t> ? 1 : 4096, side) {}

  /// The same kernel, for an encoding with the same samples and field.
  [[nodiscard]] std::shared_ptr<normal_plan> for_encoding(std::shared_ptr<const encoding_type> other,
                                                          const call_side<Side>& side) const {
    if (&other->sampler() != &encoding_->sampler() || other->parts().field != encoding_->parts().field)
      throw usage_error("normal_operator: a kernel is shared only by operators built on one encoding");
    return std::make_shared<normal_plan>(std::move(other), budget_, allow_fused_, kernel_, side);
  }

  [[nodiscard]] const box& image() const noexcept { return encoding_->image(); }
  [[nodiscard]] const encoding_type& encoding() const noexcept { return *encoding_; }
  [[nodiscard]] const kernel_type& kernel() const noexcept { return *kernel_; }
  [[nodiscard]] const coil_convolution<Real, Side>& product() const noexcept { return product_; }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return product_.bytes() + kernel_->bytes() + scratch_.bytes() + sums_.bytes();
  }

  void set_weights(cuda::std::span<const Real> weights, Side side) {
    kernel_->set_weights(weights, *encoding_, product_.grids(), side);
  }

  void apply(const complex<Real>* x, complex<Real>* y, Side side, gate entry) const {
    if (!encoding_->parts().field) {
      product_.apply(kernel_->spectrum(), x, y, side, entry);
    } else if (kernel_->segments().count() > 0) {
      convolve_segments(x, y, side, entry);
    } else {
      encoding_->forward(x, scratch_.data(), side, entry);
      for_each_index(
          side, scratch_.size(),
          weigh_samples<Real>{kernel_->weights().data(), kernel_->weights().size(), scratch_.data()}, entry);
      encoding_->adjoint(scratch_.data(), y, side, entry);
    }
  }

  /// A convolution has its own errors, and lacks those of A. Every form has the rounding of its FFTs.
  [[nodiscard]] double accuracy() const {
    constexpr double rounding = 64 * std::numeric_limits<Real>::epsilon();
    const auto& field = encoding_->parts().field;
    if (field && kernel_->segments().count() == 0) return rounding;
    return std::fmax(encoding_->sampler().accuracy() + (field ? field->accuracy : 0), rounding);
  }

  [[nodiscard]] double mean_diagonal(Side side) const {
    return detail::mean_diagonal(kernel_->spectrum(), product_.grid().size(), encoding_->coils(),
                                 image().size(), sums_, side);
  }

  [[nodiscard]] std::string explain() const {
    if (!encoding_->parts().field) return product_.explain();
    if (const std::size_t count = kernel_->segments().count(); count > 0)
      return joined("  off-resonance: a convolution for each of ", count, " time segments\n",
                    product_.explain());
    return joined("  product: A, W and A^H in turn, as a kernel for each time segment would ",
                  encoding_->sampler().cartesian() ? "save no gridding\n" : "exceed the memory budget\n");
  }

 private:
  [[nodiscard]] std::size_t scratch_length() const {
    if (!encoding_->parts().field) return 0;
    const std::size_t count = kernel_->segments().count();
    return count > 0 ? (count + 1) * encoding_->columns() : encoding_->rows();
  }

  /// y = sum_l phase_l^H convolve_l(phase_l x). Each convolution writes over the input of the one before.
  void convolve_segments(const complex<Real>* x, complex<Real>* y, Side side, gate entry) const {
    const diagonals<Real> phases = kernel_->segments().phases();
    const std::size_t length = encoding_->columns();
    complex<Real>* const images = scratch_.data();
    for_each_index(side, length, modulate<Real>{phases, length, x, images + length}, entry);
    for (std::size_t l = 0; l < phases.count; ++l)
      product_.apply(kernel_->spectrum_of_segment(l), images + (l + 1) * length, images + l * length, side,
                     entry);
    for_each_index(side, length, demodulate<Real>{phases, length, images, y, false}, entry);
  }

  std::shared_ptr<const encoding_type> encoding_;
  std::size_t budget_;
  bool allow_fused_;
  coil_convolution<Real, Side> product_;
  std::shared_ptr<kernel_type> kernel_;
  buffer<complex<Real>> scratch_;
  buffer<diagonal_sums> sums_;
};

}  // namespace residua::detail
