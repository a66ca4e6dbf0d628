// Parallel imaging: one Fourier encoding, seen through the maps of several coils.
#pragma once

#include <cstddef>
#include <memory>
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
  /// The sets of maps, such as the two that ESPIRiT gives where the object folds over. Each has an image.
  std::size_t sets = 1;
};

/// (A x)_c = F (sum over sets j of s_cj x_j), where F is a `nufft` or a `cartesian_fft`, or `off_resonance`
/// of one. It follows changes of F's trajectory, and has scratch of its own.
template <real_number Real, operator_side Side>
class sense : public fourier_operator<Real, Side> {
 public:
  /// Copies `maps`, coil after coil and then set after set, and waits for the copy. On the device they may
  /// come from either side. Throws `usage_error` unless they are whole images.
  sense(const fourier_operator<Real, Side>& encoding,
        const std::type_identity_t<detail::operand_ref<const complex<Real>>>& maps,
        const std::type_identity_t<detail::call_side<Side>>& side, sense_options options = {})
      : fourier_operator<Real, Side>(with_maps(encoding, maps, options, side), side) {}

  /// Replaces the maps by as many others, for all copies of this operator and their normal operators, and
  /// waits. The work that depends on the trajectory is kept.
  void set_maps(const detail::operand_ref<const complex<Real>>& maps, const detail::call_side<Side>& side) {
    set_maps_async(maps, side);
    detail::finish_work(side);
  }

  /// The same copy, only enqueued, so it can be captured.
  void set_maps_async(const detail::operand_ref<const complex<Real>>& maps,
                      const detail::call_side<Side>& side) {
    detail::map_storage<Real>& held = *plan_of(*this)->parts().maps;
    detail::require_elements("sense", "the array of maps", maps.size(), held.values.size());
    maps.read(side, [&](auto given) {
      detail::enqueue_copy(held.values.data(), given.data(), given.size(), side);
    });
    ++held.revision;
  }

 private:
  static detail::encoding_parts<Real, Side> with_maps(const fourier_operator<Real, Side>& encoding,
                                                      const detail::operand_ref<const complex<Real>>& maps,
                                                      sense_options options,
                                                      const detail::call_side<Side>& side) {
    auto parts = plan_of(encoding)->parts();
    if (parts.maps) throw usage_error("sense: the encoding already has maps");
    if (maps.size() == 0 || maps.size() % encoding.columns() != 0) {
      throw usage_error(detail::joined("sense: the maps have ", maps.size(),
                                       " elements, which is not one or more images of ",
                                       to_string(encoding.shape())));
    }
    if (const std::size_t count = maps.size() / encoding.columns();
        options.sets == 0 || count % options.sets != 0)
      throw usage_error(detail::joined("sense: ", count, " maps do not make ", options.sets, " equal sets"));
    parts.budget = options.memory_budget;
    parts.maps = std::make_shared<detail::map_storage<Real>>(detail::map_storage<Real>{
        maps.read(side, [&](auto given) { return detail::uploaded(given, side); }), options.sets});
    return parts;
  }
};

}  // namespace residua
