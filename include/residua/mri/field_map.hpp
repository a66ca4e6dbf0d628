// Checks of a field map and of the times of samples, in host memory.
#pragma once

#include <cmath>
#include <cstddef>
#include <cuda/std/span>

#include <residua/core/number.hpp>
#include <residua/mri/detail/requirements.hpp>
#include <residua/runtime/error.hpp>
#include <residua/vector/detail/find_non_finite.hpp>

namespace residua {

/// In seconds. Hardly any signal is left that long after an excitation, and hardly any readout is over within
/// as many milliseconds.
inline constexpr double latest_sample_time = 0.25;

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

}  // namespace residua
