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
    std::copy_n(line, width_, spare);
    for (std::size_t low = width_, high = (radix_ - 1) * width_; low < high; low += width_, high -= width_) {
      for (std::size_t i = 0; i < width_; ++i) {
        spare[low + i] = line[low + i] + line[high + i];
        spare[high + i] = line[low + i] - line[high + i];
      }
    }
    for (std::size_t k = 0; k <= radix_ / 2; ++k) {
      // The last block may overlap the one before.
      for (std::size_t first = 0; first < width_; first += block)
        sum_block(k, spare + std::min(first, width_ - block), line + std::min(first, width_ - block));
    }
    const complex<Real>* const __restrict twiddles = twiddles_.data();
    for (std::size_t n = width_; n < radix_ * width_; ++n) line[n] = product(line[n], twiddles[n]);
  }

 private:
  /// Rows k and p - k.
  void sum_block(std::size_t k, const complex<Real>* folded, complex<Real>* y) const {
    const auto parts_of_row = [&](std::size_t j) {
      return reinterpret_cast<const Real*>(folded + j * width_);
    };
    Real cosines[2 * block];
    Real sines[2 * block]{};
    std::copy_n(parts_of_row(0), 2 * block, cosines);
    const complex<Real>* root = roots_.data() + k * (radix_ / 2);
    for (std::size_t j = 1; j <= radix_ / 2; ++j, ++root) {
      add_multiple<2 * block>(cosines, root->real(), parts_of_row(j));
      add_multiple<2 * block>(sines, root->imag(), parts_of_row(radix_ - j));
    }
    complex<Real>* const mirror = y + (k == 0 ? 0 : radix_ - k) * width_;
    for (std::size_t i = 0; i < block; ++i) {
      y[k * width_ + i] = {cosines[2 * i] - sines[2 * i + 1], cosines[2 * i + 1] + sines[2 * i]};
      mirror[i] = {cosines[2 * i] + sines[2 * i + 1], cosines[2 * i + 1] - sines[2 * i]};
    }
  }

  std::size_t radix_;
  std::size_t width_;
  std::vector<complex<Real>> roots_;
  std::vector<complex<Real>> twiddles_;
};

}  // namespace residua::detail
