// Whether a cost has one minimiser, by a margin that a solver's tolerance can resolve.
//
// Where the Hessian is singular, CG ends at the minimiser nearest to its start, and preconditioned CG at the
// one nearest in the norm of M^-1. Undersampling leaves a null space that is no set of pixels or frequencies,
// so no mask makes the two agree. Only leaving M out does.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include <residua/core/annotations.hpp>
#include <residua/core/number.hpp>

namespace residua::detail {

/// A curvature under this fraction of the mean counts as none. At this fraction, real scans that are solved
/// to 1e-5 with and without M differ by about as much as each does from the minimiser.
inline constexpr double min_curvature_fraction = 3e-3;

/// An image that is `height` at one pixel and `level` at all others.
template <class Real>
struct spike {
  std::size_t pixel;
  Real height;
  Real level = 0;

  RESIDUA_HOST_DEVICE complex<Real> operator[](std::size_t i) const { return i == pixel ? height : level; }
};

/// What the preconditioner learns of A^H W A on its side, for `pwls` to weigh against the penalty.
template <class Real>
struct data_strength {
  std::size_t pixels;
  double mean;         ///< Of the eigenvalues.
  double on_constant;  ///< The Rayleigh quotient of a constant image.
  /// Every Cartesian sample has weight, and the coils see each pixel clearly or not at all. So the null
  /// space is the unseen pixels, which M keeps apart. It is 0 or 1: a bool would leave padding that no kernel
  /// writes, and compute-sanitizer's initcheck would report a download of that.
  std::uint64_t complete;

  /// `R` is a penalty's terms, and `gradient` is |A^H W y|.
  template <class Terms>
  [[nodiscard]] RESIDUA_HOST_DEVICE bool determines_image(const Terms& R, double gradient) const {
    if (complete != 0) return true;
    // A potential that preserves edges hardly resists a large error. So it is probed with one of a tenth of
    // the image's level, at the last pixel, which has a difference along every axis.
    const double level = gradient / (sqrt(static_cast<double>(pixels)) * fmax(on_constant, mean));
    const std::size_t last = pixels - 1;
    const spike<Real> error{last, static_cast<Real>(level / 10)};
    const double against_detail = R.along(last, error, spike<Real>{last, 1}).curvature;
    const double against_offset = R.along(last, error, spike<Real>{last, 1, 1}).curvature + on_constant;
    const double least = min_curvature_fraction * mean;
    return against_detail > least && against_offset > least;
  }
};

}  // namespace residua::detail
