// A preconditioner for penalised least squares that costs two FFTs of one image.
#pragma once

#include <cmath>
#include <cstddef>
#include <cuda/std/span>
#include <memory>
#include <string>
#include <type_traits>

#include <residua/core/number.hpp>
#include <residua/mri/detail/requirements.hpp>
#include <residua/mri/detail/toeplitz/circulant_plan.hpp>
#include <residua/mri/normal_operator.hpp>
#include <residua/runtime/error.hpp>

namespace residua {

/// The betas of the penalties in the matrix that is to be preconditioned.
struct penalty_strengths {
  double roughness = 0;  ///< Of sum_d C_d^H C_d.
  double tikhonov = 0;   ///< Of the identity.
};

/// M, the inverse of the circulant matrix nearest to A^H W A + roughness sum_d C_d^H C_d + tikhonov I, on the
/// pixels that the coils see; the others it only scales. It is Hermitian and positive definite, even where
/// that matrix is singular. `pwls` leaves it out of a solve whose image it could change. A handle, like A.
///
/// A pixel is only scaled where the coils' summed |s|^2 is under a tenth of its mean, as outside ESPIRiT's
/// maps, so that no step spills into it. `pwls` applies M where either of these holds:
///
/// - The penalty determines the image: its curvature at a pixel is over 0.003 of the mean diagonal of A^H W
///   A. That curvature is beta for Tikhonov, and beta omega per axis for roughness, with omega taken at a
///   tenth of the image's level. As roughness cannot fix an offset, the data must also see a constant image.
/// - The data determine it: they are Cartesian with no field map, every weight is over 0.003 of the mean,
///   and each pixel's summed |s|^2 is 0 or at least 0.003 of its mean.
///
/// Otherwise the solve takes the steps that it would take without M, although each still pays for the
/// product. Each solve decides from the solver's own penalty and the present weights. The strengths only
/// shape M, and change the speed. Outside `pwls`, M is always applied.
template <real_number Real, operator_side Side>
class circulant_preconditioner {
 public:
  /// The elements of images.
  using value_type = complex<Real>;

  /// Allocates, plans and waits. If `normal` has no weights yet, call `update_async` once it has. Throws
  /// `usage_error` if a strength is negative or not finite, and for several sets of maps, where it could not
  /// tell whether the image is determined.
  circulant_preconditioner(const normal_operator<Real, Side>& normal, penalty_strengths strengths,
                           const std::type_identity_t<detail::call_side<Side>>& side)
      : strengths_(std::make_shared<penalty_strengths>(checked(strengths))),
        plan_(std::make_shared<detail::circulant_plan<Real, Side>>(plan_for_one_set(normal), side)) {
    if (plan_->normal().kernel().current()) update_async(side);
    detail::finish_work(side);
  }

  /// Follows the normal operator's present trajectory, weights and maps, for all copies. It only enqueues.
  void update_async(const detail::call_side<Side>& side) {
    plan_->update(strengths_->roughness, strengths_->tikhonov, side);
  }
  /// The same, with other strengths from now on.
  void update_async(penalty_strengths strengths, const detail::call_side<Side>& side) {
    *strengths_ = checked(strengths);
    update_async(side);
  }

  /// Both are the pixels of the image.
  [[nodiscard]] std::size_t rows() const { return plan_->image().size(); }
  [[nodiscard]] std::size_t columns() const { return rows(); }
  /// The memory that it holds on its side, besides the normal operator's.
  [[nodiscard]] std::size_t bytes() const { return plan_->bytes(); }

  /// Internal, as `normal_operator::open`.
  [[nodiscard]] std::nullptr_t open(Side /*side*/) const {
    require_current();
    return {};
  }

  /// Internal: one element on its side, by which `pwls` decides whether to apply it.
  [[nodiscard]] cuda::std::span<const detail::data_strength<Real>> data_strength() const {
    return plan_->strength();
  }

  /// y = M x, unless `entry` is closed. Throws `usage_error` for a wrong length, if y overlaps x, or if the
  /// normal operator has changed since the last update.
  void apply(const detail::operand_ref<const value_type>& x, const detail::operand_ref<value_type>& y,
             const detail::call_side<Side>& side, gate entry = {}) const {
    require_current();
    detail::with_operands<Side>("circulant_preconditioner::apply", x, columns(), y, rows(), side, entry,
                                [&](auto* from, auto* to) { plan_->apply(from, to, side, entry); });
  }

  /// Its sizes, its choices with their reasons, and its kernels.
  [[nodiscard]] std::string explain() const {
    return detail::joined("Circulant preconditioner on ", to_string(plan_->image()), ", for a roughness of ",
                          strengths_->roughness, " and a Tikhonov term of ", strengths_->tikhonov, "\n",
                          "  not applied by pwls if the penalty is 0 or its curvature is under ",
                          detail::min_curvature_fraction, " of the data's",
                          plan_->may_be_complete() ? ", unless every sample has weight" : "",
                          ": it would change the image\n",
                          "  pixels that the coils hardly see are only scaled\n", plan_->product().explain(),
                          detail::explain_memory(bytes()));
  }

 private:
  friend const std::shared_ptr<detail::circulant_plan<Real, Side>>& plan_of(
      const circulant_preconditioner& M) {
    return M.plan_;
  }

  static std::shared_ptr<const detail::normal_plan<Real, Side>> plan_for_one_set(
      const normal_operator<Real, Side>& normal) {
    if (normal.rows() != normal.shape().pixels())
      throw usage_error("circulant_preconditioner: it is for one set of maps; with several, leave it out");
    return plan_of(normal);
  }

  void require_current() const {
    if (!plan_->current())
      throw usage_error("circulant_preconditioner: it lags behind its normal operator; call update_async");
  }

  static penalty_strengths checked(penalty_strengths strengths) {
    for (const double beta : {strengths.roughness, strengths.tikhonov}) {
      if (beta < 0 || !std::isfinite(beta))
        throw usage_error(
            detail::joined("circulant_preconditioner: beta must be finite and not negative, not ", beta));
    }
    return strengths;
  }

  std::shared_ptr<penalty_strengths> strengths_;
  std::shared_ptr<detail::circulant_plan<Real, Side>> plan_;
};

}  // namespace residua
