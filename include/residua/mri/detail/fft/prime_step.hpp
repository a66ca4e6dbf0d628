// The first step of an FFT of length p m on the host, for a prime p that FFTW has no vector code for.
// Scanners often give such lengths, as in 230 = 23 x 10. With w_n = exp(-+2 pi i / n), by decimation in
// frequency:
//
//   y[k m + i] = w_pm^(k i) sum_j w_p^(k j) x[j m + i]
//
// Frequency k + p q is then element q of the FFT of row k of y.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <numbers>
#include <vector>

#include <residua/core/number.hpp>
#include <residua/mri/detail/fft/fft_batch.hpp>
#include <residua/mri/detail/host_tasks.hpp>

namespace residua::detail {

template <class Real>
class prime_step {
  /// The columns i that are summed together, in registers.
  static constexpr std::size_t block = 4;
  /// For the last of them, where it spares a block.
  static constexpr std::size_t wide_block = 6;

 public:
  /// The p that is worth a step, or 1. The sum takes p^2 operations, and FFTW has better ways for a large p.
  static constexpr std::size_t radix_for(std::size_t length) {
    for (const std::size_t prime : {61U, 59U, 53U, 47U, 43U, 41U, 37U, 31U, 29U, 23U, 19U, 17U})
      if (length % prime == 0 && length / prime >= block) return prime;
    return 1;
  }

  prime_step(std::size_t length, fft_sign sign) : radix_(radix_for(length)), width_(length / radix_) {
    if (radix_ == 1) return;
    const auto root = [&](std::size_t power, std::size_t order) {
      const double angle = static_cast<int>(sign) * 2 * std::numbers::pi *
                           static_cast<double>(power % order) / static_cast<double>(order);
      return complex<Real>(static_cast<Real>(std::cos(angle)), static_cast<Real>(std::sin(angle)));
    };
    for (std::size_t k = 0; k <= radix_ / 2; ++k)
      for (std::size_t j = 1; j <= radix_ / 2; ++j) roots_.push_back(root(k * j, radix_));
    for (std::size_t n = 0; n < length; ++n) twiddles_.push_back(root(n / width_ * (n % width_), length));
  }

  [[nodiscard]] std::size_t radix() const noexcept { return radix_; }

  /// Turns x into y where it lies. `spare` is as long.
  void run(complex<Real>* __restrict line, complex<Real>* __restrict spare) const {
    // Rows j and p - j meet the same cosine and opposite sines, so their sum and difference halve the work.
    // The difference takes the sine's factor i, which leaves sums of real multiples.
    std::copy_n(line, width_, spare);
    for (std::size_t low = width_, high = (radix_ - 1) * width_; low < high; low += width_, high -= width_) {
      for (std::size_t i = 0; i < width_; ++i) {
        const complex<Real> difference = line[low + i] - line[high + i];
        spare[low + i] = line[low + i] + line[high + i];
        spare[high + i] = {-difference.imag(), difference.real()};
      }
    }
    std::size_t first = 0;
    for (; width_ - first > block && width_ - first != wide_block; first += block)
      sum_columns<block>(spare + first, line + first);
    if (width_ - first == wide_block) {
      sum_columns<wide_block>(spare + first, line + first);
    } else {  // It may overlap the one before.
      sum_columns<block>(spare + width_ - block, line + width_ - block);
    }
    const complex<Real>* const __restrict twiddles = twiddles_.data();
    for (std::size_t n = width_; n < radix_ * width_; ++n) line[n] = product(line[n], twiddles[n]);
  }

 private:
  /// Rows k and p - k come from the same two sums.
  template <std::size_t Columns>
  void sum_columns(const complex<Real>* folded, complex<Real>* y) const {
    constexpr std::size_t parts = 2 * Columns;
    const std::size_t radix = radix_;
    const std::size_t pitch = 2 * width_;
    const Real* const __restrict from = reinterpret_cast<const Real*>(folded);
    Real* const __restrict to = reinterpret_cast<Real*>(y);
    const complex<Real>* root = roots_.data();
    for (std::size_t k = 0; k <= radix / 2; ++k) {
      Real cosines[parts];
      Real sines[parts]{};
      std::memcpy(cosines, from, sizeof cosines);
      for (std::size_t j = 1; j <= radix / 2; ++j, ++root) {
        add_multiple<parts>(cosines, root->real(), from + j * pitch);
        add_multiple<parts>(sines, root->imag(), from + (radix - j) * pitch);
      }
      Real mirror[parts];
      std::memcpy(mirror, cosines, sizeof mirror);
      add_multiple<parts>(mirror, Real{-1}, sines);
      add_multiple<parts>(cosines, Real{1}, sines);
      std::memcpy(to + (k == 0 ? 0 : radix - k) * pitch, mirror, sizeof mirror);
      std::memcpy(to + k * pitch, cosines, sizeof cosines);
    }
  }

  std::size_t radix_;
  std::size_t width_;
  std::vector<complex<Real>> roots_;
  std::vector<complex<Real>> twiddles_;
};

}  // namespace residua::detail
