// The times and the interpolators of a time segmentation, for frequencies u and times v from -1 to 1:
//
//   exp(-i c u v) ~ sum_l b_l(v) exp(-i c u v_l)
//
// Each b(v) is the least-squares fit over all u, and is real as their range is symmetric. See B. P. Sutton,
// D. C. Noll and J. A. Fessler, "Fast, iterative image reconstruction for MRI in the presence of field
// inhomogeneities", IEEE Trans. Med. Imaging 22 (2003), 178-188.
//
// Each v_l is the time that the earlier ones fit worst, which is Gram-Schmidt with pivoting. Evenly spaced
// times would make the interpolators large at both ends, where they would amplify the NUFFT's error.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <numbers>
#include <utility>
#include <vector>

namespace residua::detail {

struct segment_fit {
  std::vector<double> times;  ///< The v_l.
  std::size_t terms = 0;
  std::vector<double> series;  ///< Of each b_l: the coefficients of `terms` Chebyshev polynomials.
};

/// exp(-i c u v) on a grid of u and v, less what the chosen times explain.
class segment_search {
 public:
  explicit segment_search(double c)
      // Chebyshev coefficient n of exp(i c v) is 2 J_n(c) in size, which is below rounding from here on.
      : terms_(static_cast<std::size_t>(c + 11 * std::cbrt(c)) + 6), candidates_(oversampling * terms_ + 1) {
    for (std::size_t j = 0; j < candidates_; ++j) {
      auto& column = residuals_.emplace_back();
      for (std::size_t k = 0; k <= candidates_ / 2; ++k)
        column.push_back(std::polar(1.0, -c * point(k) * point(j)));
    }
  }

  /// As few segments as bring the error within `accuracy` everywhere.
  [[nodiscard]] segment_fit fit(double accuracy) && {
    // Between its points, the error can exceed theirs by 1 / cos(pi / (2 oversampling)) for each of u and v.
    constexpr double between_points = 1.2;
    add_segment(candidates_ / 2);
    while (times_.size() < terms_ && between_points * largest_error() > accuracy)
      add_segment(worst_candidate());
    return {times_, terms_, chebyshev_series()};
  }

 private:
  using column_type = std::vector<std::complex<double>>;
  static constexpr std::size_t oversampling = 4;

  /// Chebyshev points, from 1 to -1.
  [[nodiscard]] double point(std::size_t j) const {
    return std::cos(std::numbers::pi * static_cast<double>(j) / static_cast<double>(candidates_ - 1));
  }

  static double dot(const column_type& a, const column_type& b) {
    double sum = 0;
    for (std::size_t k = 0; k < a.size(); ++k) sum += a[k].real() * b[k].real() + a[k].imag() * b[k].imag();
    return sum;
  }

  [[nodiscard]] double largest_error() const {
    double squared = 0;
    for (const column_type& column : residuals_) {
      for (const auto error : column)
        squared = std::max(squared, error.real() * error.real() + error.imag() * error.imag());
    }
    return std::sqrt(squared);
  }

  [[nodiscard]] std::size_t worst_candidate() const {
    std::vector<double> sizes(candidates_);
    for (std::size_t j = 0; j < candidates_; ++j) sizes[j] = dot(residuals_[j], residuals_[j]);
    return static_cast<std::size_t>(std::ranges::max_element(sizes) - sizes.begin());
  }

  /// Keeps exp(-i c u v_j) = sum_l interpolators[l][j] exp(-i c u v_l) + residuals[j].
  void add_segment(std::size_t pivot) {
    const column_type direction = residuals_[pivot];
    const double size = dot(direction, direction);
    std::vector<double> added(candidates_);
    for (std::size_t j = 0; j < candidates_; ++j) {
      added[j] = dot(direction, residuals_[j]) / size;
      for (std::size_t k = 0; k < direction.size(); ++k) residuals_[j][k] -= added[j] * direction[k];
    }
    for (std::vector<double>& earlier : interpolators_) {
      const double at_pivot = earlier[pivot];
      for (std::size_t j = 0; j < candidates_; ++j) earlier[j] -= at_pivot * added[j];
    }
    interpolators_.push_back(std::move(added));
    times_.push_back(point(pivot));
  }

  /// By the cosine transform of the values at the Chebyshev points.
  [[nodiscard]] std::vector<double> chebyshev_series() const {
    const std::size_t last = candidates_ - 1;
    std::vector<double> series(times_.size() * terms_);
    for (std::size_t n = 0; n < terms_; ++n) {
      for (std::size_t j = 0; j <= last; ++j) {
        const double weight = point(n * j % (2 * last)) * (n == 0 ? 1 : 2) * (j % last == 0 ? 0.5 : 1) /
                              static_cast<double>(last);
        for (std::size_t l = 0; l < times_.size(); ++l)
          series[l * terms_ + n] += weight * interpolators_[l][j];
      }
    }
    return series;
  }

  std::size_t terms_;
  std::size_t candidates_;
  std::vector<column_type> residuals_;  ///< For each candidate time, over the u from 0 to 1.
  std::vector<std::vector<double>> interpolators_;
  std::vector<double> times_;
};

}  // namespace residua::detail
