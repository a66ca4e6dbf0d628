// The tables of a time segmentation, and the products with them:
//
//   exp(-2 pi i f_n t_m) ~ sum_l conj(interpolator_l[m]) phase_l[n]
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <vector>

#include <residua/core/annotations.hpp>
#include <residua/core/number.hpp>
#include <residua/mri/detail/segments/segment_fit.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>

namespace residua::detail {

/// size exp(2 pi i turns)
template <class Real>
RESIDUA_HOST_DEVICE complex<Real> turned(double size, double turns) {
  const double angle = 2 * std::numbers::pi * (turns - rint(turns));
  return {static_cast<Real>(size * cos(angle)), static_cast<Real>(size * sin(angle))};
}

struct interval {
  double centre;
  double radius;

  template <class Real>
  static interval around(const std::vector<Real>& values) {
    const auto [low, high] = std::ranges::minmax(values);
    return {low / 2.0 + high / 2.0, high / 2.0 - low / 2.0};
  }
};

/// A field map in Hz and times in seconds, on a side.
template <class Real>
struct field_model {
  buffer<Real> frequencies;
  buffer<Real> times;  ///< They repeat, to give each sample one.
  interval band;
  interval readout;
  double accuracy;

  /// By how many cycles the lowest and the highest frequency drift apart during the readout.
  [[nodiscard]] double cycles() const { return 4 * band.radius * readout.radius; }

  /// For the factors exp(-2 pi i f_n t) of A.
  [[nodiscard]] segment_fit fit_signal() const {
    return segment_search(std::numbers::pi / 2 * cycles()).fit(accuracy);
  }
  /// For the factors exp(2 pi i (f_n - f_k) t) of A^H W A, which have twice the band. An error here is not
  /// squared in the small eigenvalues as one of A is, so it is kept smaller.
  [[nodiscard]] segment_fit fit_differences() const {
    return segment_search(std::numbers::pi * cycles()).fit(accuracy / 10);
  }
};

/// For each pixel of each segment: exp(-2 pi i (f - centre) tau_l).
template <class Real>
struct tabulate_phases {
  const Real* frequencies;
  std::size_t pixels;
  double centre;
  interval readout;
  const double* segment_times;
  complex<Real>* phases;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    const double time = readout.centre + readout.radius * segment_times[i / pixels];
    phases[i] = turned<Real>(1, (centre - frequencies[i % pixels]) * time);
  }
};

/// For each time of each segment: b_l(t) exp(2 pi i carrier t), by Clenshaw's recurrence.
template <class Real>
struct tabulate_interpolators {
  const Real* times;
  std::size_t period;
  double carrier;
  interval readout;
  const double* series;
  std::size_t terms;
  complex<Real>* interpolators;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    const double time = times[i % period];
    const double v = readout.radius > 0 ? (time - readout.centre) / readout.radius : 0;
    const double* const coefficients = series + i / period * terms;
    double next = 0;
    double after_next = 0;
    for (std::size_t n = terms - 1; n > 0; --n) {
      const double present = coefficients[n] + 2 * v * next - after_next;
      after_next = next;
      next = present;
    }
    interpolators[i] = turned<Real>(coefficients[0] + v * next - after_next, carrier * time);
  }
};

/// `count` diagonal matrices D_l, each of which repeats after `period` elements.
template <class Real>
struct diagonals {
  const complex<Real>* values = nullptr;
  std::size_t period = 0;
  std::size_t count = 0;

  [[nodiscard]] diagonals only(std::size_t l) const { return {values + l * period, period, 1}; }
  [[nodiscard]] RESIDUA_HOST_DEVICE const complex<Real>* at(std::size_t i) const {
    return values + (i < period ? i : i % period);
  }
};

/// For each element: to_l = D_l from.
template <class Real>
struct modulate {
  diagonals<Real> D;
  std::size_t length;
  const complex<Real>* from;
  complex<Real>* to;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    const complex<Real>* const factors = D.at(i);
    const complex<Real> value = from[i];
    RESIDUA_UNROLL_BY(4)
    for (std::size_t l = 0; l < D.count; ++l) to[l * length + i] = product(factors[l * D.period], value);
  }
};

/// For each element: to = sum_l D_l^H from_l, added to what earlier segments left.
template <class Real>
struct demodulate {
  diagonals<Real> D;
  std::size_t length;
  const complex<Real>* from;
  complex<Real>* to;
  bool after_other_segments;

  RESIDUA_HOST_DEVICE void operator()(std::size_t i) const {
    const complex<Real>* const factors = D.at(i);
    complex<Real> sum = after_other_segments ? to[i] : complex<Real>{};
    RESIDUA_UNROLL_BY(4)
    for (std::size_t l = 0; l < D.count; ++l)
      sum += product(conjugate(factors[l * D.period]), from[l * length + i]);
    to[i] = sum;
  }
};

/// Copies share the tables, which never change.
template <class Real>
class time_segments {
 public:
  time_segments() = default;

  /// The phases leave out the centre of the band, and the interpolators bring `carrier` in. Waits.
  template <class Side>
  time_segments(const field_model<Real>& field, const segment_fit& fit, double carrier,
                const call_side<Side>& side)
      : count_(fit.times.size()),
        pixels_(field.frequencies.size()),
        period_(field.times.size()),
        phases_(count_ * pixels_, side),
        interpolators_(count_ * period_, side) {
    const buffer<double> times = uploaded(fit.times, side);
    const buffer<double> series = uploaded(fit.series, side);
    for_each_index(side_of(side), phases_.size(),
                   tabulate_phases<Real>{field.frequencies.data(), pixels_, field.band.centre, field.readout,
                                         times.data(), phases_.data()});
    for_each_index(side_of(side), interpolators_.size(),
                   tabulate_interpolators<Real>{field.times.data(), period_, carrier, field.readout,
                                                series.data(), fit.terms, interpolators_.data()});
    finish_work(side);
  }

  /// 0 without a field.
  [[nodiscard]] std::size_t count() const noexcept { return count_; }
  [[nodiscard]] diagonals<Real> phases() const noexcept { return {phases_.data(), pixels_, count_}; }
  [[nodiscard]] diagonals<Real> interpolators() const noexcept {
    return {interpolators_.data(), period_, count_};
  }
  [[nodiscard]] std::size_t bytes() const noexcept { return phases_.bytes() + interpolators_.bytes(); }

 private:
  std::size_t count_ = 0;
  std::size_t pixels_ = 0;
  std::size_t period_ = 0;
  buffer<complex<Real>> phases_;
  buffer<complex<Real>> interpolators_;
};

}  // namespace residua::detail
