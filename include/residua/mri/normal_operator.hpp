// A^H W A as a convolution, which touches no sample.
#pragma once

#include <cstddef>
#include <cuda/std/span>
#include <memory>
#include <string>
#include <type_traits>

#include <residua/core/number.hpp>
#include <residua/image/image_shape.hpp>
#include <residua/mri/detail/requirements.hpp>
#include <residua/mri/detail/toeplitz/normal_plan.hpp>
#include <residua/mri/fourier_operator.hpp>
#include <residua/mri/trajectory.hpp>

namespace residua {

/// The choices of `normal_operator`.
struct normal_options {
  /// Bytes for the coils' grids and their FFTs. Beyond it, coils go in chunks, down to one at a time.
  std::size_t memory_budget = default_coil_budget;
  /// False keeps to cuFFT even at sizes that the fused kernels cover.
  bool allow_fused = true;
};

/// The self-adjoint A^H W A, where W holds one weight for each sample, shared by the coils. Along a
/// trajectory it is the Toeplitz form, within the NUFFT's accuracy; for Cartesian data it is exact. A handle,
/// like A.
///
/// In float on the device, it and its preconditioner run as three fused kernels, or five for a volume. They
/// take images of up to 512 pixels along each axis, and over 1 along the first two, unless rounding each
/// extent up to 64, 128, 256 or 512 would more than quadruple the grid. Cartesian data and the preconditioner
/// are not padded, so they need exactly those extents. cuFFT does the rest.
template <real_number Real, operator_side Side>
class normal_operator {
 public:
  /// The elements of images.
  using value_type = complex<Real>;

  /// Allocates and plans. Give it weights before applying it.
  normal_operator(const fourier_operator<Real, Side>& A,
                  const std::type_identity_t<detail::call_side<Side>>& side, normal_options options = {})
      : plan_(std::make_shared<plan_type>(plan_of(A), options.memory_budget, options.allow_fused, side)) {}

  /// Allocates, plans and calls `set_weights`.
  normal_operator(const fourier_operator<Real, Side>& A,
                  const std::type_identity_t<detail::operand_ref<const Real>>& weights,
                  const std::type_identity_t<detail::call_side<Side>>& side, normal_options options = {})
      : normal_operator(A, side, options) {
    set_weights(weights, side);
  }

  /// Computes the kernel from A's present trajectory, for all copies of this operator, and waits. An empty
  /// span means weights of 1; on the device they may come from either side. Throws `usage_error`, and changes
  /// nothing, if they fail `check_weights`.
  void set_weights(const detail::operand_ref<const Real>& weights, const detail::call_side<Side>& side) {
    require_length(weights);
    const auto values = weights.read(side, [&](auto given) { return detail::downloaded(given, side); });
    check_weights<Real>({values.data(), values.size()});
    set_weights_async(weights, side);
    detail::finish_work(side);
  }

  /// The same work, only enqueued, so it can be captured. It cannot refuse a weight that is negative or not
  /// finite: results are NaN instead.
  void set_weights_async(const detail::operand_ref<const Real>& weights,
                         const detail::call_side<Side>& side) {
    require_length(weights);
    weights.read(side, [&](auto given) { plan_->set_weights(given, side); });
  }

  /// That of the image.
  [[nodiscard]] image_shape shape() const { return plan_->image().shape(); }
  /// Both are the pixels of the image.
  [[nodiscard]] std::size_t rows() const { return plan_->image().size(); }
  [[nodiscard]] std::size_t columns() const { return rows(); }
  /// The memory that it holds on its side, besides A's.
  [[nodiscard]] std::size_t bytes() const { return plan_->bytes(); }

  /// Its copy of the weights, on its side and at a fixed address. `pwls` takes them from here.
  [[nodiscard]] cuda::std::span<const Real> weights() const { return plan_->weights(); }

  /// Internal: the check of `apply`, which a solver makes before each replay of its kernels.
  [[nodiscard]] std::nullptr_t open(Side /*side*/) const {
    plan_->require_current();
    return {};
  }

  /// y = A^H W A x, unless `entry` is closed. Throws `usage_error` for a wrong length, if y overlaps x, or if
  /// the trajectory has changed since the weights were set.
  void apply(const detail::operand_ref<const value_type>& x, const detail::operand_ref<value_type>& y,
             const detail::call_side<Side>& side, gate entry = {}) const {
    plan_->require_current();
    detail::with_operands<Side>("normal_operator::apply", x, columns(), y, rows(), side, entry,
                                [&](auto* from, auto* to) { plan_->product().apply(from, to, side, entry); });
  }

  /// Its sizes, its choices with their reasons, and its kernels.
  [[nodiscard]] std::string explain() const {
    return detail::joined(plan_->cartesian() ? "Cartesian" : "Toeplitz", " normal operator on ",
                          to_string(shape()), "\n", plan_->product().explain(),
                          detail::explain_memory(bytes()));
  }

 private:
  using plan_type = detail::normal_plan<Real, Side>;

  friend std::shared_ptr<const plan_type> plan_of(const normal_operator& normal) { return normal.plan_; }

  void require_length(const detail::operand_ref<const Real>& weights) const {
    if (weights.size() > 0)
      detail::require_elements("normal_operator", "the array of weights", weights.size(),
                               plan_->sampler().samples());
  }

  std::shared_ptr<plan_type> plan_;
};

}  // namespace residua
