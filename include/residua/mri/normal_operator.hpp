// A^H W A as a convolution, which touches no sample.
#pragma once

#include <cstddef>
#include <cuda/std/span>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include <residua/core/number.hpp>
#include <residua/image/image_shape.hpp>
#include <residua/mri/detail/requirements.hpp>
#include <residua/mri/detail/toeplitz/normal_plan.hpp>
#include <residua/mri/fourier_operator.hpp>
#include <residua/mri/trajectory.hpp>

namespace residua {

/// The choices of `normal_operator`.
struct normal_options {
  /// Bytes for the coils' grids and their FFTs. Beyond it, coils go in chunks, down to one at a time. As
  /// much again may go to the kernels of time segments. Beyond that, a product is A, W and A^H in turn.
  std::size_t memory_budget = default_coil_budget;
  /// False keeps to cuFFT even at sizes that the fused kernels cover.
  bool allow_fused = true;
};

/// The self-adjoint A^H W A, where W holds one weight for each sample, shared by the coils. Along a
/// trajectory it is the Toeplitz form, within the NUFFT's accuracy; for Cartesian data it is exact. A handle,
/// like A.
///
/// With `off_resonance` it is one convolution for each time segment of its own. It has up to twice as many as
/// A, and is within A's accuracy too. For Cartesian data it is then A, W and A^H in turn.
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
      : plan_(std::make_shared<plan_type>(plan_of(A), options.memory_budget, options.allow_fused, nullptr,
                                          side)) {}

  /// Allocates, plans and calls `set_weights`.
  normal_operator(const fourier_operator<Real, Side>& A,
                  const std::type_identity_t<detail::operand_ref<const Real>>& weights,
                  const std::type_identity_t<detail::call_side<Side>>& side, normal_options options = {})
      : normal_operator(A, side, options) {
    set_weights(weights, side);
  }

  /// The normal operator of another A on the same encoding, such as `with_own_scratch` or `sense` with other
  /// maps. The two share the weights and the kernel, which `set_weights` of either changes for both. Their
  /// products may overlap in time. Throws `usage_error` if the encodings differ.
  [[nodiscard]] normal_operator for_operator(const fourier_operator<Real, Side>& A,
                                             const detail::call_side<Side>& side) const {
    return normal_operator(plan_->for_encoding(plan_of(A), side));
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
  /// Both are the pixels of all sets.
  [[nodiscard]] std::size_t rows() const { return plan_->encoding().columns(); }
  [[nodiscard]] std::size_t columns() const { return rows(); }
  /// The memory that it holds on its side, besides A's.
  [[nodiscard]] std::size_t bytes() const { return plan_->bytes(); }

  /// Its copy of the weights, on its side and at a fixed address. `pwls` takes them from here.
  [[nodiscard]] cuda::std::span<const Real> weights() const { return plan_->kernel().weights(); }

  /// Bounds its distance from A^H W A, as a share of its norm. `pwls` takes it from here.
  [[nodiscard]] double accuracy() const { return plan_->accuracy(); }

  /// The mean of its diagonal, over the unknowns that a coil sees. A penalty's beta acts in proportion to
  /// this, so a multiple of it means the same whatever the scale of the maps and the weights. Waits.
  [[nodiscard]] double mean_diagonal(const detail::call_side<Side>& side) const {
    plan_->kernel().require_current();
    return plan_->mean_diagonal(side);
  }

  /// Internal: the check of `apply`, which a solver makes before each replay of its kernels.
  [[nodiscard]] std::nullptr_t open(Side /*side*/) const {
    plan_->kernel().require_current();
    return {};
  }

  /// y = A^H W A x, unless `entry` is closed. Throws `usage_error` for a wrong length, if y overlaps x, or if
  /// the trajectory has changed since the weights were set.
  void apply(const detail::operand_ref<const value_type>& x, const detail::operand_ref<value_type>& y,
             const detail::call_side<Side>& side, gate entry = {}) const {
    plan_->kernel().require_current();
    detail::with_operands<Side>("normal_operator::apply", x, columns(), y, rows(), side, entry,
                                [&](auto* from, auto* to) { plan_->apply(from, to, side, entry); });
  }

  /// Its sizes, its choices with their reasons, and its kernels.
  [[nodiscard]] std::string explain() const {
    return detail::joined(plan_->encoding().sampler().cartesian() ? "Cartesian" : "Toeplitz",
                          " normal operator on ", to_string(shape()), "\n", plan_->explain(),
                          detail::explain_memory(bytes()));
  }

 private:
  using plan_type = detail::normal_plan<Real, Side>;

  explicit normal_operator(std::shared_ptr<plan_type> plan) : plan_(std::move(plan)) {}

  friend std::shared_ptr<const plan_type> plan_of(const normal_operator& normal) { return normal.plan_; }

  void require_length(const detail::operand_ref<const Real>& weights) const {
    if (weights.size() > 0)
      detail::require_elements("normal_operator", "the array of weights", weights.size(),
                               plan_->encoding().sampler().samples());
  }

  std::shared_ptr<plan_type> plan_;
};

}  // namespace residua
