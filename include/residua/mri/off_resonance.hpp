// A Fourier encoding in which each pixel's signal also turns at a frequency of its own.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <vector>

#include <residua/core/number.hpp>
#include <residua/mri/detail/requirements.hpp>
#include <residua/mri/detail/segments/time_segments.hpp>
#include <residua/mri/field_map.hpp>
#include <residua/mri/fourier_operator.hpp>
#include <residua/runtime/error.hpp>

namespace residua {

/// The choices of `off_resonance`.
struct off_resonance_options {
  /// Bounds the error of every factor exp(-2 pi i f t), beside that of the encoding. At most 0.1; at least
  /// 2e-6 in float and 1e-11 in double. Each digit takes about one more segment.
  double accuracy = 1e-4;
};

/// An encoding whose element (m, n) gains the factor exp(-2 pi i f[n] t[m]). By time segmentation, a product
/// costs `segments()` of the encoding's. It follows changes of the encoding's trajectory and maps.
template <real_number Real, operator_side Side>
class off_resonance : public fourier_operator<Real, Side> {
 public:
  /// `field_map` is in Hz, for each pixel. `times` is in seconds, for each sample of a coil, or for the first
  /// shot if the others repeat it. On the device they may come from either side. Plans and waits. Throws
  /// `usage_error` if they fail `check_field_map`, `check_times` or `check_field_cycles`.
  off_resonance(const fourier_operator<Real, Side>& encoding,
                const std::type_identity_t<detail::operand_ref<const Real>>& field_map,
                const std::type_identity_t<detail::operand_ref<const Real>>& times,
                const std::type_identity_t<detail::call_side<Side>>& side, off_resonance_options options = {})
      : fourier_operator<Real, Side>(segmented(encoding, on_the_host(field_map, side),
                                               on_the_host(times, side), options.accuracy, side),
                                     side) {}

 private:
  static std::vector<Real> on_the_host(const detail::operand_ref<const Real>& values,
                                       const detail::call_side<Side>& side) {
    return values.read(side, [&](auto given) { return detail::downloaded(given, side); });
  }

  static detail::encoding_parts<Real, Side> segmented(const fourier_operator<Real, Side>& encoding,
                                                      const std::vector<Real>& field_map,
                                                      const std::vector<Real>& times, double accuracy,
                                                      const detail::call_side<Side>& side) {
    check(encoding, field_map, times, accuracy);
    const auto field = std::make_shared<const detail::field_model<Real>>(detail::field_model<Real>{
        detail::uploaded(field_map, side), detail::uploaded(times, side), detail::interval::around(field_map),
        detail::interval::around(times), accuracy});
    auto parts = plan_of(encoding)->parts();
    parts.field = field;
    parts.segments = {*field, field->fit_signal(), field->band.centre, side};
    return parts;
  }

  static void check(const fourier_operator<Real, Side>& encoding, const std::vector<Real>& field_map,
                    const std::vector<Real>& times, double accuracy) {
    check_field_accuracy<Real>(accuracy, "off_resonance: the accuracy");
    if (encoding.segments() > 0) throw usage_error("off_resonance: the encoding already has a field map");
    detail::require_elements("off_resonance", "the field map", field_map.size(), encoding.shape().pixels());
    if (times.empty() || encoding.samples() % times.size() != 0) {
      throw usage_error(detail::joined("off_resonance: there are ", times.size(), " times, but the ",
                                       encoding.samples(), " samples are no whole number of such shots"));
    }
    check_field_map<Real>({field_map.data(), field_map.size()});
    check_times<Real>({times.data(), times.size()});
    check_field_cycles<Real>({field_map.data(), field_map.size()}, {times.data(), times.size()});
  }
};

}  // namespace residua
