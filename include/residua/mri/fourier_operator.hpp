// What the NUFFT, the Cartesian FFT and SENSE have in common.
#pragma once

#include <concepts>
#include <cstddef>
#include <cuda/stream_ref>
#include <memory>
#include <string>
#include <utility>

#include <residua/core/number.hpp>
#include <residua/image/image_shape.hpp>
#include <residua/mri/detail/encoding_plan.hpp>
#include <residua/mri/detail/requirements.hpp>

namespace residua {

/// Where an operator works: `host_t` for `on_host`, or `cuda::stream_ref` for `on_device`.
template <class Side>
concept operator_side = std::same_as<Side, host_t> || std::same_as<Side, cuda::stream_ref>;

/// The bytes that an operator may spend on the grids of its coils, unless it is told otherwise: 2 GiB.
inline constexpr std::size_t default_coil_budget = std::size_t{2} << 30;

/// (A x)_cm = N^(-1/2) sum_n s_c[n] x[n] exp(-2 pi i sum_d k_dm (n_d - floor(N_d / 2)) / N_d), stored coil
/// after coil. `nufft`, `cartesian_fft`, `off_resonance` and `sense` make one, and convert to it without
/// loss.
///
/// It is a handle. Its copies, and a `normal_operator` of it, share scratch: their calls must not overlap in
/// time. On the device `apply` and `apply_adjoint` only enqueue kernels, so they can be captured anywhere.
///
/// The same call gives the same bits. Once the gate of a call is closed, only cuFFT still runs, into scratch.
template <real_number Real, operator_side Side>
class fourier_operator {
 public:
  /// The elements of images and samples.
  using value_type = complex<Real>;

  /// That of the image.
  [[nodiscard]] image_shape shape() const { return plan_->image().shape(); }
  /// The number of maps in a set, or 1 without any.
  [[nodiscard]] std::size_t coils() const { return plan_->coils().count; }
  /// The sets of maps. Each has an image in x, and A x is the sum of their signals.
  [[nodiscard]] std::size_t sets() const { return plan_->coils().sets; }
  /// The time segments of its `off_resonance`, or 0 without one.
  [[nodiscard]] std::size_t segments() const { return plan_->parts().segments.count(); }
  /// The samples of one coil.
  [[nodiscard]] std::size_t samples() const { return plan_->sampler().samples(); }
  /// The samples of all coils.
  [[nodiscard]] std::size_t rows() const { return plan_->rows(); }
  /// The pixels of all sets.
  [[nodiscard]] std::size_t columns() const { return plan_->columns(); }
  /// The memory that it keeps alive on its side.
  [[nodiscard]] std::size_t bytes() const { return plan_->bytes(); }
  /// Its sizes, its choices with their reasons, and its kernels.
  [[nodiscard]] std::string explain() const { return plan_->explain(); }

  /// The same matrix, whose products may overlap this one's in time. It shares everything but the scratch, so
  /// it follows changes of the trajectory and the maps.
  [[nodiscard]] fourier_operator with_own_scratch(const detail::call_side<Side>& side) const {
    return {plan_->parts(), side};
  }

  /// y = A x, unless `entry` is closed. Throws `usage_error` for a wrong length, or if y overlaps x.
  void apply(const detail::operand_ref<const value_type>& x, const detail::operand_ref<value_type>& y,
             const detail::call_side<Side>& side, gate entry = {}) const {
    plan_->require_trajectory();
    detail::with_operands<Side>("fourier_operator::apply", x, columns(), y, rows(), side, entry,
                                [&](auto* from, auto* to) { plan_->forward(from, to, side, entry); });
  }

  /// x = A^H y, on the same terms. It applies no density compensation.
  void apply_adjoint(const detail::operand_ref<const value_type>& y, const detail::operand_ref<value_type>& x,
                     const detail::call_side<Side>& side, gate entry = {}) const {
    plan_->require_trajectory();
    detail::with_operands<Side>("fourier_operator::apply_adjoint", y, rows(), x, columns(), side, entry,
                                [&](auto* from, auto* to) { plan_->adjoint(from, to, side, entry); });
  }

 protected:
  using plan_type = detail::encoding_plan<Real, Side>;

  fourier_operator(detail::encoding_parts<Real, Side> parts, const detail::call_side<Side>& side)
      : plan_(std::make_shared<plan_type>(std::move(parts), side)) {}

 private:
  friend const std::shared_ptr<const plan_type>& plan_of(const fourier_operator& A) { return A.plan_; }

  std::shared_ptr<const plan_type> plan_;
};

}  // namespace residua
