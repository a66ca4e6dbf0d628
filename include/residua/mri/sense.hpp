// Parallel imaging: one Fourier encoding, seen through the maps of several coils.
#pragma once

#include <cstddef>
#include <cuda/std/span>
#include <type_traits>

#include <residua/core/number.hpp>
#include <residua/mri/detail/requirements.hpp>
#include <residua/mri/fourier_operator.hpp>
#include <residua/runtime/error.hpp>

namespace residua {

/// The choices of `sense`.
struct sense_options {
  /// Bytes for the coils' grids and their FFTs. Beyond it, coils go in chunks, down to one at a time.
  std::size_t memory_budget = default_coil_budget;
};

/// (A x)_c = F (s_c x), where F is a `nufft` or a `cartesian_fft`. It follows changes of F's trajectory.
template <real_number Real, operator_side Side>
class sense : public fourier_operator<Real, Side> {
 public:
  /// Copies `maps`, one image after another, and waits for the copy. On the device they may come from either
  /// side. Throws `usage_error` unless they are whole images.
  sense(const fourier_operator<Real, Side>& encoding,
        const std::type_identity_t<detail::operand_ref<const complex<Real>>>& maps,
        const std::type_identity_t<detail::call_side<Side>>& side, sense_options options = {})
      : fourier_operator<Real, Side>(
            plan_of(encoding)->sampler(),
            maps.read(side, [&](auto given) { return detail::uploaded(checked(encoding, given), side); }),
            options.memory_budget, side) {}

 private:
  static auto checked(const fourier_operator<Real, Side>& encoding,
                      cuda::std::span<const complex<Real>> maps) {
    if (plan_of(encoding)->coils().maps != nullptr) throw usage_error("sense: the encoding already has maps");
    if (maps.empty() || maps.size() % encoding.columns() != 0) {
      throw usage_error(detail::joined("sense: the maps have ", maps.size(),
                                       " elements, which is not one or more images of ",
                                       to_string(encoding.shape())));
    }
    return maps;
  }
};

}  // namespace residua
