// Checks of a field map and of the times of samples, in host memory.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cuda/std/span>
#include <string_view>

#include <residua/core/number.hpp>
#include <residua/mri/detail/requirements.hpp>
#include <residua/runtime/error.hpp>
#include <residua/vector/detail/find_non_finite.hpp>

namespace residua {

/// In seconds. Hardly any signal is left that long after an excitation, and hardly any readout is over within
/// as many milliseconds.
inline constexpr double latest_sample_time = 0.25;

/// The most that the range of a field map times that of the times may be.
inline constexpr double max_field_cycles = 128;

/// Throws `usage_error`, naming the pixel, unless every frequency is finite.
template <real_number Real>
void check_field_map(cuda::std::span<const Real> field_map) {
  for (std::size_t pixel = 0; pixel < field_map.size(); ++pixel) {
    if (const char* name = detail::non_finite_name(field_map[pixel]))
      throw usage_error(detail::joined("the field map is ", name, " at pixel ", pixel));
  }
}

/// Throws `usage_error` unless every time is finite, and within `latest_sample_time` of 0.
template <real_number Real>
void check_times(cuda::std::span<const Real> times) {
  double reach = 0;
  for (std::size_t sample = 0; sample < times.size(); ++sample) {
    if (const char* name = detail::non_finite_name(times[sample]))
      throw usage_error(detail::joined("the time of sample ", sample, " is ", name));
    reach = std::fmax(reach, std::fabs(static_cast<double>(times[sample])));
  }
  if (reach <= latest_sample_time) return;
  const bool in_microseconds = reach > 1000 * latest_sample_time;
  throw usage_error(detail::joined("the times reach ", reach, ", so they seem to be in ",
                                   in_microseconds ? "microseconds" : "milliseconds",
                                   ": give them in seconds since each shot's excitation or echo, at most ",
                                   latest_sample_time));
}

/// Throws `usage_error` if they make more than `max_field_cycles`. Each must have passed its own check.
template <real_number Real>
void check_field_cycles(cuda::std::span<const Real> field_map, cuda::std::span<const Real> times) {
  if (field_map.empty() || times.empty()) return;
  const auto range_of = [](cuda::std::span<const Real> values) {
    const auto [low, high] = std::minmax_element(values.data(), values.data() + values.size());
    return static_cast<double>(*high) - static_cast<double>(*low);
  };
  const double hertz = range_of(field_map);
  const double seconds = range_of(times);
  if (hertz * seconds <= max_field_cycles) return;
  throw usage_error(detail::joined("the field map spans ", hertz, " Hz and the times ", seconds,
                                   " s, which makes ", hertz * seconds, " cycles, and the limit is ",
                                   max_field_cycles,
                                   "; check the units, and the field map outside the object"));
}

/// Throws `usage_error`, which calls it `name`, unless `off_resonance` can have that accuracy in `Real`.
template <real_number Real>
void check_field_accuracy(double accuracy, std::string_view name) {
  constexpr bool in_float = std::same_as<Real, float>;
  constexpr double finest = in_float ? 2e-6 : 1e-11;
  constexpr double coarsest = 0.1;
  if (accuracy >= finest && accuracy <= coarsest) return;
  throw usage_error(detail::joined(name, " must be from ", finest, " to ", coarsest, " in ",
                                   in_float ? "single" : "double", " precision, not ", accuracy));
}

}  // namespace residua
